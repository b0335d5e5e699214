import { distinct } from '../../base/grouping.js';
import { isJsonObject, type Json } from '../../kube/json.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, valueAt } from '../../kube/path.js';
import type { Sides } from '../sides.js';

/** What is true of the object afterwards, and was not before. */
export function gained({ before, after }: Sides, factsOf: (object: KubeObject) => string[]): string[] {
  const known = new Set(before ? factsOf(before) : []);
  return distinct(after ? factsOf(after) : []).filter((fact) => !known.has(fact));
}

/** A plan that no server has checked may hold anything where a list belongs. */
export function listAt(root: unknown, ...path: Path): Json[] {
  const list = valueAt(root, path);
  return Array.isArray(list) ? list : [];
}

export function textAt(root: unknown, ...path: Path): string {
  const value = valueAt(root, path);
  return isJsonObject(value) ? '' : String(value ?? '');
}
