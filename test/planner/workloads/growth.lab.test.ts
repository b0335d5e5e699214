import { annotateClaim, capacitiesOf, database, deploy, retention, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, changesOf, planOf } from '../../helpers/expectations.js';
import { applyUntil, exited, FOREVER } from '../../helpers/recovery.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, deployment, statefulSet } from '../../lab/manifests.js';
import { sampled } from '../../lab/sample.js';
import { test } from '../../lab/scenario.js';

const ALL_GROWN = { 'data-db-0': '11Gi', 'data-db-1': '11Gi', 'data-db-2': '11Gi' };
const blockers = (plan) => plan.targets[0].findings.filter(({ severity }) => severity === 'blocker');

test.concurrent.for(
  sampled([
    ['Delete', 'Delete'],
    ['Retain', 'Retain'],
    ['Delete', 'Retain'],
    ['Retain', 'Delete'],
  ]),
)(
  'case 30: three claims grow, one slowly, under whenDeleted %s and whenScaled %s',
  async ([deleted, scaled], { s, expect }) => {
    await deploy(s, database({}, retention(deleted, scaled)));
    await applyCleanly(s);
    // Dropping this, which git does not have, would restart every pod.
    await s.kubectl(['rollout', 'restart', 'statefulset/db']);
    await s.kubectl(['rollout', 'status', 'statefulset/db']);
    const before = [await uidsOf(s, 'Pod'), await uidsOf(s, 'PersistentVolumeClaim')];
    await annotateClaim(s, 'data-db-1', { 'lab/resize': 'never' });

    await deploy(s, database({ size: '11Gi' }, retention(deleted, scaled)));
    const run = s.begin(['apply', ...s.target, '--yes']);
    await run.waitFor(/2\/3, waiting for data-db-1/);
    await annotateClaim(s, 'data-db-1', { 'lab/resize': null });
    expect(await run.finished).toMatchObject({ code: 0 });

    expect(await capacitiesOf(s)).toEqual(ALL_GROWN);
    expect([await uidsOf(s, 'Pod'), await uidsOf(s, 'PersistentVolumeClaim')]).toEqual(before);
    expect((await s.get('StatefulSet', 'db')).spec.volumeClaimTemplates[0].spec.resources.requests.storage).toBe(
      '11Gi',
    );
    expect((await planOf(s)).targets[0].steps).toEqual([]);
  },
);

test.concurrent('control: deleting the set by hand and applying it again grows nothing; the plan finds the lag', async ({
  s,
  expect,
}) => {
  await deploy(s, database());
  await applyCleanly(s);
  await deploy(s, database({ size: '11Gi' }));
  await s.kubectl(['delete', 'statefulset/db', '--cascade=orphan']);
  expect(await s.kubectl(['apply', '-f', 'deploy'])).toMatchObject({ code: 0 });
  await s.kubectl(['rollout', 'status', 'statefulset/db']);
  expect(Object.values(await capacitiesOf(s))).toEqual(['10Gi', '10Gi', '10Gi']);

  expect(changesOf(await planOf(s))).toContain('update PersistentVolumeClaim/data-db-2');
  await applyCleanly(s);
  expect(await capacitiesOf(s)).toEqual(ALL_GROWN);
});

test.concurrent('a claim that never grows fails the apply by name, and the next apply finishes', async ({
  s,
  expect,
}) => {
  await deploy(s, database());
  await applyCleanly(s);
  await annotateClaim(s, 'data-db-2', { 'lab/resize': 'never' });
  await deploy(s, database({ size: '11Gi' }));
  await applyUntil(s, ['apply', ...s.target, '--yes'], /2\/3, waiting for data-db-2/);
  const { code, stdout } = await s.apply('--timeout', '1s');
  expect(code).toBe(5);
  expect(stdout).toMatch(/waiting for .*data-db-2/);

  await annotateClaim(s, 'data-db-2', { 'lab/resize': null });
  await applyCleanly(s);
  expect(await capacitiesOf(s)).toEqual(ALL_GROWN);
});

test.concurrent('an infeasible resize fails long before its timeout', async ({ s, expect }) => {
  await deploy(s, database({ replicas: 1 }));
  await applyCleanly(s);
  await annotateClaim(s, 'data-db-0', { 'lab/resize': 'infeasible' });
  await deploy(s, database({ replicas: 1, size: '11Gi' }));
  const { code, stdout } = await s.apply('--timeout', '1h');
  expect(code).toBe(5);
  expect(stdout).toMatch(/data-db-0.*infeasible/i);
});

test.concurrent('every template and ordinal grows: from ordinals.start, and left from a scale-down', async ({
  s,
  expect,
}) => {
  const set = (replicas, size) =>
    statefulSet('db', { replicas, storage: { data: size, wal: size } }, { spec: { ordinals: { start: 5 } } });
  await deploy(s, set(2, '1Gi'));
  await applyCleanly(s);
  await deploy(s, set(1, '1Gi'));
  await applyCleanly(s);
  await deploy(s, set(1, '2Gi'));
  await applyCleanly(s);
  await deploy(s, set(2, '2Gi'));
  await applyCleanly(s);
  await s.eventually(async () => Object.values(await capacitiesOf(s)).every((size) => size === '2Gi'));
  expect(Object.keys(await capacitiesOf(s))).toEqual(['data-db-5', 'data-db-6', 'wal-db-5', 'wal-db-6']);
});

