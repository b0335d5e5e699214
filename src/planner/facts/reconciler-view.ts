// The cluster as the reconciler sees it. Its fields read as ours, and dry runs are made in its name, so objects are
// compared as if gateplan applied them.
import type { Application } from '../../base/application.js';
import { MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf } from '../desired/generated-values.js';
import { type ClusterReader, Unreadable } from './cluster-reader.js';
import { manners, type Reconciled } from './reconciled.js';

interface Seen {
  reader: ClusterReader;
  state: TargetState;
  desired: ReadonlyMap<string, Desired>;
}

/** An object's application, as git has it, or else as the cluster does. */
export function applicationOf(
  { desired, reconciled }: { desired: Seen['desired']; reconciled?: Reconciled },
  key: string,
): Application | undefined {
  return desired.get(key)?.application ?? reconciled?.deployedBy.get(key);
}

/** Whether the plan gives the application anything to sync or upgrade. */
export function changesApplication(
  facts: Parameters<typeof applicationOf>[0] & { changes: ReadonlyMap<string, unknown> },
  { ref }: Application,
): boolean {
  return [...facts.changes.keys()]
    .flatMap((key) => applicationOf(facts, key) ?? [])
    .some((one) => keyOf(one.ref) === keyOf(ref));
}

export function asReconciler({ reader, state, desired }: Seen, reconciled: Reconciled): Omit<Seen, 'desired'> {
  const managerOf = (object: KubeObject): string | undefined => {
    const application = applicationOf({ desired, reconciled }, keyOfObject(object));
    return application && manners(application).manager;
  };
  const copies = new WeakMap<KubeObject, KubeObject>();
  const seen = <T extends KubeObject | Unreadable | undefined>(object: T): T => {
    if (!object || object instanceof Unreadable) return object;
    const manager = managerOf(object);
    if (!manager) return object;
    if (!copies.has(object)) copies.set(object, withManagerAsOurs(object, manager));
    return copies.get(object) as T;
  };
  const holds = [...state.holds].map(
    ([key, hold]) => [key, { ...hold, original: seen(hold.original), object: seen(hold.object) }] as const,
  );
  const inventory = [...state.inventory.values()].map((item) => {
    const inGit = desired.get(keyOf(item.object));
    return [keyOf(item.object), { ...item, generatedKeys: inGit && generatedKeysOf(inGit) }] as const;
  });
  return {
    state: { ...state, inventory: new Map(inventory), holds: new Map(holds) },
    reader: {
      ...reader,
      live: (ref) => seen(reader.live(ref)),
      get: async (ref, cluster) => seen(await reader.get(ref, cluster)),
      async list(kind, namespace, cluster) {
        const found = await reader.list(kind, namespace, cluster);
        return found instanceof Unreadable ? found : found.map(seen);
      },
      async dryRun(request, cluster) {
        const inItsName = request.type === 'apply' ? { ...request, manager: managerOf(request.object) } : request;
        const result = await reader.dryRun(inItsName, cluster);
        return result && 'accepted' in result ? { ...result, accepted: seen(result.accepted) } : result;
      },
    },
  };
}

function withManagerAsOurs(object: KubeObject, manager: string): KubeObject {
  const managedFields = object.metadata.managedFields?.map((entry) =>
    entry.manager === manager ? { ...entry, manager: MANAGER } : entry,
  );
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

/** A client-side apply also removes what has left the manifest, which a dry run shows only once those fields are inherited. */
export function clientSideManagersOf({ metadata }: KubeObject): string[] {
  const updates = (metadata.managedFields ?? []).filter(
    ({ operation, subresource }) => operation === 'Update' && !subresource,
  );
  return [MANAGER, 'helm'].filter((manager) => updates.some((entry) => entry.manager === manager));
}
