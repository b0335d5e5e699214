// What `gateplan snapshot list` says of each restore point and kept volume.

import { distinct } from '../../base/grouping.js';
import type { PersistentVolume } from '../../kube/kinds.js';
import { itemsInMark, LAST_RAN, namesAfter, STARTED_PREFIX, TAKEN } from '../../kube/marks.js';
import { describeRef, type KubeObject, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { sizeOf } from '../../kube/volumes.js';
import type { KeptData } from '../../plan/results.js';
import { isDatabase } from '../data/databases.js';
import type { Facts } from '../facts/facts.js';
import { hasReceipt } from '../facts/jobs.js';
import { historyOf, unfinishedJobOn } from '../record/snapshots.js';
import type { TargetPoint } from './of-target.js';

const commitOf = (object: KubeObject | undefined): string | undefined => itemsInMark(object, TAKEN)?.[1];

export function describePoint({ imageRules }: Facts, point: TargetPoint): KeptData {
  const { name, namespace, workload, users, isWhole, takenAt } = point;
  const parts = point.parts.map(({ object }) => object);
  const images = parts[0] ? historyOf(parts[0], name, []).images : [];
  const databases = images.filter((image) => isDatabase({ name, image }, imageRules));
  return {
    name,
    is: isWhole ? 'restore-point' : 'unfinished',
    of: users.map((user) => describeRef(refOf(user))).join(', ') || `${namespace}/${workload ?? ''}`,
    takenAt,
    objects: parts.map(refOf),
    sizes: parts.flatMap((part) => sizeOf(part) ?? []),
    version: distinct(databases.length > 0 ? databases : images).join(', ') || undefined,
    unfinishedJob: parts.map(unfinishedJobOn).find(Boolean),
    commit: commitOf(parts[0]),
  };
}

export function describeVolume(volume: PersistentVolume): KeptData {
  const { metadata, spec } = volume;
  const [kept = valueAt(volume, ['status', 'lastPhaseTransitionTime'])] = itemsInMark(volume, TAKEN) ?? [];
  return {
    name: metadata.name,
    is: 'kept-volume',
    of: `${spec?.claimRef?.namespace}/PersistentVolumeClaim/${spec?.claimRef?.name}`,
    takenAt: String(kept ?? metadata.creationTimestamp),
    objects: [refOf(volume)],
    sizes: [sizeOf(volume) ?? []].flat(),
    version: itemsInMark(volume, LAST_RAN)?.[0],
    unfinishedJob: namesAfter(STARTED_PREFIX, volume).find((job) => !hasReceipt(volume, job)),
    commit: commitOf(volume),
  };
}
