// A hook Job runs once for each change to its release. That it is due is recorded before the first write, so one that
// comes after the change is not lost to a kill.
import type { Phase } from '../../kube/hooks.js';
import { isKind, type Job, Kinds, WEBHOOK_KINDS } from '../../kube/kinds.js';
import { sha256 } from '../../plan/digest.js';
import type { Change } from '../../plan/model.js';
import { masked } from '../../plan/secrets.js';
import type { Desired } from '../desired.js';
import type { Context, Unit } from '../draft.js';
import { planJob, receiptFor, runJob } from './job.js';
import { isFinished, specHashOf, standingOf } from './job-standing.js';

export function isHookJob({ ref, manifest, directives }: Desired): boolean {
  return (
    directives.hook !== undefined &&
    isKind(ref, Kinds.Job) &&
    !(manifest as Job).spec?.suspend &&
    directives.whileStopped.length === 0
  );
}

/** What a hook is a hook of: its Helm release, or else the whole target. */
export function scopeOf({ desired }: Context, { release }: Desired): Desired[] {
  return [...desired.values()].filter((other) => !release || other.release === release);
}

/** Call it once all else is planned. */
export async function planHook(context: Context, inGit: Desired): Promise<Unit | undefined> {
  const { draft, ledger, world } = context;
  const members = scopeOf(context, inGit).filter((other) => !isHookJob(other));
  const revision = sha256(Object.fromEntries(members.map((one) => [one.key, masked(one.manifest, one.secretPaths)])));
  const receipt = ledger.receipts.get(inGit.key);
  const isSame = receipt?.spec === specHashOf({ ...inGit, occasion: { revision } });
  const isUnfinished = receipt !== undefined && !isFinished(receipt);
  const phase = (isUnfinished && receipt.phase) || phaseDue(context, inGit, members, isSame);
  const job = { ...inGit, occasion: { revision, phase } };

  if (!phase) {
    if (!isSame && inGit.directives.hook?.upgrade) draft.bookkeeping.entries.push(receiptFor(job, 'skipped'));
    return undefined;
  }
  if (inGit.directives.done || (isUnfinished && isSame && receipt.outcome !== 'due')) {
    const unit = await planJob(context, job);
    return unit && { ...unit, phase };
  }
  draft.bookkeeping.entries.push(receiptFor(job, 'due'));
  const live = world.live(job.ref);
  const found = await standingOf(context, job, live);
  const isWaiting = found.outcome === 'unstarted' && !found.edited;
  const standing = isWaiting ? found : { ...found, outcome: 'never-ran' as const, edited: true };
  return { ...(await runJob(context, { job, inGit: job, standing })), phase };
}

function phaseDue(
  { draft, ledger, world }: Context,
  job: Desired,
  members: Desired[],
  isSame: boolean,
): Phase | undefined {
  const { install, upgrade } = job.directives.hook ?? {};
  const changes = members.flatMap(({ key }) => draft.changes.get(key) ?? []);
  // These may well be there before a release is.
  const own = members.filter(({ ref, directives }) => !directives.hook && !isKind(ref, Kinds.Namespace, Kinds.Crd));
  if (own.some(({ key }) => draft.changes.has(key)) && !own.some(({ ref }) => world.live(ref))) {
    const hasJustRun = isSame && ledger.history[0]?.outcome !== 'succeeded';
    return hasJustRun ? undefined : install;
  }
  // A webhook that comes back has lost the CA that such a hook gave it.
  const restoresWebhook = changes.some(({ action, object }) => action === 'create' && isKind(object, ...WEBHOOK_KINDS));
  if (restoresWebhook && upgrade === 'post') return upgrade;
  // A receipt cannot tell one secret value from another.
  if (isSame) return changes.some(({ fields }) => fields.some(({ secret }) => secret)) ? upgrade : undefined;
  // Helm deletes a hook's own objects, such as its service account, so their return is no change.
  const ordinary = members.flatMap(({ key, directives }) => (directives.hook ? [] : (draft.changes.get(key) ?? [])));
  const isMereAdoption = ordinary.length > 0 && ordinary.every(isCosmetic);
  return isMereAdoption ? undefined : upgrade;
}

function isCosmetic({ action, fields }: Change): boolean {
  return action === 'adopt' && fields.every(({ path }) => path[0] === 'metadata');
}
