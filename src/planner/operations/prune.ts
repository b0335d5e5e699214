// What has left git. Only what the inventory lists, by uid, and still carries our label, is ever deleted.

import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keepMarkOf, OWNER_LABEL, ownerOf, REPLICA_OF } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, refOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import type { InventoryItem } from '../../plan/model.js';
import { identityOf } from '../compare/changed-fields.js';
import { type Context, type Unit, unitOf } from '../draft.js';
import { goneGate } from '../gate-for.js';
import { guardDataLoss } from '../guards/data-loss.js';
import { deleteOf } from './write.js';

export async function planPrune(context: Context, key: string, item: InventoryItem): Promise<Unit | undefined> {
  const { draft, world, target, ledger } = context;
  const live = world.live(item.object);
  const subject = { ref: item.object };
  if (!live) {
    draft.bookkeeping.forget.push(key);
    releaseWithoutWorkload(context, key);
    return undefined;
  }
  if (isReplicaOfDesiredJob(context, live)) return undefined;

  const ref = refOf(live);
  const change = { object: ref, checked: 'local' as const, fields: [], live: identityOf(live) };
  const owner = ownerOf(live);
  if (owner !== target.owner || (item.uid && item.uid !== live.metadata.uid)) {
    const note =
      owner && owner !== target.owner
        ? `It now belongs to the target ${owner}.`
        : 'It is no longer the object that this target made.';
    draft.change({ ...change, action: 'forget', note: `${note} It stays in the cluster.` });
    draft.bookkeeping.forget.push(key);
    releaseWithoutWorkload(context, key);
    return undefined;
  }

  const after = ledger.holds.has(key) ? [{ type: 'release' as const, key }] : undefined;
  const reason = reasonToKeep(context, live);
  if (reason) {
    draft.change({ ...change, action: 'forget', note: `${reason} It stays in the cluster.` });
    if (after)
      draft.warn('left-stopped', subject, 'An unfinished sequence holds it, and it is left as it is, perhaps stopped.');
    const patch = { metadata: { labels: { [OWNER_LABEL]: null } } };
    const action = { type: 'patch' as const, patch, uid: live.metadata.uid, ifPresent: true };
    return unitOf(draft.step('forget', ref, { title: `Stop managing ${describeRef(ref)}`, action, after }));
  }

  draft.change({ ...change, action: 'delete' });
  if (podTemplateOf(live) && !isKind(live, Kinds.Job, Kinds.CronJob))
    draft.consequence('downtime', ref, 'is deleted, with its pods');
  const guard = await guardDataLoss(context, subject, live);
  return unitOf(
    draft.step('delete', ref, {
      title: `Delete ${describeRef(ref)}`,
      guard,
      action: deleteOf(live),
      gate: goneGate(ref, live),
      after,
    }),
  );
}

function releaseWithoutWorkload({ draft, ledger }: Context, key: string): void {
  const hold = ledger.holds.get(key);
  if (!hold) return;
  const next = 'Put it back in git and apply, so that it is recreated around its pods. Then remove it.';
  if (isKind(hold.object, Kinds.StatefulSet) && hold.jobs.length === 0) {
    draft.block(
      'held-removed',
      { ref: refOf(hold.object) },
      'It left git while it was being recreated, and its pods may run on without it.',
      next,
    );
  }
  draft.bookkeeping.entries.push({ type: 'release', key });
}

function isReplicaOfDesiredJob({ desired }: Context, { metadata }: KubeObject): boolean {
  const name = metadata.annotations?.[REPLICA_OF];
  return name !== undefined && desired.has(keyOf({ ...Kinds.Job, namespace: metadata.namespace, name }));
}

function reasonToKeep({ desired, dormant, target }: Context, live: KubeObject): string | undefined {
  const mark = keepMarkOf(live);
  if (mark) return `It is marked ${mark}.`;
  if (dormant.has(keyOf(refOf(live)))) return 'Git still has it, as a hook that is never applied.';
  const { name } = live.metadata;
  if (isKind(live, Kinds.Namespace)) {
    if (name === target.namespace) return "It holds this target's state.";
    const tenant = [...desired.values()].find(({ ref }) => ref.namespace === name);
    return tenant && `Git still has objects in it, such as ${describeRef(tenant.ref)}.`;
  }
  if (!isKind(live, Kinds.Crd)) return undefined;
  const instance = [...desired.values()].find(({ ref }) => isKind(ref, ...resourcesDefinedBy(live)));
  return instance && `Git still has objects of its kind, such as ${describeRef(instance.ref)}.`;
}
