// A workload is paused by scaling it to 0, and resumed by scaling it back.

import { listOf } from '../../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, nameInKey, type ObjectRef, refOf } from '../../../kube/object.js';
import { type Path, withValueAt } from '../../../kube/path.js';
import { deletesClaims, templateNamesOf } from '../../../kube/statefulsets.js';
import type { Gate, PatchAction } from '../../../plan/model.js';
import { type Comparison, isAutoscaled } from '../../compare/compare.js';
import { REPLICAS } from '../../compare/kept-fields.js';
import { stillRetains } from '../../data/consent.js';
import type { Facts } from '../../facts.js';
import type { Move } from '../../moves/move.js';
import { combine, consequence, type ObjectPlan, withPart } from '../../object-plan.js';
import { allOf, allOfAny, gateOn, observedGate } from '../../procedure/gate-parts.js';
import { podsGoneGate } from '../../procedure/pods-gone.js';
import {
  inOrder,
  type Prerequisite,
  type Procedure,
  type SingleStep,
  sideBySide,
  step,
} from '../../procedure/procedure.js';
import { readinessGate, rolloutGate } from '../readiness.js';
import { inDeclaredOrder } from './job-order.js';
import { snapshotBeforeJob } from './snapshots.js';
import { keysOfRuns, type StoppedJob } from './stopped-jobs.js';
import { WHEN_SCALED, type WorkloadChange } from './workload-change.js';

const patchOf = (path: Path, value: string | number): PatchAction => ({
  type: 'patch',
  patch: withValueAt({}, path, value),
});

export interface Stop {
  jobs: StoppedJob[];
  /** Other users of its claims, which let go of them first. */
  after: Prerequisite[];
  /** It has no member that the Jobs would miss. */
  members?: Gate;
  /** Snapshots that are a reason to stop by themselves. */
  snapshots?: Procedure;
  /** Comes before the Jobs. */
  storage?: ObjectPlan;
  /** Comes after them. */
  update: ObjectPlan;
}

/** Moves its claims, runs its Jobs and updates it, all while it has no pod. */
export async function whileStopped(facts: Facts, change: WorkloadChange, stop: Stop): Promise<ObjectPlan> {
  const { workload, current, comparison, isStopped, move } = change;
  const { jobs, snapshots, storage, update } = stop;
  const jobNames = jobs.flatMap((one) => (one.runs.length > 0 ? one.runs : [one]).map(({ job }) => job.ref.name));
  const { ordered, ...unordered } = inDeclaredOrder(facts, workload, jobs);
  const runJob = async ({ job, procedure }: StoppedJob): Promise<ObjectPlan> =>
    combine(
      await snapshotBeforeJob(facts, change, job),
      withPart({ procedure }, { why: `declared by ${Annotation.whileStopped}` }),
    );
  const body = combine(
    unordered,
    { procedure: move?.swap },
    storage,
    ...(await Promise.all(ordered.map(runJob))),
    update,
    !move?.settlesLast && { procedure: move?.settle },
  );
  const reasons = [
    snapshots && 'its PVCs are snapshotted',
    move?.stops && describeMove(move),
    jobs.length > 0 && `${listOf(jobNames.map((job) => `Job/${job}`))} ${jobNames.length === 1 ? 'runs' : 'run'}`,
  ].filter((reason) => typeof reason === 'string');
  const wasRunning = current !== undefined && !isStopped && current.spec?.replicas !== 0;
  const isTried = move?.stops || snapshots !== undefined;
  return {
    ...combine(
      body,
      wasRunning && consequence('downtime', workload.ref, `is stopped for as long as ${listOf(reasons)}`),
    ),
    procedure: {
      do: 'while-paused',
      move: move?.id,
      prepare: move?.prepare,
      pause:
        jobs.length > 0
          ? stopForJobs(change, jobNames, stop)
          : isTried && current
            ? stopOwnPods(current, move, workload.annotations.timeoutSeconds)
            : [],
      workload: current ?? workload.manifest,
      trial: inOrder([awaitEarlierJobs(facts, change, keysOfRuns(jobs)), snapshots, move?.trial]),
      onFailure: isTried ? sideBySide([resumeAsItWas(facts, workload.ref, move), move?.undo]) : undefined,
      body: [body.procedure],
      // A workload that is created, or replaced, starts by that.
      resume:
        comparison && !comparison.replaces
          ? startSteps(change, comparison, await readinessGate(facts, workload, true))
          : [],
    },
  };
}

