// What an edit destroys, with no delete in the plan and no word from a dry run.

import { distinct } from '../../base/grouping.js';
import { type Claim, isKind, Kinds, type PersistentVolume, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { deletesClaims, ordinalsOf } from '../../kube/statefulsets.js';
import { isRetained } from '../../kube/volumes.js';
import type { Gate } from '../../plan/model.js';
import type { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { allOf, intactGate } from '../procedure/gate-parts.js';
import { stillBound, stillRetains } from './consent.js';
import type { DataMap, Use } from './data-map.js';
import { type Loss, taken, unreadIn } from './loss.js';
import { claimSetsOf, lossOfMembers } from './operated-claims.js';

/** `after` is drawn with every delete, and without what these edits destroy. */
interface Edit {
  facts: Facts;
  before: DataMap;
  after: DataMap;
  /** By namespace. */
  unreadClaims: ReadonlyMap<string | undefined, Unreadable>;
}

type Harm = Partial<Loss> | undefined;
type EditRule = (edit: Edit, was: KubeObject, is: KubeObject) => Harm;

const RULES: EditRule[] = [byScaleDown, byAutoscaler, byReclaimPolicy, byOperator];
const RETAIN_ADVICE = 'To keep the PVCs, set persistentVolumeClaimRetentionPolicy.whenScaled: Retain.';

export function lossesByEdit(edit: Edit): Loss[] {
  const { facts, before, after } = edit;
  const scaled = [...after.autoscalers].filter(([, { object }]) => facts.changes.has(keyOfObject(object)));
  return distinct([...facts.changes.keys(), ...scaled.map(([key]) => key)]).flatMap((key) => {
    const [was, is] = [before.objects.get(key), after.objects.get(key)];
    if (!was || !is) return [];
    const harms = RULES.flatMap((rule) => rule(edit, was, is) ?? []);
    return harms.map((harm) => ({ cause: subjectFor(facts, is), how: '', next: '', ...harm, ...taken(harm) }));
  });
}

function byScaleDown({ facts, before, unreadClaims }: Edit, was: Workload, is: Workload): Harm {
  const key = keyOfObject(is);
  const { keepsClaims, replaces } = facts.outcomes.get(key) ?? {};
  if (!isKind(is, Kinds.StatefulSet) || keepsClaims || replaces) return undefined;
  const remaining = new Set(ordinalsOf(is));
  const leaving = before
    .usesBy(key)
    .filter(({ member, isActive }) => member && isActive && !remaining.has(member.ordinal));
  if (leaving.length === 0) return undefined;
  if (!deletesClaims(is, 'whenScaled'))
    return deletesClaims(was, 'whenScaled') ? undefined : onlyIf(stillRetains(refOf(is)));
  return {
    destroyed: claimsIn(leaving),
    unread: unreadIn('PVCs', unreadClaims.get(is.metadata.namespace), true),
    how: 'Under whenScaled: Delete, scaling it down destroys',
    next: RETAIN_ADVICE,
  };
}

function byAutoscaler({ before, after }: Edit, was: Workload, is: Workload): Harm {
  const key = keyOfObject(is);
  const beyond = (map: DataMap, set: Workload, limit: 'min' | 'max'): Claim[] => {
    const range = deletesClaims(set, 'whenScaled') ? map.autoscalers.get(key) : undefined;
    const first = (set.spec?.ordinals?.start ?? 0) + (range?.[limit] ?? Number.POSITIVE_INFINITY);
    return claimsIn(map.usesBy(key).filter(({ member, isActive }) => isActive && member && member.ordinal >= first));
  };
  const exposesMore = (limit: 'min' | 'max'): boolean => {
    const already = new Set(beyond(before, was, limit).map(keyOfObject));
    return beyond(after, is, limit).some((claim) => !already.has(keyOfObject(claim)));
  };
  const range = after.autoscalers.get(key);
  if (!range || !(exposesMore('min') || exposesMore('max'))) return undefined;
  return {
    destroyed: beyond(after, is, 'min'),
    isPossible: true,
    how: `Under whenScaled: Delete, ${range.object.kind}/${range.object.metadata.name} may scale it down to ${range.min}, which destroys`,
    next: RETAIN_ADVICE,
  };
}

/** A volume that no claim holds is reclaimed the moment that its policy allows it. */
function byReclaimPolicy({ before, after }: Edit, was: PersistentVolume, is: PersistentVolume): Harm {
  if (!isKind(is, Kinds.Volume) || !isRetained(was) || isRetained(is)) return undefined;
  const { namespace, name = '' } = was.spec?.claimRef ?? {};
  const claim = { ...Kinds.Claim, namespace, name };
  const live = before.get(claim);
  const losesClaim = live && (live.metadata.deletionTimestamp || after.get(claim)?.metadata.uid === undefined);
  if (!losesClaim && !['Released', 'Failed'].includes(was.status?.phase ?? ''))
    return onlyIf(allOf([stillBound(refOf(is)), live && intactGate([live])]));
  return {
    destroyed: [was],
    how: `${live?.metadata.deletionTimestamp ? 'Its PVC is being deleted' : 'No PVC holds it'}, so the reclaim policy ${is.spec?.persistentVolumeReclaimPolicy} destroys`,
    next: 'To keep it, leave persistentVolumeReclaimPolicy at Retain. To discard it, take it out of git afterwards, or the next apply creates it again.',
  };
}

/** An operator's object has fewer members or shards, or a component, node set or volume has left its spec. */
function byOperator({ facts, before, unreadClaims }: Edit, was: KubeObject, is: KubeObject): Harm {
  const [groups, remaining] = [claimSetsOf(facts, was), claimSetsOf(facts, is)];
  if (!groups || !remaining) return undefined;
  const claims = claimsIn(before.usesBy(keyOfObject(is)));
  const losses = groups.flatMap((group) => lossOfMembers(group, remaining, claims) ?? []);
  if (losses.length === 0) return undefined;
  return {
    destroyed: losses.flat(),
    unread: unreadIn('PVCs', unreadClaims.get(is.metadata.namespace), true),
    how: 'The object loses members, so its operator destroys',
    next: 'To keep them, keep those members, under the names that they have. Or, if its operator has a retention policy, first apply Retain.',
  };
}

/** The edit destroys nothing, as long as the precondition holds. */
function onlyIf(precondition: Gate): Harm {
  return { safeguard: { on: 'apply', precondition } };
}

function claimsIn(uses: Use[]): Claim[] {
  return uses.flatMap(({ claim }) => claim ?? []);
}
