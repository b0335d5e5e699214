// Every start is held against the record of its PVCs. Each control wipes that record, and shows the harm.

import { join } from 'node:path';
import { annotateClaim, database, deploy, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { configure, movedFrom, store } from '../../helpers/moves.js';
import { exited, refused, runsOf, savePlan } from '../../helpers/recovery.js';
import { claim, configMap, job, merge } from '../../lab/manifests.js';
import { createScenario, type Scenario, test } from '../../lab/scenario.js';

const db = (image: string, options = {}) => database({ replicas: 1, image, ...options });
const failing = (options = {}) => upgradeJob({ lab: { 'exit-code': 1 }, ...options }, { spec: { backoffLimit: 0 } });
const risksIn = async (s: Scenario) => findingsOf(await planOf(s)).filter((one) => one.startsWith('risk'));
const marksOn = async (s: Scenario) => (await s.get('PersistentVolumeClaim', 'data-db-0')).metadata.annotations;
const waitsFor = (s: Scenario, reason: RegExp) =>
  s.eventually(async () =>
    reason.test((await s.get('Pod', 'db-0'))?.status.containerStatuses?.[0].state.waiting?.reason),
  );

async function apply(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
}

async function tryVersion(s: Scenario, image: string, reason: RegExp) {
  await apply(s, db('mongo:5.0.30'));
  // With no Job to pull the image ahead, it reaches the pod.
  await s.kubectl(['create', 'quota', 'no-jobs', '--hard=count/jobs.batch=0']);
  await s.eventually(async () => (await s.get('ResourceQuota', 'no-jobs')).status?.used);
  await deploy(s, db(image));
  exited(0, await s.apply('--no-wait'));
  await waitsFor(s, reason);
}

test.concurrent('a version that never started is no step of the way, and its revert is harmless', async ({
  s,
  expect,
}) => {
  await tryVersion(s, 'mongo:6.0.19-missing', /Pull/);
  expect((await marksOn(s))['versions.gateplan/last-ran']).toBe('v1 MongoDB 5.0');
  await deploy(s, db('mongo:7.0.16'));
  expect(exited(3, await s.plan())).toContain('MongoDB goes from 5.0 to 7.0.16');

  await annotateClaim(s, 'data-db-0', { 'versions.gateplan/last-ran': null });
  expect(await risksIn(s), 'the control').toEqual([]);
  await annotateClaim(s, 'data-db-0', { 'versions.gateplan/last-ran': 'v1 MongoDB 5.0' });

  await apply(s, db('mongo:5.0.30'));
  expect(await marksOn(s)).not.toHaveProperty(['versions.gateplan/started']);
});

test.concurrent('such a revert is stale once that version has started after all', async ({ s, expect }) => {
  const env = [{ name: 'DIAL', valueFrom: { configMapKeyRef: { name: 'dials', key: 'key' } } }];
  await apply(s, db('mongo:5.0.30'));
  await s.api.patch('StatefulSet', 'db', { spec: db('mongo:6.0.19', { container: { env } }).spec });
  await waitsFor(s, /CreateContainerConfigError/);
  const file = await savePlan(s, { 'README.md': 'Back' });
  await s.api.create(configMap('dials', { key: 'there' }));
  await s.eventually(async () => (await s.get('Pod', 'db-0')).status.phase === 'Running');
  expect(await refused(s, 4, ['apply', file])).toContain('mongo:6.0.19 not to have started on the data');
});

test.concurrent('a version that has started may have written the data, also after a removal', async ({ s, expect }) => {
  await tryVersion(s, 'mongo:6.0.19-crash', /CrashLoop/);
  for (const image of ['mongo:7.0.16', 'mongo:5.0.30']) {
    await deploy(s, db(image));
    expect(await risksIn(s), image).toEqual(['risk major-upgrade StatefulSet/db']);
  }
  exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));
  expect(await risksIn(s)).toEqual(['risk major-upgrade StatefulSet/db']);
  await annotateClaim(s, 'data-db-0', { 'versions.gateplan/started': null });
  expect(await risksIn(s), 'the control').toEqual([]);
});

