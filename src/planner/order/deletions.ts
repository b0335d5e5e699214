// Deletes come last, and in reverse: what an operator looks after goes before the operator, and that before its rights.
import { isCustom, isKind, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import { type KubeObject, keyOf, refOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { MAIN_CLUSTER, type Step } from '../../plan/model.js';
import { readDirectives } from '../directives.js';
import type { Context } from '../draft.js';
import { candidatesFor } from './declared.js';
import { linkUnits, Rank } from './link.js';

const TIERS: { holds(object: KubeObject): boolean; reason: string }[] = [
  { holds: isCustom, reason: 'custom resources go before their operators' },
  {
    holds: (object) => isKind(object, Kinds.ApiService, ...WEBHOOK_KINDS),
    reason: 'webhooks go before their backends',
  },
  { holds: (object) => podTemplateOf(object) !== undefined, reason: 'pods go before what they use' },
  {
    holds: (object) => !isKind(object, Kinds.Crd, Kinds.Namespace),
    reason: 'contents go before their namespace or CRD',
  },
  { holds: () => true, reason: '' },
];

/** Past this many edges between two groups, one step stands between them instead. */
const MOST_EDGES = 64;

export function orderDeletions(context: Context): void {
  const { draft, world } = context;
  const removals = [...draft.changes].flatMap(([key, { action, object }]) => {
    const [step, live] = [draft.units.get(key)?.last, world.live(object)];
    return action === 'delete' && step && live ? [{ key, step, live }] : [];
  });
  if (removals.length === 0) return;

  const deletes = new Set(removals.map(({ step }) => step));
  const others = draft.steps.filter((step) => !deletes.has(step));
  const awaited = new Set(
    others.flatMap((step) => step.needs.filter((need) => need.until === 'open').map((need) => need.step)),
  );
  // What other steps wait for cannot also come after them.
  const late = removals.filter(({ step }) => !awaited.has(step.id));

  let previous = {
    steps: [...others, ...deletes].filter((step) => !awaited.has(step.id) && !deletes.has(step)),
    reason: 'deletes come last',
  };
  for (const [index, { reason }] of TIERS.entries()) {
    const steps = late
      .filter(({ live }) => TIERS.findIndex((tier) => tier.holds(live)) === index)
      .map(({ step }) => step);
    if (steps.length === 0) continue;
    follow(context, steps, previous.steps, previous.reason, index);
    previous = { steps, reason };
  }

  for (const { key, live } of removals) {
    for (const mention of readDirectives(live, () => {}).after) {
      const needed = candidatesFor(context, mention, refOf(live))
        .map(keyOf)
        .find((other) => draft.changes.get(other)?.action === 'delete');
      if (needed) linkUnits(context, needed, key, 'what came after it goes first', 'open', Rank.early);
    }
  }
}

function follow({ draft }: Context, steps: Step[], earlier: Step[], reason: string, tier: number): void {
  let awaited = earlier;
  if (steps.length > 1 && earlier.length > 1 && steps.length * earlier.length > MOST_EDGES) {
    const barrier: Step = {
      id: `barrier ${tier}`,
      title: `Wait for earlier steps: ${reason}`,
      cluster: MAIN_CLUSTER,
      needs: [],
    };
    draft.steps.push(barrier);
    for (const step of earlier) draft.need(barrier, step, reason);
    awaited = [barrier];
  }
  for (const step of steps) for (const other of awaited) draft.need(step, other, reason, 'open', Rank.deletion);
}
