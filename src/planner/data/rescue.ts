// The commands that gateplan prints for a volume's data. Users run them as they stand, so none may destroy more than it says.

import { distinct } from '../../base/grouping.js';
import { type Claim, isKind, Kinds, type PersistentVolume, type Pod, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOfObject, type Metadata, refOf } from '../../kube/object.js';
import { belongsTo, mayBeRunning, startsPods } from '../../kube/pods.js';
import { deletesClaims } from '../../kube/statefulsets.js';
import { volumesSharing } from '../../kube/volumes.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { isPodOf, podsKeeping } from './deleted-claims.js';

export function commandToReclaim(volume: string, policy: 'Retain' | 'Delete'): string {
  return `kubectl patch pv ${volume} -p '{"spec":{"persistentVolumeReclaimPolicy":"${policy}"}}'`;
}

/** The names of the claims' volumes that share a folder with another. Where volumes cannot be listed, any of them may. */
export async function sharedVolumesOf({ reader }: Facts, claims: Claim[]): Promise<string[]> {
  const volumes: PersistentVolume[] | Unreadable = await reader.list(Kinds.Volume, undefined);
  const names = claims.flatMap(({ spec }) => spec?.volumeName ?? []);
  if (volumes instanceof Unreadable) return names;
  const shared = volumes.filter((one) => names.includes(one.metadata.name) && volumesSharing(one, volumes).length > 0);
  return shared.map(({ metadata }) => metadata.name);
}

/** A volume that shares its folder with another is set to Retain first. The claims are of one namespace. */
export async function commandsToDelete(facts: Facts, claims: Claim[]): Promise<string> {
  const shared = await sharedVolumesOf(facts, claims);
  const names = claims.map(({ metadata }) => metadata.name).join(' ');
  const retains = shared.map((name) => commandToReclaim(name, 'Retain'));
  return [...retains, `kubectl delete pvc ${names} -n ${claims[0]?.metadata.namespace}`].join('\n');
}

interface Kept {
  claim: Claim;
  pods: Pod[];
  /** The workloads that would replace those pods. */
  users: Workload[];
}

/** A deleted claim lasts only as long as its pods do. Stopping them lets their other deleted claims go too, so all are saved at once. */
export async function howToSaveClaim(facts: Facts, own: Claim): Promise<string> {
  const { namespace } = own.metadata;
  const group = await deletedWith(facts, own);
  const claims = group.map(({ claim }) => claim);
  const retain = ({ spec }: Claim): string => commandToReclaim(spec?.volumeName ?? '', 'Retain');
  const first = claims[0]?.metadata.name;
  if (first !== own.metadata.name)
    return `The commands for the PVC ${first} save this one too. At the least, run now:\n${retain(own)}`;

  const users = distinct(group.flatMap((one) => one.users));
  const pods = new Map(group.flatMap((one) => one.pods).map((pod) => [pod.metadata.name, pod]));
  const others = [...pods.values()].filter((pod) => !users.some((user) => belongsTo(pod, refOf(user))));
  const on = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name} -n ${namespace}`;
  const retention = `'{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}'`;
  const urgent = claims.length > 1 ? `${claims.length} commands` : 'command';
  return [
    `A delete cannot be taken back, but the volume can get a new PVC. Run the first ${urgent} now, and the rest when the pods may stop:`,
    ...claims.map(retain),
    ...users.flatMap((user) => (deletesClaims(user, 'whenScaled') ? `kubectl patch ${on(user)} -p ${retention}` : [])),
    ...users.map((user) => `kubectl scale ${on(user)} --replicas=0`),
    ...others.map((pod) =>
      mayBeRunning(pod)
        ? `# Stop whatever runs Pod/${pod.metadata.name}, so that no other takes its place.`
        : `kubectl delete ${on(pod)}`,
    ),
    [
      ...claims.map(({ metadata }) => `kubectl wait --for=delete pvc/${metadata.name} -n ${namespace} --timeout=1h`),
      ...claims.map((claim) => commandsToClaim(claim.spec?.volumeName ?? '', claim)),
      ...users.map((user) => `kubectl scale ${on(user)} --replicas=${user.spec?.replicas ?? 1}`),
    ].join(' &&\n'),
  ].join('\n');
}

/** `own`, and each deleted claim that a pod or a workload connects it with, by name. */
async function deletedWith(facts: Facts, own: Claim): Promise<Kept[]> {
  const workloads: Workload[] = liveObjectsOf(facts).filter(
    (one) => isKind(one, Kinds.StatefulSet, Kinds.Deployment) && startsPods(one),
  );
  const keepersOf = async (claim: Claim): Promise<Kept> => {
    const pods = await podsKeeping(facts, claim);
    return { claim, pods, users: workloads.filter((user) => pods.some((pod) => isPodOf(pod, refOf(user)))) };
  };
  const claims: Claim[] = orNone(await facts.reader.list(Kinds.Claim, own.metadata.namespace));
  const others = claims.filter(
    ({ metadata, spec }) => metadata.deletionTimestamp && spec?.volumeName && metadata.name !== own.metadata.name,
  );
  const keysOf = ({ pods, users }: Kept): string[] => [...pods, ...users].map(keyOfObject);
  const [group, rest] = [new Set([await keepersOf(own)]), await Promise.all(others.map(keepersOf))];
  // A set's iterator also visits what is added on the way.
  for (const one of group)
    for (const other of rest) if (keysOf(other).some((key) => keysOf(one).includes(key))) group.add(other);
  return [...group].sort((left, right) => (left.claim.metadata.name < right.claim.metadata.name ? -1 : 1));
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

/** A deleted volume lasts only as long as its claim does. */
export function howToSaveVolume({ metadata: { name } }: PersistentVolume): string {
  return [
    'A delete cannot be taken back. To keep the disk, and a manifest that names it, run now:',
    commandToReclaim(name, 'Retain'),
    `kubectl get pv ${name} -o yaml >${name}.yaml`,
    "When its pods may stop, stop them and delete the PVC. Then create the volume from that file, without its claimRef's uid, and the PVC with that volumeName.",
  ].join('\n');
}
