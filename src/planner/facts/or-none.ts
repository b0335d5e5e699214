import { Unreadable } from './cluster-reader.js';

/** For reads that only add detail, and on which no safeguard rests. */
export function orNone<T>(found: T[] | Unreadable): T[] {
  return found instanceof Unreadable ? [] : found;
}
