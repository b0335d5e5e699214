// Flux and Argo CD delete what they deployed when the object that stands for it is deleted.

import { ArgoCd, deploysElsewhere, resourcesOf } from '../../kube/argocd.js';
import { Flux, inventoryOf, ownerLabelsOf } from '../../kube/flux.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KindRef, type KubeObject, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { selects } from '../../kube/selector.js';
import type { Query } from '../../plan/model.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { evaluated } from '../facts/profiles.js';
import { keepMarkFor } from '../facts/reconciled.js';
import { type Taken, taken, unreadIn } from './loss.js';

interface Deployer extends KindRef {
  /** A CEL condition on the application: that deleting it deletes what it deployed. */
  prunesIf: string;
  /** What the application has deployed, by its status. */
  inventoryOf(object: KubeObject): ObjectRef[];
  advice: string;
}

const DEPLOYERS: Deployer[] = [
  {
    ...Flux.Kustomization,
    prunesIf: `!spec.?suspend.orValue(false) && (spec.?deletionPolicy.orValue('MirrorPrune') == 'MirrorPrune'
      ? spec.?prune.orValue(false) : spec.deletionPolicy != 'Orphan')`,
    inventoryOf,
    advice:
      'To keep what it deployed, first apply spec.deletionPolicy: Orphan, or spec.prune: false with no such policy.',
  },
  {
    ...Flux.HelmRelease,
    prunesIf: '!spec.?suspend.orValue(false)',
    inventoryOf,
    advice: 'To keep its release installed, first apply spec.suspend: true.',
  },
  {
    ...ArgoCd.Application,
    prunesIf:
      "metadata.?finalizers.orValue([]).exists(name, name.startsWith('resources-finalizer.argocd.argoproj.io'))",
    inventoryOf: resourcesOf,
    advice: 'To keep what it deployed, first apply it without the finalizer resources-finalizer.argocd.argoproj.io.',
  },
];

export function deployerOf(kind: KindRef): Deployer | undefined {
  return DEPLOYERS.find((reconciler) => isKind(kind, reconciler));
}

/** Flux labels what an application deploys, and Argo CD need not. The query is for the namespace that it deploys to. */
export function labelledBy(object: KubeObject, kind: KindRef): Query | undefined {
  if (!isKind(object, Flux.Kustomization, Flux.HelmRelease)) return undefined;
  const namespace = String(valueAt(object, ['spec', 'targetNamespace']) ?? object.metadata.namespace ?? '');
  return { ...kind, namespace, selector: { matchLabels: ownerLabelsOf(refOf(object)) } };
}

/** As `removed`: what a reconciler deletes once this application is deleted. */
export async function deployedBy(facts: Facts, live: KubeObject): Promise<Taken> {
  const reconciler = deployerOf(live);
  if (!reconciler || !prunes(live)) return taken();
  if (deploysElsewhere(live))
    return taken({ unread: unreadIn('all that it deployed', new Unreadable('they are in another cluster'), true) });

  const { catalog, reader } = facts;
  const listed = reconciler.inventoryOf(live).map(async (entry): Promise<Partial<Taken>> => {
    const ref = catalog.asServed(entry);
    const found = ref && (await reader.get(ref));
    if (!(found instanceof Unreadable)) return { removed: found ? [found] : [] };
    const isDoomed = /^(PersistentVolume(Claim)?|Namespace|CustomResourceDefinition)$/.test(entry.kind);
    return { unread: unreadIn(`the ${entry.kind}s that it deployed`, found, isDoomed) };
  });
  // A HelmRelease may have no inventory.
  const labelled = [Kinds.Claim, Kinds.StatefulSet].map(async (kind): Promise<Partial<Taken>> => {
    const query = labelledBy(live, kind);
    const found = query ? await reader.list(kind, query.namespace) : [];
    if (found instanceof Unreadable) return { unread: unreadIn(`the ${kind.kind}s that it deployed`, found, false) };
    return { removed: found.filter(({ metadata }) => selects(query?.selector ?? {}, metadata.labels)) };
  });
  const { removed, unread } = taken(...(await Promise.all([...listed, ...labelled])));
  const distinct = new Map(removed.map((object) => [keyOfObject(object), object]));
  return taken({ unread, removed: [...distinct.values()].filter((object) => !keepMarkFor(live, object, 'Delete')) });
}

export function prunes(object: KubeObject): boolean {
  return evaluated(deployerOf(object)?.prunesIf, object) === true;
}
