// Whether someone has changed, since the plan was made, a field that it sets or removes.

import { covers, diffFields, type FieldDiff } from '../../kube/field-diff.js';
import { lastWriterOf, managersOf } from '../../kube/field-ownership.js';
import { jsonEqual } from '../../kube/json.js';
import { MANAGER } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { describePath, overlaps, type Path, startsWith, valueAt, withValueAt } from '../../kube/path.js';
import { maskedLike } from '../../plan/masked-like.js';
import type { Baseline } from '../../plan/model.js';
import { maskedView, secretPathsOf, secretWritersOf } from '../../plan/secrets.js';
import type { PlannedObject } from '../planned-objects.js';

const secretPathsIn = (object: PlannedObject, live: KubeObject): Path[] =>
  object.revealed?.secretPaths ?? secretPathsOf(live);

/** Each conflicting change, in words. `begun`: this plan has itself written to the object. */
export function driftOf(object: PlannedObject, live: KubeObject, begun: boolean): string[] {
  const baseline = object.change?.live;
  if (!baseline?.view || baseline.resourceVersion === live.metadata.resourceVersion) return [];
  const seen = { ...maskedView(live, secretPathsIn(object, live)), apiVersion: baseline.view.apiVersion };
  const now = [baseline.view, object.manifest].reduce<KubeObject>(maskedLike, seen);
  const differences = diffFields(baseline.view, now);
  const conflicts = differences.filter(isConflictFor(object, baseline.view, live, begun));
  const described = conflicts.map(({ path, after }) => {
    const who = managersOf(live, path)[0] ?? lastWriterOf(live) ?? 'someone';
    return `${describePath(path)} was ${after === undefined ? 'removed' : 'changed'} by ${who}`;
  });
  return begun ? described : [...described, ...secretDriftOf(object, live, baseline, differences.length > 0)];
}

/** A difference is a conflict unless the plan has made it, leaves the field to others, or would not undo it. */
function isConflictFor(
  { change, writes, manifest }: PlannedObject,
  baseline: KubeObject,
  live: KubeObject,
  begun: boolean,
): (difference: FieldDiff) => boolean {
  const fields = change?.fields ?? [];
  const planned = fields.reduce((view, { path, after }) => withValueAt(view, path, after), baseline);
  const actions = writes.flatMap((step) => step.action ?? []);
  const leftToOthers = actions.flatMap((action) => ('keepLive' in action && action.keepLive) || []);
  const passing = begun
    ? actions.map((action) => (action.type === 'patch' ? action.patch : 'overlay' in action && action.overlay))
    : [];
  return ({ path, after: value }) => {
    if (leftToOthers.some((kept) => startsWith(path, kept)) || jsonEqual(value, valueAt(planned, path))) return false;
    if (passing.some((patch) => jsonEqual(value ?? null, valueAt(patch, path)))) return false;
    const wanted = valueAt(manifest, path) ?? undefined;
    if (wanted !== undefined) return !covers(value, wanted, path);
    // What another apply has added, this one would remove. A default that our own write brought belongs to no one.
    const managers = managersOf(live, path);
    return managers.includes(MANAGER) || (managers.length > 0 && fields.some((field) => overlaps(field.path, path)));
  };
}

/** The plan has no old secret values to compare. So the write that moved the object must be explained by something else. */
function secretDriftOf(
  object: PlannedObject,
  live: KubeObject,
  { secretWriters }: Baseline,
  differsOtherwise: boolean,
): string[] {
  if (secretWriters === undefined) return [];
  const paths = secretPathsIn(object, live);
  const writers = secretWritersOf(live, paths);
  if (writers === secretWriters && (differsOtherwise || live.status !== undefined)) return [];
  if (paths.every((path) => covers(valueAt(live, path), valueAt(object.revealed?.manifest, path), path))) return [];
  const who = newSecretWriterOf(object, live) ?? lastWriterOf(live) ?? 'someone';
  return [`${paths.slice(0, 1).map(describePath)} was changed by ${who}`];
}

/** Who has written to the object's secret fields since the plan was made. */
export function newSecretWriterOf(object: PlannedObject, live: KubeObject): string | undefined {
  const known = object.change?.live?.secretWriters?.split(',');
  if (!known) return undefined;
  // Times are in whole seconds, so the latest entry alone may not tell two writers apart.
  const writers = secretWritersOf(live, secretPathsIn(object, live)).split(',');
  return writers.find((writer) => writer && !known.includes(writer))?.replace(/@[^@]*$/, '');
}

/** Whether every field that the plan changes has moved on. With no drift, it can only have moved to its new value. */
export function hasNewValues(object: PlannedObject, live: KubeObject): boolean {
  const fields = object.change?.fields ?? [];
  return fields.every(({ path, before, secret }) =>
    secret
      ? jsonEqual(valueAt(live, path), valueAt(object.revealed?.manifest, path))
      : !jsonEqual(maskedLike(valueAt(live, path), before), before),
  );
}
