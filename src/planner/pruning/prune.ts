// What has left git. Only what the inventory lists, by uid, and still carries our label, is ever deleted.

import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { OWNER_LABEL, ownerOf, REPLICA_OF } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, refOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import type { Gate, InventoryItem } from '../../plan/model.js';
import { secretPathsOf, secretWritersOf } from '../../plan/secrets.js';
import { identityOf } from '../compare/changed-fields.js';
import { whyLeftInCluster } from '../data/reconciler-pruning.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, keepMarkIn } from '../facts/facts.js';
import { deleteOf, goneGate } from '../procedure/deletion.js';
import { block, combine, consequence, note, type ObjectPlan, operation, warn } from '../procedure/object-plan.js';
import { releasing, type SingleStep, step } from '../procedure/procedure.js';
import { readPods } from '../workloads/read.js';
import { stopForMove } from '../workloads/stop/stop.js';

/** `onlyIf`: what must hold, or else the delete is left to a later apply. */
export async function planPrune(facts: Facts, key: string, item: InventoryItem, onlyIf?: Gate): Promise<ObjectPlan> {
  const live = facts.reader.live(item.object);
  if (!live) return forget(facts, key);
  if (isReplicaOfDesiredJob(facts, live)) return {};

  const ref = refOf(live);
  const left = facts.reconciled && whyLeftInCluster(facts, facts.reconciled, key);
  if (left) return note('left-in-cluster', { ref }, `The object has left git, and stays in the cluster: ${left}.`);
  const foreign = whyNotOurs(facts, item, live);
  if (foreign) return combine(staying(live, foreign), await forget(facts, key));

  const stop = await stopForMove(facts, key);
  const isHeld = facts.state.holds.has(key) || stop.procedure !== undefined;
  const last = (single: SingleStep): ObjectPlan => ({ procedure: isHeld ? releasing(single) : single });
  const reason = facts.reconciled ? undefined : reasonToKeep(facts, live);
  if (reason) {
    const message = 'An apply did not finish its work on this object, which is left as it is, perhaps stopped.';
    return combine(staying(live, reason), isHeld && warn('left-stopped', { ref }, message), stop, last(disown(live)));
  }
  const [title, why] = [`Delete ${describeRef(ref)}`, 'its PVCs must have moved'];
  const gate = goneGate(ref, live);
  const removal = step('delete', ref, { title, why, postponedUnless: onlyIf, action: deleteOf(live), gate });
  return combine(going(live, stop.procedure !== undefined), stop, operation(title, 'anyone', last(removal)));
}

function disown(live: KubeObject): SingleStep {
  const patch = { metadata: { labels: { [OWNER_LABEL]: null } } };
  const action = { type: 'patch' as const, patch, uid: live.metadata.uid, ifPresent: true };
  return step('forget', refOf(live), { title: `Stop managing ${describeRef(refOf(live))}`, action });
}

function going(live: KubeObject, isStoppedFirst: boolean): ObjectPlan {
  const object = refOf(live);
  const hasPods = podTemplateOf(live) !== undefined && !isKind(live, Kinds.Job, Kinds.CronJob);
  const fate = isStoppedFirst ? 'is stopped while its PVCs move, and then deleted' : 'is deleted, with its pods';
  const secretWriters = isKind(live, Kinds.Secret) ? secretWritersOf(live, secretPathsOf(live)) : undefined;
  return combine(hasPods && consequence('downtime', object, fate), {
    changes: [{ action: 'delete', object, checked: 'local', fields: [], live: { ...identityOf(live), secretWriters } }],
  });
}

function whyNotOurs({ target, reconciled }: Facts, { uid }: InventoryItem, live: KubeObject): string | undefined {
  const owner = reconciled ? target.owner : ownerOf(live);
  if (owner && owner !== target.owner) return `The object now belongs to the target ${owner}.`;
  const isAnother = !owner || (uid && uid !== live.metadata.uid);
  return isAnother ? 'The object in the cluster is no longer the one that this target made.' : undefined;
}

function staying(live: KubeObject, reason: string): ObjectPlan {
  const note = `${reason} It stays in the cluster.`;
  return {
    changes: [{ action: 'forget', object: refOf(live), checked: 'local', fields: [], live: identityOf(live), note }],
  };
}

/** Drops from the state an object that is gone, or no longer ours. */
async function forget(facts: Facts, key: string): Promise<ObjectPlan> {
  const hold = facts.state.holds.get(key);
  if (!hold) return { forget: [key] };
  const ref = refOf(hold.object);
  const wasBeingRecreated = isKind(ref, Kinds.StatefulSet) && hold.jobs.length === 0;
  const pods = wasBeingRecreated ? await readPods(facts, ref) : [];
  const message = 'The StatefulSet left git while it was being recreated, and its pods may run on without it.';
  const next = 'Put it back in git and apply, so that it is recreated around its pods. Then remove it.';
  return combine(
    { forget: [key], entries: [{ type: 'release', key }] },
    (pods instanceof Unreadable || pods.length > 0) && block('held-removed', { ref }, message, next),
  );
}

function isReplicaOfDesiredJob({ desired }: Facts, { metadata }: KubeObject): boolean {
  const name = metadata.annotations?.[REPLICA_OF];
  return name !== undefined && desired.has(keyOf({ ...Kinds.Job, namespace: metadata.namespace, name }));
}

function reasonToKeep(facts: Facts, live: KubeObject): string | undefined {
  const { desired, skippedHooks, target } = facts;
  const mark = keepMarkIn(facts, live);
  if (mark) return `The object is marked ${mark}.`;
  if (skippedHooks.has(keyOf(refOf(live)))) return 'Git still has it, marked as never to be applied.';
  const { name } = live.metadata;
  if (isKind(live, Kinds.Namespace)) {
    if (name === target.namespace) return "The object holds this target's state.";
    const tenant = [...desired.values()].find(({ ref }) => ref.namespace === name);
    return tenant && `Git still has objects in it, such as ${describeRef(tenant.ref)}.`;
  }
  if (!isKind(live, Kinds.Crd)) return undefined;
  const instance = [...desired.values()].find(({ ref }) => isKind(ref, ...resourcesDefinedBy(live)));
  return instance && `Git still has objects of its kind, such as ${describeRef(instance.ref)}.`;
}