test.concurrent('an offline driver gets planned restarts, one pod at a time', async ({ s, expect }) => {
  const set = (size) =>
    database({ size, replicas: 2, storageClass: 'offline', annotations: { 'gateplan/resize': 'offline' } });
  await deploy(s, set('10Gi'));
  await applyCleanly(s);
  const pods = await s.recordPods();
  await deploy(s, set('11Gi'));
  await applyCleanly(s);
  expect(await capacitiesOf(s)).toEqual({ 'data-db-0': '11Gi', 'data-db-1': '11Gi' });
  const history = (await pods.history()).slice(2).map(({ type, name }) => `${type} ${name}`);
  expect(history).toEqual(['deleted db-1', 'added db-1', 'deleted db-0', 'added db-0']);
});

test.concurrent('a standalone claim is done only at its real capacity, and cannot shrink', async ({ s, expect }) => {
  const objects = (size) => [claim('cellar', { size }), deployment('press', { claims: ['cellar'] })];
  await deploy(s, ...objects('1Gi'));
  await applyCleanly(s);
  await annotateClaim(s, 'cellar', { 'lab/resize': 'never' });
  await deploy(s, ...objects('2Gi'));
  expect(await s.apply('--timeout', '1s', '--no-wait')).toMatchObject({ code: 5 });
  expect((await planOf(s)).targets[0].steps).toHaveLength(1);
  await annotateClaim(s, 'cellar', { 'lab/resize': null });
  await applyCleanly(s);
  expect(await capacitiesOf(s)).toEqual({ cellar: '2Gi' });

  await deploy(s, ...objects('1Gi'));
  expect(blockers(await planOf(s, '--allow', 'replace', '--allow', 'data-loss'))).toMatchObject([{ code: 'shrink' }]);
});

test.concurrent.for([
  { code: 'shrink', says: /from 10Gi to 9Gi/, size: '9Gi' },
  { code: 'class-cannot-expand', says: /class, fixed, does not allow/, storageClass: 'fixed' },
  { code: 'claim-unbound', says: /data-db-0 .* not bound/, storageClass: 'nowhere' },
  { code: 'quota', says: /takes 2Gi more.* 20Gi of 21Gi/, quota: '21Gi' },
  { code: 'rollout-under-way', says: /rollout is under way/, midRollout: true },
])(
  'blocked at plan time: $code',
  async ({ code, says, size = '11Gi', storageClass, quota, midRollout }, { s, expect }) => {
    const strategy = midRollout ? { updateStrategy: { rollingUpdate: { partition: 1 } } } : {};
    await deploy(s, database({ replicas: 2, storageClass }, strategy));
    await applyCleanly(s, ...(storageClass === 'nowhere' ? ['--no-wait'] : []));
    await s.eventually(() => s.get('PersistentVolumeClaim', 'data-db-1'));
    if (quota) {
      await s.api.create({
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { name: 'q' },
        spec: { hard: { 'requests.storage': quota } },
      });
      await s.eventually(async () => (await s.get('ResourceQuota', 'q')).status?.used);
    }
    if (midRollout) {
      await deploy(s, database({ replicas: 2, version: 16.1 }, strategy));
      await applyCleanly(s);
    }
    await deploy(s, database({ replicas: 2, storageClass, size, version: midRollout ? 16.1 : 16 }, strategy));
    s.resetAudit();
    const result = await s.apply();
    expect(result.code).toBe(3);
    expect(result.stdout).toMatch(says);
    expect(await s.writes()).toEqual([]);
    expect(blockers(await planOf(s)).map((finding) => finding.code)).toContain(code);
  },
);

test.concurrent('a pod that a scale-down is ending is no rollout under way', async ({ s, expect }) => {
  const lab = { 'stop-ms': FOREVER };
  await deploy(s, database({ replicas: 2, lab }));
  await applyCleanly(s);
  await s.kubectl(['scale', 'statefulset/db', '--replicas=1']);
  await s.eventually(async () => (await s.get('StatefulSet', 'db')).status.updatedReplicas === 1);
  await deploy(s, database({ replicas: 1, size: '11Gi', lab }));
  expect(blockers(await planOf(s))).toEqual([]);
});

test.concurrent('the orphans of a recreation that was cut short are still members that can leave', async ({
  s,
  expect,
}) => {
  const set = (options) => database(options, retention('Retain', 'Delete'));
  await deploy(s, set({ replicas: 2 }));
  await applyCleanly(s);
  await deploy(s, set({ replicas: 2, size: '11Gi' }));
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, method: 'DELETE', resource: 'statefulsets' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], proxy);
  await run.finished;
  exited(0, await s.run(['unlock', ...s.target]));
  await s.eventually(async () => !(await s.get('StatefulSet', 'db')));

  await deploy(s, set({ replicas: 1, size: '11Gi' }));
  expect((await planOf(s)).targets[0].findings.flatMap(({ risk }) => risk ?? [])).toEqual(['data-loss']);
  await applyCleanly(s, '--allow', 'data-loss');
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-1')));
  expect(await capacitiesOf(s)).toEqual({ 'data-db-0': '11Gi' });
});

test.concurrent('the plan names the claims that a retention policy would destroy', async ({ s, expect }) => {
  const destroyed = async () =>
    (await planOf(s)).targets[0].consequences.filter(({ type }) => type === 'destroy').map(({ object }) => object.name);
  await deploy(s, database({}, retention('Delete', 'Delete')), deployment('app'));
  await applyCleanly(s);
  await deploy(s, deployment('app'));
  expect(await destroyed()).toEqual(['data-db-0', 'data-db-1', 'data-db-2']);
  await deploy(s, database({ replicas: 1 }, retention('Delete', 'Delete')), deployment('app'));
  expect(await destroyed()).toEqual(['data-db-1', 'data-db-2']);
  expect(await s.apply()).toMatchObject({ code: 3 });

  // The control: with the risk accepted, they really go.
  await applyCleanly(s, '--allow', 'data-loss:StatefulSet/db');
  await s.eventually(async () => Object.keys(await capacitiesOf(s)).length === 1);
});
