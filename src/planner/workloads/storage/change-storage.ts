import { ordinalsOf } from '../../../kube/statefulsets.js';
import { titleOfGrowth } from '../../objects/growth.js';
import { type ObjectPlan, operation, withPlacement } from '../../procedure/object-plan.js';
import type { HeldBack } from '../members/held-back.js';
import { getsNewTemplate, type WorkloadFacts } from '../workload-facts.js';
import { deleteAbandonedClaims } from './abandoned-claims.js';
import { planRecreation } from './recreate.js';
import { awaitClaims, growClaims } from './template-growth.js';

interface Circumstances {
  heldBack?: HeldBack;
  /** Every pod is about to be replaced, which is when a file system may have to grow. */
  restarts?: boolean;
  awaitsSize?: boolean;
  /** The recreation is an earlier operation. */
  isRecreated?: boolean;
}

/** Grows the claims, and recreates the workload around its pods if its immutable fields change. */
export async function changeStorage(facts: WorkloadFacts, circumstances: Circumstances = {}): Promise<ObjectPlan> {
  const { workload, members, recreation } = facts;
  const { heldBack, restarts = getsNewTemplate(facts) || workload.annotations.offlineResize } = circumstances;
  const { awaitsSize = restarts || recreation !== undefined, isRecreated } = circumstances;
  return operation(
    titleOf(facts),
    'anyone',
    withPlacement(await growClaims(facts), { why: 'all that can fail comes first' }),
    awaitsSize && awaitClaims(facts, 'sized', restarts ? [] : members),
    !isRecreated && (await recreateWorkload(facts, heldBack)),
    operation(titleOf(facts), 'gateplan', deleteAbandonedClaims(facts)),
  );
}

export async function recreateWorkload(facts: WorkloadFacts, heldBack: HeldBack | undefined): Promise<ObjectPlan> {
  return operation(titleOf(facts), 'gateplan', await planRecreation(facts, heldBack?.overlay));
}

function titleOf({ workload, name, recreation }: WorkloadFacts): string {
  return recreation?.onlyResizes === false ? `Recreate ${name} around its pods` : titleOfGrowth(workload);
}

export function checkSizes(facts: WorkloadFacts): ObjectPlan {
  return awaitClaims(facts, 'grown', ordinalsOf(facts.afterwards));
}
