// Deletes come last, unless a new object needs what an old one holds: a port of the nodes, or its share of a quota.
import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds, type Pod, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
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

/** One resource of one quota, as the plan leaves it. */
interface Limit {
  resource: string;
  free: bigint;
  what: string;
}

async function limitsIn(facts: Facts, namespace: string): Promise<Limit[]> {
  // Which objects a scoped quota counts is for the server to say.
  const quotas = (orNone(await facts.reader.list(Kinds.Quota, namespace)) as Quota[]).filter(
    ({ spec }) => !spec?.scopes && !spec?.scopeSelector,
  );
  return quotas.flatMap((quota) => {
    const ref = { ...Kinds.Quota, namespace, name: quota.metadata.name };
    const { spec }: Partial<Quota> = (facts.changes.has(keyOf(ref)) ? objectAfterwards(facts, ref) : quota) ?? {};
    return Object.entries(spec?.hard ?? {}).flatMap(([resource, hard]) => {
      const [limit, used] = [parseQuantity(hard), parseQuantity(quota.status?.used?.[resource])];
      const what = `${resource} of the quota ${quota.metadata.name}, which is limited to ${hard}`;
      return limit === undefined || used === undefined ? [] : { resource, free: limit - used, what };
    });
  });
}

async function usageIn(
  { reader }: Facts,
  namespace: string,
): Promise<(workload: ObjectRef, resource: string) => bigint> {
  const pods = (orNone(await reader.list(Kinds.Pod, namespace)) as Pod[]).filter(mayBeRunning);
  return (workload, resource) =>
    sum(pods.filter((pod) => belongsTo(pod, workload)).map(({ spec }) => podUsage(spec, resource)));
}

async function overQuotas(facts: Facts, namespace: string, transitions: Transition[]): Promise<Contention[]> {
  const limits = await limitsIn(facts, namespace);
  if (limits.length === 0) return [];
  const usageOf = await usageIn(facts, namespace);

  const growthOf = ({ ref, before, after }: Transition, resource: string): bigint => {
    const counted = (object?: KubeObject): bigint =>
      object ? objectUsage(object, facts.catalog.find(ref)?.plural, resource) : 0n;
    if (!isKind(ref, ...WORKLOAD_KINDS)) return counted(after) - counted(before);
    const then = after ? BigInt(podCountOf(after)) * podUsage(podTemplateOf(after)?.spec, resource) : 0n;
    return counted(after) - counted(before) + then - usageOf(ref, resource);
  };
  return limits.flatMap(({ resource, free, what }) => {
    const growths = transitions.map((one) => ({ ...one, growth: growthOf(one, resource) }));
    const takers = growths.filter(({ growth }) => growth > 0n);
    const needed = sum(takers.map(({ growth }) => growth));
    if (needed <= free) return [];
    // Data is never deleted ahead of what takes its place.
    const holders = growths.filter(({ growth, before }) => growth < 0n && before && !isStorage(before));
    const fits = needed + sum(holders.map(({ growth }) => growth)) <= free;
    return takers.flatMap(({ ref: taker }): Contention[] =>
      fits ? holders.map(({ ref: holder }) => ({ taker, holder, what: `the ${what}` })) : [{ taker, what }],
    );
  });
}

/** The limit that these runs of a Job, or one pod of theirs, would exceed once the pods of `stopped` have gone. */
export async function limitInTheWayOf(
  facts: Facts,
  runs: Workload[],
  stopped: ObjectRef[],
): Promise<string | undefined> {
  const [job] = runs;
  const limits = job ? await limitsIn(facts, job.metadata.namespace ?? '') : [];
  if (!job || limits.length === 0) return undefined;
  const usageOf = await usageIn(facts, job.metadata.namespace ?? '');
  const created = runs.filter((run) => !facts.reader.live(refOf(run)));
  return limits.find(({ resource, free }) => {
    const asked =
      podUsage(podTemplateOf(job)?.spec, resource) + sum(created.map((run) => objectUsage(run, 'jobs', resource)));
    return asked > 0n && asked > free + sum(stopped.map((one) => usageOf(one, resource)));
  })?.what;
}

function podCountOf({ spec, status }: Workload): number {
  const pods = status?.desiredNumberScheduled ?? spec?.replicas ?? 1;
  return Number.isInteger(pods) ? pods : 0;
}

export function describeContentions(alike: Contention[]): string {
  const takers = listOf(distinct(alike.map(({ taker }) => describeRef(taker))));
  return `goes before ${takers}, which needs ${alike[0]?.what} that it holds. In between, neither serves`;
}
