import type { Roll } from '../../../plan/model.js';
import { readinessGate } from '../../objects/readiness.js';
import { combine, type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { afterLeaving } from '../members/after-leaving.js';
import { checkJoiners, eachMember, keepVolumes, retainVolumes } from '../members/each-member.js';
import { holdBack } from '../members/held-back.js';
import { checkRoll } from '../members/roll.js';
import { changeMembers } from '../members/scale-down.js';
import { markPodsAsOld } from '../restart.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { pullAheadOfRollout } from '../stop/pull.js';
import { changeStorage } from '../storage/change-storage.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import { writeTemplate } from '../template.js';
import { aheadOfNewPods, type WorkloadFacts } from '../workload-facts.js';

/** gateplan replaces a StatefulSet's pods itself: one at a time, by eviction, and the primary last. */
export async function rolled(facts: WorkloadFacts, coverage: JobCoverage, roll: Roll): Promise<ObjectPlan> {
  const { workload, name, rebuilt, restart } = facts;
  const heldBack = holdBack(facts);
  const template = writeTemplate(facts, { heldBack });
  return combine(
    await checkRoll(afterLeaving(facts), roll),
    roll.replicas === 1 && (await pullAheadOfRollout(facts)),
    snapshotsBeforeChange(facts).plan,
    await changeMembers(facts),
    await changeStorage(afterLeaving(facts), { heldBack }),
    markClaims(facts, coverage),
    operation(
      rebuilt.length > 0
        ? `Rebuild the members of ${name} on new volumes, one at a time`
        : `Replace the members of ${name}, one at a time`,
      aheadOfNewPods(facts),
      heldBack.begin,
      template,
      restart && markPodsAsOld(workload, restart, template.changes?.[0]),
      checkJoiners(facts),
      retainVolumes(facts),
      { procedure: eachMember(facts, roll) },
      keepVolumes(facts),
      heldBack.letGo(await readinessGate(facts, workload, true)),
    ),
  );
}
