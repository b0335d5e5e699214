// Gathers a chart with its dependencies, each at a pinned version.

import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import type { Code } from '../../base/codes.js';
import type { HelmSource } from '../../base/config.generated.js';
import { GateplanError } from '../../base/problem.js';
import { isJsonObject, type JsonObject } from '../../kube/json.js';
import { pin, withoutLogin } from '../downloads.js';
import { type Files, hashOfFiles, readFolder } from '../files.js';
import { missing } from '../list-files.js';
import type { Reading } from '../reading.js';
import { decodeText } from '../yaml/decode.js';
import { readSingleDocument } from '../yaml/documents.js';
import { renderFailure } from './failure.js';
import { type Helm, helmIn } from './helm-program.js';
import { inSandbox, type Sandbox } from './sandbox.js';
import { type Traits, traitsOf } from './templates.js';

export type ChartSource = Pick<HelmSource, 'chart' | 'repo' | 'version' | 'plainHttp'>;

interface ChartWork {
  sandbox: Sandbox;
  helm: Helm;
  source: ChartSource;
}

export interface Chart {
  /** The chart's files, all in CHART_FOLDER. */
  files: Files;
  traits: Traits;
  version: string;
  /** The digest of the OCI manifest, if the chart is from a registry. */
  digest?: string;
}

export const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;
export const CHART_FOLDER = 'chart';

export function labelOf({ chart, version }: ChartSource): string {
  return version ? `${chart}@${version}` : chart;
}

export function gatherChart(reading: Reading, source: ChartSource): Promise<Chart> {
  const { chart, repo, version } = source;
  return inSandbox(reading, labelOf(source), async (sandbox) => {
    const work = { sandbox, helm: helmIn(sandbox, labelOf(source)), source };
    const pulled =
      version === undefined
        ? undefined
        : await pull(work, { name: chart, repository: repo, version }, chart, 'unpacked');
    if (pulled) sandbox.writeAll(pulled.files, CHART_FOLDER);
    else await copyChart(work, chart, CHART_FOLDER, []);
    const { files } = sandbox;
    const own = pulled?.version ?? versionIn(files.get(`${CHART_FOLDER}/Chart.yaml`), chart);
    return { files, traits: traitsOf(files), version: own, digest: pulled?.digest };
  });
}

async function copyChart(work: ChartWork, path: string, to: string, parents: string[]): Promise<void> {
  const { sandbox } = work;
  const { tree } = sandbox.reading;
  const file = posix.join(path, 'Chart.yaml');
  const folder = await tree.find(path);
  if (folder?.type !== 'folder' || !(await tree.find(file))) {
    const next =
      parents.length === 0 && !folder
        ? 'Check the path. For a chart from a repository, give its "version".'
        : undefined;
    throw new GateplanError(
      missing(tree, file).problems.map((problem) => ({ ...problem, next: next ?? problem.next })),
    );
  }
  if (parents.includes(folder.realPath)) throw fault(file, 'The chart depends on itself.', 'Remove that dependency.');
  const rules = await tree.find(posix.join(path, '.helmignore'));
  const ignored = ignore().add(rules?.type === 'file' ? String(await rules.read()) : '');
  await sandbox.copyFolder(folder, to, (copy) => isLeftOut(posix.relative(to, copy), ignored));
  const copied = filesUnder(to, sandbox.files);
  refuseOutsideSchemas(copied, path);

  const listIn = (...names: string[]): JsonObject[] =>
    names.flatMap((name) => dependenciesIn(copied.get(name), posix.join(path, name)));
  const locked = listIn('Chart.lock', 'requirements.lock');
  const vendored = [...filesUnder('charts', copied).keys()].map((one) => one.replace(/\/.*/s, ''));
  const dependencies = listIn('Chart.yaml', 'requirements.yaml');
  for (const dependency of dependencies) {
    const [name, repository, asked] = ['name', 'repository', 'version'].map((key) => String(dependency[key] ?? ''));
    const isAtHand = (entry: string): boolean => entry === name || entry.replace(/-v?\d+\.\d+.*\.tgz$/, '') === name;
    if (!name || !repository || !asked || vendored.some(isAtHand)) continue;
    if (!/^\w[\w.-]*$/.test(name)) throw fault(file, 'A dependency has no valid name.', 'Correct it.');
    // One chart may be listed under several aliases, each with its own version, and is then locked in that order.
    const isNamesake = (one: JsonObject): boolean => one.name === name;
    const turn = dependencies.filter(isNamesake).indexOf(dependency);
    if (repository.startsWith('file://')) {
      if (dependencies.find((one) => isNamesake(one) && one.repository === repository) !== dependency) continue;
      await copyChart(
        work,
        posix.join(folder.realPath, repository.slice(7)),
        `${to}/charts/${name}${turn ? `-${turn}` : ''}`,
        [...parents, folder.realPath],
      );
      continue;
    }
    const version = EXACT_VERSION.test(asked) ? asked : String(locked.filter(isNamesake)[turn]?.version ?? asked);
    if (!EXACT_VERSION.test(version) && !sandbox.reading.mayFloat) {
      const next = 'Give it an exact version, or run "helm dependency update" and commit Chart.lock.';
      throw fault(file, `The dependency ${name} is not pinned, so one commit could render in two ways.`, next);
    }
    const pulled = await pull(work, { name, repository, version }, file, 'archive');
    sandbox.writeAll(pulled.files, `${to}/charts`);
  }
  if (locked.length > 0) await refuseStaleLock(work, to, file);
}

