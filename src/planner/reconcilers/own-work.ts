// Which part of a plan a reconciler cannot do.
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { type Action, isOptional, isProbe, type Step } from '../../plan/model.js';
import type { Facts } from '../facts.js';
import type { Anchors } from '../procedure/graph.js';
import { type MaybeGate, type Procedure, partsOf } from '../procedure/procedure.js';

type Part = Procedure<MaybeGate>;

/** It runs something, stops something or takes a member away, which must happen before the object changes. */
export function mustGoFirst(procedure: Part | undefined): boolean {
  const makesSomething = (action: Action | undefined): boolean =>
    action?.type === 'create' && (isProbe(action) ? action.required === true : action.generated === true);
  return partsOf(procedure).some(
    (part) =>
      part.do === 'while-paused' ||
      (part.do === 'once' && makesSomething(part.start)) ||
      (part.do === 'step' && (part.turn !== undefined || makesSomething(part.action))),
  );
}

/** All that a reconciler does is to write what git has, and to delete what it no longer has. */
export function needsGateplan({ changes }: Facts, procedure: Part | undefined): boolean {
  const isBeyondIt = (part: Part): boolean => {
    if (part.do !== 'step') return ['holding', 'grow', 'leave-receipts'].includes(part.do);
    const { action, object } = part;
    if (action?.type === 'delete') return !changes.has(keyOf(object)) && !isKind(object, Kinds.Pod);
    return action?.type === 'evict' || (action?.type === 'patch' && !isOptional(action) && !isKind(object, Kinds.Job));
  };
  return mustGoFirst(procedure) || partsOf(procedure).some(isBeyondIt);
}

/** The steps of these objects, with all that they wait for. The reconciler is paused by then, so that is ours to write too. */
export function stepsFor(keys: string[], anchors: ReadonlyMap<string, Anchors>, steps: Step[]): Step[] {
  const wanted = new Set(keys.flatMap((key) => anchors.get(key)?.last ?? []));
  for (const { id, needs } of steps.toReversed()) if (wanted.has(id)) for (const need of needs) wanted.add(need.step);
  return steps.filter(({ id }) => wanted.has(id));
}
