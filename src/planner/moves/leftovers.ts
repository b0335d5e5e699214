import { volumeRefOf } from '../../kube/claims.js';
import { isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { BINDING } from '../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import type { Hold } from '../../plan/target-state.js';
import { type ClusterReader, Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { MoveSource } from '../facts/move.js';
import { finishBinding } from '../procedure/binding.js';
import type { ObjectPlan } from '../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide, step } from '../procedure/procedure.js';
import { claimGoneGate, volumeBoundTo, volumeNamed } from '../procedure/volumes.js';
import { recordOf } from '../record/snapshots.js';
import { sameClaim } from './new-claims.js';
import { isStaged } from './sources.js';
import { discard, madeFor, stagedClaims } from './staged.js';

/** `held`: the sources that holds know of, whose own volumes their moves see to. */
export async function clearLeftovers(facts: Facts, held: MoveSource[]): Promise<ObjectPlan> {
  const { state, reader } = facts;
  const inUse = new Set(held.map(({ claim }) => keyOf(volumeRefOf(claim))));
  const holds = [...state.holds].filter(([key]) => !inUse.has(key));
  const volumes = holds.filter(([, { object }]) => isKind(object, Kinds.Volume));
  const isOver = ({ object }: Hold): boolean =>
    isKind(object, Kinds.Claim)
      ? isStaged(object)
      : isKind(object, Kinds.Volume) && !isThere(reader.live(refOf(object)));
  const procedure = inOrder([
    sideBySide(await Promise.all(volumes.map(([, hold]) => releaseVolume(facts, hold, held)))),
    sideBySide((await stagedClaims(facts)).map((claim) => discard(facts, 'discard', refOf(claim), claim.metadata.uid))),
  ]);
  return {
    procedure,
    entries: holds.flatMap(([key, hold]) => (isOver(hold) ? { type: 'release' as const, key } : [])),
  };
}

/** A volume that is being deleted is left at Retain. */
const isThere = (volume: PersistentVolume | undefined): boolean => !!volume && !volume.metadata.deletionTimestamp;

async function releaseVolume(
  { reader, target: { owner } }: Facts,
  { object }: Hold,
  held: MoveSource[],
): Promise<Procedure | undefined> {
  const live: PersistentVolume | undefined = reader.live(refOf(object));
  if (!live || !isThere(live)) return undefined;
  const volume = volumeNamed(live.metadata.name);
  const [first, now] = [(object as PersistentVolume).spec?.claimRef, live.spec?.claimRef];
  const source = madeFor(object);
  // A new volume that another claim has been bound to may have been written since.
  if (source && [undefined, first?.uid].includes(now?.uid)) {
    if (await hasItsData(reader, source, held)) return { do: 'dispose', verb: 'give-up', volume, owner };
    return { do: 'spare', verb: 'spare', volume, owner, onlyCopyOf: source.name };
  }
  // A volume still reads Bound for a moment after its claim has gone.
  const claim = await reader.get({ ...Kinds.Claim, namespace: now?.namespace, name: now?.name ?? '' });
  const isClaimed = !(claim instanceof Unreadable) && claim?.metadata.uid === now?.uid;
  // While a pod keeps its deleted claim, the volume is neither old nor safe, and stays held.
  if (isClaimed && claim?.metadata.deletionTimestamp) return undefined;
  const former = held.find((one) => one.held?.spec?.volumeName === live.metadata.name)?.held;
  return live.status?.phase === 'Bound' && isClaimed
    ? { do: 'unretain', verb: 'undo-retain-earlier', volume }
    : { do: 'dispose', verb: 'keep-earlier', volume, owner, record: former && recordOf(former) };
}

async function hasItsData(reader: ClusterReader, ref: ObjectRef, held: MoveSource[]): Promise<boolean> {
  if (held.some(({ claim }) => keyOfObject(claim) === keyOf(ref))) return true;
  const claim = await reader.get(ref);
  return claim !== undefined && !(claim instanceof Unreadable) && !claim.metadata.deletionTimestamp;
}

/** Gives a volume its last claim back, since every move starts from a bound claim. */
export function putBack({ claim, isClaimed }: MoveSource): Procedure | undefined {
  const ref = refOf(claim);
  const isBinding = claim.metadata.annotations?.[BINDING] !== undefined;
  if (isClaimed) return isBinding ? finishBinding('bind-earlier', ref, volumeBoundTo(claim)) : undefined;
  const title = `Wait until ${describeRef(ref)} is gone`;
  const wayOut = 'A pod still names it. Delete that pod, and apply again.';
  return inOrder([
    claim.metadata.deletionTimestamp !== undefined && step('gone', ref, { title, gate: claimGoneGate(ref), wayOut }),
    { do: 'rebind', volume: volumeBoundTo(claim), to: sameClaim(claim, ref) },
  ]);
}
