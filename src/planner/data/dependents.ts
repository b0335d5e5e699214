// What a custom resource runs, found through owner references, and so with no profile.

import { distinct } from '../../base/grouping.js';
import { COUNT } from '../../kube/custom-resources.js';
import { type Claim, isCustom, Kinds, type Pod } from '../../kube/kinds.js';
import { controllerOf, type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import { collectedThrough } from '../../kube/owners.js';
import { mountedClaims } from '../../kube/pods.js';
import { selects } from '../../kube/selector.js';
import type { Change, DependentsGoneCheck, Gate } from '../../plan/model.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { evaluated, fromProfiles, profileOf } from '../facts/profiles.js';
import { type Loss, taken } from './loss.js';
import { ownerNamedBy } from './owners.js';

interface OwnedObjects {
  pods: Pod[];
  /** The claims that the resource owns, and those that its pods mount. */
  claims: Claim[];
  /** The resource itself, and the objects through which it owns pods and claims. */
  owners: DependentsGoneCheck['owners'];
}

/** Undefined if pods or claims cannot be read. */
export async function dependentsOf(facts: Facts, live: KubeObject): Promise<OwnedObjects | undefined> {
  const { namespace, uid } = live.metadata;
  const { reader } = facts;
  const [pods, claims] = await Promise.all([reader.list(Kinds.Pod, namespace), reader.list(Kinds.Claim, namespace)]);
  if (pods instanceof Unreadable || claims instanceof Unreadable) return undefined;
  const seen = new Map<string | undefined, KubeObject>();
  const chainOf = (object: KubeObject): Promise<string[]> =>
    collectedThrough(
      object,
      (owner) => owner === uid,
      async (dependent, reference) => {
        const owner = await ownerNamedBy(facts, dependent, reference);
        if (owner instanceof Unreadable || owner === 'stays') return 'stays';
        if (owner) seen.set(reference.uid, owner);
        return owner;
      },
    );
  const all = [...pods, ...claims];
  const chains = await Promise.all(all.map(chainOf));
  const owned = new Set(all.filter((_object, at) => chains[at]?.length));
  const mounted = new Set(pods.filter((pod) => owned.has(pod)).flatMap(mountedClaims));
  // ReplicaSets, Jobs and pods come and go, and a plan's digest must not.
  const between = distinct(chains.flat())
    .flatMap((one) => seen.get(one) ?? [])
    .filter(({ kind }) => !['ReplicaSet', 'Job', 'Pod'].includes(kind));
  const owners = between.sort((left, right) => (keyOfObject(left) < keyOfObject(right) ? -1 : 1));
  return {
    pods: pods.filter((pod) => owned.has(pod)),
    claims: claims.filter((claim) => owned.has(claim) || mounted.has(claim.metadata.name)),
    owners: [live, ...owners].map(({ kind, metadata: { name } }) => ({ kind, name })),
  };
}

/** A custom resource is deleted in the background, so its pods and claims outlast it. */
export async function dependentsGoneGate(facts: Facts, live: KubeObject): Promise<Gate | undefined> {
  const { namespace } = live.metadata;
  const dependents = isCustom(live) && namespace ? await dependentsOf(facts, live) : undefined;
  if (!dependents) return undefined;
  return {
    wants: 'the pods and PVCs that it owned, too',
    queries: { pods: { ...Kinds.Pod, namespace }, claims: { ...Kinds.Claim, namespace } },
    check: { type: 'dependents-gone', owners: dependents.owners },
  };
}

/** An operator ends a member's pod before it deletes the member's claims, and all its pods before its object goes. */
export async function podsEndedByOperator(facts: Facts, { cause: { ref }, destroyed }: Loss): Promise<Pod[]> {
  const live = isCustom(ref) && ref.namespace ? facts.reader.live(ref) : undefined;
  if (!live) return [];
  // The owners in between may be of kinds that cannot be read.
  const matchLabels = evaluated(fromProfiles(facts, live, 'owns')?.pods, live) as Record<string, string> | undefined;
  const labelled = orNone(await facts.reader.list(Kinds.Pod, ref.namespace)).filter(
    (pod) => matchLabels && controllerOf(pod) && selects({ matchLabels }, pod.metadata.labels),
  );
  const pods = [...labelled, ...((await dependentsOf(facts, live))?.pods ?? [])];
  if (facts.changes.get(keyOf(ref))?.action !== 'update') return pods;
  return pods.filter((pod) => destroyed.some(({ metadata }) => mountedClaims(pod).includes(metadata.name)));
}

/** Nothing says whether an operator with no profile deletes the claims of the members that go, and many do. */
export async function lossesByUnknownOperators(facts: Facts): Promise<Loss[]> {
  const losses = [...facts.changes.values()].map(async (change): Promise<Loss[]> => {
    const isUnknown =
      change.action !== 'replace' && isCustom(change.object) && !profileOf(facts, change.object)?.storage;
    const live = isUnknown && losesMembers(change) ? facts.reader.live(change.object) : undefined;
    const claims = (live && (await dependentsOf(facts, live))?.claims) ?? [];
    if (!live || claims.length === 0) return [];
    const how =
      'The object loses members, and no profile says whether its operator then deletes their PVCs. It may destroy some of';
    const next = "Read the operator's manual. A profile with storage.claims and whenScaled tells gateplan for good.";
    return [{ ...taken({ destroyed: claims }), cause: subjectFor(facts, live), isPossible: true, how, next }];
  });
  return (await Promise.all(losses)).flat();
}

function losesMembers({ fields }: Change): boolean {
  const countsIn = (item: unknown): boolean =>
    Object.entries(item ?? {}).some(([name, value]) => COUNT.test(name) && Number(value) > 0);
  return fields.some(({ path, before, after }) => {
    const last = path.at(-1);
    if (path[0] !== 'spec') return false;
    if (typeof last !== 'string') return after === undefined && countsIn(before);
    return COUNT.test(last) && typeof before === 'number' && typeof after === 'number' && after < before;
  });
}
