import { annotateClaim, deploy, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { expectVolumes, store, volumesOf } from '../../helpers/moves.js';
import { exited, refused, runsOf, savePlan } from '../../helpers/recovery.js';
import { claim, deployment } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { storedState } from '../../lab/sweep-state.js';

const SNAPSHOT = { 'gateplan/snapshot': 'true' };
const restoring = (suffix: string) => ({ ...SNAPSHOT, 'gateplan/restore-from': suffix });
const db = (options = {}) => store('db', { annotations: SNAPSHOT, ...options });
const withWal = (options = {}) => db({ replicas: 1, storage: { data: '1Gi', wal: '1Gi' }, container: {}, ...options });
const upgrade = (exitCode: number) =>
  upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' }, lab: { 'exit-code': exitCode } });
const snapshotsIn = async (s: Scenario) =>
  (await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io')).map(({ metadata }) => metadata.name);
const writtenTo = async (s: Scenario) =>
  (await s.writes()).map(({ resource }) => resource).filter((one) => !/configmaps|leases/.test(one));

async function install(s: Scenario, ...objects: object[]) {
  await s.lab.enableSnapshots();
  await deploy(s, ...objects);
  await applyCleanly(s);
}

async function origins(s: Scenario) {
  const volumes = await Promise.all(Object.values(await volumesOf(s)).map((name) => s.get('PersistentVolume', name)));
  return volumes.map(({ metadata }) => metadata.annotations['lab/from-snapshot']);
}

test.concurrent('a new image is snapshotted first, with no stop, and anew on each attempt', async ({ s, expect }) => {
  await install(s, db());
  await install(s, db({ lab: { 'stop-ms': 50 } }));
  expect(await snapshotsIn(s)).toEqual([]);
  await deploy(s, db());
  expect(exited(0, await s.plan())).toContain('takes no snapshot: neither its images nor its storage change');

  s.resetAudit();
  await install(s, db({ image: 'postgres:16.1' }));
  expect(await writtenTo(s)).toEqual(['secrets', 'volumesnapshots', 'volumesnapshots', 'statefulsets']);
  expect(await snapshotsIn(s)).toEqual(
    [0, 1].map((n) => expect.stringMatching(new RegExp(`^data-db-${n}-before-[0-9a-f]{8}$`))),
  );
  await install(s, db());
  await install(s, db({ image: 'postgres:16.1' }));
  expect(await snapshotsIn(s)).toHaveLength(6);
});

test.concurrent('a claim of git’s own grows only after its user’s snapshot', async ({ s, expect }) => {
  const server = deployment('ledger', { claims: ['books'], annotations: SNAPSHOT });
  await install(s, claim('books'), server);
  s.resetAudit();
  await install(s, claim('books', { size: '2Gi' }), server);
  expect(await writtenTo(s)).toEqual(['secrets', 'volumesnapshots', 'persistentvolumeclaims']);
});

test.concurrent('a member with two claims is stopped for them, and starts again if one fails', async ({
  s,
  expect,
}) => {
  await install(s, withWal());
  await annotateClaim(s, 'wal-db-0', { 'lab/snapshot-error': 'no room' });
  await deploy(s, withWal({ image: 'postgres:16.1', annotations: { ...SNAPSHOT, 'gateplan/timeout': '5s' } }));
  expect(exited(5, await s.apply())).toMatch(/Then put back\n( .*\n)*.*Start \S+db again/);
  expect((await s.get('Pod', 'db-0')).spec.containers[0].image).toBe('postgres:16');

  await annotateClaim(s, 'wal-db-0', { 'lab/snapshot-error': null });
  await deploy(s, withWal({ image: 'postgres:16.1' }));
  const [{ steps, consequences }] = (await planOf(s)).targets;
  expect(steps.map(({ id }) => id.split(' ')[0]).join(' ')).toContain(
    'stop save snapshot snapshot seal seal apply start',
  );
  expect(consequences).toMatchObject([{ type: 'downtime' }]);
  await applyCleanly(s);
});

test.concurrent('a failed upgrade goes back by its snapshots, once, and can then be tried again', async ({
  s,
  expect,
}) => {
  await install(s, db());
  await deploy(s, db({ image: 'postgres:17' }), upgrade(1));
  expect(exited(5, await s.apply())).toContain('add gateplan/restore-from: before-upgrade');
  const findingsWith = async (...objects: object[]) => {
    await deploy(s, ...objects);
    return findingsOf(await planOf(s)).filter((finding) => /^(risk|blocker)/.test(finding));
  };
  const annotations = restoring('before-upgrade');
  expect(await findingsWith(db({ annotations: restoring('before-nothing') }))).toContain(
    'blocker no-snapshot StatefulSet/db',
  );
  expect(await findingsWith(db({ annotations, image: 'postgres:17' }), upgrade(1))).toContain(
    'blocker cannot-move Job/upgrade',
  );
  expect(await findingsWith(db({ annotations, image: 'postgres:17' }))).toContain('risk major-upgrade StatefulSet/db');
  expect(await findingsWith(db({ annotations }))).toEqual(['risk data-loss StatefulSet/db']);

  await applyCleanly(s, '--allow', 'data-loss');
  expect(await origins(s)).toEqual(['data-db-0-before-upgrade', 'data-db-1-before-upgrade']);
  await expectVolumes(s, ...[0, 1].flatMap((n) => [`Bound Delete data-db-${n}`, `Released Retain data-db-${n} kept`]));
  expect(await storedState(s)).toMatchObject({ receipts: {}, holds: [] });

  await s.kubectl(['delete', 'volumesnapshots', '--all']);
  const pods = await s.recordPods();
  await install(s, db({ image: 'postgres:17' }), upgrade(0));
  expect(await runsOf(pods, 'upgrade')).toBe(2);
  await deploy(s, db({ annotations }));
  await applyCleanly(s, '--allow', 'data-loss');
  expect((await s.get('PersistentVolumeClaim', 'data-db-0')).metadata.annotations).not.toHaveProperty(
    'receipts.gateplan/upgrade',
  );
});

test.concurrent('a restore forgets only the Jobs that ran after its snapshot, and takes back a growth', async ({
  s,
  expect,
}) => {
  await install(s, db({ replicas: 1, annotations: {} }));
  await install(s, db({ replicas: 1, annotations: {}, image: 'postgres:17' }), upgrade(0));
  await install(s, db({ replicas: 1, image: 'postgres:17', size: '20Gi' }), upgrade(0));
  const [snapshot] = await snapshotsIn(s);
  await deploy(
    s,
    db({ replicas: 1, image: 'postgres:17', annotations: restoring(snapshot.replace('data-db-0-', '')) }),
    upgrade(0),
  );
  await applyCleanly(s, '--allow', 'data-loss');
  const { metadata, status } = await s.get('PersistentVolumeClaim', 'data-db-0');
  expect([await origins(s), status.capacity.storage, metadata.annotations['receipts.gateplan/upgrade']]).toEqual([
    [snapshot],
    '10Gi',
    'v1 succeeded',
  ]);
  expect((await storedState(s)).receipts.upgrade).toBe('succeeded');
});

test.concurrent('a saved restore is stale once its snapshot is another of that name', async ({ s, expect }) => {
  const one = (options = {}) => db({ replicas: 1, ...options });
  await install(s, one());
  const snapshot = {
    apiVersion: 'snapshot.storage.k8s.io/v1',
    kind: 'VolumeSnapshot',
    metadata: { name: 'data-db-0-night' },
    spec: { source: { persistentVolumeClaimName: 'data-db-0' } },
  };
  const take = async () => {
    await s.kubectl(['delete', 'volumesnapshots', '--all']);
    await s.kubectl(['create', '-f', '-'], { input: JSON.stringify(snapshot) });
    await s.eventually(async () => (await s.api.list('VolumeSnapshot.snapshot.storage.k8s.io'))[0].status?.readyToUse);
  };
  await take();
  const file = await savePlan(
    s,
    { 'deploy/db.yaml': one({ annotations: restoring('night') }) },
    '--allow',
    'data-loss',
  );
  exited(0, await s.run(['verify', file]));
  await take();
  expect(await refused(s, 4, ['apply', file])).toContain('the snapshot that the plan showed');
});
