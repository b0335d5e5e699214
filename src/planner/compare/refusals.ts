// What the API server means when it refuses a dry run.
import { abridged } from '../../base/wording.js';
import type { Refusal } from '../facts/cluster-reader.js';

/** Each kind has its own words, and the roleRef and StatefulSet errors never say "immutable". */
const IMMUTABLE =
  /is immutable|may not change once set|cannot change roleRef|updates to statefulset spec for fields other than|updates to \w+ are forbidden|pod updates may not change fields|may not be changed in an update/i;

/** The fields that cannot be changed in place, as the server spells them. */
export function immutableFieldsOf({ status, causes }: Refusal): string[] {
  if (status !== 422) return [];
  const immutable = causes.filter(({ field, message = '' }) => field !== 'metadata.uid' && IMMUTABLE.test(message));
  return immutable.map(({ field = '' }) => field);
}

/** The refusal is about who asks, and says nothing of the object. */
export function lacksPermission({ status, message }: Refusal): boolean {
  return status === 403 && /cannot \w+ resource|attempting to grant RBAC permissions/.test(message);
}

export function webhookCannotAnswer({ message }: Refusal): boolean {
  return /failed calling webhook|does not support dry run/.test(message);
}

export function isByPolicy({ message }: Refusal): boolean {
  return /admission webhook|AdmissionPolicy/.test(message);
}

/** The object is wrong in itself, whichever namespace it goes to. */
export function isMalformed(refusal: Refusal): boolean {
  const { status, message } = refusal;
  if (isByPolicy(refusal) || /already allocated/.test(message)) return false;
  return status === 400 || status === 422 || /failed to create typed (patch|live) object/.test(message);
}

export function exceedsQuota({ message }: Refusal): boolean {
  return /exceeded quota/.test(message);
}

/** A replacement is validated while the old object still exists, and collides with it in ways that will not last. */
export function collidesWithItself(refusal: Refusal, ownPorts: unknown[]): boolean {
  const overCount = /exceeded quota.*requested: (count\/|pods|services|secrets|configmaps|persistentvolumeclaims)/;
  if (refusal.status === 409 || overCount.test(refusal.message)) return true;
  const isOwnPort = ({ message = '' }): boolean =>
    ownPorts.some((port) => message.includes(`${port}: provided port is already allocated`));
  return refusal.causes.length > 0 && refusal.causes.every(isOwnPort);
}

const MAX_LENGTH = 600;

/** The server's reason, without the dump of a whole struct that some validations add. */
export function reasonOf({ message, causes }: Refusal, redact: (text: string) => string): string {
  const detailed = causes.filter((cause) => cause.field).map((cause) => `${cause.field}: ${cause.message}`);
  const parts = detailed.length > 0 ? detailed.map(redact) : inPlainWords(redact(message));
  const reason = parts.map((part) => part.replace(/(Invalid value): .{120,}: /s, '$1: ')).join('; ');
  return abridged(reason.replace(/\s*\n\s*/g, ' '), MAX_LENGTH);
}

/** A field of the wrong type is reported with a dump of Go's own value. */
function inPlainWords(message: string): string[] {
  const [, faults] = /^failed to create typed patch object \(.*?\): (?:errors:\s*)?(.*)/s.exec(message) ?? [];
  if (faults === undefined) return [message];
  return faults.split(/\n\s*(?=\.)/).map((fault) =>
    fault
      .replace(/^\./, '')
      .replace(/expected string, got &.*Value:([-\d.e+]+|true|false)\}$/s, 'expected a string, so put $1 in quotes')
      .replace(/expected numeric \(int or float\), got string$/, 'expected a number, without quotes')
      .replace(/expected any scalar, got &.*/s, 'expected a single value')
      .replace(/expected (\w+), got &.*/s, 'expected a $1'),
  );
}

export function adviceFor({ message }: Refusal): string {
  if (/may not be specified when strategy `type` is 'Recreate'/.test(message)) {
    return `Remove rollingUpdate from the manifest. If it was set outside git, clear it there, which restarts nothing:\nkubectl patch deployment NAME --type merge -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`;
  }
  if (/exceeded quota/.test(message)) return 'Raise the quota, or ask for less.';
  if (/being terminated/.test(message)) return 'Wait until the namespace is gone, then plan again.';
  return 'Fix the manifest, and plan again.';
}
