// Where the data of each claim is. A move that was cut short has left it under another name, or with no claim at all.

import { volumeRefOf } from '../../kube/claims.js';
import { jsonEqual } from '../../kube/json.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { STAGED_BY } from '../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import type { Gate } from '../../plan/model.js';
import type { Hold } from '../../plan/target-state.js';
import { claimFor, commandsToClaim, commandsToDelete } from '../data/rescue.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import type { MoveSource, Transfer } from '../facts/move.js';
import { intactGate } from '../procedure/gate-parts.js';
import { block, combineAll, type ObjectPlan, risk } from '../procedure/object-plan.js';
import { madeFor } from './staged.js';

export function isStaged({ metadata }: Claim): boolean {
  return metadata.labels?.[STAGED_BY] !== undefined;
}

/** The sources that holds know of. */
export async function heldSources(facts: Facts): Promise<ObjectPlan & { sources: MoveSource[] }> {
  const isSource = ({ object }: Hold): boolean => isKind(object, Kinds.Claim) && !isStaged(object);
  const holds = [...facts.state.holds.values()].filter(isSource);
  const found = await Promise.all(holds.map((hold) => follow(facts, hold)));
  return { ...combineAll(found), sources: found.flatMap(({ source }) => source ?? []) };
}

async function follow(facts: Facts, { object, movesTo }: Hold): Promise<ObjectPlan & { source?: MoveSource }> {
  const { reader, state } = facts;
  const held: Claim = object;
  const ref = refOf(held);
  const subject = subjectFor(facts, held);
  const live: Claim | undefined = reader.live(ref);
  const at = (claim: Claim): { source: MoveSource } => ({
    source: { ref, held, movesTo, claim, isClaimed: claim !== held && !claim.metadata.deletionTimestamp },
  });
  if (live && live.metadata.uid === held.metadata.uid) return at(live);

  const successor = movesTo && (await reader.get(movesTo));
  if (successor instanceof Unreadable)
    return block('unreadable', subject, `The PVC that was to take its place cannot be read: ${successor.reason}`);
  const claims: Claim[] = [live, successor].filter((claim) => claim !== undefined);
  // A controller makes an empty claim of that name as soon as it is asked for a pod.
  const stranger = claims.find((claim) => !state.holds.has(keyOf(volumeRefOf(claim))));
  const volume = volumeRefOf(held);
  if (stranger) {
    const message = `An apply was cut short while it moved this PVC, whose data is on the volume ${volume.name}. ${describeRef(refOf(stranger))} has been made since, without that data.`;
    const next = `Scale whatever uses it to 0, and save anything that it has written. Then run this, and plan again:\n${await commandsToDelete(facts, [stranger])}`;
    return block('claim-taken', subject, message, next);
  }
  if (claims[0] || reader.live(volume)) return at(claims[0] ?? held);
  const message = `An apply was cut short while it moved this PVC, and its volume ${volume.name} has been deleted since. Its workload would start empty.`;
  const loss = risk('data-loss', subject, message, howToUseCopy(facts, ref));
  return { ...loss, entries: [{ type: 'release', key: keyOf(ref) }] };
}

/** A claim is deleted only once its new volume is whole. */
function howToUseCopy({ state, reader }: Facts, ref: ObjectRef): string | undefined {
  const held: PersistentVolume[] = [...state.holds.values()].map(({ object }) => object);
  const staged = held.find((volume) => jsonEqual(madeFor(volume), ref));
  const copy: PersistentVolume | undefined = staged && reader.live(refOf(staged));
  if (!copy) return undefined;
  const { namespace, name } = ref;
  return [
    `The volume ${copy.metadata.name}, which was to take its place, is whole. To go on with that, run this, and plan again:`,
    `kubectl delete pvc ${staged?.spec?.claimRef?.name} -n ${namespace} --ignore-not-found &&`,
    commandsToClaim(copy.metadata.name, claimFor(copy, { namespace, name })),
  ].join('\n');
}

/** The data that was in this namespace before any unfinished move. A claim that was never bound has none. */
export async function sourcesIn(
  { reader }: Facts,
  namespace: string | undefined,
  held: MoveSource[],
): Promise<MoveSource[] | Unreadable> {
  const claims: Claim[] | Unreadable = await reader.list(Kinds.Claim, namespace);
  if (claims instanceof Unreadable) return claims;
  const known = new Set(held.flatMap(({ ref, claim }) => [keyOf(ref), keyOfObject(claim)]));
  const others = claims
    .filter((claim) => claim.status?.phase === 'Bound' && !claim.metadata.deletionTimestamp)
    .filter((claim) => !known.has(keyOfObject(claim)))
    .map((claim) => ({ ref: refOf(claim), claim, isClaimed: true }));
  return [...others, ...held.filter(({ ref }) => ref.namespace === namespace)];
}

/** A claim that this plan puts back is left out: it has no uid yet. */
export function intactSources(transfers: Transfer[]): Gate | undefined {
  return intactGate(
    transfers.flatMap(({ source }) => (source.isClaimed ? source.claim : [])),
    'sources',
  );
}
