// A server never starts on data that is half changed, or that another version wrote.

import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { covers } from '../../../kube/field-diff.js';
import type { Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { startsWith } from '../../../kube/path.js';
import { imagesOf } from '../../../kube/pods.js';
import { isFinished } from '../../../plan/receipts.js';
import { hasLostItsHold } from '../../compare/kept-fields.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { jobNameInGit, startedJobs } from '../../facts/jobs.js';
import { block, combine, hasFindings, type Remarks, risk, warn } from '../../procedure/object-plan.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { keysOfRuns } from '../stop/stopped-jobs.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { checkMajorUpgrade } from './upgrades.js';

const restoreBefore = (job: string): string =>
  `restore the data: from a backup, or from a snapshot with ${Annotation.restoreFrom}: before-${job}`;

export function checkStart(facts: WorkloadFacts, coverage: JobCoverage, stops: boolean): Remarks {
  // One cause is enough, and the first says most.
  const versions = [checkUnfinishedJobs(facts), checkGoingBack(facts)].find(hasFindings) ?? checkMajorUpgrade(facts);
  return combine(versions, checkSkippedClaims(facts, coverage), checkLostHold(facts), stops && refusePaused(facts));
}

/** A held workload starts only when its Jobs have succeeded or been declared done, whatever its image. */
function checkUnfinishedJobs(facts: WorkloadFacts): Remarks {
  const { workload, hold, live, jobs, dueJobs, claims } = facts;
  const { receipts } = facts.state;
  // Deleting a workload ends its hold, but not what its Jobs have done to its claims.
  const comesBack = !hold && !live && receipts.size > 0;
  const earlier = hold?.jobs ?? (comesBack ? startedJobs(facts, workload.key).map(({ job }) => job) : []);
  const finishing = new Set([
    ...keysOfRuns(dueJobs),
    ...jobs.flatMap(({ plan }) => plan.entries?.map((entry) => (entry.type === 'receipt' ? entry.key : '')) ?? []),
  ]);
  const unfinished = earlier.filter((job) => !finishing.has(job) && !isFinished(receipts.get(job)));
  const hasStarted = earlier.some((job) => receipts.has(job) && receipts.get(job)?.outcome !== 'skipped');
  const culprit = unfinished.find((job) => receipts.has(job)) ?? unfinished[0];
  if (!culprit || !hasStarted) return {};
  if (comesBack && !(claims instanceof Unreadable) && claims.length === 0) return {};
  const name = jobNameInGit(facts.state, culprit);
  const arriving = hold ? imagesOf(workload.manifest).filter((image) => !imagesOf(hold.original).includes(image)) : [];
  const noRevert = ` This is no revert: the workload would start on ${listOf(arriving)}, which has never run on it.`;
  const message = `Work on its data has begun, and Job/${name} has not succeeded. The data may be half changed, and no version is known to read it.${arriving.length > 0 ? noRevert : ''}`;
  const next = `Keep Job/${name} in git and fix it, or finish its work by hand and annotate it ${Annotation.done}: "true". Or ${restoreBefore(name)}`;
  return risk('data-loss', workload, message, next);
}

/** Once an upgrade Job has started, the old image is no way back. */
function checkGoingBack(facts: WorkloadFacts): Remarks {
  const { workload, live, hold, current, changesTemplate, move } = facts;
  // The version of a snapshot's data is judged by itself.
  if (!current || !(changesTemplate || hold) || move?.restoredImages.get(workload.key)?.length) return {};
  const running = live && !hold ? imagesOf(live) : [];
  const arriving = imagesOf(workload.manifest).filter((image) => !running.includes(image));
  const isOldTemplate =
    hold && covers((hold.original as Workload).spec?.template, (workload.manifest as Workload).spec?.template);
  const hasLeftGit = (job: string): boolean => !facts.desired.has(job) && !facts.desired.has(job.replace(/-\d+$/, ''));
  const isReverted = (job: string): boolean => Boolean(isOldTemplate && hold.jobs.includes(job) && hasLeftGit(job));
  const culprit = startedJobs(facts, workload.key).findLast(
    ({ job, images }) => isReverted(job) || images.some((image) => arriving.includes(image)),
  );
  if (!culprit) return {};
  const name = jobNameInGit(facts.state, culprit.job);
  const message = `Job/${name} has already started on its data, and this goes back to the template from before. The old version may not read that data, or may damage it.`;
  return risk('data-loss', workload, message, `Go forward if you can. To go back, first ${restoreBefore(name)}`);
}

function checkSkippedClaims({ workload }: WorkloadFacts, { claims }: JobCoverage): Remarks {
  const skipped = claims.filter(({ startsMember, skippedBy }) => startsMember && skippedBy.length > 0);
  if (skipped.length === 0) return {};
  const names = listOf(skipped.map(({ claim }) => claim.metadata.name));
  const upgrades = listOf(distinct(skipped.flatMap(({ skippedBy }) => skippedBy.map((job) => `Job/${job}`))));
  const message = `A member would start on ${names}, which ${upgrades} did not work on. The data there is from before that upgrade.`;
  const next = `Have a ${Annotation.whileStopped} Job mount it. To run one for each member, annotate the Job ${Annotation.perReplica}: "true", and write the volumeClaimTemplate's name as its claimName.\nOnly if the member can take its data from its peers: delete the PVC, so that the member starts empty.`;
  return risk('major-upgrade', workload, message, next);
}

function checkLostHold({ workload, hold, live, jobs }: WorkloadFacts): Remarks {
  const original = hold?.original ?? live;
  if (!original || !hasLostItsHold(original)) return {};
  const message = "An apply stopped it, and the record of that was lost with the target's state.";
  const isAccountedFor = hold !== undefined || jobs.some(({ procedure, plan }) => procedure || plan.entries?.length);
  const unproven =
    'The workload was stopped for a Job that git no longer has, and nothing shows that the Job succeeded.';
  return combine(
    (workload.manifest as Workload).spec?.replicas === undefined
      ? block('hold-lost', workload, `${message} Nothing says how many replicas it had.`, 'Set spec.replicas in git.')
      : warn('hold-lost', workload, `${message} It starts with the count that git has.`),
    !isAccountedFor && risk('data-loss', workload, unproven, `Put the Job back in git. Or ${restoreBefore('JOB')}`),
  );
}

/** A paused Deployment scales its old ReplicaSet up, whatever its template says. */
function refusePaused({ workload, current, comparison }: WorkloadFacts): Remarks {
  const isResumed = comparison?.fields.some(({ path, after }) => startsWith(path, ['spec', 'paused']) && !after);
  const inGit = (workload.manifest as Workload).spec?.paused;
  if (!current || !(inGit || (current.spec?.paused && !isResumed))) return {};
  const { kind, name, namespace } = workload.ref;
  const message = "The Deployment's rollouts are paused, so after its Jobs it would start on its old template.";
  const next = inGit
    ? 'Remove spec.paused from git.'
    : `Resume it first: kubectl rollout resume ${kind}/${name} -n ${namespace}`;
  return block('paused', workload, message, next);
}
