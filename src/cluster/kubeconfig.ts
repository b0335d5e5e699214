import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { GateplanError } from '../base/problem.js';
import { isJsonObject, type JsonObject } from '../kube/json.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  /** Stands in for the whole of `process.env`, the home folder included. */
  env?: NodeJS.ProcessEnv;
}

/** A cluster, user or context, and the file that defines it. */
export interface KubeconfigEntry {
  file: string;
  fields: JsonObject;
}

export interface Kubeconfig {
  searched: string[];
  found: string[];
  currentContext?: string;
  clusters: Map<string, KubeconfigEntry>;
  users: Map<string, KubeconfigEntry>;
  contexts: Map<string, KubeconfigEntry>;
}

/** Merges as kubectl does: a missing file is skipped, and the first file to define a name defines all of it. */
export async function loadKubeconfig({ kubeconfig, env = process.env }: KubeconfigOptions): Promise<Kubeconfig> {
  const searched = searchPath(kubeconfig, env);
  const merged: Kubeconfig = { searched, found: [], clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const file of searched) {
    const content = await readIfPresent(file);
    if (content === undefined) continue;
    const fields = parse(file, content);
    merged.found.push(file);
    merged.currentContext ??= textField({ file, fields }, 'current-context');
    for (const section of ['cluster', 'user', 'context'] as const) {
      const known = merged[`${section}s`];
      for (const [name, entry] of entriesOf(file, fields, section)) if (!known.has(name)) known.set(name, entry);
    }
  }
  return merged;
}

function searchPath(explicit: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (explicit !== undefined) return explicit ? [resolve(explicit)] : [];
  if (env.KUBECONFIG) return env.KUBECONFIG.split(delimiter).flatMap((file) => (file ? [resolve(file)] : []));
  const home = env.HOME || env.USERPROFILE;
  return home ? [join(home, '.kube', 'config')] : [];
}

async function readIfPresent(file: string): Promise<string | undefined> {
  try {
    const bytes = await readFile(file);
    // PowerShell's `>` writes UTF-16.
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENAMETOOLONG') return undefined;
    throw brokenKubeconfig(file, `it cannot be read (${code})`);
  }
}

// The parser's own messages quote the text, which holds credentials, so only the position is passed on.
function parse(file: string, content: string): JsonObject {
  const document = parseDocument(content, { merge: true, uniqueKeys: false, logLevel: 'error' });
  const fault = document.errors.find((error) => error.code !== 'MULTIPLE_DOCS');
  if (fault) throw brokenKubeconfig(file, `it is not valid YAML (line ${fault.linePos?.[0].line ?? 1})`);
  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch {
    throw brokenKubeconfig(file, 'it has a YAML alias that cannot be resolved');
  }
  if (!isJsonObject(value)) throw brokenKubeconfig(file, 'it is not a YAML mapping (is it still base64-encoded?)');
  if (value.kind && value.kind !== 'Config') throw brokenKubeconfig(file, 'its kind is not Config');
  return value;
}

function entriesOf(file: string, document: JsonObject, section: string): Map<string, KubeconfigEntry> {
  const items = document[`${section}s`] ?? [];
  if (!Array.isArray(items)) throw brokenKubeconfig(file, `"${section}s" is not a list`);
  const entries = new Map<string, KubeconfigEntry>();
  for (const [index, item] of items.entries()) {
    const where = `entry ${index + 1} of "${section}s"`;
    const fields = isJsonObject(item) && (item[section] ?? {});
    if (!isJsonObject(item) || !isJsonObject(fields)) throw brokenKubeconfig(file, `${where} is not a mapping`);
    const name = textField({ file, fields: item }, 'name') ?? '';
    if (entries.has(name)) throw brokenKubeconfig(file, `${where} repeats an earlier name`);
    entries.set(name, { file, fields });
  }
  return entries;
}

export function textField({ file, fields }: KubeconfigEntry, key: string): string | undefined {
  const value = fields[key] ?? '';
  if (typeof value === 'object') throw brokenKubeconfig(file, `"${key}" is not a string`);
  return String(value) || undefined;
}

export function textsField({ file, fields }: KubeconfigEntry, key: string): string[] {
  const values = fields[key] ?? [];
  if (Array.isArray(values) && values.every((value) => typeof value !== 'object')) return values.map(String);
  throw brokenKubeconfig(file, `"${key}" is not a list of strings`);
}

export function mappingField({ file, fields }: KubeconfigEntry, key: string): KubeconfigEntry | undefined {
  const value = fields[key];
  if (value === undefined || value === null) return undefined;
  if (!isJsonObject(value)) throw brokenKubeconfig(file, `"${key}" is not a mapping`);
  return { file, fields: value };
}

export function flagField(entry: KubeconfigEntry, key: string): boolean {
  return /^(true|yes|on|y)$/i.test(textField(entry, key) ?? '');
}

/** A path, which is relative to the file that names it. */
export function pathField(entry: KubeconfigEntry, key: string): string | undefined {
  const path = textField(entry, key);
  return path && resolve(dirname(entry.file), path);
}

/** The bytes in `KEY-data`, or else in the file that `KEY` names. */
export async function bytesField(entry: KubeconfigEntry, key: string): Promise<Buffer | undefined> {
  const data = textField(entry, `${key}-data`);
  if (data) return Buffer.from(data, 'base64');
  const path = pathField(entry, key);
  if (!path) return undefined;
  return readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw brokenKubeconfig(entry.file, `the file that its "${key}" names cannot be read (${error.code})`);
  });
}

export function brokenKubeconfig(file: string, cause: string): GateplanError {
  return new GateplanError({
    code: 'bad-kubeconfig',
    message: `The kubeconfig ${file} cannot be used: ${cause}.`,
    next: "Correct the file, or get a fresh one from the cluster's provider.",
  });
}
