// A Job runs exactly once. It is created suspended, recorded as started, and only then let go. Its TTL is withheld
// until its receipt is written: otherwise success, failure and never-ran would all read 404.
import { mergePatched } from '../../kube/field-diff.js';
import type { JsonObject } from '../../kube/json.js';
import type { Job } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Entry, Gate, Receipt, Step, WriteAction } from '../../plan/model.js';
import { validateNew } from '../compare/validation.js';
import type { Desired } from '../desired.js';
import { type Context, type Unit, unitOf } from '../draft.js';
import { goneGate, readinessGate } from '../gate-for.js';
import { isFinished, type JobStanding, specHashOf, standingOf, TTL } from './job-standing.js';
import { remember } from './unchanged.js';
import { applyOf, deleteOf, guardReplacement, planObject, recordChange, writeOf } from './write.js';

/** One Job object to run. A per-replica Job is several, each an overlay on the manifest in git. */
export interface JobRun {
  job: Desired;
  inGit: Desired;
  overlay?: JsonObject;
  standing: JobStanding;
}

/** What makes a Job part of a sequence. */
export interface Confinement {
  sequence: string;
  guard: Gate;
  stopped: NonNullable<Receipt['stopped']>;
  wayOut: string;
}

export async function planJob(context: Context, job: Desired): Promise<Unit | undefined> {
  if ((job.manifest as Job).spec?.suspend) return planObject(context, job);
  const run = { job, inGit: job, standing: await standingOf(context, job, context.world.live(job.ref)) };
  if (job.directives.done) return declareDone(context, job);
  const { outcome, edited, comparison } = run.standing;
  if (outcome === 'succeeded' && !edited) return settleJob(context, run);
  const isOwed = context.ledger.inventory.get(job.key)?.owed || valueAt(job.manifest, TTL) !== undefined;
  if (outcome === 'running' && !edited && !isOwed && comparison?.fields.length === 0) return undefined;
  return runJob(context, run);
}

export function receiptFor(job: Desired, outcome: Receipt['outcome'], stopped?: Receipt['stopped']): Entry {
  return {
    type: 'receipt',
    key: job.key,
    receipt: { outcome, spec: specHashOf(job), stopped, phase: job.occasion?.phase },
  };
}

export function declareDone({ draft, ledger }: Context, job: Desired, stopped?: Receipt['stopped']): undefined {
  const receipt = ledger.receipts.get(job.key);
  if (isFinished(receipt) && receipt?.spec === specHashOf(job)) return;
  draft.bookkeeping.entries.push(receiptFor(job, 'declared', receipt?.stopped ?? stopped));
  draft.note('job-declared', job, `${Annotation.done} says that it has run. That is recorded, and it is not run.`);
}

/** A Job that has succeeded may still lack its receipt, its TTL or our label. */
export function settleJob(
  context: Context,
  { job, inGit, overlay, standing: { comparison } }: JobRun,
): Unit | undefined {
  const { draft, ledger } = context;
  const receipt = ledger.receipts.get(job.key);
  if (!isFinished(receipt) || receipt?.spec !== specHashOf(job))
    draft.bookkeeping.entries.push(receiptFor(job, 'succeeded', receipt?.stopped));
  if (!comparison) return undefined;
  if (comparison.fields.length === 0)
    return void remember(context, job.key, { object: job.ref, uid: comparison.live.metadata.uid });
  recordChange(context, job, comparison);
  const action = { ...applyOf(inGit, comparison), overlay, ifPresent: true };
  return unitOf(
    draft.step('apply', job.ref, { title: `Update ${describeRef(job.ref)}, which has already run`, action }),
  );
}

