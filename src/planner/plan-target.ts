// The planner's entry: from what git wants and what the cluster has, to changes, steps and findings.

import { isKind, Kinds, WORKLOAD_KINDS } from '../kube/kinds.js';
import { type KindRef, keyOf, keyOfObject } from '../kube/object.js';
import { type DataMaps, readDataMaps } from './data/data-maps.js';
import { endedPodsOnDestroyedClaims } from './data/ended-pods.js';
import { intactDataOf } from './data/intact.js';
import type { Desired } from './desired/desired.js';
import { type Facts, foreignUsersOf, leaversIn } from './facts/facts.js';
import { isRemade, NO_MOVES } from './facts/move.js';
import { profileOf } from './facts/profiles.js';
import { changesByKey, finishPlan, type Planned } from './finish-plan.js';
import { describeMovedClaim } from './moves/git-claims.js';
import { planMoves } from './moves/moves.js';
import { describeRestoredSecret, isRestoredSecret } from './moves/restored-secrets.js';
import { planAdmissions } from './objects/admission.js';
import { planClaim } from './objects/claim.js';
import { planCreateOnly, reasonToLeaveAlone } from './objects/create-only.js';
import { isHookJob, planHook } from './objects/hooks.js';
import { planJob } from './objects/job.js';
import { unseenSuccessesOf } from './objects/job-history.js';
import { withRotation } from './objects/rotation.js';
import { planTemplate } from './objects/template-runs.js';
import { planTerminating } from './objects/terminating.js';
import { planObject } from './objects/write.js';
import { planByProfile } from './operators/operations.js';
import { planOperatorUpgrades } from './operators/operator-upgrade.js';
import { orderSteps } from './order/order.js';
import { POLICIES } from './policies/policies.js';
import { combine, combineAll, type ObjectPlan, type Plans, type Remarks } from './procedure/object-plan.js';
import type { MaybeGate } from './procedure/procedure.js';
import { planDeleteHooks } from './pruning/delete-hooks.js';
import { mayBeNeededByPods, planLateDeletes } from './pruning/late-deletes.js';
import { planPrune } from './pruning/prune.js';
import { byApplication } from './reconcilers/grouping.js';
import { handOver } from './reconcilers/hand-over.js';
import { leaveAlone } from './reconcilers/left-alone.js';
import { planReinstalls } from './reconcilers/reinstalls.js';
import { recordOnClaims } from './record/claim-steps.js';
import { compile } from './steps/compile.js';
import { sortSteps } from './steps/sort.js';
import { planWorkload } from './workloads/plan-workload.js';
import { withRestart } from './workloads/restart.js';
import { stopForMove } from './workloads/stop/stop.js';
import { planStoppedJobs, type StoppedJob } from './workloads/stop/stopped-jobs.js';

export interface PlannerInput extends Omit<Facts, 'moves' | 'changes' | 'outcomes' | 'consequences'> {
  /** The consent that counts: that of the command line, and what is not spent of the config's. */
  allow: string[];
  allowedInConfig: string[];
}

/** Enough objects to keep every connection busy. With all at once, unfinished work would outweigh the objects. */
const AT_ONCE = 128;
const MOST_READS = 5;

const FOUNDATIONS = [Kinds.Namespace, Kinds.Crd, Kinds.Quota, Kinds.LimitRange, Kinds.StorageClass];
const CONFIGS = [Kinds.ConfigMap, Kinds.Secret];

/** Each phase sees the changes of those before it. Its plans, by key, take the place of any earlier ones. */
const PHASES: ((facts: Facts, earlier: Plans) => Promise<Plans>)[] = [
  // Whether the server takes the other objects can depend on the foundations.
  (facts) => planKinds(facts, FOUNDATIONS),
  // A changed config may be a reason to restart a workload.
  (facts) => planKinds(facts, CONFIGS),
  planObjects,
  // What a reconciler will not do, or does unasked, shows only in all the changes of its application.
  leaveAlone,
  planReinstalls,
  // An operator's new image and a workload's new pods are known by now.
  planOperatorUpgrades,
  planLateDeletes,
  // A hook is due if anything else in its release changes.
  planHooks,
  // Every new pod is known, a hook's too.
  planAdmissions,
  planDeleteHooks,
];

export function factsOf(input: PlannerInput): Facts {
  return { ...input, moves: NO_MOVES, changes: new Map(), outcomes: new Map(), consequences: [] };
}

export async function planTarget(input: PlannerInput): Promise<Planned> {
  const entries = unseenSuccessesOf(factsOf(input));
  const receipts = new Map([...input.state.receipts, ...entries.map(({ key, receipt }) => [key, receipt] as const)]);
  const { facts, plans } = await planPhases(factsOf({ ...input, state: { ...input.state, receipts } }));
  const maps = await readDataMaps(facts);
  const judged = await Promise.all(POLICIES.map((policy) => policy(facts, maps)));
  const records = await recordOnClaims(facts, maps);
  const { steps, fallbacks, findings } = await stepsOf(facts, new Map([...plans, ...records]), maps);
  const parts = [{ entries }, ...plans.values(), ...judged, { findings }];
  const finished = finishPlan({ ...facts, state: input.state }, parts, steps, input);
  const whole = fallbacks?.length ? { ...finished, fallbacks } : finished;
  return facts.reconciled ? byApplication({ ...facts, reconciled: facts.reconciled }, whole, maps.before) : whole;
}

