// One StatefulSet or Deployment. Each part is there only when it is needed:
//
//   grow claims -> hold -> orphan-delete -> recreate -> stop -> pods gone -> snapshots      (beginWorkload)
//   -> Jobs                                                                                 (stateful.ts)
//   -> receipts -> new template -> start -> ready -> every claim at size -> release         (finishWorkload)
import { jsonEqual } from '../../kube/json.js';
import type { Workload } from '../../kube/kinds.js';
import { startsWith, withValuesFrom } from '../../kube/path.js';
import type { Step } from '../../plan/model.js';
import { type Comparison, compare } from '../compare/compare.js';
import { REPLICAS } from '../compare/kept-fields.js';
import type { Desired } from '../desired.js';
import type { Unit } from '../draft.js';
import { readinessGate, rolloutGate } from '../gate-for.js';
import { gateOn } from '../gate-parts.js';
import { guardScaleDown } from '../guards/data-loss.js';
import { SIZE } from '../guards/expansion.js';
import { guardGoingBack, guardMajorUpgrade } from '../guards/upgrades.js';
import { ordinalsOf } from '../storage.js';
import { leaveReceipts, takeSnapshots } from './claim-records.js';
import { CLAIM_TEMPLATES, claimsGate, planGrowth, resizedTemplates, type SizedClaim } from './growth.js';
import { deleteStuckPods, restartForResize, stuckPodsOf } from './pod-restarts.js';
import { recreateIfNeeded } from './recreate.js';
import { announceRestart } from './restart-notice.js';
import type { Sequence } from './sequence.js';
import { awaitHeldJobs, start, stop, WHEN_SCALED } from './stop-and-start.js';
import type { StoppedJob } from './stopped-jobs.js';
import { planUnchanged } from './unchanged.js';
import { differs, planCreate, planUpdate } from './write.js';

export interface Begun {
  sequence: Sequence;
  /** Absent for a new workload. */
  comparison?: Comparison;
  claims: SizedClaim[];
  changesTemplate: boolean;
}

/** `jobs`: every while-stopped Job in git that names this workload, whether or not it has to run. */
export async function beginWorkload(sequence: Sequence, jobs: StoppedJob[]): Promise<Begun> {
  const { context, workload, current, live } = sequence;
  const running = jobs.filter(({ runs }) => runs);
  const resized = current ? resizedTemplates(current, workload.manifest) : [];
  const options = { except: resized.length > 0 ? [CLAIM_TEMPLATES] : [], locally: current !== live };
  const comparison = current && (await compare(context, workload, current, options));
  comparison?.fields.push(
    ...resized.map(({ name, from, to }) => ({
      path: [...CLAIM_TEMPLATES, { name }, ...SIZE],
      before: from,
      after: to,
    })),
  );
  const changesTemplate = comparison?.fields.some(({ path }) => startsWith(path, ['spec', 'template'])) ?? false;

  if (current && (changesTemplate || sequence.hold) && !guardGoingBack(context, workload, live)) {
    // An older Job that is still marked done does not vouch for this upgrade.
    const isDeclared = ({ job, stopped }: StoppedJob): boolean =>
      job.directives.done && jsonEqual(context.ledger.receipts.get(job.key)?.stopped ?? stopped, stopped);
    guardMajorUpgrade(context, workload, current, running.length > 0 || jobs.some(isDeclared));
  }

  const { patches, claims } = await planGrowth(context, workload, current);
  const begun = { sequence, comparison, claims, changesTemplate };
  sequence.append(patches, 'it is in place');
  const recreates = resized.length > 0 && !comparison?.replaces;
  const restarts = changesTemplate || running.length > 0 || sequence.isStopped || workload.directives.offlineResize;
  if (claims.length > 0 && (recreates || restarts)) {
    const mounted = current && !restarts ? ordinalsOf(current) : [];
    awaitClaims(begun, 'sized', claims, (ordinal) => !mounted.includes(ordinal));
  }
  recreateIfNeeded(sequence, recreates);

  if (running.length > 0) {
    stop(
      sequence,
      running.flatMap(({ runs = [] }) => runs.map(({ job }) => job.ref.name)),
    );
    for (const { job } of running) await takeSnapshots(sequence, job);
  }
  awaitHeldJobs(sequence);
  return begun;
}

