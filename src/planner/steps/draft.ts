import type { Entry, HoldEntry, Step } from '../../plan/model.js';
import type { SingleStep } from '../procedure/procedure.js';

/** A planner's step, with what only the compiler may give it. */
export interface Draft extends SingleStep {
  compiled?: Pick<Step, 'before' | 'after' | 'onFailure' | 'turn' | 'volumeOf' | 'sequence'>;
}

export function draft(single: SingleStep, compiled: Draft['compiled']): Draft {
  return { ...single, compiled };
}

export function holdEntry(more: Partial<HoldEntry> = {}): Entry {
  return { type: 'hold', jobs: [], ...more };
}

export function releaseEntry(key: string): Entry {
  return { type: 'release', key };
}
