import { volumeRefOf } from '../../kube/claims.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Facts } from '../facts/facts.js';
import { combine, combineAll, fate, type Remarks, risk, warn } from '../procedure/object-plan.js';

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

/** Deleting a retained volume destroys nothing, but its PVC cannot do without it. */
export async function checkRetainedVolumes({ reader }: Facts, { losses, gone }: DataMaps): Promise<Remarks> {
  const checks = losses.flatMap(({ removed, cause }) =>
    removed
      .filter((object) => isKind(object, Kinds.Volume))
      .map(async (volume: PersistentVolume) => {
        const { namespace, name } = volume.spec?.claimRef ?? {};
        const ref = name && volume.status?.phase === 'Bound' ? { ...Kinds.Claim, namespace, name } : undefined;
        const isHeld = ref && !gone.has(keyOf(ref)) && (await reader.get(ref));
        const message = `The volume ${volume.metadata.name} is still bound to the PVC ${namespace}/${name}, and would hang in Terminating.`;
        return combine(
          fate('left-behind', volume, 'only its object is deleted, since its reclaim policy is Retain'),
          isHeld && risk('in-use', cause, message, 'Keep it for as long as that PVC.'),
        );
      }),
  );
  return combineAll(await Promise.all(checks));
}
