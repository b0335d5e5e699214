// Profiles on a real API server. No operator runs here: each test writes the status and the claims that one would.

import { exited, expectNothingLeft, HELD, release, startApply, trellises } from '../../helpers/custom-resources.js';
import { capacitiesOf, deploy } from '../../helpers/databases.js';
import { applyCleanly, printed } from '../../helpers/expectations.js';
import { claim, configMap, crd, instanceOf, job, pod } from '../../lab/manifests.js';
import { installCrds, isServing, ownedBy } from '../../lab/operators/reconcile.js';
import { test } from '../../lab/scenario.js';

function configure(s, more, ...objects) {
  const targets = [{ name: 'app', namespace: s.namespace, sources: [{ path: 'deploy' }] }];
  return s.commit({ 'gateplan.yaml': { ...more, targets }, 'deploy/app.yaml': objects });
}

async function mounted(s, name) {
  await s.api.create(claim(name, { size: '10Gi' }));
  await s.api.create(pod(name, { claims: [name] }));
  await s.eventually(async () => (await s.get('PersistentVolumeClaim', name)).status.phase === 'Bound');
}

test.concurrent('a profile in the config gates on the claims, and too few never pass', async ({ s, expect }) => {
  const definition = crd(`${s.unique('cellar')}.example`, 'Vat');
  await installCrds(s.lab.api, [definition]);
  const vat = (size) => instanceOf(definition, 'oak', { copies: 2, size });
  const storage = { claims: "[{'names': metadata.name + '-[0-9]+', 'count': spec.copies, 'size': spec.size}]" };
  const profiles = [{ apiVersion: vat('').apiVersion, kind: 'Vat', ready: 'true', destroysData: 'true', storage }];
  await mounted(s, 'oak-0');
  await configure(s, { profiles }, vat('10Gi'));
  await s.run(['apply', '--yes']);

  await configure(s, { profiles }, vat('11Gi'));
  await s.api.patch('PersistentVolumeClaim', 'oak-0', { spec: { resources: { requests: { storage: '11Gi' } } } });
  await s.eventually(async () => (await capacitiesOf(s))['oak-0'] === '11Gi');
  const result = await s.run(['apply', '--yes', '--timeout', '1s']);
  expect(result, printed(result)).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('volumes grown 1/2, only 1 of the 2 PVCs'),
  });
  expect(await s.run(['apply', '--yes', '--timeout', '1s']), 'the gate is still owed').toMatchObject({ code: 5 });
});

test.concurrent('Flux’s healthCheckExprs can be pasted in', async ({ s, expect }) => {
  const definition = crd(`${s.unique('cellar')}.example`, 'Press');
  await installCrds(s.lab.api, [definition]);
  const press = instanceOf(definition, 'screw');
  const healthCheckExprs = [
    {
      apiVersion: press.apiVersion,
      kind: 'Press',
      current: "status.state == 'up'",
      failed: "status.state == 'jammed'",
    },
  ];
  await configure(s, { healthCheckExprs }, press);
  const kind = `Press.${definition.spec.group}`;
  const apply = s.begin(['apply', '--yes']);
  await s.eventually(() => s.api.patchStatus(kind, 'screw', { state: 'jammed' }));
  expect(await apply.finished).toMatchObject({
    code: 5,
    stdout: expect.stringContaining("`status.state == 'jammed'` is true"),
  });
  await s.api.patchStatus(kind, 'screw', { state: 'up' });
  expect(await s.run(['apply', '--yes'])).toMatchObject({ code: 0 });
});

test.concurrent('a bad CEL expression is an error at plan time, with its place', async ({ s, expect }) => {
  await s.commit({
    'gateplan.yaml':
      "targets: [{name: app, sources: [{path: deploy}]}]\nprofiles:\n  - apiVersion: a.example/v1\n    kind: Vat\n    ready: status.state === 'up'\n",
  });
  expect(await s.run(['plan'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/gateplan\.yaml:5[\s\S]*column \d+/),
  });
});

