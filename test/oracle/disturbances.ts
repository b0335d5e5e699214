// What the world may do in the middle of an apply. It strikes as one of gateplan's writes is about to be answered.
import type { KubeObject } from '../lab/api.js';
import { type FaultProxy, type ProxiedRequest, refuse } from '../lab/fault-proxy.js';
import type { Scenario } from '../lab/scenario.js';
import type { Names } from './application.js';

export interface Scene {
  s: Scenario;
  names: Names;
  proxy: FaultProxy;
  request: ProxiedRequest;
  /** Of the story's namespaces. */
  list(kind: string): Promise<KubeObject[]>;
}

export interface Strike {
  /** The uids of what the hand has destroyed, or has started. gateplan does not answer for those. */
  destroyed?: string[];
  started?: string[];
  /** The name of the volume whose data it has destroyed. */
  volume?: string;
  /** Ends the disturbance, once the apply has ended. */
  lift?(): Promise<unknown>;
  /** No undo can start the workload while this lasts, or should. */
  barsUndo?: boolean;
}

/** Returns nothing if the cluster has nothing for it to strike. */
type Disturbance = (scene: Scene) => Promise<Strike | undefined>;

const isMember = ({ metadata }: KubeObject) => metadata.labels?.['statefulset.kubernetes.io/pod-name'];
const isWorker = ({ spec, status }: KubeObject) => spec.restartPolicy !== 'Always' && status.phase !== 'Succeeded';
const alive = (objects: KubeObject[]) => objects.filter(({ metadata }) => !metadata.deletionTimestamp);
const remove = ({ s }: Scene, kind: string, { metadata }: KubeObject) =>
  s.api.delete(kind, metadata.name, metadata.namespace, { propagationPolicy: 'Background' });

/** A copy's temporary PVC if there is one, or else a member's. */
async function someClaim({ list }: Scene): Promise<KubeObject | undefined> {
  const claims = alive(await list('PersistentVolumeClaim')).filter(({ status }) => status.phase === 'Bound');
  return [/^gateplan-new-/, /data-(db|postgres)-\d$/].flatMap((name) =>
    claims.filter(({ metadata }) => name.test(metadata.name)),
  )[0];
}

/** The user meant it, and afterwards takes away the PVC and the pods that keep the data from going. */
function lossOf(scene: Scene, { metadata, spec }: KubeObject, volume: KubeObject): Strike {
  const lift = async () => {
    const [claim] = (await scene.list('PersistentVolumeClaim')).filter(
      (one) => one.spec.volumeName === spec.volumeName,
    );
    if (!claim || claim.metadata.name.startsWith('gateplan-')) return;
    await remove(scene, 'PersistentVolumeClaim', claim);
    const mounts = (pod: KubeObject) =>
      pod.spec.volumes.some((one) => one.persistentVolumeClaim?.claimName === claim.metadata.name);
    await scene.s.eventually(async () => {
      const now = await scene.s.api.get('PersistentVolumeClaim', claim.metadata.name, claim.metadata.namespace);
      if (now?.metadata.uid !== claim.metadata.uid) return true;
      for (const pod of alive(await scene.list('Pod')).filter(mounts)) {
        destroyed.push(pod.metadata.uid);
        await remove(scene, 'Pod', pod);
      }
    });
  };
  const destroyed = [metadata.uid, volume.metadata.uid];
  return { destroyed, volume: volume.metadata.name, lift, barsUndo: !metadata.name.startsWith('gateplan-') };
}

const deleting =
  (kind: 'PersistentVolumeClaim' | 'PersistentVolume'): Disturbance =>
  async (scene) => {
    const claim = await someClaim(scene);
    const volume = claim && (await scene.s.api.get('PersistentVolume', claim.spec.volumeName));
    if (!volume) return undefined;
    await remove(scene, kind, kind === 'PersistentVolume' ? volume : claim);
    return lossOf(scene, claim, volume);
  };

export const DISTURBANCES = {
  'a pod is deleted': async (scene) => {
    const pods = alive(await scene.list('Pod'));
    const pod = pods.find(isWorker) ?? pods.find(isMember) ?? pods[0];
    return pod && remove(scene, 'Pod', pod).then(() => ({ destroyed: [pod.metadata.uid] }));
  },
  'a Job is deleted': async (scene) => {
    const job = alive(await scene.list('Job')).find(({ status }) => !status.succeeded && !status.failed);
    return job && remove(scene, 'Job', job).then(() => ({}));
  },
  'a PVC is deleted': deleting('PersistentVolumeClaim'),
  'a volume is deleted': deleting('PersistentVolume'),
  'the set is scaled up by hand': async ({ s, list }) => {
    const [[set], before, autoscalers] = await Promise.all(['StatefulSet', 'Pod', 'HorizontalPodAutoscaler'].map(list));
    if (!set || set.metadata.deletionTimestamp || autoscalers.length > 0) return undefined;
    const { metadata, spec } = set;
    const more = { spec: { replicas: spec.replicas + 1 } };
    await s.api.patch('StatefulSet', metadata.name, more, metadata.namespace, { manager: 'kubectl-scale' });
    const name = `${metadata.name}-${(spec.ordinals?.start ?? 0) + spec.replicas}`;
    const isNew = (pod: KubeObject) =>
      pod.metadata.name === name && !before.some((old) => old.metadata.uid === pod.metadata.uid);
    const pod = await s.eventually(async () => (await list('Pod')).find(isNew), { timeoutMs: 3000 }).catch(() => {});
    return { started: pod ? [pod.metadata.uid] : [], barsUndo: true };
  },
  // The nodes are shared with other stories, so a node is closed only to this story's pods, by the label that they need.
  'a node is cordoned': async ({ s, names, list }) => {
    const node = (await list('Pod')).find(isMember)?.spec.nodeName ?? 'node-1';
    const open = (value: string | null) => s.api.patch('Node', node, { metadata: { labels: { [names.pool]: value } } });
    await open(null);
    return { lift: () => open('open') };
  },
  'writes are refused': async ({ proxy, request: { method, resource } }) => {
    const isOfState = ({ name }: ProxiedRequest) => resource === 'configmaps' && name?.startsWith('gateplan-');
    proxy.on((one) => one.write && one.method === method && one.resource === resource && !isOfState(one), refuse(403));
    return { barsUndo: true };
  },
  'the disks are full': async ({ s, request }) => {
    if (request.resource !== 'jobs' || request.name?.startsWith('gateplan-pull')) return undefined;
    const annotations = { 'lab/exit-code': '1', 'lab/log': 'No space left on device' };
    const watch = await s.api.watch('Pod', request.namespace, (type, pod) => {
      if (type === 'ADDED' && isWorker(pod) && pod.spec.volumes.some((one) => one.persistentVolumeClaim))
        s.api.patch('Pod', pod.metadata.name, { metadata: { annotations } }, request.namespace).catch(() => {});
    });
    return { lift: async () => watch.stop() };
  },
} satisfies Record<string, Disturbance>;

export type DisturbanceName = keyof typeof DISTURBANCES;
