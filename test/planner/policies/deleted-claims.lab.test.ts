// Someone deletes a claim or a volume that is in use. It hangs in Terminating, and its data can still be saved.
import { annotateClaim, deploy, retention, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { ONE_BY_ONE } from '../../helpers/members.js';
import { COPY, expectVolumes, followAdvice, movedFrom, store, volumesOf } from '../../helpers/moves.js';
import { exited, refused, savePlan } from '../../helpers/recovery.js';
import { before, kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, configMap, deployment, job } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const MINOR = { image: 'postgres:16.1' };
const BOUND = ['Bound Delete data-db-0', 'Bound Delete data-db-1'];
const deleteClaim = (s: Scenario) => s.api.delete('PersistentVolumeClaim', 'data-db-0');
const status = (s: Scenario) => s.run(['status', ...s.target]);

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
  return volumesOf(s);
}

/** Does this once, just before the first such write of an apply. */
async function applyDisturbed(s: Scenario, match, disturb: () => Promise<unknown>) {
  const proxy = await startFaultProxy(s);
  let done: Promise<unknown> | undefined;
  proxy.on(
    match,
    before(() => (done ??= disturb())),
  );
  return s.run(['apply', ...s.target, '--yes'], proxy);
}

test.concurrent('control: with consent, a new image destroys the volume of a deleted PVC', async ({ s, expect }) => {
  const volumes = await install(s, store());
  await deleteClaim(s);
  await deploy(s, store('db', MINOR));
  expect((await planOf(s)).targets[0].data).toMatchObject([{ fate: 'destroyed', object: { name: 'data-db-0' } }]);
  await applyCleanly(s, '--allow', 'data-loss');
  await s.eventually(async () => !(await s.get('PersistentVolume', volumes['data-db-0'])));
});

test.concurrent('status and plan name it, and their commands save its data', async ({ s, expect }) => {
  const volumes = await install(s, store());
  await deleteClaim(s);
  await deploy(s, store(), configMap('unrelated'));
  expect(findingsOf(await planOf(s))).toEqual(['warning terminating StatefulSet/db']);
  await applyCleanly(s);
  expect(exited(5, await status(s)).match(/\[terminating\]/g)).toHaveLength(1);

  await deploy(s, store('db', MINOR));
  expect(exited(5, await status(s))).toContain('[terminating]');
  expect(findingsOf(await planOf(s))).toEqual(['risk data-loss StatefulSet/db']);
  await followAdvice(s, exited(3, await s.plan()));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(volumes);
  exited(0, await status(s));
});

test.concurrent('a PVC that is deleted after the review makes the plan stale', async ({ s, expect }) => {
  await install(s, store());
  const file = await savePlan(s, { 'deploy/db.yaml': store('db', MINOR) });
  await deleteClaim(s);
  expect(await refused(s, 4, ['apply', file])).toContain('data-db-0 is being deleted');
});

test.concurrent('a roll does not evict a member whose PVC is deleted meanwhile', async ({ s, expect }) => {
  const volumes = await install(s, store('db', { annotations: ONE_BY_ONE }));
  await deploy(s, store('db', { ...MINOR, annotations: ONE_BY_ONE }));
  const result = await applyDisturbed(s, { write: true, resource: 'pods', name: 'db-1' }, () => deleteClaim(s));
  expect(exited(5, result)).toContain('data-db-0 is being deleted, and would go with db-0');
  expect(await volumesOf(s)).toEqual(volumes);
  expect(findingsOf(await planOf(s))).toContain('risk data-loss StatefulSet/db');
});

test.concurrent('a rollout that loses a PVC is no success', async ({ s, expect }) => {
  await install(s, store());
  await deploy(s, store('db', MINOR));
  const result = await applyDisturbed(s, { write: true, resource: 'statefulsets' }, () => deleteClaim(s));
  expect(exited(5, result)).toMatch(/data-db-0 (is being|has been) deleted/);
});

