// Against a stand-in for the operator, and its real CRDs where GATEPLAN_TEST_DATA has them.

import { annotateClaim, capacitiesOf, deploy } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf, printed } from '../../helpers/expectations.js';
import {
  apiVersion,
  archivingAs,
  image,
  isOldServer,
  isUpgradeJob,
  MISTYPED_IMAGE,
  postgres,
  startOperator,
  WITHOUT_BACKUP,
} from '../../helpers/postgres-clusters.js';
import { applyUntil, exited } from '../../helpers/recovery.js';
import { refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { BACKUP, CLUSTER, realCrds } from '../../lab/operators/cloudnative-pg.js';
import { test } from '../../lab/scenario.js';

async function running(s, switches, ...objects) {
  const operator = await startOperator(s, switches);
  await deploy(s, ...objects);
  await applyCleanly(s);
  return operator;
}

const majorOnDisk = async (s) => (await s.get(CLUSTER, 'pg')).status.pgDataImageInfo.majorVersion;
const slowToStop = { inheritedMetadata: { annotations: { 'lab/stop-ms': '600000' } } };

test.skipIf(!process.env.GATEPLAN_TEST_DATA)(
  'the real CRDs are in force (needs GATEPLAN_TEST_DATA)',
  async ({ s, expect }) => {
    await startOperator(s);
    await deploy(s, postgres(16, { instancez: 3 }));
    expect(realCrds()).toHaveLength(3);
    expect(findingsOf(await planOf(s))).toEqual(['blocker invalid-object Cluster/pg']);
  },
);

test.concurrent('the control: a plain apply starts the upgrade Job beside the old server', async ({ s, expect }) => {
  await running(s, { race: true }, postgres(16, slowToStop));
  const pods = await s.recordPods();
  await deploy(s, postgres(17, slowToStop));
  await s.kubectl(['apply', '--server-side', '--force-conflicts', '-f', 'deploy']);
  await s.eventually(async () => (await majorOnDisk(s)) === 17);
  expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(true);
});

test.concurrent('a major upgrade backs up, hibernates, and starts only when the old servers are gone', async ({
  s,
  expect,
}) => {
  await running(s, { race: true }, postgres(16, { instances: 2, ...archivingAs('pg-16') }));
  const pods = await s.recordPods();
  await deploy(s, postgres(17, { instances: 2, ...archivingAs('pg-17') }));
  const [{ steps }] = (await planOf(s)).targets;
  expect(steps.map(({ id }) => id.split(' ')[0])).toEqual(['pull', 'backup', 'stop', 'apply', 'start', 'release']);

  const roles = await s.run(['rbac', ...s.target, '--only', 'applier']);
  await s.kubectl(['apply', '-f', '-'], { input: roles.stdout });
  const result = await applyCleanly(s, '--kubeconfig', await s.kubeconfigFor('gateplan-app-applier'));
  expect(printed(result)).toContain('pulled for 2 of 2 pods');
  expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(false);
  expect((await s.get(BACKUP, 'pg-before-17')).status.phase).toBe('completed');
  const { metadata, status } = await s.get(CLUSTER, 'pg');
  expect(status).toMatchObject({ readyInstances: 2, pgDataImageInfo: { majorVersion: 17 } });
  expect(metadata.annotations ?? {}).not.toHaveProperty(['cnpg.io/hibernation']);

  await deploy(s, postgres(16, { instances: 2, ...archivingAs('pg-17') }));
  expect(findingsOf(await planOf(s))).toEqual(['blocker downgrade Cluster/pg']);
});

test.concurrent('an upgrade by catalog is sequenced in the same way', async ({ s, expect }) => {
  const images = [16, 17].map((major) => ({ major, image: image(major) }));
  const catalog = { apiVersion, kind: 'ImageCatalog', metadata: { name: 'images' }, spec: { images } };
  const byCatalog = (major) =>
    postgres(major, {
      imageName: null,
      imageCatalogRef: { apiGroup: 'postgresql.cnpg.io', kind: 'ImageCatalog', name: 'images', major },
    });
  await running(s, { race: true }, catalog, byCatalog(16));
  const pods = await s.recordPods();
  await deploy(s, catalog, byCatalog(18));
  expect(printed(await s.plan())).toContain('its image catalog has no readable entry for 18');

  await deploy(s, catalog, byCatalog(17));
  expect(exited(3, await s.plan())).toMatch(/Risk \[data-loss].*\s+The Cluster has no backup/);
  await applyCleanly(s, ...WITHOUT_BACKUP);
  expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(false);
  expect(await majorOnDisk(s)).toBe(17);
});

test.concurrent('left to the operator, a Job beside an old server is reported', async ({ s, expect }) => {
  const annotations = { 'gateplan/upgrade': 'operator' };
  await running(s, { race: true }, postgres(16, slowToStop, annotations));
  await deploy(s, postgres(17, slowToStop, annotations));
  const result = await s.apply();
  expect(result).toMatchObject({ code: 5, stdout: expect.stringContaining('was started beside an old server') });
  expect(result.stdout).not.toContain('Hibernate');
});

test.concurrent('left to a fixed operator, the upgrade is waited for to its end', async ({ s, expect }) => {
  const annotations = { 'gateplan/upgrade': 'operator' };
  await running(s, {}, postgres(16, {}, annotations));
  await deploy(s, postgres(17, {}, annotations));
  await applyCleanly(s, '--no-wait');
  expect(await majorOnDisk(s)).toBe(17);
});

test.concurrent('a failed upgrade Job fails the apply with its log, and going back needs consent', async ({
  s,
  expect,
}) => {
  await running(s, { failingUpgrade: true }, postgres(16));
  await deploy(s, postgres(17));
  const failed = await s.apply(...WITHOUT_BACKUP);
  expect(failed).toMatchObject({ code: 5, stdout: expect.stringContaining('the major-upgrade Job failed') });
  expect(failed.stdout).toContain('could not load library');
  expect(failed.stdout).toMatch(/Left stopped, paused or held.*\n.*Cluster\/pg/);

  await deploy(s, postgres(16));
  expect(findingsOf(await planOf(s))).toContain('risk data-loss Cluster/pg');
  await applyCleanly(s, '--allow', 'data-loss');
  expect((await s.get(CLUSTER, 'pg')).status).toMatchObject({ readyInstances: 1, image: image(16) });
});

test.concurrent("a user's health check is added to the gate of an upgrade, and does not take its place", async ({
  s,
  expect,
}) => {
  const healthCheckExprs = [{ apiVersion, kind: 'Cluster', current: 'has(status.phase)' }];
  const targets = [{ name: 'app', namespace: s.namespace, sources: [{ path: 'deploy' }] }];
  await s.commit({ 'gateplan.yaml': { targets, healthCheckExprs } });
  await running(s, { failingUpgrade: true }, postgres(16));
  await deploy(s, postgres(17));
  expect(printed(await s.run(['plan', '--format', 'json']))).toContain('has(status.phase)');
  expect(await s.run(['apply', '--yes', ...WITHOUT_BACKUP])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('Wake'),
  });
  expect(await majorOnDisk(s)).toBe(16);
});

