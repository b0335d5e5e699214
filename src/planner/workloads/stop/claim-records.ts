// What is recorded on each claim around a Job, and before a new template. The record outlives the target's state.

import { listOf } from '../../../base/wording.js';
import { usesClaim } from '../../../kube/claims.js';
import type { Claim } from '../../../kube/kinds.js';
import {
  itemsInMark,
  type Marks,
  markOf,
  namesAfter,
  RECEIPT_PREFIX,
  SKIPPED_PREFIX,
  STARTED_PREFIX,
} from '../../../kube/marks.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { isOptional, type PatchAction } from '../../../plan/model.js';
import { hasReceipt, skippedUpgradesOf } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { combine, fate, type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { type Procedure, type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import { jobsMarkedOn } from '../../record/stopped-jobs.js';
import { marksBeforeStart } from '../storage/last-ran.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { activeClaimsOf } from '../workload-facts.js';
import type { CoveredClaim, JobCoverage } from './job-coverage.js';
import { keysOfRuns, type StoppedJob } from './stopped-jobs.js';

/** `number`: the Job's place among those of one stop. */
export function markStart(facts: WorkloadFacts, stoppedJob: StoppedJob, number: number): ObjectPlan {
  const [{ workload }, { job, stopped, workloads }] = [facts, stoppedJob];
  const mark = STARTED_PREFIX + job.ref.name;
  const imagesOn = ({ metadata }: Claim): string[] =>
    workloads.flatMap((one) =>
      one === workload || usesClaim(one.manifest, metadata.name) ? (stopped[one.key] ?? []) : [],
    );
  const steps = claimsMountedBy(facts, stoppedJob)
    .filter((claim) => !itemsInMark(claim, mark))
    .map((claim) =>
      step('begin', refOf(claim), {
        number,
        bookkeeping: true,
        title: `Record on ${describeRef(refOf(claim))} that Job/${job.ref.name} starts`,
        why: 'nothing may be writing',
        action: patchOf(claim, { [mark]: markOf(imagesOn(claim)) }),
      }),
    );
  return { procedure: sideBySide(steps) };
}

/** A mark stays where the Job has started in an earlier stop. */
export function unmarkStart(facts: WorkloadFacts, stoppedJob: StoppedJob): Procedure | undefined {
  const { key, ref } = stoppedJob.job;
  const steps = claimsMountedBy(facts, stoppedJob)
    .filter((claim) => !jobsMarkedOn(facts.state, claim).some((one) => one.key === key))
    .map((claim) =>
      step('undo-begin', refOf(claim), {
        bookkeeping: true,
        title: `Record on ${describeRef(refOf(claim))} that Job/${ref.name} has not run`,
        why: 'the Job must be gone',
        action: { ...patchOf(claim, { [STARTED_PREFIX + ref.name]: null }), ifPresent: true },
      }),
    );
  return sideBySide(steps);
}

function claimsMountedBy({ workload, claims }: WorkloadFacts, { job, runs }: StoppedJob): Claim[] {
  const mounted = new Set(runs.flatMap((run) => mountedClaims(run.job.manifest)));
  return job.ref.namespace === workload.ref.namespace
    ? orNone(claims).filter(({ metadata }) => mounted.has(metadata.name))
    : [];
}

/** Once the Jobs have succeeded, and just before the template is written. */
export function markClaims(facts: WorkloadFacts, coverage: JobCoverage): ObjectPlan {
  const rows = coverage.claims.map(({ claim, mountedBy }) => {
    const jobs = mountedBy.filter((name) => facts.dueJobs.some(({ job }) => job.ref.name === name));
    return jobs.length > 0 && fate('upgraded', claim, `by ${listOf(jobs.map((name) => `Job/${name}`))}`);
  });
  const covered = new Map(coverage.claims.map((one) => [one.claim, one]));
  const versionMarksFor = marksBeforeStart(facts);
  const steps = orNone(facts.claims).map((claim) => {
    const ofJobs = covered.get(claim);
    return mark(claim, ofJobs ? jobMarksOf(ofJobs) : {}, versionMarksFor(claim, Boolean(ofJobs?.mountedBy.length)));
  });
  const procedure = sideBySide(steps);
  const isOfJobs = steps.some((one) => one && !isOptional(one.action));
  return combine(...rows, isOfJobs ? { procedure } : operation('Record the versions', 'anyone', { procedure }));
}

function jobMarksOf({ claim, mountedBy, skippedBy, startsMember }: CoveredClaim): Marks {
  // A member starts on data that was passed by only with consent, and that is not asked for twice.
  const skipped = startsMember ? [] : skippedBy;
  return Object.fromEntries([
    ...mountedBy.map((job) => [RECEIPT_PREFIX + job, markOf(['succeeded'])]),
    ...skipped.map((job) => [SKIPPED_PREFIX + job, markOf(['skipped'])]),
    ...(skipped.length > 0 ? [] : skippedUpgradesOf(claim).map((job) => [SKIPPED_PREFIX + job, null])),
  ]);
}

function mark(claim: Claim, ofJobs: Marks, ofVersions: Marks): SingleStep | undefined {
  const newAmong = (marks: Marks): [string, string | null][] =>
    Object.entries(marks).filter(([name, value]) => value !== (claim.metadata.annotations?.[name] ?? null));
  const [jobs, versions] = [newAmong(ofJobs), newAmong(ofVersions)];
  const action = patchOf(claim, Object.fromEntries([...jobs, ...versions]));
  const [ref, name] = [refOf(claim), describeRef(refOf(claim))];
  if (jobs.length === 0) {
    const title = `Record which version starts on ${name}`;
    const optional = { ...action, optional: true, ifPresent: true };
    return (
      versions[0] && step('mark', ref, { bookkeeping: true, title, why: 'its data is in place', action: optional })
    );
  }
  const sets = (prefix: string): boolean => jobs.some(([one, value]) => value && one.startsWith(prefix));
  const otherwise = sets(SKIPPED_PREFIX)
    ? `Mark ${name} as not upgraded`
    : `Take ${name} as it is, without its upgrade`;
  const title = sets(RECEIPT_PREFIX) ? `Record the Job's success on ${name}` : otherwise;
  return step('mark', ref, { bookkeeping: true, title, why: 'the Job must have succeeded', action });
}

/** Once a workload runs on a claim again, no Job is unfinished there: it was declared done, or given up with consent. */
export function settleJobMarks(facts: WorkloadFacts, coverage: JobCoverage): ObjectPlan {
  const { state, afterwards, claims } = facts;
  const finishing = finishingJobsOf(facts);
  const steps = activeClaimsOf(afterwards, claims).map((claim) => {
    const { mountedBy = [] } = coverage.claims.find((one) => one.claim === claim) ?? {};
    const open = namesAfter(STARTED_PREFIX, claim).filter((job) => !hasReceipt(claim, job) && !mountedBy.includes(job));
    if (open.length === 0) return undefined;
    const done = jobsMarkedOn(state, claim).filter(({ key, hasSucceeded }) => hasSucceeded || finishing.has(key));
    const marks = open.map((job) =>
      done.some(({ name }) => name === job)
        ? [RECEIPT_PREFIX + job, markOf(['succeeded'])]
        : [STARTED_PREFIX + job, null],
    );
    return step('done', refOf(claim), {
      bookkeeping: true,
      title: `Record that no Job is unfinished on ${describeRef(refOf(claim))}`,
      why: 'it must have started',
      action: patchOf(claim, Object.fromEntries(marks)),
    });
  });
  return operation('Record the Jobs', 'anyone', { procedure: sideBySide(steps) });
}

/** The keys of the workload's Jobs that this plan runs, or records as done. */
export function finishingJobsOf({ jobs, dueJobs }: WorkloadFacts): Set<string> {
  const entries = jobs.flatMap(({ plan }) => plan.entries ?? []);
  return new Set([...keysOfRuns(dueJobs), ...entries.flatMap((entry) => (entry.type === 'receipt' ? entry.key : []))]);
}

function patchOf({ metadata }: Claim, annotations: Marks): PatchAction {
  return { type: 'patch', uid: metadata.uid, patch: { metadata: { annotations } } };
}
