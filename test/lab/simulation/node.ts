import { createServer } from 'node:https';
import type { Api, KubeObject } from '../api.js';
import type { Endpoint } from '../descriptor.js';
import { listen } from '../ports.js';
import { Attachments } from './attachments.js';
import { knob, now } from './cluster-notes.js';
import type { Databases } from './databases.js';
import { Lives } from './lives.js';
import { PodLife } from './pod-life.js';
import type { VolumeHistory } from './volume-history.js';

export const ZONE = 'topology.kubernetes.io/zone';
/** By the name of each node, its zone. */
export const NODES = { 'node-1': 'a', 'node-2': 'b', 'node-3': 'c' };

/** Registers the nodes and plays their kubelets. Returns the pods that are on them, by uid. */
export async function simulateNodes(
  api: Api,
  endpoint: Endpoint,
  history: VolumeHistory,
  databases: Databases,
): Promise<Map<string, PodLife>> {
  const pods = new Map<string, PodLife>();
  const lives = new Lives();
  const attachments = await Attachments.of(api);
  let addresses = 0;
  await api.watch('Pod', undefined, (type, pod) => {
    const { uid, deletionTimestamp } = pod.metadata;
    if (!(pod.spec.nodeName in NODES)) return;
    if (type === 'DELETED') {
      pods.delete(uid);
      attachments.detach(uid);
      history.unmount(uid);
      databases.stop(uid);
      return lives.end(uid);
    }
    if (['Succeeded', 'Failed'].includes(pod.status.phase)) attachments.detach(uid);
    const life = pods.get(uid) ?? new PodLife(api, pod, podAddress(addresses++), history, databases, attachments);
    pods.set(uid, life);
    // The watch lags behind our own writes of the status.
    life.pod = { ...pod, status: life.pod.status };
    if (deletionTimestamp)
      return lives.enter(uid, `stopping ${knob(pod, 'stop-ms')}`, (pause) => life.terminate(pause));
    const images = pod.spec.containers.map(({ image }: KubeObject) => image);
    const knobs = ['start-ms', 'run-ms', 'exit-code', 'never-ready'].map((name) => knob(pod, name));
    lives.enter(uid, JSON.stringify([images, knobs]), (pause) => life.run(pause));
  });
  const port = await serveLogs(endpoint, pods);
  await Promise.all(Object.keys(NODES).map((name) => register(api, name, port)));
  return pods;
}

function podAddress(index: number): string {
  return `10.244.${Math.floor(index / 250) % 256}.${(index % 250) + 1}`;
}

async function register(api: Api, name: string, kubeletPort: number): Promise<void> {
  const room = { cpu: '100000', memory: '1000Ti', 'ephemeral-storage': '1000Ti', pods: '20000' };
  await api.create({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, [ZONE]: NODES[name], 'kubernetes.io/os': 'linux' } },
    status: {
      capacity: room,
      allocatable: room,
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
      conditions: [
        { type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: now(), lastTransitionTime: now() },
      ],
    },
  });
  // Admission taints every new node as not ready.
  await api.patch('Node', name, { spec: { taints: null } });

  const renew = (): Promise<unknown> =>
    api
      .apply({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { name, namespace: 'kube-node-lease' },
        spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: now().replace('Z', '.000000Z') },
      })
      .catch(() => {});
  await renew();
  setInterval(renew, 5000);
}

/** The API server answers `pods/log` by asking the kubelet for /containerLogs/NAMESPACE/POD/CONTAINER. */
function serveLogs({ cert, key }: Endpoint, pods: Map<string, PodLife>): Promise<number> {
  const server = createServer({ cert, key }, (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://node');
    const [, route, namespace, name, container] = pathname.split('/');
    const pod = [...pods.values()]
      .map((life) => life.pod)
      .find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
    if (route !== 'containerLogs' || !pod) return void response.writeHead(404).end(`pod "${name}" does not exist`);

    const { containerStatuses = [], initContainerStatuses = [] } = pod.status;
    const status = [...containerStatuses, ...initContainerStatuses].find((each) => each.name === container);
    const ranBefore = status?.lastState?.terminated;
    const subject = `container "${container}" in pod "${name}"`;
    if (searchParams.get('previous') === 'true' && !ranBefore) {
      return void response.writeHead(400).end(`previous terminated ${subject} not found`);
    }
    if (!status || (status.state.waiting && !ranBefore)) {
      return void response.writeHead(400).end(`${subject} is waiting to start: ${status?.state.waiting.reason}`);
    }
    const lines = knob(pod, 'log')?.replace(/\n$/, '').split('\n') ?? [];
    const tail = lines.slice(Math.max(0, lines.length - Number(searchParams.get('tailLines') ?? lines.length)));
    response.end(tail.map((line) => `${line}\n`).join(''));
  });
  return listen(server);
}
