// The record, where a commit does several things to one database.

import { expect, test } from 'vitest';
import { database } from '../../helpers/databases.js';
import { movedFrom } from '../../helpers/moves.js';
import { boundClaim, comesAfter, findingsIn, keyFor, planFrom, stepsIn } from '../../helpers/planning.js';
import { job, merge, secret } from '../../lab/manifests.js';

const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
const db = (options = {}) => database({ replicas: 1, container: { env }, ...options });
const renamed = (annotations = {}) =>
  merge(db({ annotations: { ...movedFrom('StatefulSet/db'), ...annotations } }), { metadata: { name: 'pg' } });
const login = (password: string) => secret('login', { password });
const rotate = (claims: string[] = []) =>
  job('rotate', { claims, annotations: { 'gateplan/on-change': 'Secret/login' } });
const migrate = (claim: string) => job('migrate', { claims: [claim] });
const SUCCEEDED = { migrate: { outcome: 'succeeded' } };

test('a snapshot comes after a password change, and before a migration', async () => {
  const others = [{ apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot', metadata: { name: 'any' } }];
  const next = db({ image: 'postgres:16.1', annotations: { 'gateplan/snapshot': 'true' } });
  const git = [next, login('second'), rotate(), job('migrate', { container: { env } })];
  const plan = await planFrom({ applied: [db(), login('first')], git, others });
  const snapshot = stepsIn(plan).find((one) => one.startsWith('snapshot'));
  expect([comesAfter(plan, snapshot, 'apply login'), comesAfter(plan, 'run migrate', snapshot)]).toEqual([true, true]);
});

test('a finished Job that follows a rename runs only with consent', async () => {
  const git = [renamed(), login('first'), migrate('data-pg-0')];
  const plan = await planFrom({ applied: [db(), login('first')], git, receipts: SUCCEEDED });
  expect(findingsIn(plan)).toContain('risk rerun migrate');
});

test('a password Job that needs the new name blocks a rename', async () => {
  const plan = await planFrom({
    applied: [db(), login('first')],
    git: [renamed(), login('second'), rotate(['data-pg-0'])],
  });
  expect(findingsIn(plan)).toContain('blocker cannot-move rotate');
});

test('a removal in the middle of a password change is a risk', async () => {
  const applied = [db(), login('first')];
  expect(findingsIn(await planFrom({ applied, git: [], scope: 'removal', rotating: ['login'] }))).toContain(
    'risk credentials login',
  );
  expect(findingsIn(await planFrom({ applied, git: [], scope: 'removal' }))).not.toContain('risk credentials login');
});

test.each([
  ['its claim', { 'snapshots.gateplan/restored-from': 'old' }, {}],
  ['the state', {}, { [`${keyFor('StatefulSet', 'db')} restore`]: 'old' }],
])('a restore that %s shows as done does not block a rename', async (_name, annotations, spent) => {
  const others = [boundClaim('data-db-0', '10Gi', { metadata: { annotations }, spec: { volumeName: 'disk' } })];
  const git = [renamed({ 'gateplan/restore-from': 'old' }), login('first')];
  expect(findingsIn(await planFrom({ applied: [db(), login('first')], git, others, spent }))).toEqual([
    'note restored pg',
  ]);
});

test.each([
  [[], true],
  [[boundClaim('data-db-0')], false],
])('a migration is due again when its database wakes with no PVC', async (others, isDue) => {
  const after = job('migrate', { annotations: { 'gateplan/after': 'StatefulSet/db' } });
  const applied = [db({ replicas: 0 }), login('first'), after];
  const statuses = { migrate: { conditions: [{ type: 'Complete', status: 'True' }] } };
  const plan = await planFrom({ applied, git: [db(), login('first'), after], receipts: SUCCEEDED, statuses, others });
  expect(stepsIn(plan).includes('run migrate')).toBe(isDue);
});

test('a pre-upgrade hook waits for the snapshot', async () => {
  const others = [{ apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot', metadata: { name: 'any' } }];
  const next = db({ image: 'postgres:16.1', annotations: { 'gateplan/snapshot': 'true' } });
  const hook = job('hook', { container: { env }, annotations: { 'helm.sh/hook': 'pre-upgrade' } });
  const plan = await planFrom({ applied: [db(), login('first')], git: [next, login('first'), hook], others });
  const snapshot = stepsIn(plan).find((one) => one.startsWith('snapshot'));
  expect([comesAfter(plan, 'run hook', snapshot), comesAfter(plan, 'apply db', 'run hook')]).toEqual([true, true]);
});

test('a copy of data that a Job has half changed is a risk', async () => {
  const old = boundClaim('old', '10Gi', { metadata: { annotations: { 'started.gateplan/upgrade': 'v1' } } });
  const copy = boundClaim('data-db-0', '10Gi', {
    spec: { dataSource: { kind: 'PersistentVolumeClaim', name: 'old' } },
  });
  expect(findingsIn(await planFrom({ git: [db(), login('first'), copy], others: [old] }))).toContain(
    'risk data-loss db',
  );
});
