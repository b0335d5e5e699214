// What there is to say about each change, in any format.

import { count, listOf } from '../base/wording.js';
import { isJsonObject, jsonEqual } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { OWNER_LABEL } from '../kube/marks.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { describePath, type Path, valueAt, withValueAt } from '../kube/path.js';
import { type Change, type FieldChange, MAIN_CLUSTER, type TargetPlan } from '../plan/model.js';
import { maskedValue, SECRET_MARK } from '../plan/secrets.js';
import { nameOfApplication } from './applications.js';
import { type DiffLine, diffValues, linesAs } from './line-diff.js';
import { valueLines } from './values.js';

export interface ShownChange {
  change: Change;
  /** The changes of one application come together. */
  application?: string;
  notes: string[];
  diff: DiffLine[];
}

const OUR_MARKS = [['metadata', 'labels', OWNER_LABEL], SECRET_MARK];
const LONGEST_MANIFEST = 200;
const FOLDED_LENGTH = 30;

const CHECKED: Record<Change['checked'], string | undefined> = {
  server: undefined,
  local: 'Compared locally: the server has not checked it.',
  deferred: 'The server cannot check it yet, so it is checked at its step.',
};

const WITHOUT_DIFF: Partial<Record<Change['action'], string>> = {
  adopt: 'It already matches git. From now on this target manages it.',
  forget: 'It stays in the cluster. This target no longer manages it.',
};

export function shownChanges({ changes, steps }: TargetPlan): ShownChange[] {
  const manifests = new Map<string, KubeObject>();
  for (const { action, cluster, object } of steps) {
    if (action?.type === 'create' && action.manifest && object) manifests.set(cluster + keyOf(object), action.manifest);
  }
  const sorted = changes.toSorted((left, right) =>
    (nameOfApplication(left) ?? '').localeCompare(nameOfApplication(right) ?? '', 'en'),
  );
  return sorted.map((change) => {
    const manifest =
      change.action === 'create' && manifests.get((change.cluster ?? MAIN_CLUSTER) + keyOf(change.object));
    const diff = manifest ? manifestLines(manifest) : change.fields.flatMap(fieldLines);
    const note = change.note ?? (diff.length === 0 ? WITHOUT_DIFF[change.action] : undefined);
    const checked = change.action === 'delete' || change.action === 'forget' ? undefined : CHECKED[change.checked];
    const notes =
      note && change.checked === 'deferred'
        ? [`${note} It is checked at its step.`]
        : [note ?? [], checked ?? []].flat();
    return { change, application: nameOfApplication(change), diff, notes };
  });
}

function manifestLines(manifest: KubeObject): DiffLine[] {
  const lines = valueLines(withSecretKeysOnly(OUR_MARKS.reduce(withoutMark, manifest)));
  if (lines.length <= LONGEST_MANIFEST) return linesAs('added', lines);
  const rest = `${count(lines.length - FOLDED_LENGTH, 'more line')}; --format json has them all`;
  return [...linesAs('added', lines.slice(0, FOLDED_LENGTH)), { type: 'remark', text: rest }];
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

function fieldLines(field: FieldChange): DiffLine[] {
  const { path, before, after, secret, immutable, takenFrom = [] } = field;
  if (OUR_MARKS.some((mark) => jsonEqual(path, mark))) return [];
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
