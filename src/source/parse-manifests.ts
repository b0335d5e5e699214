import { posix } from 'node:path';
import type { Code } from '../base/codes.js';
import { groupBy } from '../base/grouping.js';
import type { Manifest } from '../base/manifest.js';
import type { Origin, Problem } from '../base/problem.js';
import { hookOf } from '../kube/hooks.js';
import { isJsonObject, type Json, type JsonObject } from '../kube/json.js';
import { type KubeObject, type ObjectRef, refOf } from '../kube/object.js';
import { describeType, settleNulls, shapeFaults } from './object-shape.js';
import type { SourceTree } from './tree.js';
import { parseDocuments, type YamlDocument, type YamlPath } from './yaml/documents.js';

export interface ParsedManifests {
  manifests: Manifest[];
  errors: Problem[];
  warnings: Problem[];
}

const TELLING_FIELDS = /^(apiVersion|kind|metadata|spec)$/i;
/** Other tools' files, which may have a `kind` or an `apiVersion` of their own, or comments in JSON. */
const OTHER_TOOLS_FILES = /^(Chart\.yaml|values([.-].*)?\.ya?ml|[jt]sconfig(\..*)?\.json)$/;

/** The objects in the text of one file, or in what a renderer made of it. */
export function parseManifests(text: string, file: string): ParsedManifests {
  const result: ParsedManifests = { manifests: [], errors: [], warnings: [] };
  const knownName = OTHER_TOOLS_FILES.test(posix.basename(file));
  let meantAsManifest = false;
  for (const document of parseDocuments(text, file)) {
    if (document.type === 'fault') {
      result.errors.push(document.problem);
      meantAsManifest ||= !knownName || /apiVersion|metadata/.test(text);
    } else {
      collectDocument(document, result);
      meantAsManifest ||= resemblesManifest(document.value, knownName ? 2 : 1);
    }
  }
  if (meantAsManifest || result.errors.length === 0) return result;
  const message = 'Skipped: the file holds no Kubernetes object.';
  return { manifests: [], errors: [], warnings: [{ code: 'not-a-manifest', message, origin: { file } }] };
}

/** The same for a renderer's output, whose lines are not those of any file. */
export function parseRendered(text: string, file: string): ParsedManifests {
  // A renderer passes on the line ends of its templates, and YAML reads them all alike.
  const { manifests, errors, warnings } = parseManifests(text.replace(/\r\n?/g, '\n'), file);
  const placed = <T>(items: T[]): T[] => items.map((item) => ({ ...item, origin: { file } }));
  return { manifests: placed(manifests), errors: placed(errors), warnings: placed(warnings) };
}

/** Says where a reviewer finds each file of a tree that was put together from others. */
export function withPlaces({ manifests, errors, warnings }: ParsedManifests, { placeOf }: SourceTree): ParsedManifests {
  const placed = <T extends { origin?: Origin }>(items: T[]): T[] =>
    items.map((item) =>
      placeOf && item.origin ? { ...item, origin: { ...item.origin, file: placeOf(item.origin.file) } } : item,
    );
  return { manifests: placed(manifests), errors: placed(errors), warnings: placed(warnings) };
}

