import { groupBy } from '../../base/grouping.js';
import { type Binding, type Claim, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { groupKindOf, groupOf, type KindRef, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { configurationOf, mountedClaims, podTemplateOf } from '../../kube/pods.js';
import type { Catalog } from './catalog.js';
import type { ObjectName } from './object-name.js';

export interface Reference {
  ref: ObjectRef;
  reason: string;
}

const RBAC = Kinds.RoleBinding.apiVersion;

/** The objects that this one names, and that should exist before it does. */
export function referencesOf(object: KubeObject): Reference[] {
  const { namespace, annotations } = object.metadata;
  const references: Reference[] = [];
  const add = (kind: KindRef, home: string | undefined, name: unknown, reason: string): void => {
    if (typeof name === 'string' && name) references.push({ ref: { ...kind, namespace: home, name }, reason });
  };
  add(Kinds.Namespace, undefined, namespace, 'its namespace');

  const pod = podTemplateOf(object)?.spec;
  if (pod) {
    for (const ref of configurationOf(object)) references.push({ ref, reason: `its pods read this ${ref.kind}` });
    for (const name of mountedClaims(object)) add(Kinds.Claim, namespace, name, 'its pods mount this PVC');
    add(Kinds.ServiceAccount, namespace, pod.serviceAccountName ?? 'default', 'its service account');
    add(Kinds.PriorityClass, undefined, pod.priorityClassName, 'its priority class');
    add(Kinds.RuntimeClass, undefined, pod.runtimeClassName, 'its runtime class');
  }
  if (isKind(object, Kinds.StatefulSet)) {
    const { spec } = object as Workload;
    add(Kinds.Service, namespace, spec?.serviceName, 'its governing Service');
    for (const template of itemsOf(spec?.volumeClaimTemplates)) {
      add(Kinds.StorageClass, undefined, template.spec?.storageClassName, 'its storage class');
    }
  } else if (isKind(object, Kinds.Claim)) {
    add(Kinds.StorageClass, undefined, (object as Claim).spec?.storageClassName, 'its storage class');
    add(Kinds.Volume, undefined, (object as Claim).spec?.volumeName, 'its volume');
  } else if (isKind(object, Kinds.RoleBinding, Kinds.ClusterRoleBinding)) {
    const { kind = 'Role', name } = (object as Binding).roleRef ?? {};
    add({ apiVersion: RBAC, kind }, kind === 'Role' ? namespace : undefined, name, 'the role that it binds');
  } else if (isKind(object, Kinds.Secret)) {
    add(Kinds.ServiceAccount, namespace, annotations?.['kubernetes.io/service-account.name'], 'its service account');
  } else if (isKind(object, Kinds.Ingress)) {
    add(Kinds.IngressClass, undefined, valueAt(object, ['spec', 'ingressClassName']), 'its ingress class');
  } else if (isKind(object, Kinds.ApiService)) {
    const service = valueAt(object, ['spec', 'service']) as { namespace?: string; name?: string } | undefined;
    add(Kinds.Service, service?.namespace, service?.name, 'the Service behind it');
  } else if (isKind(object, Kinds.Autoscaler)) {
    const scaled = valueAt(object, ['spec', 'scaleTargetRef']) as Partial<ObjectRef> | undefined;
    const { apiVersion = 'apps/v1', kind = '', name } = scaled ?? {};
    add({ apiVersion: String(apiVersion), kind }, namespace, name, 'what it scales');
  }
  return references;
}

/** The service accounts that a binding empowers. */
export function accountsBoundBy({ subjects, metadata }: Binding): ObjectRef[] {
  const accounts = itemsOf(subjects).filter(({ kind }) => kind === 'ServiceAccount');
  return accounts.map(({ name, namespace = metadata.namespace }) => ({ ...Kinds.ServiceAccount, namespace, name }));
}

/** The objects that a name in an annotation may mean: one for each API group that has such a kind. */
export function candidatesFor({ catalog }: { catalog: Catalog }, named: ObjectName, from: ObjectRef): ObjectRef[] {
  const kinds = catalog
    .named(named.kind)
    .filter((kind) => (named.group ?? groupOf(kind.apiVersion)) === groupOf(kind.apiVersion));
  const preferred = [...groupBy(kinds, groupKindOf).values()].flatMap((versions) => versions.slice(0, 1));
  return preferred.map(({ apiVersion, kind, namespaced }) => ({
    apiVersion,
    kind,
    namespace: namespaced ? (named.namespace ?? from.namespace) : undefined,
    name: named.name,
  }));
}
