// What a plan assumed of objects that it does not write, such as how many members a set has.

import type { Problem } from '../../base/problem.js';
import { judge } from '../../gates/judge.js';
import type { Step } from '../../plan/model.js';
import { Blind } from '../feed.js';
import { type Clusters, readFresh } from '../observer.js';

/** Preconditions are checked before the first write, and again just before their own step, which waits for an unclear one. */
export async function failedPreconditions(steps: Step[], clusters: Clusters): Promise<Problem[]> {
  const checks = steps.map(async (step) => {
    const { precondition, cluster } = step;
    if (!precondition) return [];
    const observed = await readFresh(clusters, precondition, cluster);
    const verdict = observed instanceof Blind ? undefined : judge(precondition, observed, 0);
    return verdict?.state === 'failed' ? preconditionFailed(step, verdict.sees) : [];
  });
  return (await Promise.all(checks)).flat();
}

export function preconditionFailed({ object, precondition }: Step, sees: string): Problem {
  const message = `The plan needs ${precondition?.wants}, but since it was made, ${sees}.`;
  return { code: 'stale', message, next: 'Plan again, and review the new plan.', object };
}
