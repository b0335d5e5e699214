// Whatever ends the pod of a deleted claim completes the delete, and the workload then starts on an empty one.

import { TTL } from '../../kube/jobs.js';
import { Kinds, type PersistentVolume, type Pod } from '../../kube/kinds.js';
import { KEPT_BY, SPARED_BY } from '../../kube/marks.js';
import { keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { startsPods } from '../../kube/pods.js';
import { isRetained, sizeOf } from '../../kube/volumes.js';
import { type DataMap, isGivenUp, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type DeletedClaim, deletedClaimsIn, describeDeleted, isPodOf, keepsItsData } from '../data/deleted-claims.js';
import { claimFor, commandsToClaim, howToSaveClaim } from '../data/rescue.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import {
  combine,
  combineAll,
  consequence,
  fate,
  type Remarks,
  risk,
  unreadable,
  warn,
} from '../procedure/object-plan.js';
import { uncheckedPerUser } from './once-per.js';

export async function checkDeletedClaims(facts: Facts, maps: DataMaps): Promise<Remarks> {
  const { before, after, gone } = maps;
  const deleted = (await deletedClaimsIn(facts, before)).filter(
    ({ claim, uses }) => !gone.has(keyOfObject(claim)) && !uses.some((use) => isGivenUp(facts, use)),
  );
  const unseen = after.uses.filter((use) => mayHaveGoneInStop(facts, before, use));
  const unreadAt = ({ user }: Use): Unreadable | undefined => maps.unreadClaims.get(user.metadata.namespace);
  const remarks = [
    ...deleted.map((one) => reportDeleted(facts, maps, one)),
    checkMissing(
      facts,
      unseen.filter((use) => !unreadAt(use)),
    ),
    ...unseen
      .filter(unreadAt)
      .map((use) =>
        unreadable(subjectFor(facts, use.user), 'The PVCs that it would start on', `${unreadAt(use)?.reason}`),
      ),
  ];
  return combineAll(await Promise.all(remarks));
}

async function reportDeleted(facts: Facts, maps: DataMaps, deleted: DeletedClaim): Promise<Remarks> {
  const { claim, uses, pods, volume, subject } = deleted;
  const [state, next] = [describeDeleted(deleted), await howToSaveClaim(facts, claim)];
  const goes = (pod: Pod): boolean =>
    [...facts.changes].some(([key, { action, object }]) => {
      const expires = valueAt(facts.desired.get(key)?.manifest, TTL) !== undefined;
      return (action === 'delete' || action === 'replace' || expires) && isPodOf(pod, object);
    });
  const isReleased = uses.length > 0 ? uses.some((use) => endsItsPod(facts, maps, use)) : pods.every(goes);
  if (!isReleased) return warn('terminating', subject, state, next);

  if (keepsItsData(volume, maps.gone)) {
    const message = `${state} This plan ends that pod. The data stays on the volume ${volume.metadata.name}, with no PVC.`;
    return combine(
      risk('stranded-data', subject, message, next),
      fate('left-behind', claim, 'is being deleted; its volume stays'),
    );
  }
  return combine(
    risk('data-loss', subject, `${state} This plan ends that pod, which destroys the data.`, next),
    consequence('destroy', refOf(claim), `is destroyed (${sizeOf(claim)}), once its pod has gone`),
    fate('destroyed', claim, 'it is being deleted, and this plan ends its pod'),
  );
}

function endsItsPod({ consequences }: Facts, { after }: DataMaps, use: Use): boolean {
  const { user, userKey, member } = use;
  const [later] = after.usesLike(use);
  if (!later?.isActive) return true;
  const pod = { ...Kinds.Pod, namespace: user.metadata.namespace, name: `${user.metadata.name}-${member?.ordinal}` };
  const { ordinals, updateStrategy } = later.user.spec ?? {};
  const isHeldBack =
    member && member.ordinal < (ordinals?.start ?? 0) + (updateStrategy?.rollingUpdate?.partition ?? 0);
  return consequences.some(({ type, object }) => {
    if (keyOf(object) !== userKey) return keyOf(object) === keyOf(pod);
    return type === 'downtime' || type === 'replace' || (type === 'restart' && !isHeldBack);
  });
}

/** A deleted claim goes at once while an apply or a user has its workload stopped, since no pod keeps it. */
function mayHaveGoneInStop(facts: Facts, before: DataMap, use: Use): boolean {
  const { userKey, claim, claimKey, isActive } = use;
  // An unfinished move accounts for the claims that it holds.
  if (!isActive || claim?.metadata.uid || facts.moves.held.has(claimKey)) return false;
  const current = before.objects.get(userKey);
  const getsData =
    facts.moves.byDestination.has(claimKey) || claim?.spec?.volumeName || valueAt(claim, ['spec', 'dataSource']);
  return isHeld(facts, use) || (current !== undefined && !startsPods(current) && !getsData);
}

function isHeld({ state }: Facts, { userKey, claimName }: Use): boolean {
  return state.holds.get(userKey)?.claims?.includes(claimName) ?? false;
}

async function checkMissing(facts: Facts, missing: Use[]): Promise<Remarks> {
  if (missing.length === 0) return {};
  const volumes = await facts.reader.list(Kinds.Volume, undefined);
  if (!(volumes instanceof Unreadable)) return combineAll(missing.map((use) => reportMissing(facts, use, volumes)));
  // A hold proves that a claim has gone, even where no volume can be seen.
  const risks = missing.map((use) => reportMissing(facts, use, []));
  return combineAll([...risks, uncheckedPerUser(facts, missing, 'whether a volume has data of', volumes.reason)]);
}

function reportMissing(facts: Facts, use: Use, volumes: PersistentVolume[]): Remarks {
  const { user, claimName: name } = use;
  const [subject, { namespace }] = [subjectFor(facts, user), user.metadata];
  const volume = volumes
    .filter(({ spec }) => spec?.claimRef?.namespace === namespace && spec?.claimRef?.name === name)
    .find(({ metadata: { labels = {} } }) => !labels[KEPT_BY] && !labels[SPARED_BY]);
  const message = `The PVC ${name} was deleted while the workload was stopped, so it would start on new, empty storage.`;
  // Without a hold or a volume, nothing says that there was such a claim.
  if (!volume || !isRetained(volume))
    return isHeld(facts, use)
      ? risk('data-loss', subject, message, 'Create that PVC again, from a snapshot or a backup.')
      : {};

  const commands = commandsToClaim(volume.metadata.name, claimFor(volume, { namespace, name }));
  const next = `Its data is still on the volume ${volume.metadata.name}. To give that its PVC back, run this, and plan again:\n${commands}`;
  return risk('stranded-data', subject, message, next);
}
