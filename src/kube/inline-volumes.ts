// The volumes that a pod describes by itself, with no PVC.

import { posix } from 'node:path';
import { canonicalJson } from './json.js';
import { itemsOf, type LabelSelector } from './kinds.js';
import type { KubeObject } from './object.js';
import { valueAt } from './path.js';
import { podTemplateOf } from './pods.js';
import { templateNamesOf } from './statefulsets.js';

export interface InlineVolume {
  name: string;
  /** The field that describes it, such as `hostPath`. */
  type: string;
  /** Such as a server. Absent if the volume goes with its pod. */
  store?: string;
  folder: string;
}

const IS_NO_PLACE = ['persistentVolumeClaim', 'configMap', 'secret', 'projected', 'downwardAPI', 'image'];
const GOES_WITH_POD = ['emptyDir', 'ephemeral', 'csi'];

export function inlineVolumesOf(workload: KubeObject): InlineVolume[] {
  const volumes = itemsOf(podTemplateOf(workload)?.spec?.volumes);
  return volumes.flatMap((volume) => {
    // A volume that names no type is an emptyDir.
    const [type = 'emptyDir', source] =
      Object.entries(volume).find(([field, value]) => field !== 'name' && value) ?? [];
    if (IS_NO_PLACE.some((field) => field in volume) || templateNamesOf(workload).includes(volume.name)) return [];
    return { name: volume.name, type, ...placeOf(type, source) };
  });
}

/** A PersistentVolume describes its place in the same words. */
export function placeOf(type: string, source: unknown): Pick<InlineVolume, 'store' | 'folder'> {
  const {
    path = '',
    server,
    readOnly: _readOnly,
    fsType: _fsType,
    ...rest
  } = (source ?? {}) as Record<string, unknown>;
  const folder = posix.resolve('/', String(path));
  if (GOES_WITH_POD.includes(type)) return { folder };
  return { folder, store: type === 'hostPath' ? '' : String(server ?? canonicalJson(rest as never)) };
}

const HOSTNAME = 'kubernetes.io/hostname';

/** The nodes that the workload's pods are pinned to by name. Empty if they may run anywhere. */
export function pinnedNodesOf(workload: KubeObject): string[] {
  const spec = podTemplateOf(workload)?.spec;
  const named = spec?.nodeName ?? spec?.nodeSelector?.[HOSTNAME];
  if (named) return [named];
  const terms = valueAt(spec, [
    'affinity',
    'nodeAffinity',
    'requiredDuringSchedulingIgnoredDuringExecution',
    'nodeSelectorTerms',
  ]);
  return itemsOf(terms as Record<string, LabelSelector['matchExpressions']>[])
    .flatMap(({ matchExpressions, matchFields }) => [...itemsOf(matchExpressions), ...itemsOf(matchFields)])
    .flatMap(({ key, operator, values }) =>
      operator === 'In' && [HOSTNAME, 'metadata.name'].includes(key) ? itemsOf(values) : [],
    );
}
