import { posix, win32 } from 'node:path';
import { isJsonObject, type Json } from '../kube/json.js';
import { GateplanError, type Problem } from '../kube/problem.js';
import type { Config } from './config.generated.js';
import type { ConfigFault } from './config-schema.js';
import { didYouMean } from './did-you-mean.js';
import { missing } from './list-files.js';
import { expressionFaults } from './profile-faults.js';
import { type SourceTree, unreadable } from './tree.js';
import { decodeText } from './yaml/decode.js';
import { parseDocuments, type YamlDocument } from './yaml/documents.js';

export type { Config, Source, Target } from './config.generated.js';

const VERSION = 1;
const CODE = 'invalid-config';

/** Throws all the file's faults at once. Source paths come back relative to the repository's root. */
export async function readConfig(tree: SourceTree, path: string): Promise<Config> {
  const { value, duplicates, originOf } = await readDocument(tree, path);
  if (isJsonObject(value) && typeof value.version === 'number' && value.version > VERSION) {
    throw new GateplanError({
      code: 'config-too-new',
      message: `The config has version ${value.version}, and this gateplan reads only version ${VERSION}.`,
      next: 'Upgrade gateplan.',
      origin: originOf(['version']),
    });
  }

  const { schemaFaults } = await import('./config-schema.js');
  const folder = posix.dirname(path);
  const targets = listAt(value, 'targets');
  const faults = [
    ...schemaFaults(value),
    ...nameFaults(targets),
    ...cycleFaults(targets),
    ...pathFaults(targets, folder),
    ...['profiles', 'healthCheckExprs'].flatMap((key) => expressionFaults(listAt(value, key), [key])),
  ];
  const problems: Problem[] = [
    ...faults.map(({ path, message, next }) => ({
      code: CODE,
      message,
      ...(next && { next }),
      origin: originOf(path),
    })),
    ...duplicates.map(({ path, origin }) => ({
      code: CODE,
      message: `The key "${path.at(-1)}" appears twice.`,
      next: 'Remove one, or start a new item with "- ".',
      origin,
    })),
  ];
  if (problems.length > 0)
    throw new GateplanError(problems.sort((a, b) => (a.origin?.line ?? 0) - (b.origin?.line ?? 0)));

  const config = value as unknown as Config;
  for (const source of config.targets.flatMap((target) => target.sources))
    source.path = resolvePath(folder, source.path);
  return config;
}

async function readDocument(tree: SourceTree, file: string): Promise<YamlDocument> {
  const found = await tree.find(file);
  if (!found) throw missing(tree, file, 'config-missing');
  if (found.type !== 'file') throw unreadable(file, 'it is a folder', 'Name the config file itself.');
  const documents = [...parseDocuments(decodeText(await found.read(), file), file)];
  const problems = documents.flatMap((document) => (document.type === 'fault' ? [document.problem] : []));
  if (problems.length > 0) throw new GateplanError(problems);
  const [first, second] = documents.filter((document) => document.type === 'document');
  if (first && !second) return first;
  throw new GateplanError({
    code: CODE,
    message: second ? 'The config has more than one document.' : 'The config is empty.',
    next: 'List all targets under one "targets" key.',
    origin: second?.originOf([]) ?? { file },
  });
}

// The checks below run beside the schema's, so they take the config as it comes, valid or not.

function listAt(value: Json | undefined, key: string): Json[] {
  return isJsonObject(value) && Array.isArray(value[key]) ? value[key] : [];
}

function textAt(value: Json, key: string): string {
  return isJsonObject(value) && typeof value[key] === 'string' ? value[key] : '';
}

function nameFaults(targets: Json[]): ConfigFault[] {
  const names = targets.map((target) => textAt(target, 'name'));
  const faults: ConfigFault[] = [];
  for (const [index, name] of names.entries()) {
    if (name && names.indexOf(name) < index) {
      faults.push({
        path: ['targets', index, 'name'],
        message: `Two targets are named "${name}".`,
        next: 'Rename one.',
      });
    }
    for (const [position, other] of listAt(targets[index], 'after').entries()) {
      if (typeof other !== 'string' || names.includes(other)) continue;
      const meant = didYouMean(other, names);
      faults.push({
        path: ['targets', index, 'after', position],
        message: `"after" names "${other}", which is not a target.`,
        next: meant ? `Did you mean "${meant}"?` : `The targets are: ${names.filter(Boolean).join(', ')}.`,
      });
    }
  }
  return faults;
}

function cycleFaults(targets: Json[]): ConfigFault[] {
  const names = targets.map((target) => textAt(target, 'name'));
  const faults: ConfigFault[] = [];
  const visited = new Set<number>();
  const visit = (index: number, trail: number[]): void => {
    if (trail.includes(index)) {
      const circle = [...trail.slice(trail.indexOf(index)), index].map((member) => names[member]).join(' -> ');
      const message = `Targets wait for each other: ${circle}.`;
      faults.push({ path: ['targets', index, 'after'], message, next: 'Remove one of these from "after".' });
    }
    if (index < 0 || visited.has(index)) return;
    visited.add(index);
    for (const other of listAt(targets[index], 'after')) {
      if (typeof other === 'string') visit(names.indexOf(other), [...trail, index]);
    }
  };
  for (const index of targets.keys()) visit(index, []);
  return faults;
}

function pathFaults(targets: Json[], folder: string): ConfigFault[] {
  return targets.flatMap((target, index) =>
    listAt(target, 'sources').flatMap((source, position) => {
      const written = textAt(source, 'path');
      if (!win32.isAbsolute(written) && resolvePath(folder, written).split('/')[0] !== '..') return [];
      return {
        path: ['targets', index, 'sources', position, 'path'],
        message: `The source ${written} is outside the repository.`,
        next: "Give a path inside it, relative to the config's folder.",
      };
    }),
  );
}

function resolvePath(folder: string, written: string): string {
  return posix.join(folder, written.replaceAll('\\', '/'), '.');
}
