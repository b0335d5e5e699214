import type { Pod, Workload } from '../kube/kinds.js';
import { belongsTo, mayBeRunning, mountedClaims } from '../kube/pods.js';
import { selects } from '../kube/selector.js';
import { count } from '../kube/wording.js';
import type { PodsGoneCheck } from '../plan/model.js';
import { type Evidence, found, suspect, unobserved } from './evidence.js';
import { describePods, suspectPods } from './pod-trouble.js';
import { open, type Verdict, waiting } from './verdict.js';

export function judgePodsGone(check: PodsGoneCheck, evidence: Evidence): Verdict {
  const [self, podsQuery] = check.query ? [check.query, `${check.query}.pods`] : ['self', 'pods'];
  if (!evidence.observed[podsQuery]) return waiting('could not read the pods yet');
  const workloads = found(evidence, self) as Workload[];
  const running = workloads.find(({ spec }) => spec?.replicas !== 0);
  if (running) return waiting(`${running.kind}/${running.metadata.name} is not scaled to 0`, suspect(running));

  const pods = (found(evidence, podsQuery) as Pod[]).filter((pod) => mayBeRunning(pod) && counts(pod, check));
  if (pods.length > 0) return waiting(`${count(pods.length, 'pod')} left: ${describePods(pods)}`, suspectPods(pods));
  // Until the controller has seen the zero, it may still create a pod.
  for (const workload of workloads) {
    const lag = unobserved(workload);
    if (lag) return lag;
    const { replicas = 0 } = workload.status ?? {};
    if (replicas > 0) return waiting(`its controller still counts ${count(replicas, 'pod')}`, suspect(workload));
  }
  return open('no pod is left');
}

function counts(pod: Pod, { selector, claims, claimPrefixes, exceptJobs = [] }: PodsGoneCheck): boolean {
  if (exceptJobs.some((name) => belongsTo(pod, { kind: 'Job', name }))) return false;
  // No workload has an empty selector, so one here means that only the claims matter.
  const hasSelector = Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) > 0;
  if (hasSelector && selects(selector, pod.metadata.labels)) return true;
  return mountedClaims(pod).some((claim) => {
    const stem = /^(.+)-\d+$/.exec(claim)?.[1];
    return claims.includes(claim) || (stem && claimPrefixes.some((prefix) => prefix.replace(/-$/, '') === stem));
  });
}
