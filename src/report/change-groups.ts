// The changes in few lines, in any format: what many objects share is said once. A delete or a replacement is never folded.

import { distinct, groupBy } from '../base/grouping.js';
import { count, listOf } from '../base/wording.js';
import { stringifyJson } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { Annotation } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { podTemplateOf } from '../kube/pods.js';
import type { Change, FieldChange, TargetPlan } from '../plan/model.js';
import { nameOfApplication } from './applications.js';
import { byApplication, fieldLines, isOurMark, notesOf, type ShownChange, shownChange } from './changes.js';
import { isOfSchema, schemaLines } from './crd-changes.js';
import { inCrowds } from './crowds.js';
import type { DiffLine } from './line-diff.js';
import { countByKind } from './names.js';
import { type Sides, sidesIn } from './sides.js';
import { actionOf, describeObject } from './summary.js';

type SidesOf = (change: Change) => Sides;

/** Up to this many are as easily read one by one. */
const FEW = 3;
/** Past this many that change in the same fields, each to a value of its own, a few stand for all. */
const MOST_ALIKE = 10;
const LONGEST_DIFF = 60;
const MOST_MEMBERS = 4;

export function groupedChanges(target: TargetPlan): ShownChange[] {
  const sidesOf = sidesIn(target);
  const parts = groupBy(target.changes, (change) => {
    if (change.action === 'create') return 'new';
    if (change.action === 'delete' || change.action === 'replace') return 'grave';
    return change.fields.every(isOurMark) ? 'bare' : 'edited';
  });
  return byApplication([
    ...(parts.get('grave') ?? []).map((change) => shownChange(change, sidesOf(change))),
    ...edits(parts.get('edited') ?? [], sidesOf),
    ...creations(parts.get('new') ?? [], sidesOf),
    ...[...groupBy(parts.get('bare') ?? [], (one) => `${actionOf(one)} ${one.note}`).values()].flatMap((alike) =>
      alike.length > FEW ? byKind(alike, false) : alike.map((change) => shownChange(change, {})),
    ),
  ]);
}

/** What a Job does to the data of a stopped workload is the very thing to review. */
function creations(changes: Change[], sidesOf: SidesOf): ShownChange[] {
  const isShown = (change: Change): boolean =>
    changes.length <= FEW || sidesOf(change).after?.metadata.annotations?.[Annotation.whileStopped] !== undefined;
  // The Jobs of a set's members have one manifest.
  const byManifest = groupBy(changes.filter(isShown), (change) => stringifyJson(sidesOf(change).after));
  return [
    ...inCrowds([...byManifest.values()], ([job]) => workOf(sidesOf(job as Change).after)).map((crowd) => {
      const [first] = crowd[0] as [Change];
      const { notes, diff } = shownChange(first, sidesOf(first));
      const likeness = crowd.length > 1 ? ['The others differ only in their metadata and PVCs: see --full.'] : [];
      return shortened({ ...groupOf(crowd.flat(), []), notes: [...notes, ...likeness], diff });
    }),
    ...byKind(
      changes.filter((change) => !isShown(change)),
      true,
    ),
  ];
}

/** What a Job does, on whichever PVCs. */
function workOf(job: KubeObject | undefined): string | undefined {
  const spec = job && podTemplateOf(job)?.spec;
  return spec && stringifyJson(spec).replace(/"claimName":"[^"]*"/g, '');
}

/** A line for each kind. Their notes are said once, after the last. */
function byKind(changes: Change[], hasDiff: boolean): ShownChange[] {
  const notes = [...groupBy(changes, (change) => notesOf(change, hasDiff).join(' ') || [])].map(
    ([note, { length }]) => `For ${length === changes.length ? 'each' : length} of these ${changes.length}: ${note}`,
  );
  const groups = [...groupBy(changes, (one) => `${nameOfApplication(one)} ${one.object.kind}`).values()];
  return groups.map((alike, index) => ({ ...groupOf(alike, []), notes: index === groups.length - 1 ? notes : [] }));
}

