// Pods that the server would refuse, and new objects that need what old ones hold. Each control is kubectl's apply.
import { exited, objectWrites, podsOf } from '../../helpers/custom-resources.js';
import { applyCleanly, findingsOf, planOf, printed } from '../../helpers/expectations.js';
import { deployment, merge, service } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const memory = (amount: string) => ({ resources: { requests: { memory: amount }, limits: { memory: amount } } });
const RECREATE = { spec: { strategy: { type: 'Recreate' } } };
const inPod = (spec: object) => ({ spec: { template: { spec } } });
const small = (name = 'press', more = {}) => deployment(name, { container: memory('64Mi') }, more);
const large = inPod({ containers: deployment('press', { container: memory('1Gi') }).spec.template.spec.containers });

async function limitTo(s: Scenario, hard: object) {
  await s.api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'share' }, spec: { hard } });
  await s.eventually(async () => (await s.get('ResourceQuota', 'share')).status.used);
}

const limits = { limits: [{ type: 'Container', max: { memory: '100Mi' } }] };
const fromSecret = {
  containers: [{ ...small().spec.template.spec.containers[0], envFrom: [{ secretRef: { name: 'none' } }] }],
};
const REFUSALS = [
  { cause: 'a quota', code: 'pod-refused', edit: large, rule: (s) => limitTo(s, { 'requests.memory': '200Mi' }) },
  {
    cause: 'a LimitRange',
    code: 'pod-refused',
    edit: large,
    rule: (s) => s.api.create({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'most' }, spec: limits }),
  },
  { cause: 'a missing class', code: 'pod-refused', edit: inPod({ priorityClassName: 'none' }) },
  { cause: 'a missing account', code: 'missing-need', edit: inPod({ serviceAccountName: 'none' }) },
  { cause: 'a missing Secret', code: 'missing-need', edit: inPod(fromSecret) },
];

test.concurrent.for(REFUSALS)(
  '$cause is a warning, and a blocker where the old pod goes first',
  async ({ code, edit, rule }, { s, expect }) => {
    await rule?.(s);
    await s.commit({ 'deploy/all.yaml': small() });
    await applyCleanly(s);
    await s.commit({ 'deploy/all.yaml': small('press', edit) });
    await expect.poll(async () => findingsOf(await planOf(s))).toEqual([`warning ${code} Deployment/press`]);

    await s.commit({ 'deploy/all.yaml': small('press', RECREATE) });
    await applyCleanly(s);
    await s.commit({ 'deploy/all.yaml': small('press', merge(RECREATE, edit)) });
    expect(findingsOf(await planOf(s))).toEqual([`blocker ${code} Deployment/press`]);
    expect(exited(3, await s.apply())).toContain('the old ones would be gone by then');
    const running = async () => (await podsOf(s, 'press')).filter(({ status }) => status.phase === 'Running');
    expect(await running()).toHaveLength(1);

    await s.kubectl(['apply', '--server-side', '--force-conflicts', '-f', 'deploy']);
    await s.eventually(async () => (await running()).length === 0);
  },
);

test.concurrent('what the same commit creates is not missing', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': small('press', RECREATE) });
  await applyCleanly(s);
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'own' } };
  await s.commit({
    'deploy/all.yaml': [account, small('press', merge(RECREATE, inPod({ serviceAccountName: 'own' })))],
  });
  expect(findingsOf(await planOf(s))).toEqual([]);
  await applyCleanly(s);
});

test.concurrent('a renamed Service gets the node port of the old one', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': service('old', { spec: { type: 'NodePort' } }) });
  await applyCleanly(s);
  const { ports } = (await s.get('Service', 'old')).spec;
  await s.commit({ 'deploy/all.yaml': service('new', { spec: { type: 'NodePort', ports } }) });
  expect((await s.kubectl(['apply', '-f', 'deploy'])).stderr).toContain('already allocated');

  s.resetAudit();
  expect(printed(await applyCleanly(s))).toMatch(
    /needs the node port \d+ that it holds\. In\s+between, neither\s+serves/,
  );
  expect(await objectWrites(s)).toEqual(['delete services/old', 'write services/new']);
});

test.concurrent('a renamed workload gets the share of a quota that the old one had', async ({ s, expect }) => {
  await limitTo(s, { 'requests.memory': '100Mi' });
  await s.commit({ 'deploy/all.yaml': small('old') });
  await applyCleanly(s);
  await expect(
    s.api.create({ apiVersion: 'v1', kind: 'Pod', ...merge(small().spec.template, { metadata: { name: 'beside' } }) }),
  ).rejects.toThrow('exceeded quota');

  await s.commit({ 'deploy/all.yaml': small('new') });
  s.resetAudit();
  expect(printed(await applyCleanly(s))).toContain('the quota share');
  expect(await objectWrites(s)).toEqual(['delete deployments/old', 'write deployments/new']);
});

test.concurrent('with room for both, the old one still goes last', async ({ s, expect }) => {
  await limitTo(s, { 'requests.memory': '200Mi' });
  await s.commit({ 'deploy/all.yaml': small('old') });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': small('new') });
  s.resetAudit();
  await applyCleanly(s);
  expect(await objectWrites(s)).toEqual(['write deployments/new', 'delete deployments/old']);
});

test.concurrent('a renamed workload gets the host port of the old one', async ({ s, expect }) => {
  const hostPort = 20_000 + Number(s.namespace.replace(/\D/g, ''));
  const onHost = (name: string) => deployment(name, { container: { ports: [{ containerPort: 80, hostPort }] } });
  await s.commit({ 'deploy/all.yaml': onHost('old') });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': onHost('new') });
  s.resetAudit();
  expect(printed(await applyCleanly(s))).toContain(`host port ${hostPort}`);
  expect(await objectWrites(s)).toEqual(['delete deployments/old', 'write deployments/new']);
});
