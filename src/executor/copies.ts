// A copy is good only for as long as nothing has run on its source. So it is never done for good until that claim has gone.

import { groupBy } from '../base/grouping.js';
import { Kinds } from '../kube/kinds.js';
import { keyOf } from '../kube/object.js';
import { checksOf, isProbe, type Step } from '../plan/model.js';
import { breachSeenIn, type Watched } from './await-gate.js';

export interface Copy {
  /** The Job that copies, under a guard that no pod mounts the source. */
  fill: Step;
  /** The delete of the source. */
  swap: Step;
}

export function copiesIn(steps: Step[]): Copy[] {
  const swaps = steps.filter(
    ({ action, before = [] }) =>
      action?.type === 'delete' && before.some((entry) => entry.type === 'hold' && entry.movesTo),
  );
  const bySource = groupBy(swaps, ({ object }) => (object ? keyOf(object) : []));
  return steps.flatMap((fill) => {
    const { action, guard, object } = fill;
    const sources = checksOf(isProbe(action) ? guard : undefined).flatMap((check) =>
      check.type === 'pods-gone' ? check.claims : [],
    );
    return sources
      .flatMap((name) => bySource.get(keyOf({ ...Kinds.Claim, namespace: object?.namespace, name })) ?? [])
      .map((swap) => ({ fill, swap }));
  });
}

/** Goes on watching the guard of each copy until its swap is due, which may be long after. */
export class CopyWatch {
  private readonly swapOf: Map<string, string>;
  private readonly breaches = new Map<string, string>();
  private readonly endings = new Map<string, () => void>();

  constructor(steps: Step[]) {
    this.swapOf = new Map(copiesIn(steps).map(({ fill, swap }) => [fill.id, swap.id]));
  }

  after({ id }: Step, guard: Watched): void {
    const swap = this.swapOf.get(id);
    if (!swap) return;
    const look = (): void => {
      const breach = breachSeenIn(guard);
      if (breach && !this.breaches.has(swap)) this.breaches.set(swap, breach.sees);
    };
    this.endings.set(swap, guard.view.subscribe(look));
  }

  /** The breach of the guard, if the copy that this step swaps in may be out of date. */
  breachBefore({ id }: Step): string | undefined {
    this.endings.get(id)?.();
    return this.breaches.get(id);
  }
}
