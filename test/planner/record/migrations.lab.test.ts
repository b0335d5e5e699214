// A migration runs once for the data that a database has, whichever way git and the data go back.

import { annotateClaim, database, deploy, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../../helpers/expectations.js';
import { movedFrom } from '../../helpers/moves.js';
import { exited, runsOf } from '../../helpers/recovery.js';
import { claim, configMap, deployment, job, merge, secret } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const AFTER = { 'gateplan/after': 'StatefulSet/db' };
const SNAPSHOT = { 'gateplan/snapshot': 'true' };
const db = (options = {}) => database({ replicas: 1, annotations: SNAPSHOT, ...options });
const migration = (name: string, image = 'tool:1', annotations = {}) =>
  job(name, { image, annotations: { ...AFTER, ...annotations } });
const remove = async (s: Scenario) => exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));

async function apply(s: Scenario, objects: object[], ...args: string[]) {
  await deploy(s, ...objects);
  return exited(0, await applyCleanly(s, ...args));
}

async function suffixOfSnapshot(s: Scenario) {
  const [snapshot] = await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io');
  return snapshot.metadata.name.replace('data-db-0-', '');
}

test.concurrent.for([
  ['of its own', migration('second'), 1],
  ['that it shares', migration('first', 'tool:2'), 2],
])('neither a rollback nor a revert repeats a migration with a name %s', async ([, second, runs], { s, expect }) => {
  const pods = await s.recordPods();
  await apply(s, [db(), migration('first')]);
  await apply(s, [db(), second], '--allow', 'replace');
  exited(0, await s.run(['rollback', ...s.target, '--yes']));
  await applyCleanly(s);
  expect(await apply(s, [db(), migration('first')])).toContain('job-already-ran');
  exited(0, await s.run(['status', ...s.target]));
  expect([await runsOf(pods, 'first'), await runsOf(pods, 'second')]).toEqual([runs, 2 - runs]);
});

test.concurrent('a rollback runs no upgrade hook', async ({ s, expect }) => {
  const pods = await s.recordPods();
  const hook = job('hook', { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } });
  for (const key of ['one', 'two']) await apply(s, [configMap('dials', { key }), hook]);
  exited(0, await s.run(['rollback', ...s.target, '--yes']));
  expect([await runsOf(pods, 'hook'), (await s.get('ConfigMap', 'dials')).data.key]).toEqual([2, 'one']);
});

test.concurrent('a migration is done on a PVC that outlives the state, and due on a new one', async ({ s, expect }) => {
  const pods = await s.recordPods();
  await apply(s, [db(), migration('first')]);
  await remove(s);
  await applyCleanly(s);
  expect(await runsOf(pods, 'first')).toBe(1);

  await apply(s, [configMap('rest')], '--allow', 'stranded-data');
  await s.api.delete('PersistentVolumeClaim', 'data-db-0');
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-0')));
  await apply(s, [db(), migration('first')]);
  expect(await runsOf(pods, 'first')).toBe(2);

  await remove(s);
  await annotateClaim(s, 'data-db-0', { 'jobs.gateplan/ran': null });
  await applyCleanly(s);
  expect(await runsOf(pods, 'first'), 'the control').toBe(3);
});

test.concurrent('a restore makes later migrations due again, in git or not, and no others', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  const pods = await s.recordPods();
  const [earlier, later, gone, other] = [migration('earlier'), migration('later'), migration('gone'), job('other')];
  const runs = () => Promise.all(['earlier', 'later', 'gone', 'other'].map((name) => runsOf(pods, name)));
  await apply(s, [db(), earlier]);
  await apply(s, [db({ image: 'postgres:16.1' }), earlier, later, gone, other]);
  const restoring = db({ annotations: { 'gateplan/restore-from': await suffixOfSnapshot(s) } });
  expect(await apply(s, [restoring, earlier, later, other], '--allow', 'data-loss')).toMatch(/job-undone.*Job\/later/);
  expect(await runs()).toEqual([1, 2, 1, 1]);
  await apply(s, [restoring, earlier, later, gone, other]);
  expect(await runs()).toEqual([1, 2, 2, 1]);

  // A rebuild gives a member a PVC with no mark.
  await annotateClaim(s, 'data-db-0', { 'snapshots.gateplan/restored-from': null });
  expect((await planOf(s)).targets[0].steps).toEqual([]);
  expect(await remove(s)).toMatch(/Left behind.*VolumeSnapshot\/data-db-0-before/);
});

