// The Jobs whose work a restore takes back.

import { listOf } from '../../base/wording.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import type { ReceiptEntry } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { candidatesFor } from '../desired/references.js';
import { type Facts, inGitAt, restorePointOf } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { block, combine, combineAll, note, type Remarks, warn } from '../procedure/object-plan.js';
import { jobsRunningOn, migrationsUndoneBy } from '../record/migrations.js';

/** The receipts of the Jobs that ran against these workloads after their snapshots, and what the reviewer is told of them. */
export function undoMigrations(
  facts: Facts,
  restores: { workload: Desired; transfers: Transfer[] }[],
): Remarks & { owed: ReceiptEntry[] } {
  const snapshots = restores.flatMap(({ workload, transfers: [first] }) =>
    first?.snapshot ? [[workload.key, first.snapshot] as const] : [],
  );
  if (snapshots.length === 0) return { owed: [] };
  const { owed, doubtful } = migrationsUndoneBy(facts, new Map(snapshots));
  const inGit = owed.flatMap(({ key }) => inGitAt(facts, key) ?? []);
  const undone = inGit.map((job) =>
    note(
      'job-undone',
      job,
      'The restore undoes what a Job of this name did after the restore point, so that Job is due again.',
      `To go on without its work, take it out of git, or annotate it ${Annotation.done}: "true".`,
    ),
  );
  const unknown = doubtful.map((job) =>
    warn(
      'job-undone',
      job,
      'The restore may undo some of its work, and the Job does not run again by itself.',
      'If the data needs it, give the Job a new name.',
    ),
  );
  const running = jobsRunningOn(
    facts,
    snapshots.map(([key]) => key),
  ).map((job) => {
    const message = 'The Job is still running, and would be recorded as done on data that no longer has its work.';
    const { name, namespace } = job.ref;
    return block(
      'held',
      job,
      message,
      `Wait until it has ended, or end it: kubectl delete job ${name} -n ${namespace}`,
    );
  });
  return { ...combine(...undone, ...unknown, ...running), owed };
}

/** An undone Job loses its receipt, and would run again at once, on the data that was just saved from it. */
export function refuseUndoneJobs({ desired, state }: Facts, workload: Desired, undone: string[]): Remarks {
  const refusals = undone.map((job) => {
    const key = state.receipts.get(job)?.replicaOf ?? job;
    const message = `The restore of ${describeRef(workload.ref)} undoes its work, and git still has it.`;
    const next = 'Take it out of git in this commit, with the image that it upgrades to. Try it again in a later one.';
    return desired.has(key) && block('cannot-move', desired.get(key), message, next);
  });
  return combineAll(refusals);
}

/** The claims of a workload that stays would go on saying that the Job is done. */
export function refuseSharedJobs(facts: Facts, workload: Desired, undone: string[]): Remarks {
  const refusals = undone.map((key) => {
    const job = facts.unselected.get(facts.state.receipts.get(key)?.replicaOf ?? key);
    const stopped = (job?.annotations.whileStopped ?? [])
      .flatMap((name) => candidatesFor(facts, name, workload.ref))
      .flatMap((ref) => inGitAt(facts, keyOf(ref)) ?? []);
    const others = stopped.filter((one) => !restorePointOf(facts, one));
    if (!job || others.length === 0) return undefined;
    const message = `The restore undoes its work on ${describeRef(workload.ref)}, and not on ${listOf(others.map(({ ref }) => describeRef(ref)))}.`;
    const next = `Restore them together, with ${stopped.map(({ ref }) => `--only ${describeRef(ref)}`).join(' ')}. Or take the Job out of git, and name that commit with --ref.`;
    return block('cannot-move', job, message, next);
  });
  return combineAll(refusals);
}
