// A commit or a rollback can take a set's `before-scale-down` Job away together with its members.

import { isKind, Kinds } from '../../kube/kinds.js';
import { forgetting, readReceipt, receiptOf } from '../../plan/receipts.js';
import type { Facts } from '../facts/facts.js';
import { jobsOfLeaving } from '../facts/jobs.js';
import type { ObjectPlan } from '../procedure/object-plan.js';

export function recordLeavingJobs(facts: Facts): ObjectPlan {
  const entries = [...facts.desired.values()].flatMap(({ key, ref }) => {
    if (!isKind(ref, Kinds.StatefulSet)) return [];
    const [task, hasJob] = [{ is: 'decommissions' as const, key }, jobsOfLeaving(facts, key).jobs.length > 0];
    if (hasJob === hadLeavingJob(facts, key)) return [];
    return hasJob ? receiptOf(task, 'declared') : forgetting(task);
  });
  return { entries };
}

export function hadLeavingJob({ state }: Facts, key: string): boolean {
  return readReceipt(state, 'decommissions', key) !== undefined;
}
