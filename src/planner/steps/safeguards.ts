// What the data map adds to the steps on an object.

import { checksOf } from '../../plan/model.js';
import type { Intact } from '../data/intact.js';
import type { Safeguard } from '../data/loss.js';
import { allOf, allOfAny } from '../procedure/gate-parts.js';
import type { Draft } from './draft.js';

export interface Safeguards {
  /** By the key of an object whose delete, or apply, destroys data. */
  losses: ReadonlyMap<string, Safeguard>;
  /** By the key of a workload. */
  intact: ReadonlyMap<string, Intact>;
}

export function withSafeguard(single: Draft, added: Safeguard | undefined): Draft {
  const { action, precondition, gate, appliesPart } = single;
  if (!added) return single;
  const checked = { ...single, precondition: allOfAny([added.precondition, precondition]) };
  if (added.precondition && appliesPart) return checked;
  const orphans = action?.type === 'delete' && action.propagation === 'Orphan';
  return added.on === action?.type && !orphans ? { ...checked, gate: gate && allOf([gate, added.gate]) } : single;
}

export function withIntactClaims(single: Draft, intact: Intact): Draft {
  const startsPods = checksOf(single.gate).some(({ type }) => type === 'rollout');
  return {
    ...single,
    precondition: allOfAny([single.precondition, intact.precondition]),
    guard: allOfAny([single.guard, startsPods ? intact.guard : undefined]),
  };
}
