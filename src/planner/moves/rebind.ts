// Gives a volume to another claim. The volume is set to Retain before its claim goes, and is handed on by reserving it
// for the next: with its claimRef cleared, any pending claim could take it.

import { type Claim, Kinds } from '../../kube/kinds.js';
import { BINDING, KEPT_BY, SPARED_BY } from '../../kube/marks.js';
import { describeRef, type ObjectRef, refOf } from '../../kube/object.js';
import type { Path } from '../../kube/path.js';
import { type Gate, placeholderFor, type Query } from '../../plan/model.js';
import { volumeRefOf } from '../data/claims.js';
import { allOf, gateOn } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, type SingleStep, step } from '../procedure/procedure.js';

export interface Volume {
  ref: ObjectRef;
  /** For titles. */
  name: string;
  /** For one that is yet to be provisioned: the claim that asks for it. */
  volumeOf?: ObjectRef;
}

const POLICY: Path = ['spec', 'persistentVolumeReclaimPolicy'];
const RETAIN = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };
const IS_BOUND = "status.phase == 'Bound'";
const FINISH =
  "The PVC's data is safe, on a volume that is set to Retain. Remove the cause and apply again, which finishes the move.";

export function volumeBoundTo(claim: Claim): Volume {
  return volumeNamed(volumeRefOf(claim).name);
}

export function volumeNamed(name: string): Volume {
  return { ref: { ...Kinds.Volume, name }, name: `the volume ${name}` };
}

export function newVolumeOf(staged: ObjectRef, claim: string): Volume {
  return {
    ref: { ...Kinds.Volume, name: placeholderFor(staged) },
    name: `the new volume of ${claim}`,
    volumeOf: staged,
  };
}

export function retained(...volumes: Volume[]): Gate {
  return {
    wants: volumes.length === 1 ? 'the volume is set to Retain' : 'every old volume is set to Retain',
    queries: { self: { ...Kinds.Volume, names: volumes.map(({ ref }) => ref.name) } },
    check: { type: 'cel', ready: "spec.persistentVolumeReclaimPolicy == 'Retain'" },
    essential: true,
  };
}

export function retain({ ref, name, volumeOf }: Volume, verb = 'retain'): SingleStep {
  return step(verb, ref, {
    title: `Set ${name} to Retain, so that it outlives its PVC`,
    why: 'it must be bound',
    action: { type: 'patch', patch: RETAIN },
    volumeOf,
    takesHold: {},
  });
}

export function claimGoneGate(claim: ObjectRef, uid?: string): Gate {
  return gateOn(claim, { type: 'gone', uid }, 'the PVC is gone', { essential: true });
}

/** `uid`: absent for a claim that this plan creates. */
export function unclaim(
  claim: ObjectRef,
  volume: Volume,
  { uid, guard, ...more }: { uid?: string } & Pick<SingleStep, 'guard' | 'takesHold' | 'settles'>,
): SingleStep {
  return step('unclaim', claim, {
    title: `Delete ${describeRef(claim)}, keeping its volume`,
    why: 'nothing is left that could fail',
    guard: allOf([retained(volume), guard]),
    action: { type: 'delete', uid, propagation: 'Background' },
    gate: claimGoneGate(claim),
    volumeOf: volume.volumeOf,
    takesHold: {},
    wayOut: FINISH,
    ...more,
  });
}

/** `again` tells the steps apart, where one plan gives a volume away twice. */
export function handOn(volume: Volume, claim: Claim, again: '' | '-again' = ''): Procedure | undefined {
  const { ref, name, volumeOf } = volume;
  const to = refOf(claim);
  const claimRef = { ...Kinds.Claim, namespace: to.namespace, name: to.name, uid: null, resourceVersion: null };
  const metadata = { ...claim.metadata, annotations: { ...claim.metadata.annotations, [BINDING]: 'true' } };
  const manifest = { ...claim, metadata, spec: { ...claim.spec, volumeName: ref.name } };
  return inOrder([
    step(`reserve${again}`, ref, {
      title: `Reserve ${name} for ${describeRef(to)}`,
      why: 'its PVC must be gone',
      action: { type: 'patch', patch: { spec: { claimRef } } },
      // A claim that comes before the controller has seen this is not looked at again for a quarter of a minute.
      gate: gateOn(ref, { type: 'cel', ready: "status.phase == 'Available'" }, 'the volume is available', {
        essential: true,
      }),
      volumeOf,
      wayOut: FINISH,
    }),
    step(`claim${again}`, to, {
      title: `Create ${describeRef(to)} on that volume`,
      why: 'no other PVC can take it',
      action: { type: 'create', manifest, generated: true },
      gate: gateOn(ref, { type: 'cel', ready: IS_BOUND }, 'the PVC is bound to the volume', { essential: true }),
      volumeOf,
      wayOut: FINISH,
    }),
    finishBinding(`bind${again}`, to, volume),
  ]);
}

