// What a reconciler has deployed, by its own records. That is the inventory of its target.
import type { Application } from '../base/application.js';
import type { Cluster } from '../cluster/cluster.js';
import { getIfAllowed } from '../cluster/identity.js';
import { ArgoCd, deploysElsewhere, resourcesOf } from '../kube/argocd.js';
import { Flux, inventoryOf, releaseOf } from '../kube/flux.js';
import { isKind } from '../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/object.js';
import { isApplication } from '../planner/facts/reconciled.js';
import { parseRendered } from '../source/parse-manifests.js';
import { storedReleasesOf } from '../source/render/stored-release.js';
import type { Loaded } from './load-target.js';

export interface Deployed {
  ref: ObjectRef;
  /** With its object as the cluster has it. */
  by: Application;
}

/** Also follows the applications that have left git. One that cannot be rendered is left alone, with all that it made. */
export async function readDeployed({
  cluster,
  catalog,
  applications,
  desired,
  skippedHooks,
}: Loaded): Promise<Map<string, Deployed>> {
  const deployed = new Map<string, Deployed>();
  const seen = new Set(applications.map(({ ref }) => keyOf(ref)));
  const follow = async (application: Application): Promise<void> => {
    const live = await getIfAllowed(cluster, application.ref);
    if (!live || typeof live !== 'object' || deploysElsewhere(live)) return;
    const by = { ...application, object: live };
    const refs = (await recordOf(cluster, live))
      .flatMap((entry) => catalog.asServed(entry) ?? [])
      .filter((ref) => !skippedHooks.has(keyOf(ref)));
    for (const ref of refs) {
      // While an object moves between two applications, both may list it.
      const maker = desired.get(keyOf(ref))?.application;
      if (!deployed.has(keyOf(ref)) || (maker && keyOf(maker.ref) === keyOf(by.ref)))
        deployed.set(keyOf(ref), { ref, by });
    }
    const leaving = refs.filter((ref) => isApplication(ref) && !seen.has(keyOf(ref)) && seen.add(keyOf(ref)));
    await Promise.all(leaving.map((ref) => follow({ ref, parent: by, inputs: [] })));
  };
  await Promise.all(applications.filter(({ object, isUnrendered }) => object && !isUnrendered).map(follow));
  return new Map([...deployed].sort(([left], [right]) => (left < right ? -1 : 1)));
}

async function recordOf(cluster: Cluster, live: KubeObject): Promise<ObjectRef[]> {
  if (isKind(live, ArgoCd.Application)) return resourcesOf(live);
  const listed = inventoryOf(live);
  if (listed.length > 0 || !isKind(live, Flux.HelmRelease)) return listed;
  // Before version 1.5, helm-controller kept no inventory.
  const { name, namespace, storageNamespace } = releaseOf(live);
  const stored = await storedReleasesOf(cluster, { name, namespace: storageNamespace });
  return stored
    .flatMap(({ manifest = '' }) => parseRendered(manifest, name).manifests)
    .map(({ object }) => ({ namespace, ...refOf(object) }));
}
