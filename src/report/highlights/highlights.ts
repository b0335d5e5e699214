// What a reviewer looks for first, in any format.
import { distinct, groupBy } from '../../base/grouping.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { Change, TargetPlan } from '../../plan/model.js';
import { nameObjects } from '../names.js';
import { type Sides, sidesIn } from '../sides.js';
import { imagesIn, replicasIn, resourcesIn } from './containers.js';
import { exposureIn } from './exposure.js';
import { permissionsAmong } from './permissions.js';

export interface Highlight {
  label: string;
  objects: string;
  message: string;
}

const MOST_ROWS = 15;

/** What many objects share is one row. Unless `full`, each topic ends with a count of the rows that it has beyond a few. */
export function highlightsOf(target: TargetPlan, full: boolean): Highlight[] {
  const sidesOf = sidesIn(target);
  const all = target.changes
    .filter(({ object }) => !isKind(object, Kinds.Crd, Kinds.ConfigMap, Kinds.Secret))
    .map((change): [Change, Sides] => [change, sidesOf(change)]);
  const topics: Record<string, (sides: Sides) => string[]> = {
    Image: imagesIn,
    Replicas: replicasIn,
    Resources: resourcesIn,
    Permissions: permissionsAmong(all.map(([, sides]) => sides)),
    Exposed: exposureIn,
  };
  return Object.entries(topics).flatMap(([label, read]) => {
    const rows = [...groupBy(all, ([, sides]) => distinct(read(sides)))].map(([message, group]) => ({
      label,
      objects: nameObjects(
        group.map(([change]) => change),
        full,
      ),
      message,
    }));
    // Who may do what, and what is open to the network, is never cut short.
    if (full || rows.length <= MOST_ROWS + 1 || read === topics.Permissions || read === exposureIn) return rows;
    return [...rows.slice(0, MOST_ROWS), { label, objects: `${rows.length - MOST_ROWS} more`, message: 'see --full' }];
  });
}
