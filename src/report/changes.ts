// What there is to say about each change, in any format.

import { listOf } from '../base/wording.js';
import { isJsonObject, jsonEqual } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { OWNER_LABEL } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { describePath, type Path, valueAt, withValueAt } from '../kube/path.js';
import type { Change, FieldChange, TargetPlan } from '../plan/model.js';
import { maskedValue, SECRET_MARK } from '../plan/secrets.js';
import { nameOfApplication } from './applications.js';
import { type DiffLine, diffValues, linesAs } from './line-diff.js';
import { type Sides, sidesIn } from './sides.js';
import { actionOf, describeObject, type ShownAction } from './summary.js';
import { valueLines } from './values.js';

export interface ShownChange {
  /** For a group: its first, with only the fields that all share. */
  change: Change;
  action: ShownAction;
  subject: string;
  /** For a group: who is in it. */
  members?: string;
  /** The changes of one application come together. */
  application?: string;
  notes: string[];
  diff: DiffLine[];
}

const OUR_MARKS = [['metadata', 'labels', OWNER_LABEL], SECRET_MARK];

const CHECKED: Record<Change['checked'], string | undefined> = {
  server: undefined,
  local: 'Compared locally: the server has not checked the object.',
  deferred: 'The server cannot check the object yet, so it is checked at its step.',
};

const WITHOUT_DIFF: Partial<Record<ShownAction, string>> = {
  update: "Only gateplan's own labels and annotations change.",
  finish: 'The object matches git. Its steps stop and start it, or finish what an earlier apply began.',
  adopt: 'The object already matches git. From now on this target manages it.',
  forget: 'The object stays in the cluster. This target no longer manages it.',
};

/** Every change by itself, with every line. */
export function shownChanges(target: TargetPlan): ShownChange[] {
  const sidesOf = sidesIn(target);
  return byApplication(target.changes.map((change) => shownChange(change, sidesOf(change))));
}

export function byApplication(changes: ShownChange[]): ShownChange[] {
  return changes.toSorted((left, right) => (left.application ?? '').localeCompare(right.application ?? '', 'en'));
}

export function shownChange(change: Change, { after }: Sides): ShownChange {
  const diff = change.action === 'create' && after ? manifestLines(after) : change.fields.flatMap(fieldLines);
  return {
    change,
    action: actionOf(change),
    subject: describeObject(change),
    application: nameOfApplication(change),
    notes: notesOf(change, diff.length > 0),
    diff,
  };
}

export function notesOf(change: Change, hasDiff: boolean): string[] {
  const action = actionOf(change);
  const note = change.note ?? (hasDiff ? undefined : WITHOUT_DIFF[action]);
  const checked = ['delete', 'forget', 'finish'].includes(action) ? undefined : CHECKED[change.checked];
  return note && change.checked === 'deferred'
    ? [`${note} It is checked at its step.`]
    : [note ?? [], checked ?? []].flat();
}

function manifestLines(manifest: KubeObject): DiffLine[] {
  return linesAs('added', valueLines(withSecretKeysOnly(OUR_MARKS.reduce(withoutMark, manifest))));
}

export function isOurMark({ path }: FieldChange): boolean {
  return OUR_MARKS.some((mark) => jsonEqual(path, mark));
}

function withoutMark(manifest: KubeObject, mark: Path): KubeObject {
  const [shown, holder] = [withValueAt(manifest, mark, undefined), mark.slice(0, -1)];
  return jsonEqual(valueAt(shown, holder), {}) ? withValueAt(shown, holder, undefined) : shown;
}

function withSecretKeysOnly(manifest: KubeObject): KubeObject {
  if (!isKind(manifest, Kinds.Secret)) return manifest;
  return ['data', 'stringData'].reduce((shown, field) => {
    const values = valueAt(shown, [field]);
    return isJsonObject(values) ? withValueAt(shown, [field], maskedValue(values)) : shown;
  }, manifest);
}

export function fieldLines(field: FieldChange): DiffLine[] {
  const { path, before, after, secret, immutable, takenFrom = [] } = field;
  if (isOurMark(field)) return [];
  const cautions = [
    ...(immutable ? ['cannot be changed in place'] : []),
    ...(takenFrom.length > 0 ? [`taken from ${listOf(takenFrom)}`] : []),
  ];
  const heading: DiffLine = { type: 'field', text: describePath(path), caution: cautions.join('; ') || undefined };
  return [heading, ...(secret ? linesAs('remark', [`secret value ${fateOf(field)}`]) : diffValues(before, after))];
}

function fateOf({ before, after }: FieldChange): string {
  if ((before === undefined) === (after === undefined)) return 'changed';
  return before === undefined ? 'added' : 'removed';
}
