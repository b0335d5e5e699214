// Carries out one target's plan, once it has been checked and its lock is held.

import pLimit from 'p-limit';
import { GateplanError, type Problem } from '../base/problem.js';
import { abridged } from '../base/wording.js';
import { ownerId } from '../kube/marks.js';
import { describeRef, type KubeObject, keyOf, refOf } from '../kube/object.js';
import type { StepLabel, StepResult, TargetResult } from '../plan/events.js';
import { isProbe, type Plan, type Step, type StepFailure, stagesOf, type TargetPlan } from '../plan/model.js';
import type { Run } from '../plan/target-state.js';
import type { Lease } from '../state/lease.js';
import type { Store } from '../state/store.js';
import { dueFallbacks } from './fallbacks.js';
import { Halt } from './halt.js';
import { Observer } from './observer.js';
import { plannedObjectId, plannedObjectsOf, withProbeRevealed } from './planned-objects.js';
import type { Probe } from './probe.js';
import { Recorder } from './recorder.js';
import { schedule } from './scheduler.js';
import type { Staleness } from './staleness/check.js';
import type { StepContext } from './step-context.js';
import { StepRunner } from './step-runner.js';
import { Writer } from './writer.js';

const MOST_FAILURES = 5;

export interface ExecutionSettings
  extends Pick<StepContext, 'clusters' | 'redactor' | 'wait' | 'timeoutSeconds' | 'tell' | 'commit' | 'push'> {
  concurrency: number;
  signal?: AbortSignal;
  confirmStage?(stage: { target: string; number: number; steps: StepLabel[] }): Promise<boolean>;
}

export interface Execution extends Pick<StepContext, 'target' | 'objects' | 'secrets'> {
  /** The plan of this target alone, for the journal. */
  plan: Plan;
  staleness: Staleness;
  live: Map<string, KubeObject | undefined>;
  lease: Lease;
  store: Store;
  by: string;
}

export async function execute(execution: Execution, settings: ExecutionSettings): Promise<TargetResult> {
  const { plan, target, objects, secrets, staleness, live, lease, store, by } = execution;
  const recorder = new Recorder(store, target, objects);
  await recorder.open(plan, staleness, by);
  settings.tell({
    type: 'target-started',
    target: target.name,
    digest: target.digest,
    steps: target.steps.length,
    resumed: staleness.mode === 'resume',
  });

  const halt = new Halt();
  const isHeld = ({ sequence = '', object }: Step): boolean =>
    store.state.holds.has(sequence) || (object !== undefined && store.state.holds.has(keyOf(object)));
  for (const step of target.steps.filter(isHeld)) halt.commitTo(step);
  const writer = new Writer(settings.clusters, lease, recorder, staleness.progress, live);
  const writing = { writer, recorder, limit: pLimit(settings.concurrency) };
  lease.lost.addEventListener('abort', () => halt.because('lock-lost'));
  if (staleness.mode === 'resume') await removeLeftProbes(target.steps, writing);
  const result = await runSteps(
    { target, objects, secrets, superseded: staleness.superseded, writing, halt },
    settings,
  );

  const fallback = await fallBack(target, result, { writing, lease, staleness }, settings);

  const over = new Set(result.steps.filter(isOver).map(({ id }) => id));
  try {
    await recorder.close({ outcome: outcomeForHistory(result), failures: failuresIn(result) }, over, writer.attempted);
  } catch (error) {
    const isNew = ({ code }: Problem): boolean => !result.problems.some((known) => known.code === code);
    result.problems.push(...problemsOfSaving(error).filter(isNew));
    if (result.outcome === 'succeeded') result.outcome = lease.lost.aborted ? 'lock-lost' : 'failed';
  }
  return { ...result, fallback, held: [...store.state.holds.values()].map((hold) => refOf(hold.object)) };
}

function isOver({ outcome }: StepResult): boolean {
  return outcome === 'done' || outcome === 'skipped';
}

function outcomeForHistory({ outcome }: TargetResult): Run['outcome'] {
  if (outcome === 'succeeded') return outcome;
  return outcome === 'interrupted' || outcome === 'declined' ? 'interrupted' : 'failed';
}

function problemsOfSaving(error: unknown): Problem[] {
  if (error instanceof GateplanError) return error.problems;
  const message = `The outcome could not be recorded: ${(error as Error).message}`;
  return [{ code: 'state-not-saved', message, next: 'Apply again.' }];
}

/** The journal may end before the step whose Job a kill has left, and that Job's pod would hold up the steps between. */
async function removeLeftProbes(steps: Step[], { writer, limit }: NonNullable<StepContext['writing']>): Promise<void> {
  // The runs of one template share a name.
  const probes = new Map<string, Probe>();
  for (const step of steps) {
    const probe = writer.probeOf(withProbeRevealed(step, undefined));
    if (probe?.isRequired && step.object) probes.set(plannedObjectId(step.object, step.cluster), probe);
  }
  // A run that must not be repeated is for its own step to take over.
  for (const { action, object, cluster } of steps)
    if (isProbe(action) && action.once && object) probes.delete(plannedObjectId(object, cluster));
  // A probe that cannot be removed now fails its own step, which can say so.
  await limit.map(probes.values(), (probe) => probe.remove().catch(() => {}));
}

