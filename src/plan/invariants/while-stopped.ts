import type { Problem } from '../../base/problem.js';
import { jsonEqual } from '../../kube/json.js';
import { keyOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { checksOf, type FieldPath, type Gate, type Step } from '../model.js';
import { breachAt } from './breach.js';
import { inCluster, type StepGraph } from './graph.js';

const REPLICAS = ['spec', 'replicas'];

/** A while-stopped Job lies between a pods-gone gate and the restart, and nothing starts a pod in between. */
export function unsafeStoppedJobs(graph: StepGraph): Problem[] {
  const gates = graph.indexBy((step) => (step.gate?.essential ? emptiedBy(step.gate, step.cluster) : []));
  return graph.steps.flatMap((job) =>
    stoppedFor(job).flatMap((workload) => {
      const key = inCluster(job.cluster, workload);
      const gone = gates.get(key)?.findLast((step) => graph.follows(job, step, 'open'));
      if (!gone) return breachAt(job, `starts a Job without waiting until the pods of ${workload} are gone`);
      if (!emptiedBy(job.guard, job.cluster).includes(key)) {
        return breachAt(job, `starts a Job with no guard that the pods of ${workload} stay gone`);
      }
      return earlyStarts(graph, graph.stepsOn(job.cluster, workload), gone, job);
    }),
  );
}

function earlyStarts(graph: StepGraph, steps: Step[], gone: Step, job: Step): Problem[] {
  const restarts = steps.filter((step) => startsPods(step) && !graph.follows(gone, step));
  const isAfterwards = (step: Step): boolean =>
    (restarts.length > 0 ? restarts : [job]).some((end) => graph.follows(step, end));
  return [
    ...restarts
      .filter((step) => !graph.follows(step, job))
      .map((step) => breachAt(step, `restarts the workload without waiting for the Job of step "${job.id}"`)),
    ...steps
      .filter((step) => step.action?.type === 'apply' && !namesReplicas(step.action.keepLive) && !isAfterwards(step))
      .map((step) => breachAt(step, 'applies to a stopped workload without keeping its live replica count')),
  ];
}

function stoppedFor({ before = [] }: Step): string[] {
  return before.flatMap((entry) =>
    entry.type === 'receipt' && entry.receipt.outcome === 'started' ? Object.keys(entry.receipt.stopped ?? {}) : [],
  );
}

/** The workloads of which the gate wants no pod. */
function emptiedBy(gate: Gate | undefined, cluster: string): string[] {
  return checksOf(gate).flatMap((check) => {
    const query = check.type === 'pods-gone' ? gate?.queries[check.query ?? 'self'] : undefined;
    return query?.names?.map((name) => inCluster(query.cluster ?? cluster, keyOf({ ...query, name }))) ?? [];
  });
}

export function startsPods({ action, precondition }: Step): boolean {
  // A scale-down also writes a count, but only to a set whose members are seen to run.
  if (checksOf(precondition).some((check) => check.type === 'peers-ready' && check.peers.length > 0)) return false;
  return action?.type === 'patch' && (Number(valueAt(action.patch, REPLICAS)) > 0 || namesReplicas(action.fromHold));
}

function namesReplicas(paths: FieldPath[] = []): boolean {
  return paths.some((path) => jsonEqual(path, REPLICAS));
}
