// The write of git's manifest, for a workload that exists or is planned as stopped.

import { REPLICAS } from '../../kube/statefulsets.js';
import type { Comparison } from '../compare/compare.js';
import { planCreate, planUpdate, type UpdateOptions } from '../objects/write.js';
import { observedGate, templateSeenGate } from '../procedure/gate-parts.js';
import { combine, type ObjectPlan, withPlacement } from '../procedure/object-plan.js';
import type { HeldBack } from './members/held-back.js';
import { startOfNewPods } from './members/start-together.js';
import { WHEN_SCALED, type WorkloadFacts } from './workload-facts.js';

/** A workload that is `heldBack` gets no new pod yet, so its gate opens once the controller has seen the template. */
export function writeTemplate(
  facts: WorkloadFacts,
  { heldBack, ...options }: UpdateOptions & { heldBack?: HeldBack },
): ObjectPlan {
  const { workload, comparison } = facts;
  const held = heldBack && { gate: observedGate(workload.ref, 'the new template'), alsoKeep: [heldBack.path] };
  const write = planUpdate(facts, workload, comparison as Comparison, { ...options, ...held });
  return withPlacement(write, { why: 'its PVCs and members must be ready for it' });
}

/** A workload that is created, or replaced, starts by this write. Any other stays at 0. */
export async function writeStoppedTemplate(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { workload, comparison } = facts;
  const { gate: ready, procedure } = await startOfNewPods(facts);
  const seen = templateSeenGate(workload.ref);
  const options = comparison?.replaces ? { gate: ready } : { gate: seen, alsoKeep: [REPLICAS, WHEN_SCALED] };
  const write = comparison
    ? planUpdate(facts, workload, comparison, options)
    : await planCreate(facts, workload, ready);
  const starts = !comparison || comparison.replaces;
  return combine(withPlacement(write, { why: 'the data is ready for it' }), starts && { procedure });
}
