import { expect, test } from 'vitest';
import { passwordMarkOf } from '../../../src/plan/password-marks.js';
import { database, retention } from '../../helpers/databases.js';
import { boundClaim, comesAfter, findingsIn, planFrom, type Situation, stepsIn } from '../../helpers/planning.js';
import { configMap, merge, secret } from '../../lab/manifests.js';

const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
const db = (replicas = 1, spec = {}) => database({ replicas, container: { env } }, spec);
const login = (password: string) => secret('login', { password });
const claim = (annotations: object, name = 'data-db-0') => boundClaim(name, '10Gi', { metadata: { annotations } });
const RAN = { 'versions.gateplan/last-ran': 'v1 PostgreSQL 16' };
const FIRST = { ...RAN, 'passwords.gateplan/POSTGRES_PASSWORD': await passwordMarkOf('first', 'salt') };
const RISK = ['risk credentials db'];

test.each<[string, Situation, string[]]>([
  ['another password', { git: [db(), login('second')], others: [claim(FIRST)] }, RISK],
  ['the same one', { git: [db(), login('first')], others: [claim(FIRST)] }, []],
  [
    'the same one, which the Secret had lost',
    { applied: [login('x')], git: [db(), login('first')], others: [claim(FIRST)] },
    [],
  ],
  [
    'another, in place of a Secret that was deleted',
    { applied: [db(), login('first')], gone: ['login'], git: [db(), login('second')], others: [claim(FIRST)] },
    RISK,
  ],
  [
    'no record, and a Secret that changes',
    { applied: [login('first')], git: [db(), login('second')], others: [claim(RAN)] },
    RISK,
  ],
  [
    'no record, and a Secret that stays',
    { applied: [login('first')], git: [db(), login('first')], others: [claim(RAN)] },
    [],
  ],
  ['a PVC on which no member starts', { git: [db(), login('second')], others: [claim(FIRST, 'data-db-1')] }, []],
  [
    'a member that has missed a change',
    { applied: [db(), login('second')], git: [db(2), login('second')], others: [claim(FIRST, 'data-db-1')] },
    RISK,
  ],
  [
    'a member that has missed none',
    { applied: [db(), login('first')], git: [db(2), login('first')], others: [claim(FIRST, 'data-db-1')] },
    [],
  ],
])('a database comes to old data with %s', async (_name, situation, expected) => {
  expect(findingsIn(await planFrom(situation)).filter((one) => one.startsWith('risk'))).toEqual(expected);
});

const running = [db(), login('first')];

test.each<[string, Situation, boolean]>([
  ['a first install', { git: running }, true],
  ['a plan that changes nothing', { applied: running, git: running }, false],
  ['a change to something else', { applied: running, git: [...running, configMap('dials')] }, false],
  ['a new password', { applied: running, git: [db(), login('second')], others: [claim(FIRST)] }, true],
  ['a removal', { applied: running, git: [login('first')] }, true],
  ['a removal, where it is on record', { applied: running, git: [login('first')], others: [claim(FIRST)] }, false],
  ['a removal with the data', { applied: [db(1, retention('Delete', 'Retain')), login('first')], git: [] }, false],
])('%s records the password: $2', async (_name, situation, isRecorded) => {
  expect(stepsIn(await planFrom(situation)).includes('password data-db-0')).toBe(isRecorded);
});

test('a database that goes has its password recorded before it or its Secret is written', async () => {
  const plan = await planFrom({ applied: running, git: [login('second')] });
  for (const later of ['delete db', 'apply login']) expect(comesAfter(plan, later, 'password data-db-0')).toBe(true);
});

test('a new password is recorded once the Secret has it, and the database runs', async () => {
  const restarted = merge(db(), { spec: { template: { metadata: { labels: { turn: '2' } } } } });
  const plan = await planFrom({ applied: running, git: [restarted, login('second')] });
  for (const earlier of ['apply db', 'apply login']) expect(comesAfter(plan, 'password data-db-0', earlier)).toBe(true);
});
