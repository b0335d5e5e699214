// A workload is paused by scaling it to 0, and resumed by scaling it back.

import { listOf } from '../../../base/wording.js';
import { type Claim, isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../../kube/object.js';
import { type Path, withValueAt } from '../../../kube/path.js';
import { startsPods } from '../../../kube/pods.js';
import { deletesClaims, REPLICAS, templateNamesOf } from '../../../kube/statefulsets.js';
import type { Gate, PatchAction } from '../../../plan/model.js';
import type { Verb } from '../../../plan/verbs.js';
import { isAutoscaled } from '../../compare/compare.js';
import { stillRetains } from '../../data/consent.js';
import type { Facts } from '../../facts/facts.js';
import type { Move } from '../../facts/move.js';
import { orNone } from '../../facts/or-none.js';
import { countAfterLeaving } from '../../moves/departures.js';
import { aroundStop } from '../../moves/plan-move.js';
import { rolloutGate } from '../../objects/readiness.js';
import { allOf, allOfAny, gateOn, observedGate } from '../../procedure/gate-parts.js';
import { consequence, type ObjectPlan, operation, type Remarks } from '../../procedure/object-plan.js';
import type { Prerequisite } from '../../procedure/placement.js';
import { podsGoneGate } from '../../procedure/pods-gone.js';
import { inOrder, type Procedure, releasing, type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import { startOf, startOfNewPods } from '../members/start-together.js';
import { WHEN_SCALED, type WorkloadFacts } from '../workload-facts.js';
import { jobsBeforeStart } from './declared-order.js';
import { awaitEarlierJobs } from './earlier-jobs.js';

function patchOf(path: Path, value: string | number): PatchAction {
  return { type: 'patch', patch: withValueAt({}, path, value) };
}

function fromHold(...paths: Path[]): PatchAction {
  return { type: 'patch', patch: {}, fromHold: paths };
}

export type StopReason = 'earlier-apply' | 'snapshots' | 'move' | 'jobs';

interface Stop {
  /** Other users of the claims, which let go of them first. */
  after: Prerequisite[];
  /** The set has no member that the Jobs would miss. */
  members?: Gate;
  /** The trial changes no data, so the workload starts again if it fails. */
  trial?: Procedure;
  /** Takes the trial back, if the workload does start again. */
  undo?: Procedure;
  /** Must be over before the workload starts again. */
  withdrawal?: Procedure;
  body: ObjectPlan;
}

export async function whileStopped(facts: WorkloadFacts, reasons: StopReason[], stop: Stop): Promise<ObjectPlan> {
  const { workload, current, move } = facts;
  const isTried = reasons.includes('move') || reasons.includes('snapshots');
  const ownStop = isTried && current ? stopOwnPods(current, move, workload.annotations.timeoutSeconds) : [];
  const resumption = isTried || !facts.isStopped ? await resumeAsItWas(facts, workload.ref, move) : undefined;
  const procedure = aroundStop(move, {
    do: 'while-paused',
    pause: reasons.includes('jobs') ? stopForJobs(facts, stop) : ownStop,
    workload: current ?? workload.manifest,
    trial: inOrder([awaitEarlierJobs(facts), stop.trial]),
    onFailure: resumption && inOrder([stop.withdrawal, sideBySide([resumption, stop.undo])]),
    body: [stop.body.procedure],
    resume: await startSteps(facts),
  });
  const downtime = announceDowntime(facts, reasons);
  return operation(titleOf(facts, reasons), 'gateplan-first', downtime, { ...stop.body, procedure });
}

function titleOf({ name, move }: WorkloadFacts, reasons: StopReason[]): string {
  if (move?.stops) return reasons.includes('jobs') ? `${move.title}, and run a Job on the data` : move.title;
  if (reasons.includes('jobs')) return `Run a Job on the data of ${name} while it is stopped`;
  return reasons.includes('snapshots') ? `Update ${name} while it is stopped` : `Start ${name} again`;
}

function announceDowntime(facts: WorkloadFacts, reasons: StopReason[]): Remarks {
  const { workload, current, isStopped, move } = facts;
  if (!current || isStopped || current.spec?.replicas === 0) return {};
  const jobs = [...namesOfRuns(facts), ...jobsBeforeStart(facts).map(({ ref }) => ref.name)].map((job) => `Job/${job}`);
  const causes: Partial<Record<StopReason, string>> = {
    snapshots: 'its PVCs are snapshotted',
    move: move && describeMove(move),
    jobs: `${listOf(jobs)} ${jobs.length === 1 ? 'runs' : 'run'}`,
  };
  const message = `is stopped for as long as ${listOf(reasons.flatMap((one) => causes[one] ?? []))}`;
  return consequence('downtime', workload.ref, message);
}

function describeMove({ transfers }: Move): string {
  if (transfers.some(({ by }) => by === 'copy')) return 'its data is copied and compared';
  return `its PVCs get their ${transfers.some(({ by }) => by === 'snapshot') ? 'restored volumes' : 'new names'}`;
}

function namesOfRuns({ dueJobs }: WorkloadFacts): string[] {
  return dueJobs.flatMap((one) => (one.runs.length > 0 ? one.runs : [one]).map(({ job }) => job.ref.name));
}

/** Stops a move's user that git does not have. A user that is pruned stays held until its delete. */
export async function stopForMove(facts: Facts, key: string): Promise<ObjectPlan> {
  const move = facts.moves.byUser.get(key);
  const live = move?.users.find((user) => user.key === key)?.current;
  if (!move?.stops || !live || live.metadata.deletionTimestamp) return {};
  const object = refOf(live);
  const [pause, onFailure] = [stopOwnPods(live, move), await resumeAsItWas(facts, object, move)];
  const paused = aroundStop(move, { do: 'while-paused', pause, onFailure, body: [], resume: [] });
  const body = inOrder([move.recover, paused]);
  const [isHeld, staysHeld] = [facts.state.holds.has(key), facts.state.inventory.has(key)];
  const forGood =
    !staysHeld && startsPods(live) && consequence('downtime', object, 'loses its PVCs, and is left at 0 replicas');
  return operation(move.title, 'gateplan-first', forGood, {
    procedure: { do: 'holding', object, isHeld, staysHeld, body },
  });
}

/** A workload is never resumed where a Job has begun on its data, or where it might not find all its claims. */
async function resumeAsItWas(facts: Facts, ref: ObjectRef, move: Move | undefined): Promise<Procedure | undefined> {
  const { state, reader } = facts;
  const hold = state.holds.get(keyOf(ref));
  const workload = reader.live(ref) ?? (hold ? undefined : move?.users.find(({ key }) => key === keyOf(ref))?.current);
  const hasBegun = hold?.jobs.some((job) => state.receipts.has(job));
  const isAsItWas = !hold || (!hasBegun && hold.original.metadata.uid === workload?.metadata.uid);
  if (!workload || !isAsItWas || move?.mayResume === false || (hold && move?.restoredImages.size)) return undefined;
  const original = hold?.original ?? workload;
  const listed = orNone(await reader.list(Kinds.Claim, ref.namespace));
  const claims = [...(move?.transfers.map(({ source }) => source.claim) ?? []), ...listed];
  const replicas = await countAfterLeaving(facts, original, claims);
  return startAsItWas(facts, original, { verbs: ['undo-stop', 'undo-hold'], guard: move?.intact, claims, replicas });
}

interface Resumption {
  verbs: [start: Verb, release: Verb];
  guard?: Gate;
  /** At least those that the workload has. */
  claims: Claim[];
  /** In place of the count that it had. */
  replicas?: number;
}

/** Gives a stopped workload its count back, and ends its hold. Nothing else of it may have changed. */
export function startAsItWas(facts: Facts, was: Workload, resumption: Resumption): Procedure | undefined {
  const { verbs, guard, claims, replicas } = resumption;
  const [ref, workload] = [refOf(was), replicas === undefined ? was : withValueAt(was, REPLICAS, replicas)];
  const { gate, procedure } = startOf(facts, workload, claims, rolloutGate(ref, workload), true);
  const start = step(verbs[0], ref, {
    title: `Start ${describeRef(ref)} again, on the volumes that it had`,
    ifHeld: true,
    guard,
    action: replicas === undefined ? fromHold(REPLICAS) : patchOf(REPLICAS, replicas),
    gate,
  });
  const release = step(verbs[1], ref, {
    bookkeeping: true,
    title: `Record that the work is finished on ${describeRef(ref)}`,
    why: 'it must be running again',
    ifHeld: true,
    action: fromHold(WHEN_SCALED, ['metadata', 'managedFields']),
  });
  return inOrder([start, procedure, releasing(release)]);
}

/** A Job that is about to run may have pods already, from an earlier apply. */
function stopForJobs(facts: WorkloadFacts, stop: Stop): SingleStep[] {
  const { workload, current, name, move } = facts;
  const gate = podsGoneGate(current ?? workload.manifest, { claims: true, exceptJobs: namesOfRuns(facts) });
  const [after, members] = [[...stop.after, ...(move?.after ?? [])], stop.members ?? move?.members.get(workload.key)];
  const { timeoutSeconds } = workload.annotations;
  if (current) return stopSteps(current, { ...gate, timeoutSeconds }, after, members, move?.intact);
  const title = `Wait until no pod uses the PVCs of ${name}`;
  return [step('stop', workload.ref, { title, why: 'its PVCs grow first', after, gate })];
}

/** Other pods may go on using those of the workload's claims that do not move. */
function stopOwnPods(current: Workload, move: Move | undefined, timeoutSeconds?: number): SingleStep[] {
  const gate = { ...podsGoneGate(current, { claims: false }), timeoutSeconds };
  return stopSteps(current, gate, move?.after ?? [], move?.members.get(keyOfObject(current)), move?.intact);
}

export function stopSteps(
  current: Workload,
  gate: Gate,
  after: Prerequisite[],
  members?: Gate,
  intact?: Gate,
): SingleStep[] {
  const ref = refOf(current);
  const stop = step('stop', ref, {
    title: `Stop ${describeRef(ref)}`,
    why: 'all that follows is known to work',
    action: patchOf(REPLICAS, 0),
    after,
    precondition: allOfAny([stillSafeToStop(current), members, intact]),
    // A member may still come between the precondition and the stop.
    gate: { ...allOf([gate, members]), wants: gate.wants },
    wayOut:
      'Plan and apply again. If a pod is left, first find out what holds it. Do not force-delete it: its process may still be writing.',
  });
  return deletesClaims(current, 'whenScaled') ? [retainClaims('retain', ref, 'while it is stopped'), stop] : [stop];
}

/** Since the review, a Deployment may have been paused, or a StatefulSet told to delete its claims. */
function stillSafeToStop(current: Workload): Gate | undefined {
  const ref = refOf(current);
  if (isKind(ref, Kinds.Deployment) && !current.spec?.paused) {
    const check = { type: 'cel' as const, failed: 'spec.?paused.orValue(false)' };
    return gateOn(ref, check, 'its rollouts not paused', { essential: true });
  }
  return templateNamesOf(current).length > 0 && !deletesClaims(current, 'whenScaled') ? stillRetains(ref) : undefined;
}

export function retainClaims(verb: Verb, set: ObjectRef, when: string): SingleStep {
  return step(verb, set, {
    title: `Make ${describeRef(set)} keep its PVCs ${when}`,
    why: 'it must exist',
    action: patchOf(WHEN_SCALED, 'Retain'),
    gate: observedGate(set, 'whenScaled: Retain'),
  });
}

/** The workload starts with git's count, or with the held one where git has none or an autoscaler owns it. */
async function startSteps(facts: WorkloadFacts): Promise<(Procedure | undefined)[]> {
  const { workload, name, comparison } = facts;
  if (!comparison || comparison.replaces) return [];
  const { ref, manifest } = workload;
  const count = isAutoscaled(comparison) ? undefined : (manifest as Workload).spec?.replicas;
  const action = count === undefined ? fromHold(REPLICAS) : patchOf(REPLICAS, count);
  const { gate, procedure } = await startOfNewPods(facts);
  const start = step('start', ref, { title: `Start ${name}`, why: 'it starts on the new template', action, gate });
  const unretain = step('unretain', ref, {
    bookkeeping: true,
    title: `Give ${name} its retention policy back`,
    why: 'it must be running again',
    action: patchOf(WHEN_SCALED, 'Delete'),
  });
  return [start, procedure, deletesClaims(manifest, 'whenScaled') ? unretain : undefined];
}
