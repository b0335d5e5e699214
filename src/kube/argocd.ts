// Argo CD's objects, as far as we look into them.
import type { JsonObject } from './json.js';
import { itemsOf } from './kinds.js';
import type { KindRef, KubeObject, ObjectRef } from './object.js';

export const ArgoCd = {
  Application: { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' },
  ApplicationSet: { apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet' },
} as const satisfies Record<string, KindRef>;

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';

export interface ArgoHelm {
  releaseName?: string;
  namespace?: string;
  valueFiles?: string[];
  ignoreMissingValueFiles?: boolean;
  values?: string;
  valuesObject?: JsonObject;
  parameters?: { name?: string; value?: string; forceString?: boolean }[];
  fileParameters?: { name?: string; path?: string }[];
  skipCrds?: boolean;
  skipTests?: boolean;
  skipSchemaValidation?: boolean;
  kubeVersion?: string;
  apiVersions?: string[];
}

export interface ArgoKustomize {
  namePrefix?: string;
  nameSuffix?: string;
  namespace?: string;
  images?: string[];
  replicas?: { name?: string; count?: number | string }[];
  patches?: JsonObject[];
  components?: string[];
  ignoreMissingComponents?: boolean;
  commonLabels?: JsonObject;
  labelWithoutSelector?: boolean;
  labelIncludeTemplates?: boolean;
  commonAnnotations?: JsonObject;
}

export interface ArgoSource {
  repoURL?: string;
  targetRevision?: string;
  path?: string;
  chart?: string;
  ref?: string;
  helm?: ArgoHelm;
  kustomize?: ArgoKustomize;
  directory?: { recurse?: boolean; include?: string; exclude?: string; jsonnet?: { libs?: string[] } };
  plugin?: { name?: string };
}

export interface ArgoApplication extends KubeObject {
  spec?: {
    source?: ArgoSource;
    sources?: ArgoSource[];
    destination?: { server?: string; name?: string; namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean; prune?: boolean } | null; syncOptions?: string[] };
    ignoreDifferences?: {
      kind?: string;
      name?: string;
      namespace?: string;
      jsonPointers?: string[];
      managedFieldsManagers?: string[];
    }[];
  };
  status?: { resources?: { group?: string; version?: string; kind?: string; namespace?: string; name?: string }[] };
}

export function sourcesOf({ spec }: ArgoApplication): ArgoSource[] {
  return spec?.sources?.length ? itemsOf(spec.sources) : [spec?.source ?? {}];
}

export function syncsByItself({ spec }: ArgoApplication): boolean {
  const automated = spec?.syncPolicy?.automated;
  return Boolean(automated) && automated?.enabled !== false;
}

/** Such as `Replace=true`, on the Application or on one of its objects. */
export function hasSyncOption(option: string, application: ArgoApplication | undefined, object?: KubeObject): boolean {
  const own = object?.metadata.annotations?.['argocd.argoproj.io/sync-options']?.split(',') ?? [];
  return [...itemsOf(application?.spec?.syncPolicy?.syncOptions), ...own].some((one) => String(one).trim() === option);
}

/** Without these options, `ignoreDifferences` only hides a difference, and a sync overwrites it all the same. */
export function keepsIgnoredFieldsOf(application: ArgoApplication, { kind, name }: ObjectRef): boolean {
  return (
    ['RespectIgnoreDifferences=true', 'ApplyOutOfSyncOnly=true'].some((option) => hasSyncOption(option, application)) &&
    itemsOf(application.spec?.ignoreDifferences).some(
      (one) => [kind, '*'].includes(one.kind ?? '') && (one.name ?? name) === name,
    )
  );
}

export function resourcesOf({ status }: ArgoApplication): ObjectRef[] {
  return itemsOf(status?.resources).map(({ group, version = 'v1', kind = '', namespace, name = '' }) => ({
    apiVersion: group ? `${group}/${version}` : version,
    kind,
    namespace: namespace || undefined,
    name,
  }));
}

/** Also true of a Kustomization or a HelmRelease with a kubeconfig of its own. */
export function deploysElsewhere({ spec }: KubeObject): boolean {
  const { destination, kubeConfig } = (spec ?? {}) as NonNullable<ArgoApplication['spec']> & { kubeConfig?: unknown };
  const cluster = destination?.server || destination?.name || 'in-cluster';
  return (
    kubeConfig !== undefined || !(cluster === 'in-cluster' || cluster.startsWith('https://kubernetes.default.svc'))
  );
}
