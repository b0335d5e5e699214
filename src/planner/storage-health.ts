// What `status` says of a target's claims and volumes, beyond whether they are as git describes them.

import { groupBy } from '../base/grouping.js';
import type { Problem } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { describeVolumes } from '../gates/own-volume.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../kube/kinds.js';
import { KEPT_BY, SPARED_BY } from '../kube/marks.js';
import { keyOf, keyOfObject, refOf } from '../kube/object.js';
import { sizeOf, volumesSharing } from '../kube/volumes.js';
import { oldPodsOf } from '../plan/target-state.js';
import { orNone } from './cluster-reader.js';
import { type DataMap, holdsData, type Use } from './data/data-map.js';
import { readDataMaps } from './data/data-maps.js';
import { commandToReclaim, howToSaveClaim, howToSaveVolume } from './data/rescue.js';
import { type Facts, subjectFor } from './facts.js';
import { volumeRefOf } from './moves/sources.js';
import { deletedClaimsIn, describeDeleted } from './policies/deleted-claims.js';

export async function examineStorage(facts: Facts): Promise<{ problems: Problem[]; remarks: Problem[] }> {
  const { before: map } = await readDataMaps(facts);
  const volumes: PersistentVolume[] = orNone(await facts.reader.list(Kinds.Volume, undefined));
  return {
    problems: [...deletedClaims(facts, map), ...deletedVolumes(facts, map, volumes)],
    remarks: [...unusedClaims(map), ...keptVolumes(facts, volumes)],
  };
}

function deletedClaims(facts: Facts, map: DataMap): Problem[] {
  // An unfinished move or rebuild has deleted these, with their volumes at Retain, and is reported as held.
  const isOurDoing = ({ claim, claimKey, user }: Use & { claim: Claim }): boolean =>
    facts.state.holds.has(claimKey) ||
    (facts.state.holds.has(keyOf(volumeRefOf(claim))) && Object.keys(oldPodsOf(refOf(user), facts.state)).length > 0);
  return deletedClaimsIn(facts, map)
    .filter((use) => !isOurDoing(use))
    .map((use) => ({
      code: 'terminating',
      message: describeDeleted(use),
      next: howToSaveClaim(use.claim, use.user),
      object: refOf(use.user),
      origin: subjectFor(facts, use.user).origin,
    }));
}

function deletedVolumes({ desired }: Facts, { all, uses }: DataMap, volumes: PersistentVolume[]): Problem[] {
  const ofGit: Claim[] = all.filter((object) => isKind(object, Kinds.Claim) && desired.has(keyOfObject(object)));
  const ours = new Set([...ofGit, ...uses.map(({ claim }) => claim)].map((claim) => claim?.spec?.volumeName));
  return volumes
    .filter((one) => one.metadata.deletionTimestamp && ours.has(one.metadata.name) && !desired.has(keyOfObject(one)))
    .map((volume) => ({
      code: 'terminating',
      message: `The volume is being deleted, and lasts only as long as its PVC, ${claimOf(volume)}.`,
      next: howToSaveVolume(volume),
      object: refOf(volume),
    }));
}

function unusedClaims(map: DataMap): Problem[] {
  const unused = map.uses.filter((use) => holdsData(use) && !map.usesOf(use.claimKey).some(({ isActive }) => isActive));
  return [...groupBy(unused, ({ user }) => user)].map(([user, uses]) => {
    const names = uses.map(({ claimName }) => claimName);
    return {
      code: 'claims-unused',
      message: `None of the StatefulSet's pods uses ${listOf(names, 8)}. The data there is kept, and is used again after a scale-up.`,
      object: refOf(user),
    };
  });
}

function keptVolumes({ target }: Facts, volumes: PersistentVolume[]): Problem[] {
  const has = (label: string, { metadata }: PersistentVolume): boolean => metadata.labels?.[label] === target.owner;
  const kept = volumes.filter((one) => (has(KEPT_BY, one) || has(SPARED_BY, one)) && one.status?.phase === 'Released');
  return kept.map((volume) => {
    const { name } = volume.metadata;
    const remark = (message: string, next: string): Problem => ({
      code: 'volume-kept',
      message,
      next,
      object: refOf(volume),
    });
    const forget = `Leave it at Retain. To remove this object, and no data:\nkubectl delete pv ${name}`;
    const sharing = volumesSharing(volume, volumes);
    if (sharing.length > 0)
      return remark(
        `The volume is the same folder or disk as ${describeVolumes(sharing)}, so it is no copy of its own.`,
        forget,
      );
    if (has(SPARED_BY, volume))
      return remark(
        `The volume was made for ${claimOf(volume)}, and may have data that gateplan did not put there.`,
        forget,
      );
    // Deleting the object of such a volume would leave its disk behind.
    return remark(
      `The volume has what ${claimOf(volume)} had before a copy, a rebuild or a restore (${sizeOf(volume)}), and nothing uses it.`,
      `To destroy it and its data:\n${commandToReclaim(name, 'Delete')}`,
    );
  });
}

function claimOf({ spec }: PersistentVolume): string {
  return `${spec?.claimRef?.namespace}/${spec?.claimRef?.name}`;
}
