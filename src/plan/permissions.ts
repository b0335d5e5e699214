import { Kinds } from '../kube/kinds.js';
import type { KindRef } from '../kube/object.js';
import { MAIN_CLUSTER, type TargetPlan } from './model.js';

export interface Permission extends KindRef {
  cluster: string;
  namespace?: string;
  verb: string;
}

const VERBS = {
  create: ['get', 'create', 'patch'],
  apply: ['get', 'patch'],
  patch: ['get', 'patch'],
  delete: ['get', 'delete'],
};

export const STATE_VERBS = [
  { kind: Kinds.ConfigMap, verbs: ['get', 'list', 'create', 'update', 'delete'] },
  { kind: Kinds.Lease, verbs: ['get', 'create', 'update', 'delete'] },
];

/** All that an apply of this plan will ask of its clusters. */
export function permissionsFor({ steps, namespace: home }: TargetPlan, wait: boolean): Permission[] {
  const permissions = new Map<string, Permission>();
  const add = (
    cluster: string,
    { apiVersion, kind, namespace }: KindRef & { namespace?: string },
    verbs: string[],
  ): void => {
    for (const verb of verbs)
      permissions.set(`${cluster} ${apiVersion} ${kind} ${namespace} ${verb}`, {
        cluster,
        apiVersion,
        kind,
        namespace,
        verb,
      });
  };
  for (const { kind, verbs } of STATE_VERBS) add(MAIN_CLUSTER, { ...kind, namespace: home }, verbs);
  for (const { cluster, object, action, gate, guard } of steps) {
    if (object && action) add(cluster, object, VERBS[action.type]);
    const watched = [guard, wait || gate?.essential ? gate : undefined].flatMap((one) =>
      Object.values(one?.queries ?? {}),
    );
    for (const query of watched) add(query.cluster ?? cluster, query, ['list', 'watch']);
  }
  return [...permissions.values()];
}
