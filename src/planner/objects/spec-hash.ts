// What a receipt knows its Job by.
import { scryptSync } from 'node:crypto';
import { TTL } from '../../kube/jobs.js';
import { startsWith, withValueAt } from '../../kube/path.js';
import { sha256 } from '../../plan/digest.js';
import type { Receipt } from '../../plan/model.js';
import { quotesSecretHash, suffixOf } from '../../plan/secret-hashes.js';
import { masked } from '../../plan/secrets.js';
import type { Desired } from '../desired/desired.js';
import type { ObjectPlan } from '../procedure/object-plan.js';

const SLOW = 'scrypt:';
const slowHashes = new Map<string, string>();

/** The hash is a slow one where a fast one would confirm a guess of a secret. */
export function specHashOf(job: Desired): string {
  const coversSecret = job.copiedPaths?.length || job.hookRun?.coversSecret || quotesSecretHash(job.manifest);
  return coversSecret ? slowHashOf(job) : fastHashOf(job);
}

/** The slow hash and the fast one both count, or a Job would become another when a Secret gains or loses its password. */
export function isReceiptOf(receipt: Receipt | undefined, job: Desired): boolean {
  return receipt !== undefined && isSpecOf(receipt.spec, job);
}

export function isSpecOf(spec: string, job: Desired): boolean {
  return spec === (spec.startsWith(SLOW) ? slowHashOf(job) : fastHashOf(job));
}

/** Replaces a stored fast hash that covers a secret. */
export function rehashReceipt(receipt: Receipt | undefined, job: Desired): ObjectPlan {
  if (!receipt || receipt.spec.startsWith(SLOW) || !isReceiptOf(receipt, job)) return {};
  const spec = specHashOf(job);
  const rehashed = { ...receipt, spec, earlier: receipt.earlier ?? [] };
  return spec === receipt.spec ? {} : { entries: [{ type: 'receipt', key: job.key, receipt: rehashed }] };
}

/** The state of a hook's release. */
export function revisionOf(members: Desired[]): NonNullable<Desired['hookRun']> {
  const shown = members.map(({ key, manifest, secretPaths }) => [key, masked(manifest, secretPaths)] as const);
  return {
    revision: sha256(Object.fromEntries(shown)),
    coversSecret:
      members.some(({ ref, secretPaths }) => secretPaths.length > 0 && suffixOf(ref.name)) ||
      shown.some(([, manifest]) => quotesSecretHash(manifest)),
  };
}

function fastHashOf({ manifest, secretPaths, copiedPaths = [], hookRun }: Desired): string {
  const hidden = secretPaths.filter((path) => !copiedPaths.some((copy) => startsWith(path, copy)));
  const { spec } = withValueAt(masked(manifest, hidden), TTL, undefined);
  return sha256(hookRun ? [spec, hookRun.revision] : spec).slice(0, 16);
}

function slowHashOf(job: Desired): string {
  const [fast, salt] = [fastHashOf(job), `gateplan job ${job.replicaOf ?? job.key}`];
  const slow = slowHashes.get(fast + salt) ?? SLOW + scryptSync(fast, salt, 16).toString('hex');
  slowHashes.set(fast + salt, slow);
  return slow;
}
