// A database's data is its data folder, also where no PVC has it: on a hostPath, a share or an emptyDir.

import { posix } from 'node:path';
import { listOf } from '../../base/wording.js';
import { volumeRefOf } from '../../kube/claims.js';
import { type InlineVolume, inlineVolumesOf, pinnedNodesOf, placeOf } from '../../kube/inline-volumes.js';
import { isKind, type PersistentVolume, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { keyOfObject } from '../../kube/object.js';
import { startsPods } from '../../kube/pods.js';
import { type Lookup, pathWithin } from '../../kube/variables.js';
import type { VersionRule } from '../versions/image-rules.js';
import { type DataMap, type Use, withUses } from './data-map.js';
import { isUsualDataFolder } from './databases.js';
import { type Mount, mountsOf } from './mounts.js';

type BothMaps = Record<'before' | 'after', DataMap>;

export interface InlineData {
  volume: InlineVolume;
  mount: Mount;
}

export function holdsDataFolder({ isDatabase, readOnly, folders, path }: Mount): boolean {
  return isDatabase && !readOnly && (folders ? folders.length > 0 : isUsualDataFolder(path));
}

export function inlineDataOf(workload: Workload, rules: VersionRule[], lookup: Lookup = () => undefined): InlineData[] {
  const volumes = isKind(workload, ...WORKLOAD_KINDS) ? inlineVolumesOf(workload) : [];
  const mounts = volumes.length > 0 ? mountsOf(workload, lookup, rules).filter(holdsDataFolder) : [];
  // A volume that is mounted inside another one hides that part of it.
  const isHidden = (outer: Mount): boolean =>
    mounts.some(
      (inner) => inner.container === outer.container && inner.path !== outer.path && pathWithin(outer.path, inner.path),
    );
  return mounts.flatMap((mount) => {
    const volume = volumes.find(({ name }) => name === mount.volume);
    return volume && !isHidden(mount) ? { volume, mount } : [];
  });
}

export const lastingDataOf = (workload: Workload, rules: VersionRule[]): InlineData[] =>
  inlineDataOf(workload, rules).filter(lasts);

/** Names the data's own folder, whichever part of the way the volume, the mount and the server's settings each give. */
export function dataFolderOf({ volume: { type, store, folder }, mount }: InlineData): string {
  return `${type} ${store} ${posix.join(folder, mount.folders?.[0] ?? mount.subPath, '.')}`;
}

export const lasts = ({ volume }: InlineData): boolean => volume.store !== undefined;

/**
 * The maps with each such folder that outlives its pod in the place of a claim, so that the rules for claims hold for it
 * too. The workload stands in as that claim's object.
 */
export function inlineMapsOf(maps: BothMaps, rules: VersionRule[]): BothMaps {
  const usesIn = (map: DataMap): Use[] =>
    [...map.objects.values()].flatMap((user) =>
      inlineDataOf(user, rules, map.get)
        .filter(lasts)
        .map(({ volume, mount }) => useOf(user, volume, mount)),
    );
  const earlier = (maps.before === maps.after ? [] : [...usesIn(maps.before), ...usesOfAliasedShares(maps)]).map(
    (use) => ({ ...use, claim: standInFor(use) }),
  );
  const formerOf = (use: Use): Use | undefined =>
    earlier.find((was) => (was.claimKey === use.claimKey || isSameFolder(was, use)) && !mayLeaveNode(was, use));
  const later = earlier.length === 0 ? [] : [...usesIn(maps.after), ...usesThroughClaims(maps.after).filter(formerOf)];
  const placed = later.map((use): Use => {
    const former = formerOf(use);
    if (former) {
      const mounts =
        former.claimKey === use.claimKey
          ? use.mounts
          : use.mounts?.map((one) => ({ ...one, folders: former.mounts?.[0]?.folders }));
      return { ...use, claimKey: former.claimKey, claim: former.claim, mounts };
    }
    const isElsewhere = earlier.some(({ claimKey }) => claimKey === use.claimKey);
    const node = isElsewhere ? ` on ${listOf(pinnedNodesOf(use.user)) || 'any node'}` : '';
    return { ...use, claimName: use.claimName + node, claimKey: use.claimKey + node };
  });
  return { before: withUses(maps.before, earlier), after: withUses(maps.after, placed) };
}

/** A subPath counts as a part of the volume's own path, since either may name the same folder. */
function useOf(user: Workload, { type, store, folder }: Omit<InlineVolume, 'name'>, mount: Mount): Use {
  const path = posix.join(folder, mount.subPath, '.');
  const folders = mount.folders?.map((one) => posix.resolve('/', pathWithin(mount.subPath, one) ?? ''));
  const claimName = `the ${type} ${type === 'nfs' ? `${store}:` : ''}${type === 'nfs' || !store ? path : 'volume'}`;
  return {
    user,
    userKey: keyOfObject(user),
    claimName,
    claimKey: `${type} ${store} ${path}`,
    isActive: startsPods(user),
    isOfNode: type === 'hostPath',
    mounts: [{ ...mount, subPath: '/', folders }],
  };
}

function standInFor({ user: { apiVersion, kind, metadata } }: Use): Use['claim'] {
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace, uid: metadata.uid } };
}

