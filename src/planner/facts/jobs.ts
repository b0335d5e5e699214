import { groupBy } from '../../base/grouping.js';
import { isTrue, type Job } from '../../kube/kinds.js';
import { namesAfter, RECEIPT_PREFIX, SKIPPED_PREFIX } from '../../kube/marks.js';
import { type KubeObject, keyOf, nameInKey } from '../../kube/object.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Desired } from '../desired/desired.js';
import type { Purpose } from '../desired/template-job.js';
import type { Facts } from './facts.js';

const indexes = new WeakMap<object, Map<string, Desired[]>>();

export function templatesFor({ desired }: Pick<Facts, 'desired'>, key: string, purpose: Purpose): Desired[] {
  const index =
    indexes.get(desired) ??
    groupBy(desired.values(), ({ annotations: { template } }) =>
      template ? `${template.purpose} ${keyOf(template.subject)}` : [],
    );
  indexes.set(desired, index);
  return index.get(`${purpose} ${key}`)?.toSorted((left, right) => (left.key < right.key ? -1 : 1)) ?? [];
}

/** Whether git asks gateplan to roll the set. A member check does so too, since the controller would never run it. */
export function isRolled(facts: Pick<Facts, 'desired'>, { key, annotations }: Desired): boolean {
  return annotations.roll || templatesFor(facts, key, 'memberCheck').length > 0;
}

/** The name that git has for the Job with this key. All runs of a per-replica Job share one. */
export function jobNameInGit({ receipts }: TargetState, key: string): string {
  return nameInKey(receipts.get(key)?.replicaOf ?? key);
}

export function hasReceipt(claim: KubeObject, job: string): boolean {
  return Boolean(claim.metadata.annotations?.[RECEIPT_PREFIX + job]);
}

/** The upgrade Jobs that ran on the other members' claims, and not on this one. */
export function skippedUpgradesOf(claim: KubeObject): string[] {
  return namesAfter(SKIPPED_PREFIX, claim);
}

/** With any of these, the members that a StatefulSet loses leave one at a time, before all else that is done to it. */
export function jobsOfLeaving(facts: Facts, key: string): Record<'jobs' | 'switchovers', Desired[]> {
  return { jobs: templatesFor(facts, key, 'beforeScaleDown'), switchovers: templatesFor(facts, key, 'switchover') };
}

/** A Job of the inventory that may be running, or may yet get a pod. */
export function unendedJobAt({ state, reader }: Facts, key: string): Job | undefined {
  const ref = state.inventory.get(key)?.object;
  const job: Job | undefined = ref && reader.live(ref);
  return job && !job.spec?.suspend && !isTrue(job, 'Complete') && !isTrue(job, 'Failed') ? job : undefined;
}
