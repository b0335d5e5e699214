// Names all that the plan destroys. What cannot be read is assumed to be at risk.

import { listOf } from '../../base/wording.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { isStorage, sizeOf } from '../../kube/volumes.js';
import { retainedVolumeOf } from '../data/consent.js';
import type { DataMaps } from '../data/data-maps.js';
import { type Loss, surelyGoneBy } from '../data/loss.js';
import { ownerNamedBy } from '../data/owners.js';
import { prunes } from '../data/reconcilers.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { refusalToDelete } from '../facts/profiles.js';
import {
  block,
  combine,
  combineAll,
  consequence,
  fate,
  type Remarks,
  risk,
  unchecked,
} from '../procedure/object-plan.js';

export function checkDataLoss(facts: Facts, { losses }: DataMaps): Remarks {
  return combineAll(
    losses.flatMap((loss) => [report(facts, loss), reportUnread(loss), refuseToTakeFromGit(facts, loss)]),
  );
}

function report(facts: Facts, { cause, destroyed, removed, how, next, isPossible }: Loss): Remarks {
  const isCause = (object: KubeObject): boolean => keyOfObject(object) === keyOf(cause.ref);
  const others = destroyed.filter((object) => !isCause(object));
  const nameOf = (object: KubeObject): string =>
    object.metadata.namespace === (cause.ref.namespace ?? cause.ref.name)
      ? `${object.kind}/${object.metadata.name}`
      : describeRef(refOf(object));
  const shown = destroyed.filter((one) => others.length === 0 || !isCause(one) || isStorage(one));
  const rows = shown.map((object) => {
    const volume = retainedVolumeOf(facts, object);
    if (volume) return fate('left-behind', object, `is deleted, and its data stays on the retained volume ${volume}`);
    const size = sizeOf(object);
    const through = isCause(object) ? '' : `through ${describeRef(cause.ref)}`;
    const message = `${isPossible ? 'may be' : 'is'} destroyed${size ? ` (${size})` : ''}${through && `, ${through}`}`;
    const row = isPossible ? `if ${describeRef(cause.ref)} is scaled down` : through || 'by this plan';
    return combine(
      consequence('destroy', refOf(object), message),
      isKind(object, Kinds.Claim, Kinds.Volume) && fate('destroyed', object, row),
    );
  });
  const message = destroyed.every((one) => retainedVolumeOf(facts, one))
    ? `The change deletes ${listOf(destroyed.map(nameOf), 8)}. The data stays on a retained volume, but nothing in the cluster has it any more.`
    : `${how} ${listOf(others.map(nameOf), 8) || 'its data'}.`;
  return combine(
    destroyed.length > 0 && risk('data-loss', cause, message, next),
    removed.some((object) => isCause(object) && prunes(object)) &&
      consequence('downtime', cause.ref, 'has its controller delete all that it deployed'),
    combineAll(rows),
  );
}

function reportUnread({ cause, unread }: Loss): Remarks {
  const remarks = unread.map(({ what, found: { reason }, isDoomed }) => {
    if (!isDoomed) return unchecked(cause, `whether it takes ${what} with it`, reason);
    const message = `This change may take ${what} with it, and those cannot be read: ${reason}`;
    return risk('data-loss', cause, message, 'Plan with credentials that can list them.');
  });
  return combineAll(remarks);
}

/** An object that is still in git never dies with its former owner, and no consent changes that. */
function refuseToTakeFromGit(facts: Facts, loss: Loss): Remarks {
  const { cause } = loss;
  const refusals = surelyGoneBy(loss).map((object) => {
    const key = keyOfObject(object);
    const inGit = facts.desired.get(key) ?? facts.unselected.get(key);
    if (!inGit || key === keyOf(cause.ref) || facts.outcomes.get(key)?.replaces) return undefined;
    const { kind, name, namespace } = inGit.ref;
    // A StatefulSet would put its reference back.
    const isOwned =
      object.metadata.ownerReferences?.length && !(isKind(object, Kinds.Claim) && isKind(cause.ref, Kinds.StatefulSet));
    const disown = `kubectl patch ${kind}/${name}${namespace ? ` -n ${namespace}` : ''} --type merge -p '{"metadata":{"ownerReferences":null}}'`;
    const message = `Git still has it, but it would be deleted along with what this plan does to ${describeRef(cause.ref)}.`;
    const ifOwned = `Take its owner references off first, in git too if they are there:\n${disown}`;
    return block('data-loss', inGit, message, isOwned ? ifOwned : `${loss.next} Or take it out of git too.`);
  });
  return combineAll(refusals);
}

/** A manifest that was exported from a cluster may name an owner that this one does not have. */
export async function checkStaleOwners(facts: Facts, { gone }: DataMaps): Promise<Remarks> {
  const checks = [...facts.desired.values()].map(async (desired) => {
    const references = facts.changes.has(desired.key) ? itemsOf(desired.manifest.metadata.ownerReferences) : [];
    if (references.length === 0) return undefined;
    const owners = await Promise.all(references.map((reference) => ownerNamedBy(facts, desired.manifest, reference)));
    const names = listOf(references.map(({ kind, name }) => `${kind}/${name}`));
    const unread = owners.find((owner) => owner instanceof Unreadable);
    if (unread) return unchecked(desired, `that its owner, ${names}, exists`, unread.reason);
    const lasts = (owner: (typeof owners)[number]): boolean =>
      owner === 'stays' || (owner !== undefined && !gone.has(keyOfObject(owner as KubeObject)));
    if (owners.some(lasts)) return undefined;
    const message = `The object's ownerReferences name ${names}, by a uid that the cluster will not have. The garbage collector would delete it at once.`;
    return block('data-loss', desired, message, 'Remove metadata.ownerReferences from git.');
  });
  return combineAll(await Promise.all(checks));
}

/** A delete that the operator refuses would leave the object in Terminating for good, and nothing undoes that. */
export function refuseProtectedDeletes(facts: Facts, { losses }: DataMaps): Remarks {
  const next = 'Put it back in git. To delete it, first lift that protection, in a commit of its own.';
  const refusals = losses.flatMap((loss) =>
    surelyGoneBy(loss).map((object) => {
      const reason = refusalToDelete(facts, object);
      if (reason === undefined) return undefined;
      const whom = keyOfObject(object) === keyOf(loss.cause.ref) ? 'it' : describeRef(refOf(object));
      const message = `The operator would refuse to delete ${whom}, which would hang in Terminating: ${reason}.`;
      return block('delete-refused', loss.cause, message, next);
    }),
  );
  return combineAll(refusals);
}
