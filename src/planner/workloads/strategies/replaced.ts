import { combine, type ObjectPlan } from '../../procedure/object-plan.js';
import { afterLeaving } from '../members/after-leaving.js';
import { holdBack, wasHeldBack } from '../members/held-back.js';
import { changeMembers } from '../members/scale-down.js';
import { startOfNewPods } from '../members/start-together.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { pullAheadOfRollout } from '../stop/pull.js';
import { changeStorage } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import { writeTemplate } from '../template.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** The workload is deleted with its pods and made anew, for a field that not even a recreation around them can change. */
export async function replaced(facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  const heldBack = wasHeldBack(facts) ? holdBack(facts) : undefined;
  const { gate, procedure } = await startOfNewPods(facts);
  return combine(
    await pullAheadOfRollout(facts),
    snapshotsBeforeChange(facts).plan,
    await changeMembers(facts),
    await changeStorage(afterLeaving(facts), { heldBack }),
    markClaims(facts, coverage),
    writeTemplate(facts, { gate, heldBack }),
    heldBack?.letGo(gate),
    { procedure },
  );
}
