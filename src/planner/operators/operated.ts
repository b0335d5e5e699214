// An object whose kind has a profile: written like any other, and then checked on its effects.

import { describeRef, type KubeObject } from '../../kube/object.js';
import { type Path, valueAt } from '../../kube/path.js';
import type { Gate } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import { type Comparison, compare, differs } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { relatedQueries, withStablePeriod, withValueBefore } from '../facts/profiles.js';
import { titleOfGrowth } from '../objects/growth.js';
import { announceOperatorsWork } from '../objects/operator-effects.js';
import { readinessGate } from '../objects/readiness.js';
import { planUnchanged } from '../objects/unchanged.js';
import { applyOf, planCreate, planUpdate } from '../objects/write.js';
import { type ObjectPlan, operation, unchecked, withPlacement } from '../procedure/object-plan.js';
import { step } from '../procedure/procedure.js';
import { type Layout, layoutOf, planOperatorGrowth } from './operator-storage.js';

interface OperatedOptions {
  layout?(live: KubeObject): Layout;
  /** Adjusts the gate that says that the object is ready. */
  refine?(gate: Gate | undefined): Gate | undefined;
  wayOut?: string;
  /** The caller says what becomes of the object's pods. */
  isAnnounced?: boolean;
}

export async function planOperated(
  facts: Facts,
  desired: Desired,
  profile: Profile,
  options: OperatedOptions = {},
): Promise<ObjectPlan> {
  const { ref } = desired;
  const live = facts.reader.live(ref);
  const plain = await readinessGate(facts, desired, true);
  const ready = options.refine ? options.refine(plain) : plain;
  if (!live) return planCreate(facts, desired, ready);

  const comparison = await compare(facts, desired, live);
  const gate = ready && (await gateAfterChange(facts, ready, profile, comparison));
  const { unread } = await relatedQueries(facts, profile, live);
  const layout = options.layout?.(live) ?? layoutOf(profile, desired, live);
  const { grows, ...growth } = await planOperatorGrowth(facts, desired, layout);
  const write = differs(comparison)
    ? planUpdate(facts, desired, comparison, { gate: grows ? undefined : gate, wayOut: options.wayOut })
    : await planUnchanged(facts, desired, comparison, grows ? 'by-caller' : undefined);
  // Volumes that have grown and an operator that has converged are two facts, and each has its own step.
  const converge = step('converge', ref, {
    title: `Wait for the operator of ${describeRef(ref)}`,
    why: 'its volumes come first',
    gate,
    wayOut:
      'The volumes have grown, but the operator has not converged: it is stalled, and may still hold the old size for new PVCs.\nSee its log. Once it moves on, apply again.',
  });
  return operation(
    grows ? titleOfGrowth(desired) : `Update ${describeRef(ref)}`,
    'anyone',
    !options.isAnnounced && announceOperatorsWork(facts, desired, comparison),
    ...(differs(comparison) ? unread : []).map(({ reason }) => unchecked(desired, 'that its pods are rolled', reason)),
    write,
    withPlacement(growth, { why: 'the operator is asked first' }),
    grows && gate && { procedure: converge },
  );
}

/** For a plan that pauses the operator by setting `field`. Resuming removes the field, unless git has one. */
export function underHold(
  facts: Facts,
  desired: Desired,
  comparison: Comparison,
  field: Path,
  plan: ObjectPlan,
): ObjectPlan {
  const { key, ref, manifest } = desired;
  const handBack =
    valueAt(manifest, field) === undefined ? undefined : applyOf(desired, { ...comparison, inherit: [] });
  const isHeld = facts.state.holds.has(key);
  return { ...plan, procedure: { do: 'holding', object: ref, isHeld, body: plan.procedure, handBack } };
}

/** Straight after a change, a status and the pods are still those of the spec before. */
async function gateAfterChange(
  facts: Facts,
  ready: Gate,
  profile: Profile,
  { live, fields }: Comparison,
): Promise<Gate> {
  const gate = withStablePeriod(ready, profile, fields);
  return fields.some(({ path }) => path[0] === 'spec') ? withValueBefore(facts, gate, profile.before, live) : gate;
}
