import { randomUUID } from 'node:crypto';
import type { Api, KubeObject } from './api.js';
import { eventually } from './eventually.js';

export interface PodEvent {
  type: 'added' | 'deleted';
  name: string;
  uid: string;
  pod: KubeObject;
}

/** A name prefix, a pattern for the name, or a test of the pod as it was first seen. */
export type PodFilter = string | RegExp | ((pod: KubeObject) => boolean);

export interface PodRecorder {
  /** Everything up to this call, in the server's order. Pods that were there at the start come first, as added. */
  history(): Promise<PodEvent[]>;
  /** Whether a pod of each set existed at one time. Throws if a set is empty, since "never" would then prove nothing. */
  overlapped(first: PodFilter, second: PodFilter): Promise<boolean>;
  stop(): void;
}

export async function recordPods(api: Api, namespace: string): Promise<PodRecorder> {
  const events: PodEvent[] = [];
  const markersSeen = new Set<string>();
  // One watch keeps order. It spans all namespaces so as to see the marker pod, which must not disturb the test's.
  const watch = await api.watch('Pod', undefined, (type, pod) => {
    const { name, uid, namespace: home } = pod.metadata;
    if (home === 'kube-system') markersSeen.add(name);
    if (home === namespace && type !== 'MODIFIED') {
      events.push({ type: type === 'ADDED' ? 'added' : 'deleted', name, uid, pod });
    }
  });

  async function history(): Promise<PodEvent[]> {
    const name = `marker-${randomUUID()}`;
    const spec = { schedulerName: 'none', containers: [{ name: 'marker', image: 'marker' }] };
    await api.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: 'kube-system' }, spec });
    await eventually(() => markersSeen.has(name), { intervalMs: 5 });
    await api.delete('Pod', name, 'kube-system');
    return [...events];
  }
  return { history, overlapped: async (first, second) => overlap(await history(), first, second), stop: watch.stop };
}

function overlap(history: PodEvent[], first: PodFilter, second: PodFilter): boolean {
  const [firsts, seconds] = [uidsMatching(history, first), uidsMatching(history, second)];
  const existing = new Set<string>();
  for (const { type, uid } of history) {
    if (type === 'deleted') {
      existing.delete(uid);
      continue;
    }
    const meets = (own: string[], others: string[]): boolean =>
      own.includes(uid) && others.some((other) => existing.has(other));
    if (meets(firsts, seconds) || meets(seconds, firsts)) return true;
    existing.add(uid);
  }
  return false;
}

function uidsMatching(history: PodEvent[], filter: PodFilter): string[] {
  const added = history.filter(({ type }) => type === 'added');
  const matching = added.filter(({ name, pod }) => {
    if (typeof filter === 'function') return filter(pod);
    return typeof filter === 'string' ? name.startsWith(filter) : filter.test(name);
  });
  if (matching.length === 0)
    throw new Error(`No pod matches ${filter}, of: ${added.map(({ name }) => name).join(', ')}`);
  return matching.map(({ uid }) => uid);
}
