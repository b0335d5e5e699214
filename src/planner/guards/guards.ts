import type { Context } from '../draft.js';
import { guardEmptiness } from './emptiness.js';
import { warnOfHandEdits } from './hand-edits.js';
import { warnOfHolds } from './holds.js';
import { warnOfUnstableFields } from './unstable-fields.js';

/** Each looks over the finished draft, and adds findings. A guard that shapes steps is called by its operation. */
export const GUARDS: ((context: Context) => void | Promise<void>)[] = [
  guardEmptiness,
  warnOfHandEdits,
  warnOfHolds,
  warnOfUnstableFields,
];
