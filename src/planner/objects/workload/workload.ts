// One StatefulSet or Deployment. Each part is there only when it is needed:
//
//   pull images -> snapshots -> grow claims -> recreate around its pods
//     -> scale down -> while stopped [move claims, snapshots, Jobs, receipts, new template], or roll -> check sizes

import { listOf } from '../../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { keyOfObject } from '../../../kube/object.js';
import { deletesClaims, ordinalsOf } from '../../../kube/statefulsets.js';
import type { Gate, WriteAction } from '../../../plan/model.js';
import { orNone } from '../../cluster-reader.js';
import { differs } from '../../compare/compare.js';
import { REPLICAS } from '../../compare/kept-fields.js';
import { claimsOf } from '../../data/claims.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts.js';
import { checkDegradedRollout } from '../../members/degraded.js';
import { checkRebuild } from '../../members/rebuild.js';
import { planRoll } from '../../members/roll.js';
import { planScaleDown } from '../../members/scale-down.js';
import { clearRestoreMarks } from '../../moves/restore.js';
import { combine, consequence, type ObjectPlan, type Remarks, withPart } from '../../object-plan.js';
import { checkBeforeStop } from '../../policies/before-stop.js';
import { checkStart } from '../../policies/starts.js';
import { isWorkedOn } from '../../policies/upgrades.js';
import { gateOn, observedGate } from '../../procedure/gate-parts.js';
import type { Holding, SingleStep } from '../../procedure/procedure.js';
import { recordVersions } from '../../versions/last-ran.js';
import { readinessGate, rolloutGate } from '../readiness.js';
import { announceRestart } from '../restart-notice.js';
import { planUnchanged } from '../unchanged.js';
import { applyOf, planCreate, planUpdate } from '../write.js';
import { claimsForJobs } from './added-claims.js';
import { announceUpgrades, leaveReceipts } from './claim-records.js';
import { deleteOldReplicaSets, type HeldBack, holdBack } from './held-back.js';
import { coverageOf } from './job-coverage.js';
import { deleteStuckPods, stuckPodsOf } from './pod-restarts.js';
import { pullImages } from './pull.js';
import { finishRecreation, planRecreation } from './recreate.js';
import { type Snapshots, snapshotBeforeChange } from './snapshots.js';
import { type Stop, whileStopped } from './stop.js';
import { keysOfRuns, type StoppedJob } from './stopped-jobs.js';
import { awaitClaims, planTemplateGrowth, type SizedClaim } from './template-growth.js';
import {
  outcomeOf,
  readWorkloadChange,
  WHEN_SCALED,
  type WorkloadChange,
  workloadAfterwards,
} from './workload-change.js';

/**
 * `jobs`: every while-stopped Job in git that names this workload, whether or not it has to run.
 * `restart`: for a set that gateplan rolls, the step that changes its pod template for a changed configuration.
 */
export async function planWorkload(
  facts: Facts,
  workload: Desired,
  jobs: StoppedJob[],
  restart?: SingleStep,
): Promise<ObjectPlan> {
  const change = await readWorkloadChange(facts, workload);
  const { current, hold, recreation, changesTemplate, move } = change;
  const { offlineResize } = workload.annotations;
  const running = jobs.filter(({ procedure }) => procedure);
  const { when, ...snapshots } = running.length > 0 ? ({} as Snapshots) : await snapshotBeforeChange(facts, change);
  const stopsNow = running.length > 0 || move?.stops === true || when === 'stopped';
  const stops = change.isStopped || stopsNow;
  const restarts = changesTemplate || stops || offlineResize;

  const coverage = await coverageOf(facts, change, jobs, stops);
  const { after, ...obstacles } = await checkBeforeStop(facts, change, running, stopsNow);
  const { claims, ...growth } = await planTemplateGrowth(facts, change);
  const restartsAll = changesTemplate || restart !== undefined;
  const remounted = offlineResize ? claims : [];
  const roll = stops ? undefined : await planRoll(facts, change, { restartsAll, remounted });
  const heldBack = holdBack(facts, change, { stops, rolls: roll !== undefined });
  const scaleDown = await planScaleDown(facts, change, stops);
  const { precondition, ...degraded } = roll || stops ? {} : await checkDegradedRollout(facts, change, changesTemplate);
  const takesHold = [roll, scaleDown.procedure, recreation, stops && current].some(Boolean);
  const isHeld = hold !== undefined || takesHold;
  // Growth alone needs no stop, so it comes before one, unless a snapshot or a move must come before it.
  const isStorageInStop = stops && (move?.stops || when === 'stopped' || recreation?.onlyResizes === false);
  // Nothing stays down to wait for a driver that can also grow a volume under a running pod.
  const awaitsSize = isStorageInStop ? offlineResize || running.length > 0 : recreation !== undefined || restarts;
  const storage = combine(
    when === 'moved' && snapshots,
    withPart(growth, { why: isStorageInStop ? 'its PVCs must be in place' : 'its images must exist' }),
    awaitsSize && awaitClaims(change, 'sized', claims, current && !restarts ? ordinalsOf(current) : []),
    await planRecreation(facts, change, heldBack?.overlay),
  );
  const update = combine(
    leaveReceipts(coverage),
    announceUpgrades(coverage, running),
    await applyManifest(facts, change, {
      stops,
      isHeld,
      heldBack,
      precondition,
      roll: roll && combine({ procedure: restart }, roll),
    }),
    !roll && { procedure: restart },
  );
  const stop: Stop = {
    jobs: running,
    after: [...after, ...(move?.after ?? [])],
    members: coverage.members ?? move?.members.get(workload.key),
    snapshots: when === 'stopped' ? snapshots.procedure : undefined,
    storage: isStorageInStop ? storage : undefined,
    update,
  };
  const plan = combine(
    await checkStart(facts, change, { jobs, coverage, stops }),
    obstacles,
    await checkRebuild(facts, change, stops),
    degraded,
    finishRecreation(change),
    { procedure: move?.recover },
    stopsNow && !change.isStopped && { procedure: pullImages(facts, running, change) },
    (when === 'running' || !when) && snapshots,
    await claimsForJobs(facts, change, running),
    !isStorageInStop && storage,
    scaleDown,
    stops
      ? await whileStopped(facts, change, stop)
      : withPart(update, scaleDown.procedure ? { why: 'its members have left' } : {}),
    (!stops || move?.settlesLast) && { procedure: move?.settle },
    announceScaleDown(change),
    await deleteOldReplicaSets(facts, change),
    checkSizes(change, claims),
    await clearRestoreMarks(facts, workload),
    await recordVersions(facts, change, { stops, coverage }),
    {
      outcomes: [
        {
          ...outcomeOf(change),
          isStopped: stops,
          isRolled: roll !== undefined,
          givesUp: change.rebuilt.map(({ claim }) => keyOfObject(claim)),
          isWorkedOn: isWorkedOn(facts, change, jobs),
        },
      ],
    },
  );
  if (!isHeld && !stops) return plan;
  const procedure: Holding = {
    do: 'holding',
    object: workload.ref,
    isHeld: hold !== undefined,
    jobs: keysOfRuns(running),
    claims: stopsNow ? await namesOfBoundClaims(facts, current) : undefined,
    body: plan.procedure,
    handBack: stops || hold || heldBack || scaleDown.procedure ? handBack(change) : undefined,
  };
  return { ...plan, procedure };
}

