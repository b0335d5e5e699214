// An object that matches git may still be work to do, or worth a warning.
import { pathsOwnedBy } from '../../kube/field-ownership.js';
import { jsonEqual } from '../../kube/json.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, startsWith, valueAt } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import type { Gate, InventoryItem, Step } from '../../plan/model.js';
import { stampOf } from '../../plan/stamp.js';
import type { Comparison } from '../compare/compare.js';
import { ignoredPaths } from '../compare/ignore-rules.js';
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

const BY_HAND =
  /^(kubectl-(edit|patch|set|label|annotate|client-side-apply|replace)|k9s|Lens|headlamp|node-fetch|dashboard)$/;

/** A dry run cannot show what someone added by hand, since an apply leaves it in place. */
export function warnOfHandEdits({ draft, ignore }: Context, desired: Desired, live: KubeObject): void {
  const isAdopted = draft.changes.get(desired.key)?.action === 'adopt';
  for (const entry of live.metadata.managedFields ?? []) {
    if (entry.subresource || !BY_HAND.test(entry.manager) || (isAdopted && /apply|replace/.test(entry.manager)))
      continue;
    const [view, ignored] = [viewOf(live), ignoredPaths(ignore, live)];
    const added = pathsOwnedBy(entry).filter(
      (path) =>
        valueAt(view, path) !== undefined &&
        valueAt(desired.manifest, path) === undefined &&
        !ignored.some((rule) => startsWith(path, rule)),
    );
    if (added.length === 0) continue;
    const message = `${entry.manager} added ${listOf(added.map(describePath))}, which git does not have. An apply leaves that in place.`;
    draft.warn('hand-edit', desired, message, 'Add it to git, or remove it by hand.');
  }
}
