import { count } from '../base/wording.js';
import { conditionOf, isTrue, type Job, type Pod } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { mayBeRunning } from '../kube/pods.js';
import { judgePresent } from './gone.js';
import { because, explain, found, type Observation, suspect } from './observation.js';
import { describePods, suspectPods, troubleOf, troublesOf } from './pod-trouble.js';
import { failed, IDLE, open, STUCK, type Verdict, waiting } from './verdict.js';

/** By uid, since the failed pods of an earlier Job of this name may still be around. */
function podsOf(job: KubeObject, observation: Observation): Pod[] {
  return found(observation, 'pods').filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => uid === job.metadata.uid),
  );
}

/** For a Job of one pod that the apply has just made. Its controller takes a second longer to say that it has run. */
export function judgeRan(observation: Observation): Verdict {
  const [job] = found(observation, 'self');
  if (!job || job.metadata.deletionTimestamp) return judgePresent(observation);
  const pods = podsOf(job, observation);
  if (pods.length === 1 && pods[0]?.status?.phase === 'Succeeded') return open('complete');
  const verdict = judgeJob(job, observation);
  if (verdict.state !== 'waiting' || pods.some(({ status }) => status?.phase === 'Running')) return verdict;
  // A pod that is starting may be waiting for its volume to leave another node, which takes minutes.
  return { ...verdict, code: troublesOf(pods)[0]?.severity === 'starting' ? IDLE : STUCK };
}

export function judgeJob(object: KubeObject, observation: Observation): Verdict {
  const job = object as Job;
  const pods = podsOf(job, observation);
  const running = pods.filter(mayBeRunning);
  const lastFailed = pods.filter((pod) => pod.status?.phase === 'Failed').sort(latestFirst)[0];
  const lastFailure = lastFailed && troubleOf(lastFailed);

  const verdictType = ['Failed', 'FailureTarget'].find((type) => isTrue(job, type));
  if (verdictType) {
    const culprit = lastFailure ?? troublesOf(pods)[0];
    const sees = because('failed', explain(conditionOf(job, verdictType)));
    if (!culprit) return failed(sees, [...suspectPods(pods), ...suspect(job)]);
    return failed(`${sees}; ${culprit.name}: ${culprit.reason}`, [culprit.suspect]);
  }
  if (isTrue(job, 'Complete')) {
    if (job.spec?.completions === 0) return failed('it has run no pod, and that is no success', suspect(job));
    if (running.length === 0) return open('complete');
    return waiting(`complete, waiting for ${describePods(running)} to end`, suspectPods(running));
  }
  if (job.spec?.suspend) return waiting('suspended', suspect(job));

  const code = cannotStart(job, pods) ? STUCK : undefined;
  const failures = job.status?.failed ? `, ${count(job.status.failed, 'failed attempt')}` : '';
  const counts = `${job.status?.succeeded ?? 0}/${job.spec?.completions ?? 1} done${failures}`;
  const [trouble] = troublesOf(running);
  if (trouble?.severity === 'hopeless') {
    return failed(`${counts}, ${trouble.name} cannot start: ${trouble.reason}`, [trouble.suspect]);
  }
  if (trouble)
    return { ...waiting(`${counts}, waiting for ${trouble.name}: ${trouble.reason}`, [trouble.suspect]), code };
  if (running.length > 0) return waiting(`${counts}, waiting for ${describePods(running)}`, suspectPods(running));
  if (lastFailure) return waiting(`${counts}; ${lastFailure.name}: ${lastFailure.reason}`, [lastFailure.suspect]);
  return { ...waiting(counts, suspect(job)), code };
}

/** No pod of the Job has ever had a node. */
export function judgeUnstarted(observation: Observation): Verdict {
  const [job] = found(observation, 'self');
  const isUnstarted = hasNoNode(job?.metadata.deletionTimestamp ? undefined : job, found(observation, 'pods'));
  return isUnstarted ? open('no pod of it has had a node') : failed('a pod of it may have run');
}

function hasNoNode(job: Job | undefined, pods: Pod[]): boolean {
  const { failed, succeeded, uncountedTerminatedPods = {} } = job?.status ?? {};
  const hasEnded = failed || succeeded || Object.keys(uncountedTerminatedPods).length > 0;
  return !hasEnded && (!job || countsEveryPod(job)) && !pods.some(({ spec }) => spec?.nodeName);
}

/** A pod goes uncounted if a policy ignores its end, or an edit takes it away. The first edit is the Job's start. */
function countsEveryPod({ metadata: { generation = 1 }, spec }: Job): boolean {
  return !spec?.podFailurePolicy && generation <= (spec?.suspend ? 3 : 2);
}

function cannotStart(job: Job, pods: Pod[]): boolean {
  return hasNoNode(job, pods) && pods.every((pod) => conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable');
}

function latestFirst(left: Pod, right: Pod): number {
  return (right.metadata.creationTimestamp ?? '').localeCompare(left.metadata.creationTimestamp ?? '');
}
