import { SUSPENDED } from '../../kube/flux.js';
import type { Step } from '../../plan/model.js';
import { allOf } from '../procedure/gate-parts.js';
import { inOrder, type ReconcilerPaused, sideBySide } from '../procedure/procedure.js';
import { compile } from './compile.js';
import { draft, holdEntry } from './draft.js';
import { edgesBetween } from './graph.js';
import { sortSteps } from './sort.js';

const [BEFORE, AFTER] = ['before gateplan', 'after gateplan'];

/** Each application is held from its pause. A step that has a guard also fails if one of them is resumed. */
export function compilePaused({ before, pauses, body, after }: ReconcilerPaused): Step[] {
  const pausing = pauses.map(({ step }) => draft(step, { before: [holdEntry({ only: [SUSPENDED] })] }));
  const first = inOrder([before, sideBySide(pausing)]);
  const { steps, edges, anchors } = compile(new Map(Object.entries({ [BEFORE]: first, [AFTER]: after })));
  const guards = pauses.map(({ guard }) => guard);
  const guarded = body.map((one) => ({ ...one, guard: one.guard && allOf([one.guard, ...guards]) }));
  const needs = body.flatMap(({ id, needs }) => needs.map((need) => ({ ...need, from: id })));
  const awaited = new Set(needs.filter(({ until }) => until === 'open').map(({ step }) => step));
  const starts = body.filter(({ needs }) => needs.length === 0).map(({ id }) => id);
  const ends = body.filter(({ id }) => !awaited.has(id)).map(({ id }) => id);
  const [paused, following] = [anchors.get(BEFORE)?.last ?? [], anchors.get(AFTER)?.first ?? []];
  const last = body.length > 0 ? ends : paused;
  const around = [
    ...edgesBetween(starts, paused, { until: 'open', reason: 'the reconciler must keep out of it' }),
    ...edgesBetween(following, last, { until: 'open', reason: "gateplan's steps come first" }),
  ];
  return sortSteps({ steps: [...steps, ...guarded], edges: [...edges, ...needs, ...around] }).steps;
}
