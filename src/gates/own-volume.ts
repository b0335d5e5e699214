// Whether a volume holds nothing but what gateplan has put there. Only such a volume is written to, or discarded.

import { listOf } from '../base/wording.js';
import { itemsOf, Kinds, type PersistentVolume, type Pod } from '../kube/kinds.js';
import { isRetained, volumesSharing } from '../kube/volumes.js';
import type { PlainCheck } from '../plan/model.js';
import { found, type Observation, suspect } from './observation.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** What the Job that checks a new volume exits with if it finds files there. */
export const NOT_EMPTY = 17;

/** `self` is the volume, `volumes` are all, and `pods` are those of the Job that has checked it. */
export function judgeOwnVolume(observation: Observation): Verdict {
  const [volume] = found(observation, 'self');
  if (!volume) return open('there is no volume');
  const sharing = volumesSharing(volume, found(observation, 'volumes'));
  const isBeingReclaimed = (one: PersistentVolume): boolean => one.status?.phase === 'Released' && !isRetained(one);
  const staying = sharing.filter((one) => !isBeingReclaimed(one));
  if (staying.length > 0) return failed(`its driver gave it the folder or disk of ${describeVolumes(staying)}`);
  if (sharing.length > 0) return waiting(`its folder is still being emptied for ${describeVolumes(sharing)}`);

  const containers = (found(observation, 'pods') as Pod[]).flatMap(({ status }) => itemsOf(status?.containerStatuses));
  const hadFiles = containers.some(({ state }) => state?.terminated?.exitCode === NOT_EMPTY);
  return hadFiles ? failed('it was not empty') : open('no other volume has its data');
}

/** Such as `the volume pvc-12 (shop/data-db-0)`. */
export function describeVolumes(volumes: PersistentVolume[]): string {
  const names = volumes.map(({ metadata: { name }, spec }) =>
    spec?.claimRef ? `the volume ${name} (${spec.claimRef.namespace}/${spec.claimRef.name})` : `the volume ${name}`,
  );
  return listOf(names);
}

/** Whether the volumes that lose their claims, `doomed`, and those that are set to be `reclaimed`, take no other claim's data along. */
export function judgeUnshared(observation: Observation, { folders = [] }: PlainCheck): Verdict {
  const [doomed, reclaimed] = [found(observation, 'doomed'), found(observation, 'reclaimed')];
  const going = new Set([...doomed, ...reclaimed].map(({ metadata }) => metadata.name));
  const inUse = (found(observation, 'volumes') as PersistentVolume[]).filter(
    ({ metadata, status }) => status?.phase === 'Bound' && !going.has(metadata.name),
  );
  const inline = folders.map(
    ({ user, source }) => ({ ...Kinds.Volume, metadata: { name: user }, spec: source }) as PersistentVolume,
  );
  for (const volume of [...doomed.filter((one) => !isRetained(one)), ...reclaimed]) {
    const sharing = volumesSharing(volume, inUse);
    const users = volumesSharing(volume, inline).map(({ metadata }) => metadata.name);
    const others = sharing.length > 0 ? describeVolumes(sharing) : listOf(users);
    const sees = `the folder or disk of the volume ${volume.metadata.name} has the data of ${others} too`;
    if (others) return failed(sees, suspect(volume));
  }
  return open('no other PVC has its data there');
}
