import type { Context } from '../draft.js';

export function warnOfHolds({ draft, desired, ledger }: Context): void {
  for (const [key, { since }] of ledger.holds) {
    const message = `An apply that did not finish has held it since ${since}. It may be stopped or hibernated, and stays so until an apply finishes.`;
    if (desired.has(key)) draft.warn('held', desired.get(key), message);
  }
}
