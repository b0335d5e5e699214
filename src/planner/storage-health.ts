// What `status` says of a target's claims and volumes, beyond whether they are as git describes them.

import type { Code } from '../base/codes.js';
import { groupBy } from '../base/grouping.js';
import type { Problem } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { describeVolumes } from '../gates/own-volume.js';
import { volumeRefOf } from '../kube/claims.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../kube/kinds.js';
import { SPARED_BY } from '../kube/marks.js';
import { keyOf, keyOfObject, refOf } from '../kube/object.js';
import { sizeOf, volumesSharing } from '../kube/volumes.js';
import { oldPodsOf } from '../plan/receipts.js';
import { type DataMap, holdsData, type Use } from './data/data-map.js';
import { readDataMaps } from './data/data-maps.js';
import { type DeletedClaim, deletedClaimsIn, describeDeleted } from './data/deleted-claims.js';
import { commandsToDelete, commandToReclaim, howToSaveClaim, howToSaveVolume, sharedVolumesOf } from './data/rescue.js';
import type { Facts } from './facts/facts.js';
import { orNone } from './facts/or-none.js';
import type { Subject } from './procedure/object-plan.js';
import { commandFor } from './record/restore-points.js';
import { keptVolumesAmong } from './restore-points/of-target.js';

export async function examineStorage(facts: Facts): Promise<{ problems: Problem[]; remarks: Problem[] }> {
  const { before: map } = await readDataMaps(facts);
  const volumes: PersistentVolume[] = orNone(await facts.reader.list(Kinds.Volume, undefined));
  return {
    problems: [...(await deletedClaims(facts, map)), ...deletedVolumes(facts, map, volumes)],
    remarks: [...(await unusedClaims(facts, map)), ...keptVolumes(facts, map, volumes)],
  };
}

export function problem(code: Code, { ref, origin }: Subject, message: string, next?: string): Problem {
  return { code, message, next, object: ref, origin };
}

async function deletedClaims(facts: Facts, map: DataMap): Promise<Problem[]> {
  const { holds } = facts.state;
  const isRolling = ({ user }: Use): boolean => Object.keys(oldPodsOf(refOf(user), facts.state)).length > 0;
  // An unfinished move or rebuild deletes claims itself, with their volumes at Retain, and is reported as held.
  const isOurDoing = ({ claim, uses }: DeletedClaim): boolean =>
    holds.has(keyOfObject(claim)) || (holds.has(keyOf(volumeRefOf(claim))) && uses.some(isRolling));
  const problems = (await deletedClaimsIn(facts, map))
    .filter((deleted) => !isOurDoing(deleted))
    .map(async (one) =>
      problem('terminating', one.subject, describeDeleted(one), await howToSaveClaim(facts, one.claim)),
    );
  return Promise.all(problems);
}

function deletedVolumes({ desired }: Facts, { all, uses }: DataMap, volumes: PersistentVolume[]): Problem[] {
  const ofGit: Claim[] = all.filter((object) => isKind(object, Kinds.Claim) && desired.has(keyOfObject(object)));
  const ours = new Set([...ofGit, ...uses.map(({ claim }) => claim)].map((claim) => claim?.spec?.volumeName));
  return volumes
    .filter((one) => one.metadata.deletionTimestamp && ours.has(one.metadata.name) && !desired.has(keyOfObject(one)))
    .map((volume) => {
      const message = `The volume is being deleted, and lasts only as long as its PVC, ${claimOf(volume)}.`;
      return problem('terminating', { ref: refOf(volume) }, message, howToSaveVolume(volume));
    });
}

function unusedClaims(facts: Facts, map: DataMap): Promise<Problem[]> {
  const isIdle = ({ claimKey }: Use): boolean => !map.usesOf(claimKey).some(({ isActive }) => isActive);
  const unused = map.uses.filter(holdsData).filter((use) => !use.claim.metadata.deletionTimestamp && isIdle(use));
  const remarks = [...groupBy(unused, ({ user }) => user)].map(async ([user, uses]) => {
    const [names, claims] = [uses.map(({ claimName }) => claimName), uses.map(({ claim }) => claim)];
    const isShared = (await sharedVolumesOf(facts, claims)).length > 0;
    const message = `None of the ${user.kind}'s pods uses ${listOf(names, 8)}. The data there is kept, and is used again after a scale-up.`;
    const next = isShared
      ? `Another volume may have the same folder. To delete only the PVCs:\n${await commandsToDelete(facts, claims)}`
      : undefined;
    return problem('claims-unused', { ref: refOf(user) }, message, next);
  });
  return Promise.all(remarks);
}

function keptVolumes(facts: Facts, map: DataMap, volumes: PersistentVolume[]): Problem[] {
  return keptVolumesAmong(facts, volumes).map((volume) => {
    const [subject, sharing] = [{ ref: refOf(volume) }, volumesSharing(volume, volumes)];
    if (sharing.length === 0 && !volume.metadata.labels?.[SPARED_BY]) {
      const message = `The volume has what ${claimOf(volume)} had before a copy, a rebuild or a restore (${sizeOf(volume)}), and nothing uses it.`;
      return problem('volume-kept', subject, message, adviceOnOldCopy(facts, map, volume));
    }
    const message =
      sharing.length > 0
        ? `The volume is the same folder or disk as ${describeVolumes(sharing)}, so it is no copy of its own.`
        : `The volume was made for ${claimOf(volume)}, and may have data that gateplan did not put there.`;
    const next = `Leave it at Retain. To remove this object, and no data:\nkubectl delete pv ${volume.metadata.name}`;
    return problem('volume-kept', subject, message, next);
  });
}

function adviceOnOldCopy(facts: Facts, map: DataMap, { metadata, spec }: PersistentVolume): string {
  const { namespace, name = '' } = spec?.claimRef ?? {};
  const successor = map.get({ ...Kinds.Claim, namespace, name });
  if (successor?.metadata.deletionTimestamp) return 'Keep it: the PVC that took its place is being deleted.';
  if (successor && map.usesOf(keyOfObject(successor)).some(({ userKey }) => facts.state.holds.has(userKey)))
    return 'Keep it: an apply has not finished its work on the workload.';
  const caveat = successor
    ? 'It is the only copy if that PVC has been deleted and created again since.'
    : 'No PVC has that name now, so it may be the only copy.';
  return `${caveat} To destroy it and its data:\n${commandFor(facts, 'discard', metadata.name)}\nOr, with kubectl:\n${commandToReclaim(metadata.name, 'Delete')}`;
}

function claimOf({ spec }: PersistentVolume): string {
  return `${spec?.claimRef?.namespace}/${spec?.claimRef?.name}`;
}
