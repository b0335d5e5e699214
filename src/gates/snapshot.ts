import type { KubeObject } from '../kube/object.js';
import { because, explain, suspect } from './observation.js';
import { open, type Verdict, waiting } from './verdict.js';

/** A snapshot has no conditions. Its controller tries again after an error, so that is no failure yet. */
export function judgeSnapshot(snapshot: KubeObject): Verdict {
  const { readyToUse, error } = (snapshot.status ?? {}) as { readyToUse?: boolean; error?: { message?: string } };
  if (readyToUse === true) return open('ready to use');
  return waiting(because('not ready to use', explain(error)), suspect(snapshot));
}
