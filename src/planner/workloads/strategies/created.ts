import { readinessGate } from '../../objects/readiness.js';
import { planCreate } from '../../objects/write.js';
import { combine, type ObjectPlan, withPlacement } from '../../procedure/object-plan.js';
import { changeMembers } from '../members/scale-down.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { changeStorage } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** A new workload may still have data: claims that an earlier one left, or that it takes over. */
export async function created(facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  const { workload } = facts;
  const creation = await planCreate(facts, workload, await readinessGate(facts, workload, true));
  return combine(
    snapshotsBeforeChange(facts).plan,
    await changeMembers(facts),
    await changeStorage(facts),
    markClaims(facts, coverage),
    withPlacement(creation, { why: 'its storage comes first' }),
  );
}
