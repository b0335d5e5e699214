import { type Crd, itemsOf } from './kinds.js';
import type { KindRef } from './object.js';

export interface ApiResource extends KindRef {
  /** The name in URLs and in RBAC rules. */
  plural: string;
  namespaced: boolean;
  verbs: string[];
  hasStatus: boolean;
  /** Whether this is the version that the server prefers for the kind. */
  preferred: boolean;
}

/** What a cluster serves. */
export interface Discovery {
  resources: ApiResource[];
  /** Group versions that are registered but do not answer. Their kinds are unknown, which is not absent. */
  unavailable: string[];
}

export function resourcesDefinedBy({ spec }: Crd): ApiResource[] {
  const served = itemsOf(spec?.versions).filter((version) => version.served !== false);
  return served.map((version, index) => ({
    apiVersion: `${spec?.group}/${version.name}`,
    kind: String(spec?.names?.kind),
    plural: String(spec?.names?.plural),
    namespaced: spec?.scope !== 'Cluster',
    verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'],
    hasStatus: version.subresources?.status !== undefined,
    preferred: index === 0,
  }));
}

/** As Helm lists them: each group version, and each kind in it. */
export function apiVersionsOf(kinds: KindRef[]): string[] {
  return [...new Set(kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))];
}
