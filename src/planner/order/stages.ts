// Order in stages: Argo CD's sync waves, and the phases of hooks. Each stage is ready before the next one starts.
import { groupBy } from '../../base/grouping.js';
import { PHASES, type Phase } from '../../kube/hooks.js';
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { describeRef } from '../../kube/object.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { isHookJob, scopeOf } from '../objects/hooks.js';
import { rolloutGate } from '../objects/readiness.js';
import { step } from '../procedure/procedure.js';
import { compileWait } from '../steps/compile.js';
import { type Anchors, edgesBetween, type Graph, joinGroups } from '../steps/graph.js';
import { merged, type OrderFacts, type Ordering, waitForUnchanged } from './ordering.js';

/** Stages are sorted by `rank`, part by part. */
interface Stage {
  name: string;
  rank: (number | string)[];
}

interface Chain {
  name: string;
  declaredBy: string;
  objects: Desired[];
  stageOf(one: Desired): Stage;
  /** A wait that the next stage needs in place of this object's own gate. */
  lenientWait?(one: Desired): (Ordering & { id: string }) | undefined;
}

function phaseOf({ hookPhases }: OrderFacts, { key, annotations: { hook } }: Desired): Phase {
  return hookPhases.get(key) ?? PHASES.find((phase) => phase === hook?.install || phase === hook?.upgrade) ?? 'sync';
}

/** A template runs in the stage of the object that it names. */
const hasOwnStage = ({ annotations }: Desired): boolean => !annotations.template;

export async function orderWaves(facts: OrderFacts, graph: Graph): Promise<Ordering> {
  const all = [...facts.desired.values()];
  if (all.every(({ annotations }) => annotations.wave === 0)) return {};
  const chains = [...groupBy(all, ({ application }) => application)].map(([application, own]) =>
    orderChain(facts, graph.anchors, {
      name: application ? `waves of ${application.ref.name}` : 'waves',
      declaredBy: 'sync wave',
      objects: own.filter((one) => phaseOf(facts, one) === 'sync' && hasOwnStage(one)),
      stageOf: ({ annotations: { wave } }) => ({ name: `sync wave ${wave}`, rank: [wave] }),
    }),
  );
  return merged(await Promise.all(chains));
}

export async function orderHooks(facts: OrderFacts, graph: Graph): Promise<Ordering> {
  const hooks = [...facts.desired.values()].filter(
    ({ key, annotations }) => annotations.hook && graph.anchors.has(key),
  );
  const orderings: Ordering[] = [];
  for (const [release, hook] of new Map(hooks.map((one) => [one.release, one]))) {
    // The target's own hooks span every release, and so may meet the waits of an earlier chain.
    const anchors = new Map([...graph.anchors, ...merged(orderings).anchors]);
    const ordering = await orderChain(facts, anchors, {
      name: `hooks of ${release?.name ?? 'the target'}`,
      declaredBy: 'hook',
      objects: scopeOf(facts, hook).filter(
        (one) => hasOwnStage(one) && (!one.annotations.hook || one.release === release),
      ),
      stageOf: (one) => hookStage(one, phaseOf(facts, one), release?.name),
      lenientWait: (one) =>
        hasPostInstallHook(facts, hooks, one) ? waitUnlessUnready(facts, one, anchors.get(one.key)) : undefined,
    });
    orderings.push(ordering);
  }
  return merged(orderings);
}

function hasPostInstallHook({ hookPhases }: OrderFacts, hooks: Desired[], { release }: Desired): boolean {
  return hooks.some(
    ({ key, annotations: { hook }, ...one }) =>
      one.release === release && hook?.runsAlone && hook.install === 'post' && hookPhases.get(key) === 'post',
  );
}

/** Helm runs a post-install hook without waiting, so the first pods of a workload may need it to become ready. */
function waitUnlessUnready(
  { changes, state, reader }: Facts,
  { key, ref, manifest, annotations }: Desired,
  own: Anchors | undefined,
): (Ordering & { id: string }) | undefined {
  const live: Workload | undefined = reader.live(ref);
  const isInstall =
    changes.get(key)?.action === 'create' || (state.inventory.get(key)?.owed && !live?.status?.readyReplicas);
  const hasPlainGate = annotations.wait && !annotations.hook && !annotations.readyWhen;
  if (!own || !isInstall || !hasPlainGate || !isKind(ref, ...WORKLOAD_KINDS)) return undefined;
  const gate = {
    ...rolloutGate(ref, manifest),
    wants: 'ready, or else running for a minute, as it may need the hook',
    orUnreadySeconds: 60,
    timeoutSeconds: annotations.timeoutSeconds,
  };
  const wait = compileWait(step('started', ref, { title: `Wait for ${describeRef(ref)} to start`, gate }));
  const edges = edgesBetween([wait.id], own.written, { until: 'written', reason: 'it makes those pods' });
  return { id: wait.id, steps: [wait], edges };
}

function hookStage(one: Desired, phase: Phase, release: string | undefined): Stage {
  if (phase === 'sync') return { name: release ? `the release ${release}` : 'what is no hook', rank: [1] };
  const { weight = 0, runsAlone } = one.annotations.hook ?? {};
  const turn = runsAlone && isHookJob(one) ? one.ref.name : '';
  return { name: `the ${phase} hooks of weight ${weight}`, rank: [PHASES.indexOf(phase), weight, turn] };
}

async function orderChain(facts: Facts, anchors: Graph['anchors'], chain: Chain): Promise<Ordering> {
  const { declaredBy } = chain;
  // What lives in a namespace, or is of a CRD's kind, could never come before it.
  const staged = chain.objects.filter(({ ref }) => !isKind(ref, Kinds.Namespace, Kinds.Crd));
  const stages = [...groupBy(staged, (one) => chain.stageOf(one).rank.join(' ')).values()]
    .map((members) => ({ ...chain.stageOf(members[0] as Desired), members }))
    .sort(byRank);
  const lastChanging = stages.findLastIndex(({ members }) => members.some(({ key }) => anchors.has(key)));

  const orderings: Ordering[] = [];
  let previous = { steps: [] as string[], name: '' };
  for (const [index, { name, members }] of stages.slice(0, lastChanging + 1).entries()) {
    const unchanged = index < lastChanging ? members.filter((one) => !anchors.has(one.key) && !isHookJob(one)) : [];
    const waits = merged(await Promise.all(unchanged.map(async (one) => (await waitForUnchanged(facts, one)) ?? {})));
    const anchorsOf = ({ key }: Desired): Anchors | undefined => anchors.get(key) ?? waits.anchors.get(key);
    const own = members.flatMap((one) => anchorsOf(one) ?? []);
    if (own.length === 0) continue;
    const starts = own.flatMap(({ first }) => first);
    const link = { name: `${chain.name} ${index}`, reason: `${previous.name} must be ready`, declaredBy };
    orderings.push(waits, joinGroups(starts, previous.steps, link));
    const ends = members.map((one) => {
      const lenient = index < lastChanging ? chain.lenientWait?.(one) : undefined;
      if (lenient) orderings.push(lenient);
      return lenient ? [lenient.id] : (anchorsOf(one)?.last ?? []);
    });
    previous = { steps: ends.flat(), name };
  }
  return merged(orderings);
}

function byRank({ rank: left }: Stage, { rank: right }: Stage): number {
  const index = left.findIndex((part, at) => part !== right[at]);
  return (left[index] ?? 0) < (right[index] ?? 0) ? -1 : 1;
}
