import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, type Remarks, warn } from '../procedure/object-plan.js';

/** Only a warning: the loss of the claim is already a risk, and the volume holds nothing more. */
export function warnOfReclaimedVolumes(facts: Facts, { losses }: DataMaps): Remarks {
  const claims: Claim[] = losses
    .flatMap(({ destroyed, isPossible }) => (isPossible ? [] : destroyed))
    .filter((object) => isKind(object, Kinds.Claim));
  const warnings = claims.map(({ metadata, spec }) => {
    const inGit = facts.desired.get(keyOf({ ...Kinds.Volume, name: spec?.volumeName ?? '' }));
    const volume: PersistentVolume | undefined = inGit?.manifest;
    return (
      volume?.spec?.persistentVolumeReclaimPolicy === 'Delete' &&
      warn(
        'volume-reclaimed',
        inGit,
        `The volume's reclaim policy deletes it along with its PVC, ${metadata.name}. Git still has it, so the next apply would create it again, for a disk that is gone.`,
        'Take it out of git too. To keep the disk, first apply persistentVolumeReclaimPolicy: Retain.',
      )
    );
  });
  return combineAll(warnings);
}
