import {
  after,
  annotated,
  exited,
  expectNothingLeft,
  grant,
  HELD,
  podsOf,
  release,
  startApply,
  trellises,
  verdictsOfApply,
} from '../helpers/custom-resources.js';
import { applyCleanly, changesOf, planOf } from '../helpers/expectations.js';
import type { KubeObject } from '../lab/api.js';
import { claim, configMap, daemonSet, deployment, job, merge, service, statefulSet } from '../lab/manifests.js';
import { type Scenario, test } from '../lab/scenario.js';

const dependant = (of: string) => configMap('dependant', {}, after(of));
const ready = (more: KubeObject = {}) => ({ conditions: [{ type: 'Ready', status: 'True', ...more }] });

async function withStatus(s: Scenario) {
  const trellis = trellises(s, { status: true });
  await trellis.install();
  return trellis;
}

test.concurrent('case 23: a kind that never gets a status finishes, and says so', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': (await withStatus(s)).named('vine') });
  expect(await verdictsOfApply(s)).toContain('no controller reported on it');
});

test.concurrent.for([
  ['the status', (observedGeneration: number) => ({ observedGeneration, ...ready() })],
  ['the condition', (observedGeneration: number) => ready({ observedGeneration })],
] as const)(
  'case 23: neither no status nor an old Ready opens the gate, dated on %s',
  async ([, statusAt], { s, expect }) => {
    const { kind, named } = await withStatus(s);
    const lags = [/no controller has reported on it yet/, /observedGeneration is 1 of 2/];
    for (const [index, lag] of lags.entries()) {
      const round = String(index + 1);
      await s.commit({
        'deploy/all.yaml': [named('vine', { round }), merge(dependant(`${kind}/vine`), { data: { round } })],
      });
      const run = startApply(s);
      await run.sees(lag);
      expect((await s.get('ConfigMap', 'dependant'))?.data.round).not.toBe(round);
      await s.api.patchStatus(kind, 'vine', statusAt(index + 1));
      expect(exited(0, await run.finished)).toContain('Ready is True');
    }
    await expectNothingLeft(s);
  },
);

test.concurrent('case 23: a fix is not failed by an old ProgressDeadlineExceeded', async ({ s, expect }) => {
  const press = (image: string, progressDeadlineSeconds: number) =>
    deployment('press', { image }, { spec: { progressDeadlineSeconds } });
  await s.commit({ 'deploy/all.yaml': press('missing:1', 1) });
  expect(exited(5, await s.apply())).toContain('ProgressDeadlineExceeded');
  await s.commit({ 'deploy/all.yaml': press('app:2', 600) });
  await applyCleanly(s);
  expect((await s.get('Deployment', 'press'))?.status.readyReplicas).toBe(1);
});

const press = deployment('press', { claims: ['cellar'] });

test.concurrent('case 21: a claim that waits for its pod does not hold that pod back', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [claim('cellar'), press] });
  await applyCleanly(s);
  expect((await s.get('PersistentVolumeClaim', 'cellar'))?.status.phase).toBe('Bound');
});

test.concurrent('case 21: a claim that only a CronJob mounts may stay Pending', async ({ s, expect }) => {
  const spec = { schedule: '0 0 29 2 *', jobTemplate: { spec: job('rack', { claims: ['cellar'] }).spec } };
  await s.commit({
    'deploy/all.yaml': [claim('cellar'), { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'rack' }, spec }],
  });
  await applyCleanly(s);
  expect((await s.get('PersistentVolumeClaim', 'cellar'))?.status.phase).toBe('Pending');
});

test.concurrent('case 21: it finishes when StorageClasses cannot be read', async ({ s, expect }) => {
  await grant(s, 'tenant', [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
  const kubeconfig = await s.kubeconfigFor('tenant');
  await s.commit({ 'deploy/all.yaml': [claim('cellar'), press] });
  exited(0, await s.run(['apply', ...s.target, '--yes'], { kubeconfig }));
  expect(await s.audit()).toContainEqual(expect.objectContaining({ resource: 'storageclasses', code: 403 }));
  expect((await s.get('PersistentVolumeClaim', 'cellar'))?.status.phase).toBe('Bound');
  await expectNothingLeft(s);
});

test.concurrent('case 25: maxUnavailable excuses nothing, and a rerun with no diff fails again', async ({
  s,
  expect,
}) => {
  const strategy = { rollingUpdate: { maxUnavailable: 1 } };
  await s.commit({ 'deploy/all.yaml': deployment('press', { image: 'missing:1' }, { spec: { strategy } }) });
  exited(5, await s.apply('--timeout', '1s'));
  await s.eventually(async () => JSON.stringify(await podsOf(s, 'press')).includes('ImagePullBackOff'));

  expect(changesOf(await planOf(s))).toEqual([]);
  expect(exited(5, await s.apply('--timeout', '1s'))).toMatch(/0\/1 ready.*(ImagePullBackOff|ErrImagePull)/);
  await s.commit({ 'deploy/more.yaml': dependant('Deployment/press') });
  exited(5, await s.apply('--timeout', '1s'));
  expect(await s.get('ConfigMap', 'dependant')).toBeUndefined();
});

test.concurrent('case 25: a Job that has only started opens no gate', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [job('reshape', { lab: { 'run-ms': HELD } }), dependant('Job/reshape')] });
  const run = startApply(s);
  await s.eventually(async () => (await s.get('Job', 'reshape'))?.status.ready === 1);
  await run.sees(/0\/1/);
  expect(await s.get('ConfigMap', 'dependant')).toBeUndefined();
  await release(s, await podsOf(s, 'reshape'), 'run');
  exited(0, await run.finished);
  await expectNothingLeft(s);
});

