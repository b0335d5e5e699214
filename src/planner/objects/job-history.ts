// The one rule for whether a plain Job runs: never again once it has succeeded, unless the data has lost its work.

import { distinct } from '../../base/grouping.js';
import { isTrue, type Job } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef } from '../../kube/object.js';
import type { Receipt, ReceiptEntry } from '../../plan/model.js';
import { isPlainJob, specsAmong, succeededSpecsOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { note, type ObjectPlan, type Remarks, risk } from '../procedure/object-plan.js';
import { databasesOf, hasOutlivedItsData, isBeingRenamed, jobsRanOnDataOf } from '../record/migrations.js';
import { isReceiptOf, isSpecOf, specHashOf } from './spec-hash.js';

/** With no `is`, the Job is left to its live object and its own receipt. */
export async function historyOfJob(facts: Facts, job: Desired): Promise<ObjectPlan & { is?: 'owed' | 'done' }> {
  const { state, reconciled, isRollback } = facts;
  if (reconciled || job.hookRun || job.annotations.done) return {};
  const stored = state.receipts.get(job.key);
  const isVoid =
    stored !== undefined && succeededSpecsOf(stored).length > 0 && (await hasOutlivedItsData(facts, job, stored));
  const isOwed = isVoid || stored?.outcome === 'due';
  if (!isVoid && hasSucceededEarlier(facts, job)) return { is: 'done', ...notAgain(job) };
  if (!isOwed && isReceiptOf(stored, job)) return {};

  // A receipt knows only the Jobs of its name since the target's state began. The data knows those from before.
  const ran = stored || !facts.reader.live(job.ref) ? await jobsRanOnDataOf(facts, job) : [];
  const [succeeded, unfinished] = [specsAmong(ran, job.ref.name), specsAmong(ran, job.ref.name, 'unfinished')];
  const receipt: Receipt | undefined = isVoid ? { outcome: 'due', spec: stored.spec, earlier: succeeded } : stored;
  const isOwn = isReceiptOf(receipt, job);
  // Every Job of a commit that applied has succeeded, also where an earlier release has dropped its receipt.
  if (succeeded.some((spec) => isSpecOf(spec, job)) || (isRollback && !isOwn && !isVoid)) {
    const spec = specHashOf(job);
    const known: Receipt =
      receipt && !isOwn
        ? { ...receipt, earlier: distinct([...(receipt.earlier ?? []), spec]) }
        : { ...receipt, outcome: 'succeeded', spec };
    return { is: 'done', ...recorded(job, known), ...notAgain(job) };
  }
  const hasNamesake = succeeded.length + succeededSpecsOf(receipt).length > 0;
  const voided = isVoid && receipt ? recorded(job, receipt) : {};
  return { is: isOwed ? 'owed' : undefined, ...voided, ...askOnRerun(facts, job, hasNamesake, unfinished) };
}

/** `hasNamesake`: another Job of its name has succeeded. `unfinished`: the hashes of those that the data records as begun. */
function askOnRerun(facts: Facts, job: Desired, hasNamesake: boolean, unfinished: string[]): Remarks {
  const ifDone = `If its work is done, say so with the annotation ${Annotation.done}: "true".`;
  if (unfinished.some((spec) => isSpecOf(spec, job)))
    return risk('rerun', job, 'The Job has started on this data before, and was not seen to succeed.', ifDone);
  const renamed = hasNamesake ? databasesOf(facts, job).find((one) => isBeingRenamed(facts, one)) : undefined;
  if (!renamed) return {};
  const message = `A Job of this name has succeeded on the data that ${describeRef(renamed.ref)} takes over. This one differs, perhaps only by the new name, and so would run too.`;
  return risk('rerun', job, message, ifDone);
}

/** The receipts of the Jobs that have completed since an apply last looked. */
export function unseenSuccessesOf({ state, reader, reconciled }: Facts): ReceiptEntry[] {
  return [...state.receipts].flatMap(([key, receipt]): ReceiptEntry[] => {
    const ref =
      receipt.outcome === 'started' && isPlainJob(key, receipt) && !reconciled && state.inventory.get(key)?.object;
    const live: Job | undefined = ref ? reader.live(ref) : undefined;
    const hasSucceeded = live && isTrue(live, 'Complete') && live.spec?.completions !== 0;
    return hasSucceeded ? [{ type: 'receipt', key, receipt: { ...receipt, outcome: 'succeeded' } }] : [];
  });
}

/** Whether git is back at a Job that has succeeded, and another of its name has come since. */
export function hasSucceededEarlier({ state }: Facts, job: Desired): boolean {
  return state.receipts.get(job.key)?.earlier?.some((spec) => isSpecOf(spec, job)) ?? false;
}

export function notAgain(job: Desired): Remarks {
  return note(
    'job-already-ran',
    job,
    'The Job has succeeded before, and does not run again.',
    'To run it again, give it a new name.',
  );
}

function recorded({ key }: Desired, receipt: Receipt): ObjectPlan {
  return { entries: [{ type: 'receipt', key, receipt }] };
}
