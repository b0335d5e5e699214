// A removal leaves every copy of the target's data in the cluster, and afterwards no state says that they are there.

import { distinct } from '../../base/grouping.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { KEPT_BY } from '../../kube/marks.js';
import { keyOf, keyOfObject } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { claimIn } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, fate, type Remarks } from '../procedure/object-plan.js';
import { takenAt } from '../record/snapshots.js';

export async function listLeftCopies(
  { scope, reader, catalog, target }: Facts,
  { before, gone }: DataMaps,
): Promise<Remarks> {
  if (scope !== 'removal' || before.uses.length === 0) return {};
  const claims = new Set(before.uses.map(({ claimKey }) => claimKey));
  const namespaces = catalog.isServed(Kinds.Snapshot)
    ? distinct(before.uses.map(({ user }) => user.metadata.namespace))
    : [];
  const lists = await Promise.all([
    reader.list(Kinds.Volume, undefined),
    ...namespaces.map((one) => reader.list(Kinds.Snapshot, one)),
  ]);
  // A row needs no consent, so a list that these credentials may not read only leaves its rows out.
  const staying = lists
    .flatMap((list) => (list instanceof Unreadable ? [] : list))
    .filter((one) => !gone.has(keyOfObject(one)));
  const rows = staying.map((copy) => {
    if (isKind(copy, Kinds.Volume))
      return (
        copy.metadata.labels?.[KEPT_BY] === target.owner &&
        fate('left-behind', copy, 'a copy, a rebuild or a restore has kept it')
      );
    const claim = String(valueAt(copy, ['spec', 'source', 'persistentVolumeClaimName']));
    return (
      claims.has(keyOf(claimIn(copy, claim))) &&
      fate('left-behind', copy, `it has the data of ${claim} as of ${takenAt(copy)}`)
    );
  });
  return combineAll(rows);
}
