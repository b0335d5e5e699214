import type { Workload } from '../../../kube/kinds.js';
import { isRolled } from '../../facts/jobs.js';
import { planCreateOnly } from '../../objects/create-only.js';
import { combine, type ObjectPlan, warn } from '../../procedure/object-plan.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { restartByController } from './by-controller.js';

export async function leftAlone(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { workload, live, createOnly = '', restart } = facts;
  const plan = await planCreateOnly(facts, workload, live as Workload, createOnly);
  if (!restart || !isRolled(facts, workload)) return combine(plan, await restartByController(facts));
  const message = `${createOnly}, and a roll would apply git's manifest. So its pods are not restarted, and keep their old configuration.`;
  return combine(plan, warn('config-unnoticed', workload, message, 'Remove that mark, or restart the pods yourself.'));
}
