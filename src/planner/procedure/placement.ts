import type { Need } from '../../plan/model.js';

/** Where a procedure stands among others. */
export interface Placement {
  /** Why the procedure waits for the one before it. */
  why?: string;
  /** The procedure brings the object of this key to what git says, and so waits for whatever that object waits for. */
  writes?: string;
  /** Other objects that the procedure waits for, if they have steps. */
  after?: Prerequisite[];
  /** Other objects that wait for the procedure, if they have steps. */
  precedes?: Omit<Prerequisite, 'until'>[];
  /** Once a sequence has begun, another step's failure does not cut it short. */
  sequence?: string;
}

export interface Prerequisite extends Omit<Need, 'step'> {
  key: string;
  rank?: number;
}

/** Inferred order gives way where it would close a cycle, the highest rank first. Declared order has no rank. */
export const Rank = { reference: 1, backend: 2, intercepted: 3, early: 4, deletion: 5 } as const;
