import { describe, expect } from 'vitest';
import { capacitiesOf, deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf, printed } from '../../helpers/expectations.js';
import {
  image,
  isOldServer,
  isUpgradeJob,
  MISTYPED_IMAGE,
  postgres,
  upgradeSweep,
  WITHOUT_BACKUP,
} from '../../helpers/postgres-clusters.js';
import { applyUntil, exited } from '../../helpers/recovery.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { CLUSTER } from '../../lab/operators/cloudnative-pg.js';
import { hasCondition } from '../../lab/operators/reconcile.js';
import { killSweep } from '../../lab/sweep.js';
import { query, startWriter } from '../../node/client.js';
import { importImages } from '../../node/images.js';
import { record } from '../history.js';
import { lens, stories, versions } from '../stories/cloudnative-pg.js';
import {
  APP,
  forgetOperator,
  leversOn,
  loadRows,
  releaseOf,
  rowsIn,
  serverImage,
  test,
  useOperator,
} from './cloudnative-pg.js';
import { expectKnownHistory, PATIENCE } from './suite.js';

/** Returns the count and the checksum of its rows. */
async function running(s, version: string, spec = {}) {
  await useOperator(s, version);
  await deploy(s, postgres(16, spec));
  expect(printed(await applyCleanly(s))).not.toContain('wedged');
  const rows = await loadRows(s);
  expect(rows).toEqual([expect.stringMatching(/^100000\|/)]);
  return rows;
}

async function expectRows(s, rows: string[], major: number) {
  expect(await rowsIn(s)).toEqual(rows);
  expect(await query(s, APP, 'SHOW server_version')).toEqual([expect.stringMatching(`^${major}\\.`)]);
}

function playStories(version: string) {
  test.concurrent.for(versions[version])('with kubectl: %s', async (name, { s }) => {
    await useOperator(s, version);
    expectKnownHistory(`cloudnative-pg-${version}`, name, await record(s, lens, stories[name], leversOn(s)));
  });
}

function tryWaysBack(version: string) {
  test.concurrent('a failed upgrade shows its cause, and a revert brings the rows back', async ({ s, expect }) => {
    const rows = await running(s, version, { instances: 2 });
    await leversOn(s).breakUpgrade();
    await deploy(s, postgres(17, { instances: 2 }));
    const failure = exited(5, await s.apply(...WITHOUT_BACKUP));
    expect(failure).toContain('reg* data types');
    expect(failure).toContain('revert the image in git, and apply with --allow data-loss');

    await deploy(s, postgres(16, { instances: 2 }));
    exited(3, await s.apply());
    await applyCleanly(s, '--allow', 'data-loss');
    await expectRows(s, rows, 16);
  });

  test.concurrent('a failed upgrade goes on once its cause is fixed and its Job deleted', async ({ s, expect }) => {
    const rows = await running(s, version);
    const imageName = image(17).replace('postgresql', s.unique('postgresql'));
    await importImages([serverImage(imageName, 17)]);
    await deploy(s, postgres(17, { imageName }));
    expect(exited(5, await s.apply(...WITHOUT_BACKUP))).toContain('fix the cause and delete the Job');

    await importImages([serverImage(imageName, 17, 16)]);
    await s.kubectl(['delete', 'job', 'pg-1-major-upgrade']);
    await applyCleanly(s);
    await expectRows(s, rows, 17);
  });

  test.concurrent('a mistyped image stops nothing; left to the operator, it needs a revert', async ({ s, expect }) => {
    const rows = await running(s, version);
    const server = await s.get('Pod', 'pg-1');
    await deploy(s, postgres(17, MISTYPED_IMAGE));
    expect(exited(5, await s.apply(...WITHOUT_BACKUP))).toContain('Nothing has been stopped');
    expect((await s.get('Pod', 'pg-1')).metadata).toMatchObject({ uid: server.metadata.uid });

    await deploy(s, postgres(17, MISTYPED_IMAGE, { 'gateplan/upgrade': 'operator' }));
    // The plan itself quotes the failed pull of the last apply, so only a step's progress counts.
    await applyUntil(s, ['apply', ...s.target, '--yes'], /"step-waiting".*(ErrImagePull|ImagePullBackOff)/);
    expect(await s.get('Pod', 'pg-1')).toBeUndefined();
    await deploy(s, postgres(16));
    await applyCleanly(s, '--allow', 'data-loss');
    await expectRows(s, rows, 16);
  });

  test.concurrent('a revert while hibernated wakes the old version', async ({ s, expect }) => {
    const rows = await running(s, version);
    const [pods, proxy] = [await s.recordPods(), await startFaultProxy(s)];
    const isWake = ({ method, resource, body }) =>
      method === 'PATCH' && resource === 'clusters' && String(body).includes('"cnpg.io/hibernation":null');
    proxy.on(
      isWake,
      kill('before', () => run.child),
    );
    await deploy(s, postgres(17));
    const run = s.start(['apply', ...s.target, '--yes', ...WITHOUT_BACKUP], proxy);
    expect(await run.finished).toMatchObject({ signal: 'SIGKILL' });
    expect((await s.get(CLUSTER, 'pg')).status.image).toBe(image(17));

    exited(0, await s.run(['unlock', ...s.target]));
    await deploy(s, postgres(16));
    await applyCleanly(s);
    await expectRows(s, rows, 16);
    expect(
      (await pods.history()).filter(({ pod }) => pod.metadata.labels['cnpg.io/cluster'] && !isOldServer(pod)),
    ).toEqual([]);
  });
}

