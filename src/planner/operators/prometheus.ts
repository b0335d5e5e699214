// The Prometheus operator leaves claims alone, and meets a new size by deleting the StatefulSet with all its pods. So:
//
//   grow claims -> hold -> pause -> new size -> delete the sets, leaving their pods -> resume -> release

import { listOf } from '../../base/wording.js';
import { requestOf, SIZE } from '../../kube/claims.js';
import { jsonEqual } from '../../kube/json.js';
import { itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, refOf } from '../../kube/object.js';
import { describePath, type Path, valueAt, withValueAt } from '../../kube/path.js';
import { sameQuantity } from '../../kube/quantity.js';
import type { PatchAction } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import { compare } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { safetyGate, shippedProfileOf } from '../facts/profiles.js';
import { titleOfGrowth } from '../objects/growth.js';
import { announceOperatorsWork } from '../objects/operator-effects.js';
import { planUpdate } from '../objects/write.js';
import { deleteOf, orphanedGate } from '../procedure/deletion.js';
import { gateOn } from '../procedure/gate-parts.js';
import {
  combine,
  consequence,
  type ObjectPlan,
  operation,
  unreadable,
  withPlacement,
} from '../procedure/object-plan.js';
import { type Procedure, sideBySide, step } from '../procedure/procedure.js';
import { planOperated, underHold } from './operated.js';
import { layoutOf, planOperatorGrowth } from './operator-storage.js';

const PAUSED: Path = ['spec', 'paused'];
const CLAIM_SIZE: Path = ['spec', 'storage', 'volumeClaimTemplate', ...SIZE];
const IMMUTABLE_IN_SET = /^spec\.(storage\.volumeClaimTemplate\.|serviceName$|podManagementPolicy$)/;
const WAY_OUT = "The Prometheus's pods run on, but its operator may be left paused. Apply again to go on.";

const staysPaused = (manifest: KubeObject): boolean => valueAt(manifest, PAUSED) === true;
const pausing = (value: true | null): PatchAction => ({ type: 'patch', patch: withValueAt({}, PAUSED, value) });

export async function planPrometheus(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  const { key, ref, manifest } = desired;
  const live = facts.reader.live(ref);
  const isHeld = facts.state.holds.has(key);
  if (!live)
    return combine(isHeld && { entries: [{ type: 'release', key }] }, await planOperated(facts, desired, profile));

  const size = valueAt(manifest, CLAIM_SIZE);
  const sets = await setsOf(facts, live);
  const mayGrow = size !== undefined && (isHeld || !sameQuantity(size, valueAt(live, CLAIM_SIZE)));
  if (sets instanceof Unreadable && mayGrow) return unreadable(desired, "The Prometheus's StatefulSets", sets.reason);
  const isOutgrown = ({ spec }: Workload): boolean =>
    size !== undefined &&
    itemsOf(spec?.volumeClaimTemplates).some((template) => !sameQuantity(size, requestOf(template)));
  const outgrown = sets instanceof Unreadable ? [] : sets.filter(isOutgrown);
  if (!isHeld && (outgrown.length === 0 || staysPaused(manifest)))
    return combine(await planOperated(facts, desired, profile), await announceRecreation(facts, desired, live));

  const comparison = await compare(facts, desired, live);
  const write = withPlacement(planUpdate(facts, desired, comparison, { alsoKeep: [PAUSED], wayOut: WAY_OUT }), {
    why: 'or its operator would delete every pod at once',
  });
  const plan = operation(
    titleOfGrowth(desired),
    'gateplan-first',
    announceOperatorsWork(facts, desired, comparison),
    await announceRecreation(facts, desired, live),
    await planOperatorGrowth(facts, desired, layoutOf(shippedProfileOf(facts, ref) ?? profile, desired, live)),
    { ...write, procedure: whilePaused(facts, desired, write.procedure, outgrown) },
  );
  return underHold(facts, desired, comparison, PAUSED, plan);
}

function whilePaused(
  facts: Facts,
  { ref, manifest }: Desired,
  write: Procedure | undefined,
  outgrown: Workload[],
): Procedure {
  const name = describeRef(ref);
  const pause = step('stop', ref, {
    title: `Pause the operator of ${name}`,
    why: 'its PVCs grow first',
    action: pausing(true),
    gate: gateOn(ref, { type: 'cel', ready: 'status.paused' }, 'its operator has seen the pause', { essential: true }),
    wayOut: WAY_OUT,
  });
  const orphan = outgrown.map((set) =>
    step('orphan', refOf(set), {
      title: `Delete ${describeRef(refOf(set))}, leaving its pods`,
      why: 'a volumeClaimTemplate cannot change',
      action: deleteOf(set, true),
      gate: orphanedGate(refOf(set)),
      wayOut: WAY_OUT,
    }),
  );
  const resume = step('start', ref, {
    title: `Resume the operator of ${name}`,
    why: 'it makes the StatefulSets again, around their pods',
    action: pausing(staysPaused(manifest) || null),
    gate: safetyGate(facts, manifest),
  });
  // An earlier apply may have got as far as the resume, and left nothing to pause for.
  const isGrown =
    outgrown.length === 0 && jsonEqual(valueAt(manifest, CLAIM_SIZE), valueAt(facts.reader.live(ref), CLAIM_SIZE));
  return { do: 'while-paused', pause: isGrown ? [] : [pause], body: [write, sideBySide(orphan)], resume: [resume] };
}

async function setsOf({ reader }: Facts, { metadata }: KubeObject): Promise<Workload[] | Unreadable> {
  const sets = await reader.list(Kinds.StatefulSet, metadata.namespace);
  const isOwn = (set: Workload): boolean =>
    set.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid) === true;
  return sets instanceof Unreadable ? sets : sets.filter(isOwn);
}

/** Apart from the size, a field that a StatefulSet cannot change costs all its pods. */
async function announceRecreation(facts: Facts, desired: Desired, live: KubeObject): Promise<ObjectPlan> {
  const { fields } = await compare(facts, desired, live);
  const immutable = fields
    .map(({ path }) => describePath(path))
    .filter((path) => IMMUTABLE_IN_SET.test(path) && !path.endsWith('.requests.storage'));
  const message = `has all its pods deleted at once by its operator, for ${listOf(immutable, 2)}`;
  return immutable.length > 0 ? consequence('downtime', desired.ref, message) : {};
}
