import { posix } from 'node:path';
import { canonicalJson, jsonEqual } from './json.js';
import { isKind, Kinds, type PersistentVolume } from './kinds.js';
import type { KubeObject } from './object.js';
import { valueAt } from './path.js';

const SIZES = [
  ['status', 'restoreSize'],
  ['status', 'capacity', 'storage'],
  ['spec', 'capacity', 'storage'],
  ['spec', 'resources', 'requests', 'storage'],
];

/** The real size of a claim, a volume or a snapshot, or else the size that it asks for. */
export function sizeOf(object: KubeObject): string | undefined {
  const size = isStorage(object) && SIZES.map((path) => valueAt(object, path)).find(Boolean);
  return size ? String(size) : undefined;
}

export function isStorage(object: KubeObject): boolean {
  return isKind(object, Kinds.Claim, Kinds.Volume, Kinds.Snapshot);
}

/** Where a volume's data is. A disk is the folder `/` of itself. */
interface StorageFolder {
  store: string;
  folder: string;
}

const NO_SOURCE =
  /^(accessModes|capacity|claimRef|mountOptions|nodeAffinity|persistentVolumeReclaimPolicy|storageClassName|volume(Mode|AttributesClassName))$/;

/**
 * The other volumes whose data would be destroyed with this one's. A driver may name a folder after its PVC, and then
 * gives a later PVC of that name the same folder.
 */
export function volumesSharing(volume: PersistentVolume, among: PersistentVolume[]): PersistentVolume[] {
  const own = placeOf(volume);
  return among.filter((other) => {
    const { store, folder } = placeOf(other);
    const isInside = store === own.store && `${folder}/`.startsWith(own.folder.replace(/\/?$/, '/'));
    return isInside && other.metadata.name !== volume.metadata.name && !areOnOtherNodes(volume, other);
  });
}

function placeOf({ spec = {} }: PersistentVolume): StorageFolder {
  const { hostPath, local, nfs, csi } = spec;
  const at = (folder: string | undefined, ...store: unknown[]): StorageFolder => ({
    store: canonicalJson(store),
    folder: posix.resolve('/', folder ?? ''),
  });
  if (hostPath ?? local) return at((hostPath ?? local)?.path, 'node');
  if (nfs) return at(nfs.path, nfs.server);
  if (!csi) return at('', ...Object.entries(spec).filter(([field]) => !NO_SOURCE.test(field)));
  // The drivers for NFS and SMB put the volume's own name in its handle, so only their attributes show the folder.
  const attributes = new Map(
    Object.entries(csi.volumeAttributes ?? {}).map(([key, value]) => [key.toLowerCase(), value]),
  );
  const [server, folder] = [attributes.get('server') ?? attributes.get('source'), attributes.get('subdir')];
  return server && folder
    ? at(`${attributes.get('share') ?? ''}/${folder}`, server)
    : at('', csi.driver, csi.volumeHandle);
}

function areOnOtherNodes(...volumes: [PersistentVolume, PersistentVolume]): boolean {
  const [one, other] = volumes.map(({ spec }) => (spec?.hostPath ?? spec?.local) && spec.nodeAffinity);
  return one !== undefined && other !== undefined && !jsonEqual(one, other);
}

export function isRetained({ spec }: PersistentVolume): boolean {
  return (spec?.persistentVolumeReclaimPolicy ?? 'Retain') === 'Retain';
}
