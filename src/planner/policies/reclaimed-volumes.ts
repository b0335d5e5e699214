import { volumeRefOf } from '../../kube/claims.js';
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
  const warnings = claims.map((claim) => {
    const inGit = facts.desired.get(keyOf(volumeRefOf(claim)));
    const volume: PersistentVolume | undefined = inGit?.manifest;
    if (volume?.spec?.persistentVolumeReclaimPolicy !== 'Delete') return undefined;
    const message = `The volume's reclaim policy deletes it along with its PVC, ${claim.metadata.name}. Git still has it, so the next apply would create it again, for a disk that is gone.`;
    const next = 'Take it out of git too. To keep the disk, first apply persistentVolumeReclaimPolicy: Retain.';
    return warn('volume-reclaimed', inGit, message, next);
  });
  return combineAll(warnings);
}
