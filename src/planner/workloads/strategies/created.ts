import { distinct } from '../../../base/grouping.js';
import { isKind, Kinds } from '../../../kube/kinds.js';
import { claimPrefixesOf } from '../../../kube/statefulsets.js';
import type { Gate } from '../../../plan/model.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { planCreate } from '../../objects/write.js';
import { membersGate } from '../../procedure/gate-parts.js';
import { combine, type ObjectPlan, withPlacement } from '../../procedure/object-plan.js';
import { changeMembers } from '../members/scale-down.js';
import { startOfNewPods } from '../members/start-together.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { changeStorage } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { claimsUsedBy } from '../workload-facts.js';

/** A new workload may still have data: claims that an earlier one left, or that it takes over. */
export async function created(facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  const { workload } = facts;
  const { gate, procedure } = await startOfNewPods(facts);
  const creation = await planCreate(facts, workload, gate, noOtherClaims(facts));
  return combine(
    snapshotsBeforeChange(facts).plan,
    await changeMembers(facts),
    await changeStorage(facts),
    markClaims(facts, coverage),
    withPlacement(creation, { why: 'its storage comes first' }),
    { procedure },
  );
}

/** A claim that comes between the plan and its apply may have data which nothing has judged. */
function noOtherClaims({ workload, claims, desired, move }: WorkloadFacts): Gate | undefined {
  const prefixes = claimPrefixesOf(workload.manifest);
  if (prefixes.length === 0 || claims instanceof Unreadable || move) return undefined;
  const inGit = [...desired.values()].filter(({ ref }) => isKind(ref, Kinds.Claim)).map(({ manifest }) => manifest);
  const known = distinct(claimsUsedBy(workload.manifest, [...claims, ...inGit]).map(({ metadata }) => metadata.name));
  return membersGate(workload.ref, { known, unused: [], prefixes }, 'no PVC but those that the plan saw');
}
