// `gateplan snapshot discard`. The command is the consent, unless what it deletes may be the only way back.

import { volumeRefOf } from '../../kube/claims.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { itemsInMark, ORIGIN, PART_OF, SPARED_BY } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import { volumesSharing } from '../../kube/volumes.js';
import type { Gate } from '../../plan/model.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import { judgeNow } from '../facts/observe.js';
import { orNone } from '../facts/or-none.js';
import { uses } from '../moves/users.js';
import { deleteOf, goneGate } from '../procedure/deletion.js';
import { allOf, gateOn } from '../procedure/gate-parts.js';
import {
  block,
  combine,
  combineAll,
  consequence,
  fate,
  note,
  type ObjectPlan,
  operation,
  type Remarks,
  risk,
} from '../procedure/object-plan.js';
import { inOrder, type SingleStep, sideBySide, step } from '../procedure/procedure.js';
import { originOf } from '../record/restore-points.js';
import { jobsMarkedOn } from '../record/stopped-jobs.js';
import type { TargetPoint } from './of-target.js';

export async function planDiscard(facts: Facts, point: TargetPoint): Promise<ObjectPlan> {
  const { name, parts, takenAt } = point;
  const remarks = parts.map(({ object, claimName, claim }) => {
    const uid = itemsInMark(object, PART_OF)?.[1];
    const successor = claim && [undefined, originOf(claim).uid].includes(uid) ? claim : undefined;
    return combine(
      destroying(object, `it has the data of ${claimName} as of ${takenAt}`),
      point.isWhole && askIfNeeded(facts, object, successor),
    );
  });
  return operation(`Discard the restore point ${name}`, 'gateplan', ...remarks, await deletePoint(facts, point));
}

/** The Secret goes last, so that a listing shows the point for as long as anything is left of it. */
export async function deletePoint(facts: Facts, { parts, savedIn }: TargetPoint): Promise<ObjectPlan> {
  const deletes = parts.map(async ({ object }): Promise<ObjectPlan> => {
    const precondition = isKind(object, Kinds.Claim) ? unsharedGate('doomed', volumeRefOf(object).name) : undefined;
    const verdict = precondition && (await judgeNow(facts.reader, precondition));
    const message = `Deleting the copy may destroy other data: ${verdict?.sees}`;
    const next = 'Set its volume to Retain, with credentials that can read PersistentVolumes.';
    const refusal = verdict && verdict.state !== 'open' && block('data-loss', { ref: refOf(object) }, message, next);
    return combine(refusal, await refuseMounted(facts, object), { procedure: { ...deletion(object), precondition } });
  });
  const plans = await Promise.all(deletes);
  const procedure = inOrder([sideBySide(plans.map((plan) => plan.procedure)), savedIn && deletion(savedIn)]);
  return { ...combineAll(plans), procedure };
}

async function refuseMounted({ reader }: Facts, part: KubeObject): Promise<Remarks> {
  const pods = isKind(part, Kinds.Claim) ? orNone(await reader.list(Kinds.Pod, part.metadata.namespace)) : [];
  const pod = pods.find((one) => mountedClaims(one).includes(part.metadata.name));
  if (!pod) return {};
  const message = `${describeRef(refOf(pod))} mounts the copy, and would keep it from being deleted.`;
  return block('claim-shared', { ref: refOf(part) }, message, 'Delete that pod first.');
}

export async function planVolumeDiscard(
  facts: Facts,
  volume: PersistentVolume,
  all: PersistentVolume[],
): Promise<ObjectPlan> {
  const [ref, { namespace, name = '' } = {}] = [refOf(volume), volume.spec?.claimRef];
  const title = `Discard the volume ${ref.name}`;
  const isGone = gateOn(ref, { type: 'gone' }, 'the volume is gone', { essential: true });
  const isUnused = `metadata.uid == '${volume.metadata.uid}' && status.phase == 'Released'`;
  const unused = gateOn(ref, { type: 'cel', failed: `!(${isUnused})` }, 'no PVC has the volume');
  const cause = whyDataStays(volume, all);
  if (cause) {
    const retained = gateOn(ref, { type: 'cel', failed: "spec.persistentVolumeReclaimPolicy != 'Retain'" }, 'Retain');
    const procedure = { ...deletion(volume), doneIf: isGone, precondition: allOf([unused, retained]) };
    const message = `Only the object is deleted, and the data stays where it is: ${cause}.`;
    return operation(title, 'gateplan', note('volume-kept', { ref }, message), { procedure });
  }
  // Deleting the object would leave its disk behind.
  const procedure = step('discard', ref, {
    title: `Have the driver delete the volume ${ref.name}`,
    doneIf: isGone,
    precondition: allOf([unused, unsharedGate('reclaimed', ref.name)]),
    action: { type: 'patch', patch: { spec: { persistentVolumeReclaimPolicy: 'Delete' } }, ifPresent: true },
    gate: isGone,
  });
  const claims = await facts.reader.list(Kinds.Claim, namespace);
  const successor = orNone(claims).find(
    (claim) => itemsInMark(claim, ORIGIN) && [claim.metadata.name, ...originOf(claim).names].includes(name),
  );
  const what = destroying(volume, `it has what ${namespace}/${name} had before a copy, a rebuild or a restore`);
  return operation(title, 'gateplan', what, askIfNeeded(facts, volume, successor), { procedure });
}

function whyDataStays(volume: PersistentVolume, all: PersistentVolume[]): string | undefined {
  const { labels, annotations } = volume.metadata;
  if (labels?.[SPARED_BY] || volumesSharing(volume, all).length > 0)
    return "its folder or disk may have another's data";
  return annotations?.['pv.kubernetes.io/provisioned-by'] ? undefined : 'no driver made it, so none can delete it';
}

function destroying(object: KubeObject, what: string): Remarks {
  return combine(consequence('destroy', refOf(object), `is destroyed: ${what}`), fate('destroyed', object, what));
}

/** `successor`: the claim that is known to have gone on with the same data. */
function askIfNeeded(facts: Facts, copy: KubeObject, successor: Claim | undefined): Remarks {
  const { state } = facts;
  const ask = (cause: string): Remarks =>
    risk('data-loss', { ref: refOf(copy) }, `It may be the only way back: ${cause}.`, 'Keep it until that is settled.');
  if (!successor || successor.metadata.deletionTimestamp) return ask('no PVC is known to have gone on with its data');
  const users = liveObjectsOf(facts).filter((one) => uses(one, refOf(successor)));
  const isUnfinished =
    [successor, ...users].some((one) => state.holds.has(keyOfObject(one))) ||
    users.some((one) => state.inventory.get(keyOfObject(one))?.owed) ||
    jobsMarkedOn(state, successor).some(({ hasSucceeded }) => !hasSucceeded);
  return isUnfinished ? ask(`an apply has not finished its work on the data of ${successor.metadata.name}`) : {};
}

function deletion(object: KubeObject): SingleStep {
  const ref = refOf(object);
  return step('delete', ref, {
    title: `Delete ${describeRef(ref)}`,
    action: deleteOf(object),
    gate: goneGate(ref, object),
  });
}

function unsharedGate(fate: 'doomed' | 'reclaimed', volume: string): Gate {
  const queries = { [fate]: { ...Kinds.Volume, names: [volume] }, volumes: Kinds.Volume };
  return { wants: 'no other PVC with its data there', queries, check: { type: 'unshared' }, essential: true };
}
