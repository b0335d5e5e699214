// Which `while-stopped` Jobs have to run, and as which objects. Such a Job is known by its name, and runs once.
import { covers, mergePatched } from '../../kube/field-diff.js';
import type { Json, JsonObject } from '../../kube/json.js';
import { type Claim, isKind, itemsOf, type Job, Kinds, type Workload } from '../../kube/kinds.js';
import { Annotation, ownerOf, RECEIPT_PREFIX, REPLICA_OF, shortened } from '../../kube/marks.js';
import { keyOf } from '../../kube/object.js';
import type { Receipt } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import { describeMention } from '../directives.js';
import type { Context } from '../draft.js';
import { imagesOf } from '../guards/upgrades.js';
import { candidatesFor } from '../order/declared.js';
import { claimsOf, ordinalsOf, templateClaimsAmong, templateNamesOf } from '../storage.js';
import { Unreadable } from '../world.js';
import { declareDone, type JobRun, receiptFor, settleJob } from './job.js';
import { isFinished, specHashOf, standingOf } from './job-standing.js';

export interface StoppedJob {
  job: Desired;
  workloads: Desired[];
  stopped: NonNullable<Receipt['stopped']>;
  /** Absent if it has no need to run. */
  runs?: JobRun[];
}

/** The workload before any sequence touched it. */
function originalOf({ ledger, world }: Context, workload: Desired): Workload | undefined {
  return ledger.holds.get(workload.key)?.original ?? world.live(workload.ref);
}

export async function considerStoppedJob(context: Context, job: Desired): Promise<StoppedJob> {
  const { draft, ledger, world } = context;
  const receipt = ledger.receipts.get(job.key);
  const workloads = workloadsOf(context, job, !isFinished(receipt));
  const movedOnFrom = (workload: Desired): string[] => {
    const original = originalOf(context, workload);
    return original ? imagesOf(original).filter((image) => !imagesOf(workload.manifest).includes(image)) : [];
  };
  const stopped = Object.fromEntries(workloads.map((workload) => [workload.key, movedOnFrom(workload)]));
  const idle = { job, workloads, stopped };
  if (job.directives.done) return { ...idle, runs: declareDone(context, job, stopped) };

  const standing = await standingOf(context, job, job.directives.perReplica ? undefined : world.live(job.ref));
  const whole = { job, inGit: job, standing };
  if (standing.outcome === 'succeeded') {
    if (standing.edited || (receipt && receipt.spec !== specHashOf(job))) {
      draft.warn(
        'job-already-ran',
        job,
        'It was edited after it ran or was skipped, and does not run again.',
        'To run it again, give it a new name.',
      );
    } else {
      const unit = settleJob(context, whole);
      if (unit) draft.units.set(job.key, unit);
    }
    return idle;
  }
  if (workloads.length === 0) return idle;

  const claims = await claimsOfAll(context, job, workloads);
  if (standing.outcome === 'never-ran' && !needsToRun(context, idle, claims)) return idle;
  return { ...idle, runs: job.directives.perReplica ? await replicaRuns(context, idle, claims) : [whole] };
}

function workloadsOf(context: Context, job: Desired, mustExist: boolean): Desired[] {
  return job.directives.whileStopped.flatMap((mention) => {
    const candidates = candidatesFor(context, mention, job.ref).filter((ref) =>
      isKind(ref, Kinds.StatefulSet, Kinds.Deployment),
    );
    const workload = candidates.map((ref) => context.desired.get(keyOf(ref))).find(Boolean);
    if (!workload && mustExist) {
      const message = `${Annotation.whileStopped} names ${describeMention(mention)}, which is not a StatefulSet or Deployment of this target.`;
      context.draft.block('unknown-reference', job, message, 'Check its kind, name and namespace.');
    }
    return workload ?? [];
  });
}

async function claimsOfAll(context: Context, job: Desired, workloads: Desired[]): Promise<Claim[]> {
  const lists = await Promise.all(
    workloads.map((workload) => claimsOf(context, originalOf(context, workload) ?? workload.manifest)),
  );
  return lists.flatMap((claims) => {
    if (!(claims instanceof Unreadable)) return claims;
    context.draft.block(
      'unreadable',
      job,
      `The claims that it would run on cannot be read: ${claims.reason}`,
      'Plan with credentials that can list them.',
    );
    return [];
  });
}

