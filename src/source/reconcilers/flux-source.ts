// The files that one of Flux's sources gives to a Kustomization, or to a chart.
import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import picomatch from 'picomatch';
import { FLUX_SYSTEM, Flux, type FluxSource, type SourceReference, sourceRefOf } from '../../kube/flux.js';
import { itemsOf } from '../../kube/kinds.js';
import { describeRef, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { diskFolder } from '../disk.js';
import { pin } from '../downloads.js';
import { hashOfFiles, readFolder } from '../files.js';
import { EMPTY_FOLDER, withGraft } from '../graft.js';
import { filesUnder } from '../list-files.js';
import { renderFailure } from '../render/failure.js';
import { requireProgram, run } from '../render/programs.js';
import { createTree, type SourceTree } from '../tree.js';
import { isOwnBranch, treeAt } from './checkout.js';
import { cannotRender, type ReconcilerScope, required } from './scope.js';

export interface Artifact {
  tree: SourceTree;
  /** The files that Flux leaves out of the artifact. */
  ignored: Ignore;
  /** Whether the artifact is the plan's commit as it stands. */
  readsCommit?: boolean;
  standsInFor?: string[];
  repository?: ObjectRef;
}

interface Generator extends KubeObject {
  spec?: {
    sources?: (SourceReference & { alias?: string })[];
    artifacts?: { name?: string; copy?: CopyRule[] }[];
  };
}

interface CopyRule {
  from?: string;
  to?: string;
  exclude?: string[];
  strategy?: string;
}

const IGNORED_BY_DEFAULT = [
  '.github/',
  '.circleci/',
  '.travis.yml',
  '.gitlab-ci.yml',
  'appveyor.yml',
  '.drone.yml',
  'cloudbuild.yaml',
  'codeship-*.yml',
  '.goreleaser.yml',
  '.sops.yaml',
  '.flux.yaml',
];

export async function artifactOf(scope: ReconcilerScope, ref: ObjectRef, above: string[] = []): Promise<Artifact> {
  if (above.includes(describeRef(ref)))
    throw cannotRender(`The application's source ${describeRef(ref)} is made from itself.`);
  const within = (other: ObjectRef): Promise<Artifact> => artifactOf(scope, other, [...above, describeRef(ref)]);
  if (ref.kind === 'ExternalArtifact') return generated(scope, ref, within);

  const isFluxSystem = ref.name === FLUX_SYSTEM && (ref.namespace ?? FLUX_SYSTEM) === FLUX_SYSTEM;
  const source: FluxSource | undefined = isFluxSystem ? (await scope.find(ref))?.object : await required(scope, ref);
  const own = source && !isFluxSystem ? await treeOf(scope, source) : scope.reading.tree;
  let tree = own;
  for (const { repository, fromPath = '.', toPath } of itemsOf(source?.spec?.include)) {
    const included = (await within({ ...ref, name: repository?.name ?? '' })).tree;
    const node = await included.find(fromPath);
    if (node) tree = await withGraft(tree, toPath ?? repository?.name ?? '', node, placeIn(included, fromPath));
  }
  const rules = await tree.find('.sourceignore');
  const ignored = ignore()
    .add(source?.spec?.ignore ?? IGNORED_BY_DEFAULT)
    .add(rules?.type === 'file' ? String(await rules.read()) : '');
  const readsCommit = own === scope.reading.tree && ref.kind === Flux.GitRepository.kind;
  if (!readsCommit) return { tree, ignored, readsCommit };
  const { commit, name, semver, tag, branch = 'master' } = source?.spec?.ref ?? {};
  const revision = String(commit ?? name ?? semver ?? tag ?? branch);
  const standsInFor = isOwnBranch(scope.reading, revision) ? [] : [revision];
  return { tree, ignored, readsCommit, standsInFor, repository: ref };
}

async function treeOf(scope: ReconcilerScope, source: FluxSource): Promise<SourceTree> {
  const { url = '', ref = {} } = source.spec ?? {};
  if (source.kind === 'OCIRepository') return pulled(scope, source);
  if (source.kind !== Flux.GitRepository.kind)
    throw cannotRender(`The application's source is a ${source.kind}, which gateplan does not read.`);
  const named = ref.commit ?? ref.name;
  const tag = ref.semver && !named ? await fetchedBy(scope, source) : ref.tag;
  return treeAt(scope.reading, url, named ?? (tag ? `refs/tags/${tag}` : `refs/heads/${ref.branch ?? 'master'}`));
}

/** The tag that Flux has fetched. gateplan does not pick the latest tag in a range itself. */
async function fetchedBy({ around }: ReconcilerScope, { apiVersion, kind, metadata }: FluxSource): Promise<string> {
  const live: FluxSource | undefined = await around.cluster?.get({ apiVersion, kind, ...metadata });
  const [tag] = live?.status?.artifact?.revision?.split('@') ?? [];
  if (tag) return tag;
  throw cannotRender(
    `The application's source ${metadata.name} follows a range of versions, and only a cluster can show which one Flux has.`,
  );
}

async function pulled(scope: ReconcilerScope, source: FluxSource): Promise<SourceTree> {
  const { downloads, env, pins } = scope.reading;
  const { url = '', ref = {}, insecure } = source.spec ?? {};
  const address = ref.digest
    ? `${url}@${ref.digest}`
    : `${url}:${ref.semver ? await fetchedBy(scope, source) : (ref.tag ?? 'latest')}`;
  const program = requireProgram('flux', env, address);
  const dir = await downloads.once(address, '', async (into) => {
    const flags = [`--output=${into}`, ...(insecure ? ['--insecure-registry'] : [])];
    const outcome = await run(program, ['pull', 'artifact', ...flags, '--', address], into, env);
    if ('output' in outcome) return into;
    const next = 'A private registry needs "docker login".';
    throw renderFailure({
      program: 'flux pull',
      file: address,
      stderr: outcome.failure.replace(/^.*✗ /s, ''),
      scratch: into,
      values: [],
      next,
    });
  });
  pin(pins, address, hashOfFiles(readFolder(dir)));
  return { ...createTree(dir, undefined, diskFolder(dir)), placeOf: (path) => `${address}/${path}` };
}

/** An ArtifactGenerator copies parts of other sources together. */
async function generated(
  scope: ReconcilerScope,
  ref: ObjectRef,
  artifactFor: (source: ObjectRef) => Promise<Artifact>,
): Promise<Artifact> {
  const generators: Generator[] = (await scope.findAll(Flux.ArtifactGenerator, ref.namespace)).map(
    ({ object }) => object,
  );
  const isIt = ({ name }: { name?: string }): boolean => name === ref.name;
  const generator = generators.find(({ spec }) => itemsOf(spec?.artifacts).some(isIt));
  if (!generator) throw cannotRender(`No ArtifactGenerator was found that makes its source, ${describeRef(ref)}.`);

  const { root, commit } = scope.reading.tree;
  const artifact: Artifact = { tree: createTree(root, commit, EMPTY_FOLDER), ignored: ignore() };
  for (const copy of itemsOf(generator.spec?.artifacts?.find(isIt)?.copy)) {
    const [, alias, from = ''] = /^@([^/]+)\/(.*)$/.exec(copy.from ?? '') ?? [];
    if ((copy.strategy ?? 'Overwrite') !== 'Overwrite')
      throw cannotRender(
        `The application's artifact is made by the strategy ${copy.strategy}, which gateplan does not follow.`,
      );
    const reference = itemsOf(generator.spec?.sources).find((one) => one.alias === alias);
    const source = await artifactFor(sourceRefOf(reference, generator));
    artifact.repository ??= source.repository;
    artifact.standsInFor ??= source.standsInFor;
    artifact.tree = await withCopy(artifact.tree, source, from, copy);
  }
  return artifact;
}

/** Copies as `cp` does: a folder goes inside its destination, and the files that a pattern matches go there one by one. */
async function withCopy(
  into: SourceTree,
  { tree, ignored }: Artifact,
  from: string,
  copy: CopyRule,
): Promise<SourceTree> {
  const to = (copy.to ?? '').replace(/^@artifact\/?/, './');
  const { base, isGlob } = picomatch.scan(from.replace(/\/$/, ''));
  const isFile = !isGlob && (await tree.find(base))?.type === 'file';
  const matches = picomatch(isGlob ? from : '**', { dot: true });
  const isExcluded = picomatch(itemsOf(copy.exclude), { dot: true });
  let result = into;
  for (const { path, file } of await filesUnder(tree, base || '.')) {
    const within = posix.relative(isGlob ? base : posix.dirname(base), path);
    if (!matches(path) || ignored.ignores(path) || [path, within, posix.basename(path)].some((one) => isExcluded(one)))
      continue;
    result = await withGraft(
      result,
      isFile && !to.endsWith('/') ? posix.join(to) : posix.join(to, within),
      file,
      placeIn(tree, path),
    );
  }
  return result;
}

function placeIn({ placeOf }: SourceTree, path: string): string {
  return placeOf?.(path) ?? path;
}
