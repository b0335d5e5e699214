// The one rule for whether a plain Job runs: never again once it has succeeded, unless the data has lost its work.

import type { Receipt } from '../../plan/model.js';
import { succeededSpecsOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { note, type ObjectPlan, type Remarks } from '../procedure/object-plan.js';
import { specsOnData, startsOver } from '../record/migrations.js';
import { isReceiptOf, isSpecOf, specHashOf } from './spec-hash.js';

/** Undefined leaves the Job to its live object and its own receipt. */
export async function historyOfJob(
  facts: Facts,
  job: Desired,
): Promise<(ObjectPlan & { is: 'owed' | 'done' }) | undefined> {
  const { state, reconciled, isRollback } = facts;
  if (reconciled || job.hookRun || job.annotations.done) return undefined;
  const receipt = state.receipts.get(job.key);
  if (succeededSpecsOf(receipt).length > 0 && (await startsOver(facts, job)))
    return { is: 'owed', ...recorded(job, { outcome: 'due', spec: specHashOf(job), earlier: [] }) };
  if (hasSucceededEarlier(facts, job)) return { is: 'done', ...notAgain(job) };
  if (isReceiptOf(receipt, job) && receipt?.outcome !== 'due') return undefined;

  const isOnData =
    !receipt && !facts.reader.live(job.ref) && (await specsOnData(facts, job)).some((one) => isSpecOf(one, job));
  // Every Job of a commit that applied has succeeded, also where an earlier release has dropped its receipt.
  if (isOnData || (isRollback && !isReceiptOf(receipt, job))) {
    const spec = specHashOf(job);
    const known = receipt
      ? { ...receipt, earlier: [...(receipt.earlier ?? []), spec] }
      : { outcome: 'succeeded' as const, spec };
    return { is: 'done', ...recorded(job, known), ...notAgain(job) };
  }
  return receipt?.outcome === 'due' ? { is: 'owed' } : undefined;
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