/** Runs the fallbacks of the steps that failed. After an interrupt nothing runs, and the plan can be resumed. */
async function fallBack(
  target: TargetPlan,
  result: TargetResult,
  { writing, lease, staleness }: Pick<StepContext, 'writing'> & Pick<Execution, 'lease' | 'staleness'>,
  settings: ExecutionSettings,
): Promise<StepResult[] | undefined> {
  if (!writing || lease.lost.aborted || settings.signal?.aborted) return undefined;
  const due = await dueFallbacks(target, result.steps, staleness, writing.recorder.state, settings.clusters);
  if (due.length === 0) return undefined;

  writing.recorder.forgetSteps(due.flatMap(({ on }) => on));
  const undoing = { ...target, changes: [], steps: due.flatMap(({ steps }) => steps) };
  const halt = new Halt();
  lease.lost.addEventListener('abort', () => halt.because('lock-lost'));
  for (const step of undoing.steps) halt.commitTo(step);
  const objects = plannedObjectsOf(undoing, new Map());
  const { steps, problems } = await runSteps(
    { target: undoing, objects, superseded: new Set(), numberedAfter: target.steps.length, writing, halt },
    { ...settings, confirmStage: undefined },
  );
  result.problems.push(...problems);
  return steps.filter(({ outcome }) => outcome !== 'skipped');
}

/** For a plan that an earlier apply finished: waits for its gates again, and writes nothing. */
export async function passGates(finished: TargetPlan, settings: ExecutionSettings): Promise<TargetResult> {
  const target = { ...finished, steps: finished.steps.map(lastingGateOf) };
  settings.tell({
    type: 'target-started',
    target: target.name,
    digest: target.digest,
    steps: target.steps.length,
    resumed: true,
    alreadyApplied: true,
  });
  const superseded = new Set(target.steps.filter(({ gate }) => !gate).map(({ id }) => id));
  const result = await runSteps({ target, objects: new Map(), superseded, halt: new Halt() }, settings);
  return { ...result, alreadyApplied: true };
}

/** The failures that the next plan opens with. A step's detail is redacted already. */
function failuresIn({ steps }: TargetResult): StepFailure[] | undefined {
  const failed = steps.filter(({ outcome }) => outcome === 'failed').slice(0, MOST_FAILURES);
  return failed.length > 0
    ? failed.map(({ title, detail }) => ({ title, cause: detail && abridged(detail) }))
    : undefined;
}

/** Only some gates stay open: pods are not gone for good, and Jobs vanish. */
function lastingGateOf({ id, title, cluster, object, gate, onFailure, handOver }: Step): Step {
  const step = { id, title, cluster, object, handOver, needs: [] };
  const lasts = gate && !onFailure && (!gate.essential || gate.check.type === 'claims');
  return lasts ? { ...step, gate, title: object ? `Check ${describeRef(object)}` : title } : step;
}

async function runSteps(
  run: Pick<StepContext, 'target' | 'objects' | 'secrets' | 'superseded' | 'numberedAfter' | 'writing' | 'halt'>,
  settings: ExecutionSettings,
): Promise<TargetResult> {
  const { target, halt } = run;
  const observer = new Observer(settings.clusters, ownerId(target));
  const runner = new StepRunner({ ...settings, ...run, observer, admit: stageKeeper(target, halt, settings) });
  const interrupt = (): void => halt.because('interrupted');
  if (settings.signal?.aborted) interrupt();
  settings.signal?.addEventListener('abort', interrupt);
  try {
    await schedule(target.steps, runner.run);
  } finally {
    settings.signal?.removeEventListener('abort', interrupt);
    observer.close();
  }
  const steps = [...runner.results.values()];
  const outcome = steps.every(isOver) ? 'succeeded' : (halt.cause ?? 'failed');
  return {
    target: target.name,
    digest: target.digest,
    outcome,
    elapsedMs: runner.elapsedMs(),
    steps,
    held: [],
    problems: runner.problems,
  };
}

/** Asks once for each stage, when its first write is due, and one question at a time. */
function stageKeeper(
  { name, steps }: TargetPlan,
  halt: Halt,
  { confirmStage }: ExecutionSettings,
): (step: Step) => Promise<boolean> {
  if (!confirmStage) return async () => true;
  const stages = stagesOf(steps);
  const answers = new Map<number, Promise<boolean>>();
  let previous: Promise<unknown> = Promise.resolve();
  return async (step) => {
    const number = stages.get(step.id) ?? 0;
    if (!step.action && step.handOver !== 'push') return true;
    if (!answers.has(number)) {
      const labels = steps.flatMap(({ id, title }, index) =>
        stages.get(id) === number ? { id, title, number: index + 1 } : [],
      );
      const answer = previous.then(() => !halt.stops(step) && confirmStage({ target: name, number, steps: labels }));
      answers.set(number, answer);
      previous = answer;
    }
    const isAdmitted = await answers.get(number);
    if (!isAdmitted && !halt.stops(step)) halt.because('declined');
    return isAdmitted === true;
  };
}
