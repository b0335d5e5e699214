import { hash } from 'node:crypto';
import { pathsOwnedBy } from '../kube/field-ownership.js';
import { stringifyJson } from '../kube/json.js';
import { MANAGER } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { type Path, valueAt, withValueAt } from '../kube/path.js';
import { hasOtherWriters } from './live-secrets.js';
import { withHashesNumbered } from './secret-hashes.js';
import { masked, maskedView } from './secrets.js';

/**
 * Taken when a manifest and its live object agree. While it stays the same they still do, and need no dry run.
 * It is a fast hash, so it leaves out secret values, which are compared directly, and hashes that may be of one.
 */
export function appliedHashOf(manifest: KubeObject, live: KubeObject, secretPaths: Path[], keepLive: Path[]): string {
  // A list and a single read put these two in different places. All else comes from the server in one order.
  const { apiVersion, kind, ...view } = keepLive.reduce(
    (rest, path) => withValueAt(rest, path, undefined),
    maskedView(live, [...secretPaths, ...addedByOthers(manifest, live)]),
  );
  const text = stringifyJson([masked(manifest, secretPaths), apiVersion, kind, view, keepLive, live.metadata.uid]);
  return hash('sha256', withHashesNumbered(text)).slice(0, 20);
}

/** An apply leaves these alone, and one of them may be a password. */
function addedByOthers(manifest: KubeObject, live: KubeObject): Path[] {
  if (!hasOtherWriters(live)) return [];
  const entries = (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => !subresource && manager !== MANAGER,
  );
  return entries.flatMap(pathsOwnedBy).filter((path) => valueAt(manifest, path) === undefined);
}
