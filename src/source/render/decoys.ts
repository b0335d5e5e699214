// Beside a true input comes a decoy, in which every secret is another. Whatever differs between a render of the one and
// a render of the other depends on a secret, however it was encoded or hashed.
import { isJsonObject, type Json, stringifyJson } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';

export interface WithDecoy<T> {
  plain: T;
  decoy: T;
}

/** Another value of the same shape. A boolean stays, since flipping one would change which objects exist. */
export function decoyOf(value: Json): Json {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value) === 1 ? 2 : 1;
  if (Array.isArray(value)) return value.map(decoyOf);
  if (isJsonObject(value)) return mapValues(value, decoyOf);
  if (typeof value !== 'string') return value;
  const wraps: Record<string, string> = { z: 'a', Z: 'A', 9: '1' };
  const shifted = value.replace(/[a-z\d]/gi, (one) => wraps[one] ?? String.fromCharCode(one.charCodeAt(0) + 1));
  return shifted === value ? `${value}x` : shifted;
}

/** With decoys at and beneath these paths. A Secret's data stays base64. */
export function withDecoys(object: KubeObject, paths: Path[] = []): KubeObject {
  return paths.reduce((result, path) => {
    const value = valueAt(object, path);
    const swap = isKind(object, Kinds.Secret) && path[0] === 'data' ? encodedDecoyOf : decoyOf;
    return value === undefined ? result : withValueAt(result, path, swap(value));
  }, object);
}

function encodedDecoyOf(value: Json): Json {
  if (isJsonObject(value)) return mapValues(value, encodedDecoyOf);
  const decoded = Buffer.from(String(value), 'base64').toString('latin1');
  return Buffer.from(String(decoyOf(decoded)), 'latin1').toString('base64');
}

function mapValues(object: object, change: (value: Json) => Json): Json {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

export function asYaml(documents: unknown[]): Buffer {
  return Buffer.from(documents.map((document) => stringifyJson(document)).join('\n---\n'));
}
