// What an application is made from, by its own spec. That is all there is to go by where it cannot be rendered.

import { posix } from 'node:path';
import type { Unrendered } from '../../base/application.js';
import type { Manifest } from '../../base/manifest.js';
import type { Problem } from '../../base/problem.js';
import { ArgoCd, type ArgoSource, sourcesOf } from '../../kube/argocd.js';
import {
  FLUX_SYSTEM,
  Flux,
  type FluxSource,
  type HelmRelease,
  type Kustomization,
  sourceRefOf,
} from '../../kube/flux.js';
import { isJsonObject, type Json, stringifyJson } from '../../kube/json.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { controllerOf, type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { pathsAboveIn } from '../changed-files.js';
import { isSameRepository, remotesOf } from '../git/remotes.js';
import { treeAt } from './checkout.js';
import { pathOf } from './flux-kustomization.js';
import type { ReconcilerScope } from './scope.js';

/** With these, it is gateplan that lacks something. */
const OWN_LIMITS = ['unrendered', 'fetch-failed', 'program-missing', 'git-needed', 'source-limit', 'source-unreadable'];

export async function describeUnrendered(
  scope: ReconcilerScope,
  { object, origin }: Manifest,
  cause: Problem,
  generated?: ObjectRef[],
): Promise<Unrendered> {
  const paths = await (isKind(object, ArgoCd.Application)
    ? pathsOfSources(scope, sourcesOf(object))
    : isKind(object, ArgoCd.ApplicationSet)
      ? pathsOfSet(scope, object, generated !== undefined)
      : pathsOfFlux(scope, object));
  // A generator may drop an application along with its folder.
  const isBroken = !OWN_LIMITS.includes(cause.code) && !controllerOf(object);
  return { ref: refOf(object), origin, cause, isBroken, generated, inputs: inputsOf(object), paths };
}

/** Every value of this field, however deep. */
function valuesOf(field: string, value: Json | undefined): Json[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesOf(field, item));
  if (!isJsonObject(value)) return [];
  return Object.entries(value).flatMap(([name, child]) =>
    name === field ? [child ?? []].flat() : valuesOf(field, child),
  );
}

function inputsOf(object: KubeObject): ObjectRef[] {
  const named = (...fields: string[]) =>
    fields.flatMap((field) => valuesOf(field, object.spec as Json)).filter(isJsonObject);
  const { namespace } = object.metadata;
  return [
    ...named('sourceRef', 'chartRef').map((reference) => sourceRefOf(reference, object)),
    ...named('valuesFrom', 'substituteFrom').map(({ kind, name }) => ({
      ...(kind === 'Secret' ? Kinds.Secret : Kinds.ConfigMap),
      namespace,
      name: String(name),
    })),
  ];
}

async function pathsOfFlux(scope: ReconcilerScope, object: Kustomization & HelmRelease): Promise<string[]> {
  const { chart, sourceRef = object.spec?.sourceRef, valuesFiles } = object.spec?.chart?.spec ?? {};
  const ref = sourceRefOf(sourceRef, object);
  if (!sourceRef || ref.kind !== Flux.GitRepository.kind) return [];
  const source: FluxSource | undefined = (await scope.find(ref).catch(() => undefined))?.object;
  const { url, ref: revision = {} } = source?.spec ?? {};
  const isPinned = revision.commit ?? revision.tag ?? revision.semver;
  if (ref.name !== FLUX_SYSTEM && url && (isPinned || !(await isThisCommit(scope, url, revision.branch)))) return [];
  return chart ? [chart, ...itemsOf(valuesFiles)] : [pathOf(object)];
}

async function pathsOfSources(scope: ReconcilerScope, sources: ArgoSource[]): Promise<string[]> {
  const isOwn = await Promise.all(
    sources.map(({ chart, repoURL = '', targetRevision }) => !chart && isThisCommit(scope, repoURL, targetRevision)),
  );
  const ownRefs = sources.flatMap(({ ref }, at) => (isOwn[at] && ref ? `$${ref}/` : []));
  return sources.flatMap(({ path, helm, directory, plugin }, at) => {
    const files = itemsOf(helm?.valueFiles).flatMap((file) => {
      const prefix = ownRefs.find((one) => String(file).startsWith(one));
      if (prefix) return file.slice(prefix.length);
      return isOwn[at] && path && !String(file).startsWith('$')
        ? posix.join(file.startsWith('/') ? '.' : path, file)
        : [];
    });
    if (!isOwn[at] || !path) return files;
    const ofPlugin = pathsAboveIn(stringifyJson(plugin ?? {})).map((other) => posix.join(path, other, '.'));
    return [path, ...files, ...itemsOf(directory?.jsonnet?.libs), ...ofPlugin];
  });
}

async function pathsOfSet(scope: ReconcilerScope, set: KubeObject, isFollowed: boolean): Promise<string[]> {
  const generators = valuesOf('git', valueAt(set, ['spec', 'generators'])).filter(isJsonObject);
  const ofGenerators = generators.map(async ({ repoURL, revision, directories, files }) => {
    if (!(await isThisCommit(scope, String(repoURL), revision as string))) return [];
    const globs = (list: Json | undefined): string[] =>
      itemsOf(list as { path: string; exclude?: boolean }[]).flatMap(({ path, exclude }) =>
        exclude ? [] : String(path),
      );
    if (isFollowed) return [...globs(directories).map((glob) => `${glob}/`), ...globs(files)];
    return [...globs(directories), ...globs(files).map((glob) => (glob.includes('/') ? posix.dirname(glob) : glob))];
  });
  const template = { ...set, spec: valueAt(set, ['spec', 'template', 'spec']) } as KubeObject;
  const ofTemplate = isFollowed ? [] : await pathsOfSources(scope, sourcesOf(template));
  const hasOwnStart = (path: string): boolean => generators.length === 0 || !path.startsWith('{{');
  return [...(await Promise.all(ofGenerators)).flat(), ...ofTemplate.filter(hasOwnStart)].map((path) =>
    path.replace(/\{\{.*?}}/g, '*'),
  );
}

/** Nothing is fetched to find that out. What a template fills in may be anything, and so counts. */
async function isThisCommit({ reading }: ReconcilerScope, url: string, revision = 'HEAD'): Promise<boolean> {
  const remotes = await remotesOf(reading.tree.root);
  if (remotes.length === 0 || url.includes('{{')) return true;
  if (!remotes.some((remote) => isSameRepository(remote.url, url))) return false;
  const tree = await treeAt(reading, url, String(revision).includes('{{') ? 'HEAD' : String(revision || 'HEAD')).catch(
    () => undefined,
  );
  return tree === reading.tree;
}
