// An object that matches git may still be work to do, or worth a warning.

import { listFieldsOf } from '../../kube/atomic-lists.js';
import { jsonEqual } from '../../kube/json.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { appliedHashOf } from '../../plan/applied-hash.js';
import type { Gate, InventoryItem } from '../../plan/model.js';
import type { Comparison } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf } from '../desired/generated-values.js';
import type { Facts } from '../facts/facts.js';
import { judgeNow, looksReady } from '../facts/observe.js';
import { combine, type ObjectPlan, type Subject, warn } from '../procedure/object-plan.js';
import { type SingleStep, step } from '../procedure/procedure.js';
import { readinessGate } from './readiness.js';

/** `awaited`: the caller's own steps judge the object, or only wait for it `later`, once they have cured it. */
export async function planUnchanged(
  facts: Facts,
  desired: Desired,
  comparison: Comparison,
  awaited?: 'by-caller' | 'later',
): Promise<ObjectPlan> {
  const { key, ref, manifest, secretPaths } = desired;
  const { live, keepLive, checked, findings } = comparison;
  const wasNeverReady = facts.state.inventory.get(key)?.owed;
  const gate = awaited === 'by-caller' ? undefined : await readinessGate(facts, desired, false);
  const verdict = gate && (wasNeverReady || !looksReady(gate, live)) ? await judgeNow(facts.reader, gate) : undefined;
  const closed = verdict?.state === 'open' ? undefined : verdict;
  const mustWait = (wasNeverReady && closed !== undefined) || undefined;

  const stamp =
    checked === 'server' ? (comparison.appliedHash ?? appliedHashOf(manifest, live, secretPaths, keepLive)) : undefined;
  const item = {
    object: ref,
    uid: live.metadata.uid,
    owed: mustWait,
    stamp,
    generatedKeys: generatedKeysOf(desired),
    madeFrom: desired.madeFrom,
    keptAsFound: desired.keptAsFound,
    listFields: listFieldsOf(live, manifest),
  };
  const known = { ...remember(facts, item), findings };
  if (!closed) return known;
  if (!mustWait)
    return combine(known, warn('unhealthy', desired, `The object matches git, but is not ready: ${closed.sees}`));
  const message = `An earlier apply never saw the object become ready, so this one waits for it: ${closed.sees}`;
  return combine(known, warn('gate-owed', desired, message), {
    procedure: awaited ? undefined : { ...waitStep(desired, gate), writes: key },
  });
}

export function remember({ state }: Facts, item: InventoryItem): ObjectPlan {
  return jsonEqual(state.inventory.get(keyOf(item.object)), item) ? {} : { remember: [item] };
}

export function waitStep({ ref }: Subject, gate: Gate | undefined): SingleStep {
  return step('wait', ref, { title: `Wait for ${describeRef(ref)}`, gate });
}
