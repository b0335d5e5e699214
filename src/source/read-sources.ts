import { posix } from 'node:path';
import type { Source } from './config.generated.js';
import { LIMITS } from './limits.js';
import { type Listed, listFiles, problemsOf } from './list-files.js';
import { type ParsedManifests, parseManifests } from './parse-manifests.js';
import type { SourceTree } from './tree.js';
import { decodeText } from './yaml/decode.js';

export interface SourceContents extends ParsedManifests {
  /** The paths of sources that were read without a fault, and hold no object. */
  emptySources: string[];
}

const FILES_AT_ONCE = 256;

/** Reports every fault of every file. With any error, `manifests` is incomplete and nothing may be pruned by it. */
export async function readSources(tree: SourceTree, sources: Source[]): Promise<SourceContents> {
  const parts: ParsedManifests[] = [];
  const emptySources: string[] = [];
  let objects = 0;
  for (const source of sources) {
    let empty = true;
    for await (const part of readPath(tree, posix.normalize(source.path))) {
      parts.push(part);
      empty &&= part.manifests.length + part.errors.length === 0;
      objects += part.manifests.length;
      if (objects > LIMITS.objects) return { ...combine([...parts, tooManyObjects(source)]), emptySources };
    }
    if (empty) emptySources.push(source.path);
  }
  return { ...combine(parts), emptySources };
}

async function* readPath(tree: SourceTree, path: string): AsyncGenerator<ParsedManifests> {
  const listed = await listFiles(tree, path);
  for (let start = 0; start < listed.length; start += FILES_AT_ONCE) {
    yield* await Promise.all(listed.slice(start, start + FILES_AT_ONCE).map(readListed));
  }
}

async function readListed(listed: Listed): Promise<ParsedManifests> {
  if ('problems' in listed) return { manifests: [], errors: listed.problems, warnings: [] };
  try {
    return parseManifests(decodeText(await listed.file.read(), listed.path), listed.path);
  } catch (error) {
    return { manifests: [], errors: problemsOf(error), warnings: [] };
  }
}

function combine(parts: ParsedManifests[]): ParsedManifests {
  return {
    manifests: parts.flatMap((part) => part.manifests),
    errors: parts.flatMap((part) => part.errors),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

function tooManyObjects({ path }: Source): ParsedManifests {
  const message = `The sources hold more than ${LIMITS.objects.toLocaleString('en')} objects.`;
  const problem = { code: 'source-limit', message, next: 'Split them into several targets.', origin: { file: path } };
  return { manifests: [], errors: [problem], warnings: [] };
}
