// The steps as a user thinks of them, in any format: each operation is a heading, with its steps beneath it.

import { groupBy } from '../base/grouping.js';
import { count, listOf } from '../base/wording.js';
import { describeRef, keyOf, nameInKey } from '../kube/object.js';
import { type Need, type Step, stagesOf, type TargetPlan } from '../plan/model.js';
import { inCrowds, withoutNames } from './crowds.js';
import { titleOfMany, verbOf, wordsAround } from './step-titles.js';
import { ranges, type ShownStep, shownSteps } from './steps.js';

/** One step, or many like steps that run side by side. The steps keep the numbers that an apply shows. */
export interface StepRow extends Omit<ShownStep, 'number'> {
  numbers: string;
  /** Indexes into the plan's steps. */
  indexes: number[];
}

/** An operation with no title holds steps that stand by themselves. */
export interface ShownOperation {
  title?: string;
  rows: StepRow[];
}

/** How many like steps it takes to share a row. Steps of one operation are more alike, so fewer do. */
const FOLDS_FROM = { alone: 4, inOperation: 3 };
const MOST_GATES = 3;
/** An ordinal or a uid. */
const NUMBERED = /(?<=-)[\da-f]*\d[\da-f-]*\b/g;

/** With `full`, every step is a row of one list, in the order of the plan. */
export function operationsOf(target: TargetPlan, full: boolean): ShownOperation[] {
  const { steps } = target;
  if (full) {
    const rows = shownSteps(steps).map(({ number, ...row }) => ({
      ...row,
      numbers: `${number}`,
      indexes: [number - 1],
    }));
    return rows.length > 0 ? [{ rows }] : [];
  }
  const keys = operationKeysOf(steps);
  const visible = [...steps.keys()].filter((index) => !steps[index]?.bookkeeping);
  const members = [...groupBy(visible, (index) => keys[index]).values()];
  const rowsOf = rowMaker(steps, keys);
  const alone = rowsOf(members.filter(({ length }) => length === 1).flat(), FOLDS_FROM.alone);
  const stepAt = (index = 0): Step => steps[index] as Step;
  const shapeOf = (indexes: number[]): string | undefined =>
    indexes.some((index) => destroys(stepAt(index)))
      ? undefined
      : `${withoutNames(titleOf(stepAt(indexes[0])))} ${indexes.map((index) => verbOf(stepAt(index)))}`;
  const crowds = inCrowds(
    members.filter(({ length }) => length > 1),
    shapeOf,
  );
  const operations = crowds.map(([indexes, ...others]) => {
    const names = others.map(([index]) => nameInKey(stepAt(index).procedure ?? ''));
    const rest = { numbers: spanOf(others.flat()), title: `The like for ${others.length} more: ${listOf(names, 3)}` };
    const rows = rowsOf(indexes, FOLDS_FROM.inOperation);
    return {
      title: titleOf(stepAt(indexes[0])),
      rows: others.length > 0 ? [...rows, { ...rest, details: [], indexes: others.flat() }] : rows,
    };
  });
  const start = ({ rows }: ShownOperation): number => rows[0]?.indexes[0] ?? 0;
  return [...operations, ...alone.map((row) => ({ rows: [row] }))].sort((left, right) => start(left) - start(right));
}

/** A delete keeps a row of its own, unless it keeps the volume. */
const destroys = (step: Step): boolean => step.action?.type === 'delete' && !/^(unclaim|orphan)/.test(verbOf(step));

/** `3, 5 ... 401`, where the numbers are too scattered to list. */
function spanOf(indexes: number[]): string {
  const runs = ranges(indexes.map((index) => index + 1)).split(', ');
  return runs.length > 4 ? `${runs[0]}, ${runs[1]} ... ${runs.at(-1)}` : runs.join(', ');
}

/** Rows that come in turn, or that differ in their objects' names, once there are many. */
function withoutCrowds(rows: StepRow[], steps: Step[]): StepRow[] {
  const likenessOf = ({ indexes: [index = 0], title }: StepRow): string | undefined =>
    destroys(steps[index] as Step) ? undefined : withoutNames(title);
  return inCrowds(rows, likenessOf).map(([first, ...others]) => {
    if (others.length === 0) return first;
    const indexes = [first, ...others].flatMap((row) => row.indexes);
    return { ...first, indexes, numbers: spanOf(indexes), title: `${first.title}; the like for ${others.length} more` };
  });
}

