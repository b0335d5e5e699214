import { SUSPENDED } from '../../kube/flux.js';
import type { Step } from '../../plan/model.js';
import { allOf } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, type ReconcilerPaused, sideBySide } from '../procedure/procedure.js';
import { compile } from './compile.js';
import { draft, holdEntry } from './draft.js';
import { edgesBetween } from './graph.js';
import { sortSteps } from './sort.js';

const [BEFORE, AFTER] = ['before gateplan', 'after gateplan'];

/** Each application is held from its pause. A step that has a guard also fails if one of them is resumed. */
export function compilePaused({ before, pauses, body, after }: ReconcilerPaused): Step[] {
  const pausing = pauses.map(({ step }) => draft(step, { before: [holdEntry({ only: [SUSPENDED] })] }));
  const procedures = new Map<string, Procedure | undefined>([
    [BEFORE, inOrder([before, sideBySide(pausing)])],
    [AFTER, after],
  ]);
  const { steps, edges, anchors } = compile(procedures);
  const guards = pauses.map(({ guard }) => guard);
  const guarded = body.map((one) => ({ ...one, guard: one.guard && allOf([one.guard, ...guards]) }));
  const needs = body.flatMap(({ id, needs }) => needs.map((need) => ({ ...need, from: id })));
  const awaited = new Set(needs.filter(({ until }) => until === 'open').map(({ step }) => step));
  const starts = body.filter(({ needs }) => needs.length === 0).map(({ id }) => id);
  const ends = body.filter(({ id }) => !awaited.has(id)).map(({ id }) => id);
  const [paused, following] = [anchors.get(BEFORE)?.last ?? [], anchors.get(AFTER)?.first ?? []];
  return sortSteps({
    steps: [...steps, ...guarded],
    edges: [
      ...edges,
      ...needs,
      ...edgesBetween(starts, paused, { until: 'open', reason: 'the reconciler must keep out of it' }),
      ...edgesBetween(following, body.length > 0 ? ends : paused, {
        until: 'open',
        reason: "gateplan's steps come first",
      }),
    ],
  }).steps;
}
