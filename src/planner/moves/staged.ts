// The temporary claim that brings a new volume into being, and how both go again.

import { distinct } from '../../base/grouping.js';
import { hasStorage } from '../../kube/claims.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { STAGED_BY, shortened, shortHash } from '../../kube/marks.js';
import { describeRef, type ObjectRef } from '../../kube/object.js';
import type { Query } from '../../plan/model.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import type { MoveSource } from '../facts/move.js';
import { orNone } from '../facts/or-none.js';
import { gateOn, selectedBy } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, step } from '../procedure/procedure.js';
import { claimGoneGate, newVolumeOf } from '../procedure/volumes.js';

const STAGED_PREFIX = 'gateplan-new-';
/** A restore point's copy is a temporary claim until it is whole. */
export const COPY_PREFIX = 'gateplan-copy-';

/** A driver may name a folder after its claim, so no two moves share a name, and no two attempts at one. */
export async function stagedRefFor(
  { reader, state }: Facts,
  { claim }: MoveSource,
  prefix = STAGED_PREFIX,
): Promise<ObjectRef> {
  const { namespace, name, uid } = claim.metadata;
  const volumes: PersistentVolume[] = [
    ...orNone(await reader.list(Kinds.Volume, undefined)),
    ...[...state.holds.values()].map(({ object }) => object),
  ];
  const taken = new Set([
    ...volumes.map(({ spec }) => spec?.claimRef?.name),
    ...orNone(await reader.list(Kinds.Claim, namespace)).map(({ metadata }) => metadata.name),
  ]);
  for (let attempt = 0; ; attempt++) {
    const staged = shortened(`${prefix}${name}-${shortHash(`${uid} ${attempt}`)}`, 253);
    if (!taken.has(staged)) return { ...Kinds.Claim, namespace, name: staged };
  }
}

export function isTemporary(claim: string): boolean {
  return [STAGED_PREFIX, COPY_PREFIX].some((prefix) => claim.startsWith(prefix));
}

/** For a new volume, as its hold has it: the claim whose place it was made to take. */
export function madeFor({ spec }: PersistentVolume): ObjectRef | undefined {
  const { namespace, name = '' } = spec?.claimRef ?? {};
  if (!name.startsWith(STAGED_PREFIX)) return undefined;
  return { ...Kinds.Claim, namespace, name: name.slice(STAGED_PREFIX.length).replace(/-[\da-f]{8}$/, '') };
}

/** A claim's Jobs run in turn and share one name, so that a later plan finds one that a kill has left. */
export function jobRefOf({ namespace, name }: ObjectRef): ObjectRef {
  return { ...Kinds.Job, namespace, name: shortened(name, 63) };
}

export function podsOfJobOn(staged: ObjectRef): Query {
  return selectedBy({ ...Kinds.Job, metadata: jobRefOf(staged) });
}

/** The temporary claims that an earlier apply left, in the namespaces whose claims the planner lists anyway. */
export async function stagedClaims(facts: Facts): Promise<Claim[]> {
  const around = liveObjectsOf(facts).filter((object) =>
    isKind(object, Kinds.StatefulSet, Kinds.Deployment) ? hasStorage(object) : isKind(object, Kinds.Claim),
  );
  const namespaces = distinct(around.map(({ metadata }) => metadata.namespace));
  const lists = await Promise.all(namespaces.map((namespace) => facts.reader.list(Kinds.Claim, namespace)));
  return lists.flatMap(orNone).filter(({ metadata }) => metadata.labels?.[STAGED_BY] === facts.target.owner);
}

/** The volume goes with the claim, unless it may have another's data. The Job's pod shows that, and so goes later. */
export function discard(
  { target }: Facts,
  verb: 'discard' | 'undo-stage',
  staged: ObjectRef,
  uid?: string,
): Procedure | undefined {
  const [job, pods] = [jobRefOf(staged), podsOfJobOn(staged)];
  const isUnfinished = gateOn(staged, { type: 'cel', ready: `'${STAGED_BY}' in metadata.labels` }, 'it is unfinished');
  return inOrder([
    { do: 'spare', verb: `${verb}-spare`, volume: newVolumeOf(staged, staged.name), owner: target.owner, pods },
    step(verb, job, {
      bookkeeping: true,
      title: `Delete ${describeRef(job)}, if it is left`,
      action: { type: 'delete', propagation: 'Foreground' },
      gate: gateOn(job, { type: 'gone' }, 'the Job is gone, and its pods too', { essential: true, queries: { pods } }),
    }),
    step(verb, staged, {
      title: `Delete the temporary ${describeRef(staged)}`,
      why: 'its volume goes with it',
      postponedUnless: staged.name.startsWith(COPY_PREFIX) ? isUnfinished : undefined,
      action: { type: 'delete', uid, propagation: 'Background' },
      gate: claimGoneGate(staged),
    }),
  ]);
}
