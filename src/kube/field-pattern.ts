// Paths as people write them: `spec.containers[*].image` as a plan shows them, or JSON pointers as other tools have them.
import { itemKey, keyFieldsOf } from './field-diff.js';
import { isJsonObject, type Json, type JsonObject, own } from './json.js';
import type { Path } from './path.js';

/** Each part is a field's name, an item's key or position, or `*`. */
export type FieldPattern = string[];

const PART = /(?:^|\.)([\w*-]+)|\[("(?:[^"\\]|\\["\\])*")]|\[([^"\]]+)]/gy;

/** Undefined if the text is neither. */
export function parseFieldPattern(text: string): FieldPattern | undefined {
  if (text.startsWith('/')) {
    return text
      .slice(1)
      .split('/')
      .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
  }
  const matches = [...text.matchAll(PART)];
  if (!text || matches.map(([whole]) => whole).join('') !== text) return undefined;
  return matches.map(([, field, quoted, item]) => field ?? item ?? String(quoted).slice(1, -1).replace(/\\(.)/g, '$1'));
}

/** The paths in `value` that fit. Items that have no key cannot be told apart, so their whole list does. */
export function pathsMatching([part, ...rest]: FieldPattern, value: Json | undefined, path: Path = []): Path[] {
  if (value === undefined) return [];
  if (part === undefined) return [path];
  if (isJsonObject(value)) {
    const fields = part === '*' ? Object.keys(value) : [part];
    return fields.flatMap((field) => pathsMatching(rest, own(value, field), [...path, field]));
  }
  if (!Array.isArray(value)) return [];
  const keyFields = keyFieldsOf(value);
  if (!keyFields) return [path];
  return value.flatMap((item, index) => {
    const key = itemKey(item as JsonObject, keyFields);
    const fits = ['*', String(index), Object.values(key).join('/')].includes(part);
    return fits ? pathsMatching(rest, item, [...path, key]) : [];
  });
}
