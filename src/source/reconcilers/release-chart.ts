// Where the chart of a HelmRelease is, and which version Flux gives it.
import { posix } from 'node:path';
import { covers } from '../../kube/field-diff.js';
import { type ChartSpec, type FluxSource, type HelmRelease, helmChartOf, sourceRefOf } from '../../kube/flux.js';
import { itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import type { Chart } from '../render/chart.js';
import type { ChartRequest } from '../render/templater.js';
import { type Artifact, artifactOf } from './flux-source.js';
import { type ReconcilerScope, required } from './scope.js';

export interface ReleaseChart extends Partial<Artifact> {
  request: Pick<ChartRequest, 'chart' | 'repo' | 'version' | 'plainHttp' | 'values'>;
  /** The text after the `+` of the chart's version, which many charts put in a label. */
  buildOf(chart: Chart): string | undefined;
}

export async function chartOf(scope: ReconcilerScope, release: HelmRelease): Promise<ReleaseChart> {
  const { chart, chartRef } = release.spec ?? {};
  if (!chartRef) return fromSpec(scope, release, release, chart?.spec ?? {});
  const ref = sourceRefOf(chartRef, release);
  if (ref.kind === 'ExternalArtifact')
    return { ...(await artifactOf(scope, ref)), request: { chart: '.' }, buildOf: () => undefined };
  const source = await required<FluxSource>(scope, ref);
  if (ref.kind !== 'OCIRepository') return fromSpec(scope, release, source, source.spec as ChartSpec);

  const { url = '', insecure, ref: { digest, semver, tag } = {} } = source.spec ?? {};
  const version = digest ? '' : String(semver ?? tag ?? '').replace('_', '+');
  return {
    request: { chart: digest ? `${url}@${digest}` : url, version, plainHttp: insecure },
    buildOf: (placed) => (digest ?? placed.digest)?.replace('sha256:', '').slice(0, 12),
  };
}

async function fromSpec(
  scope: ReconcilerScope,
  release: HelmRelease,
  holder: KubeObject,
  spec: ChartSpec,
): Promise<ReleaseChart> {
  const { chart = '', version = '*', valuesFiles, ignoreMissingValuesFiles: optional, reconcileStrategy } = spec;
  const ref = sourceRefOf(spec.sourceRef, holder);
  const generation = itemsOf(valuesFiles).length > 0 ? await generationOf(scope, release, spec) : undefined;
  if (ref.kind === 'HelmRepository') {
    const { url: repo, insecure: plainHttp } = (await required<FluxSource>(scope, ref)).spec ?? {};
    const values = itemsOf(valuesFiles).map((inChart) => ({ inChart, optional }));
    return { request: { chart, repo, version: String(version), plainHttp, values }, buildOf: () => generation };
  }
  const artifact = await artifactOf(scope, ref);
  const files = itemsOf(valuesFiles).map((file) => posix.join(file));
  const found = await Promise.all(files.map((file) => !optional || artifact.tree.find(file)));
  const commit = reconcileStrategy === 'Revision' ? artifact.tree.commit?.slice(0, 12) : undefined;
  return {
    ...artifact,
    request: { chart: posix.join(chart, '.'), values: files.filter((_, index) => found[index]) },
    buildOf: () => [commit, generation].filter(Boolean).join('.'),
  };
}

/** The generation that the release's HelmChart has once it has this spec. */
async function generationOf(
  { around }: ReconcilerScope,
  release: HelmRelease,
  { sourceRef, ...spec }: ChartSpec,
): Promise<string> {
  const ref = helmChartOf(release);
  const live = ref && (await around.cluster?.get(ref));
  const isCurrent = covers(live?.spec, { ...spec, sourceRef: { name: sourceRef?.name } });
  return String((live?.metadata.generation ?? 0) + (isCurrent ? 0 : 1));
}
