import { groupBy } from '../../base/grouping.js';
import { describeVolumes } from '../../gates/own-volume.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { isRetained, volumesSharing } from '../../kube/volumes.js';
import { orNone } from '../cluster-reader.js';
import type { DataMaps } from '../data/data-maps.js';
import { commandToReclaim } from '../data/rescue.js';
import type { Facts } from '../facts.js';
import { block, combineAll, type Remarks } from '../object-plan.js';

/** A driver may have given two volumes one folder. Consent to the loss of one claim is none to that of the other. */
export async function refuseSharedLosses({ reader }: Facts, { losses }: DataMaps): Promise<Remarks> {
  const doomed = losses.flatMap(({ cause, destroyed }) =>
    destroyed.flatMap((object) => {
      const name = isKind(object, Kinds.Volume) ? object.metadata.name : (object as Claim).spec?.volumeName;
      return name && isKind(object, Kinds.Claim, Kinds.Volume) ? { cause, name } : [];
    }),
  );
  if (doomed.length === 0) return {};
  const volumes: PersistentVolume[] = orNone(await reader.list(Kinds.Volume, undefined));
  const [byName, names] = [groupBy(volumes, ({ metadata }) => metadata.name), new Set(doomed.map(({ name }) => name))];
  const inUse = volumes.filter(({ metadata, status }) => status?.phase === 'Bound' && !names.has(metadata.name));
  const refusals = doomed.map(({ cause, name }) => {
    const [volume] = byName.get(name) ?? [];
    const sharing = volume && !isRetained(volume) ? volumesSharing(volume, inUse) : [];
    const message = `The volume ${name} would be destroyed, and its folder or disk has the data of ${describeVolumes(sharing)} too.`;
    return (
      sharing.length > 0 &&
      block('data-loss', cause, message, `Keep that data, and plan again:\n${commandToReclaim(name, 'Retain')}`)
    );
  });
  return combineAll(refusals);
}
