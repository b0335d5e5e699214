import { describe } from 'vitest';
import { has, isBound, statusWhen } from '../helpers/statuses.js';
import * as m from './manifests.js';
import { createScenario, test } from './scenario.js';
import { ZONE } from './simulation/node.js';

const CLAIM = 'PersistentVolumeClaim';
const waitsAs = (reason) => (status) => status.containerStatuses[0].state.waiting.reason === reason;
const eventWith = (s, reason) => s.eventually(async () => (await s.api.list('Event')).find((e) => e.reason === reason));
const resize = (s, name, storage) => s.api.patch(CLAIM, name, { spec: { resources: { requests: { storage } } } });

test.concurrent('the API server’s call to a Service goes nowhere', async ({ s, expect }) => {
  await Promise.all([s.api.create(m.deployment('web')), s.api.create(m.service('web'))]);
  await statusWhen(s, 'Deployment', 'web', (status) => status.readyReplicas === 1);
  const call = async () => s.api.http.text('GET', `${await s.api.path('Service', 'web:main')}/proxy/`).catch(String);
  await s.eventually(async () => !/no endpoints/.test(await call()));
  expect(await call()).toContain('The lab has no pod network');
});

describe.concurrent('the simulated node', () => {
  test('runs a Deployment behind its Service, and a DaemonSet', async ({ s, expect }) => {
    for (const each of [m.deployment('web', { replicas: 2 }), m.service('web'), m.daemonSet('agent')])
      await s.api.create(each);
    await statusWhen(s, 'Deployment', 'web', (status) => status.availableReplicas === 2);
    await statusWhen(s, 'DaemonSet', 'agent', (status) => status.numberAvailable === 3);
    const endpoints = await s.eventually(async () => {
      const ready = (await s.api.list('EndpointSlice'))[0].endpoints.filter((each) => each.conditions.ready);
      return ready.length === 2 && ready;
    });
    expect(endpoints[0].addresses).not.toEqual(endpoints[1].addresses);
  });

  test('passes and fails Jobs, and serves their logs', async ({ s, expect }) => {
    const onFailure = { spec: { backoffLimit: 2, template: { spec: { restartPolicy: 'OnFailure' } } } };
    await s.api.create(m.job('good'));
    await s.api.create(m.job('bad', { lab: { 'exit-code': 3, log: 'one\ntwo\nthree' } }));
    await s.api.create(m.job('stubborn', { lab: { 'exit-code': 1 } }, onFailure));
    await statusWhen(s, 'Job', 'good', has('Complete'));
    await statusWhen(s, 'Job', 'bad', has('Failed'));
    await statusWhen(s, 'Job', 'stubborn', has('Failed'));
    const [pod] = await s.api.list('Pod', s.namespace, { labelSelector: 'app=bad' });
    expect(pod.status.containerStatuses[0].state.terminated.exitCode).toBe(3);
    expect(await s.kubectl(['logs', 'job/bad', '--tail=2'])).toMatchObject({ stdout: 'two\nthree\n' });
  });

  test('cannot pull a missing image, and restarts a crashing one', async ({ s, expect }) => {
    await s.api.create(m.pod('lost', { image: 'app:missing' }));
    await s.api.create(m.pod('loop', { image: 'app:crash', lab: { log: 'panic' } }));
    await statusWhen(s, 'Pod', 'lost', waitsAs('ImagePullBackOff'));
    expect((await eventWith(s, 'Failed')).message).toContain('app:missing');
    expect((await s.kubectl(['logs', 'lost'])).stderr).toContain('waiting to start');
    const { containerStatuses } = await statusWhen(
      s,
      'Pod',
      'loop',
      (status) => waitsAs('CrashLoopBackOff')(status) && status.containerStatuses[0].restartCount >= 2,
    );
    expect(containerStatuses[0]).toMatchObject({ ready: false, lastState: { terminated: { exitCode: 1 } } });
    expect((await s.kubectl(['logs', 'loop', '--previous'])).stdout).toBe('panic\n');
  });

  test('holds a pod until its configuration exists', async ({ s, expect }) => {
    await s.api.create(m.pod('env', { container: { envFrom: [{ configMapRef: { name: 'dials' } }] } }));
    await s.api.create(m.pod('volume', {}, { spec: { volumes: [{ name: 'v', secret: { secretName: 'key' } }] } }));
    await statusWhen(s, 'Pod', 'env', waitsAs('CreateContainerConfigError'));
    expect((await eventWith(s, 'FailedMount')).message).toContain('secret "key" not found');
    await s.api.create(m.configMap('dials'));
    await s.api.create(m.secret('key'));
    await statusWhen(s, 'Pod', 'env', has('Ready'));
    await statusWhen(s, 'Pod', 'volume', has('Ready'));
  });

  test('keeps a pod unready, or terminating, for as long as it is told to', async ({ s, expect }) => {
    const recorder = await s.recordPods();
    await s.api.create(m.pod('old', { lab: { 'never-ready': true, 'stop-ms': 600_000 } }));
    expect(has('Ready')(await statusWhen(s, 'Pod', 'old', (status) => status.phase === 'Running'))).toBe(false);
    await s.api.delete('Pod', 'old');
    await s.api.create(m.pod('early'));
    await statusWhen(s, 'Pod', 'early', has('Ready'));
    await s.api.patch('Pod', 'old', { metadata: { annotations: { 'lab/stop-ms': '0' } } });
    await s.eventually(async () => !(await s.get('Pod', 'old')));
    await s.api.create(m.pod('late'));

    const history = (await recorder.history()).map(({ type, name }) => `${type} ${name}`);
    expect(history).toEqual(['added old', 'added early', 'deleted old', 'added late']);
    expect(await recorder.overlapped('old', 'early')).toBe(true);
    expect(await recorder.overlapped('old', 'late')).toBe(false);
    await expect(recorder.overlapped('old', 'typo')).rejects.toThrow('No pod matches typo');
  });
});

