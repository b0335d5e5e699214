import type { KubeObject } from '../kube/object.js';
import { type Path, withValueAt } from '../kube/path.js';
import { sha256 } from './digest.js';
import { masked, maskedView } from './secrets.js';

/**
 * Taken when a manifest and its live object agree. While it stays the same they still do, and need no dry run.
 * It is a fast hash, so it leaves out secret values: those are compared directly.
 */
export function stampOf(manifest: KubeObject, live: KubeObject, secretPaths: Path[], keepLive: Path[]): string {
  const view = keepLive.reduce((rest, path) => withValueAt(rest, path, undefined), maskedView(live, secretPaths));
  return sha256([masked(manifest, secretPaths), view, keepLive, live.metadata.uid]).slice(0, 20);
}
