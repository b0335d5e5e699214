// Answers a chart's `lookup` from a commit's objects, as an API server that had just those would.

import { distinct } from '../base/grouping.js';
import { ApiError } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { apiPath } from '../cluster/discovery.js';
import { collectionPath, objectPath, type Route } from '../cluster/paths.js';
import type { Json } from '../kube/json.js';
import { Kinds } from '../kube/kinds.js';
import { groupOf, type KubeObject } from '../kube/object.js';
import { assumedDiscovery } from '../planner/compare-commits.js';
import type { Desired } from '../planner/desired/desired.js';

/** Helm lists a group's resources before each lookup, and fails if the group is not served. So every group is. */
export function describedCluster(read: () => Promise<Desired[]>): Pick<Cluster, 'read'> {
  let answers: Promise<Map<string, unknown>> | undefined;
  return {
    read: async (path) => {
      answers ??= read().then((all) => answersFor(all.map(({ manifest }) => manifest)));
      const answer = (await answers).get(path) ?? (/^\/apis(\/[^/]+){2}$/.test(path) && { resources: [] });
      if (!answer) throw new ApiError(404, 'NotFound', '');
      return answer as Json;
    },
  };
}

function answersFor(objects: KubeObject[]): Map<string, unknown> {
  const kinds = [...Object.values(Kinds).map((kind) => ({ ...kind, metadata: { name: '' } })), ...objects];
  const resources = assumedDiscovery(kinds).resources.map((one) => ({ ...one, plural: `${one.kind.toLowerCase()}s` }));
  const apiVersions = distinct(resources.map(({ apiVersion }) => apiVersion));
  const groups = distinct(apiVersions.map(groupOf).filter(Boolean)).map((name) => ({
    name,
    versions: apiVersions
      .filter((one) => groupOf(one) === name)
      .map((groupVersion) => ({ groupVersion, version: groupVersion.slice(name.length + 1) })),
  }));
  const answers = new Map<string, unknown>([
    ['/version', { gitVersion: 'v1.999.0', major: '1', minor: '999' }],
    ['/api', { versions: ['v1'] }],
    ['/apis', { groups }],
  ]);
  for (const groupVersion of apiVersions) {
    const served = resources.filter(({ apiVersion }) => apiVersion === groupVersion);
    const listed = served.map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced, verbs: ['get'] }));
    answers.set(apiPath(groupVersion), { kind: 'APIResourceList', groupVersion, resources: listed });
  }
  for (const object of objects) {
    const { apiVersion, kind, metadata } = object;
    const route = resources.find((one) => one.apiVersion === apiVersion && one.kind === kind) as Route;
    answers.set(objectPath(route, metadata.namespace ?? '', metadata.name), object);
    for (const path of distinct([collectionPath(route), collectionPath(route, metadata.namespace)])) {
      if (!answers.has(path)) answers.set(path, { apiVersion, kind: `${kind}List`, items: [] });
      (answers.get(path) as { items: KubeObject[] }).items.push(object);
    }
  }
  return answers;
}
