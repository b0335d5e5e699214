// A hook Job runs once for each change to its release. That it is due is recorded before the first write, so one that
// comes after the change is not lost to a kill.

import { listOf } from '../../base/wording.js';
import type { Phase } from '../../kube/hooks.js';
import { isKind, type Job, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { describeNeed, meets, needsOf } from '../../kube/pod-needs.js';
import { imagesOf } from '../../kube/pods.js';
import type { Change, Receipt } from '../../plan/model.js';
import { isFinished, receiptOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { predecessorOf } from '../facts/move.js';
import { block, combine, type ObjectPlan, type Remarks, risk, warn } from '../procedure/object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';
import { inheritedDataOf } from '../record/inherited-data.js';
import { databasesOf } from '../record/migrations.js';
import { planJob, runAnew, runOnItsData } from './job.js';
import { runOf } from './job-status.js';
import { isReceiptOf, rehashReceipt, revisionOf } from './spec-hash.js';

export function isHookJob({ ref, manifest, annotations }: Desired): boolean {
  return (
    annotations.hook !== undefined &&
    isKind(ref, Kinds.Job) &&
    !(manifest as Job).spec?.suspend &&
    annotations.whileStopped.length === 0
  );
}

/** What a hook is a hook of: its Helm release, or else the whole target. */
export function scopeOf({ desired, unselected }: Facts, { release }: Desired): Desired[] {
  return [...desired.values(), ...unselected.values()].filter((other) => !release || other.release === release);
}

export async function planHook(facts: Facts, inGit: Desired): Promise<ObjectPlan<MaybeGate>> {
  const members = scopeOf(facts, inGit).filter((other) => !isHookJob(other));
  // A reconciler keeps no receipts: it runs the hooks with each change.
  if (facts.reconciled && !members.some(({ key, annotations }) => !annotations.hook && facts.changes.has(key)))
    return {};
  const revision = revisionOf(members);
  const receipt = facts.state.receipts.get(inGit.key);
  const isForThisRevision = isReceiptOf(receipt, { ...inGit, hookRun: revision });
  const isUnfinished = receipt !== undefined && !isFinished(receipt);
  const { phase: due, ...remarks } = await phaseDue(facts, inGit, members, isForThisRevision);
  const phase = (isUnfinished && !facts.isRollback && receipt.phase) || due;
  const job = { ...inGit, hookRun: { ...revision, phase } };
  if (!phase) {
    const isPassedOver = (!isForThisRevision || isUnfinished) && inGit.annotations.hook?.upgrade;
    return combine(
      remarks,
      isPassedOver ? { entries: [receiptOf(runOf(job), 'skipped')] } : rehashReceipt(receipt, job),
    );
  }

  const hasStarted = isUnfinished && isForThisRevision && receipt.outcome !== 'due';
  const plan = inGit.annotations.done || hasStarted ? await planJob(facts, job) : await runHook(facts, job, receipt);
  return {
    ...combine<MaybeGate>(remarks, plan, plan.procedure && phase === 'pre' && refuseLaterNeeds(facts, job, members)),
    hookPhase: plan.procedure && phase,
  };
}

/** What is no hook is written only once the hooks before it have ended. */
function refuseLaterNeeds({ reader }: Facts, job: Desired, members: Desired[]): Remarks {
  const later = new Map(members.flatMap((one) => (one.annotations.hook ? [] : [[one.key, one] as const])));
  const unmet = needsOf(job.manifest).filter(
    (need) => meets(later.get(keyOf(need.ref))?.manifest, need) && !meets(reader.live(need.ref), need),
  );
  if (unmet.length === 0 || !job.release) return {};
  const message = `The hook needs ${listOf(unmet.map(describeNeed))}, which its release brings only after the hook has run.`;
  return block(
    'missing-need',
    job,
    message,
    'Make that a hook too, with a lower weight. Or add it in an earlier commit.',
  );
}

async function runHook(facts: Facts, job: Desired, receipt: Receipt | undefined): Promise<ObjectPlan<MaybeGate>> {
  // A restore records by itself that the hook is due, once the data is back.
  if (receipt?.outcome === 'due' && receipt.phase === 'post') return runOnItsData(facts, job);
  return combine<MaybeGate>({ entries: [receiptOf(runOf(job), 'due')] }, await runAnew(facts, job));
}

/** `hasRun`: the hook's receipt is for the release as git has it now. */
async function phaseDue(
  facts: Facts,
  job: Desired,
  members: Desired[],
  hasRun: boolean,
): Promise<Remarks & { phase?: Phase }> {
  if (!isFirstInstall(facts, members)) return { phase: phaseOfUpgrade(facts, job, members, hasRun) };
  if (hasRun && facts.state.history[0]?.outcome !== 'succeeded') return {};
  const { install, upgrade } = job.annotations.hook ?? {};
  const workloads = members.filter(({ ref }) => isKind(ref, Kinds.StatefulSet, Kinds.Deployment));
  const inherited = await Promise.all(workloads.map((one) => inheritedDataOf(facts, one)));
  const certain = inherited.find((one) => one?.isCertain);
  // A release that inherits data is an upgrade. Nothing of it runs yet, which only a hook of the install can bear.
  if (certain && upgrade)
    return { ...(upgrade === 'pre' && refuseLateHook(facts, job, workloads)), phase: install ?? 'post' };
  if (!install || upgrade || job.annotations.done) return { phase: install };
  if (certain) {
    const message = `The release starts on ${certain.source}, which holds data. So this is an upgrade, and its install hook does not run.`;
    return warn(
      'job-skipped',
      job,
      message,
      'If the hook is needed, and leaves data as it is, make it an upgrade hook too.',
    );
  }
  const doubtful = databasesOf(facts, job)
    .map((one) => inherited[workloads.indexOf(one)])
    .find(Boolean);
  if (!doubtful) return { phase: install };
  const message = `The install hook would run on ${doubtful.source}, which may hold data already.`;
  const next = `If it does, annotate the hook ${Annotation.done}: "true".`;
  return { ...risk('rerun', job, message, next), phase: install };
}

/** Under new names, a pre-upgrade hook finds nothing until the workloads have started, and then it is too late. */
function refuseLateHook({ moves }: Facts, job: Desired, workloads: Desired[]): Remarks {
  const upgraded = workloads.find(({ key, manifest }) => {
    const former = predecessorOf(moves, key);
    return former && imagesOf(manifest).some((image) => !imagesOf(former).includes(image));
  });
  if (!upgraded || job.annotations.done || job.annotations.hook?.install === 'pre') return {};
  const message = `The hook is to run before an upgrade, but could run only once ${describeRef(upgraded.ref)} has its new name and image.`;
  return block('cannot-move', job, message, 'Rename in one commit, and change the image in the next.');
}

function phaseOfUpgrade(facts: Facts, job: Desired, members: Desired[], hasRun: boolean): Phase | undefined {
  const { upgrade } = job.annotations.hook ?? {};
  const changesOf = (some: Desired[]): Change[] => some.flatMap(({ key }) => facts.changes.get(key) ?? []);
  // A webhook that comes back has lost the CA that such a hook gave it.
  if (upgrade === 'post' && changesOf(members).some(createsWebhook)) return upgrade;
  // As under Helm, a rollback takes the application back, and leaves its migrations alone.
  if (facts.isRollback) return undefined;
  // A receipt cannot tell one secret value from another.
  if (hasRun) return changesOf(members).some(changesSecretValue) ? upgrade : undefined;
  // Helm deletes a hook's own objects, such as its service account, so their return is no change.
  const ordinary = changesOf(members.filter(({ annotations }) => !annotations.hook));
  const isMereAdoption = ordinary.length > 0 && ordinary.every(isCosmetic);
  return isMereAdoption ? undefined : upgrade;
}

function isFirstInstall({ changes, reader }: Facts, members: Desired[]): boolean {
  // Hooks, namespaces and CRDs may well be there before a release is.
  const own = members.filter(({ ref, annotations }) => !annotations.hook && !isKind(ref, Kinds.Namespace, Kinds.Crd));
  return own.some(({ key }) => changes.has(key)) && !own.some(({ ref }) => reader.live(ref));
}

const createsWebhook = ({ action, object }: Change): boolean => action === 'create' && isKind(object, ...WEBHOOK_KINDS);
const changesSecretValue = ({ fields }: Change): boolean => fields.some(({ secret }) => secret);

function isCosmetic({ action, fields }: Change): boolean {
  return action === 'adopt' && fields.every(({ path }) => path[0] === 'metadata');
}
