// The planner's entry: from what git wants and what the cluster has, to changes, steps and findings.

import { isKind, Kinds } from '../kube/kinds.js';
import { keyOf, keyOfObject } from '../kube/object.js';
import { readDataMaps } from './data/data-maps.js';
import { endedPodsOnDestroyedClaims } from './data/ended-pods.js';
import { intactDataOf } from './data/intact.js';
import type { Desired } from './desired/desired.js';
import { type Facts, foreignUsersOf, isLeaving } from './facts.js';
import { changesByKey, finishPlan, type Planned } from './finish-plan.js';
import { describeMovedClaim } from './moves/git-claims.js';
import { isRemade, NO_MOVES } from './moves/move.js';
import { planMoves } from './moves/moves.js';
import type { ObjectPlan } from './object-plan.js';
import { planAdmissions } from './objects/admission.js';
import { planClaim } from './objects/claim.js';
import { planRestarts } from './objects/config-change.js';
import { planCreateOnly, reasonToLeaveAlone } from './objects/create-only.js';
import { planDeleteHooks } from './objects/delete-hooks.js';
import { isHookJob, planHook } from './objects/hooks.js';
import { planJob } from './objects/job.js';
import { postponeDeletes } from './objects/late-deletes.js';
import { planPrune } from './objects/prune.js';
import { withRotation } from './objects/rotation.js';
import { planTemplate } from './objects/template-runs.js';
import { planTerminating } from './objects/terminating.js';
import { stopForMove } from './objects/workload/stop.js';
import { planStoppedJobs, type StoppedJob } from './objects/workload/stopped-jobs.js';
import { planWorkload } from './objects/workload/workload.js';
import { planObject } from './objects/write.js';
import { planByProfile } from './operators/operations.js';
import { planOperatorUpgrades } from './operators/operator-upgrade.js';
import { profileOf } from './operators/profile.js';
import { orderSteps } from './order/order.js';
import { sortSteps } from './order/sort.js';
import { POLICIES } from './policies/policies.js';
import { compile } from './procedure/compile.js';
import type { MaybeGate } from './procedure/procedure.js';
import { byApplication } from './reconcilers/grouping.js';
import { handOver } from './reconcilers/hand-over.js';
import { leaveAlone } from './reconcilers/left-alone.js';
import { planReinstalls } from './reconcilers/pruning.js';

export interface PlannerInput extends Omit<Facts, 'moves' | 'changes' | 'outcomes' | 'consequences'> {
  /** The consent that counts: that of the command line, and what is not spent of the config's. */
  allow: string[];
  allowedInConfig: string[];
}

type Plans = Map<string, ObjectPlan<MaybeGate>>;

/** Enough to keep every connection busy. With all at once, their unfinished work would outweigh the objects themselves. */
const AT_ONCE = 128;
const MOST_READS = 5;

/** Whether the server takes other objects can depend on these. */
const FOUNDATIONS = [Kinds.Namespace, Kinds.Crd, Kinds.Quota, Kinds.LimitRange, Kinds.StorageClass];

/** Each phase sees the changes of those before it. It returns plans by key, which take the place of any earlier ones. */
const PHASES: ((facts: Facts, earlier: Plans) => Promise<Plans>)[] = [
  planFoundations,
  planObjects,
  leaveAlone,
  planReinstalls,
  planRestarts,
  planOperatorUpgrades,
  postponeDeletes,
  planHooks,
  planAdmissions,
  planDeleteHooks,
];

export function factsOf(input: PlannerInput): Facts {
  return { ...input, moves: NO_MOVES, changes: new Map(), outcomes: new Map(), consequences: [] };
}

export async function planTarget(input: PlannerInput): Promise<Planned> {
  const { plans: ofMoves, ...afterMoves } = await planMoves(factsOf(input));
  let plans: Plans = ofMoves;
  let facts: Facts = { ...factsOf(input), ...afterMoves };
  for (const phase of PHASES) {
    const planned = await phase(facts, plans);
    if (planned.size === 0) continue;
    plans = new Map([...plans, ...planned]);
    const outcomes = [...plans.values()].flatMap((plan) => plan.outcomes ?? []);
    facts = {
      ...facts,
      changes: changesByKey(plans.values()),
      outcomes: new Map(outcomes.map((outcome) => [keyOfObject(outcome.object), outcome])),
      consequences: [...plans.values()].flatMap((plan) => plan.consequences ?? []),
    };
  }
  const maps = await readDataMaps(facts);
  const judged = await Promise.all(POLICIES.map((policy) => policy(facts, maps)));

  const { fallbacks, ...graph } = compile(
    new Map([...plans].flatMap(([key, { procedure }]) => (procedure ? [[key, procedure]] : []))),
    new Map(maps.losses.flatMap(({ cause, safeguard }) => (safeguard ? [[keyOf(cause.ref), safeguard]] : []))),
    await intactDataOf(facts, maps),
  );
  const hookPhases = new Map([...plans].flatMap(([key, { hookPhase }]) => (hookPhase ? [[key, hookPhase]] : [])));
  const endedPods = endedPodsOnDestroyedClaims(facts, maps);
  const ordered = await orderSteps({ ...facts, hookPhases, endedPods }, graph);
  const beside = facts.reconciled && handOver(facts, facts.reconciled, plans, graph.anchors, ordered.steps);
  const { steps } = beside ?? ordered;
  // The order of what only a reconciler writes is its own affair.
  const findings = [
    ...(!beside || steps.some(({ handOver }) => !handOver) ? (ordered.findings ?? []) : []),
    ...(beside?.findings ?? []),
  ];
  const finished = finishPlan(
    { ...facts, state: input.state },
    [...plans.values(), ...judged, { findings }],
    steps,
    input,
  );
  const sorted = fallbacks.map(({ on, graph: own }) => ({ on, steps: sortSteps(own).steps }));
  const whole = sorted.length > 0 ? { ...finished, fallbacks: sorted } : finished;
  return facts.reconciled ? byApplication({ ...facts, reconciled: facts.reconciled }, whole, maps.before) : whole;
}

