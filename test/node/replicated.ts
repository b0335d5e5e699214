// The recipes of docs/, and what a client and the API server see of a replicated database while it changes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../lab/api.js';
import { merge } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';
import { DOCS } from '../manual/guides.js';
import { REGISTRY } from './images.js';

export const PATIENCE = { timeoutMs: 300_000, intervalMs: 200 };

export function recipe(name: string): KubeObject[] {
  return withLocalImages(readFileSync(join(DOCS, 'recipes', `${name}.yaml`), 'utf8'));
}

export function withLocalImages(text: string): KubeObject[] {
  return parseAllDocuments(text.replace(/(?<=image: )(registry\.example\/)?/g, `${REGISTRY}/`)).map((one) =>
    one.toJS(),
  );
}

export function withSet([set, ...rest]: KubeObject[], change: KubeObject): KubeObject[] {
  return [merge(set, change), ...rest];
}

export const NEW_TEMPLATE = { spec: { template: { metadata: { annotations: { release: '2' } } } } };

/** As it would be without gateplan's annotations and Jobs: the controller rolls it. */
export function plain(objects: KubeObject[]): KubeObject[] {
  return withSet(objects, { metadata: { annotations: null } }).filter(({ kind }) => kind !== 'Job');
}

/** Writes a new number about every 20 ms, whatever became of the last. */
export function startTraffic(s: Scenario, write: (id: number) => Promise<unknown>) {
  const acknowledged: number[] = [];
  let [isOver, last, longestPause] = [false, 0, 0];
  const running = (async () => {
    for (let id = Date.now() * 1000; !isOver; id++, await pause(20)) {
      if (
        await write(id).then(
          () => false,
          () => true,
        )
      )
        continue;
      if (acknowledged.push(id) > 1) longestPause = Math.max(longestPause, performance.now() - last);
      last = performance.now();
    }
  })();
  const writeMore = () => {
    const goal = acknowledged.length + 10;
    return s.eventually(() => acknowledged.length >= goal, PATIENCE);
  };
  const end = () => {
    isOver = true;
    return running;
  };
  s.defer(end);
  return {
    writeMore,
    async stop() {
      await writeMore();
      await end();
      return { acknowledged, longestPause: `${(longestPause / 1000).toFixed(2)} s` };
    },
  };
}

/** From now on: who leads, who is terminated while leading, and the most of these members that are down at once. */
export async function watchMembers(s: Scenario, members: string[], role: string) {
  const seen = { leaders: [] as string[], wentAsLeader: [] as string[], mostDown: 0 };
  const [down, gone] = [new Set<string>(), new Set<string>()];
  const watch = await s.api.watch('Pod', s.namespace, (_type, { metadata, status }) => {
    const { name, uid, labels, deletionTimestamp } = metadata;
    const leads = labels.role === role;
    if (leads && !deletionTimestamp && seen.leaders.at(-1) !== name) seen.leaders.push(name);
    if (leads && deletionTimestamp && !gone.has(uid)) seen.wentAsLeader.push(name);
    if (deletionTimestamp) gone.add(uid);
    if (!members.includes(name)) return;
    const isReady = status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
    if (isReady && !deletionTimestamp) down.delete(name);
    else down.add(name);
    seen.mostDown = Math.max(seen.mostDown, down.size);
  });
  s.defer(watch.stop);
  return seen;
}

export async function awaitLeader(s: Scenario, role: string, name?: string): Promise<KubeObject> {
  return s.eventually(async () => {
    const [leader, ...others] = await s.api.list('Pod', undefined, { labelSelector: `role=${role}` });
    return others.length === 0 && (!name || leader?.metadata.name === name) && leader;
  }, PATIENCE);
}
