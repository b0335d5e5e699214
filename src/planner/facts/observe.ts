import { abridged } from '../../base/wording.js';
import { judge } from '../../gates/judge.js';
import { type Observed, type Verdict, waiting } from '../../gates/verdict.js';
import type { KubeObject } from '../../kube/object.js';
import { selects } from '../../kube/selector.js';
import type { Gate, Query } from '../../plan/model.js';
import { type ClusterReader, Unreadable } from './cluster-reader.js';

/** Judges a gate once, on the cluster as it is now. What cannot be read never opens it. */
export async function judgeNow(reader: ClusterReader, gate: Gate): Promise<Verdict> {
  const observed = await observeNow(reader, gate);
  if (observed instanceof Unreadable) return waiting(observed.reason);
  const verdict = judge(gate, observed, Number.POSITIVE_INFINITY);
  return { ...verdict, sees: abridged(reader.redact(verdict.sees)) };
}

export async function observeNow(reader: ClusterReader, gate: Gate): Promise<Observed | Unreadable> {
  const observed: Observed = {};
  for (const [name, query] of Object.entries(gate.queries)) {
    const found = await answer(reader, query);
    if (found instanceof Unreadable) return new Unreadable(`cannot read its ${query.kind}s: ${found.reason}`);
    observed[name] = found;
  }
  return observed;
}

/** Whether an object's own status looks well. It costs no request, and so cannot see pods that are still terminating. */
export function looksReady(gate: Gate, live: KubeObject): boolean {
  const nothing = Object.fromEntries(Object.keys(gate.queries).map((name) => [name, []]));
  return judge(gate, { ...nothing, self: [live] }, Number.POSITIVE_INFINITY).state === 'open';
}

async function answer(reader: ClusterReader, query: Query): Promise<KubeObject[] | Unreadable> {
  const { apiVersion, kind, namespace, names, selector, cluster } = query;
  if (names?.length === 1) {
    const found = await reader.get({ apiVersion, kind, namespace, name: String(names[0]) }, cluster);
    if (found instanceof Unreadable) return found;
    return found ? [found] : [];
  }
  const all = await reader.list({ apiVersion, kind }, namespace, cluster);
  if (all instanceof Unreadable) return all;
  return all.filter(
    ({ metadata }) => (names?.includes(metadata.name) ?? true) && selects(selector ?? {}, metadata.labels),
  );
}
