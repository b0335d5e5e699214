import type { Workload } from '../../../kube/kinds.js';
import { startsPods } from '../../../kube/pods.js';
import type { Change } from '../../../plan/model.js';
import { type Comparison, differs } from '../../compare/compare.js';
import { readinessGate, rolloutGate } from '../../objects/readiness.js';
import { announceRestart, losesEveryPod, resumesRollout } from '../../objects/restart-notice.js';
import { planUnchanged } from '../../objects/unchanged.js';
import { observedGate } from '../../procedure/gate-parts.js';
import { combine, type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { checkDegradedRollout } from '../checks/degraded.js';
import { afterLeaving } from '../members/after-leaving.js';
import { type HeldBack, holdBack, wasHeldBack } from '../members/held-back.js';
import { changeMembers } from '../members/scale-down.js';
import { startOfNewPods } from '../members/start-together.js';
import { deleteStuckPods, stuckPodsOf } from '../members/stuck-pods.js';
import { planRestart } from '../restart.js';
import { markClaims } from '../stop/claim-records.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { pullAheadOfRollout } from '../stop/pull.js';
import { changeStorage } from '../storage/change-storage.js';
import { SELECTOR } from '../storage/immutable-fields.js';
import { checkStillUnstarted } from '../storage/last-ran.js';
import { snapshotsBeforeChange } from '../storage/snapshots.js';
import { writeTemplate } from '../template.js';
import { getsNewTemplate, type WorkloadFacts } from '../workload-facts.js';

/** Git's manifest is applied, and the workload's own controller replaces the pods. */
export async function byController(facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  const isHalfWritten = facts.recreation?.paths.includes(SELECTOR) || wasHeldBack(facts);
  const heldBack = isHalfWritten ? holdBack(facts) : undefined;
  const { plan: snapshots, wayBack } = snapshotsBeforeChange(facts);
  const rollout = await rollOut(facts, heldBack, wayBack);
  return combine(
    endsEveryPod(facts) && (await pullAheadOfRollout(facts)),
    snapshots,
    await changeMembers(facts),
    await changeStorage(afterLeaving(facts), { heldBack }),
    checkStillUnstarted(facts),
    markClaims(facts, coverage),
    rollout,
    await restartByController(facts, rollout.changes?.[0]),
  );
}

function endsEveryPod(facts: WorkloadFacts): boolean {
  const { current, afterwards } = facts;
  if (!current || !losesEveryPod(afterwards, current)) return false;
  return getsNewTemplate(facts) || resumesRollout(current, afterwards);
}

/** An earlier apply may have been killed just as it had begun that start. */
function startsFromNothing({ workload, current, hold, state }: WorkloadFacts): boolean {
  const isUnfinished = hold !== undefined || state.inventory.get(workload.key)?.owed === true;
  return !startsPods(current as Workload) || (isUnfinished && !current?.status?.readyReplicas);
}

async function rollOut(facts: WorkloadFacts, heldBack: HeldBack | undefined, wayOut?: string): Promise<ObjectPlan> {
  const { workload, name, hold, changesTemplate, restart } = facts;
  const comparison = facts.comparison as Comparison;
  const stuck = stuckPodsOf(facts);
  const ready = await readinessGate(facts, workload, true);
  const start =
    !heldBack && stuck.length === 0 && startsFromNothing(facts) ? await startOfNewPods(facts) : { gate: ready };
  // With a stuck pod, the rollout cannot finish before that pod is deleted.
  const gate = stuck.length > 0 ? observedGate(workload.ref, 'the new template') : start.gate;
  const { precondition, ...degraded } = checkDegradedRollout(afterLeaving(facts), changesTemplate);
  const write =
    differs(comparison) || hold
      ? writeTemplate(facts, { gate, precondition, heldBack, wayOut })
      : await planUnchanged(
          facts,
          workload,
          comparison,
          stuck.length > 0 || start.procedure ? 'by-caller' : restart && 'later',
        );
  return operation(
    `Update ${name}`,
    heldBack || start.procedure ? 'gateplan' : 'anyone',
    degraded,
    write,
    heldBack?.letGo(gate),
    { procedure: start.procedure },
    announceRestart(workload, comparison),
    deleteStuckPods(stuck, ready ?? rolloutGate(workload.ref, workload.manifest)),
  );
}

/** `shown`: the change that the plan makes to the workload besides. */
export async function restartByController(facts: WorkloadFacts, shown?: Change): Promise<ObjectPlan> {
  const { workload, restart } = facts;
  if (!restart) return {};
  const { precondition, ...degraded } = restart.isWritten ? {} : checkDegradedRollout(afterLeaving(facts), true);
  return combine(degraded, await planRestart(facts, workload, restart, { shown, precondition }));
}
