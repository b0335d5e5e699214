import { deletesClaims, ordinalsOf } from '../../../kube/statefulsets.js';
import { titleOfGrowth } from '../../objects/growth.js';
import { type ObjectPlan, operation, withPlacement } from '../../procedure/object-plan.js';
import type { HeldBack } from '../members/held-back.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { planRecreation } from './recreate.js';
import { awaitClaims, growClaims, growthOf } from './template-growth.js';

interface Circumstances {
  heldBack?: HeldBack;
  /** Every pod is about to be replaced, which is when a file system may have to grow. */
  restarts?: boolean;
  awaitsSize?: boolean;
}

/** Grows the claims, and recreates the workload around its pods if its immutable fields change. */
export async function changeStorage(facts: WorkloadFacts, circumstances: Circumstances = {}): Promise<ObjectPlan> {
  const { workload, name, current, recreation, changesTemplate } = facts;
  const { heldBack, restarts = changesTemplate || workload.annotations.offlineResize } = circumstances;
  const { awaitsSize = restarts || recreation !== undefined } = circumstances;
  const title = recreation?.onlyResizes === false ? `Recreate ${name} around its pods` : titleOfGrowth(workload);
  return operation(
    title,
    'anyone',
    withPlacement(await growClaims(facts), { why: 'all that can fail comes first' }),
    awaitsSize && awaitClaims(facts, 'sized', growthOf(facts).awaited, current && !restarts ? ordinalsOf(current) : []),
    operation(title, 'gateplan', await planRecreation(facts, heldBack?.overlay)),
  );
}

/** A claim that a scale-down destroys is not waited for. */
export function checkSizes(facts: WorkloadFacts): ObjectPlan {
  const { awaited } = growthOf(facts);
  if (awaited.length === 0) return {};
  const mounted = ordinalsOf(facts.afterwards);
  const destroysRest = deletesClaims(facts.afterwards, 'whenScaled');
  return awaitClaims(
    facts,
    'grown',
    destroysRest ? awaited.filter(({ ordinal }) => mounted.includes(ordinal)) : awaited,
    mounted,
  );
}
