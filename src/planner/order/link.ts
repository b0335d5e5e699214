import type { Need } from '../../plan/model.js';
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