test.concurrent('a blocked way back names its snapshot, whose password the restore needs', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  const env = [{ name: 'MYSQL_ROOT_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
  const mysql = (tag: string, password: string, annotations: object = SNAPSHOT) => [
    db({ image: `mysql:${tag}`, container: { env }, annotations }),
    secret('login', { password }),
  ];
  await apply(s, mysql('8.0.40', 'first-password'));
  await apply(s, mysql('8.4.3', 'first-password'));
  await apply(s, mysql('8.4.3', 'second-password'), '--allow', 'credentials');
  await deploy(s, ...mysql('8.0.40', 'second-password'));
  const line = `gateplan/restore-from: ${await suffixOfSnapshot(s)}`;
  expect(exited(3, await s.plan())).toContain(line);

  const restoring = Object.fromEntries([line.split(': ')]);
  await deploy(s, ...mysql('8.0.40', 'second-password', restoring));
  expect(findingsOf(await planOf(s))).toContain('risk credentials StatefulSet/db');
  await apply(s, mysql('8.0.40', 'first-password', restoring), '--allow', 'data-loss');
});

test.concurrent('a restore of a later snapshot brings back the Jobs that an earlier one undid', async ({
  s,
  expect,
}) => {
  await s.lab.enableSnapshots();
  const pods = await s.recordPods();
  const set = (version: number, annotations: object = SNAPSHOT) => db({ image: `store:${version}`, annotations });
  const jobs = [upgradeJob(), migration('first')];
  await apply(s, [set(1)]);
  await apply(s, [set(2), ...jobs]);
  await apply(s, [set(3), ...jobs]);
  const later = (await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io'))
    .map(({ metadata }) => metadata.name.replace('data-db-0-', ''))
    .find((suffix) => suffix !== 'before-upgrade');
  await apply(s, [set(1, { 'gateplan/restore-from': 'before-upgrade' })], '--allow', 'data-loss');
  await apply(s, [set(2, { 'gateplan/restore-from': later })], '--allow', 'data-loss');
  await apply(s, [set(2), ...jobs]);
  expect([await runsOf(pods, 'upgrade'), await runsOf(pods, 'first')]).toEqual([1, 1]);
});

test.concurrent.for([
  ['a success that no apply saw', 0, []],
  ['a failure', 1, ['risk rerun Job/first']],
])('a removal does not make %s forgotten', async ([, code, risks], { s, expect }) => {
  await apply(s, [db()]);
  await deploy(
    s,
    db(),
    job('first', { annotations: AFTER, lab: { 'exit-code': code } }, { spec: { backoffLimit: 0 } }),
  );
  await s.apply('--no-wait');
  await s.eventually(async () =>
    (await s.get('Job', 'first')).status.conditions?.some(({ type }) => /^(Complete|Failed)$/.test(type)),
  );
  await remove(s);
  const plan = await planOf(s);
  expect(findingsOf(plan).filter((one) => one.startsWith('risk'))).toEqual(risks);
  expect(changesOf(plan).includes('create Job/first')).toBe(code === 1);
});

test.concurrent('other volumes have only the migrations that their source records, in git or not', async ({
  s,
  expect,
}) => {
  await s.lab.enableSnapshots();
  const pods = await s.recordPods();
  const on = (name: string, image: string, spec = {}) => [
    claim(name, { storageClass: 'immediate' }, { metadata: { annotations: { 'gateplan/keep': 'true' } }, spec }),
    deployment('books', { image, claims: [name], annotations: SNAPSHOT }, { spec: { strategy: { type: 'Recreate' } } }),
  ];
  const step = (name: string, after = 'Deployment/books') => job(name, { annotations: { 'gateplan/after': after } });
  const [first, second, elsewhere] = [step('first'), step('second'), step('elsewhere', 'StatefulSet/db')];
  const runs = () => Promise.all(['first', 'second', 'elsewhere'].map((name) => runsOf(pods, name)));
  await apply(s, [db(), ...on('one', 'store:1'), first]);
  await apply(s, [db(), ...on('one', 'store:2'), first, second, elsewhere]);
  const [{ metadata }] = await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io');

  const dataSource = { apiGroup: 'snapshot.storage.k8s.io', kind: 'VolumeSnapshot', name: metadata.name };
  await apply(s, [db(), ...on('two', 'store:2', { dataSource }), first, second], '--allow', 'stranded-data');
  expect(await runs()).toEqual([1, 2, 1]);
  await apply(s, [db(), ...on('three', 'store:2'), second], '--allow', 'stranded-data');
  expect(await runs()).toEqual([1, 3, 1]);
  await apply(s, [db(), ...on('three', 'store:2'), first, second, elsewhere]);
  expect(await runs()).toEqual([2, 3, 1]);
});

test.concurrent('a removal in the middle of a rename forgets no migration', async ({ s, expect }) => {
  const pods = await s.recordPods();
  const renamed = (exitCode: number) => [
    merge(database({ replicas: 1, version: 17, annotations: movedFrom('StatefulSet/db') }), {
      metadata: { name: 'pg' },
    }),
    migration('first', 'tool:1', { 'gateplan/after': 'StatefulSet/pg' }),
    upgradeJob({
      claims: ['data-pg-0'],
      annotations: { 'gateplan/while-stopped': 'StatefulSet/pg' },
      lab: { 'exit-code': exitCode },
    }),
  ];
  await apply(s, [database({ replicas: 1 }), migration('first')]);
  await deploy(s, ...renamed(1));
  exited(5, await s.apply());
  await remove(s);
  await apply(s, renamed(0), '--allow', 'rerun:Job/upgrade');
  expect(await runsOf(pods, 'first')).toBe(1);
});

test.concurrent('a revert repeats no migration that only the PVC remembers', async ({ s, expect }) => {
  const pods = await s.recordPods();
  const withTool = (image: string) => [database({ replicas: 1 }), migration('migrate', image)];
  await apply(s, withTool('tool:1'));
  await remove(s);
  await apply(s, withTool('tool:2'));
  await apply(s, withTool('tool:1'), '--allow', 'replace');
  expect(await runsOf(pods, 'migrate')).toBe(2);
});
