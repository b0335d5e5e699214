// Finds the manifests, kustomizations and charts that gateplan can apply by itself.
import { posix } from 'node:path';
import { distinct, groupBy } from '../../base/grouping.js';
import { isJsonObject, leavesOf } from '../../kube/json.js';
import { valuesIn } from '../yaml/documents.js';
import { type Candidate, environmentOf } from './candidate.js';
import { isWithin, looksLikeManifest, type SurveyedFile } from './files.js';

export function chartsAmong(files: SurveyedFile[]): string[] {
  const folders = files.flatMap(({ name, folder }) => (name === 'Chart.yaml' ? folder : []));
  return outermost(folders);
}

export function outermost(paths: string[]): string[] {
  return distinct(paths).filter((path, _, all) => !all.some((other) => other !== path && isWithin(path, other)));
}

/** By each kustomization's folder: what it is built from. A component is no source by itself. */
export function kustomizationsAmong(files: SurveyedFile[]): Map<string, { isComponent: boolean; parts: string[] }> {
  const entries = files
    .filter(({ name }) => /^kustomization\.ya?ml$/.test(name))
    .map(({ folder, text, path }) => {
      const [value] = valuesIn(text, path);
      const { kind, resources, bases, components, helmGlobals, helmCharts } = isJsonObject(value) ? value : {};
      const chartHome = helmCharts ? [leavesOf(helmGlobals)[0] ?? 'charts'] : [];
      const parts = [...[resources, bases, components].flatMap(leavesOf), ...chartHome].map((entry) =>
        posix.join(folder, entry, '.'),
      );
      return [folder, { isComponent: kind === 'Component', parts }] as const;
    });
  return new Map(entries);
}

/** `templates`: what only looks like a manifest. */
export function plainCandidates(all: SurveyedFile[]): { candidates: Candidate[]; templates: string[] } {
  const charts = chartsAmong(all);
  const files = all.filter(({ path }) => !charts.some((chart) => isWithin(path, chart)));
  const kustomizations = kustomizationsAmong(files);
  const parts = [...kustomizations.values()].flatMap((one) => one.parts);
  // A base is deployed through its overlays.
  const isPart = (path: string): boolean =>
    parts.some((part) => (kustomizations.has(part) ? path === part : isWithin(path, part)));
  const overlays = [...kustomizations].filter(([folder, { isComponent }]) => !isComponent && !isPart(folder));
  const sharing = groupBy(overlays, ([, one]) =>
    one.parts.filter((part) => kustomizations.get(part)?.isComponent === false),
  );
  const alternatives = new Set(
    [...sharing.values()].flatMap((some) => (some.length > 1 ? some.map(([folder]) => folder) : [])),
  );

  const loose = files.filter(({ folder, path }) => !kustomizations.has(folder) && !isPart(path));
  // The root holds much else, so there only the files themselves are named.
  const manifests = outermost(
    loose.flatMap(({ objects, folder, path }) => (objects.length === 0 ? [] : folder === '.' ? path : folder)),
  );
  const isCovered = (path: string): boolean => manifests.some((folder) => isWithin(path, folder));
  const of = (type: Candidate['type'], paths: string[]): Candidate[] =>
    paths.map((path) => ({
      type,
      path,
      environment: environmentOf(path) ?? (alternatives.has(path) ? posix.basename(path) : undefined),
    }));
  return {
    candidates: [
      ...of('manifests', manifests),
      ...of(
        'chart',
        charts.filter((chart) => !isPart(chart)),
      ),
      ...of(
        'kustomization',
        overlays.map(([folder]) => folder).filter((folder) => !isCovered(folder)),
      ),
    ].sort((left, right) => (left.path < right.path ? -1 : 1)),
    templates: loose.flatMap(({ path, text, objects }) =>
      objects.length === 0 && looksLikeManifest(text) && !isCovered(path) ? path : [],
    ),
  };
}
