// Deletes come last, and in reverse: what an operator looks after goes before the operator, and that before its rights.
import { isCustom, isKind, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import { type KubeObject, keyOf, refOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { readDirectives } from '../directives.js';
import type { Context } from '../draft.js';
import { candidatesFor } from './declared.js';
import { follow, linkUnits, Rank } from './link.js';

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
  const placed = late.map(({ step, live }) => {
    const tier = TIERS.findIndex(({ holds }) => holds(live));
    return {
      step,
      tier,
      wave: tier === TIERS.length - 1 ? Number.MIN_SAFE_INTEGER : readDirectives(live, () => {}).wave || 0,
    };
  });
  const waves = [...new Set(placed.map(({ wave }) => wave))].sort((left, right) => right - left);
  for (const [turn, wave] of waves.entries()) {
    for (const [tier, { reason }] of TIERS.entries()) {
      const steps = placed.filter((one) => one.wave === wave && one.tier === tier).map(({ step }) => step);
      if (steps.length === 0) continue;
      follow(context, steps, previous.steps, {
        id: `deletes ${turn} ${tier}`,
        reason: previous.reason,
        rank: Rank.deletion,
      });
      previous = { steps, reason };
    }
    if (waves[turn + 1] !== Number.MIN_SAFE_INTEGER) previous.reason = 'sync waves are deleted in reverse';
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
