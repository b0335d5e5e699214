// Clears up after a move that was cut short, whatever git says by now: every volume that had data gets its claim back,
// and what held only a copy goes.

import { distinct } from '../../base/grouping.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { BINDING, STAGED_BY } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import type { Hold } from '../../plan/target-state.js';
import { orNone, Unreadable } from '../cluster-reader.js';
import { hasStorage } from '../data/claims.js';
import { type Facts, liveObjectsOf } from '../facts.js';
import type { ObjectPlan } from '../object-plan.js';
import { deleteOf, goneGate } from '../procedure/deletion.js';
import { inOrder, type Procedure, sideBySide, step } from '../procedure/procedure.js';
import { jobRefOf, stagedRefOf } from './copier.js';
import type { Source } from './move.js';
import { sameClaim } from './new-claims.js';
import { discard } from './new-volume.js';
import { claimGoneGate, finishBinding, giveUp, handOn, keep, unretain, volumeBoundTo, volumeNamed } from './rebind.js';
import { isStaged, volumeRefOf } from './sources.js';

/** `held`: the sources that holds know of, whose own volumes their moves see to. */
export async function clearLeftovers(facts: Facts, held: Source[]): Promise<ObjectPlan> {
  const { state, reader } = facts;
  const inUse = new Set(held.map(({ claim }) => keyOf(volumeRefOf(claim))));
  const holds = [...state.holds].filter(([key]) => !inUse.has(key));
  const volumes = holds.filter(([, { object }]) => isKind(object, Kinds.Volume));
  const isOver = ({ object }: Hold): boolean =>
    isKind(object, Kinds.Claim) ? isStaged(object) : isKind(object, Kinds.Volume) && !reader.live(refOf(object));
  const procedure = inOrder([
    sideBySide(await Promise.all(volumes.map(([, hold]) => releaseVolume(facts, hold)))),
    sideBySide(await Promise.all((await stagedClaims(facts)).map((claim) => discardWithJob(facts, claim)))),
  ]);
  return {
    procedure,
    entries: holds.flatMap(([key, hold]) => (isOver(hold) ? { type: 'release' as const, key } : [])),
  };
}

async function releaseVolume({ reader, target }: Facts, { object }: Hold): Promise<Procedure | undefined> {
  const live: PersistentVolume | undefined = reader.live(refOf(object));
  if (!live) return undefined;
  const volume = volumeNamed(live.metadata.name);
  const [first, now] = [(object as PersistentVolume).spec?.claimRef, live.spec?.claimRef];
  const wasStaged = first?.name?.startsWith(stagedRefOf({ ...Kinds.Claim, name: '' }).name);
  // One that another claim has been bound to may have been written since.
  if (wasStaged && [undefined, first?.uid].includes(now?.uid)) return giveUp(volume);
  // It still reads Bound while its claim is being deleted, and for a moment after.
  const claim = await reader.get({ ...Kinds.Claim, namespace: now?.namespace, name: now?.name ?? '' });
  const isClaimed =
    !(claim instanceof Unreadable) && claim?.metadata.uid === now?.uid && !claim?.metadata.deletionTimestamp;
  return live.status?.phase === 'Bound' && isClaimed
    ? unretain(volume, 'undo-retain-earlier')
    : { ...keep(volume, target.owner), verb: 'keep-earlier' };
}

/** It looks only where the planner lists claims anyway. */
async function stagedClaims(facts: Facts): Promise<Claim[]> {
  const around = liveObjectsOf(facts).filter((object) =>
    isKind(object, Kinds.StatefulSet, Kinds.Deployment) ? hasStorage(object) : isKind(object, Kinds.Claim),
  );
  const namespaces = distinct(around.map(({ metadata }) => metadata.namespace));
  const lists = await Promise.all(namespaces.map((namespace) => facts.reader.list(Kinds.Claim, namespace)));
  return lists.flatMap(orNone).filter(({ metadata }) => metadata.labels?.[STAGED_BY] === facts.target.owner);
}

async function discardWithJob({ reader }: Facts, claim: Claim): Promise<Procedure | undefined> {
  const ref = jobRefOf(refOf(claim));
  const job = await reader.get(ref);
  const title = `Delete ${describeRef(ref)}, which an earlier apply left`;
  return inOrder([
    job &&
      !(job instanceof Unreadable) &&
      step('discard', ref, { title, action: deleteOf(job), gate: goneGate(ref, job) }),
    discard('discard', refOf(claim), claim.metadata.uid),
  ]);
}

/** Whatever is to become of it, it starts from the claim that it had. */
export function putBack({ claim, isClaimed }: Source): Procedure | undefined {
  const ref = refOf(claim);
  const isBinding = claim.metadata.annotations?.[BINDING] !== undefined;
  if (isClaimed) return isBinding ? finishBinding('bind-earlier', ref, volumeBoundTo(claim)) : undefined;
  const title = `Wait until ${describeRef(ref)} is gone`;
  const wayOut = 'A pod still names it. Delete that pod, and apply again.';
  return inOrder([
    claim.metadata.deletionTimestamp !== undefined && step('gone', ref, { title, gate: claimGoneGate(ref), wayOut }),
    handOn(volumeBoundTo(claim), sameClaim(claim, ref), '-again'),
  ]);
}