/** `ran`: the Jobs that have succeeded during this hold, or will have by now. */
export async function finishWorkload(begun: Begun, ran: Desired[]): Promise<Unit | undefined> {
  const { sequence, comparison, claims, changesTemplate } = begun;
  const { context, workload, hold, name } = sequence;
  if (ran.length > 0) await leaveReceipts(sequence, ran);

  const unit = await bringToGit(begun);
  const after = comparison
    ? withValuesFrom(workload.manifest, hold?.original ?? comparison.live, comparison.keepLive)
    : workload.manifest;
  if (comparison && differs(comparison) && !sequence.isStopped) {
    await guardScaleDown(context, workload, comparison.live, withLiveDefaults(after, comparison));
  }

  if (claims.length > 0) {
    if (workload.directives.offlineResize && !changesTemplate && !sequence.isStopped)
      await restartForResize(sequence, claims);
    const mounted = ordinalsOf(comparison ? withLiveDefaults(after, comparison) : after);
    const isDestroyed = ({ ordinal }: SizedClaim): boolean =>
      (workload.manifest as Workload).spec?.persistentVolumeClaimRetentionPolicy?.whenScaled === 'Delete' &&
      !mounted.includes(ordinal);
    awaitClaims(
      begun,
      'grown',
      claims.filter((claim) => !isDestroyed(claim)),
      (ordinal) => !mounted.includes(ordinal),
    );
  }
  if (sequence.isHeld)
    sequence.add(
      'release',
      { title: `Release the hold on ${name}`, after: [{ type: 'release', key: workload.key }] },
      'all is done',
    );

  const last = sequence.last.at(-1);
  return (
    last && { first: unit?.first ?? [last], written: unit?.written ?? last, last, disruption: sequence.disruption }
  );
}

/** The count and the retention policy as they will be, also where git leaves them to others. */
function withLiveDefaults(manifest: Workload, { live, fields }: Comparison): Workload {
  const untouched = [REPLICAS, WHEN_SCALED].filter((path) => !fields.some((field) => startsWith(field.path, path)));
  return withValuesFrom(manifest, live, untouched);
}

async function bringToGit({ sequence, comparison, changesTemplate }: Begun): Promise<Unit | undefined> {
  const { context, workload, isStopped, isHeld } = sequence;
  const ready = await readinessGate(context, workload, true);
  const reason = isStopped ? 'the data is ready for it' : 'its storage comes first';
  if (!comparison) {
    const unit = await planCreate(context, workload, ready);
    sequence.appendUnit(unit, reason);
    return unit;
  }

  const stuck = isStopped || comparison.replaces ? [] : await stuckPodsOf(sequence, changesTemplate);
  const startsByPatch = isStopped && !comparison.replaces;
  const observed = gateOn(workload.ref, { type: 'observed' }, 'its controller has seen the new template', {
    essential: true,
  });
  const gate = startsByPatch ? undefined : stuck.length > 0 ? observed : ready;
  const unit =
    differs(comparison) || isHeld
      ? await planUpdate(context, workload, comparison, gate, startsByPatch ? [REPLICAS, WHEN_SCALED] : [])
      : await planUnchanged(context, workload, comparison, stuck.length === 0);
  if (unit) sequence.appendUnit(unit, reason);
  if (!isStopped) announceRestart(context, workload, comparison);
  if (startsByPatch) start(sequence, comparison.keepLive, ready);
  if (stuck.length > 0) deleteStuckPods(sequence, stuck, ready ?? rolloutGate(workload.ref, workload.manifest));
  return unit;
}

function awaitClaims(
  { sequence }: Begun,
  verb: 'sized' | 'grown',
  claims: SizedClaim[],
  isUnmounted: (ordinal: number) => boolean,
): Step | undefined {
  if (claims.length === 0) return undefined;
  const { ref, directives } = sequence.workload;
  const wanted = claims.map(({ claim, size, ordinal }) => ({
    name: claim.metadata.name,
    size,
    pendingOk: isUnmounted(ordinal) || undefined,
  }));
  const wayOut = [
    "See the claim's events for what its driver says, fix that, and apply again. Claims that have grown stay grown.",
    'If a claim stays at FileSystemResizePending, its driver resizes only offline: annotate the StatefulSet with gateplan/resize: offline.',
  ].join('\n');
  const reason = verb === 'sized' ? 'each is asked to grow' : 'a file system grows only under its pod';
  const title = `${verb === 'sized' ? 'Wait for' : 'Check'} every claim of ${sequence.name}`;
  return sequence.add(
    verb,
    { title, gate: claimsGate(ref.namespace, wanted, directives.timeoutSeconds), wayOut },
    reason,
  );
}
