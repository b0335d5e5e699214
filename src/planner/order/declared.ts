// Order that users ask for. It needs readiness, whether or not the other object changes.
import { Annotation } from '../../kube/marks.js';
import { groupKindOf, groupOf, keyOf, type ObjectRef } from '../../kube/object.js';
import type { Desired } from '../desired.js';
import { describeMention, type Mention, NO_DIRECTIVES } from '../directives.js';
import { type Context, unitOf } from '../draft.js';
import { readinessGate } from '../gate-for.js';
import { waitStep } from '../operations/unchanged.js';
import { Unreadable } from '../world.js';
import { linkUnits } from './link.js';

/** The objects that a mention may mean: one for each API group that has such a kind. */
export function candidatesFor({ catalog }: Context, mention: Mention, from: ObjectRef): ObjectRef[] {
  const kinds = catalog
    .named(mention.kind)
    .filter((kind) => (mention.group ?? groupOf(kind.apiVersion)) === groupOf(kind.apiVersion));
  const distinct = kinds.filter(
    (kind, index) => kinds.findIndex((other) => groupKindOf(other) === groupKindOf(kind)) === index,
  );
  return distinct.map(({ apiVersion, kind, namespaced }) => ({
    apiVersion,
    kind,
    namespace: namespaced ? (mention.namespace ?? from.namespace) : undefined,
    name: mention.name,
  }));
}

export async function declareOrder(context: Context): Promise<void> {
  const { desired, draft, target } = context;
  // A wait for an unchanged object joins the queue, so that order holds through it.
  const queue = [...desired.values()].filter(
    ({ key, directives }) => draft.units.has(key) && directives.after.length > 0,
  );
  for (const dependant of queue) {
    for (const mention of dependant.directives.after) {
      const candidates = candidatesFor(context, mention, { namespace: target.namespace, ...dependant.ref });
      const known = candidates.map(keyOf).find((key) => desired.has(key) || context.ledger.inventory.has(key));
      const key = known ?? (await waitForOutsider(context, dependant, mention, candidates));
      if (!key) continue;
      const unchanged = draft.units.has(key) ? undefined : desired.get(key);
      if (unchanged && (await addWait(context, unchanged))) queue.push(unchanged);
      linkUnits(context, dependant.key, key, `declared by ${mention.by ?? Annotation.after}`, 'open');
    }
  }
}

/** Gives an unchanged object a step that only waits. A Job that has run, and may be gone, needs none. */
export async function addWait(context: Context, desired: Desired): Promise<boolean> {
  const { draft, ledger } = context;
  const outcome = ledger.receipts.get(desired.key)?.outcome;
  if (!context.world.live(desired.ref) || (outcome && outcome !== 'started')) return false;
  const gate = await readinessGate(context, desired, false);
  if (!gate && desired.directives.after.length === 0) return false;
  draft.units.set(desired.key, unitOf(waitStep(context, desired, gate)));
  return true;
}

async function waitForOutsider(
  context: Context,
  dependant: Desired,
  mention: Mention,
  candidates: ObjectRef[],
): Promise<string | undefined> {
  const { draft, world } = context;
  let reason = 'is neither in this target nor in the cluster';
  for (const ref of candidates) {
    const live = await world.get(ref);
    if (live instanceof Unreadable) reason = `cannot be read: ${live.reason}`;
    if (!live || live instanceof Unreadable) continue;
    const gate = await readinessGate(context, { ref, manifest: live, directives: NO_DIRECTIVES }, false);
    if (gate && !draft.units.has(keyOf(ref))) draft.units.set(keyOf(ref), unitOf(waitStep(context, { ref }, gate)));
    return keyOf(ref);
  }
  const message = `${mention.by ?? Annotation.after} names ${describeMention(mention)}, which ${reason}.`;
  draft.block(
    'unknown-reference',
    dependant,
    message,
    'Check its kind, name and namespace, or remove it from the annotation.',
  );
  return undefined;
}
