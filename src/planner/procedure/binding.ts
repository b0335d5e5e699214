import { BINDING } from '../../kube/marks.js';
import { describeRef, type ObjectRef } from '../../kube/object.js';
import type { Verb } from '../../plan/verbs.js';
import { gateOn } from './gate-parts.js';
import { type SingleStep, step } from './procedure.js';
import { FINISH_MOVE, IS_BOUND, type Volume } from './volumes.js';

/**
 * The controller's workers for volumes and for claims race to mark the volume as bound. If the one for claims loses,
 * it leaves the claim Pending for up to a quarter of a minute, unless the claim is written to.
 */
export function finishBinding(verb: Verb, claim: ObjectRef, { ref }: Volume): SingleStep {
  const isBound = { type: 'cel' as const, ready: IS_BOUND, failed: `spec.?volumeName.orValue('') != '${ref.name}'` };
  return step(verb, claim, {
    bookkeeping: true,
    title: `Have ${describeRef(claim)} bound at once`,
    why: 'Kubernetes would take its time',
    action: { type: 'patch', patch: { metadata: { annotations: { [BINDING]: null } } } },
    gate: gateOn(claim, isBound, 'bound to that volume', { essential: true }),
    wayOut: FINISH_MOVE,
  });
}
