import { Unreadable } from './cluster-reader.js';

/** For code that builds steps or adds detail. A check must say when it could not look, so lint keeps this from it. */
export function orNone<T>(found: T[] | Unreadable): T[] {
  return found instanceof Unreadable ? [] : found;
}

/** `orNone`, for one object. */
export function orAbsent<T>(found: T | Unreadable): T | undefined {
  return found instanceof Unreadable ? undefined : found;
}
