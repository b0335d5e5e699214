import type { KubeObject } from '../kube/object.js';
import { because, explain, suspect } from './observation.js';
import { open, STUCK, type Verdict, waiting } from './verdict.js';

interface SnapshotStatus {
  readyToUse?: boolean;
  creationTime?: string;
  error?: { message?: string };
}

/** A snapshot has no conditions. Its controller tries again after an error, so that is no failure yet. */
export function judgeSnapshot(snapshot: KubeObject): Verdict {
  const { readyToUse, error } = (snapshot.status ?? {}) as SnapshotStatus;
  if (readyToUse === true) return open('ready to use');
  return { ...waiting(because('not ready to use', explain(error)), suspect(snapshot)), code: error && STUCK };
}

/** Once a snapshot is cut, later writes do not reach it. Its upload may take minutes more. */
export function judgeCut(snapshot: KubeObject): Verdict {
  const { creationTime, error } = (snapshot.status ?? {}) as SnapshotStatus;
  return creationTime && !error ? open('cut') : judgeSnapshot(snapshot);
}
