import { covers, itemKey, keyFieldsOf } from '../../kube/field-diff.js';
import { inheritedOwnership, managersOf, pathsOwnedBy, withoutAbandonedFields } from '../../kube/field-ownership.js';
import { isJsonObject, type Json, type JsonObject, own } from '../../kube/json.js';
import { MANAGER } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { childAt, hasKey, type Path, withValuesFrom } from '../../kube/path.js';

/** Our own reckoning of a server-side apply, for when the server cannot be asked. It knows no defaults or webhooks. */
export function predictApply(live: KubeObject, manifest: KubeObject): KubeObject {
  const isOurs = (path: Path): boolean => managersOf(live, path).includes(MANAGER);
  const kept = withoutAbandonedFields(live, manifest, [MANAGER]);
  return overlay(kept as JsonObject, manifest as JsonObject, [], isOurs) as KubeObject;
}

/** An apply once these managers' fields are ours. A map that one of them owns whole, such as a selector, is replaced. */
export function predictTakeover(live: KubeObject, manifest: KubeObject, managers: string[]): KubeObject {
  const managedFields = inheritedOwnership(live, managers, MANAGER);
  const owned = managedFields.flatMap((entry) => (entry.manager === MANAGER ? pathsOwnedBy(entry) : []));
  const atomic = owned.filter((path) => typeof path.at(-1) === 'string');
  const predicted = predictApply({ ...live, metadata: { ...live.metadata, managedFields } }, manifest);
  return withValuesFrom(predicted, manifest, atomic);
}

function overlay(
  live: Json | undefined,
  wanted: Json | undefined,
  path: Path,
  isOurs: (path: Path) => boolean,
): Json | undefined {
  if (live !== undefined && covers(live, wanted, path)) return live;
  if (live === undefined && isEmpty(wanted, path)) return undefined;
  if (isJsonObject(live) && isJsonObject(wanted)) {
    const valueFor = (key: string): Json | undefined => overlay(own(live, key), wanted[key], [...path, key], isOurs);
    return { ...live, ...Object.fromEntries(Object.keys(wanted).map((key) => [key, valueFor(key)])) };
  }
  if (!Array.isArray(live) || !Array.isArray(wanted)) return wanted;
  const keyFields = keyFieldsOf(live, wanted);
  if (!keyFields) return wanted;
  const keys = wanted.map((item) => itemKey(item as JsonObject, keyFields));
  const ours = keys.map((key, index) => overlay(childAt(live, key), wanted[index], [...path, key], isOurs) as Json);
  const others = live.filter(
    (item) => !keys.some((key) => hasKey(item, key)) && !isOurs([...path, itemKey(item as JsonObject, keyFields)]),
  );
  return [...ours, ...others];
}

/** What the server would not store. An empty map is stored, as in `emptyDir: {}`. */
function isEmpty(value: Json | undefined, path: Path): boolean {
  return !isJsonObject(value) && covers(undefined, value, path);
}
