import { groupBy } from '../../base/grouping.js';
import { combineAll, type Remarks } from '../procedure/object-plan.js';

export type Alike<T> = [T, ...T[]];

/** Reports the items that share a key together, so that ten members with one fault make one finding. */
export function oncePer<T>(items: T[], keyOf: (item: T) => string, report: (alike: Alike<T>) => Remarks): Remarks {
  return combineAll([...groupBy(items, keyOf).values()].map((alike) => report(alike as Alike<T>)));
}
