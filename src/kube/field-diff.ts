import { isJsonObject, type Json, type JsonObject, jsonEqual, own } from './json.js';
import { childAt, type ItemKey, keyValueOf, type Path } from './path.js';
import { sameQuantity } from './quantity.js';

export interface FieldDiff {
  path: Path;
  before?: Json;
  after?: Json;
}

/** How the built-in kinds, and most others, identify list items. The first that fits every item wins. */
const LIST_KEYS = [['containerPort', 'protocol'], ['port', 'protocol'], ['mountPath'], ['name']];
/** Only under these is `2000m` the same as `2`. In a ConfigMap it is just text. */
const QUANTITY_FIELDS = new Set(['requests', 'limits', 'hard', 'capacity', 'sizeLimit', 'overhead']);

/** The fields that differ, down to leaves, keyed list items, or whole lists where items have no key. */
export function diffFields(before: unknown, after: unknown, path: Path = []): FieldDiff[] {
  if (jsonEqual(before, after)) return [];
  const children = childrenOf(before, after, path);
  if (!children?.length) return [{ path, before: before as Json, after: after as Json }];
  return children.flatMap((child) => diffFields(childAt(before, child), childAt(after, child), [...path, child]));
}

function childrenOf(before: unknown, after: unknown, path: Path): Path | undefined {
  const isListItem = typeof path.at(-1) === 'object';
  if (isListItem && (before === undefined || after === undefined)) return undefined;
  const sides = [before, after].filter((side) => side !== undefined);
  if (sides.every(isJsonObject)) return [...new Set(sides.flatMap(Object.keys))].sort();
  if (!sides.every(Array.isArray)) return undefined;

  const fields = keyFieldsOf(...sides);
  if (!fields) return undefined;
  const [first = [], second = []] = sides.map((list) => list.map((item) => JSON.stringify(itemKey(item, fields))));
  const shared = (keys: string[], others: string[]): string[] => keys.filter((key) => others.includes(key));
  // Order can matter, as among init containers, and only the whole list shows it.
  if (!jsonEqual(shared(first, second), shared(second, first))) return undefined;
  return [...new Set([...first, ...second])].map((key) => JSON.parse(key));
}

/** The fields that tell the items of these lists apart, if any do. */
export function keyFieldsOf(...lists: unknown[][]): string[] | undefined {
  const isScalar = (value: unknown): boolean => typeof value === 'string' || typeof value === 'number';
  const identifies = (fields: string[], list: unknown[]): boolean =>
    list.every((item) => isJsonObject(item) && fields.every((field) => isScalar(keyValueOf(item, field)))) &&
    new Set(list.map((item) => JSON.stringify(itemKey(item as JsonObject, fields)))).size === list.length;
  return LIST_KEYS.find((fields) => lists.every((list) => identifies(fields, list)));
}

export function itemKey(item: JsonObject, fields: string[]): ItemKey {
  return Object.fromEntries(fields.map((field) => [field, keyValueOf(item, field)])) as ItemKey;
}

/** Whether `actual` says all that `wanted` says, allowing for the server's defaults and spellings. */
export function covers(actual: unknown, wanted: unknown, path: Path = []): boolean {
  if (wanted === undefined || wanted === null) return true;
  if (Array.isArray(wanted)) {
    if (!Array.isArray(actual)) return wanted.length === 0 && (actual ?? undefined) === undefined;
    return actual.length === wanted.length && wanted.every((item, index) => covers(actual[index], item, path));
  }
  if (isJsonObject(wanted)) {
    const fields = actual ?? {};
    return (
      isJsonObject(fields) && Object.keys(wanted).every((key) => covers(own(fields, key), wanted[key], [...path, key]))
    );
  }
  if (actual === wanted) return true;
  // The server omits most fields that hold their zero value.
  if (actual === undefined) return !wanted && !isFreeForm(path);
  return (
    path.slice(-2).some((field) => QUANTITY_FIELDS.has(field as string)) &&
    !isFreeForm(path) &&
    sameQuantity(actual, wanted)
  );
}

/** The fields of `wanted` that `actual` does not cover. Keyed lists may have more items, in any order. */
export function uncoveredPaths(actual: unknown, wanted: unknown, path: Path = []): Path[] {
  if (covers(actual, wanted, path)) return [];
  const fields = Array.isArray(actual) && Array.isArray(wanted) ? keyFieldsOf(actual, wanted) : undefined;
  const items = fields && (wanted as JsonObject[]).map((item) => itemKey(item, fields));
  const children = isJsonObject(wanted) ? Object.keys(wanted) : items;
  if (!children) return [path];
  return children.flatMap((child) => uncoveredPaths(childAt(actual, child), childAt(wanted, child), [...path, child]));
}

function isFreeForm(path: Path): boolean {
  return ['data', 'binaryData', 'labels', 'annotations'].includes(path.at(-2) as string);
}

/** Applies a JSON merge patch (RFC 7386). */
export function mergePatched<T>(target: T, patch: Json | undefined): T {
  if (patch === undefined) return target;
  if (!isJsonObject(patch)) return patch as T;
  const base = isJsonObject(target) ? target : {};
  const patched = Object.entries(patch).map(([key, value]) => [key, mergePatched(own(base, key), value)]);
  const merged = Object.entries({ ...base, ...Object.fromEntries(patched) });
  return Object.fromEntries(merged.filter(([key]) => own(patch, key) !== null)) as T;
}

/** The JSON merge patch that turns `before` into `after`. */
export function mergePatchBetween(before: unknown, after: unknown): Json {
  if (!isJsonObject(before) || !isJsonObject(after)) return (after as Json) ?? null;
  const differing = Object.keys({ ...before, ...after }).filter((key) => !jsonEqual(own(before, key), own(after, key)));
  return Object.fromEntries(differing.map((key) => [key, mergePatchBetween(own(before, key), own(after, key))]));
}
