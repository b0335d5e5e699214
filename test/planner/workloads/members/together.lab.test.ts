// Members, together with everything else that can happen to a StatefulSet.
import { expect } from 'vitest';
import { deploy, upgradeJob } from '../../../helpers/databases.js';
import { findingsOf, planOf } from '../../../helpers/expectations.js';
import { CHECK, LEAVE, PRIMARY, ROTATE, replicated, SWITCHOVER, startStandIn } from '../../../helpers/members.js';
import { exited } from '../../../helpers/recovery.js';
import { secret } from '../../../lab/manifests.js';
import { type Scenario, test } from '../../../lab/scenario.js';

const JOBS = [CHECK, SWITCHOVER, LEAVE];
const set = (options = {}, more = {}) => replicated({ replicas: 2, annotations: { ...PRIMARY, ...more }, ...options });
const ROLL = ['db-1 goes', 'check db-1', 'switch db-0', 'db-0 goes', 'check db-0'];

async function install(s: Scenario, ...objects: object[]) {
  const db = await startStandIn(s, 'db-0');
  await deploy(s, ...objects, ...JOBS);
  exited(0, await s.apply());
  return db;
}

test.concurrent('one commit takes a snapshot, grows the claims, scales down and rolls', async ({ s }) => {
  await s.lab.enableSnapshots();
  const db = await install(s, set({ replicas: 3 }));
  await deploy(s, set({ version: 2, size: '11Gi' }, { 'gateplan/snapshot': 'true' }), ...JOBS);
  exited(0, await s.apply());
  expect(db.events).toEqual(['leave db-2', 'db-2 goes', ...ROLL]);
  expect(await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io')).toHaveLength(3);
  exited(0, await s.plan('--refresh', '--detailed-exitcode'));
});

test.concurrent('a stop needs no roll, and leaves none owed', async ({ s }) => {
  const db = await install(s, set());
  const upgrade = upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } });
  await deploy(s, set({ version: 2 }), upgrade, ...JOBS);
  exited(0, await s.apply());
  expect(db.events.filter((event) => /^(check|switch|leave)/.test(event))).toEqual([]);
  exited(0, await s.plan('--refresh', '--detailed-exitcode'));
});

test.concurrent('--only and rollback roll too, --base says so, and remove runs no Job', async ({ s }) => {
  const db = await install(s, set());
  await deploy(s, set({ version: 2 }), ...JOBS);
  expect(exited(0, await s.plan('--base', 'HEAD~1'))).toMatch(/restarts its pods, one at a time, the primary last\n/);
  exited(0, await s.apply('--only', 'StatefulSet/db'));
  expect(db.events).toEqual(ROLL);
  db.reset();
  await db.failOver('db-0');
  exited(0, await s.run(['rollback', ...s.target, '--yes', '--to', 'HEAD~1']));
  expect(db.events).toEqual(ROLL);
  db.reset();
  exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));
  expect(db.events.filter((event) => /^(check|switch|leave)/.test(event))).toEqual([]);
});

test.concurrent('the printed roles do for a rotation, a scale-down and a rebuild', async ({ s }) => {
  const db = await install(s, set({ replicas: 3 }), secret('db', { password: 'first-password' }), ROTATE);
  const rebuilt = set({ size: '5Gi' }, { 'gateplan/move-data': 'rebuild' });
  await deploy(s, rebuilt, secret('db', { password: 'second-password' }), ROTATE, ...JOBS);
  for (const part of ['planner', 'applier']) {
    const input = (await s.run(['rbac', ...s.target, '--only', part])).stdout;
    s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input }));
    exited(0, await s.kubectl(['apply', '-f', '-'], { input }));
  }
  const as = async (role: string) => ({ kubeconfig: await s.kubeconfigFor(`gateplan-app-${role}`) });
  const digestOf = (output: string) => /Digest: \S+/.exec(output)[0];
  const planned = exited(0, await s.run(['plan', ...s.target], await as('planner')));
  expect(digestOf(exited(0, await s.run(['apply', ...s.target, '--yes'], await as('applier'))))).toBe(
    digestOf(planned),
  );
  expect(db.events.filter((event) => event !== 'rotate')).toEqual(['leave db-2', 'db-2 goes', ...ROLL]);
  expect(db.password).toBe('second-password');
});

test.concurrent('a member that a rebuild has emptied keeps its check and its peers, until it has passed', async ({
  s,
}) => {
  const db = await install(s, set());
  const rebuilt = (options = {}, how = 'rebuild') => set({ size: '5Gi', ...options }, { 'gateplan/move-data': how });
  const risksWith = async (...objects: object[]) => {
    await deploy(s, ...objects);
    return findingsOf(await planOf(s)).filter((finding) => finding.includes('stranded-data'));
  };
  db.fails = (run) => run === 'check db-0';
  // The second apply ends the holds on the old volumes.
  for (const _ of [1, 2]) {
    await deploy(s, rebuilt(), ...JOBS);
    db.reset();
    const run = s.start(['apply', ...s.target, '--yes']);
    await s.eventually(() => db.events.includes('check db-0'));
    run.child.kill('SIGKILL');
    await run.finished;
    exited(0, await s.run(['unlock', ...s.target]));
    expect(exited(5, await s.run(['status', ...s.target]))).not.toContain('To destroy it');
    const risk = ['risk stranded-data StatefulSet/db'];
    expect(await risksWith(set())).toEqual(risk);
    expect(await risksWith(rebuilt({ replicas: 1 }), ...JOBS)).toEqual(risk);
    expect(await risksWith(rebuilt({ size: '1Gi' }, 'copy'), ...JOBS)).toEqual(risk);
    expect(await risksWith(rebuilt(), ...JOBS)).toEqual([]);
  }
  db.fails = () => false;
  exited(0, await s.apply());
  expect(await risksWith(rebuilt({ replicas: 1 }), ...JOBS)).toEqual([]);
});
