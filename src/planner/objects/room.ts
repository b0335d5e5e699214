// Deletes come last, unless a new object needs what an old one holds: a port of the nodes, or its share of a quota.
import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds, type Pod, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { belongsTo, mayBeRunning, podTemplateOf } from '../../kube/pods.js';
import { exclusivePortsOf } from '../../kube/ports.js';
import { parseQuantity } from '../../kube/quantity.js';
import { objectUsage, podUsage, type Quota, sum } from '../../kube/quotas.js';
import { isStorage } from '../../kube/volumes.js';
import { type Facts, objectAfterwards } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';

/** An object that the plan changes, as it is and as it will be. */
interface Transition {
  ref: ObjectRef;
  before?: KubeObject;
  after?: KubeObject;
}

/** `taker` cannot have `what` until `holder` has given it up. With no holder, nothing in this plan frees it. */
export interface Contention {
  taker: ObjectRef;
  holder?: ObjectRef;
  what: string;
}

export async function contentionsIn(facts: Facts): Promise<Contention[]> {
  const transitions = [...facts.changes.values()].flatMap(({ object: ref, cluster }) =>
    cluster ? [] : { ref, before: facts.reader.live(ref), after: objectAfterwards(facts, ref) },
  );
  const namespaced = groupBy(transitions, ({ ref }) => ref.namespace ?? []);
  const ofQuotas = await Promise.all([...namespaced].map(([namespace, some]) => overQuotas(facts, namespace, some)));
  return [...overPorts(transitions), ...ofQuotas.flat()];
}

function overPorts(transitions: Transition[]): Contention[] {
  const only = (one?: KubeObject, other?: KubeObject): string[] =>
    (one ? exclusivePortsOf(one) : []).filter((port) => !other || !exclusivePortsOf(other).includes(port));
  const givingUp = groupBy(transitions, ({ before, after }) => only(before, after));
  return transitions.flatMap(({ ref: taker, before, after }) =>
    only(after, before).flatMap((port) =>
      (givingUp.get(port) ?? []).map(({ ref: holder }) => ({ taker, holder, what: `the ${port}` })),
    ),
  );
}

async function overQuotas(facts: Facts, namespace: string, transitions: Transition[]): Promise<Contention[]> {
  const { reader, catalog } = facts;
  // Which objects a scoped quota counts is for the server to say.
  const quotas = (orNone(await reader.list(Kinds.Quota, namespace)) as Quota[]).filter(
    ({ spec }) => !spec?.scopes && !spec?.scopeSelector,
  );
  if (quotas.length === 0) return [];
  const pods = (orNone(await reader.list(Kinds.Pod, namespace)) as Pod[]).filter(mayBeRunning);

  const growthOf = ({ ref, before, after }: Transition, resource: string): bigint => {
    const counted = (object?: KubeObject): bigint =>
      object ? objectUsage(object, catalog.find(ref)?.plural, resource) : 0n;
    if (!isKind(ref, ...WORKLOAD_KINDS)) return counted(after) - counted(before);
    const now = sum(pods.filter((pod) => belongsTo(pod, ref)).map(({ spec }) => podUsage(spec, resource)));
    const then = after ? BigInt(podCountOf(after)) * podUsage(podTemplateOf(after)?.spec, resource) : 0n;
    return counted(after) - counted(before) + then - now;
  };
  return quotas.flatMap((quota) => {
    const ref = { ...Kinds.Quota, namespace, name: quota.metadata.name };
    const { spec }: Partial<Quota> = (facts.changes.has(keyOf(ref)) ? objectAfterwards(facts, ref) : quota) ?? {};
    return Object.entries(spec?.hard ?? {}).flatMap(([resource, hard]) => {
      const [limit, used] = [parseQuantity(hard), parseQuantity(quota.status?.used?.[resource])];
      if (limit === undefined || used === undefined) return [];
      const growths = transitions.map((one) => ({ ...one, growth: growthOf(one, resource) }));
      const takers = growths.filter(({ growth }) => growth > 0n);
      const needed = used + sum(takers.map(({ growth }) => growth));
      if (needed <= limit) return [];
      // Data is never deleted ahead of what takes its place.
      const holders = growths.filter(({ growth, before }) => growth < 0n && before && !isStorage(before));
      const what = `${resource} of the quota ${quota.metadata.name}, which is limited to ${hard}`;
      const fits = needed + sum(holders.map(({ growth }) => growth)) <= limit;
      return takers.flatMap(({ ref: taker }): Contention[] =>
        fits ? holders.map(({ ref: holder }) => ({ taker, holder, what: `the ${what}` })) : [{ taker, what }],
      );
    });
  });
}

function podCountOf({ spec, status }: Workload): number {
  const pods = status?.desiredNumberScheduled ?? spec?.replicas ?? 1;
  return Number.isInteger(pods) ? pods : 0;
}

export function describeContentions(alike: Contention[]): string {
  const takers = listOf(distinct(alike.map(({ taker }) => describeRef(taker))));
  return `goes before ${takers}, which needs ${alike[0]?.what} that it holds. In between, neither serves`;
}
