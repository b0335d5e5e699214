// Finds where Flux or Argo CD starts.
import { posix } from 'node:path';
import { distinct, groupBy } from '../../base/grouping.js';
import { ArgoCd, sourcesOf } from '../../kube/argocd.js';
import { FLUX_SYSTEM, Flux, type FluxSource } from '../../kube/flux.js';
import { isKind } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { type Candidate, environmentOf } from './candidate.js';
import { isWithin, type SurveyedFile } from './files.js';
import { chartsAmong, kustomizationsAmong, outermost } from './plain.js';

const plain = (path: unknown): string => posix.join('.', posix.join('/', String(path)), '.');

export function fluxCandidates(files: SurveyedFile[]): Candidate[] {
  const bootstrapped = files.flatMap(({ name, folder, objects }) => {
    if (!/^gotk-(sync|components)\.yaml$/.test(name) || posix.basename(folder) !== FLUX_SYSTEM) return [];
    const source: FluxSource | undefined = objects.find((object) => isKind(object, Flux.GitRepository));
    return { path: posix.dirname(folder), branch: source?.spec?.ref?.branch };
  });
  // The Flux Operator's instance is an object of its own, or the values of its chart.
  const instances = files
    .flatMap(({ objects }) => objects)
    .flatMap((object) => {
      const sync = valueAt(
        object,
        object.kind === 'FluxInstance' ? ['spec', 'sync'] : ['spec', 'values', 'instance', 'sync'],
      );
      const [path, branch] = [valueAt(sync, ['path']), valueAt(sync, ['ref'])?.toString().replace('refs/heads/', '')];
      return path && files.some((file) => isWithin(file.path, plain(path))) ? { path: plain(path), branch } : [];
    });
  const clusters = [...groupBy([...bootstrapped, ...instances], ({ path }) => path)];
  if (clusters.length > 0)
    return clusters.map(([path, found]) => ({
      type: 'flux',
      path,
      environment: environmentOf(path) ?? (clusters.length > 1 ? posix.basename(path) : undefined),
      branch: found.findLast((one) => one.branch)?.branch,
    }));

  const pathsOf = (object: KubeObject): unknown[] =>
    isKind(object, Flux.Kustomization) ? [valueAt(object, ['spec', 'path'])] : [];
  return rootsAmong(files, (object) => isKind(object, Flux.Kustomization, Flux.HelmRelease), pathsOf).map((path) => ({
    type: 'flux',
    path,
    environment: environmentOf(path),
  }));
}

export function argoCandidates(files: SurveyedFile[]): Candidate[] {
  const isOne = (object: KubeObject): boolean => isKind(object, ...Object.values(ArgoCd));
  const pathsOf = (object: KubeObject): unknown[] =>
    isKind(object, ArgoCd.Application) ? sourcesOf(object).map(({ path }) => path) : [];
  const charts = chartsAmong(files).filter((chart) =>
    files.some(
      ({ path, text }) =>
        isWithin(path, `${chart}/templates`) &&
        /^kind: Application(Set)?\s*$/m.test(text) &&
        text.includes('argoproj.io/'),
    ),
  );
  const named = files.flatMap(({ objects }) => objects.flatMap(pathsOf)).map(plain);
  const roots = [...charts.filter((chart) => !named.includes(chart)), ...rootsAmong(files, isOne, pathsOf)];
  return roots.map((path) => ({ type: 'argocd', path, environment: environmentOf(path) }));
}

/** Where the applications are that no other leads to: a kustomization, a folder of nothing else, or single files. */
function rootsAmong(
  all: SurveyedFile[],
  isOne: (object: KubeObject) => boolean,
  pathsOf: (object: KubeObject) => unknown[],
): string[] {
  const charts = chartsAmong(all);
  const files = all.filter(({ path }) => !charts.some((chart) => isWithin(path, chart)));
  const kustomizations = kustomizationsAmong(files);
  const enclosing = (path: string, seen: string[] = []): string[] => {
    const users = [...kustomizations].flatMap(([folder, { parts }]) =>
      parts.includes(path) && !seen.includes(folder) ? folder : [],
    );
    return users.length > 0 ? users.flatMap((user) => enclosing(user, [...seen, path])) : [path];
  };
  const holders = files.filter(({ objects }) => objects.some(isOne));
  const targets = holders.flatMap(({ objects, path }) =>
    objects.flatMap(pathsOf).flatMap((target) => (target ? { target: plain(target), from: path } : [])),
  );
  const isLedTo = (path: string, file: string): boolean =>
    targets.some(({ target, from }) => from !== file && isWithin(path, target));
  const roots = distinct(
    holders.flatMap(({ path: file }) =>
      isLedTo(file, file) ? [] : enclosing(file).filter((top) => !isLedTo(top, file)),
    ),
  );
  const isAllRoots = (folder: string): boolean =>
    folder !== '.' &&
    files.every(
      ({ path }) => !isWithin(path, folder) || (roots.includes(path) && environmentOf(path) === environmentOf(folder)),
    );
  return outermost(roots.map((path) => (isAllRoots(posix.dirname(path)) ? posix.dirname(path) : path)));
}