function needsToRun(context: Context, { job, workloads, stopped }: StoppedJob, claims: Claim[]): boolean {
  const { draft, ledger, target } = context;
  if (claims.some((claim) => claim.metadata.annotations?.[RECEIPT_PREFIX + job.ref.name])) {
    draft.bookkeeping.entries.push(receiptFor(job, 'succeeded', stopped));
    draft.note('job-already-ran', job, 'Its receipt is on the claims, so it does not run again.');
    return false;
  }
  const existing = workloads.flatMap((workload) => {
    const original = originalOf(context, workload);
    return original ? [{ workload, original }] : [];
  });
  if (existing.length === 0 && claims.length === 0) {
    draft.bookkeeping.entries.push(receiptFor(job, 'skipped', stopped));
    draft.note(
      'job-skipped',
      job,
      'This is a first install, with no data to work on. It is recorded as skipped, and will never run.',
    );
    return false;
  }
  const isInDoubt = existing.every(({ workload, original }) => {
    const isKnown =
      ledger.holds.has(workload.key) || (ownerOf(original) === target.owner && ledger.inventory.has(workload.key));
    return !isKnown && covers(original.spec?.template, (workload.manifest as Workload).spec?.template);
  });
  if (existing.length > 0 && isInDoubt) {
    const message = 'Its workload is being adopted, and already matches git. Nothing shows whether this Job has run.';
    draft.risk('rerun', job, message, `If it has, say so with the annotation ${Annotation.done}: "true".`);
  }
  return true;
}

async function replicaRuns(context: Context, { job, workloads }: StoppedJob, claims: Claim[]): Promise<JobRun[]> {
  const { draft, world } = context;
  const volumes = itemsOf((job.manifest as Job).spec?.template?.spec?.volumes);
  const mounts = (set: Desired): boolean =>
    volumes.some((volume) => templateNamesOf(set.manifest).includes(volume.persistentVolumeClaim?.claimName ?? ''));
  const sets = workloads.filter(({ ref }) => isKind(ref, Kinds.StatefulSet));
  const set = sets.find(mounts);
  if (!set) {
    const message = `${Annotation.perReplica} needs a volume whose claimName is the name of one of the StatefulSet's claim templates.`;
    const names = sets.flatMap(({ manifest }) => templateNamesOf(manifest));
    draft.block(
      'invalid-annotation',
      job,
      message,
      names.length > 0 ? `Its templates are: ${names.join(', ')}.` : undefined,
    );
    return [];
  }

  const ordinals = ordinalsToRun(context, job, set, claims);
  const templates = templateNamesOf(set.manifest);
  const replicaRun = async (ordinal: number): Promise<JobRun> => {
    const name = `${shortened(job.ref.name, 62 - String(ordinal).length)}-${ordinal}`;
    const own = volumes.map((volume) => {
      const source = volume.persistentVolumeClaim;
      if (!source || !templates.includes(source.claimName)) return volume;
      return {
        ...volume,
        persistentVolumeClaim: { ...source, claimName: `${source.claimName}-${set.ref.name}-${ordinal}` },
      };
    });
    const overlay: JsonObject = {
      metadata: { name, annotations: { [REPLICA_OF]: job.ref.name } },
      spec: { template: { spec: { volumes: own as unknown as Json } } },
    };
    const ref = { ...job.ref, name };
    const replica = { ...job, ref, key: keyOf(ref), manifest: mergePatched(job.manifest, overlay) };
    if (context.desired.has(replica.key))
      draft.block(
        'duplicate-object',
        job,
        `One of its Jobs would be named ${name}, as another in git is.`,
        'Rename one of them.',
      );
    const live = await world.get(ref);
    return {
      job: replica,
      inGit: job,
      overlay,
      standing: await standingOf(context, replica, live instanceof Unreadable ? undefined : live),
    };
  };
  return Promise.all(ordinals.map(replicaRun));
}

/** Every ordinal that has data and that runs before or after this plan. If none runs, every one that has data. */
function ordinalsToRun(context: Context, job: Desired, set: Desired, claims: Claim[]): number[] {
  const withData = [...new Set(templateClaimsAmong(claims, set.manifest).map(({ ordinal }) => ordinal))];
  const inUse = [...ordinalsOf(originalOf(context, set) ?? set.manifest), ...ordinalsOf(set.manifest)];
  const leftovers = withData.filter((ordinal) => !inUse.includes(ordinal));
  if (leftovers.length === 0 || leftovers.length === withData.length) return withData;
  const message = `It does not run on the claims left from a scale-down (ordinals ${leftovers.join(', ')}). A later scale-up would find their data as it is now.`;
  context.draft.warn(
    'leftover-claims',
    job,
    message,
    'Delete those claims, or raise the replica count in this commit.',
  );
  return withData.filter((ordinal) => inUse.includes(ordinal));
}
