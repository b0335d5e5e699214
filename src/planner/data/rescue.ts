// The commands that gateplan prints for a volume's data. Users run them as they stand, so none may destroy more than it says.

import { type Claim, isKind, Kinds, type PersistentVolume, type Pod, type Workload } from '../../kube/kinds.js';
import { type KubeObject, type Metadata, refOf } from '../../kube/object.js';
import { belongsTo, mayBeRunning, startsPods } from '../../kube/pods.js';
import { deletesClaims } from '../../kube/statefulsets.js';
import { volumesSharing } from '../../kube/volumes.js';
import { orNone } from '../cluster-reader.js';
import type { Facts } from '../facts.js';

export function commandToReclaim(volume: string, policy: 'Retain' | 'Delete'): string {
  return `kubectl patch pv ${volume} -p '{"spec":{"persistentVolumeReclaimPolicy":"${policy}"}}'`;
}

export async function sharedVolumesOf({ reader }: Facts, claims: Claim[]): Promise<PersistentVolume[]> {
  const volumes: PersistentVolume[] = orNone(await reader.list(Kinds.Volume, undefined));
  return volumes
    .filter(({ metadata }) => claims.some(({ spec }) => spec?.volumeName === metadata.name))
    .filter((volume) => volumesSharing(volume, volumes).length > 0);
}

/** A volume that shares its folder with another is set to Retain first. The claims are of one namespace. */
export async function commandsToDelete(facts: Facts, claims: Claim[]): Promise<string> {
  const shared = await sharedVolumesOf(facts, claims);
  const names = claims.map(({ metadata }) => metadata.name).join(' ');
  return [
    ...shared.map(({ metadata }) => commandToReclaim(metadata.name, 'Retain')),
    `kubectl delete pvc ${names} -n ${claims[0]?.metadata.namespace}`,
  ].join('\n');
}

/** For a claim that lasts only as long as `pods` do. `users`: the workloads that would replace those. */
export function howToSaveClaim(claim: Claim, users: Workload[], pods: Pod[]): string {
  const { name, namespace } = claim.metadata;
  const volume = claim.spec?.volumeName ?? '';
  const scalable = users.filter((user) => isKind(user, Kinds.StatefulSet, Kinds.Deployment) && startsPods(user));
  const others = pods.filter((pod) => !scalable.some((user) => belongsTo(pod, refOf(user))));
  const on = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name} -n ${namespace}`;
  const retention = `'{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}'`;
  return [
    'A delete cannot be taken back, but the volume can get a new PVC. Run the first command now, and the rest when the pods may stop:',
    commandToReclaim(volume, 'Retain'),
    ...scalable.flatMap((user) =>
      deletesClaims(user, 'whenScaled') ? `kubectl patch ${on(user)} -p ${retention}` : [],
    ),
    ...scalable.map((user) => `kubectl scale ${on(user)} --replicas=0`),
    ...others.map((pod) =>
      mayBeRunning(pod)
        ? `# Stop whatever runs Pod/${pod.metadata.name}, so that no other takes its place.`
        : `kubectl delete ${on(pod)}`,
    ),
    `kubectl wait --for=delete pvc/${name} -n ${namespace} --timeout=1h &&`,
    [
      commandsToClaim(volume, claim),
      ...scalable.map((user) => `kubectl scale ${on(user)} --replicas=${user.spec?.replicas ?? 1}`),
    ].join(' &&\n'),
  ].join('\n');
}

/** The volume stays reserved for that name, so no other claim can take it. Of the annotations, gateplan's records stay. */
export function commandsToClaim(
  volumeName: string,
  { metadata: { name, namespace, labels, annotations = {} }, spec }: Claim,
): string {
  const { storageClassName = '', accessModes, volumeMode, resources } = spec ?? {};
  const records = Object.entries(annotations).filter(
    ([key, value]) => key.includes('.gateplan/') && !value.includes("'"),
  );
  const claim = {
    ...Kinds.Claim,
    metadata: { name, namespace, labels, annotations: records.length > 0 ? Object.fromEntries(records) : undefined },
    spec: { volumeName, storageClassName, accessModes, volumeMode, resources },
  };
  return [
    `kubectl patch pv ${volumeName} -p '{"spec":{"claimRef":{"namespace":"${namespace}","name":"${name}","uid":null,"resourceVersion":null}}}' &&`,
    `echo '${JSON.stringify(claim)}' | kubectl create -f -`,
  ].join('\n');
}

/** A claim that this volume fits. */
export function claimFor({ spec }: PersistentVolume, metadata: Metadata): Claim {
  return { ...Kinds.Claim, metadata, spec: { ...spec, resources: { requests: spec?.capacity } } };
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