function edits(changes: Change[], sidesOf: SidesOf): ShownChange[] {
  const uses = changes.flatMap((change) => visibleFieldsOf(change).map((field) => ({ change, field })));
  const shared = [...groupBy(uses, ({ change, field }) => `${change.action} ${stringifyJson(field)}`).values()].filter(
    (alike) => alike.length > FEW && !alike.some(({ change, field }) => isInCrdSchema(change, field)),
  );
  const told = new Set(shared.flat().map(({ field }) => field));
  const numbers = new Map(changes.map((change, index) => [change, index]));
  const together = [...groupBy(shared, (alike) => alike.map(({ change }) => numbers.get(change)).join()).values()].map(
    (all) =>
      shortened(
        groupOf(
          all[0]?.map(({ change }) => change) ?? [],
          all.flatMap(([use]) => use?.field ?? []),
        ),
      ),
  );

  const rest = changes
    .map((change) => ({ change, fields: visibleFieldsOf(change).filter((field) => !told.has(field)) }))
    .filter(({ change, fields }) => fields.length > 0 || change.note);
  const byShape = groupBy(rest, ({ change, fields }) =>
    stringifyJson([change.action, change.object.kind, change.note, fields.map(({ path }) => path)]),
  );
  const folded = [...byShape.values()].filter((alike) => alike.length > MOST_ALIKE).map((alike) => alike.slice(FEW));
  const hidden = new Set(folded.flat());
  return [
    ...rest.filter((one) => !hidden.has(one)).map(({ change, fields }) => edit(change, fields, sidesOf(change))),
    ...folded.map((alike) => {
      const headings = (alike[0]?.fields ?? []).flatMap((field) => fieldLines(field).slice(0, 1));
      const diff: DiffLine[] = [...headings, { type: 'remark', text: 'each to a value of its own: see --full' }];
      return shortened({
        ...groupOf(
          alike.map(({ change }) => change),
          [],
        ),
        diff,
      });
    }),
    ...together,
  ];
}

const visibleFieldsOf = ({ fields }: Change): FieldChange[] => fields.filter((field) => !isOurMark(field));
const isInCrdSchema = ({ object }: Change, field: FieldChange): boolean =>
  isKind(object, Kinds.Crd) && isOfSchema(field);

function edit(change: Change, fields: FieldChange[], sides: Sides): ShownChange {
  const ofSchema = fields.filter((field) => isInCrdSchema(change, field));
  const shown = shortened(
    shownChange({ ...change, fields: fields.filter((field) => !isInCrdSchema(change, field)) }, sides),
  );
  if (ofSchema.length === 0) return shown;
  return {
    ...shown,
    action: change.action,
    notes: notesOf(change, true),
    diff: [...schemaLines(sides, ofSchema), ...shown.diff],
  };
}

function groupOf(changes: Change[], fields: FieldChange[]): ShownChange {
  const first = changes[0] as Change;
  const applications = distinct(changes.map(nameOfApplication));
  const common = {
    action: actionOf(first),
    application: applications.length === 1 ? applications[0] : undefined,
    notes:
      fields.length > 0 ? distinct(changes.flatMap((change) => notesOf({ ...change, note: undefined }, true))) : [],
    diff: fields.flatMap(fieldLines),
  };
  if (changes.length === 1) return { ...common, change: { ...first, fields }, subject: describeObject(first) };
  const places = distinct(changes.map(({ object, cluster }) => `${object.kind} ${object.namespace} ${cluster}`));
  const { namespace } = first.object;
  const names = changes.map((change) => (places.length > 1 ? describeObject(change) : change.object.name));
  return {
    ...common,
    change: { ...first, origin: undefined, fields },
    subject:
      countByKind(changes.map(({ object }) => object)) + (places.length === 1 && namespace ? ` in ${namespace}` : ''),
    members: listOf(names, places.length > 1 ? FEW : MOST_MEMBERS),
  };
}

/** Every field keeps its heading, so that a long value hides no other. */
function shortened(shown: ShownChange): ShownChange {
  const { diff } = shown;
  if (diff.length <= LONGEST_DIFF) return shown;
  const kept = diff.filter(({ type }, index) => index < LONGEST_DIFF / 2 || type === 'field');
  return {
    ...shown,
    diff: [...kept, { type: 'remark', text: `${count(diff.length - kept.length, 'more line')}: see --full` }],
  };
}

export function leavesLinesOut(grouped: ShownChange[], all: ShownChange[]): boolean {
  const lengthOf = (changes: ShownChange[]): number => changes.reduce((sum, { diff }) => sum + 1 + diff.length, 0);
  return lengthOf(grouped) < lengthOf(all);
}
