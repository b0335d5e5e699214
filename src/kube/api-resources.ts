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
