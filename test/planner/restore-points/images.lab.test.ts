import { deploy, retention } from '../../helpers/databases.js';
import { applyUntil, exited } from '../../helpers/recovery.js';
import {
  CONSENT,
  FIRST,
  install,
  login,
  restore,
  runningOn,
  server,
  snapshot,
  take,
  upgrade,
} from '../../helpers/restore-points.js';
import { claim, deployment, merge } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

test.concurrent('a point that is taken of a removed database knows its version by the record', async ({
  s,
  expect,
}) => {
  const annotations = { 'gateplan/snapshot': 'true' };
  const keeping = (image: string) =>
    merge(server('db', { annotations, image }), { spec: retention('Retain', 'Retain') });
  await install(s, keeping('postgres:16'), login(FIRST));
  const first = await s.git(['rev-parse', 'HEAD']);
  exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));
  await deploy(s, keeping('postgres:17'), login(FIRST), upgrade('db', 1));
  exited(5, await s.apply());
  expect(exited(3, await snapshot(s, 'restore', 'before-upgrade', ...CONSENT))).toContain('[major-upgrade]');
  // No hold shows that the Job's second try may use the point of its first.
  await install(s, keeping('postgres:17'), login(FIRST), upgrade('db', 0));

  expect(exited(3, await snapshot(s, 'restore', 'before-upgrade', ...CONSENT))).toContain(
    'has PostgreSQL 16 with --ref',
  );
  exited(0, await snapshot(s, 'restore', 'before-upgrade', ...CONSENT, '--ref', first));
  expect(await runningOn(s)).toMatchObject({ image: 'postgres:16', from: 'data-db-0-before-upgrade' });
});

test.concurrent('a workload that shares a PVC keeps its own container', async ({ s, expect }) => {
  const user = (name: string, image: string, mount: object) =>
    deployment(
      name,
      { image, claims: ['books'], container: { volumeMounts: [{ name: 'books', ...mount }] } },
      { spec: { strategy: { type: 'Recreate' } } },
    );
  const reader = user('reader', 'backup:1', { mountPath: '/src', readOnly: true });
  await install(s, claim('books'), user('db', 'postgres:16', { mountPath: '/data' }), reader);
  await take(s, 'good', 'Deployment/db');
  await install(s, claim('books'), user('db', 'postgres:16.1', { mountPath: '/data' }), reader);
  await restore(s, 'good');
  const containers = (await s.api.list('Deployment')).map(({ spec }) => spec.template.spec.containers[0]);
  expect(containers).toMatchObject([{ image: 'postgres:16' }, reader.spec.template.spec.containers[0]]);
});

test.concurrent('a point between two upgrade Jobs is neither advised nor taken for the old version’s', async ({
  s,
  expect,
}) => {
  const annotations = { 'gateplan/snapshot': 'true' };
  const second = merge(upgrade('db', 1), {
    metadata: { name: 'second', annotations: { 'gateplan/after': 'Job/upgrade' } },
  });
  await install(s, server('db', { annotations }), login(FIRST));
  await deploy(s, server('db', { annotations, image: 'postgres:18' }), login(FIRST), upgrade('db', 0), second);
  expect(exited(5, await s.apply())).not.toContain('restore before-second');
  await deploy(s, server('db', { annotations }), login(FIRST));
  expect(exited(3, await s.plan())).toContain('gateplan snapshot restore before-upgrade');
  expect(exited(3, await snapshot(s, 'restore', 'before-second', ...CONSENT))).toContain('between two Jobs');
  await restore(s, 'before-upgrade');
});

test.concurrent('a point that is taken during a rollout that never became ready has no image', async ({
  s,
  expect,
}) => {
  await install(s, server(), login(FIRST));
  await deploy(s, server('db', { image: 'postgres:16.1-missing' }), login(FIRST));
  await applyUntil(s, ['apply', ...s.target, '--yes'], /ImagePull/);
  await take(s, 'meanwhile');
  await install(s, server(), login(FIRST));
  await restore(s, 'meanwhile');
  expect(await runningOn(s)).toMatchObject({ image: 'postgres:16', from: 'data-db-0-meanwhile' });
});

test.concurrent('a point has no image that its pods are yet to get', async ({ s, expect }) => {
  const onDelete = (image: string) =>
    merge(server('db', { image }), { spec: { updateStrategy: { type: 'OnDelete' } } });
  await install(s, onDelete('postgres:16'), login(FIRST));
  await install(s, onDelete('postgres:16.1-crash'), login(FIRST));
  await take(s, 'good');
  exited(0, await snapshot(s, 'restore', 'good', ...CONSENT, '--ref', 'HEAD~1'));
  expect((await runningOn(s)).image).toBe('postgres:16');
});

test.concurrent('an upgrader that came with the new image, and a folder in args, go back too', async ({
  s,
  expect,
}) => {
  const upgrader = { name: 'upgrade', image: 'upgrader:17', volumeMounts: [{ name: 'data', mountPath: '/data' }] };
  const podOf = async () => (await s.get('Pod', 'db-0')).spec;
  await install(s, server('db', { args: ['-D', '/data/old'] }), login(FIRST));
  await take(s, 'good');
  await install(s, server('db', { args: ['-D', '/data/new'] }), login(FIRST));
  await restore(s, 'good');
  expect((await podOf()).containers[0].args).toEqual(['-D', '/data/old']);
  await install(
    s,
    merge(server('db', { image: 'postgres:16.1' }), { spec: { template: { spec: { initContainers: [upgrader] } } } }),
    login(FIRST),
  );
  await restore(s, 'good');
  expect((await podOf()).initContainers).toBeUndefined();
});
