// The Lease object. The server does not expire one: readers compare its times with the server's clock.
import { randomBytes } from 'node:crypto';
import type { Cluster, RequestOptions } from '../cluster/cluster.js';
import { Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import { type StateRef, stateName } from './state-ref.js';

export interface LeaseRecord extends KubeObject {
  spec?: { holderIdentity?: string; leaseDurationSeconds?: number; acquireTime?: string; renewTime?: string };
}

export interface Lock {
  holder: string;
  /** An ISO time, to the second. */
  since: string;
}

/** The server tells its time to the second, so a `renewTime` may be that much too early. */
const CLOCK_STEP_MS = 1000;

export function leaseRef(ref: StateRef): ObjectRef {
  return { ...Kinds.Lease, namespace: ref.namespace, name: stateName(ref) };
}

export async function readRecord(
  cluster: Cluster,
  ref: StateRef,
  options?: RequestOptions,
): Promise<LeaseRecord | undefined> {
  return (await cluster.get(leaseRef(ref), options)) as LeaseRecord | undefined;
}

/** Two runs may go by one name, and each must still recognise its own write. */
export function uniqueIdentity(holder: string): string {
  return `${holder} #${randomBytes(6).toString('hex')}`;
}

export function holderOf(record: LeaseRecord | undefined): string | undefined {
  return record?.spec?.holderIdentity?.replace(/ #[0-9a-f]{12}$/, '') || undefined;
}

export function expiryOf({ spec }: LeaseRecord): number {
  return (
    Date.parse(spec?.renewTime ?? spec?.acquireTime ?? '') + (spec?.leaseDurationSeconds ?? 0) * 1000 + CLOCK_STEP_MS
  );
}

export function liveLock(record: LeaseRecord | undefined, serverTime: number): Lock | undefined {
  const holder = holderOf(record);
  if (!record || !holder || !(serverTime < expiryOf(record))) return undefined;
  return { holder, since: (record.spec?.acquireTime ?? record.spec?.renewTime ?? '').replace(/\.\d+Z$/, 'Z') };
}

/** The API wants exactly six fractional digits. */
export function microTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace('Z', '000Z');
}
