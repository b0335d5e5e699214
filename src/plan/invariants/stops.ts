// From version 2: what must hold of the Jobs that run while a workload is stopped, and of its start after them.
import { groupBy } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { mergePatched } from '../../kube/field-diff.js';
import { RECEIPT_PREFIX } from '../../kube/marks.js';
import { keyOf, nameInKey } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { mountedClaims } from '../../kube/pods.js';
import { type Check, checksOf, type ReceiptEntry, type Step } from '../model.js';
import { breachAt } from './breach.js';
import type { StepGraph } from './graph.js';
import { startsPods } from './while-stopped.js';

interface StoppedRun {
  step: Step;
  /** The key that git has for it, which the replicas of one Job share. */
  job: string;
  workloads: string[];
  /** Undefined for a Job that an earlier apply created. */
  claims?: string[];
}

export function unsafeStops(graph: StepGraph): Problem[] {
  const runs = graph.steps.flatMap((step) => runAt(graph, step) ?? []);
  const byWorkload = [...groupBy(runs, ({ workloads }) => workloads)];
  return [
    ...runs
      .filter(({ step }) => !waitsFor(step, 'job'))
      .map(({ step }) => breachAt(step, 'starts a Job on stopped data, and does not wait until it has succeeded')),
    ...byWorkload.flatMap(([workload, own]) => [...runsAtOnce(graph, own), ...startsBesideJobs(graph, workload, own)]),
    ...startsOnUnseenTemplates(graph),
    ...falseReceipts(graph, runs),
  ];
}

export function receiptsIn(entries: Step['after'] = []): ReceiptEntry[] {
  return entries.filter((entry) => entry.type === 'receipt');
}

export function waitsFor({ gate }: Step, type: Check['type']): boolean {
  return gate?.essential === true && checksOf(gate).some((check) => check.type === type);
}

function runAt(graph: StepGraph, step: Step): StoppedRun | undefined {
  const entry = receiptsIn(step.before).find(({ receipt }) => receipt.stopped);
  if (!entry) return undefined;
  const created = graph.stepsOn(step.cluster, entry.key).find(({ action }) => action?.type === 'create')?.action;
  const manifest = created?.type === 'create' && created.manifest && mergePatched(created.manifest, created.overlay);
  return {
    step,
    job: entry.receipt.replicaOf ?? entry.key,
    workloads: Object.keys(entry.receipt.stopped ?? {}),
    claims: manifest ? mountedClaims(manifest) : undefined,
  };
}

/** Different Jobs go one after the other. The replicas of one go side by side, each on claims of its own. */
function runsAtOnce(graph: StepGraph, runs: StoppedRun[]): Problem[] {
  const jobs = [...groupBy(runs, ({ job }) => job).values()];
  const overlaps = jobs.slice(1).flatMap((replicas, index) => {
    const [{ step }] = replicas as [StoppedRun];
    const earlier = jobs[index]?.find((other) => !graph.follows(step, other.step, 'open'));
    return earlier ? breachAt(step, `runs a Job on the same data as step "${earlier.step.id}", at the same time`) : [];
  });
  const twins = jobs
    .flatMap((replicas) => [...groupBy(replicas, ({ claims }) => (claims ? claims.toSorted().join() : [])).values()])
    .flatMap(([, second]) => (second ? breachAt(second.step, 'runs a Job on the same PVCs as another replica') : []));
  return [...overlaps, ...twins];
}

function startsBesideJobs(graph: StepGraph, workload: string, runs: StoppedRun[]): Problem[] {
  const createsPods = ({ action }: Step): boolean =>
    action?.type === 'create' && action.manifest !== undefined && valueAt(action.manifest, ['spec', 'replicas']) !== 0;
  const starts = graph
    .stepsOn(runs[0]?.step.cluster ?? '', workload)
    .filter((step) => startsPods(step) || createsPods(step));
  return starts.flatMap((start) => {
    const run = runs.find(({ step }) => !graph.follows(start, step, 'open'));
    return run ? breachAt(start, `starts a server before the Job of step "${run.step.id}" has succeeded`) : [];
  });
}

function startsOnUnseenTemplates(graph: StepGraph): Problem[] {
  return graph.steps.filter(startsPods).flatMap((start) => {
    const own = start.object ? graph.stepsOn(start.cluster, keyOf(start.object)) : [];
    const isSeen = own.some((step) => waitsFor(step, 'template-observed') && graph.follows(start, step, 'open'));
    return isSeen
      ? []
      : breachAt(start, 'starts a workload without waiting until its controller has seen the template');
  });
}

/** A receipt goes only on a claim that the Job mounted. That can be told of a single Job that this plan creates. */
function falseReceipts(graph: StepGraph, runs: StoppedRun[]): Problem[] {
  const mounted = new Map<string, Set<string>>();
  for (const [job, replicas] of groupBy(runs, (run) => run.job)) {
    const isWhole = replicas.every(({ claims, step }) => claims && step.object && keyOf(step.object) === job);
    if (isWhole) mounted.set(RECEIPT_PREFIX + nameInKey(job), new Set(replicas.flatMap(({ claims = [] }) => claims)));
  }
  return graph.steps.flatMap((step) => {
    const annotations =
      step.action?.type === 'patch' ? valueAt(step.action.patch, ['metadata', 'annotations']) : undefined;
    const isFalse = Object.keys(annotations ?? {}).some(
      (name) => mounted.get(name)?.has(step.object?.name ?? '') === false,
    );
    return isFalse ? breachAt(step, 'leaves a receipt on a PVC that its Job does not mount') : [];
  });
}