/** A first pin is taken to name the node that has the data. After that, the pods must stay among those nodes. */
function mayLeaveNode(was: Use, is: Use): boolean {
  const [from = [], to = []] = [was, is].map(({ user }) => pinnedNodesOf(user));
  return is.isOfNode === true && from.length > 0 && (to.length === 0 || to.some((node) => !from.includes(node)));
}

/** The mount and the data folder may each name a part of the way. */
function isSameFolder(was: Use, is: Use): boolean {
  const [from, to] = [was, is].map(({ claimKey, mounts }) =>
    posix.join(claimKey, mounts?.[0]?.folders?.[0] ?? '', '.'),
  );
  return from === to && [was, is].every(({ mounts }) => mounts?.[0]?.folders?.length === 1);
}

/** Two PersistentVolumes may name one folder of a share, and their PVCs then have the same data. */
function usesOfAliasedShares({ before, after }: BothMaps): Use[] {
  const [was = [], is = []] = [before, after].map((map) =>
    map.uses.flatMap((use) =>
      usesThroughClaims({ ...map, uses: [use] })
        .filter(({ claimKey, mounts }) => claimKey.startsWith('nfs ') && mounts?.some(holdsDataFolder))
        .map((folder) => ({ folder, claimKey: use.claimKey })),
    ),
  );
  return was
    .filter((one) =>
      is.some(({ folder, claimKey }) => folder.claimKey === one.folder.claimKey && claimKey !== one.claimKey),
    )
    .map(({ folder }) => folder);
}

/** The name of the first of these data folders that the pods of `user` mount too, whole or in part. */
export function sharedFolderOf(user: Workload, data: InlineData[], rules: VersionRule[]): string | undefined {
  const volumes = data.length > 0 ? inlineVolumesOf(user) : [];
  const mounted = (volumes.length > 0 ? mountsOf(user, () => undefined, rules) : []).flatMap((mount) =>
    volumes.flatMap((volume) => (volume.name === mount.volume ? useOf(user, volume, mount).claimKey : [])),
  );
  return data
    .map(({ volume, mount }) => useOf(user, volume, mount))
    .find(({ claimKey }) => mounted.some((key) => `${key}/`.startsWith(`${claimKey}/`)))?.claimName;
}

/** A PersistentVolume in git may name the very folder that the pod had described by itself. */
function usesThroughClaims({ uses, get }: DataMap): Use[] {
  return uses.flatMap(({ user, claim, mounts = [] }) => {
    const { spec }: Partial<PersistentVolume> = (claim && get(volumeRefOf(claim))) ?? {};
    const [type, source] = spec?.nfs ? ['nfs', spec.nfs] : ['hostPath', spec?.hostPath ?? spec?.local];
    // The volume's own affinity keeps the pod on its node.
    return source
      ? mounts.map((mount) => ({
          ...useOf(user, { type, ...placeOf(type, source) }, mount),
          isOfNode: type === 'hostPath' && !spec?.nodeAffinity,
        }))
      : [];
  });
}
