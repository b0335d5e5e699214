// Deletes come last, and in reverse: what an operator looks after goes before the operator, and that before its rights.

import { distinct } from '../../base/grouping.js';
import { isCustom, isKind, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import { type KubeObject, keyOf, refOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { type Annotations, readAnnotations } from '../desired/annotations.js';
import { candidatesFor } from '../desired/references.js';
import type { Facts } from '../facts/facts.js';
import { Rank } from '../procedure/placement.js';
import { type Graph, joinGroups } from '../steps/graph.js';
import { sortSteps } from '../steps/sort.js';
import { merged, type OrderFacts, type Ordering, objectAfter } from './ordering.js';

const AFTER_EVERY_WAVE = Number.MIN_SAFE_INTEGER;

const TIERS: { holds(object: KubeObject): boolean; reason: string }[] = [
  { holds: isCustom, reason: 'custom resources go before their operators' },
  {
    holds: (object) => isKind(object, Kinds.ApiService, ...WEBHOOK_KINDS),
    reason: 'webhooks go before their backends',
  },
  { holds: (object) => podTemplateOf(object) !== undefined, reason: 'pods go before what they use' },
  {
    holds: (object) => isKind(object, Kinds.ClusterRole) && object.aggregationRule !== undefined,
    reason: 'Kubernetes would write an aggregated role back when its parts go',
  },
  {
    holds: (object) => !isKind(object, Kinds.Crd, Kinds.Namespace),
    reason: 'contents go before their namespace or CRD',
  },
  { holds: () => true, reason: '' },
];

interface Removal {
  key: string;
  step: string;
  live: KubeObject;
}

/** A claim does not go before the pods that have ended on it. */
export function orderEndedPodsFirst({ endedPods }: OrderFacts, graph: Graph): Ordering {
  const need = { until: 'open' as const, reason: 'a pod that has ended still keeps its PVCs', rank: Rank.reference };
  const edges = endedPods.flatMap(({ cause, goesWith }) =>
    goesWith ? objectAfter(graph, keyOf(cause.ref), keyOf(goesWith), need) : [],
  );
  return { edges };
}

export function orderDeletions(facts: Facts, graph: Graph): Ordering {
  const removals = [...facts.changes].flatMap(([key, { action, object }]): Removal[] => {
    const [step, live] = [graph.anchors.get(key)?.last[0], facts.reader.live(object)];
    return action === 'delete' && step && live ? [{ key, step, live }] : [];
  });
  if (removals.length === 0) return {};
  return merged([inTiers(graph, removals), ...removals.map((removal) => inReverseOfDeclared(facts, graph, removal))]);
}

function inTiers(graph: Graph, removals: Removal[]): Ordering {
  const deletes = new Set(removals.map(({ step }) => step));
  // The steps are sorted first, since an edge that gives way to a cycle holds nothing back.
  const { steps } = sortSteps(graph);
  const needs = steps.flatMap(({ id, needs }) => (deletes.has(id) ? [] : needs));
  const awaited = new Set(needs.flatMap(({ step, until }) => (until === 'open' ? step : [])));
  const placed = removals
    // What other steps wait for cannot also come after them.
    .filter(({ step }) => !awaited.has(step))
    .map(({ step, live }) => {
      const tier = TIERS.findIndex(({ holds }) => holds(live));
      return { step, tier, wave: tier === TIERS.length - 1 ? AFTER_EVERY_WAVE : annotationsOf(live).wave || 0 };
    });

  const orderings: Ordering[] = [];
  let previous = {
    steps: steps.map(({ id }) => id).filter((id) => !awaited.has(id) && !deletes.has(id)),
    reason: 'deletes come last',
  };
  const waves = distinct(placed.map(({ wave }) => wave)).sort((left, right) => right - left);
  for (const [turn, wave] of waves.entries()) {
    for (const [tier, { reason }] of TIERS.entries()) {
      const own = placed.filter((one) => one.wave === wave && one.tier === tier).map(({ step }) => step);
      if (own.length === 0) continue;
      const link = { name: `deletes ${turn} ${tier}`, reason: previous.reason, rank: Rank.deletion };
      orderings.push(joinGroups(own, previous.steps, link));
      previous = { steps: own, reason };
    }
    if (waves[turn + 1] !== AFTER_EVERY_WAVE) previous.reason = 'sync waves are deleted in reverse';
  }
  return merged(orderings);
}

function inReverseOfDeclared(facts: Facts, graph: Graph, { key, live }: Removal): Ordering {
  const needed = annotationsOf(live).after.flatMap((name) => {
    const keys = candidatesFor(facts, name, refOf(live)).map(keyOf);
    return keys.find((other) => facts.changes.get(other)?.action === 'delete') ?? [];
  });
  const need = { until: 'open' as const, reason: 'what came after it goes first', rank: Rank.early };
  return { edges: needed.flatMap((other) => objectAfter(graph, other, key, need)) };
}

/** A fault in the annotations of an object that is leaving is nobody's to fix. */
function annotationsOf(live: KubeObject): Annotations {
  return readAnnotations(live, () => {});
}
