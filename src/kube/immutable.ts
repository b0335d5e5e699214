// The fields that the API server never lets an update change, for when there is no server to ask.
import { covers } from './field-diff.js';
import { isCustom } from './kinds.js';
import type { KubeObject } from './object.js';
import { valueAt } from './path.js';

const SELECTOR = ['spec.selector'];
const ROLE = ['roleRef.kind', 'roleRef.name'];

/** With a `?`, the field has no default, so adding or removing it is a change too. */
const IMMUTABLE: Record<string, string[]> = {
  Deployment: SELECTOR,
  DaemonSet: SELECTOR,
  ReplicaSet: SELECTOR,
  StatefulSet: [...SELECTOR, 'spec.serviceName?', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates?'],
  Job: ['spec.template', 'spec.completionMode', 'spec.podFailurePolicy?'],
  Service: ['spec.clusterIP'],
  PersistentVolumeClaim: [
    'storageClassName',
    'accessModes',
    'volumeMode',
    'volumeName',
    'selector?',
    'dataSource',
    'dataSourceRef',
  ].map((field) => `spec.${field}`),
  PersistentVolume: ['hostPath?', 'local?', 'nfs?', 'iscsi?', 'csi?', 'volumeMode', 'nodeAffinity'].map(
    (field) => `spec.${field}`,
  ),
  StorageClass: ['provisioner', 'parameters?', 'reclaimPolicy', 'volumeBindingMode'],
  RoleBinding: ROLE,
  ClusterRoleBinding: ROLE,
  Secret: ['type'],
  PriorityClass: ['value', 'preemptionPolicy'],
  IngressClass: ['spec.controller'],
  CustomResourceDefinition: ['spec.scope'],
};

export function immutableEditsOf(before: KubeObject, after: KubeObject): string[] {
  const fields = [
    ...(isCustom(before) ? [] : (IMMUTABLE[before.kind] ?? [])),
    ...(before.immutable ? ['data?', 'binaryData?', 'immutable?'] : []),
  ];
  return fields.flatMap((field) => {
    const name = field.replace('?', '');
    const [was, is] = [before, after].map((object) => valueAt(object, name.split('.')) ?? undefined);
    // A Service that is not headless has been given an address.
    const isKnown = field.endsWith('?') || (was !== undefined && is !== undefined) || [was, is].includes('None');
    return isKnown && !(covers(was, is) && covers(is, was)) ? name : [];
  });
}
