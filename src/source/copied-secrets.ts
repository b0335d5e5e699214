// A password that a Secret has is just as secret where a ConfigMap, a variable or an argument repeats it.
import type { Manifest } from '../base/manifest.js';
import { isJsonObject, type Json } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { type Path, startsWith } from '../kube/path.js';
import { isOrdinaryWord, passwordsIn, STRUCTURE } from '../plan/secret-parts.js';
import { Redactor } from '../report/redaction.js';

const SHORTEST = 8;

export function withCopiedSecrets(manifests: Manifest[]): Manifest[] {
  const passwords = manifests
    .flatMap(({ object }) => (isKind(object, Kinds.Secret) ? passwordsOf(object) : []))
    .filter((password) => password.length >= SHORTEST && !isOrdinaryWord(password));
  if (passwords.length === 0) return manifests;
  const redactor = new Redactor();
  redactor.learn(() => passwords);
  // Most values are the same in many objects.
  const verdicts = new Map<string, boolean>();
  const hasPassword = (text: string): boolean => {
    if (text.length < SHORTEST) return false;
    if (!verdicts.has(text)) verdicts.set(text, redactor.text(text) !== text);
    return verdicts.get(text) === true;
  };
  return manifests.map((manifest) => {
    const { object, secretPaths = [], unstablePaths = [] } = manifest;
    if (isKind(object, Kinds.Secret, Kinds.Crd) || !hasText(object as Json, hasPassword)) return manifest;
    const copies = pathsTo(hasPassword, object as Json, []).filter(
      (path) => ![...secretPaths, ...unstablePaths].some((known) => startsWith(path, known)),
    );
    return copies.length > 0
      ? { ...manifest, secretPaths: [...secretPaths, ...copies], copiedPaths: copies }
      : manifest;
  });
}

function passwordsOf({ data, stringData }: KubeObject): string[] {
  const entriesOf = (map: unknown): [string, Json | undefined][] => (isJsonObject(map) ? Object.entries(map) : []);
  return [
    ...entriesOf(data).flatMap(([key, value]) => passwordsIn(Buffer.from(String(value), 'base64').toString(), key)),
    ...entriesOf(stringData).flatMap(([key, value]) => passwordsIn(String(value), key)),
  ];
}

/** Far quicker than finding out where. */
function hasText(value: Json | undefined, matches: (text: string) => boolean): boolean {
  if (typeof value === 'string') return matches(value);
  return typeof value === 'object' && value !== null && Object.values(value).some((child) => hasText(child, matches));
}

/** An item with no name cannot be pointed at, so its whole list counts. */
export function pathsTo(matches: (text: string) => boolean, value: Json | undefined, path: Path): Path[] {
  if (typeof value === 'string') return matches(value) ? [path] : [];
  if (isJsonObject(value)) {
    const isData = path.length === 1 && path[0] === 'data';
    const fields = Object.entries(value).filter(([key]) => isData || !STRUCTURE.test(key));
    return fields.flatMap(([key, field]) => pathsTo(matches, field, [...path, key]));
  }
  if (!Array.isArray(value)) return [];
  const names = value.flatMap((item) => (isJsonObject(item) && typeof item.name === 'string' ? item.name : []));
  if (new Set(names).size < value.length)
    return value.some((item) => pathsTo(matches, item, path).length > 0) ? [path] : [];
  return names.flatMap((name, at) => pathsTo(matches, value[at], [...path, { name }]));
}
