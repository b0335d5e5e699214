// What a webhook holds back, and what it must not.
import { expect, test } from 'vitest';
import { comesAfter, planFrom } from '../../helpers/planning.js';
import * as m from '../../lab/manifests.js';

const rules = [{ apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], resources: ['pods'] }];
const injector = (more: object = {}) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'inject' },
  webhooks: [{ name: 'a.example', clientConfig: { service: { namespace: 'shop', name: 'gate' } }, rules, ...more }],
});
const inNamespace = (operator: string) => ({
  namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator, values: ['shop'] }] },
});

async function holdsBackApi(webhook: object, backend = m.deployment('gate'), ...more: object[]) {
  const plan = await planFrom({ git: [webhook, m.service('gate'), backend, m.deployment('api'), ...more] });
  return comesAfter(plan, 'create api', 'create inject');
}

test.each([
  ['all pods', {}, true],
  ['this namespace', inNamespace('In'), true],
  ['other namespaces', inNamespace('NotIn'), false],
  ['these pods', { objectSelector: { matchLabels: { app: 'api' } } }, true],
  ['other pods', { objectSelector: { matchLabels: { app: 'web' } } }, false],
  ['updates only', { rules: [{ ...rules[0], operations: ['UPDATE'] }] }, false],
  ['all pods, and may fail', { failurePolicy: 'Ignore' }, false],
])('a webhook over %s', async (_name, scope, held) => {
  expect(await holdsBackApi(injector(scope))).toBe(held);
});

test('a server that the backend names is not held back', async () => {
  const backend = m.deployment('gate', { container: { args: ['--identity=trust.shop.svc:80'] } });
  const trust = m.service('trust', { spec: { selector: { app: 'api' } } });
  expect(await holdsBackApi(injector(), backend, trust)).toBe(false);
  expect(await holdsBackApi(injector(), m.deployment('gate'), trust)).toBe(true);
});

test('nor is a controller that may make the Secret that the backend lacks', async () => {
  const head = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'issuer' } };
  const subjects = [{ kind: 'ServiceAccount', name: 'default', namespace: 'shop' }];
  const rights = [
    { ...head, kind: 'Role', rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['create'] }] },
    { ...head, kind: 'RoleBinding', roleRef: { kind: 'Role', name: 'issuer' }, subjects },
  ];
  const backend = m.deployment('gate', { container: { envFrom: [{ secretRef: { name: 'tls' } }] } });
  expect(await holdsBackApi(injector(), backend, ...rights)).toBe(false);
  expect(await holdsBackApi(injector(), backend, ...rights, m.secret('tls'))).toBe(true);
});

test('an aggregated role is deleted before its parts, which would make Kubernetes write it back', async () => {
  const role = (name: string, more = {}) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name },
    ...more,
  });
  const roles = [role('a-part'), role('whole', { aggregationRule: { clusterRoleSelectors: [] } })];
  const plan = await planFrom({ applied: [m.configMap('dials'), ...roles], git: [m.configMap('dials')] });
  expect(comesAfter(plan, 'delete a-part', 'delete whole')).toBe(true);
});
