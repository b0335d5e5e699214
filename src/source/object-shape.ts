import { isJsonObject, type Json, type JsonObject } from '../kube/json.js';
import type { YamlPath } from './yaml/documents.js';

export interface FieldFault {
  path: YamlPath;
  message: string;
  next?: string | undefined;
}

/** Checks the fields that name and label an object. The API server judges the rest. */
export function shapeFaults(object: JsonObject): FieldFault[] {
  const faults = [...requiredText(object.apiVersion, ['apiVersion']), ...requiredText(object.kind, ['kind'])];
  const metadata = object.metadata ?? {};
  if (!isJsonObject(metadata)) return [...faults, notAMapping(metadata, ['metadata'])];

  if (!metadata.name && metadata.generateName) {
    faults.push({
      path: ['metadata', 'generateName'],
      message: 'The object has only metadata.generateName, so a later plan could not find it again.',
      next: 'Give it a metadata.name.',
    });
  } else {
    faults.push(...requiredText(metadata.name, ['metadata', 'name']));
  }
  return faults.concat(
    optionalText(metadata.namespace, ['metadata', 'namespace']),
    textMapping(metadata.labels, ['metadata', 'labels']),
    textMapping(metadata.annotations, ['metadata', 'annotations']),
  );
}

/** As in kubectl, a null field is no field, and a null label or annotation is an empty one. */
export function settleNulls(metadata: JsonObject): void {
  if (!metadata.namespace) delete metadata.namespace;
  for (const field of ['labels', 'annotations']) {
    const mapping = metadata[field];
    if (!isJsonObject(mapping)) delete metadata[field];
    else for (const key of Object.keys(mapping)) mapping[key] ??= '';
  }
}

function requiredText(value: Json | undefined, path: YamlPath): FieldFault[] {
  if ((value ?? '') !== '') return optionalText(value, path);
  return [
    { path, message: `The object has no ${path.join('.')}.`, next: 'Add it, or check its spelling and indentation.' },
  ];
}

function optionalText(value: Json | undefined, path: YamlPath): FieldFault[] {
  if (typeof (value ?? '') === 'string') return [];
  return [
    { path, message: `${path.join('.')} must be a string, but reads as ${describeType(value)}.`, next: 'Quote it.' },
  ];
}

function textMapping(value: Json | undefined, path: YamlPath): FieldFault[] {
  if (value === undefined || value === null) return [];
  if (!isJsonObject(value)) return [notAMapping(value, path)];
  return Object.keys(value).flatMap((key) =>
    typeof value[key] === 'string' ? [] : optionalText(value[key], [...path, key]),
  );
}

function notAMapping(value: Json, path: YamlPath): FieldFault {
  const message = `${path.join('.')} must be a mapping, but reads as ${describeType(value)}.`;
  return { path, message, next: 'Write it as indented "key: value" lines.' };
}

export function describeType(value: unknown): string {
  if (value === null) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return typeof value === 'bigint' ? 'a number' : `a ${typeof value}`;
}
