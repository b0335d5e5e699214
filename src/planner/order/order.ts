// Each rule of order is a function from the graph so far to more edges, and perhaps more steps that only wait.

import { distinct } from '../../base/grouping.js';
import { describeRef, keyOf } from '../../kube/object.js';
import type { Step } from '../../plan/model.js';
import type { Facts } from '../facts/facts.js';
import { block, combineAll, type Remarks } from '../procedure/object-plan.js';
import type { Graph, UnorderedStep } from '../steps/graph.js';
import { type Cycle, sortSteps } from '../steps/sort.js';
import { orderAsDeclared } from './declared.js';
import { orderDeletions, orderEndedPodsFirst } from './deletions.js';
import { prepareBeforeDisruption } from './disruption.js';
import { orderHandovers } from './handover.js';
import { orderByReferences, orderClaimsFirst } from './inferred.js';
import { merged, type OrderFacts, type Ordering } from './ordering.js';
import { checkEarlySwitches, orderSelectors } from './selectors.js';
import { orderHooks, orderWaves } from './stages.js';
import { orderWebhooks } from './webhooks.js';

const RULES: ((facts: OrderFacts, graph: Graph) => Ordering | Promise<Ordering>)[] = [
  orderWaves,
  orderHooks,
  orderAsDeclared,
  orderByReferences,
  orderClaimsFirst,
  orderWebhooks,
  orderSelectors,
  orderHandovers,
  orderEndedPodsFirst,
  // The last two rules look at all that the others have added.
  prepareBeforeDisruption,
  orderDeletions,
];

/** Returns the steps with their needs, in an order that respects them. */
export async function orderSteps(facts: OrderFacts, compiled: Graph): Promise<Remarks & { steps: Step[] }> {
  let graph = merged([compiled]);
  for (const rule of RULES) graph = merged([graph, await rule(facts, graph)]);
  const { steps, cycles } = sortSteps(graph);
  const ofCycles = cycles.map((cycle) => describeCycle(facts, cycle));
  return { ...combineAll([{ findings: graph.findings }, checkEarlySwitches(facts, steps), ...ofCycles]), steps };
}

function describeCycle({ desired }: Facts, cycle: Cycle): Remarks {
  const nameOf = ({ object, title }: UnorderedStep): string => (object ? describeRef(object) : title);
  const names = cycle.map(({ step }) => nameOf(step)).filter((name, index, all) => name !== all[index - 1]);
  const reasons = distinct(cycle.map(({ edge }) => edge.reason)).join('; ');
  const subject = cycle.map(({ step }) => step.object && desired.get(keyOf(step.object))).find(Boolean);
  const message = `These wait for each other: ${[...names, names[0]].join(' -> ')} (${reasons}).`;
  const declared = cycle.map(({ edge }) => edge.declaredBy).find(Boolean);
  const next = declared
    ? `Remove one of the ${declared} annotations on that path.`
    : 'Split the change in two, and apply one part first.';
  return block('cycle', subject, message, next);
}
