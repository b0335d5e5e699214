// Profiles on a real API server. No operator runs here: each test writes the status and the claims that one would.
import { claim, crd, instanceOf, pod } from '../lab/manifests.js';
import { installCrds } from '../lab/operators/reconcile.js';
import { test } from '../lab/scenario.js';
import { capacitiesOf } from './databases.js';
import { printed } from './expectations.js';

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
    stdout: expect.stringContaining('volumes grown 1/2, only 1 of the 2 claims'),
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
  const apply = s.start(['apply', '--yes']);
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

test.concurrent('Prometheus, whose operator leaves its claims alone, blocks with the documented route', async ({
  s,
  expect,
}) => {
  const definition = crd('monitoring.coreos.com', 'Prometheus');
  await installCrds(s.lab.api, [definition]);
  const prometheus = (storage, paused?) =>
    instanceOf(definition, 'main', {
      paused,
      storage: { volumeClaimTemplate: { spec: { resources: { requests: { storage } } } } },
    });
  const name = 'prometheus-main-db-prometheus-main-0';
  await mounted(s, name);
  await configure(s, {}, prometheus('10Gi'));
  await s.run(['apply', '--yes', '--no-wait']);
  await configure(s, {}, prometheus('11Gi'));
  expect(await s.run(['plan'])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/\[grow-by-hand\][\s\S]*--cascade=orphan/),
  });

  await s.api.patch('PersistentVolumeClaim', name, { spec: { resources: { requests: { storage: '11Gi' } } } });
  await configure(s, {}, prometheus('11Gi', true));
  expect(await s.run(['apply', '--yes'])).toMatchObject({ code: 0 });
  expect(await capacitiesOf(s)).toEqual({ [name]: '11Gi' });
});