function describeMove({ transfers }: Move): string {
  if (transfers.some(({ by }) => by === 'copy')) return 'its data is copied and compared';
  return `its PVCs get their ${transfers.some(({ by }) => by === 'snapshot') ? 'restored volumes' : 'new names'}`;
}

/** For a user of a move that git does not have. One that is pruned stays held until then. */
export function stopForMove(facts: Facts, key: string): Procedure | undefined {
  const move = facts.moves.byUser.get(key);
  const live = move?.users.find((user) => user.key === key)?.current;
  if (!move?.stops || !live || live.metadata.deletionTimestamp) return undefined;
  const ref = refOf(live);
  const paused: Procedure = {
    do: 'while-paused',
    move: move.id,
    prepare: move.prepare,
    pause: stopOwnPods(live, move),
    trial: move.trial,
    onFailure: sideBySide([resumeAsItWas(facts, ref, move), move.undo]),
    body: [move.swap],
    resume: [],
  };
  const [isHeld, staysHeld] = [facts.state.holds.has(key), facts.state.inventory.has(key)];
  return { do: 'holding', object: ref, isHeld, staysHeld, jobs: [], body: inOrder([move.recover, paused]) };
}

/** Never where a Job has begun on its data, or where it might not find all its claims. */
function resumeAsItWas({ state, reader }: Facts, ref: ObjectRef, move: Move | undefined): Procedure | undefined {
  const hold = state.holds.get(keyOf(ref));
  const workload = reader.live(ref) ?? (hold ? undefined : move?.users.find(({ key }) => key === keyOf(ref))?.current);
  const isAsItWas = !hold || (hold.jobs.length === 0 && hold.original.metadata.uid === workload?.metadata.uid);
  if (!workload || !isAsItWas || move?.mayResume === false || (hold && move?.restoredImages.size)) return undefined;
  const name = describeRef(ref);
  const fromHold = (...paths: Path[]): PatchAction => ({ type: 'patch', patch: {}, fromHold: paths });
  return inOrder([
    step('undo-stop', ref, {
      title: `Start ${name} again, on the volumes that it had`,
      ifHeld: true,
      guard: move?.intact,
      action: fromHold(REPLICAS),
      gate: rolloutGate(ref, hold?.original ?? workload),
    }),
    step('undo-hold', ref, {
      bookkeeping: true,
      title: `Record that the work is finished on ${name}`,
      why: 'it must be running again',
      ifHeld: true,
      action: fromHold(WHEN_SCALED, ['metadata', 'managedFields']),
      endsHold: true,
    }),
  ]);
}

/** `jobNames`: the Jobs about to run. One of them may have pods already, from an earlier apply. */
function stopForJobs(
  { workload, current, name, move }: WorkloadChange,
  jobNames: string[],
  { after, members }: Stop,
): SingleStep[] {
  const gate = podsGoneGate(current ?? workload.manifest, { claims: true, exceptJobs: jobNames });
  if (current)
    return stopSteps(
      current,
      { ...gate, timeoutSeconds: workload.annotations.timeoutSeconds },
      after,
      members,
      move?.intact,
    );
  const title = `Wait until no pod uses the PVCs of ${name}`;
  return [step('stop', workload.ref, { title, why: 'its PVCs grow first', after, gate })];
}

/** Others may go on using those of its claims that stay as they are. */
function stopOwnPods(current: Workload, move: Move | undefined, timeoutSeconds?: number): SingleStep[] {
  const gate = { ...podsGoneGate(current, { claims: false }), timeoutSeconds };
  return stopSteps(current, gate, move?.after ?? [], move?.members.get(keyOfObject(current)), move?.intact);
}

