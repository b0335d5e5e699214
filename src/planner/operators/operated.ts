// An object whose kind has a profile: written like any other, and then checked on its effects.
import { describeRef, type KubeObject } from '../../kube/object.js';
import type { Gate } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import { compare } from '../compare/compare.js';
import type { Desired } from '../desired.js';
import type { Context, Unit } from '../draft.js';
import { readinessGate } from '../gate-for.js';
import { planUnchanged } from '../operations/unchanged.js';
import { differs, planCreate, planUpdate } from '../operations/write.js';
import { type Layout, layoutOf, planOperatorGrowth } from './operator-storage.js';
import { withDoubt } from './profile.js';

export interface OperatedOptions {
  layout?(live: KubeObject): Layout;
  /** Adjusts the gate that says it is ready. */
  refine?(gate: Gate): Gate;
}

export async function planOperated(
  context: Context,
  desired: Desired,
  profile: Profile,
  options: OperatedOptions = {},
): Promise<Unit | undefined> {
  const { draft, world } = context;
  const { ref } = desired;
  const live = world.live(ref);
  const plain = await readinessGate(context, desired, true);
  const ready = plain && (options.refine?.(plain) ?? plain);
  if (!live) return planCreate(context, desired, ready);

  const comparison = await compare(context, desired, live);
  const gate = ready && withDoubt(ready, profile, comparison.fields);
  const growth = await planOperatorGrowth(
    context,
    desired,
    options.layout?.(live) ?? layoutOf(context, profile, desired, live),
  );
  const write = differs(comparison)
    ? await planUpdate(context, desired, comparison, growth?.grows ? undefined : gate)
    : await planUnchanged(context, desired, comparison, !growth?.grows);
  if (!growth) return write;

  // Volumes that have grown and an operator that has converged are two facts, and each has its own step.
  const first = growth.patches.length > 0 ? growth.patches : [growth.check];
  if (write) for (const step of first) draft.need(step, write.last, 'the operator is asked first');
  const wayOut =
    'Its volumes have grown, but the operator has not converged: it is stalled, and may still hold the old size for new claims.\nSee its log. Once it moves on, apply again.';
  const last =
    gate && growth.grows
      ? draft.step('converge', ref, { title: `Wait for the operator of ${describeRef(ref)}`, gate, wayOut }, [
          growth.check,
          'its volumes come first',
        ])
      : growth.check;
  return { first: write?.first ?? first, written: write?.written ?? growth.check, last };
}
