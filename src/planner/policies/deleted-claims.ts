// A claim that someone has deleted lives on while a pod mounts it. Whatever ends that pod completes the delete.
import { type Claim, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { KEPT_BY } from '../../kube/marks.js';
import { keyOf, refOf } from '../../kube/object.js';
import { isRetained, sizeOf } from '../../kube/volumes.js';
import { orNone } from '../cluster-reader.js';
import { type DataMap, holdsData, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { commandsToClaim, howToSaveClaim } from '../data/rescue.js';
import { type Facts, subjectFor } from '../facts.js';
import { combine, combineAll, consequence, fate, type Remarks, risk, warn } from '../object-plan.js';

type UseOfData = Use & { claim: Claim };

export async function checkDeletedClaims(facts: Facts, maps: DataMaps): Promise<Remarks> {
  const { before, after, gone } = maps;
  const deleted = deletedClaimsIn(facts, before).filter(
    ({ userKey, claimKey }) => !gone.has(claimKey) && !facts.outcomes.get(userKey)?.givesUp?.includes(claimKey),
  );
  const missing = after.uses.filter(
    ({ isActive, claim, claimName, userKey }) =>
      isActive && !claim?.metadata.uid && facts.state.holds.get(userKey)?.claims?.includes(claimName),
  );
  const remarks = [
    ...deleted.map((use) => reportDeleted(facts, maps, use)),
    ...missing.map((use) => reportMissing(facts, use)),
  ];
  return combineAll(await Promise.all(remarks));
}

/** A claim of git's own is left out: that blocks the plan by itself. */
export function deletedClaimsIn({ desired }: Facts, { uses }: DataMap): UseOfData[] {
  return uses
    .filter(holdsData)
    .filter((use) => use.isActive && use.claim.metadata.deletionTimestamp && !desired.has(use.claimKey));
}

export function describeDeleted({ claimName }: Use): string {
  return `The PVC ${claimName} is being deleted, and lasts only as long as a pod mounts it.`;
}

async function reportDeleted(facts: Facts, maps: DataMaps, use: UseOfData): Promise<Remarks> {
  const { claim, user } = use;
  const [subject, next] = [subjectFor(facts, user), howToSaveClaim(claim, user)];
  const state = describeDeleted(use);
  if (!endsItsPod(facts, maps, use)) return warn('terminating', subject, state, next);

  const volumes: PersistentVolume[] = orNone(await facts.reader.list(Kinds.Volume, undefined));
  const volume = volumes.find(({ metadata }) => metadata.name === claim.spec?.volumeName);
  if (volume && isRetained(volume)) {
    const message = `${state} This plan ends that pod. The data stays on the volume ${volume.metadata.name}, and the workload goes on without it.`;
    return combine(
      risk('stranded-data', subject, message, next),
      fate('left-behind', claim, 'is being deleted; its volume stays'),
    );
  }
  return combine(
    risk('data-loss', subject, `${state} This plan ends that pod, which destroys the data.`, next),
    consequence('destroy', refOf(claim), `is destroyed (${sizeOf(claim)}), once its pod has ended`),
    fate('destroyed', claim, 'it is being deleted, and this plan ends its pod'),
  );
}

function endsItsPod({ consequences }: Facts, { after }: DataMaps, { user, userKey, claimKey, member }: Use): boolean {
  const later = after.usesBy(userKey).find((use) => use.claimKey === claimKey);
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

/** No pod kept this claim, since an apply had stopped its workload. */
async function reportMissing(facts: Facts, { user, claimName: name }: Use): Promise<Remarks> {
  const { namespace } = user.metadata;
  const volumes: PersistentVolume[] = orNone(await facts.reader.list(Kinds.Volume, undefined));
  const volume = volumes.find(
    ({ metadata, spec }) =>
      spec?.claimRef?.namespace === namespace && spec?.claimRef?.name === name && !metadata.labels?.[KEPT_BY],
  );
  const message = `The PVC ${name} was deleted while the workload was stopped, so it would start on new, empty storage.`;
  if (!volume || !isRetained(volume))
    return risk('data-loss', subjectFor(facts, user), message, 'Create that PVC again, from a snapshot or a backup.');

  const { capacity, ...spec } = volume.spec ?? {};
  const claim = { ...Kinds.Claim, metadata: { namespace, name }, spec: { ...spec, resources: { requests: capacity } } };
  const next = `Its data is still on the volume ${volume.metadata.name}. To give that its PVC back, run this, and plan again:`;
  return risk(
    'stranded-data',
    subjectFor(facts, user),
    message,
    `${next}\n${commandsToClaim(volume.metadata.name, claim)}`,
  );
}
