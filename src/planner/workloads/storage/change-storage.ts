import { ordinalsOf } from '../../../kube/statefulsets.js';
import { titleOfGrowth } from '../../objects/growth.js';
import { type ObjectPlan, operation, withPlacement } from '../../procedure/object-plan.js';
import type { HeldBack } from '../members/held-back.js';
import { getsNewTemplate, type WorkloadFacts } from '../workload-facts.js';
import { planRecreation } from './recreate.js';
import { awaitClaims, growClaims } from './template-growth.js';

interface Circumstances {
  heldBack?: HeldBack;
  /** Every pod is about to be replaced, which is when a file system may have to grow. */
  restarts?: boolean;
  awaitsSize?: boolean;
}

/** Grows the claims, and recreates the workload around its pods if its immutable fields change. */
export async function changeStorage(facts: WorkloadFacts, circumstances: Circumstances = {}): Promise<ObjectPlan> {
  const { workload, name, members, recreation } = facts;
  const { heldBack, restarts = getsNewTemplate(facts) || workload.annotations.offlineResize } = circumstances;
  const { awaitsSize = restarts || recreation !== undefined } = circumstances;
  const title = recreation?.onlyResizes === false ? `Recreate ${name} around its pods` : titleOfGrowth(workload);
  return operation(
    title,
    'anyone',
    withPlacement(await growClaims(facts), { why: 'all that can fail comes first' }),
    awaitsSize && awaitClaims(facts, 'sized', restarts ? [] : members),
    operation(title, 'gateplan', await planRecreation(facts, heldBack?.overlay)),
  );
}

export function checkSizes(facts: WorkloadFacts): ObjectPlan {
  return awaitClaims(facts, 'grown', ordinalsOf(facts.afterwards));
}
