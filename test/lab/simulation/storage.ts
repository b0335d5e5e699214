import type { Api, KubeObject } from '../api.js';
import { outputOf } from '../process.js';
import { knob, now, numberKnob, persist, warn } from './cluster-notes.js';
import type { Databases } from './databases.js';
import { Lives, type Pause } from './lives.js';
import { NODES, ZONE } from './node.js';

export const PROVISIONER = 'lab.gateplan.example';
/** The same driver under a name that has no VolumeSnapshotClass. */
const WITHOUT_SNAPSHOTS = `plain.${PROVISIONER}`;
const CLAIM = 'PersistentVolumeClaim';
export const SNAPSHOT = 'VolumeSnapshot.snapshot.storage.k8s.io';

/** For a class that names each folder after its claim, as local-path's `pathPattern` can. */
export const FOLDER_PER_CLAIM = { folder: 'CLAIM' };

const CLASSES = [
  {
    metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  },
  { metadata: { name: 'immediate' }, allowVolumeExpansion: true },
  { metadata: { name: 'fixed' }, allowVolumeExpansion: false },
  { metadata: { name: 'offline' }, allowVolumeExpansion: true, parameters: { resize: 'offline' } },
  { metadata: { name: 'plain' }, provisioner: WITHOUT_SNAPSHOTS, parameters: FOLDER_PER_CLAIM },
  { metadata: { name: 'folders' }, parameters: FOLDER_PER_CLAIM },
  {
    metadata: { name: 'rounding' },
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
    parameters: { unit: '4Gi' },
  },
];

const provisioned = new Set<string>();

/** What the driver needs of the node, simulated or real. */
export interface StorageNode {
  /** Its pods, and when each mounted its volumes, by `performance.now()`. */
  pods(): { pod: KubeObject; mountedAt?: number }[];
  /** Makes a folder for a volume whose pods really write. */
  folderFor?(volume: string): string;
  /** Has what simulated databases write. */
  databases?: Pick<Databases, 'copy'>;
}

/** Plays a CSI driver with its provisioner and resizer. The real controllers bind, protect and release. */
export async function simulateStorage(api: Api, node: StorageNode): Promise<void> {
  const apiVersion = 'storage.k8s.io/v1';
  await api.create({ apiVersion, kind: 'CSIDriver', metadata: { name: PROVISIONER }, spec: { attachRequired: false } });
  for (const body of CLASSES) await api.create({ apiVersion, kind: 'StorageClass', provisioner: PROVISIONER, ...body });

  const lives = new Lives();
  await api.watch(CLAIM, undefined, (type, claim) => {
    const { uid, annotations } = claim.metadata;
    if (type === 'DELETED') return lives.end(uid);
    const isAsked =
      annotations?.['volume.kubernetes.io/storage-provisioner']?.endsWith(PROVISIONER) &&
      knob(claim, 'provision') !== 'never';
    if (isAsked && !claim.spec.volumeName) return lives.enter(uid, 'provisioning', () => provision(api, claim, node));
    // A resizer goes by the volume, so it also serves a claim that was bound to one by hand.
    if (!provisioned.has(claim.spec.volumeName)) return;
    const size = claim.spec.resources.requests.storage;
    if (claim.status.phase !== 'Bound' || bytes(size) <= bytes(claim.status.capacity.storage)) return;
    const situation = JSON.stringify([size, knob(claim, 'resize'), knob(claim, 'resize-ms')]);
    lives.enter(uid, situation, (pause) => grow(api, claim, node, pause));
  });
  await api.watch('PersistentVolume', undefined, (type, volume) => {
    const { metadata, spec, status } = volume;
    if (type === 'DELETED') return lives.end(metadata.uid);
    const isOurs = metadata.annotations?.['pv.kubernetes.io/provisioned-by'] === PROVISIONER;
    if (!isOurs || status.phase !== 'Released' || spec.persistentVolumeReclaimPolicy !== 'Delete') return;
    lives.enter(metadata.uid, 'released', () => reclaim(api, volume));
  });
}

/** A folder is emptied under every volume that has it. Each of the others then gets `lab/wiped`. */
async function reclaim(api: Api, { metadata, spec }: KubeObject): Promise<void> {
  const volumes = metadata.annotations['lab/folder'] ? await persist(() => api.list('PersistentVolume')) : [];
  const wiped = { metadata: { annotations: { 'lab/wiped': 'true' } } };
  for (const other of volumes.filter((one) => one.spec.hostPath?.path === spec.hostPath.path))
    await persist(() => api.patch('PersistentVolume', other.metadata.name, wiped));
  await persist(() => api.delete('PersistentVolume', metadata.name));
}

