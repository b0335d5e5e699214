// What goes with the objects that a plan deletes. No list finds an object's dependents, so the search starts from what
// matters, and follows its owner references upwards.

import { distinct } from '../../base/grouping.js';
import { isCustom, isKind, Kinds } from '../../kube/kinds.js';
import { type KindRef, type KubeObject, keyOf, type OwnerReference } from '../../kube/object.js';
import { collectedThrough } from '../../kube/owners.js';
import { allNeedsOf } from '../../kube/pod-needs.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { type Taken, taken, taking, unreadIn } from './loss.js';

interface Dependents extends Taken {
  /** The uids of the owners through which the dependents go. */
  owners: string[];
}

/** `deleted`: each object that the plan deletes, and all that goes with it for other reasons. */
export async function findDependents(
  facts: Facts,
  deleted: Map<KubeObject, KubeObject[]>,
): Promise<Map<KubeObject, Dependents>> {
  const roots = [...deleted.keys()];
  const rootOf = new Map([...deleted].flatMap(([root, gone]) => gone.map(({ metadata }) => [metadata.uid, root])));
  const results = new Map(roots.map((root): [KubeObject, Dependents] => [root, { ...taken(), owners: [] }]));
  const add = (root: KubeObject, more: Partial<Taken>, owners: string[] = []): void => {
    const earlier = results.get(root);
    results.set(root, { ...taken(earlier, more), owners: distinct([...(earlier?.owners ?? []), ...owners]) });
  };
  // Built-in kinds hardly ever own a claim, so only for an operator's object is it worth saying that this is not known.
  const unread = (what: string, found: Unreadable, namespace?: string): void => {
    for (const root of roots.filter((one) => isCustom(one) && (one.metadata.namespace ?? namespace) === namespace))
      add(root, { unread: unreadIn(what, found, false) });
  };

  const candidates = roots.length > 0 ? await candidatesFor(facts, roots, unread) : [];
  const owned = candidates.filter(({ metadata }) => metadata.ownerReferences?.length && !rootOf.has(metadata.uid));
  const chains = owned.map((object) =>
    collectedThrough(
      object,
      (uid) => rootOf.has(uid),
      async (dependent, reference) => {
        const owner = await ownerNamedBy(facts, dependent, reference);
        if (!(owner instanceof Unreadable)) return owner;
        unread(`${object.kind}/${object.metadata.name}`, owner, object.metadata.namespace);
        return 'stays';
      },
    ),
  );
  for (const [at, owners] of (await Promise.all(chains)).entries()) {
    const [root, object] = [rootOf.get(owners[0]), owned[at]];
    if (root && object) add(root, taking(object), owners);
  }
  return results;
}

/** Undefined if there is no such object. The collector leaves alone an object whose owner's kind is not served. */
export async function ownerNamedBy(
  { catalog, reader }: Facts,
  { metadata }: KubeObject,
  { apiVersion, kind, name, uid }: OwnerReference,
): Promise<KubeObject | undefined | Unreadable | 'stays'> {
  const resource = catalog.find({ apiVersion, kind });
  if (!resource) return 'stays';
  const namespace = resource.namespaced ? metadata.namespace : undefined;
  const owner = await reader.get({ apiVersion, kind, name, namespace });
  return owner instanceof Unreadable || owner?.metadata.uid === uid ? owner : undefined;
}

/** The target's own objects and the claims in reach. Under an operator, also volumes, StatefulSets and what pods need. */
async function candidatesFor(
  facts: Facts,
  roots: KubeObject[],
  unread: (what: string, found: Unreadable, namespace?: string) => void,
): Promise<KubeObject[]> {
  const { reader, desired } = facts;
  const ours = liveObjectsOf(facts);
  const namespacesOf = (objects: KubeObject[]): (string | undefined)[] =>
    distinct(objects.filter((one) => !isKind(one, Kinds.Namespace)).map(({ metadata }) => metadata.namespace));
  const list = async (kind: KindRef, namespace: string | undefined): Promise<KubeObject[]> => {
    const found = await reader.list(kind, namespace);
    if (found instanceof Unreadable) unread(`${kind.kind}s`, found, namespace);
    return orNone(found);
  };

  const withClaims = namespacesOf(namespacesOf(roots).includes(undefined) ? [...roots, ...ours] : roots);
  const operated = namespacesOf(roots.filter(isCustom));
  const isInReach = (namespace?: string): boolean => operated.includes(namespace) || operated.includes(undefined);
  const needs = [...desired.values()]
    .flatMap(({ ref, manifest }) => (isInReach(ref.namespace) ? allNeedsOf(manifest) : []))
    .filter(({ ref }) => !desired.has(keyOf(ref)) && !isKind(ref, Kinds.Claim));
  const found = await Promise.all([
    ...withClaims.map((namespace) => list(Kinds.Claim, namespace)),
    ...operated.map((namespace) => list(namespace ? Kinds.StatefulSet : Kinds.Volume, namespace)),
    ...needs.map(({ ref }) => reader.get(ref).then((one) => (one && !(one instanceof Unreadable) ? [one] : []))),
  ]);
  return [...new Map([...found.flat(), ...ours].map((object) => [object.metadata.uid, object])).values()];
}
