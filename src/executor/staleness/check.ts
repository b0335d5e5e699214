// Where a whole plan stands against a cluster and its stored state.

import type { Problem } from '../../base/problem.js';
import { ownerId } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { isProbe, type Step, type TargetPlan } from '../../plan/model.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Live, PlannedObject } from '../planned-objects.js';
import { driftOf, hasNewValues } from './drift.js';
import { outdatedCopies } from './outdated-copies.js';
import { matchesGit, type RunProgress, type StepStatus, stepStatusOf } from './step-status.js';

export interface Staleness {
  /** `finished`: an earlier apply carried out this digest, and the cluster still shows it. */
  mode: 'fresh' | 'resume' | 'finished';
  progress: RunProgress;
  /** Steps that are over, gate and all, and are not looked at again: a restarted database is not stopped anew. */
  superseded: Set<string>;
  /** The copies that are made again. Other volumes may have been swapped already, so their failure undoes nothing. */
  redone: Set<string>;
  /** Where each step that writes stands. */
  states: Map<string, 'pending' | 'done' | 'stale'>;
  problems: Problem[];
}

export function stalenessOf(
  target: TargetPlan,
  objects: Map<string, PlannedObject>,
  live: Live,
  state: TargetState,
): Staleness {
  const mode = modeOf(target, objects, live, state);
  const journal = mode === 'resume' ? state.journal : { begun: [], done: [] };
  const progress = {
    owner: target.reconciler ? undefined : ownerId(target),
    resumed: mode === 'resume',
    begun: new Set(journal.begun),
  };
  const superseded =
    mode === 'finished'
      ? new Set(target.steps.map(({ id }) => id))
      : supersededSteps(target.steps, journal.begun, journal.done);
  const states: Staleness['states'] = new Map();
  const { redone, problems } =
    mode === 'resume'
      ? outdatedCopies(target.steps, superseded, live)
      : { redone: new Set<string>(), problems: mode === 'fresh' ? brokenAssumptions(target, state) : [] };
  for (const id of redone) superseded.delete(id);

  for (const object of objects.values()) {
    // Only the first open write can be judged: the later ones will meet the object as that one leaves it.
    // No write can be judged on a volume that is yet to be provisioned.
    let isNext = !object.writes[0]?.volumeOf;
    for (const step of object.writes) {
      let status: StepStatus = { state: 'pending' };
      if (superseded.has(step.id)) status = { state: 'done' };
      else if (isNext) status = stepStatusOf(step, object, live.get(object.id), progress);
      states.set(step.id, status.state === 'disowned' ? 'done' : status.state);
      if (status.state === 'stale') problems.push(status.problem);
      isNext &&= states.get(step.id) === 'done';
    }
  }
  return { mode, progress, superseded, redone, states, problems };
}

function modeOf(
  target: TargetPlan,
  objects: Map<string, PlannedObject>,
  live: Live,
  { history }: TargetState,
): Staleness['mode'] {
  // One change can be planned twice, as after a revert by hand. Only runs since this plan was made are its own.
  const seen = history.findIndex(({ id }) => id === target.assumes.run);
  const since = seen === -1 ? history : history.slice(0, seen);
  if (since[0]?.digest === target.digest && since[0].outcome !== 'succeeded') return 'resume';
  const succeeded = since.some(({ digest, outcome }) => digest === target.digest && outcome === 'succeeded');
  return succeeded && [...objects.values()].every((object) => showsResult(object, live.get(object.id)))
    ? 'finished'
    : 'fresh';
}

function showsResult(object: PlannedObject, live: KubeObject | undefined): boolean {
  const { change, writes } = object;
  if (!change || change.action === 'forget') return true;
  if (change.action === 'delete') return live?.metadata.uid !== change.live?.uid;
  // A Job is known by its receipt, and may be gone.
  if (writes.some((step) => step.onFailure)) return true;
  if (!live) return false;
  if (change.action === 'create' || change.action === 'replace') return matchesGit(object, live);
  return hasNewValues(object, live) && driftOf(object, live, false).length === 0;
}

/** A step was begun only after its needs were met, so those are over, even where the cluster no longer shows it. */
function supersededSteps(steps: Step[], begun: string[], done: string[]): Set<string> {
  const over = new Set(done);
  const started = new Set([...begun, ...done]);
  for (const step of steps.toReversed()) {
    if (!started.has(step.id)) continue;
    for (const need of step.needs) {
      started.add(need.step);
      if (need.until === 'open') over.add(need.step);
    }
  }
  // Turns, and probes with a `doneIf`, look at the members as they are, and roles may have changed since.
  for (const { id, turn, doneIf, action } of steps) if (turn || (doneIf && isProbe(action))) over.delete(id);
  return over;
}

function brokenAssumptions({ assumes }: TargetPlan, { holds, receipts }: TargetState): Problem[] {
  const nameOf = (key: string): string => key.replace(/^(\w+)[^/]*\/([^/]*)\/(.*)$/, '$2/$1/$3');
  const messages = [
    ...[...holds.keys()]
      .filter((key) => !assumes.holds.includes(key))
      .map((key) => `another apply has left ${nameOf(key)} held`),
    ...assumes.holds.filter((key) => !holds.has(key)).map((key) => `another apply has released ${nameOf(key)}`),
    ...Object.entries(assumes.receipts).flatMap(([key, assumed]) => {
      const outcome = receipts.get(key)?.outcome ?? 'none';
      return outcome === assumed ? [] : `another apply has recorded ${nameOf(key)} as ${outcome}`;
    }),
  ];
  return messages.map((what) => ({
    code: 'stale',
    message: `Since the plan was made, ${what}.`,
    next: 'Plan again, and review the new plan.',
  }));
}
