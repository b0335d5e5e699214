// Flux's objects, as far as we look into them.
import { createHash } from 'node:crypto';
import type { JsonObject } from './json.js';
import { type Condition, itemsOf } from './kinds.js';
import { groupOf, type KindRef, type KubeObject, type ObjectRef } from './object.js';
import type { Path } from './path.js';

const SOURCES = 'source.toolkit.fluxcd.io/v1';

export const RESOURCE_SET = { apiVersion: 'fluxcd.controlplane.io/v1', kind: 'ResourceSet' };

export const Flux = {
  Kustomization: { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' },
  HelmRelease: { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' },
  GitRepository: { apiVersion: SOURCES, kind: 'GitRepository' },
  HelmChart: { apiVersion: SOURCES, kind: 'HelmChart' },
  ArtifactGenerator: { apiVersion: 'source.extensions.fluxcd.io/v1beta1', kind: 'ArtifactGenerator' },
} as const satisfies Record<string, KindRef>;

/** What `flux bootstrap` calls its namespace, its source and its first Kustomization. */
export const FLUX_SYSTEM = 'flux-system';

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

export interface SourceReference {
  kind?: string;
  name?: string;
  namespace?: string;
}

/** Names a ConfigMap or a Secret. */
export interface ValuesReference {
  kind?: string;
  name?: string;
  optional?: boolean;
  valuesKey?: string;
  targetPath?: string;
  literal?: boolean;
}

export interface CommonMetadata {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

interface CommonSpec {
  suspend?: boolean;
  targetNamespace?: string;
  kubeConfig?: JsonObject;
  commonMetadata?: CommonMetadata;
}

export interface Kustomization extends KubeObject {
  spec?: CommonSpec & {
    sourceRef?: SourceReference;
    path?: string;
    prune?: boolean;
    force?: boolean;
    namePrefix?: string;
    nameSuffix?: string;
    patches?: JsonObject[];
    patchesStrategicMerge?: JsonObject[];
    patchesJson6902?: JsonObject[];
    images?: JsonObject[];
    components?: string[];
    ignoreMissingComponents?: boolean;
    buildMetadata?: string[];
    postBuild?: {
      substitute?: Record<string, string>;
      substituteFrom?: ValuesReference[];
      substituteStrategy?: string;
    };
  };
}

export interface ChartSpec {
  chart?: string;
  version?: string;
  sourceRef?: SourceReference;
  valuesFiles?: string[];
  ignoreMissingValuesFiles?: boolean;
  reconcileStrategy?: string;
}

export interface HelmRelease extends KubeObject {
  spec?: CommonSpec & {
    chart?: { spec?: ChartSpec };
    chartRef?: SourceReference;
    releaseName?: string;
    storageNamespace?: string;
    values?: JsonObject;
    valuesFrom?: ValuesReference[];
    postRenderers?: { kustomize?: { patches?: JsonObject[]; images?: JsonObject[] } }[];
    postRenderStrategy?: string;
    driftDetection?: { mode?: string };
    install?: { crds?: string; skipCRDs?: boolean; createNamespace?: boolean };
    upgrade?: {
      crds?: string;
      force?: boolean;
      chartNameChangeStrategy?: string;
      strategy?: { name?: string };
      remediation?: { retries?: number; strategy?: string; remediateLastFailure?: boolean };
    };
  };
  status?: {
    conditions?: Condition[];
    storageNamespace?: string;
    history?: { name?: string; namespace?: string; chartName?: string; version?: number }[];
  };
}

export interface FluxSource extends KubeObject {
  spec?: {
    url?: string;
    insecure?: boolean;
    ignore?: string;
    ref?: { branch?: string; tag?: string; semver?: string; name?: string; commit?: string; digest?: string };
    include?: { repository?: { name?: string }; fromPath?: string; toPath?: string }[];
  };
  status?: { artifact?: { revision?: string } };
}

export function sourceRefOf(
  { kind = '', name = '', namespace }: SourceReference = {},
  { metadata }: KubeObject,
): ObjectRef {
  return { apiVersion: SOURCES, kind, namespace: namespace ?? metadata.namespace, name };
}

/** The HelmChart that helm-controller makes for a release, or that the release names. */
export function helmChartOf(release: HelmRelease): ObjectRef | undefined {
  const { chart, chartRef } = release.spec ?? {};
  if (!chart) return chartRef?.kind === Flux.HelmChart.kind ? sourceRefOf(chartRef, release) : undefined;
  const { namespace } = sourceRefOf(chart.spec?.sourceRef, release);
  return { ...Flux.HelmChart, namespace, name: `${release.metadata.namespace}-${release.metadata.name}` };
}

export function releaseOf({ metadata, spec }: HelmRelease): {
  name: string;
  namespace: string;
  storageNamespace: string;
} {
  const name = spec?.releaseName ?? [spec?.targetNamespace, metadata.name].filter(Boolean).join('-');
  return {
    name:
      name.length > 53 ? `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}` : name,
    namespace: spec?.targetNamespace ?? metadata.namespace ?? '',
    storageNamespace: spec?.storageNamespace ?? metadata.namespace ?? '',
  };
}

/** The labels on all that a Kustomization or a HelmRelease applies. */
export function ownerLabelsOf({ apiVersion, name, namespace = '' }: ObjectRef): Record<string, string> {
  return { [`${groupOf(apiVersion)}/name`]: name, [`${groupOf(apiVersion)}/namespace`]: namespace };
}

export function withMetadata(object: KubeObject, ...added: (CommonMetadata | undefined)[]): KubeObject {
  const merged = (field: keyof CommonMetadata): Record<string, string> | undefined => {
    const all = Object.assign({}, object.metadata[field], ...added.map((one) => one?.[field]));
    return Object.keys(all).length > 0 ? all : undefined;
  };
  return { ...object, metadata: { ...object.metadata, labels: merged('labels'), annotations: merged('annotations') } };
}

/** What it does after an upgrade has failed. */
export function remediationOf({ spec }: HelmRelease): 'rollback' | 'uninstall' | undefined {
  const { retries = 0, remediateLastFailure, strategy } = spec?.upgrade?.remediation ?? {};
  if (spec?.upgrade?.strategy?.name === 'RetryOnFailure' || (retries === 0 && !remediateLastFailure)) return undefined;
  return strategy === 'uninstall' ? 'uninstall' : 'rollback';
}

/** An entry is `NAMESPACE_NAME_GROUP_KIND`, with two underscores for a colon. */
export function inventoryOf(object: KubeObject): ObjectRef[] {
  const { inventory } = (object.status ?? {}) as { inventory?: { entries?: { id?: string; v?: string }[] } };
  return itemsOf(inventory?.entries).flatMap(({ id, v = 'v1' }) => {
    const [, namespace, name, group, kind] = /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(String(id)) ?? [];
    if (!name || !kind) return [];
    return {
      apiVersion: group ? `${group}/${v}` : v,
      kind,
      namespace: namespace || undefined,
      name: name.replaceAll('__', ':'),
    };
  });
}

export const SUSPENDED: Path = ['spec', 'suspend'];