function stopSteps(current: Workload, gate: Gate, after: Prerequisite[], members?: Gate, intact?: Gate): SingleStep[] {
  const ref = refOf(current);
  const name = describeRef(ref);
  const notPaused = gateOn(ref, { type: 'cel', failed: 'spec.?paused.orValue(false)' }, 'its rollouts not paused', {
    essential: true,
  });
  const retains =
    templateNamesOf(current).length > 0 && !deletesClaims(current, 'whenScaled') ? stillRetains(ref) : undefined;
  const precondition = allOfAny([
    isKind(ref, Kinds.Deployment) && !current.spec?.paused ? notPaused : retains,
    members,
    intact,
  ]);
  const stop = step('stop', ref, {
    title: `Stop ${name}`,
    why: 'all that follows is known to work',
    action: patchOf(REPLICAS, 0),
    after,
    precondition,
    // A member may still come between the precondition and the stop.
    gate: { ...allOf([gate, members]), wants: gate.wants },
    wayOut:
      'Plan and apply again. If a pod is left, first find out what holds it. Do not force-delete it: its process may still be writing.',
  });
  return deletesClaims(current, 'whenScaled') ? [retainClaims('retain', ref, 'while it is stopped'), stop] : [stop];
}

export function retainClaims(verb: string, set: ObjectRef, when: string): SingleStep {
  return step(verb, set, {
    title: `Make ${describeRef(set)} keep its PVCs ${when}`,
    why: 'it must exist',
    action: patchOf(WHEN_SCALED, 'Retain'),
    gate: observedGate(set, 'whenScaled: Retain'),
  });
}

/** Nothing restarts while a Job of an earlier apply still has pods, whether or not git still has that Job. */
function awaitEarlierJobs({ state }: Facts, change: WorkloadChange, runNow: string[]): SingleStep | undefined {
  const { hold, current, name, workload } = change;
  const others = hold?.jobs.filter((key) => !runNow.includes(key)) ?? [];
  if (!current || others.length === 0) return undefined;
  const [home] = others.flatMap((key) => state.inventory.get(key)?.object.namespace ?? []);
  const stopped = podsGoneGate(current, { claims: true });
  const values = others.map(nameInKey);
  const selector = { matchExpressions: [{ key: 'batch.kubernetes.io/job-name', operator: 'In', values }] };
  const gate: Gate = {
    ...stopped,
    wants: 'no pod of it, or of its Jobs, running',
    queries: { ...stopped.queries, 'jobs.pods': { ...Kinds.Pod, namespace: home ?? current.metadata.namespace } },
    check: {
      type: 'all',
      checks: [stopped.check, { type: 'pods-gone', query: 'jobs', selector, claims: [], claimPrefixes: [] }],
    },
  };
  return step('quiet', workload.ref, { title: `Wait until no Job is at work on ${name}`, why: 'it must exist', gate });
}

/** It restarts to git's count, or to the held one where git has none or an autoscaler owns it. */
function startSteps(
  { workload: { ref, manifest }, name }: WorkloadChange,
  comparison: Comparison,
  gate?: Gate,
): SingleStep[] {
  const count = isAutoscaled(comparison) ? undefined : (manifest as Workload).spec?.replicas;
  const action: PatchAction =
    count === undefined ? { type: 'patch', patch: {}, fromHold: [REPLICAS] } : patchOf(REPLICAS, count);
  const start = step('start', ref, { title: `Start ${name}`, why: 'it starts on the new template', action, gate });
  const unretain = step('unretain', ref, {
    bookkeeping: true,
    title: `Give ${name} its retention policy back`,
    why: 'it must be running again',
    action: patchOf(WHEN_SCALED, 'Delete'),
  });
  return deletesClaims(manifest, 'whenScaled') ? [start, unretain] : [start];
}
