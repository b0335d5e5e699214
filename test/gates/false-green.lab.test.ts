// What looks ready at a glance, and is not. Each control is what kubectl makes of the same objects.
import { after, exited, HELD, podsOf, release, startApply, trellises } from '../helpers/custom-resources.js';
import { applyCleanly, findingsOf, planOf } from '../helpers/expectations.js';
import { claim, configMap, deployment, job, merge, service, statefulSet } from '../lab/manifests.js';
import { type Scenario, test } from '../lab/scenario.js';

test.concurrent('a server that has crashed must stay ready before its gate opens', async ({ s, expect }) => {
  // The second pod is held back until the first has crashed, so that the gate is sure to see that.
  const press = deployment('press', { replicas: 2, lab: { 'start-ms': HELD, 'run-ms': 1500, 'exit-code': 1 } });
  await s.commit({ 'deploy/all.yaml': [press, configMap('dependant', {}, after('Deployment/press'))] });
  const run = startApply(s);
  await s.eventually(async () => (await podsOf(s, 'press')).length === 2);
  await run.sees(/0\/2 ready/);
  const [first, second] = await podsOf(s, 'press');
  await release(s, [first], 'start');
  await s.eventually(async () => (await s.get('Pod', first.metadata.name)).status.containerStatuses[0].restartCount);
  await s.api.patch('Pod', first.metadata.name, { metadata: { annotations: { 'lab/run-ms': `${HELD}` } } });
  await s.api.patch('Pod', second.metadata.name, { metadata: { annotations: { 'lab/run-ms': `${HELD}` } } });
  await release(s, [second], 'start');

  await run.sees(/2\/2 ready.*has restarted after exit code 1, and it must stay ready for 30s/);
  expect(await s.get('ConfigMap', 'dependant')).toBeUndefined();
  exited(0, await s.kubectl(['rollout', 'status', 'deployment/press']));
  expect(exited(0, await run.finished)).toContain('with no readiness probe on main, ready only means started');
});

test.concurrent('a custom resource that says Synced False keeps its gate shut', async ({ s, expect }) => {
  const { install, kind, named } = trellises(s, { status: true });
  await install();
  await s.commit({ 'deploy/all.yaml': [named('vine'), configMap('dependant', {}, after(`${kind}/vine`))] });
  const run = startApply(s);
  await s.eventually(() => s.get(kind, 'vine'));
  const reports = (status: string) =>
    s.api.patchStatus(kind, 'vine', {
      conditions: [
        { type: 'Ready', status: 'True', observedGeneration: 1 },
        { type: 'Synced', status, message: 'the wall is too low' },
      ],
    });
  await reports('False');
  await run.sees(/Synced is False.*the wall is too low/);
  exited(0, await s.kubectl(['wait', '--for=condition=Ready', `${kind}/vine`]));
  expect(await s.get('ConfigMap', 'dependant')).toBeUndefined();
  await reports('True');
  exited(0, await run.finished);
});

const front = (app: string) => service('front', { spec: { selector: { app } } });
async function readyEndpoints(s: Scenario) {
  const slices = await s.api.list('EndpointSlice', s.namespace);
  return slices.flatMap(({ endpoints }) => endpoints ?? []).filter(({ conditions }) => conditions.ready).length;
}

test.concurrent.for(['gateplan', 'kubectl'])(
  "a Service's new selector waits for its pods, under %s",
  async (tool, { s, expect }) => {
    await s.commit({ 'deploy/all.yaml': [front('blue'), deployment('blue')] });
    await applyCleanly(s);
    await s.eventually(() => readyEndpoints(s));
    const green = deployment('green', { lab: { 'start-ms': HELD } });
    await s.commit({ 'deploy/all.yaml': [front('green'), deployment('blue'), green] });
    if (tool === 'kubectl') {
      exited(0, await s.kubectl(['apply', '-f', 'deploy']));
      return void (await s.eventually(async () => (await readyEndpoints(s)) === 0));
    }
    const run = startApply(s);
    await run.sees(/waiting for green-/);
    expect((await s.get('Service', 'front')).spec.selector).toEqual({ app: 'blue' });
    await release(s, await podsOf(s, 'green'), 'start');
    exited(0, await run.finished);
    expect((await s.get('Service', 'front')).spec.selector).toEqual({ app: 'green' });
  },
);

