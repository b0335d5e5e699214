// The server cannot judge a custom resource before its CRD exists, so we do, by the CRD in git. The check errs
// towards accepting: what Go and JavaScript might read differently is left to the server, at the object's own step.

import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { distinct } from '../../base/grouping.js';
import { schemaOf } from '../../kube/crd-fields.js';
import { isJsonObject, type Json, type JsonObject, own, stringifyJson } from '../../kube/json.js';
import type { KubeObject } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';

const KEPT = ['minimum', 'maximum', 'minItems', 'maxItems', 'maxLength', 'minLength', 'maxProperties'];
const TYPES = ['object', 'array', 'string', 'integer', 'number', 'boolean'];
const EVERY_OBJECT_HAS = { apiVersion: true, kind: true, metadata: true };
const MOST_FAULTS = 5;

const ajv = new Ajv({ strict: false, allErrors: true, meta: false, validateSchema: false, code: { optimize: false } });
const compiled = new WeakMap<KubeObject, Map<string, ValidateFunction>>();

/** `peers` gives every manifest of this kind and version. No fault quotes a value. */
export function schemaFaultsOf(manifest: KubeObject, crd: KubeObject, peers: () => KubeObject[]): string[] {
  const name = manifest.apiVersion.replace(/.*\//, '');
  const byVersion = compiled.get(crd) ?? new Map<string, ValidateFunction>();
  compiled.set(crd, byVersion);
  if (!byVersion.has(name)) {
    byVersion.set(name, ajv.compile(translated(schemaOf(crd, name), peers() as Json[], true)));
  }
  const validate = byVersion.get(name) as ValidateFunction;
  // The server drops a null, and JSON Schema has no bigints.
  const plain = JSON.parse(stringifyJson(manifest), (_key, value) => value ?? undefined);
  return validate(plain) ? [] : (validate.errors ?? []).slice(0, MOST_FAULTS).map(describe);
}

/** Translates only the parts that the samples reach: a real CRD takes seconds to compile whole. */
function translated(schema: Json | undefined, samples: Json[], isRoot = false): JsonObject {
  if (!isJsonObject(schema) || samples.length === 0) return {};
  const { type, items, pattern } = schema;
  const result = Object.fromEntries(
    KEPT.filter((key) => typeof schema[key] === 'number').map((key) => [key, schema[key]]),
  );
  if (schema['x-kubernetes-int-or-string']) result.type = ['integer', 'string'];
  else if (TYPES.includes(type as string)) result.type = type;
  if (type === 'string' && Array.isArray(schema.enum) && schema.enum.length > 0) result.enum = schema.enum;
  if (typeof pattern === 'string' && meansTheSame(pattern)) result.pattern = pattern;
  if (type === 'array') result.items = translated(items, samples.filter(Array.isArray).flat());
  return type === 'object' ? { ...result, ...rulesForFields(schema, samples.filter(isJsonObject), isRoot) } : result;
}

function rulesForFields(schema: JsonObject, samples: JsonObject[], isRoot: boolean): JsonObject {
  const { properties, additionalProperties: others, required } = schema;
  const known = isJsonObject(properties) ? properties : {};
  const used = distinct(samples.flatMap(Object.keys)).filter((key) => Object.hasOwn(known, key));
  const samplesOf = (key: string): Json[] => samples.map((one) => own(one, key) ?? null);
  const fields = Object.fromEntries(used.map((key) => [key, translated(known[key], samplesOf(key))]));
  const isOpen = others === true || schema['x-kubernetes-preserve-unknown-fields'] === true;
  const isFilledIn = (key: Json): boolean =>
    (isRoot && key === 'status') ||
    ['default', 'nullable'].some((word) => valueAt(known, [String(key), word]) !== undefined);
  return {
    properties: { ...fields, ...((isRoot || schema['x-kubernetes-embedded-resource']) && EVERY_OBJECT_HAS) },
    additionalProperties: isJsonObject(others) ? translated(others, samples.flatMap(Object.values)) : isOpen,
    required: Array.isArray(required) ? required.filter((key) => !isFilledIn(key)) : [],
  };
}

function meansTheSame(pattern: string): boolean {
  try {
    // Go has POSIX classes, and never backtracks over a repeat within a repeat.
    return Boolean(new RegExp(pattern, 'u')) && !/\[:|[+*]\)[+*]/.test(pattern);
  } catch {
    return false;
  }
}

function describe({ instancePath, keyword, params, message }: ErrorObject): string {
  const at = (field?: string): string => [...instancePath.split('/').slice(1), ...(field ? [field] : [])].join('.');
  if (keyword === 'additionalProperties') return `${at(params.additionalProperty)} is not a field of its schema`;
  if (keyword === 'required') return `${at(params.missingProperty)} is required`;
  return keyword === 'enum' ? `${at()} must be one of ${params.allowedValues.join(', ')}` : `${at()} ${message}`;
}
