import { isKind, Kinds } from './kinds.js';
import type { KubeObject } from './object.js';
import type { Path } from './path.js';

export const SUSPEND: Path = ['spec', 'suspend'];
export const TTL: Path = ['spec', 'ttlSecondsAfterFinished'];
export const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';

/** Kueue decides when such a Job runs, and suspends it again if anyone else starts it. */
export function isQueued(object: KubeObject): boolean {
  return isKind(object, Kinds.Job) && object.metadata.labels?.[QUEUE_LABEL] !== undefined;
}
