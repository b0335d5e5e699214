import { groupBy } from '../../base/grouping.js';
import { keyOf } from '../../kube/object.js';
import type { Step } from '../model.js';

/** Answers what comes before what, for steps whose needs all point backwards. */
export class StepGraph {
  readonly #positions = new Map<string, number>();
  readonly #byObject: Map<string, Step[]>;

  constructor(readonly steps: Step[]) {
    for (const [position, { id }] of steps.entries()) this.#positions.set(id, position);
    this.#byObject = this.indexBy((step) => (step.object ? [inCluster(step.cluster, keyOf(step.object))] : []));
  }

  indexBy(keysOf: (step: Step) => string[]): Map<string, Step[]> {
    return groupBy(this.steps, keysOf);
  }

  stepsOn(cluster: string, key: string): Step[] {
    return this.#byObject.get(inCluster(cluster, key)) ?? [];
  }

  /** Whether `later` needs `earlier`, however indirectly; with `open`, by a way that waits for its gate. */
  follows(later: Step, earlier: Step, until?: 'open'): boolean {
    const floor = this.#positions.get(earlier.id) ?? 0;
    // Breadth first, and never before `earlier`: the steps of one sequence are close, however long the plan.
    const reached = new Set([later]);
    for (const step of reached) {
      for (const need of step.needs) {
        if (need.step === earlier.id && (!until || need.until === until)) return true;
        const position = this.#positions.get(need.step) ?? 0;
        if (position > floor) reached.add(this.steps[position] as Step);
      }
    }
    return false;
  }
}

export function inCluster(cluster: string, key: string): string {
  return `${cluster} ${key}`;
}
