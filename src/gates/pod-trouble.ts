import { listOf } from '../base/wording.js';
import { type ContainerStatus, conditionOf, isTrue, itemsOf, type Pod, type PodSpec } from '../kube/kinds.js';
import { refOf } from '../kube/object.js';
import { because, explain } from './observation.js';
import type { Suspect } from './verdict.js';

/** Why a pod is not ready. */
export interface Trouble {
  name: string;
  reason: string;
  /** `starting` is the normal course of things. A `fault` may heal; what is `hopeless` cannot. */
  severity: (typeof WORST_FIRST)[number];
  suspect: Suspect;
}

const WORST_FIRST = ['hopeless', 'fault', 'starting'] as const;
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull'];
const STARTING = ['ContainerCreating', 'PodInitializing'];
export const MAX_SUSPECTS = 3;

export function troubleOf(pod: Pod): Trouble {
  const trouble = (severity: Trouble['severity'], reason: string, log?: Partial<Suspect>): Trouble => ({
    name: pod.metadata.name,
    reason,
    severity,
    suspect: { object: refOf(pod), uid: pod.metadata.uid, ...log },
  });
  if (pod.metadata.deletionTimestamp) return trouble('starting', 'terminating');
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False') return trouble('fault', explain(scheduled) || 'not scheduled');

  const inits = itemsOf(pod.status?.initContainerStatuses);
  const containers = [...inits, ...itemsOf(pod.status?.containerStatuses)].filter(({ ready }) => !ready);
  const faults = inOrderOfBlame(pod, containers).flatMap((container) => {
    const fault = faultOf(container);
    if (!fault) return [];
    const where = inits.includes(container) ? `init container ${container.name}: ` : '';
    const severity = HOPELESS.includes(container.state?.waiting?.reason ?? '') ? 'hopeless' : 'fault';
    const previous = !container.state?.terminated && container.lastState?.terminated !== undefined;
    return trouble(severity, where + fault, { container: container.name, previous });
  });
  const [worst] = faults.sort(worstFirst);
  if (worst) return worst;
  if (pod.status?.phase === 'Failed') return trouble('fault', explain(pod.status) || 'Failed');

  const running = containers.find(({ state }) => state?.running);
  if (running) {
    const what = inits.includes(running) ? `init container ${running.name} is running` : 'running, but not ready';
    return trouble('starting', what, { container: running.name });
  }
  const starting = containers[0]?.state?.waiting?.reason;
  if (starting) return trouble('starting', starting);
  const phase = pod.status?.phase ?? 'Pending';
  return trouble('starting', phase === 'Running' ? because('not ready', explain(conditionOf(pod, 'Ready'))) : phase);
}

/** A sidecar is killed once the others have ended, and one container's failure may bring on the next. */
function inOrderOfBlame({ spec }: Pod, containers: ContainerStatus[]): ContainerStatus[] {
  const sidecars = itemsOf(spec?.initContainers).filter(({ restartPolicy }) => restartPolicy === 'Always');
  const rankOf = ({ name, state }: ContainerStatus): string =>
    `${Number(sidecars.some((sidecar) => sidecar.name === name))} ${state?.terminated?.finishedAt ?? ''}`;
  return containers.toSorted((left, right) => rankOf(left).localeCompare(rankOf(right)));
}

/** For a gate that opens. */
export function withProbeCaveat(sees: string, spec: PodSpec | undefined): string {
  const unprobed = itemsOf(spec?.containers).filter((one) => !one.readinessProbe && !one.startupProbe);
  const names = listOf(unprobed.map(({ name }) => name));
  return names ? `${sees}; with no readiness probe on ${names}, ready only means started` : sees;
}

/** Its containers have got as far as running, and it is not ready. */
export function runsUnready(pod: Pod): boolean {
  const containers = [...itemsOf(pod.status?.initContainerStatuses), ...itemsOf(pod.status?.containerStatuses)];
  return !isTrue(pod, 'Ready') && containers.some(({ state, restartCount }) => state?.running || restartCount);
}

function faultOf({ state, lastState }: ContainerStatus): string | undefined {
  const { waiting, terminated } = state ?? {};
  const last = lastState?.terminated;
  if (terminated?.exitCode) return `${terminated.reason ?? 'Error'} (exit code ${terminated.exitCode})`;
  if (waiting?.reason === 'CrashLoopBackOff' && last) {
    return `CrashLoopBackOff (${last.reason === 'OOMKilled' ? 'OOMKilled, ' : ''}exit code ${last.exitCode})`;
  }
  if (waiting?.reason && !STARTING.includes(waiting.reason)) return explain(waiting);
  return last?.exitCode ? `restarted after ${last.reason ?? 'Error'} (exit code ${last.exitCode})` : undefined;
}

function worstFirst(left: Trouble, right: Trouble): number {
  const bySeverity = WORST_FIRST.indexOf(left.severity) - WORST_FIRST.indexOf(right.severity);
  return bySeverity || left.name.localeCompare(right.name);
}

/** The troubles of those pods that are not ready, worst first. */
export function troublesOf(pods: Pod[]): Trouble[] {
  const unready = pods.filter((pod) => !isTrue(pod, 'Ready') && pod.status?.phase !== 'Succeeded');
  return unready.map(troubleOf).sort(worstFirst);
}

/** `db-0 (terminating) and db-1 (Running)`. */
export function describePods(pods: Pod[]): string {
  const describe = ({ metadata, status }: Pod): string =>
    `${metadata.name} (${metadata.deletionTimestamp ? 'terminating' : (status?.phase ?? 'Pending')})`;
  return listOf(pods.map(describe).sort(), 3);
}

export function suspectPods(pods: Pod[]): Suspect[] {
  return pods
    .slice(0, MAX_SUSPECTS)
    .map((pod) => ({ object: refOf(pod), uid: pod.metadata.uid, container: pod.spec?.containers?.[0]?.name }));
}
