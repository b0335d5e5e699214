import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import type { Step } from '../../plan/model.js';
import type { Context } from '../draft.js';
import { declareOrder } from './declared.js';
import { orderDeletions } from './deletions.js';
import { orderHandovers } from './handover.js';
import { inferOrder } from './inferred.js';
import { Rank } from './link.js';
import { type Sorted, sortSteps } from './sort.js';
import { orderStages } from './stages.js';
import { orderWebhooks } from './webhooks.js';

/** Links the drafted steps, and returns them in an order that respects their needs. */
export async function orderSteps(context: Context): Promise<Step[]> {
  const { draft } = context;
  await orderStages(context);
  await declareOrder(context);
  inferOrder(context);
  orderWebhooks(context);
  orderHandovers(context);
  prepareBeforeDisruption(context);
  orderDeletions(context);
  const { steps, cycles } = sortSteps(draft.steps, draft.yielding);
  for (const cycle of cycles) reportCycle(context, cycle);
  return steps;
}

/** Whatever a sequence will need from outside comes before it stops anything. */
function prepareBeforeDisruption({ draft }: Context): void {
  const disruptions = [...draft.units.values()].flatMap((unit) => unit.disruption ?? []);
  const byId = new Map(disruptions.length > 0 ? draft.steps.map((step) => [step.id, step]) : []);
  for (const disruption of disruptions) {
    for (const step of draft.steps.filter((other) => other.sequence === disruption.sequence && other !== disruption)) {
      for (const { step: id, until, reason } of step.needs) {
        const earlier = byId.get(id);
        if (earlier && !earlier.sequence)
          draft.need(disruption, earlier, `needed while it is held: ${reason}`, until, Rank.early);
      }
    }
  }
}

function reportCycle({ draft, desired }: Context, cycle: Sorted['cycles'][number]): void {
  const nameOf = ({ object, title }: Step): string => (object ? describeRef(object) : title);
  const names = cycle.map(({ step }) => nameOf(step)).filter((name, index, all) => name !== all[index - 1]);
  const reasons = [...new Set(cycle.map(({ need }) => need.reason))].join('; ');
  const subject = cycle.map(({ step }) => step.object && desired.get(keyOf(step.object))).find(Boolean);
  const message = `These wait for each other: ${[...names, names[0]].join(' -> ')} (${reasons}).`;
  const declared = reasons.includes(Annotation.after)
    ? Annotation.after
    : /depends-on|sync wave|hook/.exec(reasons)?.[0];
  const next = declared
    ? `Remove one of the ${declared} annotations on that path.`
    : 'Split the change in two, and apply one part first.';
  draft.block('cycle', subject, message, next);
}
