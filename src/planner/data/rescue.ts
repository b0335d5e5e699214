// The commands that gateplan prints for a volume's data. Users run them as they stand, so none may destroy more than it says.

import { type Claim, isKind, Kinds, type PersistentVolume, type Workload } from '../../kube/kinds.js';
import { startsPods } from '../../kube/pods.js';
import { deletesClaims } from '../../kube/statefulsets.js';
import { volumesSharing } from '../../kube/volumes.js';
import { orNone } from '../cluster-reader.js';
import type { Facts } from '../facts.js';

export function commandToReclaim(volume: string, policy: 'Retain' | 'Delete'): string {
  return `kubectl patch pv ${volume} -p '{"spec":{"persistentVolumeReclaimPolicy":"${policy}"}}'`;
}

/** A volume that shares its folder with another is set to Retain first. The claims are of one namespace. */
export async function commandsToDelete({ reader }: Facts, claims: Claim[]): Promise<string> {
  const volumes: PersistentVolume[] = orNone(await reader.list(Kinds.Volume, undefined));
  const shared = volumes
    .filter(({ metadata }) => claims.some(({ spec }) => spec?.volumeName === metadata.name))
    .filter((volume) => volumesSharing(volume, volumes).length > 0);
  const names = claims.map(({ metadata }) => metadata.name).join(' ');
  return [
    ...shared.map(({ metadata }) => commandToReclaim(metadata.name, 'Retain')),
    `kubectl delete pvc ${names} -n ${claims[0]?.metadata.namespace}`,
  ].join('\n');
}

/** For a claim that lasts only as long as the pods of `user` do. */
export function howToSaveClaim(claim: Claim, user: Workload | undefined): string {
  const { name, namespace } = claim.metadata;
  const volume = claim.spec?.volumeName ?? '';
  const workload =
    user && isKind(user, Kinds.StatefulSet, Kinds.Deployment) && `${user.kind}/${user.metadata.name} -n ${namespace}`;
  const retention = `'{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}'`;
  return [
    'A delete cannot be taken back, but the volume can get a new PVC. Run the first command now, and the rest when the pods may stop:',
    commandToReclaim(volume, 'Retain'),
    ...(workload && deletesClaims(user, 'whenScaled') ? [`kubectl patch ${workload} -p ${retention}`] : []),
    workload ? `kubectl scale ${workload} --replicas=0` : `# Stop every pod that mounts ${name}.`,
    `kubectl wait --for=delete pvc/${name} -n ${namespace} --timeout=1h`,
    commandsToClaim(volume, claim),
    ...(workload && startsPods(user) ? [`kubectl scale ${workload} --replicas=${user.spec?.replicas ?? 1}`] : []),
  ].join('\n');
}

/** The volume stays reserved for that name, so no other claim can take it. */
export function commandsToClaim(volumeName: string, { metadata: { name, namespace, labels }, spec }: Claim): string {
  const { storageClassName = '', accessModes, volumeMode, resources } = spec ?? {};
  const claim = {
    ...Kinds.Claim,
    metadata: { name, namespace, labels },
    spec: { volumeName, storageClassName, accessModes, volumeMode, resources },
  };
  return [
    `kubectl patch pv ${volumeName} -p '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}'`,
    `echo '${JSON.stringify(claim)}' | kubectl create -f -`,
  ].join('\n');
}

/** For a volume that lasts only as long as its claim does. */
export function howToSaveVolume({ metadata: { name } }: PersistentVolume): string {
  return [
    'A delete cannot be taken back. To keep the disk, and a manifest that names it, run now:',
    commandToReclaim(name, 'Retain'),
    `kubectl get pv ${name} -o yaml >${name}.yaml`,
    "When its pods may stop, stop them and delete the PVC. Then create the volume from that file, without its claimRef's uid, and the PVC with that volumeName.",
  ].join('\n');
}