test.concurrent('an operator that leaves its claims alone blocks with the route that its profile gives', async ({
  s,
  expect,
}) => {
  const definition = crd(`${s.unique('cellar')}.example`, 'Cask');
  await installCrds(s.lab.api, [definition]);
  const cask = (size) => instanceOf(definition, 'oak', { size });
  const storage = {
    claims: "[{'names': 'oak-0', 'count': 1, 'size': spec.size}]",
    grownBy: "'hand'",
    route: 'Patch the PVC first.',
  };
  const profiles = [{ apiVersion: cask('').apiVersion, kind: 'Cask', ready: 'true', storage }];
  await mounted(s, 'oak-0');
  await configure(s, { profiles }, cask('10Gi'));
  await s.run(['apply', '--yes']);
  await configure(s, { profiles }, cask('11Gi'));
  expect(await s.run(['plan'])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/\[grow-by-hand\][\s\S]*Patch the PVC first/),
  });

  await s.api.patch('PersistentVolumeClaim', 'oak-0', { spec: { resources: { requests: { storage: '11Gi' } } } });
  expect(await s.run(['apply', '--yes'])).toMatchObject({ code: 0 });
  expect(await capacitiesOf(s)).toEqual({ 'oak-0': '11Gi' });
});

test.concurrent('an operator’s finalizer goes before the garbage collector, and the gate waits for what it owned', async ({
  s,
  expect,
}) => {
  const { kind, named, install } = trellises(s);
  await install();
  await deploy(s, configMap('stays'), named('ours'), named('control'));
  await applyCleanly(s);
  for (const name of ['ours', 'control']) {
    const owner = await s.api.patch(kind, name, { metadata: { finalizers: ['orchard.example/retain'] } });
    await s.api.create(claim(name, {}, { metadata: { ownerReferences: ownedBy(owner) } }));
  }
  const letGo = (name) => s.api.patch(kind, name, { metadata: { finalizers: null } });

  // The control: deleted in the foreground, it loses the claim before its operator can keep it.
  await s.api.delete(kind, 'control', undefined, { propagationPolicy: 'Foreground' });
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'control')), { timeoutMs: 300_000 });
  await letGo('control');

  const server = pod(
    'ours',
    { lab: { 'stop-ms': HELD } },
    { metadata: { ownerReferences: ownedBy(await s.get(kind, 'ours')) } },
  );
  await s.api.create(server);
  await s.eventually(async () => isServing(await s.get('Pod', 'ours')));
  await deploy(s, configMap('stays'));
  const apply = startApply(s, '--allow', 'data-loss');
  await apply.sees(/orchard.example\/retain/);
  expect((await s.get(kind, 'ours')).metadata.finalizers).toEqual(['orchard.example/retain']);
  await s.api.patch('PersistentVolumeClaim', 'ours', { metadata: { ownerReferences: null } });
  await letGo('ours');
  await apply.sees(/ours \(terminating\) to go/);
  await release(s, [server], 'stop');
  exited(0, await apply.finished);
  expect((await s.get('PersistentVolumeClaim', 'ours')).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent('what an operator fills into an atomic list stays, and what leaves git goes', async ({ s, expect }) => {
  const { kind, named, install } = trellises(s);
  await install();
  await deploy(s, named('wall', { vines: [{ name: 'ivy', count: 1, tied: true }] }));
  await applyCleanly(s);
  const filledIn = { name: 'ivy', count: 1, tied: true, version: '8.0' };
  await s.api.patch(kind, 'wall', { spec: { vines: [filledIn] } }, undefined, { manager: 'gardener' });
  await expectNothingLeft(s);

  await deploy(s, named('wall', { vines: [{ name: 'ivy', count: 2 }] }));
  await applyCleanly(s);
  expect((await s.get(kind, 'wall')).spec.vines).toEqual([{ name: 'ivy', count: 2, version: '8.0' }]);
});

test.concurrent('a Job in a Kueue queue is started by Kueue alone', async ({ s, expect }) => {
  const labels = { 'kueue.x-k8s.io/queue-name': 'batch' };
  await deploy(s, job('report', {}, { metadata: { labels } }));
  const apply = s.begin(['apply', ...s.target, '--yes']);
  const queued = await s.eventually(async () => {
    const found = await s.get('Job', 'report');
    return found?.metadata.labels['kueue.x-k8s.io/queue-name'] && found;
  });
  expect(queued.spec.suspend).toBe(true);
  await s.api.patch('Job', 'report', { spec: { suspend: false } }, undefined, { manager: 'kueue' });
  exited(0, await apply.finished);
  await expectNothingLeft(s);
});
