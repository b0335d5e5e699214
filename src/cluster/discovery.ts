import type { ApiResource, Discovery } from '../kube/api-resources.js';
import { groupKindOf } from '../kube/object.js';
import { hasStatus } from './api-error.js';
import { notKubernetes, tooOld } from './failures.js';
import type { RequestSender } from './request-sender.js';

interface AggregatedVersion {
  version: string;
  freshness?: string;
  resources?: {
    resource: string;
    responseKind?: { kind?: string };
    scope: string;
    verbs?: string[];
    subresources?: { subresource: string }[];
  }[];
}

/** The answer to `/api` or `/apis`. */
interface DiscoveryList {
  kind?: string;
  items?: { metadata?: { name?: string }; versions?: AggregatedVersion[] }[];
}

interface GroupVersion {
  apiVersion: string;
  /** Undefined when the group version does not answer. */
  resources?: Omit<ApiResource, 'apiVersion' | 'preferred'>[];
}

// The plain form is accepted too, so that a server which is too old answers, and is named as such.
const ACCEPT = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

export function apiPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

/** Asks what the server serves, in two requests. */
export async function readDiscovery(sender: RequestSender): Promise<Discovery> {
  const versions = (await Promise.all([readRoot(sender, '/api'), readRoot(sender, '/apis')])).flat();
  const discovery: Discovery = { resources: [], unavailable: [] };
  const seen = new Set<string>();
  // Versions come in order of preference.
  for (const { apiVersion, resources } of versions) {
    if (!resources) discovery.unavailable.push(apiVersion);
    for (const resource of resources ?? []) {
      const groupKind = groupKindOf({ apiVersion, kind: resource.kind });
      discovery.resources.push({ apiVersion, ...resource, preferred: !seen.has(groupKind) });
      seen.add(groupKind);
    }
  }
  return discovery;
}

async function readRoot(sender: RequestSender, path: string): Promise<GroupVersion[]> {
  const { endpoint } = sender.parts;
  const root = (await sender
    .json({ method: 'GET', path, accept: ACCEPT, gzip: true, unqueued: true })
    .catch((error) => {
      throw hasStatus(error, 301, 302, 303, 307, 308, 400, 404)
        ? notKubernetes(endpoint, `${path} answers with status ${error.status}`)
        : error;
    })) as DiscoveryList;
  if (root.kind === 'APIVersions' || root.kind === 'APIGroupList') throw tooOld(endpoint);
  if (root.kind !== 'APIGroupDiscoveryList') throw notKubernetes(endpoint, `${path} does not list any API`);
  return (root.items ?? []).flatMap(({ metadata, versions = [] }) =>
    versions.map((version) => fromAggregated(metadata?.name, version)),
  );
}

function fromAggregated(group: string | undefined, served: AggregatedVersion): GroupVersion {
  const apiVersion = group ? `${group}/${served.version}` : served.version;
  if (served.freshness === 'Stale') return { apiVersion };
  const resources = (served.resources ?? []).flatMap(({ resource, responseKind, scope, verbs, subresources }) => {
    if (!responseKind?.kind) return [];
    const hasStatus = subresources?.some(({ subresource }) => subresource === 'status') ?? false;
    const namespaced = scope === 'Namespaced';
    return { kind: responseKind.kind, plural: resource, namespaced, verbs: verbs ?? [], hasStatus };
  });
  return { apiVersion, resources };
}
