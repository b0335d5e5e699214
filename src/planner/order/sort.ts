// Turns the drafted needs into an acyclic graph in a stable order, or finds the cycle that forbids one.
import type { Need, Step } from '../../plan/model.js';

export interface Sorted {
  steps: Step[];
  /** Each is a path of steps, with the need that leads from each to the next, and from the last to the first. */
  cycles: { step: Step; need: Need }[][];
}

const byId = (left: Step, right: Step): number => (left.id < right.id ? -1 : 1);

/** The result depends only on the graph, never on the order in which it was drafted: the digest rests on that. */
export function sortSteps(drafted: Step[], yielding: Map<Need, number>): Sorted {
  const steps = [...drafted].sort(byId);
  const byName = new Map(steps.map((step) => [step.id, step]));
  for (const step of steps) step.needs = distinctNeeds(step.needs, yielding);

  const placed = new Set(inStages(steps));
  const tangled = steps.filter((step) => !placed.has(step));
  const cycles = untangle(tangled, byName, yielding);
  return { steps: tangled.length > 0 ? inStages(steps) : [...placed], cycles };
}

/** One need for each earlier step: the strongest, and of those the one least ready to yield. */
function distinctNeeds(needs: Need[], yielding: Map<Need, number>): Need[] {
  const rank = (need: Need): number => yielding.get(need) ?? 0;
  const order = (left: Need, right: Need): number =>
    compare(left.step, right.step) ||
    compare(left.until, right.until) ||
    rank(left) - rank(right) ||
    compare(left.reason, right.reason);
  const kept = new Map<string, Need>();
  for (const need of [...needs].sort(order)) {
    const stronger = kept.get(need.step);
    if (!stronger) kept.set(need.step, need);
    else if (!yielding.has(need)) yielding.delete(stronger);
  }
  return [...kept.values()];
}

function compare(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

/** Kahn's algorithm, a stage at a time. It leaves out every step in, or behind, a cycle. */
function inStages(steps: Step[]): Step[] {
  const unmet = new Map(steps.map((step) => [step, step.needs.length]));
  const dependants = new Map<string, Step[]>(steps.map((step) => [step.id, []]));
  for (const step of steps) for (const need of step.needs) dependants.get(need.step)?.push(step);

  const stages: Step[][] = [];
  for (let stage = steps.filter((step) => step.needs.length === 0); stage.length > 0; ) {
    stages.push(stage.sort(byId));
    stage = stage
      .flatMap((step) => dependants.get(step.id) ?? [])
      .filter((step) => {
        unmet.set(step, (unmet.get(step) ?? 0) - 1);
        return unmet.get(step) === 0;
      });
  }
  return stages.flat();
}

/** Puts the needs among these steps back one at a time, the firmest first, leaving out each that closes a cycle. */
function untangle(steps: Step[], byName: Map<string, Step>, yielding: Map<Need, number>): Sorted['cycles'] {
  const ids = new Set(steps.map((step) => step.id));
  const edges = steps.flatMap((step) =>
    step.needs.filter((need) => ids.has(need.step)).map((need) => ({ step, need })),
  );
  for (const step of steps) step.needs = step.needs.filter((need) => !ids.has(need.step));
  edges.sort((left, right) => (yielding.get(left.need) ?? 0) - (yielding.get(right.need) ?? 0));

  const cycles: Sorted['cycles'] = [];
  for (const { step, need } of edges) {
    const back = pathBetween(byName.get(need.step) as Step, step, byName, ids);
    if (!back) step.needs.push(need);
    else if (!yielding.has(need)) cycles.push([{ step, need }, ...back]);
  }
  for (const step of steps) step.needs.sort((left, right) => compare(left.step, right.step));
  return cycles;
}

function pathBetween(
  from: Step,
  to: Step,
  byName: Map<string, Step>,
  within: Set<string>,
): { step: Step; need: Need }[] | undefined {
  const cameBy = new Map<Step, { step: Step; need: Need } | undefined>([[from, undefined]]);
  for (const step of cameBy.keys()) {
    if (step === to) {
      const path = [];
      for (let edge = cameBy.get(to); edge; edge = cameBy.get(edge.step)) path.unshift(edge);
      return path;
    }
    for (const need of step.needs) {
      const next = within.has(need.step) ? byName.get(need.step) : undefined;
      if (next && !cameBy.has(next)) cameBy.set(next, { step, need });
    }
  }
  return undefined;
}