export function noteOnBookkeeping({ steps }: TargetPlan): string | undefined {
  const { length } = steps.filter(({ bookkeeping }) => bookkeeping);
  return length > 0 ? `Not shown: ${count(length, 'step')} of gateplan's own bookkeeping.` : undefined;
}

/** A plan from before format 3 names no operations. */
function titleOf({ operation, object }: Step): string {
  return operation ?? (object ? `Steps for ${describeRef(object)}` : 'Other steps');
}

/** An operation is a run of steps with one title. Procedures that share a sequence, as in a rename, count as one. */
function operationKeysOf(steps: Step[]): string[] {
  const procedureOf = ({ procedure, object, id }: Step): string => procedure ?? (object ? keyOf(object) : id);
  const sequences = new Map(steps.flatMap((step) => (step.sequence ? [[procedureOf(step), step.sequence]] : [])));
  const latest = new Map<string, Step>();
  return steps.map((step) => {
    const owner = sequences.get(procedureOf(step)) ?? procedureOf(step);
    const head = latest.get(owner);
    if (head && (step.bookkeeping || step.operation === head.operation)) return head.id;
    latest.set(owner, step);
    return step.id;
  });
}

function rowMaker(steps: Step[], keys: string[]): (indexes: number[], foldsFrom: number) => StepRow[] {
  const stages = stagesOf(steps);
  const numbers = new Map(steps.map(({ id }, index) => [id, index + 1]));
  const outward = withOutwardNeeds(steps, keys).map((step) => ({ ...step, precondition: undefined }));
  const shown = shownSteps(outward);
  const likenessOf = (step: Step): string | Step =>
    step.action?.type === 'delete'
      ? step
      : `${stages.get(step.id)} ${verbOf(step)} ${wordsAround(step).replace(NUMBERED, '#')}`;

  const rowsOf = (indexes: number[], foldsFrom: number): StepRow[] =>
    [...groupBy(indexes, (index) => likenessOf(steps[index] as Step)).values()]
      .flatMap((group) => (group.length >= foldsFrom ? [group] : group.map((index) => [index])))
      .sort(([left = 0], [right = 0]) => left - right)
      .map((group) => {
        const first = shown[group[0] ?? 0] as ShownStep;
        const row =
          group.length > 1
            ? folded(
                group.map((index) => outward[index] as Step),
                first,
                numbers,
              )
            : first;
        return { ...row, numbers: spanOf(group), indexes: group };
      });
  return (indexes, foldsFrom) => withoutCrowds(rowsOf(indexes, foldsFrom), steps);
}

/** Within an operation the order speaks for itself, so only the needs of others are kept. None names hidden bookkeeping. */
function withOutwardNeeds(steps: Step[], keys: string[]): Step[] {
  const keyById = new Map(steps.map(({ id }, index) => [id, keys[index]]));
  const lastShown = new Map<string | undefined, string>();
  const standsFor = new Map<string, string | undefined>();
  const handedOn = new Map<string | undefined, Need[]>();
  return steps.map((step, index) => {
    const key = keys[index];
    const outward = step.needs.filter((need) => keyById.get(need.step) !== key);
    const needs = [
      ...(handedOn.get(key) ?? []),
      ...outward.map((need) => ({ ...need, step: standsFor.get(need.step) ?? need.step })),
    ];
    handedOn.set(key, step.bookkeeping ? needs : []);
    if (!step.bookkeeping) lastShown.set(key, step.id);
    standsFor.set(step.id, lastShown.get(key));
    return { ...step, needs };
  });
}

function folded(steps: Step[], first: ShownStep, numbers: Map<string, number>): Omit<ShownStep, 'number'> {
  const title = titleOfMany(steps);
  if (title.startsWith(first.title)) return { ...first, title };
  const after = ranges(steps.flatMap(({ needs }) => needs.flatMap(({ step }) => numbers.get(step) ?? [])));
  const gates = [...groupBy(steps, ({ gate }) => gate?.wants ?? [])].map(([wants, { length }]) =>
    length === steps.length ? wants : `for ${length}, ${wants}`,
  );
  return {
    title,
    details: [
      ...(after ? [{ label: 'after' as const, text: listOf(after.split(', '), 8) }] : []),
      ...(gates.length > MOST_GATES ? ['each its own'] : gates).map((text) => ({ label: 'gate' as const, text })),
    ],
  };
}
