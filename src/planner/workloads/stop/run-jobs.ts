// Jobs that work on one workload's data go one at a time, and only their author knows in which order.

import { Annotation } from '../../../kube/marks.js';
import { describeRef, keyOf } from '../../../kube/object.js';
import type { Desired } from '../../desired/desired.js';
import { candidatesFor } from '../../desired/references.js';
import type { Facts } from '../../facts/facts.js';
import { block, combine, type ObjectPlan, type Remarks, withPlacement } from '../../procedure/object-plan.js';
import type { Procedure } from '../../procedure/procedure.js';
import { snapshotBeforeJob } from '../storage/snapshots.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { markStart } from './claim-records.js';
import type { StoppedJob } from './stopped-jobs.js';

interface Runs {
  plan: ObjectPlan;
  /** The first Job's snapshots, whose failure leaves the data as it was, and what takes them back. */
  trial?: Procedure;
  undo?: Procedure;
}

export async function runJobs(facts: WorkloadFacts): Promise<Runs> {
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
  const { procedure: trial, undo } = (!facts.move?.stops && snapshots[0]) || {};
  const runs = ordered.map((one, at) =>
    combine(
      { ...snapshots[at], procedure: at === 0 && trial ? undefined : snapshots[at]?.procedure },
      markStart(facts, one, at + 1),
      withPlacement({ procedure: one.procedure }, { why }),
    ),
  );
  return { plan: combine(...blockers, ...runs), trial, undo };
}

function refuseUnordered(workload: Desired, job: Desired, previous: Desired): Remarks {
  const other = `Job/${previous.ref.name}`;
  const message = `This Job and ${other} both work on the data of ${describeRef(workload.ref)}, and nothing says which goes first.`;
  const next = `Annotate the later one with ${Annotation.after}. If that is this one, write ${Annotation.after}: ${other}`;
  return block('jobs-unordered', job, message, next);
}

/** All that an object is declared to come after, however indirectly. */
function keysBefore(facts: Facts, start: Desired): Set<string> {
  const namedBy = ({ ref, annotations }: Desired): string[] =>
    annotations.after.flatMap((name) => candidatesFor(facts, name, ref).map(keyOf));
  const keys = new Set(namedBy(start));
  for (const key of keys) {
    const other = facts.desired.get(key);
    for (const next of other ? namedBy(other) : []) keys.add(next);
  }
  return keys;
}
