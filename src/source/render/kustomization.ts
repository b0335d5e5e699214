// Copies a kustomization into the sandbox, with all that it refers to. Each reference is checked on the way, and the
// kustomization is written anew from what was checked.

import { posix, win32 } from 'node:path';
import type { Code } from '../../base/codes.js';
import { GateplanError } from '../../base/problem.js';
import { isJsonObject, type Json, type JsonObject, leavesOf, stringifyJson } from '../../kube/json.js';
import { kustomizationIn, missing } from '../list-files.js';
import type { Reading } from '../reading.js';
import type { FileNode, FolderNode, FoundNode } from '../tree.js';
import { decodeText } from '../yaml/decode.js';
import { readSingleDocument, valuesIn } from '../yaml/documents.js';
import { inflateCharts } from './inflated-charts.js';
import { REMOTE, unpinned, withRemoteBase } from './remote-base.js';
import type { Sandbox } from './sandbox.js';
import { decrypt, refuseSealed } from './sops.js';

const INCLUDES = ['resources', 'bases', 'components'];
const PLUGINS = ['generators', 'transformers', 'validators'];

/** Go matches field names whatever their case. */
function fieldsNamed(value: Json | undefined, ...names: string[]): Json[] {
  return [value ?? []].flat().flatMap((item) => {
    const fields = isJsonObject(item) ? Object.entries(item) : [];
    return fields.flatMap(([key, field]) =>
      names.includes(key.normalize('NFKC').toLowerCase()) ? [field ?? null] : [],
    );
  });
}

const textsOf = (values: Json[]): string[] => values.flat().filter((value) => typeof value === 'string');

function inputsOf(generators: Json[]): string[] {
  const files = textsOf(fieldsNamed(generators.flat(), 'files')).map((entry) => entry.slice(entry.indexOf('=') + 1));
  return [...files, ...textsOf(fieldsNamed(generators.flat(), 'envs', 'env'))];
}

export class KustomizationCopier {
  readonly folders = new Set<string>();
  /** The text of each resource file, to find lines in. */
  readonly texts = new Map<string, string>();
  /** By each file that holds a chart's output: the kustomization that names the chart. */
  readonly madeBy = new Map<string, string>();
  /** The resource files for which SOPS had no key. */
  readonly sealed = new Set<string>();
  /** The values that go into generated Secrets. */
  readonly secretInputs: string[] = [];
  /** Whether a file lies outside its kustomization's folder, which kustomize allows only when told to. */
  reachesOut = false;
  /** A plugin's settings can be computed, so the files that it names cannot all be checked here. */
  hasPlugins = false;

  constructor(private readonly sandbox: Sandbox) {}

  /** `given` takes the place of the folder's own. Returns the kustomization as it was written. */
  async copy(folder: FoundNode & FolderNode, given?: JsonObject): Promise<JsonObject> {
    const file = await kustomizationFileOf(folder);
    this.folders.add(folder.realPath);
    const { helmCharts, helmGlobals, ...value } = given ?? (await readKustomization(this.sandbox.reading, file));
    if (fieldsNamed(value, 'helmcharts', 'helmchartinflationgenerator').flat().length > 0)
      throw fault(
        file,
        'The kustomization would run Helm by a field that gateplan does not read.',
        'List its charts under "helmCharts".',
      );

    for (const entries of fieldsNamed(value, ...INCLUDES, ...PLUGINS).filter(Array.isArray)) {
      const isPlugin = fieldsNamed(value, ...PLUGINS).includes(entries);
      this.hasPlugins ||= isPlugin && entries.length > 0;
      for (const [index, entry] of entries.entries())
        if (typeof entry === 'string') entries[index] = await this.include(file, entry, isPlugin);
    }
    await this.copyNamedFiles(file, value);

    const charts = await inflateCharts(this.sandbox, file, { ...value, helmCharts, helmGlobals });
    for (const chart of charts) this.madeBy.set(posix.join(folder.realPath, chart), file);
    if (charts.length > 0) value.resources = [...[value.resources ?? []].flat(), ...charts];
    this.sandbox.write(file, stringifyJson(value));
    return value;
  }

  /** Returns the entry as the sandbox needs it: a link to a folder becomes the way to the folder itself. */
  private async include(file: string, entry: string, isPlugin: boolean): Promise<string> {
    if (REMOTE.test(entry)) {
      const { tree, path } = await withRemoteBase(this.sandbox.reading, entry).catch((error) => {
        throw placedAt(file, error);
      });
      this.sandbox.reading = { ...this.sandbox.reading, tree };
      const within = posix.relative(posix.dirname(file), path);
      return this.include(file, within, isPlugin);
    }
    const path = this.resolve(file, entry);
    const found = isPlugin && isInline(entry) ? undefined : await this.find(file, entry);
    if (found?.type === 'folder') {
      if (!this.folders.has(found.realPath)) await this.copy(found);
      return posix.relative(posix.dirname(file), found.realPath) || '.';
    }
    const text = found ? await this.copyFile(file, path, found, 'manifest', !isPlugin) : entry;
    if (isPlugin) await this.copyPluginFiles(file, valuesIn(text, path));
    return entry;
  }

