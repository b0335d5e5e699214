// What is recorded on each claim that a Job has worked on, or that an upgrade has passed by.
// The record outlives the target's state.

import { listOf } from '../../../base/wording.js';
import { RECEIPT_PREFIX, SKIPPED_PREFIX } from '../../../kube/marks.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { hasReceipt, skippedUpgradesOf } from '../../facts/jobs.js';
import { combineAll, fate, type ObjectPlan } from '../../procedure/object-plan.js';
import { type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';
import type { CoveredClaim, JobCoverage } from './job-coverage.js';

export function markClaims({ dueJobs }: WorkloadFacts, { claims }: JobCoverage): ObjectPlan {
  const rows = claims.map(({ claim, mountedBy }) => {
    const jobs = mountedBy.filter((name) => dueJobs.some(({ job }) => job.ref.name === name));
    return jobs.length > 0 && fate('upgraded', claim, `by ${listOf(jobs.map((name) => `Job/${name}`))}`);
  });
  return { ...combineAll(rows), procedure: sideBySide(claims.map(mark)) };
}

function mark({ claim, mountedBy, skippedBy, startsMember }: CoveredClaim): SingleStep | undefined {
  const ran = mountedBy.filter((job) => !hasReceipt(claim, job));
  // A member starts on data that was passed by only with consent, and that is not asked for twice.
  const skipped = startsMember ? [] : skippedBy;
  const marked = skippedUpgradesOf(claim);
  const isCurrent = skipped.length > 0 ? skipped.every((job) => marked.includes(job)) : marked.length === 0;
  if (ran.length === 0 && isCurrent) return undefined;
  const annotations = Object.fromEntries([
    ...ran.map((job) => [RECEIPT_PREFIX + job, 'v1 succeeded']),
    ...skipped.map((job) => [SKIPPED_PREFIX + job, 'v1 skipped']),
    ...(skipped.length > 0 ? [] : marked.map((job) => [SKIPPED_PREFIX + job, null])),
  ]);
  const name = describeRef(refOf(claim));
  const otherwise = skipped.length > 0 ? `Mark ${name} as not upgraded` : `Take ${name} as it is, without its upgrade`;
  return step('mark', refOf(claim), {
    bookkeeping: true,
    title: ran.length > 0 ? `Record the Job's success on ${name}` : otherwise,
    why: 'the Job must have succeeded',
    action: { type: 'patch', uid: claim.metadata.uid, patch: { metadata: { annotations } } },
  });
}
