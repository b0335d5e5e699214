// The order of the steps as a graph that can be read: no bookkeeping, no implied edge, and only so many boxes abreast.
import { distinct, groupBy } from '../base/grouping.js';
import type { Step } from '../plan/model.js';
import { titleOfMany, verbOf } from './step-titles.js';
import { ranges } from './steps.js';

export type DrawnEdge = [from: number, to: number];

/** One step, or several that run side by side. */
export interface Box {
  /** From 1. */
  stage: number;
  /** The index of the box's first step. */
  index: number;
  numbers: string;
  title: string;
  deletes: boolean;
}

export function stepGraphOf(steps: Step[], abreast: number): { boxes: Box[]; edges: DrawnEdge[] } {
  const stages = new Map<string, number>();
  for (const { id, needs, bookkeeping } of steps)
    stages.set(
      id,
      needs.reduce((latest, { step }) => Math.max(latest, stages.get(step) ?? 0), 0) + (bookkeeping ? 0 : 1),
    );
  const numbers = new Map(steps.map((step, index) => [step, index + 1]));
  const byStage = groupBy(steps, ({ id, bookkeeping }) => (bookkeeping ? [] : (stages.get(id) ?? 1)));
  const groups = [...byStage].sort(([left], [right]) => left - right).flatMap(([, own]) => inBoxes(own, abreast));

  const boxOf = new Map(groups.flatMap((group, box) => group.map(({ id }) => [id, box])));
  // A step that needs a bookkeeping step is drawn after that step's own needs.
  const standsFor = new Map<string, number[]>();
  const edges = steps.flatMap(({ id, needs }) => {
    const [box, parents] = [boxOf.get(id), distinct(needs.flatMap(({ step }) => standsFor.get(step) ?? []))];
    standsFor.set(id, box === undefined ? parents : [box]);
    return box === undefined ? [] : parents.map((parent): DrawnEdge => [parent, box]);
  });
  const boxes = groups.map((group): Box => {
    const first = group[0] as Step;
    return {
      stage: stages.get(first.id) ?? 1,
      index: (numbers.get(first) ?? 1) - 1,
      numbers: ranges(group.map((step) => numbers.get(step) ?? 0)),
      title: group.length === 1 ? first.title : titleOfMany(group),
      deletes: group.some(({ action }) => action?.type === 'delete'),
    };
  });
  return { boxes, edges: directEdges(edges) };
}

/** A box for each step if there is room, or else for each verb, or else one for all. */
function inBoxes(steps: Step[], abreast: number): Step[][] {
  const ways = [steps.map((step) => [step]), [...groupBy(steps, verbOf).values()]];
  return ways.find(({ length }) => length <= abreast) ?? [steps];
}

/** Each edge once, and none that a longer path implies. An edge must lead from a lower index to a higher one. */
function directEdges(edges: DrawnEdge[]): DrawnEdge[] {
  const parents: Set<number>[] = [];
  for (const [from, to] of edges) if (from !== to) parents[to] = (parents[to] ?? new Set()).add(from);
  const ancestors: Set<number>[] = [];
  return parents.flatMap((own, to) => {
    const implied = new Set([...own].flatMap((parent) => [...(ancestors[parent] ?? [])]));
    ancestors[to] = new Set([...own, ...implied]);
    return [...own].filter((from) => !implied.has(from)).map((from): DrawnEdge => [from, to]);
  });
}
