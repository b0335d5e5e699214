import { readinessGate } from '../../objects/readiness.js';
import { combine, type ObjectPlan } from '../../procedure/object-plan.js';
import { holdBack, wasHeldBack } from '../members/held-back.js';
import { changeMembers } from '../members/scale-down.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { changeStorage } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import { writeTemplate } from '../template.js';
import { afterLeaving, type WorkloadFacts } from '../workload-facts.js';

/** A field that cannot change, even by a recreation around the pods: the workload is deleted with them, and made anew. */
export async function replaced(facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  const heldBack = wasHeldBack(facts) ? holdBack(facts) : undefined;
  const gate = await readinessGate(facts, facts.workload, true);
  return combine(
    snapshotsBeforeChange(facts).plan,
    await changeMembers(facts),
    await changeStorage(afterLeaving(facts), { heldBack }),
    markClaims(facts, coverage),
    writeTemplate(facts, { gate, heldBack }),
    heldBack?.letGo(gate),
  );
}
