import { deploy, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly } from '../../helpers/expectations.js';
import { movedFrom } from '../../helpers/moves.js';
import { applyUntil, exited, FOREVER, letGo, runsOf } from '../../helpers/recovery.js';
import {
  CONSENT,
  FIRST,
  install,
  login,
  migration,
  restore,
  runningOn,
  server,
  snapshot,
  status,
  take,
  upgrade,
} from '../../helpers/restore-points.js';
import { merge } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';
import { storedState } from '../../lab/sweep-state.js';

test.concurrent('an upgrade that succeeded is due again after a restore, though git still has its Job', async ({
  s,
  expect,
}) => {
  const pods = await s.recordPods();
  const annotations = { 'gateplan/snapshot': 'true' };
  await install(s, server('db', { annotations }), login(FIRST));
  await install(s, server('db', { annotations, image: 'postgres:17' }), login(FIRST), upgrade('db', 0));
  await restore(s, 'before-upgrade');
  expect(await runningOn(s)).toMatchObject({ image: 'postgres:16', from: 'data-db-0-before-upgrade' });

  expect(exited(3, await s.plan())).toContain('gateplan snapshot discard before-upgrade');
  exited(0, await snapshot(s, 'discard', 'before-upgrade'));
  await applyCleanly(s);
  expect(await runsOf(pods, 'upgrade')).toBe(2);
});

test.concurrent('a rename whose upgrade Job failed goes back under the new name', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  const renamed = { annotations: movedFrom('StatefulSet/db') };
  await deploy(s, server('pg', { ...renamed, image: 'postgres:17' }), login(FIRST), upgrade('pg', 1));
  exited(5, await s.apply());
  await restore(s, 'good');
  expect(await runningOn(s, 'pg-0')).toMatchObject({ image: 'postgres:16', from: 'data-db-0-good' });
  expect([await s.get('StatefulSet', 'db'), (await storedState(s)).holds]).toEqual([undefined, []]);
  await install(s, server('pg', renamed), login(FIRST));
});

test.concurrent('status names a migration that a restore has undone', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await install(s, server(), login(FIRST), migration('db'));
  await restore(s, 'good');
  expect(exited(5, await status(s))).toMatch(/Job\/migrate.*\n.*is due again/);
});

test.concurrent('a restore waits for a migration that is running, and then makes it due again', async ({
  s,
  expect,
}) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await deploy(
    s,
    server(),
    login(FIRST),
    merge(migration('db'), { spec: { template: { metadata: { annotations: { 'lab/run-ms': `${FOREVER}` } } } } }),
  );
  await applyUntil(s, ['apply', ...s.target, '--yes'], /"step-waiting".*"run /);
  expect(exited(3, await snapshot(s, 'restore', 'good', ...CONSENT))).toContain('still running');
  await letGo(s, 'migrate');
  await s.eventually(async () => (await s.get('Job', 'migrate')).status.completionTime);
  expect(await restore(s, 'good')).toContain('due again');
});

test.concurrent('workloads that one Job has changed go back together', async ({ s }) => {
  const annotations = { 'gateplan/while-stopped': 'StatefulSet/db,StatefulSet/two', 'gateplan/snapshot': 'true' };
  await install(s, server(), server('two'), login(FIRST));
  await install(
    s,
    server(),
    server('two'),
    login(FIRST),
    upgradeJob({ claims: ['data-db-0', 'data-two-0'], annotations }),
  );
  const output = exited(3, await snapshot(s, 'restore', 'before-upgrade', '--only', 'StatefulSet/db', ...CONSENT));
  exited(
    0,
    await snapshot(s, 'restore', 'before-upgrade', .../together, with (.*?)\. /.exec(output)[1].split(' '), ...CONSENT),
  );
  exited(5, await status(s));
});

test.concurrent('a point has the migration that ended after its apply', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await deploy(s, server(), login(FIRST), migration('db'));
  exited(0, await s.apply('--no-wait'));
  await s.eventually(async () => (await s.get('Job', 'migrate')).status.completionTime);
  await take(s, 'good');
  expect(await restore(s, 'good')).not.toContain('job-undone');
});
