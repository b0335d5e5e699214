import type { KubeObject } from '../kube/object.js';

/**
 * Makes a server-side apply mean "only if absent": the server ignores a resourceVersion when there is no object, and
 * answers 409 when there is. A POST would do that too, but its fields would never leave when they leave git.
 */
export function onlyIfAbsent(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion: '1' } };
}