export async function runJob(context: Context, run: JobRun, confinement?: Confinement): Promise<Unit> {
  const { draft } = context;
  const { job, inGit, overlay, standing } = run;
  const { ref } = job;
  const { sequence, guard, stopped, wayOut } = confinement ?? {};
  const hasTtl = valueAt(job.manifest, TTL) !== undefined;
  const steps = await bringIntoBeing(context, run, confinement !== undefined);
  const isRunning = standing.outcome === 'running' && !standing.edited;

  const gate = await readinessGate(
    context,
    confinement ? { ...job, directives: { ...job.directives, wait: true } } : job,
    true,
  );
  const start = draft.step('run', ref, {
    title: `${isRunning ? 'Wait for' : 'Run'} ${describeRef(ref)}`,
    guard,
    action: isRunning ? undefined : { type: 'patch', patch: { spec: { suspend: false } } },
    gate: gate && { ...gate, essential: hasTtl || confinement !== undefined || undefined },
    before: [receiptFor(job, gate ? 'started' : 'launched', stopped)],
    after: gate && [receiptFor(job, 'succeeded', stopped)],
    onFailure: [receiptFor(job, 'failed', stopped)],
    wayOut: wayOut ?? `Fix the Job in git and apply again, or run it again as it is with --allow rerun:Job/${ref.name}`,
  });
  steps.push(start);
  if (!isRunning)
    draft.consequence(
      'run',
      ref,
      standing.outcome === 'failed' || standing.outcome === 'unknown' ? 'runs again' : 'runs once',
    );
  if (hasTtl) {
    const action = writeOf('apply', inGit, { overlay, ifPresent: true });
    steps.push(draft.step('expire', ref, { title: `Give ${describeRef(ref)} its TTL`, action }));
  }

  for (const [index, step] of steps.entries()) {
    step.sequence = sequence;
    const previous = steps[index - 1];
    if (previous)
      draft.need(
        step,
        previous,
        step === start
          ? 'it is created suspended'
          : previous === start
            ? 'its outcome is recorded first'
            : 'the old one must be gone',
      );
  }
  return { first: steps.slice(0, 1), written: start, last: steps.at(-1) ?? start };
}

/** The steps after which the Job exists as git has it, but suspended and without its TTL. */
async function bringIntoBeing(
  context: Context,
  { job, inGit, overlay, standing }: JobRun,
  isConfined: boolean,
): Promise<Step[]> {
  const { draft } = context;
  const { ref, origin } = job;
  const { outcome, edited, comparison } = standing;
  const withheld = (suspend: boolean): WriteAction['overlay'] => ({
    ...overlay,
    spec: { ...mergePatched(overlay?.spec as JsonObject, { suspend }), ttlSecondsAfterFinished: null },
  });

  if (comparison && !edited && (outcome === 'unstarted' || outcome === 'running')) {
    if (comparison.fields.length === 0) return [];
    recordChange(context, job, comparison);
    const action = { ...applyOf(inGit, comparison), overlay: withheld(outcome === 'unstarted') };
    return [draft.step('apply', ref, { title: `Update ${describeRef(ref)}`, action })];
  }
  guardRerun(context, job, standing, isConfined);
  const create = draft.step('create', ref, {
    title: `Create ${describeRef(ref)}, suspended`,
    action: writeOf('create', inGit, { overlay: withheld(true) }),
  });
  if (!comparison) {
    draft.change({ action: 'create', object: ref, origin, fields: [], ...(await validateNew(context, job)) });
    return [create];
  }

  const { live } = comparison;
  const isDisposable = outcome === 'failed' || outcome === 'unstarted' || job.occasion !== undefined;
  recordChange(context, job, { ...comparison, replaces: comparison.replaces || isDisposable });
  if (!isDisposable) await guardReplacement(context, job, comparison);
  const action = { ...deleteOf(live), replacedBy: create.id };
  return [
    draft.step('delete', ref, { title: `Delete the old ${describeRef(ref)}`, action, gate: goneGate(ref, live) }),
    create,
  ];
}

function guardRerun({ draft }: Context, job: Desired, { outcome, edited }: JobStanding, isConfined: boolean): void {
  const ifDone = `If its work is done, say so with the annotation ${Annotation.done}: "true".`;
  if (outcome === 'failed' && !edited) {
    draft.risk(
      'rerun',
      job,
      'It failed, and has not been changed since.',
      `Fix it in git, and it runs again. ${ifDone}`,
    );
  } else if (outcome === 'unknown' && (isConfined || !edited)) {
    draft.risk('rerun', job, 'It was started, and was deleted before anyone saw how it ended.', ifDone);
  } else if (outcome === 'running' && isConfined) {
    draft.block(
      'job-running',
      job,
      'It was edited while it is still running on the data.',
      'Wait until it has ended, then plan again.',
    );
  }
}
