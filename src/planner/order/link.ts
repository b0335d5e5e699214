import { MAIN_CLUSTER, type Need, type Step } from '../../plan/model.js';
import type { Context } from '../draft.js';

/** Inferred order gives way where it would close a cycle, the highest rank first. Declared order has no rank. */
export const Rank = { reference: 1, backend: 2, intercepted: 3, early: 4, deletion: 5 } as const;

/** Makes all of one object's steps wait for another object, if both have steps. */
export function linkUnits(
  { draft }: Context,
  key: string,
  earlierKey: string,
  reason: string,
  until: Need['until'],
  rank?: number,
): void {
  const [unit, earlier] = [draft.units.get(key), draft.units.get(earlierKey)];
  if (!unit || !earlier || (unit === earlier && rank !== undefined)) return;
  const step = until === 'open' ? earlier.last : earlier.written;
  for (const first of unit.first) draft.need(first, step, reason, until, rank);
}

/** Past this many edges between two groups, one step stands between them instead. */
const MOST_EDGES = 64;

/** Makes each of `steps` wait for all of `earlier`. `id` names the step between them, if there is one. */
export function follow(
  { draft }: Context,
  steps: Step[],
  earlier: Step[],
  { id, reason, rank }: { id: string; reason: string; rank?: number },
): void {
  let awaited = earlier;
  if (steps.length > 1 && earlier.length > 1 && steps.length * earlier.length > MOST_EDGES) {
    const barrier: Step = {
      id: `barrier ${id}`,
      title: `Wait for earlier steps: ${reason}`,
      cluster: MAIN_CLUSTER,
      needs: [],
    };
    draft.steps.push(barrier);
    for (const step of earlier) draft.need(barrier, step, reason);
    awaited = [barrier];
  }
  for (const step of steps) for (const other of awaited) draft.need(step, other, reason, 'open', rank);
}
