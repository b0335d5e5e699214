// Reads a target's manifests, and resolves them against its cluster.

import type { Application, Unrendered } from '../base/application.js';
import { type Manifest, type Release, releaseKeyOf } from '../base/manifest.js';
import { GateplanError, type Problem } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { apiVersionsOf } from '../kube/api-resources.js';
import { ownerId } from '../kube/marks.js';
import type { KeptRender } from '../plan/model.js';
import { readReceipt } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';
import { Catalog } from '../planner/desired/catalog.js';
import { type Resolved, resolveManifests } from '../planner/desired/desired.js';
import type { Target } from '../source/config.js';
import type { RenderContext } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import { readKeptRenders, readState } from '../state/read.js';
import type { Workspace } from './workspace.js';

export interface Loaded extends Pick<Resolved, 'desired' | 'skippedHooks' | 'deleteHooks'> {
  cluster: Cluster;
  identity: { name: string; namespace: string; owner: string };
  catalog: Catalog;
  warnings: Problem[];
  emptySources: string[];
  applications: Application[];
  unrendered: Unrendered[];
  pins: Map<string, string>;
  state(): Promise<TargetState>;
  rendersToKeep(): Promise<KeptRender[]>;
}

export interface LoadOptions {
  /** What a saved plan has fetched. */
  pinned?: Record<string, string>;
  /** Whether a kept render may stand in for the release of this key. Without it, none is recalled or kept. */
  recalls?(release: string): boolean;
  /** Called once the cluster is reached, while the sources are being read. */
  meanwhile?(reached: Pick<Loaded, 'cluster' | 'identity' | 'state'>): void;
}

/** Every fault of the files, and one of the connection, come in one error. */
export async function loadTarget(
  workspace: Workspace,
  tree: SourceTree,
  target: Target,
  { pinned = {}, recalls, meanwhile }: LoadOptions = {},
): Promise<Loaded> {
  const reaching = workspace.connect(target.context).then(async (cluster) => {
    const ref = { name: target.name, namespace: target.namespace ?? cluster.defaultNamespace };
    let stored: Promise<TargetState> | undefined;
    const state = (): Promise<TargetState> => (stored ??= readState(cluster, ref));
    return { cluster, identity: { ...ref, owner: ownerId(ref) }, state, discovery: await cluster.discover() };
  });
  reaching.then(meanwhile).catch(() => {});
  const describeCluster = async (): Promise<RenderContext> => {
    const reached = await reaching.catch(() => undefined);
    if (!reached) return { namespace: target.namespace ?? 'default', apiVersions: [] };
    const { cluster, identity, discovery, state } = reached;
    let kept: Promise<Map<string, KeptRender>> | undefined;
    const keptRenderOf = async (release: Release): Promise<KeptRender | undefined> => {
      if (!recalls?.(releaseKeyOf(release))) return undefined;
      kept ??= readKeptRenders(cluster, identity);
      return (await kept).get(releaseKeyOf(release));
    };
    return {
      namespace: identity.namespace,
      version: await cluster.version(),
      apiVersions: apiVersionsOf(discovery.resources),
      cluster: {
        get: (ref) => cluster.get(ref),
        list: (selection) => cluster.list(selection),
        read: (path) => cluster.read(path),
        recordOf: async (release) => readReceipt(await state(), 'release', releaseKeyOf(release)),
        keptRenderOf: recalls && keptRenderOf,
      },
    };
  };
  let described: Promise<RenderContext> | undefined;
  const pins = new Map(Object.entries(pinned));
  const reading = workspace.read(tree, target.sources, {
    pins,
    deployBranch: target.deployBranch,
    renderContext: () => (described ??= describeCluster()),
  });
  const [reached, read] = await Promise.allSettled([reaching, reading]);
  if (read.status === 'rejected') throw read.reason;
  const { manifests, errors, warnings, emptySources, applications = [], unrendered = [] } = read.value;
  if (reached.status === 'rejected') {
    throw reached.reason instanceof GateplanError
      ? new GateplanError([...errors, ...reached.reason.problems])
      : reached.reason;
  }

  const { cluster, identity, discovery, state } = reached.value;
  const catalog = new Catalog(
    discovery,
    manifests.map(({ object }) => object),
  );
  const resolved = resolveManifests(manifests, catalog, identity, target.annotate);
  const faults = [...errors, ...resolved.errors];
  if (faults.length > 0) throw new GateplanError(faults);
  return {
    cluster,
    identity,
    catalog,
    desired: resolved.desired,
    skippedHooks: resolved.skippedHooks,
    warnings: [...warnings, ...resolved.notes],
    deleteHooks: resolved.deleteHooks,
    emptySources,
    applications,
    unrendered,
    pins,
    state,
    rendersToKeep: keeperOf(manifests.filter(({ release }) => release)),
  };
}

function keeperOf(ofReleases: Manifest[]): Loaded['rendersToKeep'] {
  return async () => (await import('../source/render/kept-renders.js')).rendersToKeep(ofReleases);
}