async function provision(api: Api, { metadata, spec }: KubeObject, node: StorageNode): Promise<void> {
  const { name, namespace, uid } = metadata;
  const storageClass = await persist(() => api.get('StorageClass', spec.storageClassName));
  const snapshot = spec.dataSource && (await persist(() => api.get(SNAPSHOT, spec.dataSource.name, namespace)));
  if (snapshot) await copyFolder(node, `snapshot-${snapshot.metadata.uid}`, `pvc-${uid}`);
  // A class that binds with its first pod makes the volume in that pod's zone. The others reach every node.
  const zone = NODES[metadata.annotations['volume.kubernetes.io/selected-node']];
  const pattern = storageClass?.parameters?.folder;
  const folder = pattern && `${namespace}/${pattern.replace('CLAIM', name)}`;
  const path = node.folderFor?.(folder ?? `pvc-${uid}`) ?? (folder && `/share/${folder}`);
  const annotations = {
    'pv.kubernetes.io/provisioned-by': PROVISIONER,
    'lab/from-snapshot': snapshot?.metadata.name,
    'lab/folder': folder,
  };
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `pvc-${uid}`, annotations },
    spec: {
      capacity: { storage: roundedUp(spec.resources.requests.storage, storageClass?.parameters?.unit) },
      nodeAffinity: zone && {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }] },
      },
      accessModes: spec.accessModes,
      volumeMode: spec.volumeMode,
      storageClassName: spec.storageClassName,
      persistentVolumeReclaimPolicy: storageClass?.reclaimPolicy,
      claimRef: { apiVersion: 'v1', kind: CLAIM, name, namespace, uid },
      ...(path
        ? { hostPath: { path } }
        : { csi: { driver: PROVISIONER, volumeHandle: uid, volumeAttributes: storageClass?.parameters } }),
    },
  };
  provisioned.add(volume.metadata.name);
  await persist(() => api.create(volume));
}

/** A snapshot of a folder is a copy of it, so it is whole only while nothing writes there. */
export async function copyFolder(
  { folderFor, databases }: Omit<StorageNode, 'pods'>,
  from: string,
  to: string,
): Promise<void> {
  databases?.copy(from, to);
  if (folderFor) await outputOf('cp', ['-a', `${folderFor(from)}/.`, folderFor(to)]);
}

async function grow(api: Api, claim: KubeObject, node: StorageNode, pause: Pause): Promise<void> {
  const { name, namespace, uid } = claim.metadata;
  const { parameters } = (await persist(() => api.get('StorageClass', claim.spec.storageClassName))) ?? {};
  const size = { storage: roundedUp(claim.spec.resources.requests.storage, parameters?.unit) };
  const report = (status: object): Promise<unknown> =>
    persist(() => api.patchStatus(CLAIM, name, status, namespace, uid));
  const progress = (stage: string, ...conditions: object[]): Promise<unknown> =>
    report({
      allocatedResources: size,
      allocatedResourceStatuses: { storage: stage },
      conditions: conditions.map((condition) => ({ status: 'True', lastTransitionTime: now(), ...condition })),
    });

  await progress('ControllerResizeInProgress', { type: 'Resizing' });
  if (knob(claim, 'resize') === 'never') return;
  await pause(numberKnob(claim, 'resize-ms', 100));
  if (knob(claim, 'resize') === 'infeasible' || bytes(size.storage) > bytes(knob(claim, 'resize-limit') ?? '1Ei')) {
    const message = `the storage backend cannot grow this volume to ${size.storage}`;
    warn(api, 'external-resizer', CLAIM, claim, 'VolumeResizeFailed', message);
    await progress('ControllerResizeInfeasible', { type: 'Resizing' }, { type: 'ControllerResizeError', message });
    return;
  }

  const volume = await persist(() =>
    api.patch('PersistentVolume', claim.spec.volumeName, { spec: { capacity: size } }),
  );
  const mountedAfter = volume?.spec.csi?.volumeAttributes?.resize === 'offline' ? performance.now() : 0;
  const message = 'Waiting for user to (re-)start a pod to finish file system resize of volume on node.';
  await progress('NodeResizePending', { type: 'FileSystemResizePending', message });
  do await pause(50);
  while (!node.pods().some(({ pod, mountedAt = 0 }) => mountedAt > mountedAfter && mounts(pod, claim)));
  await report({ capacity: size, allocatedResourceStatuses: null, conditions: null });
}

function mounts(pod: KubeObject, { metadata }: KubeObject): boolean {
  const isClaim = (volume: KubeObject): boolean => volume.persistentVolumeClaim?.claimName === metadata.name;
  return pod.metadata.namespace === metadata.namespace && pod.spec.volumes?.some(isClaim);
}

function roundedUp(size: string, unit: string | undefined): string {
  return unit ? `${(Math.ceil(bytes(size) / bytes(unit)) * bytes(unit)) / 2 ** 30}Gi` : size;
}

function bytes(quantity: string): number {
  const [, digits, prefix, binary] = quantity.match(/^(.*?)(?:([mkKMGTPE])(i?))?$/) ?? [];
  const power = prefix === 'm' ? -1 : 'KMGTPE'.indexOf(prefix?.toUpperCase() ?? '-') + 1;
  return Number(digits) * (binary ? 1024 : 1000) ** power;
}
