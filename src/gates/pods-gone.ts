import { count } from '../base/wording.js';
import type { Pod, Workload } from '../kube/kinds.js';
import { controllerOf } from '../kube/object.js';
import { mayBeRunning, mountedClaims } from '../kube/pods.js';
import { selects } from '../kube/selector.js';
import { ordinalAfter } from '../kube/statefulsets.js';
import type { PodsGoneCheck } from '../plan/model.js';
import { found, type Observation, suspect, unobserved } from './observation.js';
import { describePods, suspectPods } from './pod-trouble.js';
import { open, STUCK, type Verdict, waiting } from './verdict.js';

export function judgePodsGone(check: PodsGoneCheck, observation: Observation): Verdict {
  const [self, podsQuery] = check.query ? [check.query, `${check.query}.pods`] : ['self', 'pods'];
  if (!observation.observed[podsQuery]) return waiting('could not read the pods yet');
  const workloads = found(observation, self) as Workload[];
  const running = workloads.find(({ spec }) => spec?.replicas !== 0);
  if (running)
    return { ...waiting(`${running.kind}/${running.metadata.name} is not scaled to 0`, suspect(running)), code: STUCK };

  const pods = (found(observation, podsQuery) as Pod[]).filter(
    (pod) => (check.ended || mayBeRunning(pod)) && !(check.scheduled && !pod.spec?.nodeName) && counts(pod, check),
  );
  if (pods.length > 0) {
    const code = pods.some(({ metadata }) => metadata.deletionTimestamp) ? undefined : STUCK;
    return { ...waiting(`${count(pods.length, 'pod')} left: ${describePods(pods)}`, suspectPods(pods)), code };
  }
  // Until the controller has seen the zero, it may still create a pod.
  for (const workload of workloads) {
    const lag = observation.hasOpened ? undefined : unobserved(workload);
    if (lag) return lag;
    const { replicas = 0 } = workload.status ?? {};
    if (replicas > 0) return waiting(`its controller still counts ${count(replicas, 'pod')}`, suspect(workload));
  }
  return open('no pod is left');
}

function counts(
  pod: Pod,
  { selector, claims, claimPrefixes, exceptJobs = [], exceptJobPrefixes = [] }: PodsGoneCheck,
): boolean {
  const owner = controllerOf(pod);
  const job = owner?.kind === 'Job' ? owner.name : '';
  if (exceptJobs.includes(job) || exceptJobPrefixes.some((prefix) => ordinalAfter(prefix, job) !== undefined))
    return false;
  // No workload has an empty selector, so one here means that only the claims matter.
  const hasSelector = Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) > 0;
  if (hasSelector && selects(selector, pod.metadata.labels)) return true;
  return mountedClaims(pod).some((claim) => {
    const stem = /^(.+)-\d+$/.exec(claim)?.[1];
    return claims.includes(claim) || (stem && claimPrefixes.some((prefix) => prefix.replace(/-$/, '') === stem));
  });
}
