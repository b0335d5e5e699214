// From version 2: members go one at a time, and give up their claims only onto volumes that stay.

import type { Problem } from '../../base/problem.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { checksOf, type Step, type TurnCheck } from '../model.js';
import { breachAt } from './breach.js';
import type { StepGraph } from './graph.js';

const ruleOf = ({ turn }: Step): TurnCheck | undefined => (turn?.check.type === 'turn' ? turn.check : undefined);
const setOf = ({ turn }: Step): string => JSON.stringify(turn?.queries.self);

export function unsafeTurns(graph: StepGraph): Problem[] {
  const evictions = graph.indexBy((step) => (step.action?.type === 'evict' ? [setOf(step)] : []));
  return graph.steps.flatMap((step) => {
    const ofSet = (step.turn && evictions.get(setOf(step))) || [];
    const complaint =
      step.action?.type === 'evict'
        ? faultOfEviction(graph, step, ofSet[ofSet.indexOf(step) - 1])
        : step.turn && step.action?.type === 'delete' && faultOfUnclaiming(graph, step, ofSet);
    return complaint ? breachAt(step, complaint) : [];
  });
}

function faultOfEviction(graph: StepGraph, step: Step, earlier: Step | undefined): string | undefined {
  if (ruleOf(step)?.for !== 'eviction') return 'evicts a pod that no rule has chosen';
  const returns = checksOf(step.gate).some((check) => check.type === 'member' && check.ready);
  if (!returns || !step.gate?.essential) return 'evicts a member, and does not wait until it is back';
  return earlier && !graph.follows(step, earlier, 'open') ? 'evicts a member while another may be down' : undefined;
}

function faultOfUnclaiming(graph: StepGraph, step: Step, evictions: Step[]): string | undefined {
  const { self } = step.guard?.queries ?? {};
  const volumes = (self && isKind(self, Kinds.Volume) && self.names) || [];
  const isRetained = (name: string): boolean =>
    graph
      .stepsOn(step.cluster, keyOf({ ...Kinds.Volume, name }))
      .some(
        (other) =>
          other.action?.type === 'patch' &&
          valueAt(other.action.patch, ['spec', 'persistentVolumeReclaimPolicy']) === 'Retain' &&
          graph.follows(step, other),
      );
  if (volumes.length !== ruleOf(step)?.roll.oldClaims?.length || !volumes.every(isRetained))
    return "deletes a member's PVC, and not every old volume is at Retain";
  return evictions.some((other) => graph.follows(other, step))
    ? undefined
    : "deletes a member's PVC, and leaves its pod on it";
}
