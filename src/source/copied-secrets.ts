// A password that a Secret has is just as secret where a ConfigMap, a variable or an argument repeats it, or its hash.
import type { Manifest } from '../base/manifest.js';
import { isJsonObject, type Json, leavesOf } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { type Path, startsWith } from '../kube/path.js';
import { digestMaskFor } from '../plan/secret-digests.js';
import { isOrdinaryWord, passwordsIn, STRUCTURE } from '../plan/secret-parts.js';
import { Redactor } from '../report/redaction.js';

const SHORTEST = 8;

export function withCopiedSecrets(manifests: Manifest[]): Manifest[] {
  const all = manifests.flatMap(({ object }) => (isKind(object, Kinds.Secret) ? passwordsOf(object) : []));
  if (all.length === 0) return manifests;
  const redactor = new Redactor();
  redactor.learn(() => all.filter((password) => password.length >= SHORTEST && !isOrdinaryWord(password)));
  const hasDigest = changedBy(digestMaskFor(all));
  const isCopy = changedBy(redactor.text);
  const hasPassword = (text: string): boolean => (text.length >= SHORTEST && isCopy(text)) || hasDigest(text);
  let selected: Set<string> | undefined;
  // Gates find pods by the labels that a selector names.
  const isFreeDigest = (text: string): boolean => {
    if (!hasDigest(text)) return false;
    selected ??= new Set(manifests.flatMap(({ object }) => selectedIn(object as Json)));
    return !selected.has(text);
  };
  return manifests.map((manifest) => {
    const { object, secretPaths = [], unstablePaths = [] } = manifest;
    const [searched, matches] = isKind(object, Kinds.Secret)
      ? [{ metadata: object.metadata as unknown as Json }, hasDigest]
      : [object as Json, hasPassword];
    if (isKind(object, Kinds.Crd) || !hasText(searched, matches)) return manifest;
    const copies = [...pathsTo(matches, searched, []), ...labelsWith(isFreeDigest, searched, [])].filter(
      (path) => ![...secretPaths, ...unstablePaths].some((known) => startsWith(path, known)),
    );
    return copies.length > 0
      ? { ...manifest, secretPaths: [...secretPaths, ...copies], copiedPaths: copies }
      : manifest;
  });
}

/** Most values are the same in many objects. */
function changedBy(mask: (text: string) => string): (text: string) => boolean {
  const verdicts = new Map<string, boolean>();
  return (text) => {
    if (!verdicts.has(text)) verdicts.set(text, mask(text) !== text);
    return verdicts.get(text) === true;
  };
}

function selectedIn(value: Json | undefined): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    /selector$/i.test(key) ? leavesOf(field) : selectedIn(field),
  );
}

function labelsWith(matches: (text: string) => boolean, value: Json | undefined, path: Path): Path[] {
  const isLabels = /^(podL|l)abels$/.test(String(path.at(-1)));
  return Object.entries(isJsonObject(value) ? value : {}).flatMap(([key, field]) =>
    isLabels && typeof field === 'string' && matches(field)
      ? [[...path, key]]
      : labelsWith(matches, field, [...path, key]),
  );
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
