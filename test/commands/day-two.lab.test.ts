import { annotateClaim, database, deploy, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, printed } from '../helpers/expectations.js';
import { startFaultProxy } from '../lab/fault-proxy.js';
import { claim, configMap, deployment } from '../lab/manifests.js';
import { test } from '../lab/scenario.js';

const run = (s, command, ...args) => s.run([command, ...s.target, ...args]);
const imageOf = async (s, kind, name) => (await s.get(kind, name)).spec.template.spec.containers[0].image;
const runsOf = async (s) => JSON.parse((await run(s, 'history', '--format', 'json')).stdout)[0].runs;

test.concurrent('a broken rollout: status explains it, history lists it, and rollback undoes it', async ({
  s,
  expect,
}) => {
  const good = await deploy(s, deployment('api'));
  await applyCleanly(s);
  expect(await run(s, 'rollback')).toMatchObject({ code: 1, stderr: expect.stringContaining('[no-rollback]') });
  const bad = await deploy(
    s,
    deployment('api', { image: 'crash:2', lab: { log: 'no such table: pears' } }),
    configMap('new'),
  );
  expect(await s.apply('--timeout', '1s')).toMatchObject({ code: 5 });
  await s.eventually(async () =>
    (await s.api.list('Pod')).some(({ status }) => status.containerStatuses?.[0].restartCount > 1),
  );

  s.resetAudit();
  const status = await run(s, 'status');
  expect(status).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/\[not-ready\].*Deployment\/api[\s\S]*exit code 1[\s\S]*no such table: pears/),
  });
  expect(status.stdout).toMatch(/\[unfinished-apply\][\s\S]*gateplan apply --resume/);
  expect(await runsOf(s)).toMatchObject([
    {
      commit: bad,
      outcome: 'failed',
      changes: 2,
      digest: expect.stringMatching(/^sha256:/),
      by: expect.stringContaining('@'),
    },
    { commit: good, outcome: 'succeeded' },
  ]);
  expect((await run(s, 'history')).stdout).toMatch(new RegExp(`Z +failed .* ${bad.slice(0, 7)} +sha256:`));
  expect(await run(s, 'rollback')).toMatchObject({ code: 1, stderr: expect.stringContaining('Add --yes') });
  expect(await s.writes()).toEqual([]);

  const back = await run(s, 'rollback', '--yes');
  expect(back, printed(back)).toMatchObject({ code: 0, stderr: expect.stringContaining('Git still says otherwise') });
  expect([await imageOf(s, 'Deployment', 'api'), await s.get('ConfigMap', 'new')]).toEqual(['app:1', undefined]);
  expect((await runsOf(s))[0]).toMatchObject({ commit: good, outcome: 'succeeded' });
  expect([(await run(s, 'status', '--ref', good)).code, (await run(s, 'status')).code]).toEqual([0, 5]);
});

test.concurrent('a rollback across an upgrade is refused, whatever the old config allowed', async ({ s, expect }) => {
  s.target.splice(0);
  const configure = (allow) =>
    s.write({
      'gateplan.yaml': { targets: [{ name: 'app', namespace: s.namespace, allow, sources: [{ path: 'deploy' }] }] },
    });
  configure(['data-loss', 'major-upgrade']);
  const old = await deploy(s, database({ replicas: 1 }));
  await applyCleanly(s);
  configure([]);
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob());
  await applyCleanly(s);
  await s.commit({ 'README.md': 'A commit that changes nothing in the cluster.' });
  await s.apply();

  s.resetAudit();
  for (const args of [[], ['--to', old]]) {
    const { code, stdout } = await run(s, 'rollback', '--yes', ...args);
    expect([code, stdout]).toEqual([
      3,
      expect.stringMatching(new RegExp(`from commit ${old.slice(0, 7)}[\\s\\S]*already started on its data`)),
    ]);
  }
  expect([await s.writes(), await imageOf(s, 'StatefulSet', 'db')]).toEqual([[], 'postgres:17']);
});

test.concurrent('status names drift and its author, a lagging claim, a hold and the lock', async ({ s, expect }) => {
  await deploy(s, database({ replicas: 1 }), configMap('dials'));
  await applyCleanly(s);
  await annotateClaim(s, 'data-db-0', { 'lab/resize': 'never' });
  await deploy(s, database({ replicas: 1, size: '11Gi' }), configMap('dials'));
  await s.api.patch('ConfigMap', 'dials', { data: { key: 'other' } }, undefined, { manager: 'night-shift' });
  const { stdout } = await run(s, 'status');
  expect(stdout).toMatch(/\[drift\].*ConfigMap\/dials.*\n.*data\.key, last set by night-shift/);
  expect(stdout).toMatch(/\[claims-lag\][\s\S]*data-db-0/);

  await annotateClaim(s, 'data-db-0', { 'lab/resize': null });
  const proxy = await startFaultProxy(s);
  const orphaning = proxy.hold({ write: true, method: 'DELETE', resource: 'statefulsets' });
  const apply = s.start(['apply', ...s.target, '--yes'], proxy);
  await orphaning.reached;
  expect((await run(s, 'status')).stdout).toMatch(/has held its lock since[\s\S]*\[held\]/);
  expect((await runsOf(s))[0].outcome).toBe('running');
  apply.child.kill('SIGKILL');
  await run(s, 'unlock');
  expect((await runsOf(s))[0].outcome).toBe('killed');
});

test.concurrent('status --wait is a gate beside another tool', async ({ s, expect }) => {
  await deploy(s, deployment('api', { lab: { 'start-ms': 1000 } }));
  const waiting = s.begin(['status', ...s.target, '--wait']);
  await waiting.waitFor(/not in the cluster/);
  await s.kubectl(['apply', '-f', 'deploy']);
  expect(await waiting.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('is healthy') });
  expect((await s.get('Deployment', 'api')).status.readyReplicas).toBe(1);
  expect(await s.writes()).toEqual([]);
});

test.concurrent('a whole target is removed through the same guards, and its state last', async ({ s, expect }) => {
  const kept = configMap('kept', {}, { metadata: { annotations: { 'gateplan/keep': 'true' } } });
  await deploy(s, deployment('api', { claims: ['cellar'] }), claim('cellar'), kept);
  await applyCleanly(s);
  const remove = (...args) => s.run(['remove', '--name', 'app', '-n', s.namespace, '--yes', ...args], { cwd: s.home });
  expect(await remove()).toMatchObject({ code: 3, stdout: expect.stringContaining('[empty]') });
  expect(await remove('--allow', 'empty')).toMatchObject({ code: 3, stdout: expect.stringContaining('[data-loss]') });

  const removed = await remove('--allow', 'empty', '--allow', 'data-loss');
  expect(removed, printed(removed)).toMatchObject({ code: 0, stdout: expect.stringContaining('Removed target app') });
  const left = await Promise.all(
    ['ConfigMap', 'Deployment', 'Pod', 'PersistentVolumeClaim', 'Lease'].map((kind) => s.api.list(kind)),
  );
  expect(left.flat().map(({ metadata }) => metadata.name)).toEqual(['kept', 'kube-root-ca.crt']);
  expect(await remove()).toMatchObject({ code: 1, stderr: expect.stringContaining('[nothing-to-remove]') });
});
