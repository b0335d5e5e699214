// What a reviewer must not miss, gravest first, in any format.
import { groupBy } from '../base/grouping.js';
import type { Consequence, TargetPlan } from '../plan/model.js';
import { inCrowds, withoutNames } from './crowds.js';
import { describeObject } from './summary.js';

/** One consequence, for objects of one kind in one place. */
export interface ShownConsequence {
  label: string;
  grave: boolean;
  /** The first in full, and the others by name. None is left out. */
  objects: string[];
  message: string;
}

const LABELS: Record<Consequence['type'], string> = {
  destroy: 'Destroys',
  downtime: 'Downtime',
  irreversible: 'Irreversible',
  replace: 'Replaces',
  'scale-down': 'Scales down',
  restart: 'Restarts',
  run: 'Runs',
};
const GRAVE = ['destroy', 'downtime', 'irreversible'];

export function shownConsequences({ consequences }: TargetPlan, full = false): ShownConsequence[] {
  const order = Object.keys(LABELS);
  const sorted = consequences.toSorted((left, right) => order.indexOf(left.type) - order.indexOf(right.type));
  const keyOf = ({ type, cluster, object }: Consequence, message: string): string =>
    JSON.stringify([type, message, cluster, object.namespace, object.kind]);
  const same = [...groupBy(sorted, (one) => keyOf(one, one.message)).values()] as [Consequence, ...Consequence[]][];
  const crowds = inCrowds(same, ([one]) =>
    full || one.type === 'destroy' ? undefined : keyOf(one, withoutNames(one.message)),
  );
  return crowds.map((alike) => {
    const [first, ...others] = alike.flat() as [Consequence, ...Consequence[]];
    const { type, object, message } = first;
    const each = alike.length > 1 ? `each like ${object.name}, which ` : others.length > 0 ? 'each ' : '';
    const objects = [describeObject(first), ...others.map((one) => one.object.name)];
    return { label: LABELS[type], grave: GRAVE.includes(type), objects, message: each + message };
  });
}
