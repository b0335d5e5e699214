// Who had which volume, and when, as the node saw it. It is kept for pods that have the annotation lab/history,
// and for those that copy a volume.
import type { Api, KubeObject } from '../api.js';
import { persist } from './cluster-notes.js';

/** One claim in one container, from the pod's start to its end. Times are on the node's clock. */
export interface Mounting {
  pod: { name: string; namespace: string; uid: string; app: string; isJob: boolean };
  image: string;
  /** As the container got them at its start, with values from Secrets. */
  variables: Record<string, string>;
  claim: string;
  volume: string;
  mountPath: string;
  subPath: string;
  readOnly: boolean;
  from: number;
  until?: number;
  exitCode?: number;
}

export class VolumeHistory {
  private readonly mountings: Mounting[] = [];

  in(namespaces: string[]): Mounting[] {
    return this.mountings.filter(({ pod }) => namespaces.includes(pod.namespace));
  }

  async mount(api: Api, { metadata, spec }: KubeObject): Promise<void> {
    const { name, namespace, uid, labels } = metadata;
    const pod = { name, namespace, uid, app: labels.app ?? 'copier', isJob: spec.restartPolicy !== 'Always' };
    const found: Omit<Mounting, 'from'>[] = [];
    for (const container of spec.containers) {
      const [{ image, volumeMounts = [] }, variables] = [container, await variablesOf(api, namespace, container)];
      for (const { name: volumeName, mountPath, subPath = '', readOnly = false } of volumeMounts) {
        const { claim, volume } = await claimOf(api, { metadata, spec }, volumeName);
        if (volume) found.push({ pod, image, variables, claim, volume, mountPath, subPath, readOnly });
      }
    }
    this.mountings.push(...found.map((mounting) => ({ ...mounting, from: performance.now() })));
  }

  unmount(uid: string, exitCode?: number): void {
    for (const mounting of this.mountings.filter(({ pod, until }) => pod.uid === uid && !until))
      Object.assign(mounting, { until: performance.now(), exitCode });
  }
}

/** With the values of Secrets. */
export async function variablesOf(
  api: Api,
  namespace: string,
  { env = [] }: KubeObject,
): Promise<Record<string, string>> {
  const variables: Record<string, string> = {};
  for (const { name, value, valueFrom } of env) {
    const source = valueFrom?.secretKeyRef;
    const secret = source && (await persist(() => api.get('Secret', source.name, namespace)));
    variables[name] = source ? atob(secret?.data?.[source.key] ?? '') : value;
  }
  return variables;
}

async function claimOf(
  api: Api,
  { metadata, spec }: KubeObject,
  name: string,
): Promise<{ claim?: string; volume?: string }> {
  const claim = spec.volumes.find((one) => one.name === name)?.persistentVolumeClaim?.claimName;
  const bound = claim && (await persist(() => api.get('PersistentVolumeClaim', claim, metadata.namespace)));
  return { claim, volume: bound?.spec.volumeName };
}

/** The volume that the pod's first container has at this path. */
export async function volumeAt(api: Api, pod: KubeObject, path: string): Promise<string | undefined> {
  const mount = pod.spec.containers[0].volumeMounts?.find(({ mountPath }) => mountPath === path);
  return mount && (await claimOf(api, pod, mount.name)).volume;
}
