// A CRD's diff is mostly descriptions. What matters is which versions and fields come and go.
import { distinct } from '../base/grouping.js';
import { listOf } from '../base/wording.js';
import { schemaOf } from '../kube/crd-fields.js';
import { isJsonObject, type Json } from '../kube/json.js';
import type { KubeObject } from '../kube/object.js';
import { startsWith, valueAt } from '../kube/path.js';
import type { FieldChange } from '../plan/model.js';
import { listAt, textAt } from './highlights/gains.js';
import type { DiffLine } from './line-diff.js';
import type { Sides } from './sides.js';

const VERSIONS = ['spec', 'versions'];
const MOST_GAINED = 8;

/** Of a whole version, or within its schema. */
export function isOfSchema({ path }: FieldChange): boolean {
  return startsWith(path, VERSIONS) && (path.length <= 3 || path[3] === 'schema');
}

export function schemaLines({ before, after }: Sides, fields: FieldChange[]): DiffLine[] {
  // With no cluster, a version that only gains fields is absent from the earlier side.
  const edited = fields.flatMap(({ path: [, , key, within] }) =>
    typeof key === 'object' && within ? String(key.name) : [],
  );
  const [old, now] = [before, after].map((crd) => [...versionsOf(crd), ...edited]) as [string[], string[]];
  const lines = distinct([...old, ...now]).flatMap((version): DiffLine[] => {
    if (!now.includes(version)) return [{ type: 'removed', text: `version ${version}` }];
    if (!old.includes(version)) return [{ type: 'added', text: `version ${version}` }];
    const [had, has] = [before, after].map((crd) => fieldsOf(crd && schemaOf(crd, version), '')) as [Fields, Fields];
    const [lost, won] = [onlyIn(had, has), onlyIn(has, had)];
    const retyped = [...has].flatMap(([field, type]) =>
      (had.get(field) ?? type) === type ? [] : `${field} (${had.get(field)} → ${type})`,
    );
    const all: [DiffLine['type'], string[], string][] = [
      // A field that goes takes its data with it, so each is named.
      ['removed', lost, listOf(lost, lost.length)],
      ['added', won, listOf(won, MOST_GAINED)],
      ['remark', retyped, `another type for ${listOf(retyped, retyped.length)}`],
    ];
    return all.flatMap(([type, names, text]) => (names.length > 0 ? { type, text: `in ${version}: ${text}` } : []));
  });
  const heading: DiffLine = { type: 'field', text: 'versions and fields' };
  return [
    heading,
    ...(lines.length > 0
      ? lines
      : [{ type: 'remark' as const, text: 'none come or go; descriptions, defaults or rules change' }]),
  ];
}

function versionsOf(crd: KubeObject | undefined): string[] {
  return listAt(crd, ...VERSIONS).map((version) => textAt(version, 'name'));
}

/** The type of each field, by its path. */
type Fields = Map<string, string>;

function fieldsOf(schema: Json | undefined, at: string, found: Fields = new Map()): Fields {
  if (!isJsonObject(schema)) return found;
  const isAny = schema['x-kubernetes-int-or-string'] ?? schema['x-kubernetes-preserve-unknown-fields'];
  if (at && (schema.type ?? isAny)) found.set(at, String(schema.type ?? 'any'));
  const properties = valueAt(schema, ['properties']);
  for (const [name, child] of Object.entries(isJsonObject(properties) ? properties : {}))
    fieldsOf(child, at ? `${at}.${name}` : name, found);
  fieldsOf(schema.items, `${at}[]`, found);
  return fieldsOf(schema.additionalProperties, `${at}.*`, found);
}

/** Without those that lie within another of them. Parents come before their children. */
function onlyIn(fields: Fields, others: Fields): string[] {
  const topmost: string[] = [];
  for (const field of fields.keys()) {
    const isWithin = ['.', '['].some((mark) => field.startsWith(`${topmost.at(-1)}${mark}`));
    if (!others.has(field) && !isWithin) topmost.push(field);
  }
  return topmost;
}