test.concurrent('a removal does not make a failed Job forgotten, and consent does', async ({ s, expect }) => {
  await apply(s, db('store:1'));
  await deploy(s, db('store:2'), failing());
  exited(5, await s.apply());
  exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));
  expect(await risksIn(s)).toEqual(['risk rerun Job/upgrade']);
  await deploy(s, db('store:1'));
  expect(exited(3, await s.plan())).toMatch(/\[data-loss\].*Job\/upgrade has not succeeded/s);

  const { 'started.gateplan/upgrade': mark } = await marksOn(s);
  await annotateClaim(s, 'data-db-0', { 'started.gateplan/upgrade': null });
  expect(await risksIn(s), 'the control').toEqual([]);
  await annotateClaim(s, 'data-db-0', { 'started.gateplan/upgrade': mark });
  await applyCleanly(s, '--allow', 'data-loss');
  expect(await risksIn(s)).toEqual([]);
});

test.concurrent('nor does the revert of a rename', async ({ s, expect }) => {
  const set = (name: string, image: string, annotations = {}) => store(name, { replicas: 1, image, annotations });
  await apply(s, set('db', 'store:1'));
  const upgrade = failing({ claims: ['data-pg-0'], annotations: { 'gateplan/while-stopped': 'StatefulSet/pg' } });
  await deploy(s, set('pg', 'store:2', movedFrom('StatefulSet/db')), upgrade);
  exited(5, await s.apply());
  await deploy(s, set('db', 'store:1'));
  expect(await risksIn(s)).toEqual(['risk data-loss StatefulSet/db']);
  await applyCleanly(s, '--allow', 'data-loss');
});

test.concurrent('an upgrade that is tried again does not pass its Job by', async ({ s, expect }) => {
  const pods = await s.recordPods();
  await apply(s, db('store:1'));
  await apply(s, db('store:2'), upgradeJob());
  await deploy(s, db('store:1'));
  await applyCleanly(s, '--allow', 'data-loss');
  await deploy(s, db('store:2'), upgradeJob());
  expect(await risksIn(s)).toEqual(['risk major-upgrade StatefulSet/db']);
  await apply(s, db('store:2'), merge(upgradeJob(), { metadata: { name: 'upgrade-again' } }));
  expect(await runsOf(pods, 'upgrade')).toBe(2);
});

test.concurrent('a target that moves to another namespace takes its data along, by the line shown', async ({
  s,
  expect,
}) => {
  const [name, namespace] = [s.unique('app'), s.unique('elsewhere')];
  const migration = job('migrate', { annotations: { 'gateplan/after': 'StatefulSet/db' } });
  configure(s, { name });
  await apply(s, db('store:1'), migration);
  const { volumeName } = (await s.get('PersistentVolumeClaim', 'data-db-0')).spec;
  configure(s, { name, namespace });
  await deploy(s, db('store:1'));
  const [, source] = /\[stranded-data\].*gateplan\/moved-from: (\S+)/s.exec(exited(3, await s.plan()));

  await deploy(s, db('store:1', { annotations: movedFrom(source) }), migration);
  await applyCleanly(s, '--allow', 'takeover');
  expect((await s.api.get('PersistentVolumeClaim', 'data-db-0', namespace)).spec.volumeName).toBe(volumeName);
  expect(await s.api.list('Job', namespace)).toEqual([]);
});

test.concurrent('the plan of a first install is stale once one of its PVCs has appeared', async ({ s, expect }) => {
  const file = await savePlan(s, { 'deploy/db.yaml': db('store:1') });
  await s.api.create(claim('data-db-0', { storageClass: 'immediate' }));
  expect(await refused(s, 4, ['apply', file])).toContain('data-db-0 has appeared');
});

test.concurrent('another repository’s target of the same name is no former home', async ({ s, expect }) => {
  const other = await createScenario(s.lab);
  s.defer(other.close);
  for (const one of [other, s]) configure(one, { name: s.unique('app') });
  await apply(other, db('store:1'));
  await deploy(s, db('store:1'));
  expect(await risksIn(s)).toEqual([]);

  const clone = join(s.home, 'shallow');
  await deploy(s, db('store:2'));
  await s.git(['clone', '--depth=1', `file://${s.dir}`, clone]);
  expect(exited(3, await s.plan('--repo', clone))).toContain('[stranded-data]');
});