describe('1.29.0-rc1, which has the race', () => {
  const version = '1.29.0-rc1';
  playStories(version);

  test.concurrent('the control: with kubectl, pg_upgrade meets the old server', async ({ s, expect }) => {
    await running(s, version);
    const [writer, pods] = [await startWriter(s, APP), await s.recordPods()];
    await writer.writeMore(10);
    await s.api.apply(postgres(17));
    const isUpgrading = (pod) => isUpgradeJob(pod) && pod.status.phase === 'Running';
    await s.eventually(async () => (await s.api.list('Pod')).some(isUpgrading), PATIENCE);
    // The Job is at work on the files, and the old server still commits to them.
    await writer.writeMore(10);
    expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(true);

    // What comes of it is chance: pg_upgrade may notice the server, or link the files from under it.
    const hasFailed = async () => (await s.api.list('Job')).some((job) => hasCondition(job, 'Failed'));
    const isOn17 = async () => (await query(s, APP, 'SHOW server_version'))[0].startsWith('17.');
    await s.eventually(async () => (await hasFailed()) || isOn17(), PATIENCE);
    const outcome = (await hasFailed())
      ? 'the Job failed'
      : `PostgreSQL 17 has ${await query(s, APP, 'SELECT count(*) FROM orders')}`;
    console.log(`kubectl: PostgreSQL 16 acknowledged ${writer.acknowledged().length} rows, and ${outcome}`);
  });

  test.concurrent('an upgrade with a connection open keeps every row, and says what it waits for', async ({
    s,
    expect,
  }) => {
    const rows = await running(s, version, { instances: 2 });
    const [writer, pods] = [await startWriter(s, APP), await s.recordPods()];
    await writer.writeMore(10);
    await deploy(s, postgres(17, { instances: 2 }));
    const upgrade = s.begin(['apply', ...s.target, '--yes', ...WITHOUT_BACKUP]);
    await upgrade.waitFor(/pg-1 is shutting down, which waits up to 180s for open connections/);
    await writer.writeMore(500);
    expect(await s.api.list('Job')).toEqual([]);
    await writer.disconnect();

    expect(exited(0, await upgrade.finished)).toContain('spec.smartShutdownTimeout');
    expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(false);
    await expectRows(s, rows, 17);
    expect((await query(s, APP, 'SELECT id FROM orders ORDER BY id')).map(Number)).toEqual(writer.acknowledged());
    exited(0, await s.plan('--refresh', '--detailed-exitcode'));
  });

  const sweep = upgradeSweep((s) => running(s, version));
  killSweep('a CloudNativePG upgrade', {
    ...sweep,
    args: WITHOUT_BACKUP,
    test,
    differs: /^Secret\//,
    async watch(s) {
      const [check, rows] = [await sweep.watch(s), await rowsIn(s)];
      return async (ending) => {
        await check(ending);
        if (!ending.blocked) return expectRows(s, rows, ending.recovery === 'revert' ? 16 : 17);
        await deploy(s, postgres(17));
        await applyCleanly(s, ...WITHOUT_BACKUP);
        await expectRows(s, rows, 17);
      };
    },
  });
});