describe.concurrent('the simulated storage driver', () => {
  test('binds, grows and releases the claims of a StatefulSet', async ({ s, expect }) => {
    await s.api.create(m.statefulSet('db', { replicas: 2, storage: { data: '10Gi' } }));
    await statusWhen(s, 'StatefulSet', 'db', (status) => status.readyReplicas === 2);
    const { volumeName } = (await resize(s, 'data-db-1', '11Gi')).spec;
    const status = await statusWhen(s, CLAIM, 'data-db-1', ({ capacity }) => capacity.storage === '11Gi');
    expect([status.conditions, status.allocatedResourceStatuses]).toEqual([undefined, undefined]);
    expect((await s.get('PersistentVolume', volumeName))?.spec.capacity.storage).toBe('11Gi');
    await s.api.delete('StatefulSet', 'db');
    await s.api.delete(CLAIM, 'data-db-1');
    await s.eventually(async () => !(await s.get('PersistentVolume', volumeName)));
  });

  for (const [how, condition, stage] of [
    ['never', 'Resizing', 'ControllerResizeInProgress'],
    ['infeasible', 'ControllerResizeError', 'ControllerResizeInfeasible'],
  ]) {
    test(`goes on from "${how}" once the annotation is gone, and finishes when mounted`, async ({ s, expect }) => {
      await s.api.create(m.claim('data', { storageClass: 'immediate', lab: { resize: how } }));
      await statusWhen(s, CLAIM, 'data', isBound);
      await resize(s, 'data', '1500Mi');
      const stuck = await statusWhen(s, CLAIM, 'data', has(condition));
      // Older servers drop this field.
      const { minor } = await s.api.http.json('GET', '/version');
      expect(stuck.allocatedResourceStatuses?.storage).toBe(Number.parseInt(minor, 10) >= 32 ? stage : undefined);
      await s.api.patch(CLAIM, 'data', { metadata: { annotations: { 'lab/resize': null } } });
      expect((await statusWhen(s, CLAIM, 'data', has('FileSystemResizePending'))).capacity.storage).toBe('1Gi');
      await s.api.create(m.pod('user', { claims: ['data'] }));
      await statusWhen(s, CLAIM, 'data', ({ capacity }) => capacity.storage === '1500Mi');
    });
  }

  test('grows an offline claim only for a new pod, and a fixed one never', async ({ s, expect }) => {
    const classes = ['offline', 'immediate', 'fixed'];
    for (const name of classes) await s.api.create(m.claim(name, { storageClass: name }));
    for (const name of classes) await statusWhen(s, CLAIM, name, isBound);
    await s.api.create(m.deployment('db', { claims: classes }, { spec: { strategy: { type: 'Recreate' } } }));
    await statusWhen(s, 'Deployment', 'db', (status) => status.readyReplicas === 1);
    await expect(resize(s, 'fixed', '2Gi')).rejects.toThrow('must support resize');
    await resize(s, 'offline', '2Gi');
    await statusWhen(s, CLAIM, 'offline', has('FileSystemResizePending'));
    await resize(s, 'immediate', '2Gi');
    await statusWhen(s, CLAIM, 'immediate', ({ capacity }) => capacity.storage === '2Gi');
    expect((await s.get(CLAIM, 'offline'))?.status.capacity.storage).toBe('1Gi');
    await s.kubectl(['rollout', 'restart', 'deployment/db']);
    await statusWhen(s, CLAIM, 'offline', ({ capacity }) => capacity.storage === '2Gi');
  });

  test('makes a volume in the zone of its first pod, and rounds its size up', async ({ s, expect }) => {
    await s.api.create(m.claim('data', { storageClass: 'rounding' }));
    await s.api.create(m.pod('db', { claims: ['data'] }, { spec: { nodeSelector: { [ZONE]: 'b' } } }));
    expect((await statusWhen(s, CLAIM, 'data', isBound)).capacity).toEqual({ storage: '4Gi' });
    await s.api.create(m.pod('far', { claims: ['data'] }, { spec: { nodeSelector: { [ZONE]: 'c' } } }));
    await statusWhen(s, 'Pod', 'far', ({ conditions }) => conditions?.[0].reason === 'Unschedulable');
  });

  test('attaches a volume to one node at a time', async ({ s, expect }) => {
    await s.api.create(m.claim('data', { storageClass: 'immediate' }));
    await statusWhen(s, CLAIM, 'data', isBound);
    const on = (nodeName: string) => s.api.create(m.pod(nodeName, { claims: ['data'] }, { spec: { nodeName } }));
    await on('node-1').then(() => statusWhen(s, 'Pod', 'node-1', has('Ready')));
    await on('node-2');
    expect((await eventWith(s, 'FailedAttachVolume')).message).toContain('Multi-Attach');
    await s.api.delete('Pod', 'node-1');
    await statusWhen(s, 'Pod', 'node-2', has('Ready'));
  });
});

