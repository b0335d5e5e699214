import type { Api, KubeObject } from '../api.js';
import { persist } from './cluster-notes.js';

export interface Need {
  kind: 'ConfigMap' | 'Secret';
  name: string;
  key?: string;
  /** The container whose environment needs it, or else the volume. */
  container?: string;
  volume?: string;
}

/** The first ConfigMap, Secret or key that the pod cannot start without and that is not there, in a kubelet's words. */
export async function unmetNeed(api: Api, pod: KubeObject): Promise<(Need & { message: string }) | undefined> {
  const { namespace } = pod.metadata;
  for (const need of needsOf(pod)) {
    const { kind, name, key } = need;
    const found = await persist(() => api.get(kind, name, namespace));
    if (!found) return { ...need, message: `${kind.toLowerCase()} "${name}" not found` };
    if (key && !(key in (found.data ?? {}))) {
      return { ...need, message: `couldn't find key ${key} in ${kind} ${namespace}/${name}` };
    }
  }
  return undefined;
}

function needsOf({ spec }: KubeObject): Need[] {
  const needs: Need[] = [];
  const add = (kind: Need['kind'], reference: KubeObject | undefined, user: Partial<Need>): void => {
    if (!reference || reference.optional) return;
    needs.push({ kind, name: reference.name ?? reference.secretName, key: reference.key, ...user });
  };
  for (const volume of spec.volumes ?? []) {
    if (volume.name.startsWith('kube-api-access-')) continue;
    for (const source of volume.projected?.sources ?? [volume]) {
      add('ConfigMap', source.configMap, { volume: volume.name });
      add('Secret', source.secret, { volume: volume.name });
    }
  }
  for (const { name: container, env = [], envFrom = [] } of [...(spec.initContainers ?? []), ...spec.containers]) {
    for (const source of [...envFrom, ...env.map((variable: KubeObject) => variable.valueFrom ?? {})]) {
      add('ConfigMap', source.configMapRef ?? source.configMapKeyRef, { container });
      add('Secret', source.secretRef ?? source.secretKeyRef, { container });
    }
  }
  return needs;
}
