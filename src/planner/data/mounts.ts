// Where in a volume a container finds its data.
import { posix } from 'node:path';
import { distinct } from '../../base/grouping.js';
import { jsonEqual } from '../../kube/json.js';
import { type Container, itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { type Lookup, pathWithin, type Settings, settingsOf } from '../../kube/variables.js';
import type { VersionRule } from '../versions/image-rules.js';
import { dataFoldersOf, isDatabase } from './databases.js';

export interface Mount {
  volume: string;
  container: Container;
  settings: Settings;
  isDatabase: boolean;
  readOnly: boolean;
  /** Where the container has the volume. */
  path: string;
  /** The mounted folder, from the volume's root, `/`. A variable in it may differ from pod to pod. */
  subPath: string;
  /** Where in the volume the container's data folders are. Absent if the container names none, and empty if all are elsewhere. */
  folders?: string[];
}

/** Init containers are left out: they prepare data, and serve none. */
export function mountsOf(workload: KubeObject, lookup: Lookup, rules: VersionRule[]): Mount[] {
  const spec = podTemplateOf(workload)?.spec;
  const readOnlyVolumes = itemsOf(spec?.volumes).filter(({ persistentVolumeClaim }) => persistentVolumeClaim?.readOnly);
  return itemsOf(spec?.containers).flatMap((container) => {
    const settings = settingsOf(workload, container, lookup);
    const dataFolders = dataFoldersOf(container, settings, rules);
    const devices = itemsOf(container.volumeDevices).map(({ name, devicePath }) => ({ name, mountPath: devicePath }));
    const all: NonNullable<Container['volumeMounts']> = [...itemsOf(container.volumeMounts), ...devices];
    return all.map(({ name, mountPath, subPath, subPathExpr, readOnly }): Mount => {
      const path = posix.resolve('/', String(mountPath));
      const root = posix.resolve('/', subPath ? String(subPath) : settings.expand(String(subPathExpr ?? '')));
      const inside = dataFolders.flatMap((folder) => pathWithin(path, folder) ?? []);
      return {
        volume: name,
        container,
        settings,
        isDatabase: isDatabase(container, rules),
        readOnly: readOnly === true || readOnlyVolumes.some((volume) => volume.name === name),
        path,
        subPath: root,
        folders: dataFolders.length > 0 ? inside.map((folder) => posix.resolve(root, folder)) : undefined,
      };
    });
  });
}

/** The first mount whose data nothing would find afterwards. Both lists are of one volume. */
export function firstLostMount(before: Mount[], after: Mount[]): Mount | undefined {
  const written = before.filter(({ readOnly }) => !readOnly);
  const isFoundBy = (mount: Mount, others: Mount[]): boolean => others.some((other) => findsSameData(mount, other));
  return written.find((mount) => {
    const successors = after.filter(({ container }) => container.name === mount.container.name);
    if (successors.length > 0) return !isFoundBy(mount, successors);
    // A sidecar may go, and a container may get a new name, as long as the data is still found.
    return !(mount.folders?.length ? [mount] : written).some((one) => isFoundBy(one, after));
  });
}

/** Whether a data folder was on the volume, and all that are named afterwards lie elsewhere. */
export function leavesVolume(before: Mount, after: Mount[]): boolean {
  const named = after.filter(({ folders }) => folders !== undefined);
  return Boolean(before.folders?.length) && named.length > 0 && named.every(({ folders }) => folders?.length === 0);
}

function findsSameData(before: Mount, after: Mount): boolean {
  if (before.folders?.length && after.folders) return before.folders.every((folder) => after.folders?.includes(folder));
  const isSameMount = before.path === after.path && before.subPath === after.subPath;
  return isSameMount && jsonEqual(foldersOf(before), foldersOf(after));
}

function foldersOf({ folders, subPath }: Mount): string[] {
  return folders?.length ? folders : [subPath];
}

/** Where in one volume these mounts keep their data, such as `/16`. A folder may be named by a Secret. */
export function foldersWrittenBy(mounts: Mount[], redact: (text: string) => string): string[] {
  const written = mounts.filter(({ readOnly }) => !readOnly);
  return distinct(written.flatMap(foldersOf).map(redact)).sort();
}

/** A mount in words, such as `/data (subPath pg)`. */
export function describeMount({ path, subPath, folders }: Mount): string {
  const below = folders
    ?.filter((folder) => folder !== subPath)
    .map((folder) => posix.join(path, pathWithin(subPath, folder) ?? ''));
  const details = [
    ...(subPath === '/' ? [] : [`subPath ${subPath.slice(1)}`]),
    ...(below?.length ? [`data in ${below.join(', ')}`] : []),
    ...(folders?.length === 0 ? ['data folder outside it'] : []),
  ];
  return details.length > 0 ? `${path} (${details.join(', ')})` : path;
}
