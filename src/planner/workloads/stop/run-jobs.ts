// Jobs that work on one workload's data go one at a time, and only their author knows in which order.

import { Annotation } from '../../../kube/marks.js';
import { describeRef } from '../../../kube/object.js';
import type { Desired } from '../../desired/desired.js';
import { runOf } from '../../objects/job-status.js';
import { jobGate } from '../../objects/readiness.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { block, combine, type ObjectPlan, type Remarks, withPlacement } from '../../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import { snapshotBeforeJob } from '../storage/snapshots.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { markStart, unmarkStart } from './claim-records.js';
import { keysBefore } from './declared-order.js';
import type { StoppedJob } from './stopped-jobs.js';

const SUSPENDED = "status.?conditions.orValue([]).exists(one, one.type == 'Suspended' && one.status == 'True')";

interface Runs {
  plan: ObjectPlan;
  /** What can fail with the data as it was: the first Job's snapshots, and that Job until a pod of it has a node. */
  trial?: Procedure;
  undo?: Procedure;
  /** Keeps the first Job from starting beside the workload. */
  withdrawal?: Procedure;
}

/** `comesFirst`: the stop changes nothing before its Jobs. */
export async function runJobs(facts: WorkloadFacts, comesFirst: boolean): Promise<Runs> {
  const { workload, dueJobs } = facts;
  const earlier = new Map(dueJobs.map((one) => [one, keysBefore(facts, one.job)]));
  const comesAfter = (one: StoppedJob, other: StoppedJob): boolean => earlier.get(one)?.has(other.job.key) ?? false;
  const placeOf = (one: StoppedJob): number => dueJobs.filter((other) => comesAfter(one, other)).length;
  const ordered = dueJobs.toSorted((left, right) => placeOf(left) - placeOf(right));
  const blockers = ordered.map((one, index) => {
    const previous = ordered[index - 1];
    return previous && !comesAfter(one, previous) && refuseUnordered(workload, one.job, previous.job);
  });
  const why = `declared by ${Annotation.whileStopped}`;
  const names = ordered.map(({ job }) => job.ref.name);
  const snapshots = await Promise.all(ordered.map(({ job }, at) => snapshotBeforeJob(facts, job, names.slice(0, at))));
  // After a move, the snapshots are of claims that the stop has yet to make.
  const { procedure: saving, undo } = (!facts.move?.stops && snapshots[0]) || {};
  const runs = ordered.map((one, at) =>
    combine(
      { ...snapshots[at], procedure: at === 0 && saving ? undefined : snapshots[at]?.procedure },
      markStart(facts, one, at + 1),
      withPlacement({ procedure: one.procedure }, { why }),
    ),
  );
  const withdrawal = ordered[0] && withdraw(facts, ordered[0]);
  const tried = comesFirst && withdrawal ? runs[0] : undefined;
  const plan = combine(...blockers, ...runs.map((one) => (one === tried ? { ...one, procedure: undefined } : one)));
  return { plan, trial: inOrder([saving, tried?.procedure]), undo, withdrawal };
}

/** Undefined for a Job that has started before. */
function withdraw(facts: WorkloadFacts, stopped: StoppedJob): Procedure | undefined {
  const { runs } = stopped;
  if (!runs.every(({ status }) => status.outcome === 'never-ran' || status.outcome === 'unstarted')) return undefined;
  const deletes = runs.map(({ job }) => {
    const more = { essential: true, queries: jobGate(job.ref, job.manifest).queries };
    const guard = gateOn(job.ref, { type: 'unstarted' }, 'no pod of it has had a node', more);
    const common = { bookkeeping: true, guard, postponedUnless: gateOn(job.ref, { type: 'exists' }, 'it exists') };
    // The Job is the proof that nothing has run, so it stays until its start is forgotten.
    return inOrder([
      step('undo-run', job.ref, {
        ...common,
        title: `Suspend ${describeRef(job.ref)}, which has not run`,
        action: { type: 'patch', patch: { spec: { suspend: true } } },
        gate: gateOn(job.ref, { type: 'cel', ready: SUSPENDED }, 'it is suspended', { essential: true }),
        forgets: [runOf(job)],
      }),
      step('undo-create', job.ref, {
        ...common,
        title: `Delete ${describeRef(job.ref)}`,
        action: { type: 'delete', propagation: 'Foreground' },
        gate: gateOn(job.ref, { type: 'gone' }, 'it is gone, and its pods too', more),
      }),
    ]);
  });
  return inOrder([sideBySide(deletes), unmarkStart(facts, stopped)]);
}

function refuseUnordered(workload: Desired, job: Desired, previous: Desired): Remarks {
  const other = `Job/${previous.ref.name}`;
  const message = `This Job and ${other} both work on the data of ${describeRef(workload.ref)}, and nothing says which goes first.`;
  const next = `Annotate the later one with ${Annotation.after}. If that is this one, write ${Annotation.after}: ${other}`;
  return block('jobs-unordered', job, message, next);
}