export function combine(parts: ParsedManifests[]): ParsedManifests {
  return {
    manifests: parts.flatMap((part) => part.manifests),
    errors: parts.flatMap((part) => part.errors),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

/** Errs towards yes, since the objects of a skipped file get deleted. Bare text is often what is left of a manifest. */
function resemblesManifest(value: Json, fieldsNeeded: number): boolean {
  const hasFields = (item: Json): boolean =>
    isJsonObject(item) && Object.keys(item).filter((key) => TELLING_FIELDS.test(key.trim())).length >= fieldsNeeded;
  if (Array.isArray(value)) return value.some(hasFields);
  return !isJsonObject(value) || hasFields(value) || (Array.isArray(value.items) && value.items.some(hasFields));
}

function collectDocument(document: YamlDocument, { manifests, errors, warnings }: ParsedManifests): void {
  const repeatedAt = byParent(document.duplicates);
  const fail = (code: Code, path: YamlPath, message: string, next: string | undefined, object?: ObjectRef): void => {
    errors.push({ code, message, next, ...(object && { object }), origin: document.originOf(path) });
  };

  function collect(value: Json, path: YamlPath): void {
    if (!isJsonObject(value)) {
      const next = 'Write each object as a mapping with apiVersion, kind and metadata, with "---" between objects.';
      fail('invalid-manifest', path, `Expected a Kubernetes object, but found ${describeType(value)}.`, next);
      return;
    }
    const [repeated] = repeatedAt.get(path.join('/')) ?? [];
    if (repeated) {
      repeatedAt.delete(path.join('/'));
      errors.push({
        code: 'duplicate-key',
        message: `The object has "${repeated.path.at(-1)}" twice, so the first would be lost.`,
        next: 'If these are two objects, put a "---" line between them.',
        origin: repeated.origin,
      });
      return;
    }
    if (isList(value)) collectItems(value, path);
    else collectObject(value, path);
  }

  function collectItems(list: JsonObject, path: YamlPath): void {
    const { items, apiVersion, kind } = list;
    if (items !== null && !Array.isArray(items)) {
      fail('invalid-manifest', [...path, 'items'], 'A List needs a list of items.', 'Start each item with "- ".');
      return;
    }
    for (const [index, item] of (items ?? []).entries()) {
      // The API server leaves the type out of the items of, say, a ConfigMapList.
      const untyped = isJsonObject(item) && !item.kind && !item.apiVersion;
      collect(untyped ? { ...item, apiVersion, kind: String(kind).replace(/List$/, '') } : item, [
        ...path,
        'items',
        index,
      ]);
    }
  }

  function collectObject(value: JsonObject, path: YamlPath): void {
    const unrendered = needsRendering(value);
    if (unrendered) {
      fail('needs-rendering', path, unrendered.message, unrendered.next);
      return;
    }
    nameHook(value);
    const faults = shapeFaults(value);
    for (const fault of faults) {
      fail('invalid-manifest', [...path, ...fault.path], fault.message, fault.next, refIfNamed(value));
    }
    if (faults.length > 0) return;
    settleNulls(value.metadata as JsonObject);
    manifests.push({ object: value as unknown as KubeObject, origin: document.originOf(path) });
  }

  collect(document.value, []);
  for (const { path, origin } of [...repeatedAt.values()].flat()) {
    const message = `The key "${path.at(-1)}" appears twice. The last one counts.`;
    warnings.push({ code: 'duplicate-key', message, next: 'Remove one of them.', origin });
  }
}

/** Duplicate keys, by the path of the mapping that has them. */
function byParent(duplicates: YamlDocument['duplicates']): Map<string, YamlDocument['duplicates']> {
  return groupBy(duplicates, ({ path }) => path.slice(0, -1).join('/'));
}

function isList({ kind, items }: JsonObject): boolean {
  return kind === 'List' || (typeof kind === 'string' && kind.endsWith('List') && items !== undefined);
}

/** A hook often has a generated name, to make it run again. We run hooks again without one. */
function nameHook({ metadata }: JsonObject): void {
  if (!isJsonObject(metadata) || metadata.name || typeof metadata.generateName !== 'string') return;
  if (!isJsonObject(metadata.annotations) || !hookOf({ metadata } as unknown as KubeObject)) return;
  metadata.name = metadata.generateName.replace(/[-.]+$/, '');
  delete metadata.generateName;
}

function needsRendering({ apiVersion, kind, sops }: JsonObject): { message: string; next: string } | undefined {
  if (typeof apiVersion === 'string' && apiVersion.startsWith('kustomize.config.k8s.io/')) {
    return {
      message: 'This is a kustomization, not an object.',
      next: 'Name the file kustomization.yaml, and its folder is rendered.',
    };
  }
  if (isJsonObject(sops) && sops.mac && kind !== 'SopsSecret') {
    return {
      message: 'The object is still encrypted with SOPS.',
      next: 'Keep it in a file of its own, or in a file of values for a chart.',
    };
  }
  return undefined;
}

function refIfNamed(value: JsonObject): ObjectRef | undefined {
  const { apiVersion, kind, metadata } = value;
  if (!isJsonObject(metadata)) return undefined;
  const named = [apiVersion, kind, metadata.name, metadata.namespace ?? ''].every((part) => typeof part === 'string');
  return named ? refOf(value as unknown as KubeObject) : undefined;
}
