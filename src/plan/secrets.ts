// A plan names secret fields and never holds their values.
import { createHash, scryptSync } from 'node:crypto';
import { canonicalJson, isJsonObject, type Json, leavesOf } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { SECRET_FIELDS } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { distinctPaths, type Path, valueAt, withValueAt } from '../kube/path.js';
import { mayBeSecret } from './secret-parts.js';

export const MASK = '(secret)';
export const SECRET_MARK: Path = ['metadata', 'annotations', SECRET_FIELDS];

/** Every value at or beneath these paths is secret. */
export function secretPathsOf(object: KubeObject, declared: Path[] = []): Path[] {
  return isKind(object, Kinds.Secret) ? [['data'], ...strayPathsOf(object), ...declared] : declared;
}

const PUBLIC_FIELDS = /^(apiVersion|kind|metadata|type|immutable)$/;
const METADATA_FIELDS =
  /^(name|generateName|namespace|labels|annotations|finalizers|ownerReferences|managedFields|uid|resourceVersion|generation|selfLink|creationTimestamp|deletion\w+)$/;

/** Where a Secret's values are when a field is misspelled or wrongly indented. A blocked plan is still shown whole. */
function strayPathsOf({ data: _data, ...secret }: KubeObject): Path[] {
  const outside = (fields: object, known: RegExp): string[] => Object.keys(fields).filter((name) => !known.test(name));
  return [
    ...outside(secret, PUBLIC_FIELDS).map((name) => [name]),
    ...outside(secret.metadata ?? {}, METADATA_FIELDS).map((name) => ['metadata', name]),
  ];
}

export function maskedValue(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => maskedValue(item) ?? null);
  if (!isJsonObject(value)) return value === undefined ? undefined : MASK;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, maskedValue(item)]));
}

export function masked(object: KubeObject, paths: Path[]): KubeObject {
  return paths.reduce((result, path) => withValueAt(result, path, maskedValue(valueAt(result, path))), object);
}

/** A live object, fit to be stored in a plan. */
export function maskedView(live: KubeObject, paths: Path[]): KubeObject {
  return masked(viewOf(live), [...paths, ...hiddenPathsOf(live)]);
}

/** What an object itself shows to be secret, whatever git says now. */
export function hiddenPathsOf(object: KubeObject): Path[] {
  return [...annotationsThatCopySecrets(object), ...markedPathsOf(object)];
}

export function withSecretMark(object: KubeObject, paths: Path[]): KubeObject {
  const unusual = paths.filter((path) => !isKind(object, Kinds.Secret) || path[0] !== 'data');
  return unusual.length > 0 ? withValueAt(object, SECRET_MARK, `v1 ${JSON.stringify(distinctPaths(unusual))}`) : object;
}

/** A mark that cannot be read hides everything. */
function markedPathsOf(object: KubeObject): Path[] {
  const mark = object.metadata?.annotations?.[SECRET_FIELDS];
  if (mark === undefined) return [];
  try {
    return (JSON.parse(mark.replace(/^v1 /, '')) as Path[]).map((path) => [...path]).filter((path) => path.length > 0);
  } catch {
    return Object.keys(object).flatMap((field) => (PUBLIC_FIELDS.test(field) ? [] : [[field]]));
  }
}

/** Tools keep copies and hashes of a Secret in its own annotations. */
function annotationsThatCopySecrets(object: KubeObject): Path[] {
  if (!isKind(object, Kinds.Secret) || !object.metadata.annotations) return [];
  const values = secretValuesOf(object).filter((value) => value.length >= 4);
  const copies = (text: string): boolean =>
    /\b(data|stringData)\\?"?:|\b[0-9a-f]{32,}\b/.test(text) || values.some((value) => text.includes(value));
  const copying = Object.entries(object.metadata.annotations).filter(([, text]) => copies(text));
  return copying.map(([key]) => ['metadata', 'annotations', key]);
}

export function mayHaveSecrets(object: KubeObject, declared: Path[] = []): boolean {
  return isKind(object, Kinds.Secret) || declared.length + markedPathsOf(object).length > 0;
}

/** The secret values of an object, those of a Secret both encoded and decoded. A setting such as `true` is none. */
export function secretValuesOf(object: KubeObject, declared: Path[] = []): string[] {
  const values = [...declared, ...markedPathsOf(object)].flatMap((path) => leavesOf(valueAt(object, path)));
  if (!isKind(object, Kinds.Secret)) return values;
  const encoded = leavesOf(object.data as Json);
  const decoded = Object.entries(isJsonObject(object.data) ? object.data : {}).flatMap(([key, value]) => {
    const text = Buffer.from(String(value), 'base64').toString();
    return mayBeSecret(key, text) ? text : [];
  });
  const written = Object.entries(isJsonObject(object.stringData) ? object.stringData : {});
  const settings = written.flatMap(([key, value]) =>
    typeof value === 'string' && !mayBeSecret(key, value) ? value : [],
  );
  const stray = strayPathsOf(object).flatMap((path) => leavesOf(valueAt(object, path)));
  return [...values, ...encoded, ...decoded, ...stray.filter((value) => !settings.includes(value))];
}

/** Whoever changes a value changes their entry in managedFields, so these show a change that a mask would hide. */
export function secretWritersOf(live: KubeObject, paths: Path[]): string {
  const roots = new Set(paths.map((path) => `f:${path[0]}`));
  const entries = (live.metadata.managedFields ?? []).filter(({ fieldsV1 = {} }) =>
    Object.keys(fieldsV1).some((root) => roots.has(root)),
  );
  return entries.map(({ manager, time }) => `${manager}@${time}`).join(',');
}

/**
 * One slow hash over all that a target's steps keep secret. The salt is the target's identity, not a random one,
 * because the same change must have the same digest before and after its merge.
 */
export function fingerprintOf(objects: Map<string, KubeObject>, identity: string): string {
  const content = createHash('sha256')
    .update(canonicalJson(Object.fromEntries(objects)))
    .digest();
  const salt = createHash('sha256').update(`gateplan secrets ${identity}`).digest();
  return `scrypt:${scryptSync(content, salt, 32, { N: 2 ** 15, maxmem: 64 * 2 ** 20 }).toString('hex')}`;
}