async function planPhases(given: Facts): Promise<{ facts: Facts; plans: Plans }> {
  const { plans: ofMoves, ...afterMoves } = await planMoves(given);
  let plans: Plans = ofMoves;
  let facts: Facts = { ...given, ...afterMoves };
  for (const phase of PHASES) {
    const planned = await phase(facts, plans);
    if (planned.size === 0) continue;
    plans = new Map([...plans, ...planned]);
    const { outcomes = [], consequences = [] } = combineAll([...plans.values()]);
    const byKey = new Map(outcomes.map((outcome) => [keyOfObject(outcome.object), outcome]));
    facts = { ...facts, changes: changesByKey(plans.values()), outcomes: byKey, consequences };
  }
  return { facts, plans };
}

type Steps = Pick<Remarks, 'findings'> & Pick<Planned, 'steps' | 'fallbacks'>;

async function stepsOf(facts: Facts, plans: Plans, maps: DataMaps): Promise<Steps> {
  const procedures = new Map([...plans].map(([key, { procedure }]) => [key, procedure]));
  const losses = new Map(maps.losses.flatMap((one) => (one.safeguard ? [[keyOf(one.cause.ref), one.safeguard]] : [])));
  const { fallbacks: unordered, ...graph } = compile(procedures, { losses, intact: await intactDataOf(facts, maps) });
  const fallbacks = unordered.map(({ on, graph: own }) => ({ on, steps: sortSteps(own).steps }));
  const hookPhases = new Map([...plans].flatMap(([key, { hookPhase }]) => (hookPhase ? [[key, hookPhase]] : [])));
  const ordered = await orderSteps({ ...facts, hookPhases, endedPods: endedPodsOnDestroyedClaims(facts, maps) }, graph);
  if (!facts.reconciled) return { ...ordered, fallbacks };
  const { steps, ...remarks } = handOver(facts, facts.reconciled, plans, graph.anchors, ordered.steps);
  // The order of what only a reconciler writes is its own affair.
  const hasOwnSteps = steps.some(({ handOver }) => !handOver);
  return { findings: combine(hasOwnSteps && { findings: ordered.findings }, remarks).findings, steps, fallbacks };
}

const isStoppedJob = ({ annotations }: Desired): boolean => annotations.whileStopped.length > 0;

function planKinds(facts: Facts, kinds: KindRef[]): Promise<Plans> {
  const objects = [...facts.desired.values()].filter(({ ref }) => isKind(ref, ...kinds));
  return planEach(objects, (one) => planOne(facts, one, []));
}

async function planObjects(facts: Facts): Promise<Plans> {
  const all = [...facts.desired.values()];
  const jobs = await planStoppedJobs(facts, all.filter(isStoppedJob));
  const rest = all.filter(
    (one) => !isKind(one.ref, ...FOUNDATIONS, ...CONFIGS) && !isStoppedJob(one) && !isHookJob(one),
  );
  const leaving = leaversIn(facts).filter(({ item }) => !mayBeNeededByPods(item.object));
  return new Map([
    ...jobs.map(({ job, plan }) => [job.key, plan] as const),
    ...(await planEach(rest, (one) => planOne(facts, one, jobs))),
    ...(await planEach(leaving, ({ key, item }) => planPrune(facts, key, item))),
    ...(await Promise.all(foreignUsersOf(facts).map(async ({ key }) => [key, await stopForMove(facts, key)] as const))),
  ]);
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

async function planByKind(facts: Facts, desired: Desired, stoppedJobs: StoppedJob[]): Promise<ObjectPlan<MaybeGate>> {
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
  if (isWorkload) return planWorkload(facts, desired, stoppedJobs);
  const createOnly = reasonToLeaveAlone(facts, desired, []);
  if (live && createOnly) return withRestart(facts, desired, await planCreateOnly(facts, desired, live, createOnly));
  if (isKind(ref, ...WORKLOAD_KINDS)) return withRestart(facts, desired, await planObject(facts, desired));
  if (isKind(ref, Kinds.Job)) return planJob(facts, desired);
  if (isRestoredSecret(facts, desired)) return describeRestoredSecret(facts, desired);
  if (isKind(ref, Kinds.Secret)) return withRotation(facts, desired, await planObject(facts, desired));
  const profile = profileOf(facts, ref);
  if (profile) return planByProfile(facts, desired, profile);
  return isKind(ref, Kinds.Claim) ? planClaim(facts, desired) : planObject(facts, desired);
}
