import { Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { dryRunGuard, type Estate, rolesFor } from '../setup/roles.js';
import { readLedger } from '../state/store.js';
import { loadTarget } from './load-target.js';
import type { SourceOptions } from './options.js';
import { inSession } from './session.js';
import { selectTargets } from './targets.js';

export interface TargetRoles {
  target: string;
  context: string;
  /** Lets the planner make dry runs only. It must be in force before the planner gets its roles. */
  guard: KubeObject[];
  planner: KubeObject[];
  applier: KubeObject[];
}

/** The least roles with which each target, as it is now, can be planned and applied. It writes nothing. */
export function rbac(options: SourceOptions): Promise<TargetRoles[]> {
  return inSession(options, async (session) => {
    const { tree, targets } = await selectTargets(session, options);
    const results: TargetRoles[] = [];
    for (const target of targets) {
      const { cluster, identity, catalog, desired } = await loadTarget(session, tree, target);
      const { inventory } = await readLedger(cluster, identity);
      const inGit = [...desired.values()];
      const snapshots = inGit
        .filter(({ directives }) => directives.snapshot)
        .map(({ ref }) => ({ ...Kinds.Snapshot, namespace: ref.namespace }));
      const objects = [
        ...inGit.map(({ ref }) => ref),
        ...[...inventory.values()].map(({ object }) => object),
        ...snapshots,
      ];
      const estate: Estate = { ...identity, objects, pluralOf: (kind) => catalog.find(kind)?.plural };
      results.push({
        target: target.name,
        context: cluster.context,
        guard: dryRunGuard(estate),
        planner: rolesFor(estate, 'planner'),
        applier: rolesFor(estate, 'applier'),
      });
    }
    return results;
  });
}
