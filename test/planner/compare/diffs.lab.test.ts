// A plan shows what will change, and nothing else.
import { describePath } from '../../../src/kube/path.js';
import type { Plan } from '../../../src/plan/model.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../../helpers/expectations.js';
import { configMap, deployment, merge, service, statefulSet } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

const IMAGE = 'spec.template.spec.containers[main].image';
const OWNER = /gateplan\//;

function fieldsOf({ targets }: Plan, name?: string) {
  const changes = targets.flatMap((target) => target.changes).filter(({ object }) => !name || object.name === name);
  const fields = changes.flatMap((change) =>
    change.fields.map((field) => ({ ...field, path: describePath(field.path) })),
  );
  return fields.filter(({ path }) => !OWNER.test(path));
}

const pathsOf = (plan: Plan, name?: string) => fieldsOf(plan, name).map(({ path }) => path);
const uncounted = (workload: object) => merge(workload, { spec: { replicas: null } });

function autoscaler(name: string) {
  const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, minReplicas: 1, maxReplicas: 9 };
  return { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name }, spec };
}

test.concurrent("case 1: the server's defaults in a claim template are no change", async ({ s, expect }) => {
  await s.commit({ 'deploy/ledger.yaml': statefulSet('state', { storage: { vault: '1Gi' } }) });
  await applyCleanly(s);
  expect((await s.get('StatefulSet', 'state'))?.spec.volumeClaimTemplates[0].spec.volumeMode).toBe('Filesystem');

  s.resetAudit();
  expect((await s.apply()).code).toBe(0);
  expect((await s.writes()).filter(({ resource }) => resource === 'statefulsets')).toEqual([]);
});

test.concurrent('case 2: equal quantities are equal, except in a ConfigMap', async ({ s, expect }) => {
  const resources = { requests: { cpu: '2000m', memory: '2048Mi' }, limits: { cpu: 2.5 } };
  await s.commit({
    'deploy/press.yaml': deployment('press', { replicas: 0, container: { resources } }),
    'deploy/dials.yaml': configMap('dials', { share: '2000m' }),
  });
  await applyCleanly(s);
  await s.commit({ 'deploy/dials.yaml': configMap('dials', { share: '2' }) });
  const plan = await planOf(s, '--refresh');
  expect(changesOf(plan)).toEqual(['update ConfigMap/dials']);
  expect(fieldsOf(plan)).toEqual([{ path: 'data.share', before: '2000m', after: '2' }]);
});

test.concurrent('case 3: an injected CA outlives a placeholder, an empty value and none', async ({ s, expect }) => {
  const name = s.unique('gate');
  const bundles = Object.entries({ placeholder: 'Cg==', empty: '', omitted: undefined });
  const configuration = (webhook: (caBundle?: string) => object) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name },
    webhooks: bundles.map(([variant, caBundle]) => ({ name: `${variant}.orchard.example`, ...webhook(caBundle) })),
  });
  // With no rules, it is never called.
  const inGit = (timeoutSeconds: number) =>
    configuration((caBundle) => ({
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      timeoutSeconds,
      clientConfig: { url: 'https://127.0.0.1:1/', caBundle },
    }));
  s.defer(() => s.api.delete('ValidatingWebhookConfiguration', name));
  await s.commit({ 'deploy/gate.yaml': inGit(5) });
  await applyCleanly(s);
  const caBundle = Buffer.from('the real certificate').toString('base64');
  await s.api.apply(
    configuration(() => ({ clientConfig: { caBundle } })),
    { manager: 'ca-filler' },
  );

  await s.commit({ 'deploy/gate.yaml': inGit(7) });
  expect(pathsOf(await planOf(s))).toEqual(bundles.map(() => expect.stringMatching(/\.timeoutSeconds$/)));
  await applyCleanly(s);
  const live = await s.get('ValidatingWebhookConfiguration', name);
  expect(live?.webhooks).toMatchObject(bundles.map(() => ({ timeoutSeconds: 7, clientConfig: { caBundle } })));
});

