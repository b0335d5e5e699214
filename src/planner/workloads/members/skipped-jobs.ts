// Each route by which a member would leave without its `before-scale-down` Job.

import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { isAutoscaler, scaleTargetOf } from '../../../kube/autoscalers.js';
import type { Claim } from '../../../kube/kinds.js';
import { Annotation, Decommission } from '../../../kube/marks.js';
import { keyOfObject } from '../../../kube/object.js';
import { ordinalsOf, templateClaimsAmong } from '../../../kube/statefulsets.js';
import { isAutoscaled } from '../../compare/compare.js';
import { jobsOfLeaving } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { block, type Remarks, risk, warn } from '../../procedure/object-plan.js';
import { hadLeavingJob } from '../../record/leaving-jobs.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { isDecommissioned, type Leaver, markOf, obstacleToLeaving, renamedSetOf } from './leavers.js';

/** A member that does not come back from a stop has left too, and only its claims show that it was one. */
export function checkReturnFromZero(facts: WorkloadFacts): Remarks {
  const { workload, hold, current, afterwards, claims } = facts;
  const [[job], staying] = [jobsOfLeaving(facts, workload.key).jobs, ordinalsOf(afterwards)];
  const before = hold?.original ?? current ?? renamedSetOf(facts);
  if (!job || staying.length === 0) return {};
  const wasDown = !before || ordinalsOf(before).length === 0;
  // Restored data has the members that it had then.
  const isRestored = (claim: Claim): boolean =>
    facts.move?.restoredImages.has(workload.key) === true && facts.moves.byDestination.has(keyOfObject(claim));
  const left = templateClaimsAmong(orNone(claims), afterwards).filter(
    ({ claim, ordinal }) =>
      !staying.includes(ordinal) &&
      (isRestored(claim) || (wasDown && claim.status?.phase === 'Bound' && markOf(claim) !== Decommission.succeeded)),
  );
  const pods = distinct(left.map(({ ordinal }) => `${workload.ref.name}-${ordinal}`));
  const message = `${listOf(pods)} would leave without Job/${job.ref.name}: the set starts again with fewer members than have data.`;
  const next = 'Start all its members in this commit, and scale down in the next.';
  return pods.length > 0 ? risk('data-loss', workload, message, next) : {};
}

export function checkLeavingAtOnce(facts: WorkloadFacts, leaving: Leaver[]): Remarks {
  const { workload, comparison } = facts;
  const [job] = jobsOfLeaving(facts, workload.key).jobs;
  const pods = leaving.flatMap((member) => (isDecommissioned(member) ? [] : member.pod.name));
  if (!job) return pods.length > 0 ? checkLostJob(facts, pods) : {};
  const getsAutoscaler = [...facts.desired.values()].some(
    ({ ref, manifest }) =>
      isAutoscaler(manifest) && scaleTargetOf(manifest) === workload.key && !facts.reader.live(ref),
  );
  if (getsAutoscaler || (comparison && isAutoscaled(comparison))) {
    const message = `An autoscaler sets its count, and takes members away without Job/${job.ref.name}.`;
    const next = 'Set the count in git, and remove the autoscaler.';
    return getsAutoscaler
      ? risk('data-loss', workload, message, next)
      : warn('autoscaled-members', workload, message, next);
  }
  if (pods.length === 0) return {};
  const message = `${listOf(pods)} would leave without Job/${job.ref.name}: ${obstacleToLeaving(facts)}.`;
  const next = 'Keep those members in this commit, and scale down in the next.';
  return block('cannot-decommission', workload, message, next);
}

function checkLostJob(facts: WorkloadFacts, pods: string[]): Remarks {
  const { workload } = facts;
  if (!hadLeavingJob(facts, keyOfObject(renamedSetOf(facts) ?? workload.manifest))) return {};
  const message = `${listOf(pods)} would leave without a ${Annotation.beforeScaleDown} Job, which goes with them.`;
  return risk('data-loss', workload, message, 'Scale down in a commit that has the Job, and remove it in the next.');
}
