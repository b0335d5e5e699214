import { posix } from 'node:path';
import { volumeRefOf } from '../../kube/claims.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { isRetained, isStorage, volumesSharing } from '../../kube/volumes.js';
import { nameOfUser } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { lastingDataOf } from '../data/inline-data.js';
import { commandToReclaim } from '../data/rescue.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { judgeNow } from '../facts/observe.js';
import { block, combineAll, type Remarks } from '../procedure/object-plan.js';

/** A volume that goes must hold no other claim's data. The apply checks that again, as a precondition. */
export async function refuseSharedLosses({ reader }: Facts, { losses }: DataMaps): Promise<Remarks> {
  const refusals = losses.map(async ({ cause, unshared }) => {
    const verdict = unshared && (await judgeNow(reader, unshared));
    const volume = verdict?.state === 'failed' && verdict.suspects?.[0]?.object.name;
    if (!volume) return undefined;
    const next = `Keep that data, and plan again:\n${commandToReclaim(volume, 'Retain')}`;
    return block('data-loss', cause, `The change would destroy more than its own data: ${verdict.sees}.`, next);
  });
  return combineAll(await Promise.all(refusals));
}

/** A database may name the folder of a volume that goes by itself, with no PVC. */
export async function refuseLossOfInlineData(
  { reader, imageRules }: Facts,
  { losses, after }: DataMaps,
): Promise<Remarks> {
  const folders = (losses.length > 0 ? [...after.objects.values()] : []).flatMap((user) =>
    lastingDataOf(user, imageRules).map(({ volume: { type, store, folder }, mount }) => ({
      ...Kinds.Volume,
      metadata: { name: nameOfUser({ user }) },
      spec: { [type]: { server: store, path: posix.join(folder, mount.subPath) } },
    })),
  );
  const refusals = (folders.length > 0 ? losses : []).flatMap(({ cause, destroyed }) =>
    destroyed.filter(isStorage).map(async (one) => {
      const volume = isKind(one, Kinds.Claim) ? await reader.get(volumeRefOf(one)) : one;
      if (!volume || volume instanceof Unreadable || (volume !== one && isRetained(volume))) return undefined;
      const [shared] = volumesSharing(volume, folders);
      const message = `The change would destroy more than its own data: the folder of the volume ${volume.metadata.name} has the data of ${shared?.metadata.name} too.`;
      const next = `Keep that data, and plan again:\n${commandToReclaim(volume.metadata.name, 'Retain')}`;
      return shared && block('data-loss', cause, message, next);
    }),
  );
  return combineAll(await Promise.all(refusals));
}