async function namesOfBoundClaims(facts: Facts, workload: Workload | undefined): Promise<string[]> {
  const claims = workload ? orNone(await claimsOf(facts, workload)) : [];
  return claims
    .flatMap(({ metadata, status }) => (status?.phase === 'Bound' && !metadata.deletionTimestamp ? metadata.name : []))
    .sort();
}

function announceScaleDown(change: WorkloadChange): Remarks {
  const { workload, hold, live, comparison } = change;
  const before = hold?.original ?? live;
  const remaining = ordinalsOf(workloadAfterwards(change));
  const leaving = before && !comparison?.replaces ? ordinalsOf(before).filter((one) => !remaining.includes(one)) : [];
  // Scaling to 0 is downtime.
  if (!before || leaving.length === 0 || remaining.length === 0) return {};
  const message = isKind(before, Kinds.StatefulSet)
    ? `loses ${listOf(leaving.map((ordinal) => `${workload.ref.name}-${ordinal}`))}`
    : `goes from ${ordinalsOf(before).length} pods to ${remaining.length}`;
  return consequence('scale-down', workload.ref, message);
}

function handBack(change: WorkloadChange): WriteAction | undefined {
  const { workload, comparison } = change;
  // Starting to 0 changes nothing, so the count stays ours, and an apply without one would make it 1.
  const staysAtZero = workloadAfterwards(change).spec?.replicas === 0;
  return comparison && applyOf(workload, { ...comparison, inherit: [] }, staysAtZero ? [REPLICAS] : []);
}

interface Circumstances {
  stops: boolean;
  isHeld: boolean;
  heldBack?: HeldBack;
  /** For a rollout by its controller. */
  precondition?: Gate;
  roll?: ObjectPlan;
}

async function applyManifest(
  facts: Facts,
  change: WorkloadChange,
  { stops, isHeld, heldBack, precondition, roll }: Circumstances,
): Promise<ObjectPlan> {
  const { workload, comparison } = change;
  const ready = await readinessGate(facts, workload, true);
  if (!comparison) return withPart(await planCreate(facts, workload, ready), { why: 'its storage comes first' });
  if (stops) {
    const seen = gateOn(workload.ref, { type: 'template-observed' }, 'the controller has seen the new pod template', {
      essential: true,
    });
    const options = comparison.replaces ? { gate: ready } : { gate: seen, alsoKeep: [REPLICAS, WHEN_SCALED] };
    const write = withPart(planUpdate(facts, workload, comparison, options), { why: 'the data is ready for it' });
    return combine(heldBack && { procedure: heldBack.letGo(undefined) }, write);
  }

  const stuck = comparison.replaces || roll ? [] : await stuckPodsOf(facts, change);
  const gate = stuck.length > 0 ? observedGate(workload.ref, 'the new template') : ready;
  const options = heldBack
    ? { gate: observedGate(workload.ref, 'the new template'), alsoKeep: [heldBack.path] }
    : { gate };
  const write =
    differs(comparison) || isHeld
      ? planUpdate(facts, workload, comparison, { ...options, precondition })
      : await planUnchanged(facts, workload, comparison, stuck.length === 0);
  return combine(
    { procedure: heldBack?.begin },
    withPart(write, { why: heldBack?.begin ? 'no pod may go yet' : 'its storage comes first' }),
    heldBack && combine(roll, { procedure: heldBack.letGo(gate) }),
    !roll && announceRestart(workload, comparison),
    stuck.length > 0 && deleteStuckPods(stuck, ready ?? rolloutGate(workload.ref, workload.manifest)),
  );
}

/** A claim that a scale-down destroys is not waited for. */
function checkSizes(change: WorkloadChange, claims: SizedClaim[]): ObjectPlan {
  if (claims.length === 0) return {};
  const after = workloadAfterwards(change);
  const mounted = ordinalsOf(after);
  const destroysRest = deletesClaims(after, 'whenScaled');
  const kept = destroysRest ? claims.filter(({ ordinal }) => mounted.includes(ordinal)) : claims;
  return awaitClaims(change, 'grown', kept, mounted);
}
