// Which fallbacks a failed run sets off. Once data may have changed, the way is forward.

import { judge } from '../gates/judge.js';
import { STUCK } from '../gates/verdict.js';
import type { StepResult } from '../plan/events.js';
import type { Fallback, Step, TargetPlan } from '../plan/model.js';
import { Blind } from './feed.js';
import { readFresh } from './observer.js';
import type { StepContext } from './step-context.js';

/** `redone`: the steps whose failure undoes nothing. */
export async function dueFallbacks(
  { steps, fallbacks = [] }: TargetPlan,
  results: StepResult[],
  redone: Set<string>,
  clusters: StepContext['clusters'],
): Promise<Fallback[]> {
  const outcomes = new Map(results.map(({ id, outcome }) => [id, outcome]));
  const isDue = async ({ on }: Fallback): Promise<boolean> => {
    if (!on.some((id) => outcomes.get(id) === 'failed' && !redone.has(id))) return false;
    const later = steps.slice(steps.findIndex(({ id }) => on.includes(id)));
    const sequences = new Set(later.flatMap(({ id, sequence }) => (on.includes(id) && sequence) || []));
    const begun = later.filter(
      ({ id, sequence = '' }) => sequences.has(sequence) && outcomes.get(id) !== 'not-started',
    );
    const changes = await Promise.all(begun.map((step) => mayHaveChangedData(step, clusters)));
    return !changes.includes(true);
  };
  const due = await Promise.all(fallbacks.map(isDue));
  return fallbacks.filter((_, at) => due[at]);
}

async function mayHaveChangedData(
  { onFailure, before = [], gate, cluster }: Step,
  clusters: StepContext['clusters'],
): Promise<boolean> {
  if (!onFailure || !gate) return before.some((entry) => entry.type === 'hold' && entry.movesTo !== undefined);
  const observed = await readFresh(clusters, gate, cluster);
  return observed instanceof Blind || judge(gate, observed, 0).code !== STUCK;
}
