// From version 2: a claim is deleted without loss only if its volume outlives it, and a fallback only puts things back.

import type { Problem } from '../../base/problem.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { checksOf, type Gate, type HoldEntry, type Step, type TargetPlan, UNBOUND } from '../model.js';
import { breachAt } from './breach.js';
import type { StepGraph } from './graph.js';
import { waitsFor } from './stops.js';

const isClaim = ({ object }: Step): boolean => object !== undefined && isKind(object, Kinds.Claim);
const isTemporary = ({ object }: Step): boolean => /^gateplan-(new|copy)-/.test(object?.name ?? '');
const holdOf = ({ before = [] }: Step): HoldEntry | undefined => before.find((entry) => entry.type === 'hold');
const patchOf = ({ action }: Step, ...path: string[]): unknown =>
  action?.type === 'patch' ? valueAt(action.patch, path) : undefined;

const waitsForNoPods = (guard: Gate | undefined): boolean => checksOf(guard).some(({ type }) => type === 'pods-gone');

const withdrawsJob = ({ action, guard }: Step): boolean =>
  action?.type === 'delete' && checksOf(guard).some(({ type }) => type === 'unstarted');

/** Whether deleting this claim leaves its data where the plan says. `unsafeMoves` and `unsafeTurns` check the rest. */
export function keepsData(step: Step): boolean {
  const isUnbound = checksOf(step.postponedUnless).some((check) => check.type === 'cel' && check.ready === UNBOUND);
  return isUnbound || isTemporary(step) || step.turn !== undefined || holdOf(step)?.movesTo !== undefined;
}

export function unsafeMoves(target: TargetPlan, graph: StepGraph): Problem[] {
  const reservations = graph.steps.filter((step) => patchOf(step, 'spec', 'claimRef') !== undefined);
  return [
    ...graph.steps.flatMap((step) => {
      const complaint =
        isClaim(step) && step.action?.type === 'delete' && holdOf(step) && faultOfUnclaiming(target, graph, step);
      return complaint ? breachAt(step, complaint) : [];
    }),
    ...reservations
      .filter((step) => !patchOf(step, 'spec', 'claimRef', 'name'))
      .map((step) => breachAt(step, 'frees a volume for any PVC to take')),
    ...(target.fallbacks ?? []).flatMap(({ on, steps }) => [
      ...steps
        .filter((step) => !onlyPutsBack(step, target, on))
        .map((step) => breachAt(step, 'does more than put back what a failed step began')),
      ...graph.steps
        .filter((step) => on.includes(step.id))
        .filter((step) =>
          step.onFailure
            ? !steps.some((other) => withdrawsJob(other) && jsonEqual(other.object, step.object))
            : isClaim(step) && step.action?.type === 'delete',
        )
        .map((step) => breachAt(step, 'changes data, and its fallback would start a server all the same')),
    ]),
  ];
}

function faultOfUnclaiming({ findings }: TargetPlan, graph: StepGraph, step: Step): string | undefined {
  const { self } = step.guard?.queries ?? {};
  const volume = self && isKind(self, Kinds.Volume) ? (self.names?.[0] ?? '') : '';
  const isRetained = graph
    .stepsOn(step.cluster, keyOf({ ...Kinds.Volume, name: volume }))
    .some(
      (other) =>
        patchOf(other, 'spec', 'persistentVolumeReclaimPolicy') === 'Retain' &&
        holdOf(other) &&
        graph.follows(step, other),
    );
  if (!isRetained) return 'deletes a PVC whose volume is not held, at Retain';
  const { movesTo } = holdOf(step) ?? {};
  if (!movesTo) return isTemporary(step) ? undefined : 'deletes a PVC, and names none to take its place';
  if (!waitsForNoPods(step.guard)) return 'deletes a PVC with no guard that its pods are gone';

  const creation = graph
    .stepsOn(step.cluster, keyOf(movesTo))
    .find((other) => other.action?.type === 'create' && graph.follows(other, step, 'open'));
  const next = creation?.action?.type === 'create' && valueAt(creation.action.manifest, ['spec', 'volumeName']);
  if (!next || !creation?.gate?.essential) return 'deletes a PVC, and no later step binds another to a volume';
  const isCopied = graph.steps.some(
    (other) => waitsFor(other, 'ran') && waitsForNoPods(other.guard) && graph.follows(step, other, 'open'),
  );
  const isShown = findings.some(({ risk }) => risk === 'data-loss');
  return next === volume || isCopied || isShown ? undefined : 'gives a PVC another volume, which no Job has filled';
}

/** `on`: the ids of the steps that it is to take back. */
function onlyPutsBack(step: Step, { steps }: TargetPlan, on: string[]): boolean {
  const { action, ifHeld, object } = step;
  if (!action || !object || patchOf(step, 'spec', 'persistentVolumeReclaimPolicy') === 'Retain') return true;
  const isOwn = (other: { object?: ObjectRef }): boolean => !!other.object && keyOf(other.object) === keyOf(object);
  if (action.type === 'delete')
    return (
      isTemporary(step) ||
      withdrawsJob(step) ||
      (isKind(object, Kinds.Snapshot) && steps.some((one) => isOwn(one) && on.includes(one.id)))
    );
  if (action.type === 'create') return action.memberOf !== undefined;
  if (action.type === 'patch' && jsonEqual(action.patch, { spec: { suspend: true } })) return true;
  const annotations = patchOf(step, 'metadata', 'annotations');
  if (isClaim(step) && action.type === 'patch' && jsonEqual(action.patch, { metadata: { annotations } }))
    return Object.values(annotations ?? {}).every((value) => value === null);
  // Members that have left stay out, so the count may be lower than the held one.
  const setsCount =
    action.type === 'patch' && jsonEqual(action.patch, { spec: { replicas: patchOf(step, 'spec', 'replicas') } });
  return action.type === 'patch' && ifHeld === true && (action.fromHold !== undefined || setsCount);
}
