// Two targets that have one object would take it from each other at every apply. Under a reconciler, both are only views of it.
import { listOf } from '../../base/wording.js';
import { MAIN_CLUSTER, type TargetPlan } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { block, combineAll } from '../procedure/object-plan.js';

export interface PlannedTarget {
  plan: TargetPlan;
  /** Absent for a plan that has seen no cluster. */
  desired?: ReadonlyMap<string, Desired>;
}

export function withSharedObjectsBlocked(targets: PlannedTarget[]): TargetPlan[] {
  const clusterOf = ({ clusters }: TargetPlan): string | undefined => clusters[MAIN_CLUSTER]?.id;
  return targets.map(({ plan, desired }) => {
    const neighbours = targets.filter(
      ({ plan: other }) =>
        other !== plan && clusterOf(other) === clusterOf(plan) && !(other.reconciler && plan.reconciler),
    );
    const blockers = [...((neighbours.length > 0 && desired?.values()) || [])].map((one) => {
      const names = neighbours.filter((other) => other.desired?.has(one.key)).map((other) => other.plan.name);
      const message = `The target ${listOf(names)} has it too, in the same cluster.`;
      const next =
        'Give each target its own context or namespace in gateplan.yaml, or keep the object in only one of them.';
      return names.length > 0 && block('shared-object', one, message, next);
    });
    return { ...plan, findings: [...(combineAll(blockers).findings ?? []), ...plan.findings] };
  });
}
