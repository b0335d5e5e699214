import { groupBy } from '../../base/grouping.js';
import { namesOfClaims, type Use } from '../data/data-map.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { combineAll, type Remarks, unchecked } from '../procedure/object-plan.js';

export type Alike<T> = [T, ...T[]];

/** Reports the items that share a key together, so that ten members with one fault make one finding. */
export function oncePer<T>(items: T[], keyOf: (item: T) => string, report: (alike: Alike<T>) => Remarks): Remarks {
  return combineAll([...groupBy(items, keyOf).values()].map((alike) => report(alike as Alike<T>)));
}

/** One finding for each workload. `what` is a clause that the names of its claims end. */
export function uncheckedPerUser(facts: Facts, uses: Use[], what: string, reason: string): Remarks {
  const report = (own: Alike<Use>): Remarks =>
    unchecked(subjectFor(facts, own[0].user), `${what} ${namesOfClaims(own)}`, reason);
  return oncePer(uses, ({ userKey }) => userKey, report);
}
