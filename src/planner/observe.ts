import { judge } from '../gates/judge.js';
import type { Observed, Verdict } from '../gates/verdict.js';
import type { KubeObject } from '../kube/object.js';
import { selects } from '../kube/selector.js';
import type { Gate, Query } from '../plan/model.js';
import { Unreadable, type World } from './world.js';

/** Judges a gate once, on the cluster as it is now. What cannot be read never opens it. */
export async function judgeNow(world: World, gate: Gate): Promise<Verdict> {
  const observed: Observed = {};
  for (const [name, query] of Object.entries(gate.queries)) {
    const found = await answer(world, query);
    if (found instanceof Unreadable)
      return { state: 'waiting', sees: `cannot read its ${query.kind}s: ${found.reason}` };
    observed[name] = found;
  }
  const verdict = judge(gate, observed, Number.POSITIVE_INFINITY);
  return { ...verdict, sees: world.redact(verdict.sees) };
}

/** Whether an object's own status looks well. It costs no request, and so cannot see pods that are still terminating. */
export function looksReady(gate: Gate, live: KubeObject): boolean {
  const nothing = Object.fromEntries(Object.keys(gate.queries).map((name) => [name, []]));
  return judge(gate, { ...nothing, self: [live] }, Number.POSITIVE_INFINITY).state === 'open';
}

async function answer(
  world: World,
  { apiVersion, kind, namespace, names, selector, cluster }: Query,
): Promise<KubeObject[] | Unreadable> {
  if (names?.length === 1) {
    const found = await world.get({ apiVersion, kind, namespace, name: String(names[0]) }, cluster);
    return found instanceof Unreadable ? found : found ? [found] : [];
  }
  const all = await world.list({ apiVersion, kind }, namespace, cluster);
  if (all instanceof Unreadable) return all;
  return all.filter(
    ({ metadata }) => (names?.includes(metadata.name) ?? true) && selects(selector ?? {}, metadata.labels),
  );
}
