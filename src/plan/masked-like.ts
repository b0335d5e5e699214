// What a plan has masked in a live object is for the plan to say. An apply only has to mask the same.
import { isJsonObject, type Json } from '../kube/json.js';
import { childAt } from '../kube/path.js';
import { MASK } from './secrets.js';

const MASKS = /\(secret(?:-[\da-f]{8})?\)/;

/** `actual`, with each string that `shown` has masked, whole or in part, as `shown` has it. */
export function maskedLike<T>(actual: T, shown: unknown): T {
  if (typeof actual === 'string') return typeof shown === 'string' && isMaskOf(shown, actual) ? (shown as T) : actual;
  if (Array.isArray(actual) && Array.isArray(shown))
    return actual.map((item: Json, at) => {
      const twin =
        isJsonObject(item) && typeof item.name === 'string' ? childAt(shown, { name: item.name }) : undefined;
      const isOther = isJsonObject(item) && typeof item.name === 'string' && !MASKS.test(String(shown[at]?.name));
      return maskedLike(item, isOther ? twin : (twin ?? shown[at]));
    }) as T;
  if (!isJsonObject(actual) || !isJsonObject(shown)) return actual;
  return Object.fromEntries(
    Object.entries(actual).map(([key, field]) => [key, maskedLike(field, childAt(shown, key))]),
  ) as T;
}

function isMaskOf(shown: string, actual: string): boolean {
  if (shown === MASK) return true;
  const [first = '', ...rest] = shown.split(MASKS);
  const last = rest.pop();
  if (last === undefined || !actual.startsWith(first) || !actual.endsWith(last)) return false;
  let from = first.length;
  for (const text of rest) {
    const at = actual.indexOf(text, from);
    if (at === -1) return false;
    from = at + text.length;
  }
  return from <= actual.length - last.length;
}
