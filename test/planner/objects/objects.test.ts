// What each object's planner makes of a change: its steps, in order, and its findings.
import { expect, test } from 'vitest';
import { database, retention, upgradeJob } from '../../helpers/databases.js';
import { boundClaim, comesAfter, findingsIn, planFrom, type Situation, stepsIn } from '../../helpers/planning.js';
import { claim, configMap, deployment, job, statefulSet } from '../../lab/manifests.js';

const single = (options = {}, spec = {}) => database({ replicas: 1, ...options }, spec);
const perReplica = upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } });
const withTtl = { spec: { ttlSecondsAfterFinished: 0 } };
const PULLS = ['pull gateplan-pull-job-upgrade', 'pull gateplan-pull-statefulset-db'];
const RESTART = ['apply db', 'start db'];

test.each<[string, Situation, string[], string[]?]>([
  ['nothing differs', { git: [single()], applied: [single()] }, []],
  ['a new object', { git: [configMap('a')] }, ['create a']],
  ['an edited object', { git: [configMap('a', { key: 'new' })], applied: [configMap('a')] }, ['apply a']],
  ['an object that left git', { git: [configMap('a')], applied: [configMap('a'), configMap('b')] }, ['delete b']],
  [
    'one that is marked to be kept',
    { git: [], applied: [configMap('a', {}, { metadata: { annotations: { 'gateplan/keep': 'true' } } })] },
    ['forget a'],
  ],
  ['a Job', { git: [job('once')] }, ['create once', 'run once']],
  ['a Job with a TTL', { git: [job('once', {}, withTtl)] }, ['create once', 'run once', 'expire once']],
  [
    'a Job that vanished before its outcome was seen, and was then edited',
    { git: [job('once')], receipts: { once: { outcome: 'started' } } },
    ['create once', 'run once'],
  ],
  [
    "git's own claim grows",
    { git: [claim('data', { size: '11Gi', storageClass: 'immediate' })], applied: [boundClaim('data')] },
    ['apply data'],
  ],
  [
    'a claim template grows',
    { git: [single({ size: '11Gi' })], applied: [single()] },
    ['grow data-db-0', 'sized db', 'orphan db', 'recreate db', 'readopt db', 'apply db', 'grown db', 'release db'],
  ],
  [
    'a claim lags behind its template',
    { git: [single()], applied: [single()], others: [boundClaim('data-db-0', '9Gi')] },
    ['grow data-db-0', 'grown db'],
  ],
  [
    'an upgrade',
    { git: [single({ version: 17 }), upgradeJob()], applied: [single()] },
    [
      ...PULLS,
      'stop db',
      'begin-1 data-db-0',
      'create upgrade',
      'run upgrade',
      'mark data-db-0',
      ...RESTART,
      'release db',
    ],
  ],
  [
    'an upgrade under whenScaled: Delete',
    {
      git: [single({ version: 17 }, retention('Retain', 'Delete')), upgradeJob()],
      applied: [single({}, retention('Retain', 'Delete'))],
    },
    [
      ...PULLS,
      ...['retain db', 'stop db', 'begin-1 data-db-0', 'create upgrade', 'run upgrade', 'mark data-db-0'],
      ...[...RESTART, 'unretain db', 'release db'],
    ],
  ],
  [
    'an upgrade of each replica',
    { git: [database({ replicas: 2, version: 17 }), perReplica], applied: [database({ replicas: 2 })] },
    [
      ...[...PULLS, 'stop db', 'begin-1 data-db-0', 'begin-1 data-db-1'],
      ...['create upgrade-0', 'create upgrade-1', 'run upgrade-0', 'run upgrade-1'],
      ...['record upgrade', 'mark data-db-0', 'mark data-db-1', ...RESTART, 'release db'],
    ],
  ],
  [
    'an upgrade on a first install',
    { git: [single(), upgradeJob()] },
    ['create db', 'version data-db-0'],
    ['note job-skipped upgrade'],
  ],
])('%s', async (_name, situation, steps, findings = []) => {
  const plan = await planFrom(situation);
  expect({ steps: stepsIn(plan), findings: findingsIn(plan) }).toEqual({ steps, findings });
});

