// One StatefulSet or Deployment: its facts are read, a strategy is chosen, and that strategy lists the operations.

import { type Claim, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { keyOfObject } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import type { WriteAction } from '../../plan/model.js';
import { checkPlacement } from '../checks/placement.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { clearRestoreMarks } from '../moves/restore.js';
import { applyOf } from '../objects/write.js';
import { combine, type ObjectPlan, type Outcome, operation } from '../procedure/object-plan.js';
import type { Holding, Procedure } from '../procedure/procedure.js';
import { checkRebuild } from './checks/rebuild.js';
import { checkStart } from './checks/starts.js';
import { isWorkedOn } from './checks/upgrades.js';
import { afterLeaving, keepsClaimsAnyway } from './members/after-leaving.js';
import { deleteOldReplicaSets } from './members/held-back.js';
import { announceScaleDown, leavesOneByOne } from './members/scale-down.js';
import { readWorkload } from './read.js';
import { settleJobMarks } from './stop/claim-records.js';
import { coverageOf, type JobCoverage } from './stop/job-coverage.js';
import { keysOfRuns, type StoppedJob } from './stop/stopped-jobs.js';
import { abandonedClaimsOf } from './storage/abandoned-claims.js';
import { checkAddedClaims } from './storage/added-claims.js';
import { checkSizes } from './storage/change-storage.js';
import { SELECTOR } from './storage/immutable-fields.js';
import { recordVersions } from './storage/last-ran.js';
import { finishRecreation } from './storage/recreate.js';
import { checkSnapshotsBeforeChange } from './storage/snapshots.js';
import { byController } from './strategies/by-controller.js';
import { created } from './strategies/created.js';
import { leftAlone } from './strategies/left-alone.js';
import { replaced } from './strategies/replaced.js';
import { rolled } from './strategies/rolled.js';
import { stopped } from './strategies/stopped.js';
import { chooseStrategy, type Strategy } from './strategy.js';
import { claimsUsedBy, WHEN_SCALED, type WorkloadFacts } from './workload-facts.js';

/** `stoppedJobs`: every while-stopped Job in git, whether or not it has to run. */
export async function planWorkload(all: Facts, workload: Desired, stoppedJobs: StoppedJob[]): Promise<ObjectPlan> {
  const jobs = stoppedJobs.filter(({ workloads }) => workloads.includes(workload));
  const facts = await readWorkload(all, workload, jobs);
  const strategy = chooseStrategy(facts);
  if (strategy.is === 'left-alone') return leftAlone(facts);
  const { move } = facts;
  const stops = strategy.is === 'stopped';
  const coverage = coverageOf(facts, stops);
  const plan = combine(
    await checkStart(facts, coverage, stops),
    await checkRebuild(afterLeaving(facts, { stops }), stops),
    await checkSnapshotsBeforeChange(facts),
    await checkAddedClaims(facts),
    await checkPlacement(facts, workload, {
      wanted: facts.afterwards,
      running: facts.current,
      claims: claimsThatStay(facts),
    }),
    finishRecreation(facts),
    move && operation(move.title, 'gateplan-first', { procedure: move.recover }),
    await operationsOf(strategy, facts, coverage),
    (!stops || move?.settlesLast) && { procedure: move?.settle },
    announceScaleDown(facts),
    await deleteOldReplicaSets(facts),
    checkSizes(afterLeaving(facts, { stops })),
    clearRestoreMarks(facts, workload, orNone(facts.claims)),
    recordVersions(facts, coverage, stops),
    settleJobMarks(facts, coverage),
    { outcomes: [outcomeOf(facts, strategy)] },
  );
  return { ...plan, procedure: underHold(facts, strategy, plan.procedure) };
}

function claimsThatStay({ claims, rebuilt }: WorkloadFacts): Claim[] {
  return orNone(claims).filter((one) => !rebuilt.some(({ claim }) => claim === one));
}

function operationsOf(strategy: Strategy, facts: WorkloadFacts, coverage: JobCoverage): Promise<ObjectPlan> {
  switch (strategy.is) {
    case 'created':
      return created(facts, coverage);
    case 'replaced':
      return replaced(facts, coverage);
    case 'rolled':
      return rolled(facts, coverage, strategy.roll);
    case 'stopped':
      return stopped(facts, coverage, strategy.reasons);
    default:
      return byController(facts, coverage);
  }
}

function underHold(facts: WorkloadFacts, strategy: Strategy, body: Procedure | undefined): Holding | undefined {
  const { workload, hold, dueJobs, recreation } = facts;
  if (!body && !hold) return undefined;
  const stopsAnew = strategy.is === 'stopped' && strategy.reasons.some((reason) => reason !== 'earlier-apply');
  // A recreation alone sets no field that git would have to take back.
  const hasSetFields =
    hold ||
    strategy.is === 'stopped' ||
    strategy.is === 'rolled' ||
    recreation?.paths.includes(SELECTOR) ||
    leavesOneByOne(facts);
  return {
    do: 'holding',
    object: workload.ref,
    isHeld: hold !== undefined,
    jobs: keysOfRuns(dueJobs),
    claims: stopsAnew ? namesOfBoundClaims(facts) : undefined,
    body,
    handBack: hasSetFields ? handBack(facts) : undefined,
  };
}

function namesOfBoundClaims({ current, claims }: WorkloadFacts): string[] {
  return (current ? claimsUsedBy(current, orNone(claims)) : [])
    .flatMap(({ metadata, status }) => (status?.phase === 'Bound' && !metadata.deletionTimestamp ? metadata.name : []))
    .sort();
}

function handBack({ workload, comparison, afterwards }: WorkloadFacts): WriteAction | undefined {
  // Starting to 0 changes nothing, so the count stays ours, and an apply without one would make it 1.
  const staysAtZero = afterwards.spec?.replicas === 0;
  return comparison && applyOf(workload, { ...comparison, inherit: [] }, staysAtZero ? [REPLICAS] : []);
}

function outcomeOf(facts: WorkloadFacts, strategy: Strategy): Outcome {
  const { workload, comparison, afterwards, rebuilt, recreation } = facts;
  const settle = (object: Workload, path: Path): Workload => withValueAt(object, path, valueAt(afterwards, path));
  return {
    object:
      comparison && !comparison.replaces ? [REPLICAS, WHEN_SCALED].reduce(settle, comparison.after) : workload.manifest,
    replaces: comparison?.replaces,
    isStopped: strategy.is === 'stopped',
    keepsClaims: keepsClaimsAnyway(facts, strategy.is === 'stopped'),
    isRolled: strategy.is === 'rolled',
    relabelsPods:
      isKind(workload.ref, Kinds.StatefulSet) && strategy.is !== 'stopped' && recreation?.paths.includes(SELECTOR),
    givesUp: [...rebuilt.map(({ claim }) => claim), ...abandonedClaimsOf(facts)].map(keyOfObject),
    isWorkedOn: isWorkedOn(facts),
  };
}
