import type { KubeObject } from '../api.js';
import { now } from './cluster-notes.js';

/** A moment in a pod's life. */
export interface Moment {
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  state: KubeObject;
  /** The one container that `state` is about. Without it, it is about all the main ones. */
  culprit?: string;
  ready?: boolean;
  restartCount?: number;
  lastState?: KubeObject;
}

export function waiting(reason: string, message?: string): KubeObject {
  return { waiting: { reason, message } };
}

export function terminated(exitCode: number, startedAt: string): KubeObject {
  return { terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt, finishedAt: now() } };
}

/** The status that a kubelet would report at that moment. */
export function podStatus(pod: KubeObject, moment: Moment, podIP: string): KubeObject {
  const { phase, state, culprit, ready = false, restartCount = 0, lastState = {} } = moment;
  const { containers, initContainers = [] } = pod.spec;
  const startTime = pod.status.startTime ?? now();
  const stuckAt = initContainers.findIndex(({ name }: KubeObject) => name === culprit);
  const initialized = stuckAt < 0;
  const running = { running: { startedAt: startTime } };

  const describe = ({ name, image }: KubeObject, own: KubeObject, isReady: boolean): KubeObject => ({
    name,
    image,
    imageID: '',
    state: own,
    ready: isReady,
    started: 'running' in own,
    ...(own === state ? { restartCount, lastState } : { restartCount: 0 }),
  });
  const initContainerStatuses = initContainers.map((container: KubeObject, index: number) => {
    if (index === stuckAt) return describe(container, state, false);
    if (!initialized && index > stuckAt) return describe(container, waiting('PodInitializing'), false);
    const isSidecar = container.restartPolicy === 'Always' && phase === 'Running';
    return describe(container, isSidecar ? running : terminated(0, startTime), true);
  });
  const containerStatuses = containers.map((container: KubeObject) => {
    if (!initialized) return describe(container, waiting('PodInitializing'), false);
    if (!culprit || culprit === container.name) return describe(container, state, ready);
    return phase === 'Failed'
      ? describe(container, terminated(0, startTime), false)
      : describe(container, running, true);
  });

  const notReady = { Succeeded: 'PodCompleted', Failed: 'PodFailed' }[phase as string] ?? 'ContainersNotReady';
  const condition = (type: string, holds: boolean, reason: string): KubeObject => {
    const status = holds ? 'True' : 'False';
    const before = pod.status.conditions?.find((each: KubeObject) => each.type === type && each.status === status);
    return {
      type,
      status,
      reason: holds ? undefined : reason,
      lastTransitionTime: before?.lastTransitionTime ?? now(),
    };
  };
  return {
    phase,
    startTime,
    hostIP: '127.0.0.1',
    podIP,
    podIPs: [{ ip: podIP }],
    initContainerStatuses,
    containerStatuses,
    conditions: [
      condition('PodScheduled', true, ''),
      condition('Initialized', initialized, 'ContainersNotInitialized'),
      condition('ContainersReady', ready, notReady),
      condition('Ready', ready, notReady),
    ],
  };
}