test.each([
  ['suspend: true', upgradeJob({}, { spec: { suspend: true } })],
  ['gateplan/wait: "false"', upgradeJob({ annotations: { 'gateplan/wait': 'false' } })],
  ['gateplan/ready-when: "true"', upgradeJob({ annotations: { 'gateplan/ready-when': 'true' } })],
])('%s does not take the gate off a while-stopped Job', async (_name, upgrade) => {
  const { steps } = await planFrom({ git: [single({ version: 17 }), upgrade], applied: [single()] });
  const { gate } = steps.find(({ id }) => id.startsWith('run '));
  expect(gate.essential).toBe(true);
  expect(JSON.stringify(gate.check)).toContain('"type":"job"');
});

test('two Jobs of one workload run in their declared order, whatever their names', async () => {
  const stopped = { 'gateplan/while-stopped': 'StatefulSet/db' };
  const first = job('z', { claims: ['data-db-0'], annotations: stopped });
  const second = job('a', { claims: ['data-db-0'], annotations: { ...stopped, 'gateplan/after': 'Job/z' } });
  const plan = await planFrom({ git: [single({ version: 17 }), first, second], applied: [single()] });
  expect(findingsIn(plan)).toEqual([]);
  expect(comesAfter(plan, 'create a', 'run z')).toBe(true);
});

test('a workload stops only after all that its Job waits for, also through another stop', async () => {
  const sets = ['primary', 'replica'].map((name) => statefulSet(name, { storage: { data: '1Gi' } }));
  const upgradeOf = (name, after) =>
    job(`up-${name}`, {
      claims: [`data-${name}-0`],
      annotations: { 'gateplan/while-stopped': `StatefulSet/${name}`, 'gateplan/after': after },
    });
  const jobs = [job('backup'), upgradeOf('primary', 'Job/backup'), upgradeOf('replica', 'StatefulSet/primary')];
  const plan = await planFrom({ git: [...sets, ...jobs], applied: sets });
  expect(comesAfter(plan, 'stop primary', 'run backup')).toBe(true);
  expect(comesAfter(plan, 'stop replica', 'start primary')).toBe(true);
});

test('a Job that stops two workloads runs once, after both have stopped', async () => {
  const apps = [deployment('api'), deployment('worker')];
  const migrate = job('migrate', { annotations: { 'gateplan/while-stopped': 'Deployment/api, Deployment/worker' } });
  const plan = await planFrom({ git: [...apps, migrate], applied: apps });
  expect(stepsIn(plan).filter((step) => step === 'run migrate')).toHaveLength(1);
  for (const name of ['api', 'worker']) {
    expect(comesAfter(plan, 'create migrate', `stop ${name}`)).toBe(true);
    expect(comesAfter(plan, `start ${name}`, 'run migrate')).toBe(true);
  }
});

test('a receipt goes only on the claims that the Job mounts, and the others are marked as passed by', async () => {
  const { steps } = await planFrom({
    git: [single({ version: 17 }), perReplica],
    applied: [single()],
    others: [boundClaim('data-db-1')],
  });
  const marks = steps.filter(({ id }) => id.startsWith('mark '));
  expect(marks.map(({ object, action }: any) => [object.name, Object.keys(action.patch.metadata.annotations)])).toEqual(
    [
      ['data-db-0', ['receipts.gateplan/upgrade', 'versions.gateplan/last-ran']],
      ['data-db-1', ['skipped.gateplan/upgrade']],
    ],
  );
});

test('a plan grows in proportion to its replicas', async () => {
  const bytesEach = async (replicas: number) => {
    const plan = await planFrom({
      git: [database({ replicas, version: 17, size: '11Gi' }), perReplica],
      applied: [database({ replicas })],
    });
    return JSON.stringify(plan).length / replicas;
  };
  expect(await bytesEach(200)).toBeLessThan(await bytesEach(20));
});