test.concurrent('case 4: an autoscaler keeps its count, and gets the one that git gives up', async ({ s, expect }) => {
  await s.commit({
    'deploy/scaled.yaml': [deployment('scaled', { replicas: 2 }), autoscaler('scaled')],
    'deploy/handed.yaml': deployment('handed', { replicas: 5 }),
  });
  await applyCleanly(s);
  // The lab has no metrics, so this stands in for the autoscaler, through the same subresource.
  await s.kubectl(['scale', 'deployment/scaled', '--replicas=7']);

  await s.commit({
    'deploy/scaled.yaml': [deployment('scaled', { replicas: 2, image: 'app:2' }), autoscaler('scaled')],
    'deploy/handed.yaml': [uncounted(deployment('handed')), autoscaler('handed')],
  });
  expect(pathsOf(await planOf(s))).toEqual([IMAGE]);
  await applyCleanly(s);
  const scaled = await s.get('Deployment', 'scaled');
  expect(scaled).toMatchObject({ spec: { replicas: 7 }, status: { updatedReplicas: 7, readyReplicas: 7 } });
  expect((await s.get('Deployment', 'handed'))?.spec.replicas).toBe(5);
});

test.concurrent('case 4: with no autoscaler, dropping the count shows its fall to 1', async ({ s, expect }) => {
  await s.commit({ 'deploy/web.yaml': deployment('web', { replicas: 2 }) });
  await applyCleanly(s);
  await s.commit({ 'deploy/web.yaml': uncounted(deployment('web')) });
  expect(fieldsOf(await planOf(s))).toEqual([{ path: 'spec.replicas', before: 2, after: 1 }]);
});

test.concurrent('case 7: a key that kubectl made goes when it leaves git', async ({ s, expect }) => {
  const both = { speed: '3', oldflag: 'on' };
  await s.commit({ 'deploy/dials.yaml': [configMap('dials', both), configMap('early', both)] });
  await s.kubectl(['apply', '-f', 'deploy']);
  await s.api.patch('ConfigMap', 'dials', { data: { theirs: 'kept' } }, undefined, { manager: 'some-controller' });
  const before = await s.get('ConfigMap', 'dials');

  await s.commit({ 'deploy/dials.yaml': [configMap('dials', both), configMap('early', { speed: '3' })] });
  const adoption = await planOf(s);
  expect(changesOf(adoption)).toEqual(['adopt ConfigMap/dials', 'adopt ConfigMap/early']);
  expect([pathsOf(adoption, 'dials'), pathsOf(adoption, 'early')]).toEqual([[], ['data.oldflag']]);
  expect(await s.get('ConfigMap', 'dials')).toEqual(before);
  await applyCleanly(s);

  await s.commit({ 'deploy/dials.yaml': ['dials', 'early'].map((name) => configMap(name, { speed: '3' })) });
  expect(fieldsOf(await planOf(s))).toEqual([{ path: 'data.oldflag', before: 'on' }]);
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials'))?.data).toEqual({ speed: '3', theirs: 'kept' });
  expect((await s.get('ConfigMap', 'early'))?.data).toEqual({ speed: '3' });
});

test.concurrent('case 8: edits by hand are reported with their manager and their fate', async ({ s, expect }) => {
  await s.commit({ 'deploy/picker.yaml': deployment('picker') });
  await applyCleanly(s);
  const env = [{ name: 'TRACE', value: '1' }];
  const { spec } = deployment('picker', { image: 'app:hotfix', container: { env } });
  await s.api.patch('Deployment', 'picker', { spec }, undefined, { manager: 'kubectl-edit' });

  const plan = await planOf(s);
  expect(fieldsOf(plan)).toEqual([{ path: IMAGE, before: 'app:hotfix', after: 'app:1', takenFrom: ['kubectl-edit'] }]);
  expect(findingsOf(plan)).toEqual(['warning hand-edit Deployment/picker']);
  expect(plan.targets[0]?.findings[0]?.message).toMatch(
    /^kubectl-edit added \S+TRACE\S*, which .* leaves that in place/,
  );
  await applyCleanly(s);
  expect((await s.get('Deployment', 'picker'))?.spec.template.spec.containers).toMatchObject([{ image: 'app:1', env }]);
});

test.concurrent('case 9: a variable that is listed twice is named, and not retried', async ({ s, expect }) => {
  const env = ['fast', 'slow'].map((value) => ({ name: 'MODE', value }));
  await s.commit({ 'deploy/press.yaml': deployment('press', { container: { env } }) });
  const plan = await planOf(s);
  expect(findingsOf(plan)).toEqual(['blocker invalid-object Deployment/press']);
  expect(plan.targets[0]?.findings[0]?.message).toMatch(/duplicate .*MODE/);
  expect((await s.audit()).filter(({ dryRun }) => dryRun)).toHaveLength(1);
});

