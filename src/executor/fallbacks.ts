// Which fallbacks a failed run sets off. Once data may have changed, the way is forward.

import { judge } from '../gates/judge.js';
import { STUCK } from '../gates/verdict.js';
import type { StepResult } from '../plan/events.js';
import { type Fallback, isProbe, type Step, type TargetPlan } from '../plan/model.js';
import type { TargetState } from '../plan/target-state.js';
import { Blind } from './feed.js';
import { readFresh } from './observer.js';
import type { Staleness } from './staleness/check.js';
import type { StepContext } from './step-context.js';

export async function dueFallbacks(
  { steps, fallbacks = [] }: TargetPlan,
  results: StepResult[],
  { redone, mode }: Staleness,
  { receipts }: TargetState,
  clusters: StepContext['clusters'],
): Promise<Fallback[]> {
  const outcomes = new Map(results.map(({ id, outcome }) => [id, outcome]));
  const hasBegun = ({ id, onFailure = [] }: Step): boolean =>
    outcomes.get(id) !== 'not-started' ||
    onFailure.some((entry) => entry.type === 'receipt' && mode === 'resume' && receipts.has(entry.key));
  const probes = new Set(steps.flatMap(({ id, action, sequence }) => (isProbe(action) && !sequence ? id : [])));
  const isDue = async ({ on }: Fallback): Promise<boolean> => {
    const later = steps.slice(steps.findIndex(({ id }) => on.includes(id)));
    const own = later.filter(({ id }) => on.includes(id));
    // After an undo that was killed, the plan starts over with its pulls, and the workload may still be down.
    const pulls =
      mode === 'resume' ? own.flatMap(({ needs }) => needs.flatMap(({ step }) => (probes.has(step) ? step : []))) : [];
    if (![...on, ...pulls].some((id) => outcomes.get(id) === 'failed' && !redone.has(id))) return false;
    const sequences = new Set(own.flatMap(({ sequence }) => sequence ?? []));
    const begun = later.filter((step) => sequences.has(step.sequence ?? '') && hasBegun(step));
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