describe.concurrent('a scenario', () => {
  test('sees its own writes and no others', async ({ s, expect }) => {
    const neighbour = await createScenario(s.lab);
    s.defer(neighbour.close);
    await s.commit({ 'a.yaml': [m.configMap('a', { cache: 'off' })] });
    const as = (kubeconfig, line) => s.kubectl(['--kubeconfig', kubeconfig, ...line.split(' ')]);
    await as(neighbour.kubeconfig, 'create configmap theirs');
    await as(s.kubeconfig, 'create -f a.yaml --dry-run=server');
    await as(s.kubeconfig, 'delete configmap theirs --dry-run=server');
    await as(s.kubeconfig, 'auth can-i get pods');
    expect(await s.writes()).toEqual([]);
    expect((await s.audit()).filter(({ dryRun }) => dryRun).map(({ verb }) => verb)).toEqual(['create', 'delete']);

    await as(s.kubeconfig, 'create -f a.yaml');
    await as(await s.kubeconfigFor('limited'), 'delete configmap a');
    expect(await s.writes()).toMatchObject([
      { verb: 'create', resource: 'configmaps', name: 'a', code: 201 },
      { verb: 'delete', name: 'a', code: 403 },
    ]);
    expect((await s.get('ConfigMap', 'a'))?.data).toEqual({ cache: 'off' });
    s.resetAudit();
    expect(await s.writes()).toEqual([]);
  });

  test('reaches a new custom kind', async ({ s, expect }) => {
    const definition = m.crd(`${s.unique('orchard')}.example`, 'Arbor');
    await s.api.apply(definition);
    s.defer(() => s.api.delete('CustomResourceDefinition', definition.metadata.name));
    await s.api.create(m.instanceOf(definition, 'a', { height: 2 }));
    const patched = await s.api.patchStatus(`Arbor.${definition.spec.group}`, 'a', { ready: true });
    expect(patched).toMatchObject({ spec: { height: 2 }, status: { ready: true } });
  });
});
