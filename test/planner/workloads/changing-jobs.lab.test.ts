// Stops for a Job that cannot run, or that the cluster changes under.

import { APART, install, onPods, PER_REPLICA, poolOf, quotaOf, replicasOf } from '../../helpers/changing-world.js';
import { database, deploy, uidsOf, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { exited, savePlan } from '../../helpers/recovery.js';
import { before, kill, refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { job, pod } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';
import { NODES } from '../../lab/simulation/node.js';

test.concurrent('a snapshot that fails before a Job starts the database again', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  await install(s, database({ replicas: 1 }));
  const fail = (error: string | null) =>
    s.api.patch('PersistentVolumeClaim', 'data-db-0', { metadata: { annotations: { 'lab/snapshot-error': error } } });
  await fail('the quota is used up');
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({ annotations: { 'gateplan/snapshot': 'true' } }));
  const output = exited(5, await s.apply('--timeout', '9s'));
  expect(output).toContain('the quota is used up');
  expect(output).not.toContain('timed out');
  expect(await replicasOf(s)).toBe(1);
  await fail(null);
  await applyCleanly(s);
});

test.concurrent('a pod that comes onto the data during the stop starts the database again', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob());
  const proxy = await startFaultProxy(s);
  const intrude = () => s.api.create(pod('backup', { claims: ['data-db-0'] }, { spec: { nodeName } }));
  const { nodeName } = (await s.get('Pod', 'db-0')).spec;
  await s.api.patch('Pod', 'db-0', { metadata: { annotations: { 'lab/stop-ms': '0' } } });
  proxy.on({ write: true, resource: 'statefulsets' }, before(intrude), { times: 1 });
  const output = exited(5, await s.apply('--timeout', '6s', '--kubeconfig', proxy.kubeconfig));
  expect(output).toMatch(/1 pod left: backup/);
  expect((await s.get('StatefulSet', 'db')).spec).toMatchObject({ replicas: 1 });
});

test.concurrent('a Job that is deleted while it works on the data fails at once', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({ lab: { 'run-ms': 3_600_000 } }));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await s.eventually(async () => (await s.get('Job', 'upgrade'))?.status.active);
  await s.kubectl(['delete', 'job', 'upgrade']);
  expect(exited(5, await run.finished)).toContain('the Job has been deleted');
});

test.concurrent('a Job is blocked if a quota has no room for it beside the stopped database', async ({ s, expect }) => {
  const asking = (memory: string) => ({ container: { resources: { requests: { memory } } } });
  const server = database({ replicas: 1, ...asking('300Mi') });
  await install(s, server);
  await quotaOf(s, { 'requests.memory': '500Mi' });
  await deploy(s, server, upgradeJob(asking('501Mi')));
  expect(exited(3, await s.plan())).toMatch(/Blocker \[pod-refused] \S*Job\/upgrade[\s\S]*limited to 500Mi/);
  await install(s, server, upgradeJob(asking('500Mi')));
});

test.concurrent.for([
  ['gets no node', {}, 'revert'],
  ['gets no node for any replica', { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } }, 'retry'],
  ['is refused its pod', { container: { resources: { requests: { memory: '1Mi' } } } }, 'retry'],
] as const)('a Job that %s since the stop starts the database again', async ([cause, options, way], { s, expect }) => {
  const [pool, isRefused] = [await poolOf(s), cause === 'is refused its pod'];
  const size = { replicas: 'claims' in options ? 2 : 1, container: { resources: { requests: { memory: '0' } } } };
  await install(s, database(size));
  const upgrade = upgradeJob(options, { spec: pool.spec });
  const file = await savePlan(s, { 'deploy/db.yaml': [database({ ...size, version: 17 }), upgrade] });
  const setPool = (value: string | null) => Promise.all(Object.keys(NODES).map((node) => pool.label(node, value)));
  const proxy = await startFaultProxy(s);
  const close = () => (isRefused ? quotaOf(s, { 'requests.memory': '0' }) : setPool(null));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  const output = exited(5, await s.run(['apply', file, '--timeout', '6s'], { kubeconfig: proxy.kubeconfig }));
  expect(output).toContain(isRefused ? 'exceeded quota' : 'node affinity/selector');
  expect(output.includes('timed out')).toBe(size.replicas > 1);
  expect([await replicasOf(s), await uidsOf(s, 'Job')]).toEqual([size.replicas, {}]);

  await (isRefused ? s.api.delete('ResourceQuota', 'room') : setPool('open'));
  if (way === 'revert') await install(s, database(size));
  else exited(0, await s.run(['apply', file]));
});

