import { isJsonObject, type Json, type JsonObject, jsonEqual, own } from './json.js';

/** Picks the list item that has these values, as in `{name: "api"}`. */
export type ItemKey = Record<string, string | number>;
/** The way to a field. List items go by key, not by position, so a path means the same in two versions of an object. */
export type Path = (string | ItemKey)[];

/** The server fills in a port's protocol, and keys ports by it. */
const KEY_DEFAULTS: JsonObject = { protocol: 'TCP' };

export function keyValueOf(item: JsonObject, field: string): Json | undefined {
  // A claim template keeps its name in its metadata.
  const nested = field === 'name' && isJsonObject(item.metadata) ? item.metadata.name : undefined;
  return own(item, field) ?? nested ?? own(KEY_DEFAULTS, field);
}

export function hasKey(item: unknown, key: JsonObject): boolean {
  return isJsonObject(item) && Object.keys(key).every((field) => jsonEqual(keyValueOf(item, field), key[field]));
}

export function childAt(value: unknown, segment: string | ItemKey): Json | undefined {
  if (typeof segment === 'string') return isJsonObject(value) ? own(value, segment) : undefined;
  return Array.isArray(value) ? value.find((item) => hasKey(item, segment)) : undefined;
}

export function valueAt(value: unknown, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(childAt, value as Json);
}

/** A copy with one field set, or removed if `value` is undefined. It shares whatever it does not change. */
export function withValueAt<T>(root: T, path: Path, value: Json | undefined): T {
  const [segment, ...rest] = path;
  if (segment === undefined) return value as T;
  const previous = childAt(root, segment);
  if (previous === undefined && value === undefined) return root;
  const child = withValueAt(previous, rest, value);
  if (typeof segment === 'string') {
    const copy: JsonObject = { ...(isJsonObject(root) ? root : {}), [segment]: child };
    if (child === undefined) delete copy[segment];
    return copy as T;
  }
  const items: unknown[] = Array.isArray(root) ? root : [];
  if (previous === undefined) return [...items, isJsonObject(child) ? { ...segment, ...child } : child] as T;
  return items.map((item) => (item === previous ? child : item)).filter((item) => item !== undefined) as T;
}

/** A copy of `target` with the values that `source` has at these paths. Where it has none, the target keeps its own. */
export function withValuesFrom<T>(target: T, source: unknown, paths: Path[]): T {
  return paths.reduce((result, path) => {
    const value = valueAt(source, path);
    return value === undefined ? result : withValueAt(result, path, value);
  }, target);
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.length <= path.length && prefix.every((segment, index) => jsonEqual(segment, path[index]));
}

export function overlaps(left: Path, right: Path): boolean {
  return startsWith(left, right) || startsWith(right, left);
}

/** `spec.containers[api].image`, or `metadata.labels["app.kubernetes.io/name"]`. */
export function describePath(path: Path): string {
  const spell = (segment: string | ItemKey): string => {
    if (typeof segment !== 'string') return `[${Object.values(segment).join('/')}]`;
    return /^[\w-]+$/.test(segment) ? `.${segment}` : `[${JSON.stringify(segment)}]`;
  };
  return path.map(spell).join('').replace(/^\./, '');
}

export function distinctPaths(paths: Path[]): Path[] {
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}