  private async copyNamedFiles(file: string, value: JsonObject): Promise<void> {
    const holders = fieldsNamed(value, 'patches', 'patchesjson6902', 'replacements', 'openapi').flat();
    const listed = fieldsNamed(value, 'crds', 'configurations', 'patchesstrategicmerge', 'patches');
    const secrets = fieldsNamed(value, 'secretgenerator');
    this.secretInputs.push(...textsOf(fieldsNamed(secrets.flat(), 'literals')));
    const named = [
      ...textsOf([...listed, ...fieldsNamed(holders, 'path')]).map((entry) => [entry, 'manifest'] as const),
      ...inputsOf(fieldsNamed(value, 'configmapgenerator')).map((entry) => [entry, 'data'] as const),
      ...inputsOf(secrets).map((entry) => [entry, 'secret'] as const),
    ];
    for (const [entry, use] of named) {
      const path = this.resolve(file, entry);
      const found = isInline(entry) ? undefined : await this.find(file, entry);
      if (found?.type === 'file') await this.copyFile(file, path, found, use);
    }
  }

  private async copyPluginFiles(file: string, settings: Json[]): Promise<void> {
    const holders = [...settings, ...fieldsNamed(settings, 'replacements').flat()];
    for (const entry of [...inputsOf(settings), ...textsOf(fieldsNamed(holders, 'path', 'paths', 'targetfilepath'))]) {
      const path = this.resolve(file, entry);
      const found = await this.sandbox.reading.tree.find(path);
      if (found?.type === 'file') await this.copyFile(file, path, found, 'secret');
    }
  }

  /** A ConfigMap's data is never decrypted: it would lie in the cluster as plain text. */
  private async copyFile(
    file: string,
    path: string,
    found: FileNode,
    use: 'manifest' | 'secret' | 'data',
    isWhole = false,
  ): Promise<string> {
    const { reading } = this.sandbox;
    reading.paths.add(path);
    this.reachesOut ||= posix.relative(posix.dirname(file), path).startsWith('../');
    const bytes = await found.read();
    const text = use === 'manifest' ? decodeText(bytes, path) : bytes.toString();
    const decrypted = use === 'data' ? undefined : await decrypt(reading, path, text);
    if (decrypted?.isSealed) await this.takeSealed(path, use === 'manifest' && isWhole);
    if (decrypted) this.sandbox.writeVariants(path, decrypted);
    else this.sandbox.write(path, use === 'manifest' ? text : bytes);
    if (use === 'manifest') this.texts.set(path, text);
    if (use === 'secret') this.secretInputs.push(text);
    return text;
  }

  /** A whole object can take its values from the cluster. A patch or a generator's input cannot. */
  private async takeSealed(path: string, isWhole: boolean): Promise<void> {
    if (isWhole) this.sealed.add(path);
    else await refuseSealed(this.sandbox.reading, path);
  }

  /** All values that a failing kustomize must not repeat. */
  sensitiveValues(): string[] {
    const secrets = [...this.texts].flatMap(([path, text]) => (text.includes('Secret') ? valuesIn(text, path) : []));
    const settings = this.secretInputs.flatMap((text) => [text, ...text.split(/[\n=]/)]);
    return [...settings, ...leavesOf(fieldsNamed(secrets, 'data', 'stringdata')), ...this.sandbox.reading.secrets];
  }

  private resolve(file: string, entry: string): string {
    if (REMOTE.test(entry)) throw placedAt(file, unpinned(entry));
    const path = posix.join(posix.dirname(file), entry);
    if (!win32.isAbsolute(entry) && path.split('/')[0] !== '..') return path;
    const message = `The kustomization names ${isInline(entry) ? 'a file' : entry} outside the repository.`;
    throw fault(
      file,
      message,
      'Keep the file in the repository, and name it by a relative path.',
      'outside-repository',
    );
  }

  private async find(file: string, entry: string): Promise<FoundNode> {
    const { tree } = this.sandbox.reading;
    const path = this.resolve(file, entry);
    const found = await tree.find(path);
    if (found) return found;
    throw placedAt(file, missing(tree, path));
  }
}

export async function kustomizationFileOf(folder: FoundNode & FolderNode): Promise<string> {
  return posix.join(folder.realPath, (await kustomizationIn(folder)) ?? 'kustomization.yaml');
}

export async function readKustomization({ tree, paths }: Reading, file: string): Promise<JsonObject> {
  const found = await tree.find(file);
  if (found?.type !== 'file') throw missing(tree, file);
  paths.add(file);
  const { value } = readSingleDocument(decodeText(await found.read(), file), file) ?? {};
  if (isJsonObject(value)) return value;
  throw fault(file, 'The kustomization is empty, or is not a mapping.', 'List its resources.');
}

function placedAt(file: string, error: unknown): unknown {
  if (!(error instanceof GateplanError)) return error;
  return new GateplanError(
    error.problems.map((problem) => ({ ...problem, origin: { file } })),
    error.exitCode,
  );
}

/** Patches and plugins' settings may stand in the place of their file's name. */
function isInline(entry: string): boolean {
  return /\n|^\s*[{[]/.test(entry);
}

function fault(file: string, message: string, next: string, code: Code = 'invalid-kustomization'): GateplanError {
  return new GateplanError({ code, message, next, origin: { file } });
}
