import type { Application } from '../base/application.js';
import { Flux, helmChartOf, releaseOf } from '../kube/flux.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { asksForMove, formerRefOf } from '../planner/moves/declared.js';
import { dryRunOnlyPolicy, type ManagedObjects, rolesFor } from '../setup/roles.js';
import { readState } from '../state/store.js';
import { loadTarget } from '../workspace/load-target.js';
import type { SourceOptions } from '../workspace/options.js';
import { selectTargets } from '../workspace/targets.js';
import { inWorkspace } from '../workspace/workspace.js';

export interface TargetRoles {
  target: string;
  context: string;
  /** Lets the planner make dry runs only. It must be in force before the planner gets its roles. */
  guard: KubeObject[];
  planner: KubeObject[];
  applier: KubeObject[];
}

/** What is read to render an application, and is written to pause it and hand it back. */
function usedBy({ ref, object, inputs, repository }: Application): ManagedObjects['objects'] {
  const isRelease = object && isKind(ref, Flux.HelmRelease);
  const ofHelm = isRelease
    ? [{ ...Kinds.Secret, namespace: releaseOf(object).storageNamespace }, helmChartOf(object)]
    : [];
  const read = [...inputs, ...ofHelm].flatMap((one) => (one ? { ...one, isOnlyRead: true } : []));
  return [...read, ...[object && ref, repository].flatMap((one) => one ?? [])];
}

/** The least roles with which each target, as it is now, can be planned and applied. It writes nothing. */
export function rbac(options: SourceOptions): Promise<TargetRoles[]> {
  return inWorkspace(options, async (workspace) => {
    const { tree, targets } = await selectTargets(workspace, options);
    const results: TargetRoles[] = [];
    for (const target of targets) {
      const { cluster, identity, catalog, desired, applications } = await loadTarget(workspace, tree, target);
      const { inventory } = await readState(cluster, identity);
      const inGit = [...desired.values()];
      const snapshots = inGit
        .filter(({ annotations }) => annotations.snapshot ?? annotations.restoreFrom)
        .flatMap(({ ref: { namespace } }) => [
          { ...Kinds.Snapshot, namespace },
          { ...Kinds.SnapshotClass, isOnlyRead: true },
          { ...Kinds.Secret, namespace, isOnlySaved: true },
        ]);
      const moving = inGit
        .filter((one) => asksForMove(one) || one.annotations.restoreFrom)
        .flatMap((one) => [one.ref, formerRefOf(one)].map((ref) => ({ ...ref, moves: true })));
      const objects = [
        ...inGit.map(({ ref, annotations }) => ({ ...ref, runsWhileStopped: annotations.whileStopped.length > 0 })),
        ...[...inventory.values()].map(({ object }) => object),
        ...snapshots,
        ...applications.flatMap(usedBy),
        ...moving,
      ];
      const managed: ManagedObjects = { ...identity, objects, pluralOf: (kind) => catalog.find(kind)?.plural };
      results.push({
        target: target.name,
        context: cluster.context,
        guard: dryRunOnlyPolicy(managed),
        planner: rolesFor(managed, 'planner'),
        applier: rolesFor(managed, 'applier'),
      });
    }
    return results;
  });
}
