// An object that matches git may still be work to do, or worth a warning.
import { jsonEqual } from '../../kube/json.js';
import { describeRef } from '../../kube/object.js';
import type { Gate, InventoryItem, Step } from '../../plan/model.js';
import { stampOf } from '../../plan/stamp.js';
import type { Comparison } from '../compare/compare.js';
import type { Desired } from '../desired.js';
import { type Context, type Subject, type Unit, unitOf } from '../draft.js';
import { readinessGate } from '../gate-for.js';
import { judgeNow, looksReady } from '../observe.js';

/** `judged`: false where the caller has steps of its own that wait for the object. */
export async function planUnchanged(
  context: Context,
  desired: Desired,
  comparison: Comparison,
  judged = true,
): Promise<Unit | undefined> {
  const { draft, ledger, world } = context;
  const { live, keepLive, checked } = comparison;
  const known = ledger.inventory.get(desired.key);
  const gate = judged ? await readinessGate(context, desired, false) : undefined;
  const verdict = gate && (known?.owed || !looksReady(gate, live)) ? await judgeNow(world, gate) : undefined;
  const closed = verdict?.state === 'open' ? undefined : verdict;
  const owed = (known?.owed && closed !== undefined) || undefined;

  const stamp =
    checked === 'server'
      ? (comparison.stamp ?? stampOf(desired.manifest, live, desired.secretPaths, keepLive))
      : undefined;
  remember(context, desired.key, { object: desired.ref, uid: live.metadata.uid, owed, stamp });
  if (!gate || !closed) return undefined;
  if (!owed) {
    draft.warn('unhealthy', desired, `It matches git, but is not ready: ${closed.sees}`);
    return undefined;
  }
  draft.warn(
    'gate-owed',
    desired,
    `An earlier apply never saw it become ready, so this one waits for it: ${closed.sees}`,
  );
  return unitOf(waitStep(context, desired, gate));
}

export function remember({ draft, ledger }: Context, key: string, item: InventoryItem): void {
  if (!jsonEqual(ledger.inventory.get(key), item)) draft.bookkeeping.remember.push(item);
}

export function waitStep({ draft }: Context, { ref }: Subject, gate: Gate | undefined): Step {
  return draft.step('wait', ref, { title: `Wait for ${describeRef(ref)}`, gate });
}
