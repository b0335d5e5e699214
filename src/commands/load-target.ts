// Reads a target's manifests, and resolves them against its cluster.
import type { Cluster } from '../cluster/cluster.js';
import { apiVersionsOf, type Discovery } from '../kube/api-resources.js';
import { ownerId } from '../kube/marks.js';
import { GateplanError, type Problem } from '../kube/problem.js';
import { Catalog } from '../planner/catalog.js';
import { type Resolved, resolveManifests } from '../planner/desired.js';
import type { Target } from '../source/config.js';
import type { Surroundings } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import type { Session } from './session.js';

export interface Loaded extends Pick<Resolved, 'desired' | 'dormant'> {
  cluster: Cluster;
  identity: { name: string; namespace: string; owner: string };
  catalog: Catalog;
  warnings: Problem[];
  emptySources: string[];
}

/** Every fault of the files, and one of the connection, come in one error. */
export async function loadTarget(session: Session, tree: SourceTree, target: Target): Promise<Loaded> {
  const reaching = session
    .connect(target.context)
    .then(async (cluster) => ({ cluster, discovery: await cluster.discover() }));
  const surroundings = async (): Promise<Surroundings> => {
    const { cluster, discovery } = await reaching.catch(() => ({ cluster: undefined, discovery: undefined }));
    const namespace = target.namespace ?? cluster?.defaultNamespace ?? 'default';
    return { namespace, version: await cluster?.version(), apiVersions: apiVersionsOf(discovery?.resources ?? []) };
  };
  const reading = session.read(tree, target.sources, { surroundings });
  const [reached, read] = await Promise.allSettled([reaching, reading]);
  if (read.status === 'rejected') throw read.reason;
  const { manifests, errors, warnings, emptySources } = read.value;
  if (reached.status === 'rejected') {
    throw reached.reason instanceof GateplanError
      ? new GateplanError([...errors, ...reached.reason.problems])
      : reached.reason;
  }

  const { cluster, discovery }: { cluster: Cluster; discovery: Discovery } = reached.value;
  const state = { name: target.name, namespace: target.namespace ?? cluster.defaultNamespace };
  const identity = { ...state, owner: ownerId(state) };
  const catalog = new Catalog(
    discovery,
    manifests.map(({ object }) => object),
  );
  const resolved = resolveManifests(manifests, catalog, identity);
  const faults = [...errors, ...resolved.errors];
  if (faults.length > 0) throw new GateplanError(faults);
  return {
    cluster,
    identity,
    catalog,
    desired: resolved.desired,
    dormant: resolved.dormant,
    warnings: [...warnings, ...resolved.notes],
    emptySources,
  };
}