test.concurrent('a failed gate gives the reason, the events and the log tail', async ({ s, expect }) => {
  await s.commit({
    'deploy/all.yaml': deployment('press', { image: 'crash:1', lab: { log: 'starting\nFATAL: no apples' } }),
  });
  await applyCleanly(s, '--no-wait');
  await s.eventually(async () => (await s.api.list('Event')).some(({ reason }) => reason === 'BackOff'));
  await s.commit({ 'deploy/more.yaml': dependant('Deployment/press') });
  const result = await s.apply('--timeout', '1s');
  exited(5, result);
  expect(result.stdout).toMatch(/timed out after 1s: 0\/1 ready, waiting for press-.*exit code 1/);
  expect(result.stdout).toContain('BackOff: ');
  expect(result.stdout).toContain('FATAL: no apples');
});

test.concurrent('case 26: OnDelete and partitions need only the pods that they update', async ({ s, expect }) => {
  const set = (name: string, image: string, updateStrategy: KubeObject) =>
    statefulSet(name, { image, replicas: 3 }, { spec: { updateStrategy, podManagementPolicy: 'Parallel' } });
  const all = (image: string) => [
    set('manual', image, { type: 'OnDelete' }),
    set('canary', image, { rollingUpdate: { partition: 2 } }),
    set('staged', image, { rollingUpdate: { partition: 3 } }),
    daemonSet('agent', { image }, { spec: { updateStrategy: { type: 'OnDelete' } } }),
  ];
  await s.commit({ 'deploy/all.yaml': all('app:1') });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': all('app:2') });
  const verdicts = await verdictsOfApply(s);
  expect(verdicts).toMatch(/manual.*OnDelete strategy leaves 3 old pods/);
  expect(verdicts).toMatch(/canary.*partition 2 leaves 2 old pods/);
  expect(verdicts).toMatch(/staged.*partition 3 leaves 3 old pods/);
  expect(verdicts).toMatch(/agent.*OnDelete strategy leaves 3 old pods/);
  const updated = (await s.api.list('Pod')).filter(({ spec }) => spec.containers[0].image === 'app:2');
  expect(updated.map(({ metadata }) => metadata.name)).toEqual(['canary-2']);
});

test.concurrent('case 27: no Service holds back its pods, and the wait for an address is bounded and optional', async ({
  s,
  expect,
}) => {
  const front = (annotations: Record<string, string>) =>
    service('front', { ...annotated(annotations), spec: { type: 'LoadBalancer' } });
  await s.commit({
    'deploy/db.yaml': [
      service('db', { spec: { clusterIP: 'None' } }),
      statefulSet('db'),
      service('far', { spec: { selector: null } }),
    ],
    'deploy/front.yaml': [front({}), statefulSet('front')],
  });
  const run = startApply(s);
  await run.sees(/no load balancer address yet.*gateplan\/wait.*switches this wait off/);
  for (const name of ['db', 'front'])
    await s.eventually(async () => (await s.get('StatefulSet', name))?.status.readyReplicas);
  run.stop();
  await run.finished;

  await s.commit({ 'deploy/front.yaml': [front({ 'gateplan/timeout': '1s' }), statefulSet('front')] });
  expect(exited(5, await s.apply('--timeout', '1h'))).toContain('timed out after 1s: no load balancer address yet');
  await s.commit({ 'deploy/front.yaml': [front({ 'gateplan/wait': 'false' }), statefulSet('front')] });
  await applyCleanly(s);
});

test.concurrent('ready-when and failed-when take the place of the built-in gate', async ({ s, expect }) => {
  const { kind, named } = await withStatus(s);
  const gates = annotated({
    'gateplan/ready-when': 'status.phase == "Ripe"',
    'gateplan/failed-when': 'status.phase == "Rotten"',
  });
  await s.commit({ 'deploy/all.yaml': [named('vine', {}, gates), dependant(`${kind}/vine`)] });
  const failing = startApply(s);
  await s.eventually(() => s.api.patchStatus(kind, 'vine', { phase: 'Green', ...ready() }));
  await failing.sees(/Green/);
  await s.api.patchStatus(kind, 'vine', { phase: 'Rotten' });
  expect(exited(5, await failing.finished)).toContain('status.phase == "Rotten"');
  expect(await s.get('ConfigMap', 'dependant')).toBeUndefined();
  await s.api.patchStatus(kind, 'vine', { phase: 'Ripe' });
  await applyCleanly(s);
  expect(await s.get('ConfigMap', 'dependant')).toBeDefined();
});

test.concurrent.for([{}, { 'gateplan/wait': 'false' }, { 'gateplan/ready-when': 'true' }])(
  '--no-wait skips readiness, which is then not owed, but never a CRD: %j',
  async (annotations, { s, expect }) => {
    const { definition, named } = trellises(s, { status: true });
    const slow = deployment('press', { lab: { 'never-ready': true } });
    await s.commit({ 'deploy/all.yaml': [merge(definition, annotated(annotations)), named('vine'), slow] });
    const verdicts = await verdictsOfApply(s, '--no-wait');
    expect(verdicts).toMatch(/CustomResourceDefinition.*established/);
    expect(verdicts).toMatch(/Deployment\/press.*not waited for/);
  },
);