describe('1.29.1, which has the wedge', () => {
  const version = '1.29.1';
  playStories(version);
  tryWaysBack(version);

  test.concurrent('the wedge is named by apply and plan, and repaired', async ({ s, expect }) => {
    await useOperator(s, version);
    await leversOn(s).contestBootstrap();
    await deploy(s, postgres(16));
    expect(exited(5, await s.apply())).toContain('its bootstrap is wedged');
    expect(exited(3, await s.plan())).toContain('--allow repair');

    expect(printed(await applyCleanly(s, '--allow', 'repair'))).not.toMatch(/sees: .*wedged/);
    expect(await loadRows(s)).toEqual([expect.stringMatching(/^100000\|/)]);
  });

  test.concurrent('data and WAL claims grow with no restart, and a replica goes only with consent', async ({
    s,
    expect,
  }) => {
    const sized = (size: string, instances = 2) => ({ instances, storage: { size }, walStorage: { size } });
    const rows = await running(s, version, sized('10Gi'));
    const pods = await uidsOf(s, 'Pod');
    await deploy(s, postgres(16, sized('11Gi')));
    await applyCleanly(s);
    expect(Object.values(await capacitiesOf(s))).toEqual(Array(4).fill('11Gi'));
    expect(await uidsOf(s, 'Pod')).toMatchObject({ 'pg-1': pods['pg-1'], 'pg-2': pods['pg-2'] });

    await deploy(s, postgres(16, sized('11Gi', 1)));
    expect(exited(3, await s.plan())).toMatch(/\[data-loss\][\s\S]*pg-2[\s\S]*pg-2-wal/);
    await applyCleanly(s, '--allow', 'data-loss');
    await s.eventually(async () => Object.keys(await capacitiesOf(s)).join() === 'pg-1,pg-1-wal');
    await expectRows(s, rows, 16);
  });

  test.concurrent('a parameter that restarts the primary is downtime, and is in force at the end', async ({
    s,
    expect,
  }) => {
    const rows = await running(s, version, { instances: 2 });
    await deploy(s, postgres(16, { instances: 2, postgresql: { parameters: { max_connections: '150' } } }));
    expect(printed(await applyCleanly(s))).toContain('DOWNTIME');
    await expectRows(s, rows, 16);
    expect(await query(s, APP, 'SHOW max_connections')).toEqual(['150']);
  });
});

describe('from 1.29.1 to 1.30.0', () => {
  test('an upgrade of the operator ends only after the restart that it causes', async ({ s, expect }) => {
    const rows = await running(s, '1.29.1');
    forgetOperator();
    await s.commit({ 'deploy/operator.yaml': releaseOf('1.29.1') });
    await applyCleanly(s, '--allow', 'takeover');
    const before = await uidsOf(s, 'Pod');

    await s.commit({ 'deploy/operator.yaml': releaseOf('1.30.0') });
    expect(findingsOf(await planOf(s)).filter((finding) => !finding.startsWith('warning'))).toEqual([]);
    expect(printed(await applyCleanly(s))).toMatch(/DOWNTIME +\S*Cluster\/pg\s+gets a new operator/);
    const server = await s.get('Pod', 'pg-1');
    expect(server.metadata.uid).not.toBe(before['pg-1']);
    expect(server.spec.initContainers[0].image).toMatch(/:1\.30\.0$/);
    exited(0, await s.run(['status', ...s.target]));
    await expectRows(s, rows, 16);
  });
});

describe('1.30.0', () => {
  playStories('1.30.0');
  tryWaysBack('1.30.0');
});
