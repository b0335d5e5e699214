// A server never starts on data that is half changed, or that another version wrote.

import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { covers } from '../../../kube/field-diff.js';
import type { Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { keyOfObject } from '../../../kube/object.js';
import { startsWith } from '../../../kube/path.js';
import { imagesOf } from '../../../kube/pods.js';
import { isFinished } from '../../../plan/receipts.js';
import { hasLostItsHold } from '../../compare/kept-fields.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { jobNameInGit, unendedJobAt } from '../../facts/jobs.js';
import { predecessorOf } from '../../facts/move.js';
import { block, combine, type Remarks, risk, warn } from '../../procedure/object-plan.js';
import { type JobOnData, jobsMarkedOn, jobsOnData } from '../../record/stopped-jobs.js';
import { isSameSeries } from '../../versions/hops.js';
import { versionOf } from '../../versions/image-rules.js';
import { finishingJobsOf } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { activeClaimsOf } from '../workload-facts.js';
import { checkMajorUpgrade, isWorkedOn } from './upgrades.js';
import { withWayBack } from './way-back.js';

const restoreBefore = (job: string): string =>
  `restore the data: from a backup, or from a restore point. If ${Annotation.snapshot} took one, that is before-${job}`;

export async function checkStart(facts: WorkloadFacts, coverage: JobCoverage, stops: boolean): Promise<Remarks> {
  const { workload, afterwards, claims } = facts;
  const history = jobsOnData(facts, workload.key, activeClaimsOf(afterwards, claims));
  const upgrade = checkMajorUpgrade(facts);
  // One cause is enough, and the first says most.
  const causes = [
    checkUnfinishedJobs(facts, history),
    checkGoingBack(facts, history),
    upgrade,
    checkSpentJobs(facts, history),
  ];
  const refusal = causes.find(({ findings = [] }) => findings.some(({ severity }) => severity === 'risk'));
  return combine(
    refusal ? await withWayBack(facts, history, refusal) : upgrade,
    checkSkippedClaims(facts, coverage),
    checkLostHold(facts),
    stops && refusePaused(facts),
  );
}

/** A workload starts only when its Jobs have succeeded or been declared done, whatever its image. */
function checkUnfinishedJobs(facts: WorkloadFacts, history: JobOnData[]): Remarks {
  const { workload, hold } = facts;
  const finishing = finishingJobsOf(facts);
  const name = unfinishedJobOf(facts, history, (key) => !finishing.has(key));
  if (!name) return {};
  const arriving = hold ? imagesOf(workload.manifest).filter((image) => !imagesOf(hold.original).includes(image)) : [];
  const noRevert = ` This is no revert: the workload would start on ${listOf(arriving)}, which has never run on it.`;
  const isUnended = hold?.jobs.some((key) => unendedJobAt(facts, key));
  const goesOn = isUnended ? ' The Job has not ended, and goes on whenever it has a pod.' : '';
  const message = `Work on its data has begun, and Job/${name} has not succeeded. The data may be half changed, and no version is known to read it.${arriving.length > 0 ? noRevert : ''}${goesOn}`;
  const next = `Keep Job/${name} in git and fix it, or finish its work by hand and annotate it ${Annotation.done}: "true". Or ${restoreBefore(name)}`;
  return risk('data-loss', workload, message, next);
}

function unfinishedJobOf(
  facts: WorkloadFacts,
  history: JobOnData[],
  isLeft: (key: string) => boolean,
): string | undefined {
  const { state, hold, live, claims, afterwards } = facts;
  const marked = activeClaimsOf(afterwards, claims).flatMap((claim) => jobsMarkedOn(state, claim));
  // Deleting a workload ends its hold, but not what its Jobs have done to its claims.
  const comesBack = !hold && !live && (claims instanceof Unreadable || claims.length > 0);
  const ofHold = history.filter(({ key }) => hold?.jobs.includes(key));
  const failed = [...(comesBack ? history : ofHold), ...marked].find(
    ({ key, hasSucceeded }) => !hasSucceeded && isLeft(key),
  );
  if (failed || ofHold.length === 0) return failed?.name;
  // The Jobs of one stop are one piece of work, so after the first, one that has yet to start counts too.
  const waiting = hold?.jobs.find((key) => isLeft(key) && !isFinished(state.receipts.get(key)));
  return waiting && jobNameInGit(state, waiting);
}

/** The images that are known to run on the data as it is. */
function runningImagesOf({ workload, live, hold, moves, state }: WorkloadFacts): string[] {
  const former = predecessorOf(moves, workload.key);
  const running = live ?? (former && !state.holds.has(keyOfObject(former)) ? former : undefined);
  return running && !hold ? imagesOf(running) : [];
}

/** Once an upgrade Job has started, the old image is no way back. */
function checkGoingBack(facts: WorkloadFacts, history: JobOnData[]): Remarks {
  const { workload, hold, current, changesTemplate, move, claims } = facts;
  const isNewOnData = !current && (claims instanceof Unreadable || claims.length > 0);
  // The version of a snapshot's data is judged by itself.
  if (!(isNewOnData || changesTemplate || hold) || move?.restoredImages.get(workload.key)?.length) return {};
  const arriving = imagesOf(workload.manifest).filter((image) => !runningImagesOf(facts).includes(image));
  const isOldTemplate =
    hold && covers((hold.original as Workload).spec?.template, (workload.manifest as Workload).spec?.template);
  const hasLeftGit = (job: string): boolean => !facts.desired.has(job) && !facts.desired.has(job.replace(/-\d+$/, ''));
  const isReverted = (job: string): boolean => Boolean(isOldTemplate && hold.jobs.includes(job) && hasLeftGit(job));
  const { name } =
    history.findLast(({ key, images }) => isReverted(key) || images.some((one) => arriving.includes(one))) ?? {};
  if (!name) return {};
  const message = `Job/${name} has already started on its data, and this goes back to the template from before. The old version may not read that data, or may damage it.`;
  return risk('data-loss', workload, message, `Go forward if you can. To go back, first ${restoreBefore(name)}`);
}

/** A workload that has gone back to its old image may have its old data too, and nothing shows whether it has. */
function checkSpentJobs(facts: WorkloadFacts, history: JobOnData[]): Remarks {
  const { workload, jobs, imageRules } = facts;
  const arriving = imagesOf(workload.manifest);
  const staysInSeries = (image: string): boolean => {
    const [old, ...next] = [image, ...arriving].map((one) => versionOf({ image: one }, imageRules));
    return next.some((one) => old && one && isSameSeries(old, one));
  };
  const leaving = runningImagesOf(facts).filter((image) => !arriving.includes(image) && !staysInSeries(image));
  const spent = history.find(
    ({ name, images }) => jobs.some(({ job }) => job.ref.name === name) && images.some((one) => leaving.includes(one)),
  );
  if (!spent || isWorkedOn(facts)) return {};
  const message = `Job/${spent.name} has run before, and does not run again. But the workload has gone back to ${listOf(leaving)} since, and so its data may be from before that Job.`;
  const next = `To run the Job again, give it a new name. If the data is still as the Job left it, annotate the Job ${Annotation.done}: "true".`;
  return risk('major-upgrade', workload, message, next);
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
