import type { Release } from '../base/manifest.js';
import type { Cluster } from '../cluster/cluster.js';
import type { KeptRender } from '../plan/model.js';
import type { Downloads } from './downloads.js';
import type { SourceTree } from './tree.js';

/** What a chart may ask about its cluster. */
export interface RenderContext {
  namespace: string;
  /** Absent when there is no cluster to ask. */
  version?: string;
  /** Each as `group/version` and as `group/version/Kind`. */
  apiVersions: string[];
  cluster?: ReadOnlyCluster;
  /** With no cluster: the revision that a release is taken to have. */
  revisionOf?(release: Release): Promise<number>;
  /** With no cluster: the one that the base commit describes. */
  described?: Pick<Cluster, 'read'>;
}

export interface ReadOnlyCluster extends Pick<Cluster, 'get' | 'list' | 'read'> {
  /** What the target's last apply recorded. */
  recordOf(release: Release): Promise<{ inputs: string; revision?: number } | undefined>;
  /** Absent where no render is recalled or kept. */
  keptRenderOf?(release: Release): Promise<KeptRender | undefined>;
}

/** One reading of a target's sources: what it is given, and what it learns on the way. */
export interface Reading {
  tree: SourceTree;
  env: NodeJS.ProcessEnv;
  downloads: Downloads;
  renderContext(): Promise<RenderContext>;
  /** Where gateplan writes no secret, a value that cannot be decrypted is stood in for. */
  mayLackKeys?: boolean;
  /** Flux and Argo CD follow branches and ranges of versions, so for them nothing need be pinned in git. */
  mayFloat?: boolean;
  /** The branch that Flux follows, if gateplan moves it. */
  deployBranch?: string;
  /** Every value that SOPS decrypted, or that was read from a Secret. */
  secrets: Set<string>;
  /** The files and folders that were read. */
  paths: Set<string>;
  /** As in a plan. */
  pins: Map<string, string>;
}