const isFoundation = ({ ref }: Desired): boolean => isKind(ref, ...FOUNDATIONS);
const isStoppedJob = ({ annotations }: Desired): boolean => annotations.whileStopped.length > 0;

function planFoundations(facts: Facts): Promise<Plans> {
  return planEach([...facts.desired.values()].filter(isFoundation), (one) => planOne(facts, one, []));
}

async function planObjects(facts: Facts): Promise<Plans> {
  const { desired, state } = facts;
  const all = [...desired.values()];
  const jobs = await planStoppedJobs(facts, all.filter(isStoppedJob));
  const rest = all.filter((one) => !isFoundation(one) && !isStoppedJob(one) && !isHookJob(one));
  const leaving = [...state.inventory].filter(([key]) => isLeaving(facts, key));
  const pruned = await Promise.all(
    leaving.map(async ([key, item]) => [key, await planPrune(facts, key, item)] as const),
  );
  const takenOver = foreignUsersOf(facts).map(({ key }) => [key, { procedure: stopForMove(facts, key) }] as const);
  const staying = await planEach(rest, (one) => planOne(facts, one, jobs));
  return new Map([...jobs.map(({ job, plan }) => [job.key, plan] as const), ...staying, ...pruned, ...takenOver]);
}

function planHooks(facts: Facts): Promise<Plans> {
  return planEach([...facts.desired.values()].filter(isHookJob), (job) => planHook(facts, job));
}

async function planEach<T extends { key: string }>(
  subjects: T[],
  plan: (subject: T) => Promise<ObjectPlan<MaybeGate>>,
): Promise<Plans> {
  const plans: [string, ObjectPlan<MaybeGate>][] = [];
  const waiting = subjects.entries();
  const work = async (): Promise<void> => {
    for (const [index, subject] of waiting) plans[index] = [subject.key, await plan(subject)];
  };
  await Promise.all(Array.from({ length: Math.min(AT_ONCE, subjects.length) }, work));
  return new Map(plans);
}

/** A dry run may find that the object has changed since it was read. The difference would then show as the plan's own. */
async function planOne(facts: Facts, desired: Desired, stoppedJobs: StoppedJob[]): Promise<ObjectPlan<MaybeGate>> {
  for (let reads = 1; ; reads++) {
    const live = facts.reader.live(desired.ref);
    const plan = await planByKind(facts, desired, stoppedJobs);
    if (facts.reader.live(desired.ref) === live || reads === MOST_READS) return plan;
  }
}

function planByKind(facts: Facts, desired: Desired, stoppedJobs: StoppedJob[]): Promise<ObjectPlan<MaybeGate>> {
  const { key, ref } = desired;
  const { reader, state } = facts;
  const transfer = facts.moves.byDestination.get(key);
  if (desired.annotations.template) return planTemplate(facts, desired, desired.annotations.template);
  if (transfer && isRemade(transfer)) return describeMovedClaim(facts, desired, transfer);
  const live = reader.live(ref);
  const isWorkload = isKind(ref, Kinds.StatefulSet, Kinds.Deployment);
  // A held workload comes back from its hold, and a Job that has a receipt may expire.
  const mayGo = isWorkload ? state.holds.has(key) : isKind(ref, Kinds.Job) && state.receipts.has(key);
  if (live?.metadata.deletionTimestamp && !mayGo) return planTerminating(facts, desired, live);
  const jobs = stoppedJobs.filter(({ workloads }) => workloads.includes(desired));
  const createOnly = reasonToLeaveAlone(facts, desired, jobs);
  if (live && createOnly) return planCreateOnly(facts, desired, live, createOnly);
  if (isWorkload) return planWorkload(facts, desired, jobs);
  if (isKind(ref, Kinds.Job)) return planJob(facts, desired);
  if (isKind(ref, Kinds.Secret)) return planObject(facts, desired).then((plan) => withRotation(facts, desired, plan));
  const profile = profileOf(facts, ref);
  if (profile) return planByProfile(facts, desired, profile);
  return isKind(ref, Kinds.Claim) ? planClaim(facts, desired) : planObject(facts, desired);
}
