// The real API server is the judge of the table by which `plan --base` knows an immutable field.
import { immutableEditsOf } from '../../src/kube/immutable.js';
import * as m from '../lab/manifests.js';
import { test } from '../lab/scenario.js';

const relabelled = {
  spec: { selector: { matchLabels: { tier: 'a' } }, template: { metadata: { labels: { tier: 'a' } } } },
};
const named = (apiVersion: string, kind: string, body: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'it' },
  ...body,
});
const volume = named('v1', 'PersistentVolume', {
  spec: {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    storageClassName: 'none',
    nfs: { server: 'files', path: '/a' },
  },
});
const storageClass = named('storage.k8s.io/v1', 'StorageClass', { provisioner: 'lab/none' });
const binding = named('rbac.authorization.k8s.io/v1', 'RoleBinding', {
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'a' },
});
const claim = m.claim('it', { storageClass: 'none' });

test.concurrent.for<[string, any, object]>([
  ["a Deployment's selector", m.deployment('it', { replicas: 0 }), relabelled],
  ["a Deployment's count", m.deployment('it', { replicas: 0 }), { spec: { replicas: 1 } }],
  ["a DaemonSet's selector", m.daemonSet('it'), relabelled],
  ["a StatefulSet's Service", m.statefulSet('it', { replicas: 0 }), { spec: { serviceName: 'other' } }],
  ["a Job's pods", m.job('it'), { spec: { template: { spec: { hostname: 'other' } } } }],
  ['a Service that becomes headless', m.service('it'), { spec: { clusterIP: 'None' } }],
  ["a PVC's class", claim, { spec: { storageClassName: 'other' } }],
  ["a PVC's access mode", claim, { spec: { accessModes: ['ReadWriteMany'] } }],
  ["a PVC's default mode, spelled out", claim, { spec: { volumeMode: 'Filesystem' } }],
  ["a volume's path", volume, { spec: { nfs: { path: '/b' } } }],
  ["a volume's size", volume, { spec: { capacity: { storage: '2Gi' } } }],
  ["a class's first parameter", storageClass, { parameters: { type: 'fast' } }],
  ["a class's expansion", storageClass, { allowVolumeExpansion: true }],
  ["a binding's role", binding, { roleRef: { name: 'b' } }],
  ["a Secret's type", m.secret('it', undefined, { type: 'Opaque' }), { type: 'vendor.example/key' }],
  ['an immutable ConfigMap', m.configMap('it', undefined, { immutable: true }), { data: { key: 'other' } }],
  ['any other ConfigMap', m.configMap('it'), { data: { key: 'other' } }],
])('%s', async ([, object, edit], { s, expect }) => {
  const before = m.merge(object, { metadata: { name: s.unique('it') } });
  const after = m.merge(before, edit);
  await s.api.apply(before);
  s.defer(() => s.api.delete(before.kind, before.metadata.name));
  const { code } = await s.kubectl(['apply', '--server-side', '--force-conflicts', '--dry-run=server', '-f', '-'], {
    input: JSON.stringify(after),
  });
  expect(immutableEditsOf(before, after).length > 0).toBe(code !== 0);
});
