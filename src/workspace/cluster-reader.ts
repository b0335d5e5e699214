// The planner's reader of real clusters, which can read and dry-run, and cannot write.

import { GateplanError } from '../base/problem.js';
import { ApiError, hasStatus } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { onlyIfAbsent } from '../cluster/create-only.js';
import { getIfAllowed } from '../cluster/identity.js';
import { readObjects } from '../cluster/read-objects.js';
import { jsonEqual } from '../kube/json.js';
import { Kinds } from '../kube/kinds.js';
import { OWNER_LABEL } from '../kube/marks.js';
import { groupKindOf, type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { MAIN_CLUSTER } from '../plan/model.js';
import { secretValuesOf } from '../plan/secrets.js';
import type { TargetState } from '../plan/target-state.js';
import { type ClusterReader, type DryRun, type DryRunResult, Unreadable } from '../planner/facts/cluster-reader.js';
import type { Redactor } from '../report/redaction.js';

export interface Reach {
  main: Cluster;
  member(alias: string): Promise<Cluster>;
  redactor: Redactor;
}

const selectorOf = (owner: string): string => `${OWNER_LABEL}=${owner}`;

/** Reads the inventory's objects early, beside the sources. `openClusterReader` retries and reports a failure. */
export function readInventoried(
  cluster: Cluster,
  owner: string,
  { inventory }: TargetState,
): Promise<Map<string, KubeObject>> {
  const refs = [...inventory.values()].map(({ object }) => object);
  return readObjects(cluster, refs, { labelSelector: selectorOf(owner) }).catch(() => new Map());
}

export async function openClusterReader(
  reach: Reach,
  owner: string,
  refs: ObjectRef[],
  home: string,
  inventoried: ReadonlyMap<string, KubeObject> = new Map(),
): Promise<ClusterReader> {
  const { main, redactor } = reach;
  const namespaces = [...new Set([home, ...refs.flatMap(({ namespace }) => namespace ?? [])])];
  const found = await Promise.all(namespaces.map((name) => getIfAllowed(main, { ...Kinds.Namespace, name })));
  const missingNamespaces = new Set(namespaces.filter((_name, index) => found[index] === undefined));
  const isRead = (ref: ObjectRef): boolean => inventoried.get(keyOf(ref))?.apiVersion === ref.apiVersion;
  const unread = refs.filter((ref) => !isRead(ref));
  // Objects outside the inventory have our label only if the inventory was lost, when most objects are unread.
  const labelSelector = unread.length > inventoried.size ? selectorOf(owner) : undefined;
  const objects = new Map([...inventoried, ...(await readObjects(main, unread, { labelSelector, missingNamespaces }))]);
  const known = new Set(refs.map(keyOf));
  redactor.learn(() => [...objects.values()].flatMap((object) => secretValuesOf(object)));

  const clusterOf = (alias = MAIN_CLUSTER): Promise<Cluster> =>
    alias === MAIN_CLUSTER ? Promise.resolve(main) : reach.member(alias);
  const reads = new Map<string, Promise<unknown>>();
  const readOnce = <T>(
    id: string,
    alias: string | undefined,
    read: (cluster: Cluster) => Promise<T>,
  ): Promise<T | Unreadable> => {
    const key = `${alias ?? MAIN_CLUSTER} ${id}`;
    const isMember = (alias ?? MAIN_CLUSTER) !== MAIN_CLUSTER;
    const excuse = (error: unknown): Unreadable | Promise<never> =>
      error instanceof ApiError || (isMember && error instanceof GateplanError)
        ? new Unreadable(redactor.text(error.message))
        : Promise.reject(error);
    if (!reads.has(key)) reads.set(key, clusterOf(alias).then(read).catch(excuse));
    return reads.get(key) as Promise<T | Unreadable>;
  };

  /** A dry run starts from the object as it is now, and keeps its resourceVersion. A refusal does not say which version it met. */
  const catchUp = async (ref: ObjectRef, result: DryRunResult): Promise<void> => {
    const read = objects.get(keyOf(ref));
    const hasMoved =
      'accepted' in result
        ? result.accepted.metadata.resourceVersion !== read?.metadata.resourceVersion
        : result.refused.status === 422;
    const now = read && hasMoved ? await main.get(ref) : undefined;
    if (!read || !now || now.metadata.uid !== read.metadata.uid || jsonEqual(viewOf(now), viewOf(read))) return;
    objects.set(keyOf(ref), now);
    redactor.learn(() => secretValuesOf(now));
  };

  return {
    live: (ref) => objects.get(keyOf(ref)),
    lacksNamespace: (name) => missingNamespaces.has(name),
    get: async (ref, alias) =>
      !alias && known.has(keyOf(ref))
        ? objects.get(keyOf(ref))
        : readOnce(keyOf(ref), alias, (cluster) => cluster.get(ref)),
    list: async ({ apiVersion, kind }, namespace, alias) =>
      !alias && missingNamespaces.has(namespace ?? '')
        ? []
        : readOnce(`${groupKindOf({ apiVersion, kind })} in ${namespace}`, alias, (cluster) =>
            cluster.list({ apiVersion, kind, namespace }),
          ),
    async dryRun(request, alias) {
      const result = await dryRun(await clusterOf(alias), request);
      if (request.type === 'apply' && !alias) await catchUp(refOf(request.object), result);
      return result;
    },
    redact: redactor.text,
  };
}

async function dryRun(cluster: Cluster, request: DryRun): Promise<DryRunResult> {
  const warnings: string[] = [];
  const options = { dryRun: true, onWarning: (warning: string) => void warnings.push(warning) };
  const send = (): Promise<KubeObject> => {
    if (request.type === 'patch') return cluster.patch(request.ref, request.patch, options);
    if (request.type === 'delete')
      return cluster
        .delete(refOf(request.object), { ...options, propagation: 'Background' })
        .then(() => request.object);
    if (request.type === 'create') return cluster.create(request.object, options);
    if (request.type === 'apply-new') return cluster.apply(onlyIfAbsent(request.object), options);
    return cluster.apply(request.object, { ...options, manager: request.manager });
  };
  // No dry run has a precondition that could fail, so a conflict on anything but a name is a passing one.
  for (let tries = 1; ; tries++) {
    try {
      return { accepted: await send(), warnings };
    } catch (error) {
      const isPassing = hasStatus(error, 409) && error.reason !== 'AlreadyExists' && request.type !== 'apply-new';
      if (isPassing && tries < 10) continue;
      if (!(error instanceof ApiError) || isPassing || hasStatus(error, 429, 502, 503, 504)) throw error;
      return { refused: error };
    }
  }
}
