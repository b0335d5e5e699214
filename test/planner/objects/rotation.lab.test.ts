import { expect } from 'vitest';
import { database, deploy } from '../../helpers/databases.js';
import { ROTATE, startStandIn } from '../../helpers/members.js';
import { exited, savePlan } from '../../helpers/recovery.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { secret } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
const objects = (password: string, ...jobs: object[]) => [
  database({ replicas: 1, container: { env } }),
  secret('db', { password }),
  ...jobs,
];
const stored = async (s: Scenario) =>
  (await s.api.list('Secret')).map(({ metadata, data }) => `${metadata.name} ${atob(data.password)}`);

async function install(s: Scenario) {
  const db = await startStandIn(s);
  await deploy(s, ...objects('first-password', ROTATE));
  exited(0, await s.apply());
  expect(db.events, 'a new Secret is no change').toEqual([]);
  return db;
}

/** The Job sets the new password, and fails afterwards. */
async function failRotation(s: Scenario) {
  const db = await install(s);
  db.fails = () => true;
  await deploy(s, ...objects('second-password', ROTATE));
  exited(5, await s.apply());
  expect(await stored(s)).toEqual(['db first-password', 'gateplan-new-db second-password']);
  db.fails = () => false;
  return db;
}

test('on-change gives the database its new password before the Secret has it, and no value is shown', async ({ s }) => {
  const db = await install(s);
  const file = await savePlan(s, { 'deploy/db.yaml': objects('second-password', ROTATE) });
  const shown = exited(0, await s.run(['show', file, '--format', 'json'])) + exited(0, await s.run(['apply', file]));
  for (const value of ['first-password', 'second-password'])
    for (const form of [value, btoa(value)]) expect(shown).not.toContain(form);
  expect(db).toMatchObject({ events: ['rotate'], password: 'second-password' });
  expect(await stored(s)).toEqual(['db second-password']);
  exited(0, await s.plan('--detailed-exitcode'));
});

test('control: without it the change is a risk, and the database keeps the old password', async ({ s }) => {
  const db = await install(s);
  await deploy(s, ...objects('second-password'));
  expect(exited(3, await s.plan())).toMatch(/\[credentials\].*gateplan\/on-change: Secret\/db/s);
  exited(0, await s.apply('--allow', 'credentials'));
  expect([db.password, await stored(s)]).toEqual(['first-password', ['db second-password']]);
});

test.for(['first-password', 'second-password', 'third-password'])(
  'after a Job that failed late, git’s %s is set',
  async (password, { s }) => {
    const db = await failRotation(s);
    await s.commit({ 'deploy/db.yaml': objects(password, ROTATE), 'README.md': 'Again' });
    exited(0, await s.apply());
    expect([db.password, await stored(s)]).toEqual([password, [`db ${password}`]]);
    exited(0, await s.plan('--detailed-exitcode'));
  },
);

test('a revert that drops the Job too is a risk, and the other password is kept', async ({ s }) => {
  await failRotation(s);
  await deploy(s, ...objects('first-password'));
  expect(exited(3, await s.plan())).toMatch(/\[credentials\].*Secret\/gateplan-new-db/s);
  exited(0, await s.apply('--allow', 'credentials'));
  expect(await stored(s)).toHaveLength(2);
});

test.for([
  ['while its Job runs', 'PATCH', 'rotate-run', []],
  ['while its Job runs, and resumed', 'PATCH', 'rotate-run', ['--resume']],
  ['once its Job has been removed', 'DELETE', 'rotate-run', []],
  ['once its Job has been removed, and resumed', 'DELETE', 'rotate-run', ['--resume']],
])('a change that is killed %s does not run it again', async ([, verb, job, args], { s }) => {
  const db = await install(s);
  await deploy(s, ...objects('second-password', ROTATE));
  const proxy = await startFaultProxy(s);
  proxy.on(
    ({ method, name, writeNumber }) => method === verb && name === job && writeNumber !== undefined,
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  expect((await run.finished).code).not.toBe(0);
  await s.run(['unlock', ...s.target]);
  exited(0, await s.apply(...args));
  expect([db.events, await stored(s), await s.api.list('Job')]).toEqual([['rotate'], ['db second-password'], []]);
});
