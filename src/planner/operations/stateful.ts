// StatefulSets and Deployments, together with the Jobs that run while they are stopped.
import { Annotation } from '../../kube/marks.js';
import { describeRef } from '../../kube/object.js';
import { listOf } from '../../kube/wording.js';
import type { Step } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { type Confinement, receiptFor, runJob, settleJob } from './job.js';
import { stillStoppedGuard } from './pods-gone.js';
import { Sequence } from './sequence.js';
import { considerStoppedJob, type StoppedJob } from './stopped-jobs.js';
import { beginWorkload, finishWorkload } from './workload.js';

export async function planStateful(context: Context, workloads: Desired[], jobsInGit: Desired[]): Promise<void> {
  const jobs = await Promise.all(jobsInGit.map((job) => considerStoppedJob(context, job)));
  const running = jobs.filter(({ runs }) => runs).sort((left, right) => (left.job.key < right.job.key ? -1 : 1));
  const ids = sequenceIds(running);
  const jobsOf = (workload: Desired, among: StoppedJob[]): StoppedJob[] =>
    among.filter((job) => job.workloads.includes(workload));

  const begun = await Promise.all(
    workloads.map((workload) => {
      const keys = jobsOf(workload, running).flatMap(({ job, runs = [] }) => [
        job.key,
        ...runs.map((run) => run.job.key),
      ]);
      const sequence = new Sequence(context, workload, ids.get(workload.key) ?? workload.key, [...new Set(keys)]);
      return beginWorkload(sequence, jobsOf(workload, [...running, ...jobs.filter(({ runs }) => !runs)]));
    }),
  );

  const ends = new Map<StoppedJob, Step>();
  for (const job of running) {
    const sequences = begun.map(({ sequence }) => sequence).filter(({ workload }) => job.workloads.includes(workload));
    ends.set(job, await planRuns(context, job, sequences, running));
  }

  await Promise.all(
    begun.map(async (one) => {
      const { workload, hold } = one.sequence;
      one.sequence.continueAfter(jobsOf(workload, running).flatMap((job) => ends.get(job) ?? []));
      const ran = jobsOf(workload, jobs).filter(({ job, runs }) => runs || hold?.jobs.includes(job.key));
      const unit = await finishWorkload(
        one,
        ran.map(({ job }) => job),
      );
      if (unit) context.draft.units.set(workload.key, unit);
    }),
  );
}

/** Workloads that stop for one Job are one sequence, named after the first of them. */
function sequenceIds(running: StoppedJob[]): Map<string, string> {
  const ids = new Map<string, string>();
  for (const { workloads } of running) {
    const joined = workloads.map(({ key }) => ids.get(key) ?? key).sort();
    const members = [
      ...workloads.map(({ key }) => key),
      ...[...ids].filter(([, id]) => joined.includes(id)).map(([key]) => key),
    ];
    for (const key of members) ids.set(key, joined[0] ?? key);
  }
  return ids;
}

async function planRuns(
  context: Context,
  { job, runs = [], stopped }: StoppedJob,
  sequences: Sequence[],
  running: StoppedJob[],
): Promise<Step> {
  const { draft } = context;
  const sequence = sequences[0]?.id ?? job.key;
  const names = listOf(sequences.map(({ name }) => name));
  const allJobs = running.flatMap((other) => other.runs?.map((run) => run.job.ref.name) ?? []);
  const confinement: Confinement = {
    sequence,
    stopped,
    guard: stillStoppedGuard(
      sequences.map(({ current, workload }) => current ?? workload.manifest),
      allJobs,
    ),
    wayOut: [
      `${names} stays stopped, because its data may be half changed. Either:`,
      '- fix the Job in git and apply, which runs it again;',
      '- apply with --allow rerun, to run it again as it is;',
      `- finish its work by hand, annotate it ${Annotation.done}: "true", and apply; or`,
      '- restore the data, revert the commit, and apply with --allow data-loss.',
    ].join('\n'),
  };
  draft.consequence(
    'irreversible',
    job.ref,
    `works on the data of ${names}; once it has started, the old version is no way back`,
  );

  const units = await Promise.all(
    runs.map((run) =>
      run.standing.outcome === 'succeeded' ? settleJob(context, run) : runJob(context, run, confinement),
    ),
  );
  const planned = units.filter((unit) => unit !== undefined);
  const [only] = planned;
  const end =
    only && !job.directives.perReplica
      ? only.last
      : draft.step('record', job.ref, {
          title: `Record that ${describeRef(job.ref)} has run for every replica`,
          sequence,
          after: [receiptFor(job, 'succeeded', stopped)],
        });
  for (const unit of planned) if (unit.last !== end) draft.need(end, unit.last, 'every one must succeed');

  const first = planned.length > 0 ? planned.flatMap((unit) => unit.first) : [end];
  for (const step of first) {
    for (const earlier of sequences.flatMap(({ last }) => last))
      draft.need(step, earlier, `declared by ${Annotation.whileStopped}`);
  }
  draft.units.set(job.key, { first, written: end, last: end });
  return end;
}