test.concurrent('a selector that will match nothing needs consent, from either side', async ({ s, expect }) => {
  const tiered = (tier: string) => deployment('blue', {}, { spec: { template: { metadata: { labels: { tier } } } } });
  const byTier = (tier: string) => service('front', { spec: { selector: { app: null, tier } } });
  await s.commit({ 'deploy/all.yaml': [byTier('web'), tiered('web')] });
  await applyCleanly(s);
  const findingsWith = async (...objects) => {
    await s.commit({ 'deploy/all.yaml': objects });
    return findingsOf(await planOf(s));
  };
  expect(await findingsWith(byTier('wbe'), tiered('web'))).toEqual(['risk selects-nothing Service/front']);
  expect(await findingsWith(byTier('web'), tiered('www'))).toEqual(['risk selects-nothing Service/front']);
  expect(await findingsWith(byTier('www'), tiered('www'))).toEqual([]);
  for (const half of ['Service/front', 'Deployment/blue'])
    expect(findingsOf(await planOf(s, '--only', half))).toEqual(['risk selects-nothing Service/front']);
  await applyCleanly(s);
  exited(0, await s.run(['status', ...s.target]));

  // The control.
  await findingsWith(byTier('wbe'), tiered('www'));
  exited(0, await s.apply('--allow', 'selects-nothing', '--no-wait'));
  expect(exited(5, await s.run(['status', ...s.target]))).toContain('[selects-nothing]');
});

test.concurrent('a new attributes class counts once the volume has it', async ({ s, expect, skip }) => {
  const cellar = claim('cellar', { storageClass: 'immediate' });
  const served = await s.kubectl(['api-resources', '--api-group=storage.k8s.io']);
  skip(!served.stdout.includes('volumeattributesclasses'), 'this Kubernetes has no attributes classes');
  await s.commit({ 'deploy/all.yaml': cellar });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': merge(cellar, { spec: { volumeAttributesClassName: 'gold' } }) });
  expect(exited(5, await s.apply('--timeout', '1s'))).toContain('the attributes of the class gold');
  expect((await s.get('PersistentVolumeClaim', 'cellar')).spec.volumeAttributesClassName).toBe('gold');
  // The lab's driver modifies nothing, so the test stands in for it.
  await s.api.patchStatus('PersistentVolumeClaim', 'cellar', { currentVolumeAttributesClassName: 'gold' });
  await applyCleanly(s);
});

test.concurrent('an OnDelete set is not healthy while it has old pods', async ({ s, expect }) => {
  const set = (image: string) => statefulSet('manual', { image }, { spec: { updateStrategy: { type: 'OnDelete' } } });
  for (const image of ['app:1', 'app:2']) {
    await s.commit({ 'deploy/all.yaml': set(image) });
    await applyCleanly(s);
  }
  const status = () => s.run(['status', ...s.target]);
  expect(exited(5, await status())).toMatch(/old-pods[\s\S]*1 old pod/);
  await s.api.delete('Pod', 'manual-0');
  await s.eventually(async () => (await status()).code === 0);
});

test.concurrent("a failed pod's events are its own, and not those of an earlier pod of its name", async ({
  s,
  expect,
}) => {
  const involvedObject = { kind: 'Pod', namespace: s.namespace, name: 'db-0', uid: 'of-an-earlier-pod' };
  const event = { type: 'Warning', reason: 'Evicted', message: 'long ago', involvedObject };
  await s.api.create({ apiVersion: 'v1', kind: 'Event', metadata: { name: 'earlier' }, ...event });
  await s.commit({ 'deploy/all.yaml': statefulSet('db', { image: 'missing:1' }) });
  await applyCleanly(s, '--no-wait');
  await s.eventually(async () => (await s.api.list('Event')).some(({ reason }) => reason === 'Failed'));
  await s.commit({ 'deploy/more.yaml': job('next', {}, after('StatefulSet/db')) });
  const output = exited(5, await s.apply('--timeout', '1s'));
  expect(output).toContain('Failed: Failed to pull image');
  expect(output).not.toContain('long ago');
});
