// What a reconciler applies has no mark of its secret fields. So a value that git no longer puts there is found by its text.
import { type Json, jsonEqual } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { viewOf } from '../kube/object-view.js';
import { startsWith, valueAt } from '../kube/path.js';
import type { Desired } from '../planner/desired/desired.js';
import type { ClusterReader } from '../planner/facts/cluster-reader.js';
import { pathsTo } from '../source/copied-secrets.js';

export function hideFormerSecrets(desired: ReadonlyMap<string, Desired>, { live, redact }: ClusterReader): void {
  for (const one of desired.values()) {
    const object = isKind(one.ref, Kinds.Secret, Kinds.Crd) ? undefined : live(one.ref);
    const former = pathsTo((text) => redact(text) !== text, object && (viewOf(object) as Json), []).filter(
      (path) =>
        !one.secretPaths.some((known) => startsWith(path, known)) &&
        !jsonEqual(valueAt(object, path), valueAt(one.manifest, path)),
    );
    if (former.length > 0) one.secretPaths = [...one.secretPaths, ...former];
  }
}
