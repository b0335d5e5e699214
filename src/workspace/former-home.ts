// A target's state lives in its namespace. So a target that the config moves to another looks like a first install.

import { hasStatus } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { hasStorage } from '../kube/claims.js';
import { Kinds } from '../kube/kinds.js';
import { jobsThatRanIn } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';
import type { Facts } from '../planner/facts/facts.js';
import { problemsOf } from '../source/list-files.js';
import { readState } from '../state/read.js';
import { STATE_LABEL, type StateRef, stateName } from '../state/state-ref.js';
import type { Loaded } from './load-target.js';
import type { TargetSelection } from './targets.js';
import { targetAt } from './targets.js';
import type { Workspace } from './workspace.js';

export async function formerHomeOf(
  workspace: Workspace,
  { cluster, identity, desired }: Loaded,
  config: TargetSelection['config'],
  { history }: TargetState,
): Promise<Facts['formerHome']> {
  const isSettled = history.some(({ outcome }) => outcome === 'succeeded');
  if (!config || isSettled || ![...desired.values()].some(({ manifest }) => hasStorage(manifest))) return undefined;
  const { name } = identity;
  for (const namespace of await namespacesWithState(cluster, identity)) {
    if (namespace === identity.namespace) continue;
    const state = await readState(cluster, { name, namespace }).catch(() => undefined);
    const commit = state?.history[0]?.commit;
    if (!commit) continue;
    // Another config, or another repository, may have a target of the same name. A shallow clone cannot tell.
    const wasHere = await workspace
      .openTree({ ref: commit })
      .then((tree) => targetAt(tree, config.path, name))
      .then(
        (earlier) => earlier !== undefined && (earlier.namespace ?? namespace) === namespace,
        (error) => problemsOf(error).some(({ code }) => code === 'shallow-clone'),
      );
    const objects = [...state.inventory.values()].map(({ object }) => object);
    if (wasHere) return { namespace, objects, jobs: jobsThatRanIn(state.receipts) };
  }
  return undefined;
}

/** Empty for credentials that may not look beyond one namespace. */
export async function namespacesWithState(cluster: Cluster, ref: StateRef): Promise<string[]> {
  const found = await cluster
    .list({ ...Kinds.ConfigMap, labelSelector: `${STATE_LABEL}=${ref.name}` })
    .catch((error) => (hasStatus(error, 403) ? [] : Promise.reject(error)));
  return found.flatMap(({ metadata }) => (metadata.name === stateName(ref) ? (metadata.namespace ?? []) : []));
}