test.concurrent.for([
  ['before the stop', '"precopy"'],
  ['while it is stopped', '"copy"'],
])('a PVC that is deleted during its copy, %s, is never replaced by an empty one', async ([, phase], { s, expect }) => {
  const volumes = await install(s, store());
  await deploy(s, store('db', { size: '5Gi', annotations: COPY }));
  const isCopier = ({ write, resource, name, body }) =>
    write && resource === 'jobs' && name.includes('data-db-0') && String(body).includes(phase);
  expect((await applyDisturbed(s, isCopier, () => deleteClaim(s))).code).toBeGreaterThan(3);
  expect([volumes['data-db-0'], undefined]).toContain((await volumesOf(s))['data-db-0']);

  await followAdvice(s, exited(3, await s.plan()));
  await s.eventually(async () => (await s.get('PersistentVolumeClaim', 'data-db-0')).status.phase === 'Bound');
  expect((await volumesOf(s))['data-db-0']).toBe(volumes['data-db-0']);
  await applyCleanly(s);
  await expectVolumes(s, ...BOUND, 'Released Retain data-db-0 kept', 'Released Retain data-db-1 kept');
});

test.concurrent('a workload whose PVC went while it was stopped starts only with consent', async ({ s, expect }) => {
  await install(s, store('db', { replicas: 1 }));
  await deploy(s, store('db', { replicas: 1, ...MINOR }), upgradeJob());
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, resource: 'jobs', name: 'upgrade' },
    kill('before', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], proxy);
  await run.finished;
  exited(0, await s.run(['unlock', ...s.target]));
  await s.kubectl(['delete', 'pvc', 'data-db-0']);
  await expectVolumes(s);

  await refused(s, 4, ['apply', ...s.target, '--resume']);
  await deploy(s, store('db', { replicas: 1 }));
  expect(findingsOf(await planOf(s))).toContain('risk data-loss StatefulSet/db');
});

test.concurrent('a volume that is being deleted is a fault, and no move releases it', async ({ s, expect }) => {
  const volumes = await install(s, store());
  await s.api.delete('PersistentVolume', volumes['data-db-0']);
  expect(exited(5, await status(s))).toContain(`[terminating] PersistentVolume/${volumes['data-db-0']}`);
  await deploy(s, store('pg', { annotations: movedFrom('StatefulSet/db') }));
  expect(findingsOf(await planOf(s))).toContain('blocker terminating StatefulSet/pg');
});

test.concurrent('a deleted PVC that only a finished Job keeps is a fault, and goes only with consent', async ({
  s,
  expect,
}) => {
  const retaining = (replicas: number) => store('db', { replicas }, { spec: retention('Retain', 'Retain') });
  const volumes = await install(s, retaining(2));
  await install(s, retaining(1), job('dump', { claims: ['data-db-1'] }));
  await s.api.delete('PersistentVolumeClaim', 'data-db-1');
  expect(exited(5, await status(s))).not.toContain('claims-unused');
  await deploy(s, retaining(1), job('dump', { claims: ['data-db-1'] }, { spec: { ttlSecondsAfterFinished: 0 } }));
  expect(findingsOf(await planOf(s))).toEqual(['risk data-loss StatefulSet/db']);
  await deploy(s, retaining(1));
  expect(findingsOf(await planOf(s))).toEqual(['risk data-loss StatefulSet/db']);
  await followAdvice(s, exited(3, await s.plan()));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(volumes);
});

test.concurrent('the commands that save a PVC stop every user, and keep its records', async ({ s, expect }) => {
  const users = ['db', 'backup'].map((name) => deployment(name, { claims: ['books'] }));
  const volumes = await install(
    s,
    claim('books', { storageClass: 'standard' }),
    ...users,
    job('dump', { claims: ['books'] }),
  );
  const records = { 'receipts.gateplan/upgrade': 'v1 succeeded' };
  await annotateClaim(s, 'books', records);
  await s.api.delete('PersistentVolumeClaim', 'books');
  await followAdvice(s, exited(3, await s.plan()));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(volumes);
  expect((await s.get('PersistentVolumeClaim', 'books')).metadata.annotations).toMatchObject(records);
});

