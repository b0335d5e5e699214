import { RECEIPT_PREFIX, SKIPPED_PREFIX } from '../../kube/marks.js';
import { type KubeObject, nameInKey } from '../../kube/object.js';
import type { PatchAction, Receipt, ReceiptEntry } from '../../plan/model.js';
import type { TargetState } from '../../plan/target-state.js';
import type { ClaimRecord, Run } from './procedure.js';

export function receiptOf({ key, ...run }: Run, outcome: Receipt['outcome']): ReceiptEntry {
  return { type: 'receipt', key, receipt: { ...run, outcome } };
}

export function isFinished(receipt: Receipt | undefined): boolean {
  return receipt !== undefined && !['due', 'started', 'failed'].includes(receipt.outcome);
}

/** The name that git has for the Job with this key. All runs of a per-replica Job share one. */
export function jobNameInGit({ receipts }: TargetState, key: string): string {
  return nameInKey(receipts.get(key)?.replicaOf ?? key);
}

export function hasReceipt(claim: KubeObject, job: string): boolean {
  return Boolean(claim.metadata.annotations?.[RECEIPT_PREFIX + job]);
}

/** The upgrade Jobs that ran on the other members' claims, and not on this one. */
export function skippedUpgradesOf({ metadata }: KubeObject): string[] {
  const marks = Object.keys(metadata.annotations ?? {}).filter((name) => name.startsWith(SKIPPED_PREFIX));
  return marks.map((name) => name.slice(SKIPPED_PREFIX.length));
}

export function receiptsPatch({ claim, ran, skipped }: ClaimRecord): PatchAction {
  const annotations = Object.fromEntries([
    ...ran.map((job) => [RECEIPT_PREFIX + job, 'v1 succeeded']),
    ...skipped.map((job) => [SKIPPED_PREFIX + job, 'v1 skipped']),
    ...(skipped.length > 0 ? [] : skippedUpgradesOf(claim).map((job) => [SKIPPED_PREFIX + job, null])),
  ]);
  return { type: 'patch', uid: claim.metadata.uid, patch: { metadata: { annotations } } };
}
