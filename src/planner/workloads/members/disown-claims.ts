import { deletesClaims, ordinalsOf } from '../../../kube/statefulsets.js';
import { observedGate } from '../../procedure/gate-parts.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { step, unsettling } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

/**
 * A new `whenDeleted: Retain` must be there before members go. The controller takes its owner reference only off the claims
 * of members that have a pod, and any other claim would still go with the set.
 */
export function disownClaims({
  workload,
  name,
  current,
  live,
  comparison,
  members,
  afterwards,
}: WorkloadFacts): ObjectPlan {
  if (!live || current !== live || !comparison || members.every((one) => ordinalsOf(afterwards).includes(one)))
    return {};
  if (!deletesClaims(live, 'whenDeleted') || deletesClaims(comparison.after, 'whenDeleted')) return {};
  const disown = step('disown', workload.ref, {
    title: `Make ${name} keep its PVCs when it is deleted`,
    action: { type: 'patch', patch: { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain' } } } },
    gate: observedGate(workload.ref, 'whenDeleted: Retain'),
  });
  return { procedure: unsettling(disown) };
}
