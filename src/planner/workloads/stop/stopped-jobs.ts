// Which `while-stopped` Jobs have to run. Such a Job is known by its name, and runs once.

import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { covers } from '../../../kube/field-diff.js';
import { type Claim, isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../../kube/object.js';
import { imagesOf } from '../../../kube/pods.js';
import type { Receipt } from '../../../plan/model.js';
import { isFinished, receiptOf } from '../../../plan/receipts.js';
import type { Desired } from '../../desired/desired.js';
import { describeObjectName } from '../../desired/object-name.js';
import { candidatesFor } from '../../desired/references.js';
import { claimsOf, originalOf } from '../../facts/claims.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { type Facts, isOurs } from '../../facts/facts.js';
import { hasReceipt } from '../../facts/jobs.js';
import { predecessorOf } from '../../facts/move.js';
import { declareDone, type JobRun, runJob, settleJob } from '../../objects/job.js';
import { jobStatusOf, runOf } from '../../objects/job-status.js';
import { jobGate, withUsersChecks } from '../../objects/readiness.js';
import { isReceiptOf } from '../../objects/spec-hash.js';
import {
  block,
  combine,
  combineAll,
  consequence,
  note,
  type ObjectPlan,
  type Remarks,
  risk,
  unreadable,
  warn,
  withPlacement,
} from '../../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import { inheritedDataOf } from '../../record/inherited-data.js';
import { commandFor } from '../../record/restore-points.js';
import { jobsMarkedOn } from '../../record/stopped-jobs.js';
import { objectsOfJob, replicaRuns } from './replica-jobs.js';

export interface StoppedJob {
  job: Desired;
  workloads: Desired[];
  /** For each workload: the images that its data moves on from. */
  stopped: NonNullable<Receipt['stopped']>;
  /** All that there is to say of the Job but `procedure`. */
  plan: ObjectPlan;
  runs: JobRun[];
  /** The Job objects that this plan runs, or that have run or been declared done during a hold that is still there. */
  objects: Desired[];
  /** What the workloads run while they are stopped. Absent if the Job has no need to run. */
  procedure?: Procedure;
}

type Named = Pick<StoppedJob, 'job' | 'workloads' | 'stopped'>;

export async function planStoppedJobs(facts: Facts, jobs: Desired[]): Promise<StoppedJob[]> {
  const sorted = jobs.toSorted((left, right) => (left.key < right.key ? -1 : 1));
  return Promise.all(
    sorted.map(async (job) => {
      const { workloads, ...unknown } = workloadsOf(facts, job);
      const stopped = Object.fromEntries(workloads.map((one) => [one.key, imagesLeftBehind(facts, one)]));
      const { plan, ...work } = await planStoppedJob(facts, { job, workloads, stopped });
      const objects = work.runs?.map((run) => run.job) ?? heldObjectsOf(facts, job, workloads);
      return { job, workloads, stopped, objects, runs: [], ...work, plan: combine(unknown, plan) };
    }),
  );
}

/** What a hold records: each Job, and each of its replicas. */
export function keysOfRuns(jobs: StoppedJob[]): string[] {
  return distinct(jobs.flatMap(({ job, runs }) => [job.key, ...runs.map((run) => run.job.key)]));
}

async function planStoppedJob(facts: Facts, named: Named): Promise<Pick<StoppedJob, 'plan'> & Partial<StoppedJob>> {
  const { job, workloads, stopped } = named;
  const { done, perReplica } = job.annotations;
  if (done) {
    const entries = heldObjectsOf(facts, job, workloads)
      .filter(({ key }) => key !== job.key && !isFinished(facts.state.receipts.get(key)))
      .map((replica) => receiptOf(runOf(replica, stopped), 'declared'));
    return { plan: combine(declareDone(facts, job, stopped), { entries }) };
  }
  const status = await jobStatusOf(facts, job, perReplica ? undefined : facts.reader.live(job.ref));
  const whole = { job, inGit: job, status };
  if (status.outcome === 'succeeded') return { plan: planAfterSuccess(facts, whole) };
  if (workloads.length === 0) return { plan: {} };

  const claims = await claimsOfAll(facts, workloads);
  if (claims instanceof Unreadable) return { plan: unreadable(job, 'The PVCs that it would run on', claims.reason) };
  const isNew = status.outcome === 'never-ran';
  const excuse = isNew ? await reasonNotToRun(facts, named, claims) : undefined;
  if (excuse) return { plan: excuse };

  const { runs, ...remarks } = perReplica ? await replicaRuns(facts, job, workloads, claims) : { runs: [whole] };
  const { procedure, ...plan } = await planRuns(facts, named, runs);
  return {
    runs,
    procedure,
    plan: combine(isNew && askOnAdoption(facts, named), isNew && askOnLostRun(facts, job, claims), remarks, plan),
  };
}

function planAfterSuccess(facts: Facts, run: JobRun): ObjectPlan {
  const { job, status } = run;
  const receipt = facts.state.receipts.get(job.key);
  const isEdited = status.edited || (receipt !== undefined && !isReceiptOf(receipt, job));
  if (!isEdited) return combine({ findings: status.comparison?.findings }, settleJob(facts, run));
  const message = 'The Job was edited after it ran or was skipped, and does not run again.';
  return combine(
    // What succeeded is the Job as it was then.
    receipt && !isFinished(receipt) && { entries: [receiptOf({ ...receipt, is: 'job', key: job.key }, 'succeeded')] },
    warn('job-already-ran', job, message, 'To run it again, give it a new name.'),
  );
}

function heldObjectsOf({ state }: Facts, job: Desired, workloads: Desired[]): Desired[] {
  const keys = workloads.flatMap(({ key }) => state.holds.get(key)?.jobs ?? []);
  return keys.includes(job.key) ? objectsOfJob(job, workloads, distinct(keys)) : [];
}

function wayBackFrom(facts: Facts, job: Desired, workloads: Desired[]): string {
  const [point, names] = [`before-${job.ref.name}`, workloads.map(({ ref }) => describeRef(ref))];
  const hasPoint = workloads.some((one) => job.annotations.snapshot ?? one.annotations.snapshot);
  const followsJob = job.annotations.after.some(({ kind }) => kind.toLowerCase() === 'job');
  if (!hasPoint || followsJob)
    return '- revert the commit, and restore the data. The plan of that revert names the newest restore point that fits.';
  const reverted = workloads.map(({ key, ref }) => {
    const former = predecessorOf(facts.moves, key);
    return describeRef(former ? refOf(former) : ref);
  });
  const inGit = `- revert the commit, add ${Annotation.restoreFrom}: ${point} to ${listOf(reverted)}, and apply with --allow data-loss.`;
  const only = names.length > 1 ? names.map((name) => ` --only ${name}`).join('') : '';
  return facts.reconciled ? inGit : `${inGit} With no commit:\n  ${commandFor(facts, 'restore', point)}${only}`;
}

async function planRuns(facts: Facts, { job, workloads, stopped }: Named, runs: JobRun[]): Promise<ObjectPlan> {
  const names = listOf(workloads.map(({ ref }) => describeRef(ref)));
  const wayOut = [
    `${names} stays stopped, because its data may be half changed. Either:`,
    '- fix the Job in git and apply, which runs it again where it has not succeeded;',
    '- apply with --allow rerun, to run it again as it is;',
    `- finish its work by hand, annotate it ${Annotation.done}: "true", and apply; or`,
    wayBackFrom(facts, job, workloads),
  ].join('\n');
  const planRun = async (run: JobRun): Promise<ObjectPlan & { creation?: Procedure }> => {
    if (run.status.outcome === 'succeeded') return planAfterSuccess(facts, run);
    // Nothing in its manifest takes this gate away: not `suspend`, nor gateplan/wait or gateplan/ready-when.
    const gate = withUsersChecks(jobGate(run.job.ref, run.job.manifest), job.annotations);
    return runJob(facts, run, gate, { stopped, wayOut });
  };
  const plans = await Promise.all(runs.map(planRun));
  const record = step('record', job.ref, {
    bookkeeping: true,
    title: `Record that ${describeRef(job.ref)} has run for every replica`,
    why: 'every one must succeed',
    completes: [runOf(job, stopped)],
  });
  // No run starts until the server has taken them all.
  const procedure = inOrder([
    sideBySide(plans.map(({ creation }) => creation)),
    sideBySide(plans.map((plan) => plan.procedure)),
    job.annotations.perReplica && record,
  ]);
  const message = `works on the data of ${names}; once it has started, the old version is no way back`;
  const whole = combineAll([...plans, consequence('irreversible', job.ref, message)]);
  return withPlacement({ ...whole, procedure }, { writes: job.key });
}

function workloadsOf(facts: Facts, job: Desired): Remarks & { workloads: Desired[] } {
  const found = job.annotations.whileStopped.map((name) => {
    const refs = candidatesFor(facts, name, job.ref).filter((ref) => isKind(ref, Kinds.StatefulSet, Kinds.Deployment));
    return { name, workload: refs.map((ref) => facts.desired.get(keyOf(ref))).find(Boolean) };
  });
  const hasRun = isFinished(facts.state.receipts.get(job.key));
  const unknown = found
    .filter(({ workload }) => !workload && !hasRun)
    .map(({ name }) => {
      const message = `${Annotation.whileStopped} names ${describeObjectName(name)}, which is not a StatefulSet or Deployment of this target.`;
      return block('unknown-reference', job, message, 'Check its kind, name and namespace.');
    });
  return { ...combineAll(unknown), workloads: distinct(found.flatMap(({ workload }) => workload ?? [])) };
}

function imagesLeftBehind(facts: Facts, workload: Desired): string[] {
  const original = originalOf(facts, workload) ?? predecessorOf(facts.moves, workload.key);
  return original ? imagesOf(original).filter((image) => !imagesOf(workload.manifest).includes(image)) : [];
}

async function claimsOfAll(facts: Facts, workloads: Desired[]): Promise<Claim[] | Unreadable> {
  const withClaims = (one: Desired): Workload =>
    (!one.annotations.claimsFrom && originalOf(facts, one)) || one.manifest;
  const lists = await Promise.all(workloads.map((one) => claimsOf(facts, withClaims(one))));
  return lists.find((list) => list instanceof Unreadable) ?? (lists as Claim[][]).flat();
}

/** A Job that the state knows nothing of may still have run, or have no data to run on. */
async function reasonNotToRun(
  facts: Facts,
  { job, workloads, stopped }: Named,
  claims: Claim[],
): Promise<ObjectPlan | undefined> {
  const record = (outcome: Receipt['outcome']): ObjectPlan => ({ entries: [receiptOf(runOf(job, stopped), outcome)] });
  if (claims.some((claim) => hasReceipt(claim, job.ref.name))) {
    const message = 'The PVCs record that this Job has run on them, so it does not run again.';
    return combine(record('succeeded'), note('job-already-ran', job, message));
  }
  if (claims.length > 0 || workloads.some((workload) => originalOf(facts, workload))) return undefined;
  const [inherited] = (await Promise.all(workloads.map((one) => inheritedDataOf(facts, one)))).filter(Boolean);
  if (inherited) {
    const message = `This is a first install, so the Job would never run. But the workload starts on ${inherited.source}, which may hold data from before the Job.`;
    const next = `If it does, first install the version that wrote the data, and upgrade in a later commit. If not, annotate the Job ${Annotation.done}: "true".`;
    return combine(record('skipped'), risk('major-upgrade', job, message, next));
  }
  const message = 'This is a first install, with no data to work on. It is recorded as skipped, and will never run.';
  return combine(record('skipped'), note('job-skipped', job, message));
}

/** The state may have gone with a removal, and a claim still knows. */
function askOnLostRun({ state }: Facts, job: Desired, claims: Claim[]): Remarks {
  const hasReplicas = [...state.receipts.values()].some(({ replicaOf }) => replicaOf === job.key);
  const marked = claims.filter((claim) => jobsMarkedOn(state, claim).some(({ key }) => key === job.key));
  if (marked.length === 0 || hasReplicas) return {};
  const message = `The Job has started on ${listOf(marked.map(({ metadata }) => metadata.name))} before, and did not succeed. The data may be half changed.`;
  return risk('rerun', job, message, `If its work is done, say so with the annotation ${Annotation.done}: "true".`);
}

function askOnAdoption(facts: Facts, { job, workloads }: Named): Remarks {
  const { holds, inventory } = facts.state;
  const matches = workloads.flatMap((workload) => {
    const { key, manifest } = workload;
    const original = originalOf(facts, workload);
    if (!original) return [];
    const isKnown = holds.has(key) || (isOurs(facts, original) && inventory.has(key));
    return !isKnown && covers(original.spec?.template, (manifest as Workload).spec?.template);
  });
  if (matches.length === 0 || matches.includes(false)) return {};
  const message =
    "The Job's workload is being adopted, and already matches git. Nothing shows whether this Job has run.";
  return risk('rerun', job, message, `If it has, say so with the annotation ${Annotation.done}: "true".`);
}
