// A hook Job runs once for each change to its release. That it is due is recorded before the first write, so one that
// comes after the change is not lost to a kill.
import type { Phase } from '../../kube/hooks.js';
import { isKind, type Job, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import type { Change } from '../../plan/model.js';
import { isFinished, receiptOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { combine, type ObjectPlan } from '../procedure/object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';
import { planJob, runJob } from './job.js';
import { jobStatusOf, runOf } from './job-status.js';
import { readinessGate } from './readiness.js';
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
  const phase = (isUnfinished && receipt.phase) || phaseDue(facts, inGit, members, isForThisRevision);
  const job = { ...inGit, hookRun: { ...revision, phase } };
  if (!phase) {
    const isPassedOver = !isForThisRevision && inGit.annotations.hook?.upgrade;
    return isPassedOver ? { entries: [receiptOf(runOf(job), 'skipped')] } : rehashReceipt(receipt, job);
  }

  const hasStarted = isUnfinished && isForThisRevision && receipt.outcome !== 'due';
  const plan = inGit.annotations.done || hasStarted ? await planJob(facts, job) : await runAnew(facts, job);
  return { ...plan, hookPhase: plan.procedure && phase };
}

/** Whatever became of the Job that an earlier change ran, this change runs another. */
async function runAnew(facts: Facts, job: Desired): Promise<ObjectPlan<MaybeGate>> {
  const found = await jobStatusOf(facts, job, facts.reader.live(job.ref));
  const isWaiting = found.outcome === 'unstarted' && !found.edited;
  const status = isWaiting ? found : { ...found, outcome: 'never-ran' as const, edited: true };
  const run = await runJob(facts, { job, inGit: job, status }, await readinessGate(facts, job, true));
  return combine({ entries: [receiptOf(runOf(job), 'due')] }, run);
}

/** `hasRun`: the hook's receipt is for the release as git has it now. */
function phaseDue(facts: Facts, job: Desired, members: Desired[], hasRun: boolean): Phase | undefined {
  const { install, upgrade } = job.annotations.hook ?? {};
  if (isFirstInstall(facts, members)) {
    const ranInUnfinishedApply = hasRun && facts.state.history[0]?.outcome !== 'succeeded';
    return ranInUnfinishedApply ? undefined : install;
  }
  const changesOf = (some: Desired[]): Change[] => some.flatMap(({ key }) => facts.changes.get(key) ?? []);
  // A webhook that comes back has lost the CA that such a hook gave it.
  if (upgrade === 'post' && changesOf(members).some(createsWebhook)) return upgrade;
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