/** Helm reads the rules again, and for itself. This only spares it what may not be readable, such as a picture in Git LFS. */
function isLeftOut(path: string, ignored: Ignore): boolean {
  return !/^(templates|charts|crds)\/|\.(ya?ml|json|lock)$|^\.helmignore$/.test(path) && ignored.ignores(path);
}

/** Helm would render such a dependency without its alias and its condition, and say nothing. */
async function refuseStaleLock({ helm }: ChartWork, chart: string, file: string): Promise<void> {
  const listed = await helm(['dependency', 'list', `./${chart}`]);
  const name = 'output' in listed ? /^(\S+)\s.*\bwrong version\s*$/m.exec(listed.output.toString())?.[1] : undefined;
  const next = 'Run "helm dependency update", and commit the result.';
  if (name) throw fault(file, `The dependency ${name} is locked at a version that this file does not allow.`, next);
}

function filesUnder(folder: string, files: Files): Files {
  const inside = [...files].filter(([path]) => path.startsWith(`${folder}/`));
  return new Map(inside.map(([path, content]) => [path.slice(folder.length + 1), content]));
}

export function readChartFile(content: Buffer | undefined, file: string): JsonObject {
  const value = content && readSingleDocument(decodeText(content, file), file)?.value;
  return isJsonObject(value) ? value : {};
}

function dependenciesIn(content: Buffer | undefined, file: string): JsonObject[] {
  const { dependencies } = readChartFile(content, file);
  return Array.isArray(dependencies) ? dependencies.filter(isJsonObject) : [];
}

/** Helm follows a schema's references, also to files of this machine. */
function refuseOutsideSchemas(chart: Files, path: string): void {
  for (const [name, content] of chart) {
    if (!name.endsWith('values.schema.json')) continue;
    const refuse = (key: string, value: unknown): unknown => {
      if (key !== '$ref' || typeof value !== 'string' || /^(#|https?:)/.test(value)) return value;
      const next = 'Put that part in the schema itself, under "definitions".';
      throw fault(posix.join(path, name), 'The schema refers to another file.', next, 'outside-repository');
    };
    try {
      JSON.parse(String(content), refuse);
    } catch (error) {
      // Helm itself says what is wrong with its syntax.
      if (error instanceof GateplanError) throw error;
    }
  }
}

async function pull(
  { sandbox, helm, source }: ChartWork,
  { name, repository = '', version: asked }: { name: string; repository?: string; version: string },
  file: string,
  form: 'archive' | 'unpacked',
): Promise<Omit<Chart, 'traits'>> {
  const { downloads, pins } = sandbox.reading;
  const isHttp = /^https?:\/\//.test(repository);
  // Any other repository is an OCI registry, or a name from "helm repo add".
  const address = repository ? `${repository.replace(/^(@|alias:)|\/$/g, '')}/${name}` : name;
  const pinName = `${withoutLogin(address)} ${asked}${form === 'archive' ? ', as a dependency' : ''}`.trim();
  const version = (!EXACT_VERSION.test(asked) && asked && pins.get(pinName)?.split(' ')[0]) || asked;
  const { hash, ...pulled } = await downloads.once(address, `${version} ${form}`, async (into) => {
    const flags = [
      `--version=${version}`,
      ...(isHttp ? [`--repo=${repository}`] : []),
      ...(form === 'archive' ? [`--destination=${into}`] : ['--untar', `--untardir=${into}`]),
      ...(source.plainHttp ? ['--plain-http'] : []),
    ];
    const outcome = await helm(['pull', ...flags, '--', isHttp ? name : address]);
    if ('failure' in outcome) {
      const next = `Check the name, version and repository of ${name}. A private one needs "helm registry login" or "helm repo add".`;
      const values = /\/\/([^/]+)@/.exec(repository)?.slice(1) ?? [];
      throw renderFailure({
        program: 'helm pull',
        file,
        stderr: outcome.failure,
        scratch: sandbox.onDisk(),
        values,
        next,
      });
    }
    const dir = join(into, readdirSync(into).find((one) => existsSync(join(into, one, 'Chart.yaml'))) ?? '');
    const digest = /^Digest: (sha256:\w+)/m.exec(`${outcome.output}\n${outcome.stderr}`)?.[1];
    const got = form === 'archive' ? readdirSync(into)[0]?.slice(name.length + 1, -'.tgz'.length) : undefined;
    const files = readFolder(dir);
    return { files, digest, version: got ?? versionIn(files.get('Chart.yaml'), name), hash: hashOfFiles(files) };
  });
  pin(pins, pinName, `${pulled.version} ${hash}`);
  return pulled;
}

function versionIn(chartFile: Buffer | undefined, path: string): string {
  return String(readChartFile(chartFile, posix.join(path, 'Chart.yaml')).version);
}

function fault(file: string, message: string, next: string, code: Code = 'invalid-chart'): GateplanError {
  return new GateplanError({ code, message, next, origin: { file } });
}
