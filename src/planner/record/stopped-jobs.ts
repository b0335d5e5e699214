// The while-stopped Jobs that some data has been through. Its claims say so, and outlive every name and every state.

import { type Claim, Kinds } from '../../kube/kinds.js';
import { itemsInMark, type Marks, markOf, namesAfter, STARTED_PREFIX } from '../../kube/marks.js';
import { keyOf } from '../../kube/object.js';
import { isFinished } from '../../plan/receipts.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Facts } from '../facts/facts.js';
import { hasReceipt, jobNameInGit } from '../facts/jobs.js';

export interface JobOnData {
  key: string;
  /** As git has it, also for the runs of a per-replica Job. */
  name: string;
  /** The images that the data has moved on from. */
  images: string[];
  hasSucceeded: boolean;
}

/** A claim is marked just before its Job starts. While the hold lasts, the state knows whether it came to that. */
export function jobsMarkedOn({ receipts, holds }: TargetState, claim: Claim): JobOnData[] {
  return namesAfter(STARTED_PREFIX, claim).flatMap((name) => {
    const key = keyOf({ ...Kinds.Job, namespace: claim.metadata.namespace, name });
    const hasReceipts = [...receipts].some(([other, { replicaOf }]) => (replicaOf ?? other) === key);
    if (!hasReceipts && [...holds.values()].some(({ jobs }) => jobs.includes(key))) return [];
    const receipt = receipts.get(key);
    const hasSucceeded = hasReceipt(claim, name) || (isFinished(receipt) && receipt?.outcome !== 'skipped');
    return { key, name, images: itemsInMark(claim, STARTED_PREFIX + name) ?? [], hasSucceeded };
  });
}

/** Releases before 0.3 kept this only in the state, under the workload's key. */
export function jobsOnData({ state }: Facts, workload: string, claims: Claim[]): JobOnData[] {
  const inState = [...state.receipts].flatMap(([key, receipt]) => {
    const images = receipt.outcome === 'skipped' ? undefined : receipt.stopped?.[workload];
    return images ? { key, name: jobNameInGit(state, key), images, hasSucceeded: isFinished(receipt) } : [];
  });
  const marked = claims.flatMap((claim) => jobsMarkedOn(state, claim));
  return [...marked.filter(({ name }) => !inState.some((one) => one.name === name)), ...inState];
}

/** What only the state knows of a claim, since a release before 0.3 ran the Job. `claims`: all of the workload's. */
export function migratedMarksOf(facts: Facts, workload: string, claim: Claim, claims: Claim[]): Marks {
  const isMarked = ({ name }: JobOnData): boolean => claims.some((one) => itemsInMark(one, STARTED_PREFIX + name));
  // Nothing shows which claims a Job had that did not succeed.
  const own = jobsOnData(facts, workload, []).filter(
    (job) => !isMarked(job) && (!job.hasSucceeded || hasReceipt(claim, job.name)),
  );
  return Object.fromEntries(own.map(({ name, images }) => [STARTED_PREFIX + name, markOf(images)]));
}
