// A removal leaves every copy of the target's data in the cluster, and afterwards no state says that they are there.

import { groupBy } from '../../base/grouping.js';
import { Kinds } from '../../kube/kinds.js';
import { keyOfObject } from '../../kube/object.js';
import type { DataMaps } from '../data/data-maps.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, fate, type Remarks } from '../procedure/object-plan.js';
import { pointsOn, readRestorePoints } from '../record/restore-points.js';
import { keptVolumesAmong, readTargetPoints } from '../restore-points/of-target.js';

export async function listLeftCopies(facts: Facts, { gone }: DataMaps): Promise<Remarks> {
  if (facts.scope !== 'removal') return listPointsOfFormerNamespace(facts);
  const [points, volumes] = await Promise.all([readTargetPoints(facts), facts.reader.list(Kinds.Volume, undefined)]);
  // A row needs no consent, so a list that these credentials may not read only leaves its rows out.
  const ofPoints = (points instanceof Unreadable ? [] : points).flatMap(({ name, parts, savedIn, takenAt }) => [
    ...parts.map(({ object, claimName }) => ({ object, has: `it has the data of ${claimName} as of ${takenAt}` })),
    ...(savedIn ? [{ object: savedIn, has: `it has the passwords of the restore point ${name}` }] : []),
  ]);
  const kept = keptVolumesAmong(facts, volumes instanceof Unreadable ? [] : volumes);
  const copies = [
    ...ofPoints,
    ...kept.map((object) => ({ object, has: 'a copy, a rebuild or a restore has kept it' })),
  ];
  return combineAll(
    copies.map(({ object, has }) => !gone.has(keyOfObject(object)) && fate('left-behind', object, has)),
  );
}

/** A VolumeSnapshot serves only its own namespace, so a restore point does not follow its data into another. */
async function listPointsOfFormerNamespace(facts: Facts): Promise<Remarks> {
  const leaving = [...facts.moves.byDestination.values()]
    .filter(({ source, to }) => source.claim.metadata.namespace !== to.metadata.namespace)
    .map(({ source }) => source.claim);
  const rows = [...groupBy(leaving, ({ metadata }) => metadata.namespace)].map(async ([namespace, claims]) => {
    const points = await readRestorePoints(facts, namespace, claims);
    return pointsOn(points instanceof Unreadable ? [] : points, claims).flatMap(({ name, parts, secret }) => {
      const message = `the restore point ${name} stays in ${namespace}${secret ? `, with Secret/${secret.name}` : ''}, and can no longer be restored`;
      return parts.map(({ object }) => fate('left-behind', object, message));
    });
  });
  return combineAll((await Promise.all(rows)).flat());
}
