import { combine, type ObjectPlan, withPlacement } from '../../procedure/object-plan.js';
import { checkBeforeStop } from '../checks/before-stop.js';
import { afterLeaving } from '../members/after-leaving.js';
import { holdBack, wasHeldBack } from '../members/held-back.js';
import { changeMembers } from '../members/scale-down.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { pullImages } from '../stop/pull.js';
import { runJobs } from '../stop/run-jobs.js';
import { type StopReason, whileStopped } from '../stop/stop.js';
import { claimsForJobs } from '../storage/added-claims.js';
import { changeStorage, recreateWorkload } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import { writeStoppedTemplate } from '../template.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** The workload is scaled to 0, its data is moved and worked on, and it starts on its new template. */
export async function stopped(facts: WorkloadFacts, coverage: JobCoverage, reasons: StopReason[]): Promise<ObjectPlan> {
  const { move, recreation, dueJobs, workload, isStopped, current, live } = facts;
  const { when, plan: snapshots, undo, upload } = snapshotsBeforeChange(facts);
  const hasWork = reasons.some((reason) => reason !== 'earlier-apply');
  const { after, ...obstacles } = hasWork ? await checkBeforeStop(facts) : { after: [] };
  const heldBack = wasHeldBack(facts) ? holdBack(facts) : undefined;
  // Growth alone needs no stop, so it comes before one, unless a snapshot or a move must come before it.
  const sharesStop = move?.stops || when === 'stopped' || recreation?.onlyResizes === false;
  // Nothing stays down to wait for a driver that can also grow a volume under a running pod.
  const awaitsSize = !sharesStop || workload.annotations.offlineResize || dueJobs.length > 0;
  // A workload that an earlier apply left deleted must be back before it can be stopped.
  const isRecreated = hasWork && sharesStop && current !== live;
  const remaining = afterLeaving(facts, { stops: true });
  const storage = await changeStorage(remaining, { heldBack, restarts: true, awaitsSize, isRecreated });
  const jobs = await runJobs(facts, !sharesStop && !move);
  return combine(
    obstacles,
    isRecreated && (await recreateWorkload(remaining, heldBack)),
    !isStopped && (await pullImages(facts)),
    when === 'running' && snapshots,
    await changeMembers(facts, { stops: true }),
    claimsForJobs(facts),
    !sharesStop && storage,
    await whileStopped(facts, reasons, {
      after,
      members: coverage.members,
      trial: when === 'stopped' ? snapshots.procedure : jobs.trial,
      undo: when === 'stopped' ? undo : jobs.undo,
      withdrawal: jobs.withdrawal,
      body: combine(
        when === 'moved' && snapshots,
        sharesStop && withPlacement(storage, { why: 'its PVCs must be in place' }),
        jobs.plan,
        markClaims(facts, coverage),
        heldBack?.letGo(undefined),
        await writeStoppedTemplate(facts),
        !move?.settlesLast && { procedure: move?.settle },
      ),
    }),
    { procedure: upload },
  );
}
