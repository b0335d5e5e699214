// A Job runs exactly once. It is created suspended, recorded as started, and only then let go. Its TTL is withheld
// until its receipt is written: otherwise success, failure and never-ran would all read 404.

import { mergePatched } from '../../kube/field-diff.js';
import { isQueued, QUEUE_LABEL, TTL } from '../../kube/jobs.js';
import type { JsonObject } from '../../kube/json.js';
import { isKind, isTrue, type Job, Kinds } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef } from '../../kube/object.js';
import { valueAt, withValueAt, withValuesFrom } from '../../kube/path.js';
import type { Gate, PatchAction, Receipt, WriteAction } from '../../plan/model.js';
import { isFinished, receiptOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import {
  block,
  combine,
  consequence,
  note,
  type ObjectPlan,
  operation,
  type Remarks,
  risk,
  warn,
  withPlacement,
} from '../procedure/object-plan.js';
import { type Prerequisite, Rank } from '../procedure/placement.js';
import { type MaybeGate, type Once, type Procedure, type SingleStep, step } from '../procedure/procedure.js';
import { databasesOf } from '../record/migrations.js';
import { snapshotsKeyOf } from '../record/snapshots.js';
import { historyOfJob, notAgain } from './job-history.js';
import { type JobStatus, jobStatusOf, runOf } from './job-status.js';
import { readinessGate } from './readiness.js';
import { isReceiptOf, rehashReceipt } from './spec-hash.js';
import { remember } from './unchanged.js';
import { announceReplacement, applyOf, describeChange, describeCreation, planObject, writeOf } from './write.js';

/** One Job object to run. A per-replica Job is several, each an overlay on the manifest in git. */
export interface JobRun {
  job: Desired;
  inGit: Desired;
  overlay?: JsonObject;
  status: JobStatus;
}

/** What more there is to say of a Job that runs while workloads are stopped. */
interface StopWindow {
  stopped: NonNullable<Receipt['stopped']>;
  wayOut: string;
}

export async function planJob(facts: Facts, job: Desired): Promise<ObjectPlan<MaybeGate>> {
  if (isSuspended(job)) {
    const plan = await planObject(facts, job);
    return combine(plan, job.annotations.hook && plan.procedure && refuseSuspended(facts, job, 'it is a hook'));
  }
  const { is, ...history } = await historyOfJob(facts, job);
  if (is) return is === 'done' ? history : combine<MaybeGate>(history, await runOnItsData(facts, job));
  const status = await jobStatusOf(facts, job, facts.reader.live(job.ref));
  const { outcome, edited, comparison } = status;
  const compared = { findings: comparison?.findings };
  if (job.annotations.done) return combine(compared, declareDone(facts, job));
  const run = { job, inGit: job, status };
  const isBackInGit = !comparison && !job.hookRun && !facts.state.inventory.has(job.key);
  if (outcome === 'succeeded' && !edited) return combine(compared, isBackInGit && notAgain(job), settleJob(facts, run));
  const mustWait = facts.state.inventory.get(job.key)?.owed || valueAt(job.manifest, TTL) !== undefined;
  if (outcome === 'running' && !edited && !mustWait && comparison?.fields.length === 0) return compared;
  return combine<MaybeGate>(
    history,
    afterSnapshots(facts, job, await runJob(facts, run, await readinessGate(facts, job, true))),
  );
}

/** A snapshot must have all of a Job's work, or none. A hook has its place in its release, and so waits for no more than that. */
function afterSnapshots(facts: Facts, job: Desired, plan: ObjectPlan<MaybeGate>): ObjectPlan<MaybeGate> {
  const after = databasesOf(facts, job)
    .filter(({ annotations }) => annotations.snapshot)
    .map((one): Prerequisite => {
      const key = job.hookRun ? snapshotsKeyOf(one) : one.key;
      return { key, until: 'open', reason: 'its snapshot comes first', rank: Rank.early };
    });
  return withPlacement(plan, { after });
}

/** Whatever became of the Job's earlier run, this is another. */
export async function runAnew(facts: Facts, job: Desired): Promise<ObjectPlan<MaybeGate>> {
  const found = await jobStatusOf(facts, job, facts.reader.live(job.ref));
  const isWaiting = found.outcome === 'unstarted' && !found.edited;
  const status = isWaiting ? found : { ...found, outcome: 'never-ran' as const, edited: true };
  return afterSnapshots(
    facts,
    job,
    await runJob(facts, { job, inGit: job, status }, await readinessGate(facts, job, true)),
  );
}

/** For a Job whose work the data has lost. */
export async function runOnItsData(facts: Facts, job: Desired): Promise<ObjectPlan<MaybeGate>> {
  const restored = databasesOf(facts, job).filter(
    ({ key }) => facts.moves.byUser.has(key) || facts.state.holds.has(key),
  );
  const after = restored.map(({ key }) => ({ key, until: 'open' as const, reason: 'its data must be back' }));
  const plan = await runAnew(facts, job);
  return withPlacement(plan, { after: [...(plan.procedure?.after ?? []), ...after] });
}

export function declareDone({ state }: Facts, job: Desired, stopped?: Receipt['stopped']): ObjectPlan {
  const receipt = state.receipts.get(job.key);
  if (isFinished(receipt) && isReceiptOf(receipt, job)) return rehashReceipt(receipt, job);
  return {
    entries: [receiptOf(runOf(job, receipt?.stopped ?? stopped), 'declared')],
    ...note('job-declared', job, `${Annotation.done} says that it has run. That is recorded, and it is not run.`),
  };
}

/** A Job that has succeeded may still lack its receipt, its TTL or our label. */
export function settleJob(facts: Facts, { job, inGit, overlay, status: { comparison } }: JobRun): ObjectPlan {
  const receipt = facts.state.receipts.get(job.key);
  const isRecorded = isFinished(receipt) && isReceiptOf(receipt, job);
  const recorded = isRecorded
    ? rehashReceipt(receipt, job)
    : { entries: [receiptOf(runOf(job, receipt?.stopped), 'succeeded')] };
  if (!comparison) return recorded;
  if (comparison.fields.length === 0)
    return combine(recorded, remember(facts, { object: job.ref, uid: comparison.live.metadata.uid }));
  const title = `Update ${describeRef(job.ref)}, which has already run`;
  const action = { ...applyOf(inGit, comparison), overlay, ifPresent: true };
  return operation(title, 'anyone', recorded, describeChange(facts, job, comparison), {
    procedure: step('apply', job.ref, { title, action }),
  });
}

/** `gate`: that the Job has succeeded. Without one, it is only launched. In a `window`, the caller places its `creation`. */
export async function runJob<Done extends MaybeGate>(
  facts: Facts,
  run: JobRun,
  gate: Done,
  window?: StopWindow,
): Promise<ObjectPlan<Done> & { creation?: Procedure }> {
  const { job, status } = run;
  const { ref } = job;
  const hasTtl = valueAt(job.manifest, TTL) !== undefined;
  const isRunning = status.outcome === 'running' && !status.edited;
  const hasRunBefore = status.outcome === 'failed' || status.outcome === 'unknown';
  const once: Once<Done> = {
    do: 'once',
    verb: 'run',
    object: ref,
    title: `${isRunning ? 'Wait for' : 'Run'} ${describeRef(ref)}`,
    why: 'it is created suspended',
    start: isRunning ? undefined : startOf(job),
    done: gate && { ...gate, essential: hasTtl || undefined },
    task: runOf(job, window?.stopped),
    wayOut:
      window?.wayOut ??
      `Fix the Job in git and apply again, or run it again as it is with --allow rerun:Job/${ref.name}`,
  };
  const { procedure: creation, ...created } = await createSuspended(facts, run, window !== undefined);
  const plan = operation<Done>(
    `Run ${describeRef(ref)}`,
    'anyone',
    { findings: status.comparison?.findings },
    refuseZeroRuns(run.inGit, !window && !job.annotations.hook && gate?.check.type === 'job'),
    { ...created, procedure: window ? undefined : creation } as ObjectPlan<Done>,
    { procedure: once },
    !isRunning && consequence('run', ref, hasRunBefore ? 'runs again' : 'runs once'),
    hasTtl && {
      procedure: giveTtl(job, { type: 'patch', patch: withValuesFrom({}, job.manifest, [TTL]), ifPresent: true }),
    },
  );
  return { ...withPlacement(plan, { writes: job.key }), ...(window && { creation }) };
}

/**
 * The server calls a Job with no completions complete, and one with no parallelism never starts.
 * `failsAlone`: the Job is no part of a sequence, so it is written as git has it, and its gate fails.
 */
export function refuseZeroRuns(job: Desired, failsAlone = false): Remarks {
  const field = ['parallelism', 'completions'].find((name) => valueAt(job.manifest, ['spec', name]) === 0);
  if (!field) return {};
  const ifDone = job.annotations.template ? '' : ` If its work is done, annotate it ${Annotation.done}: "true".`;
  const message = `With ${field}: 0 it would run no pod, and that is no success.`;
  const next = `Remove spec.${field}.${ifDone}`;
  if (failsAlone && field === 'completions')
    return warn('no-runs', job, `${message} The apply fails at its gate.`, next);
  return block('no-runs', job, message, next);
}

function isSuspended({ ref, manifest, annotations }: Desired): boolean {
  const isRunByGateplan = annotations.whileStopped.length > 0 || annotations.template !== undefined;
  return isKind(ref, Kinds.Job) && !!(manifest as Job).spec?.suspend && !isQueued(manifest) && !isRunByGateplan;
}

/** A Job that git keeps suspended is only written. That will not do where something counts on its work. */
export function refuseSuspended({ reader }: Facts, job: Desired, why: string): Remarks {
  const { wait, done } = job.annotations;
  const live = reader.live(job.ref);
  if (!isSuspended(job) || !wait || done || (live && isTrue(live, 'Complete'))) return {};
  const next = `Remove spec.suspend. If nothing needs its work, annotate it ${Annotation.wait}: "false".`;
  return block('no-runs', job, `The Job is suspended and would run no pod, although ${why}.`, next);
}

/** A queued Job is started by Kueue, once it has the label of its queue. */
function startOf({ manifest }: Desired): PatchAction {
  const labelled = withValuesFrom({}, manifest, [['metadata', 'labels', QUEUE_LABEL]]);
  return { type: 'patch', patch: isQueued(manifest) ? labelled : { spec: { suspend: false } } };
}

export function giveTtl({ ref }: Desired, action: SingleStep['action']): SingleStep {
  const title = `Give ${describeRef(ref)} its TTL`;
  return step('expire', ref, { bookkeeping: true, title, action, why: 'its outcome is recorded first' });
}

/** Afterwards the Job exists as git has it, but suspended and without its TTL. */
async function createSuspended(
  facts: Facts,
  { job, inGit, overlay, status }: JobRun,
  isOnStoppedData: boolean,
): Promise<ObjectPlan<Gate>> {
  const { ref } = job;
  const name = describeRef(ref);
  const { outcome, edited, comparison } = status;
  const withheld = (suspend: boolean): WriteAction['overlay'] => ({
    ...(suspend && isQueued(job.manifest) ? withValueAt(overlay, ['metadata', 'labels', QUEUE_LABEL], null) : overlay),
    spec: { ...mergePatched(overlay?.spec as JsonObject, { suspend }), ttlSecondsAfterFinished: null },
  });

  if (comparison && !edited && (outcome === 'unstarted' || outcome === 'running')) {
    if (comparison.fields.length === 0) return {};
    const action = { ...applyOf(inGit, comparison), overlay: withheld(outcome === 'unstarted') };
    const procedure = step('apply', ref, { title: `Update ${name}`, action });
    return { ...describeChange(facts, job, comparison), procedure };
  }
  const rerun = checkRerun(job, status, isOnStoppedData);
  const action = writeOf('create', inGit, { overlay: withheld(true) });
  const create = { bookkeeping: true, title: `Create ${name}, suspended`, action };
  if (!comparison)
    return combine(rerun, await describeCreation(facts, job), { procedure: step('create', ref, create) });

  const isDisposable = ['failed', 'unstarted', 'never-ran'].includes(outcome) || job.hookRun !== undefined;
  return combine(
    rerun,
    describeChange(facts, job, { ...comparison, replaces: comparison.replaces || isDisposable }),
    !isDisposable && announceReplacement(job, comparison),
    { procedure: { do: 'replace', live: comparison.live, remove: { title: `Delete the old ${name}` }, create } },
  );
}

function checkRerun(job: Desired, { outcome, edited, isActive }: JobStatus, isOnStoppedData: boolean): Remarks {
  if (isActive && isOnStoppedData) {
    const message = 'The Job is still running on the data, and would be deleted in order to run anew.';
    const next = `Wait until it has ended, then plan again. If it can never end, delete it:\nkubectl delete job ${job.ref.name} -n ${job.ref.namespace} --cascade=foreground`;
    return block('job-running', job, message, next);
  }
  const ifDone = `If its work is done, say so with the annotation ${Annotation.done}: "true".`;
  if (outcome === 'failed' && !edited) {
    const message = 'The Job failed, and has not been changed since.';
    return risk('rerun', job, message, `Fix it in git, and it runs again. ${ifDone}`);
  }
  if (outcome === 'unknown' && (isOnStoppedData || !edited))
    return risk('rerun', job, 'The Job was started, and was deleted before anyone saw how it ended.', ifDone);
  return {};
}
