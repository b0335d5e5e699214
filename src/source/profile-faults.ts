import { isPattern } from '../base/pattern.js';
import { celFault } from '../gates/cel.js';
import { isJsonObject, type Json } from '../kube/json.js';
import type { FieldFault } from './object-shape.js';
import type { YamlPath } from './yaml/documents.js';

const CONDITIONS = ['ready', 'when', 'destroysData', 'current', 'inProgress', 'failed', 'downtime'];
const TEXTS = ['progress', 'why', 'meanwhile', 'how', 'refusesDelete'];
const VALUES = [...TEXTS, 'pods', 'jobs', 'claims', 'statefulSets', 'labels', 'grownBy', 'before', 'seen'];

/** Every expression under `value` that is not valid CEL, with its place. */
export function expressionFaults(value: Json | undefined, path: YamlPath): FieldFault[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => expressionFaults(item, [...path, index]));
  if (isJsonObject(value))
    return Object.entries(value).flatMap(([key, child]) => expressionFaults(child, [...path, key]));
  const field = String(path.at(-1));
  if (typeof value === 'string' && (field === 'image' || path.at(-2) === 'fields'))
    return isPattern(value) ? [] : [{ path, message: `"${value}" is not a valid regular expression.` }];
  if (typeof value !== 'string' || ![...CONDITIONS, ...VALUES].includes(field)) return [];
  const fault = celFault(value, CONDITIONS.includes(field));
  const next = TEXTS.includes(field) ? `Plain text needs quotes of its own: "'like this'"` : undefined;
  return fault ? [{ path, message: `"${field}" is not a valid CEL expression: ${fault}.`, next }] : [];
}