test.concurrent.for(['follows the advice', 'consents to an empty start'])(
  'a copy whose source is lost in the swap is kept, for a user who %s',
  async (way, { s, expect }) => {
    const volumes = await install(s, store('db', { replicas: 1 }));
    await deploy(s, store('db', { replicas: 1, size: '5Gi', annotations: COPY }));
    const proxy = await startFaultProxy(s);
    proxy.on(
      { write: true, method: 'DELETE', name: 'data-db-0' },
      kill('after', () => run.child),
    );
    const run = s.start(['apply', ...s.target, '--yes'], proxy);
    await run.finished;
    exited(0, await s.run(['unlock', ...s.target]));
    await s.kubectl(['delete', 'pv', volumes['data-db-0']]);
    const [copy] = Object.values(await volumesOf(s));

    if (way === 'follows the advice') await followAdvice(s, exited(3, await s.plan()));
    await applyCleanly(s, ...(way === 'follows the advice' ? [] : ['--allow', 'data-loss']));
    const { spec } = await s.get('PersistentVolume', copy);
    expect([spec.claimRef.name === 'data-db-0', spec.persistentVolumeReclaimPolicy]).toEqual(
      way === 'follows the advice' ? [true, 'Delete'] : [false, 'Retain'],
    );
  },
);

const reclaim = (s: Scenario, volume: string, persistentVolumeReclaimPolicy: string) =>
  s.kubectl(['patch', 'pv', volume, '-p', JSON.stringify({ spec: { persistentVolumeReclaimPolicy } })]);

test.concurrent('the commands save every deleted PVC of a workload, run from top to bottom', async ({ s, expect }) => {
  const volumes = await install(s, store());
  await s.kubectl(['delete', 'pvc', '--all', '--wait=false']);
  await followAdvice(s, exited(5, await status(s)));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(volumes);
});

test.concurrent('a workload whose rescue is half done starts only with consent', async ({ s, expect }) => {
  const volumes = await install(s, store('db', { replicas: 1 }));
  await deleteClaim(s);
  await followAdvice(s, exited(5, await status(s)).split(/(?<=--timeout=1h)/)[0]);
  expect(findingsOf(await planOf(s))).toContain('risk stranded-data StatefulSet/db');
  await followAdvice(s, exited(3, await s.plan()));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(volumes);
});

test.concurrent('a plan that leaves a deleted PVC’s data behind is stale once its volume leaves Retain', async ({
  s,
  expect,
}) => {
  const { 'data-db-0': volume } = await install(s, store('db', { replicas: 1 }));
  await deleteClaim(s);
  await reclaim(s, volume, 'Retain');
  const file = await savePlan(
    s,
    { 'deploy/db.yaml': store('db', { replicas: 1, ...MINOR }) },
    '--allow',
    'stranded-data',
  );
  await reclaim(s, volume, 'Delete');
  expect(await refused(s, 4, ['apply', file])).toContain('no longer at Retain');
});

test.concurrent('git sets the volume of a deleted PVC back to Delete only with consent', async ({ s, expect }) => {
  const name = `${s.namespace}-disk`;
  const spec = { capacity: { storage: '10Gi' }, accessModes: ['ReadWriteOnce'], storageClassName: name };
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: { ...spec, persistentVolumeReclaimPolicy: 'Delete', hostPath: { path: `/disks/${name}` } },
  };
  await install(s, volume, store('db', { replicas: 1, storageClass: name }));
  await deleteClaim(s);
  await reclaim(s, name, 'Retain');
  expect(findingsOf(await planOf(s))).toContain(`risk data-loss PersistentVolume/${name}`);
  await deploy(s, volume, store('db', { replicas: 1, storageClass: name, ...MINOR }));
  expect((await planOf(s)).targets[0].data.map(({ fate }) => fate)).not.toContain('left-behind');
});

test.concurrent('status does not advise destroying a kept volume whose successor is being deleted', async ({
  s,
  expect,
}) => {
  await install(s, store('db', { replicas: 1 }));
  await install(s, store('db', { replicas: 1, size: '5Gi', annotations: COPY }));
  expect(exited(0, await status(s))).toContain('To destroy it');
  await deleteClaim(s);
  expect(exited(5, await status(s))).not.toContain('To destroy it');
});