test.concurrent('a mistyped image stops nothing', async ({ s, expect }) => {
  await running(s, {}, postgres(16));
  const server = await s.get('Pod', 'pg-1');
  await deploy(s, postgres(17, MISTYPED_IMAGE));
  expect(await s.apply(...WITHOUT_BACKUP)).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('Nothing has been stopped'),
  });
  expect((await s.get('Pod', 'pg-1')).metadata).toEqual(server.metadata);
});

test.concurrent('the control: left to the operator, a mistyped image takes it down, and a revert is a way back', async ({
  s,
  expect,
}) => {
  const annotations = { 'gateplan/upgrade': 'operator' };
  await running(s, {}, postgres(16, {}, annotations));
  await deploy(s, postgres(17, MISTYPED_IMAGE, annotations));
  await applyUntil(s, ['apply', ...s.target, '--yes'], /ErrImagePull|ImagePullBackOff/);
  expect(await s.get('Pod', 'pg-1')).toBeUndefined();

  await deploy(s, postgres(16, {}, annotations));
  expect(findingsOf(await planOf(s))).toEqual(['risk data-loss Cluster/pg']);
  await applyCleanly(s, '--allow', 'data-loss');
});

test.concurrent('a failed backup stops nothing, and the next one needs a name of its own', async ({ s, expect }) => {
  const operator = await running(s, { failingBackup: true }, postgres(16, archivingAs('pg-16')));
  const server = await s.get('Pod', 'pg-1');
  await deploy(s, postgres(17, archivingAs('pg-16')));
  expect(exited(3, await s.plan())).toMatch(/Risk \[data-loss].*\s+.*would archive under the old one's name/);
  await deploy(s, postgres(17, archivingAs('pg-17')));
  expect(await s.apply()).toMatchObject({ code: 5, stdout: expect.stringContaining('the bucket is full') });
  expect((await s.get('Pod', 'pg-1')).metadata).toEqual(server.metadata);

  operator.failingBackup = false;
  const proxy = await startFaultProxy(s);
  proxy.on({ resource: 'backups' }, refuse(403));
  expect(exited(3, await s.run(['plan', ...s.target], proxy))).toMatch(/Blocker \[unreadable\] \S*Cluster\/pg/);
  expect((await applyCleanly(s)).stdout).toContain('Backup/pg-before-17-2');
});

test.concurrent('what would break the upgrade blocks the plan', async ({ s, expect }) => {
  await running(s, {}, postgres(16));
  await s.api.patch(CLUSTER, 'pg', { metadata: { annotations: { 'cnpg.io/fencedInstances': '["*"]' } } });
  await deploy(
    s,
    postgres(17, {
      imageName: 'postgresql:17.2-trixie',
      postgresql: { parameters: { max_slot_wal_keep_size: '1GB' } },
    }),
  );
  const { code, stdout } = await s.plan();
  expect(code).toBe(3);
  for (const cause of ['built on bookworm and the new one on trixie', 'max_slot_wal_keep_size', 'fenced'])
    expect(stdout).toContain(cause);
});

test.concurrent('growth is checked on every data, WAL and tablespace claim, though the Cluster stays healthy', async ({
  s,
  expect,
}) => {
  const sized = (size, more = {}) =>
    postgres(16, {
      instances: 2,
      storage: { size, ...more },
      walStorage: { size },
      tablespaces: [{ name: 'cold_rows', storage: { size } }],
    });
  await running(s, {}, sized('10Gi'));
  await deploy(s, sized('11Gi', { resizeInUseVolumes: false }));
  expect(findingsOf(await planOf(s))).toEqual(['blocker grow-by-hand Cluster/pg']);

  await annotateClaim(s, 'pg-2-tbs-cold-rows', { 'lab/resize': 'infeasible', 'lab/resize-ms': '1000' });
  await deploy(s, sized('11Gi'));
  expect(await s.apply()).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/volumes grown \d\/6.*pg-2-tbs-cold-rows/),
  });
  expect((await s.get(CLUSTER, 'pg')).status.phase).toBe('Cluster in healthy state');
  expect(await s.run(['status', ...s.target])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('[claims-lag]'),
  });

  await annotateClaim(s, 'pg-2-tbs-cold-rows', { 'lab/resize': null });
  await s.eventually(
    async () =>
      !JSON.stringify((await s.get('PersistentVolumeClaim', 'pg-2-tbs-cold-rows')).status).includes('Infeasible'),
  );
  await applyCleanly(s);
  expect(Object.values(await capacitiesOf(s))).toEqual(Array(6).fill('11Gi'));

  await s.commit({ 'deploy/db.yaml': '' });
  expect(printed(await s.plan('--allow', 'empty'))).toMatch(/\[data-loss\][\s\S]*pg-1-wal/);
});