/**
 * The controller's workers for volumes and for claims race to mark the volume as bound. If the one for claims loses,
 * it leaves the claim Pending for up to a quarter of a minute, unless the claim is written to.
 */
export function finishBinding(verb: string, claim: ObjectRef, { ref, volumeOf }: Volume): SingleStep {
  const isBound = { type: 'cel' as const, ready: IS_BOUND, failed: `spec.?volumeName.orValue('') != '${ref.name}'` };
  return step(verb, claim, {
    bookkeeping: true,
    title: `Have ${describeRef(claim)} bound at once`,
    why: 'Kubernetes would take its time',
    action: { type: 'patch', patch: { metadata: { annotations: { [BINDING]: null } } } },
    gate: gateOn(claim, isBound, 'bound to that volume', { essential: true }),
    volumeOf,
    wayOut: FINISH,
  });
}

/** Under Delete, a volume that no claim holds is destroyed at once. */
export function unretain({ ref, name, volumeOf }: Volume, verb = 'unretain'): SingleStep {
  return step(verb, ref, {
    bookkeeping: true,
    title: `Give ${name} its reclaim policy back`,
    why: 'the move is on record',
    guard: gateOn(ref, { type: 'cel', ready: IS_BOUND }, 'the PVC is bound', { essential: true }),
    action: {
      type: 'patch',
      patch: { metadata: { labels: { [KEPT_BY]: null, [SPARED_BY]: null } } },
      fromHold: [POLICY],
    },
    volumeOf,
    endsHold: true,
  });
}

export function keep(volume: Volume, owner: string, verb = 'keep'): Procedure | undefined {
  const action = { type: 'patch' as const, patch: { metadata: { labels: { [KEPT_BY]: owner } } } };
  const title = `Label ${volume.name} as kept`;
  return unlessSpared(volume, owner, step(verb, volume.ref, { bookkeeping: true, title, action, endsHold: true }));
}

function unlessSpared(volume: Volume, owner: string, last: SingleStep): Procedure | undefined {
  const isSpared = gateOn(volume.ref, { type: 'cel', ready: `'${SPARED_BY}' in metadata.labels` }, 'it is spared');
  return inOrder([spare(`${last.verb}-spare`, volume, owner), { ...last, doneIf: isSpared }]);
}

/** `pods`: those of the Job that has looked into the volume. */
export function ownVolumeGate({ ref }: Volume, pods?: Query): Gate {
  const more = { queries: { volumes: Kinds.Volume, ...(pods && { pods }) }, essential: true };
  return gateOn(ref, { type: 'own-volume' }, 'the volume has a folder or disk of its own', more);
}

/** Discarding a volume destroys whatever is in its folder. So one that may have another's data stays, and is not called kept. */
export function spare(verb: string, volume: Volume, owner: string, pods?: Query): SingleStep {
  const labels = { [KEPT_BY]: null, [SPARED_BY]: owner };
  return step(verb, volume.ref, {
    bookkeeping: true,
    title: `Spare ${volume.name}, if it has data that is not its own`,
    doneIf: ownVolumeGate(volume, pods),
    action: { type: 'patch', patch: { ...RETAIN, metadata: { labels } }, ifPresent: true },
    volumeOf: volume.volumeOf,
  });
}

/** For a volume that was never used: it is tied to its temporary claim again, and goes with that. */
export function giveUp(volume: Volume, owner: string): Procedure | undefined {
  const action = { type: 'patch' as const, patch: {}, fromHold: [POLICY, ['spec', 'claimRef']] };
  const title = `Give up ${volume.name}, which holds only an unused copy`;
  return unlessSpared(volume, owner, step('give-up', volume.ref, { title, action, endsHold: true }));
}