test.concurrent('a Job that has run for one replica keeps the database stopped', async ({ s, expect }) => {
  const pool = await poolOf(s);
  await install(s, database({ replicas: 2, storageClass: 'standard' }, onPods({ affinity: APART })));
  const upgrade = upgradeJob(
    { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } },
    { spec: pool.spec },
  );
  await deploy(s, database({ replicas: 2, storageClass: 'standard', version: 17 }), upgrade);
  const [proxy, { nodeName }] = [await startFaultProxy(s), (await s.get('Pod', 'db-1')).spec];
  proxy.on(
    { write: true, resource: 'statefulsets' },
    before(() => pool.label(nodeName, null)),
    { times: 1 },
  );
  expect(exited(5, await s.apply('--timeout', '6s', '--kubeconfig', proxy.kubeconfig))).not.toContain('Then put back');
  expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(0);
  await pool.label(nodeName, 'open');
  await applyCleanly(s);
});

test.concurrent('no run of a per-replica Job starts unless all can be made', async ({ s, expect }) => {
  await install(s, database({ replicas: 2 }));
  const file = await savePlan(s, {
    'deploy/db.yaml': [database({ replicas: 2, version: 17 }), upgradeJob(PER_REPLICA)],
  });
  await quotaOf(s, { 'count/jobs.batch': '1' });
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused Job/upgrade');
  await s.api.delete('ResourceQuota', 'room');
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, name: 'upgrade-1' }, refuse(403));
  exited(5, await s.run(['apply', file], { kubeconfig: proxy.kubeconfig }));
  expect([await replicasOf(s), await uidsOf(s, 'Job')]).toEqual([2, {}]);
});

test.concurrent('an ordinary Job inside a stop is tried before it', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  const pods = await uidsOf(s, 'Pod');
  const between = job('between', { image: 'missing:1', annotations: { 'gateplan/after': 'Job/upgrade' } });
  await deploy(
    s,
    database({ replicas: 1, version: 17, annotations: { 'gateplan/after': 'Job/between' } }),
    upgradeJob(),
    between,
  );
  expect(exited(5, await s.apply())).toMatch(/Job\/upgrade and Job\/between run[\s\S]*missing:1 cannot be pulled/);
  expect((await uidsOf(s, 'Pod'))['db-0']).toBe(pods['db-0']);
});

test.concurrent('a Job that mounts volumes of two zones is blocked', async ({ s, expect }) => {
  const set = database({ replicas: 2, storageClass: 'standard' }, onPods({ affinity: APART }));
  await install(s, set);
  await deploy(s, set, upgradeJob({ claims: ['data-db-0', 'data-db-1'] }));
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused Job/upgrade');
});

test.concurrent('a Job that has left git and could still start is suspended before the database is back', async ({
  s,
  expect,
}) => {
  await install(s, database({ replicas: 1 }));
  const pool = await poolOf(s);
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({}, { spec: pool.spec }));
  const proxy = await startFaultProxy(s);
  const close = () => Promise.all(Object.keys(NODES).map((node) => pool.label(node, null)));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  const run = s.begin(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  await s.eventually(async () => (await s.get('Job', 'upgrade'))?.status.active);
  run.stop();
  exited(5, await run.finished);

  await deploy(s, database({ replicas: 1 }));
  expect(exited(3, await s.plan())).toContain('The Job has not ended');
  s.resetAudit();
  await applyCleanly(s, '--allow', 'data-loss');
  const writes = (await s.writes()).filter(({ resource }) => resource === 'jobs' || resource === 'statefulsets');
  expect(writes[0]).toMatchObject({ verb: 'patch', name: 'upgrade' });
});

test.concurrent('a resume finishes an undo that was killed as it deleted the Job', async ({ s, expect }) => {
  const pool = await poolOf(s);
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({}, { spec: pool.spec }));
  const proxy = await startFaultProxy(s);
  const close = () => Promise.all(Object.keys(NODES).map((node) => pool.label(node, null)));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  proxy.on(
    { method: 'DELETE', name: 'upgrade', dryRun: false },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes', '--timeout', '6s'], { kubeconfig: proxy.kubeconfig });
  expect((await run.finished).signal).toBe('SIGKILL');
  exited(0, await s.run(['unlock', ...s.target]));
  exited(5, await s.run(['apply', ...s.target, '--resume', '--timeout', '4s']));
  expect(await replicasOf(s)).toBe(1);
  await install(s, database({ replicas: 1 }));
});

test.concurrent('a Job whose running pod was taken away uncounted keeps the database stopped', async ({
  s,
  expect,
}) => {
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({ lab: { 'run-ms': 3_600_000 } }));
  const run = s.begin(['apply', ...s.target, '--yes', '--timeout', '9s']);
  await s.eventually(async () => (await s.get('Job', 'upgrade'))?.status.ready);
  await s.api.patch('Job', 'upgrade', { spec: { parallelism: 0 } });
  exited(5, await run.finished);
  expect((await s.get('Job', 'upgrade')).status.failed).toBeUndefined();
  expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(0);
});