test.concurrent('case 9: one port number serves both TCP and UDP', async ({ s, expect }) => {
  const [tcp, udp] = [
    { name: 'tcp', port: 7400 },
    { name: 'udp', port: 7400, protocol: 'UDP' },
  ];
  await s.commit({ 'deploy/beacon.yaml': service('beacon', { spec: { ports: [tcp] } }) });
  await applyCleanly(s);
  await s.commit({ 'deploy/beacon.yaml': service('beacon', { spec: { ports: [tcp, udp] } }) });
  expect(fieldsOf(await planOf(s))).toEqual([
    { path: expect.stringContaining('UDP'), after: { ...udp, targetPort: 7400 } },
  ]);
  await applyCleanly(s);
  expect((await s.get('Service', 'beacon'))?.spec.ports).toMatchObject([{ ...tcp, protocol: 'TCP' }, udp]);
});

test.concurrent('adopting what kubectl made removes no default, and restarts no pod', async ({ s, expect }) => {
  const container = { ports: [{ containerPort: 80 }], readinessProbe: { httpGet: { port: 80 } } };
  await s.commit({
    'deploy/applied.yaml': [deployment('web', { container }), service('web', { spec: { type: 'NodePort' } })],
    'deploy/created.yaml': [
      statefulSet('db', { storage: { data: '1Gi' } }),
      service('db', { spec: { clusterIP: 'None' } }),
    ],
  });
  await s.kubectl(['apply', '-f', 'deploy/applied.yaml']);
  await s.kubectl(['create', '-f', 'deploy/created.yaml']);
  await s.eventually(
    async () => (await s.api.list('Pod')).filter((pod) => pod.status.phase === 'Running').length === 2,
  );
  const observe = async () => ({
    pods: (await s.api.list('Pod')).map(({ metadata }) => metadata.uid),
    specs: (await Promise.all(['Deployment', 'StatefulSet', 'Service'].map((kind) => s.api.list(kind))))
      .flat()
      .map(({ spec }) => spec),
  });
  const before = await observe();

  const plan = await planOf(s);
  expect(changesOf(plan).sort()).toEqual(
    ['Deployment/web', 'Service/db', 'Service/web', 'StatefulSet/db'].map((one) => `adopt ${one}`),
  );
  expect([fieldsOf(plan), findingsOf(plan), plan.targets[0]?.consequences]).toEqual([[], [], []]);
  await applyCleanly(s);
  expect(await observe()).toEqual(before);
});

test.concurrent('a workload can leave rolling updates, whose defaults the server would keep', async ({ s, expect }) => {
  const recreate = { spec: { strategy: { type: 'Recreate' } } };
  const rolling = [deployment('web'), statefulSet('db')];
  await s.commit({ 'deploy/app.yaml': rolling });
  await applyCleanly(s);
  await s.kubectl(['apply', '-f', '-'], { input: JSON.stringify(deployment('old')) });

  await s.commit({
    'deploy/app.yaml': [
      deployment('web', { image: 'app:2' }, recreate),
      deployment('old', {}, recreate),
      statefulSet('db', {}, { spec: { updateStrategy: { type: 'OnDelete' } } }),
    ],
  });
  expect(pathsOf(await planOf(s), 'web')).toEqual([
    'spec.strategy.rollingUpdate.maxSurge',
    'spec.strategy.rollingUpdate.maxUnavailable',
    'spec.strategy.type',
    IMAGE,
  ]);
  await applyCleanly(s);
  expect((await s.api.list('Deployment')).map(({ spec }) => spec.strategy)).toEqual([
    { type: 'Recreate' },
    { type: 'Recreate' },
  ]);
  expect((await s.get('StatefulSet', 'db'))?.spec.updateStrategy).toEqual({ type: 'OnDelete' });

  await s.commit({ 'deploy/app.yaml': rolling });
  await applyCleanly(s);
  expect((await s.get('Deployment', 'web'))?.spec.strategy.type).toBe('RollingUpdate');
});

test.concurrent("a NetworkPolicy's `from` reaches the server", async ({ s, expect }) => {
  const ingress = [{ from: [{ podSelector: { matchLabels: { app: 'api' } } }] }];
  const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'db' } };
  await s.commit({ 'deploy/policy.yaml': { ...policy, spec: { podSelector: {}, ingress } } });
  await applyCleanly(s);
  expect((await s.get('NetworkPolicy', 'db'))?.spec.ingress).toEqual(ingress);
});
