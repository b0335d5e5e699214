import { deploy, retention } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { movedFrom, volumesOf } from '../../helpers/moves.js';
import { exited, runsOf } from '../../helpers/recovery.js';
import {
  BOTH_KINDS,
  CONSENT,
  changePassword,
  FIRST,
  install,
  listed,
  login,
  migration,
  PGDATA,
  restore,
  runningOn,
  SECOND,
  SNAPSHOTS,
  server,
  snapshot,
  status,
  take,
  upgrade,
} from '../../helpers/restore-points.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, deployment, merge, namespace, secret } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

test.concurrent.for(BOTH_KINDS)(
  'one command goes back past a migration, a new password, a rename and a failed upgrade, with %s',
  async ([, storageClass], { s, expect }) => {
    const pods = await s.recordPods();
    const old = { storageClass, env: PGDATA(16) };
    await install(s, server('db', old), login(FIRST), secret('client', { url: `postgres://app:${FIRST}@db/shop` }));
    await take(s, 'good');
    const rest = [login(SECOND), secret('client', { url: `postgres://app:${SECOND}@db/shop` }), changePassword()];
    await install(s, server('db', old), ...rest, migration('db'));
    const renamed = { ...old, annotations: movedFrom('StatefulSet/db') };
    await install(s, server('pg', renamed), ...rest, migration('pg'));
    const next = server('pg', { ...renamed, image: 'postgres:17', env: PGDATA(17), args: ['-c', 'summarize_wal=on'] });
    await deploy(s, next, ...rest, migration('pg'), upgrade('pg', 1));
    exited(5, await s.apply());

    await deploy(s, server('pg', renamed), ...rest, migration('pg'));
    expect(exited(3, await s.plan())).toContain(
      `gateplan snapshot restore good ${s.target.join(' ')} --allow data-loss`,
    );
    expect(exited(3, await snapshot(s, 'restore', 'good'))).toContain('Risk [data-loss]');
    expect(await restore(s, 'good')).not.toMatch(new RegExp(`${FIRST}|${btoa(FIRST)}`));

    expect(await runningOn(s, 'pg-0')).toEqual({
      image: 'postgres:16',
      password: FIRST,
      from: expect.stringContaining('good'),
    });
    const [{ env, args }] = (await s.get('Pod', 'pg-0')).spec.containers;
    expect([env.at(-1).value, args]).toEqual(['/data/16', undefined]);
    expect(atob((await s.get('Secret', 'client')).data.url)).toContain(FIRST);
    expect(await listed(s)).toEqual(['kept-volume', 'restore-point good']);
    expect(exited(5, await status(s))).toMatch(
      /Secret\/login.*\n.*differs from git[\s\S]*back to the restore point good/,
    );
    expect([await runsOf(pods, 'migrate'), await runsOf(pods, 'set-password')]).toEqual([1, 1]);

    await install(s, next, ...rest, migration('pg'), upgrade('pg', 0));
    expect(await Promise.all(['migrate', 'set-password', 'upgrade'].map((one) => runsOf(pods, one)))).toEqual([
      2, 2, 2,
    ]);
    exited(0, await status(s));
  },
);

test.concurrent('the command restores each time, and leaves a finished restore-from finished', async ({
  s,
  expect,
}) => {
  await install(s, server('db', { storageClass: 'plain' }), login(FIRST));
  await take(s, 'one');
  await take(s, 'two');
  await deploy(
    s,
    server('db', { storageClass: 'plain', annotations: { 'gateplan/restore-from': 'one' } }),
    login(FIRST),
  );
  await applyCleanly(s, ...CONSENT);
  expect((await runningOn(s)).from).toContain('copy-one-');
  const volumes = [];
  for (const name of ['two', 'two']) volumes.push((await restore(s, name)) && (await volumesOf(s))['data-db-0']);
  expect([new Set(volumes).size, (await runningOn(s)).from]).toEqual([2, expect.stringContaining('copy-two-')]);
  expect(findingsOf(await planOf(s))).toEqual(['note restored StatefulSet/db']);
  expect(
    (await s.get('PersistentVolumeClaim', 'data-db-0')).metadata.annotations['snapshots.gateplan/restored-from'],
  ).toBe('one');
});

test.concurrent('members that have joined since are stopped, and keep their claims', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'alone');
  await install(s, server('db', { replicas: 2 }), login(FIRST));
  const before = await volumesOf(s);
  expect(await restore(s, 'alone')).toContain('No pod uses data-db-1');
  expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(1);
  expect((await volumesOf(s))['data-db-1']).toBe(before['data-db-1']);
});

test.concurrent('a restore point outlives its target, and is restored onto a new install', async ({ s, expect }) => {
  const wiki = [claim('pages'), deployment('wiki', { claims: ['pages'], lab: { history: true } })];
  await install(s, ...wiki);
  await take(s, 'good', 'deployment/wiki');
  const removal = exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty', ...CONSENT]));
  expect(removal).toMatch(/Left behind.*Secret\/gateplan-point-good[\s\S]*Left behind.*pages-good/);
  expect(exited(1, await snapshot(s, 'restore', 'good', ...CONSENT))).toContain('apply it first');
  await applyCleanly(s);
  await restore(s, 'good');
  const { metadata } = await s.get('PersistentVolume', (await volumesOf(s)).pages);
  expect(metadata.annotations['lab/from-snapshot']).toBe('pages-good');
  exited(0, await status(s));
});

test.concurrent('a restore reads the commit that was applied, and not what git has gained', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await s.commit({ 'deploy/db.yaml': 'kind: [' });
  await take(s, 'later');
  await restore(s, 'good');
  expect((await runningOn(s)).from).toBe('data-db-0-good');
});

test.concurrent('the point of a renamed workload is not that of a new one with its old name', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await install(s, server('pg', { annotations: movedFrom('StatefulSet/db') }), login(FIRST));
  await install(s, server('pg'), server(), login(FIRST));
  await restore(s, 'good');
  expect([(await runningOn(s, 'pg-0')).from, (await runningOn(s)).from]).toEqual(['data-db-0-good', undefined]);
});

test.concurrent('snapshots of one name that another tool took of two workloads need --only', async ({ s, expect }) => {
  await install(s, server(), server('other'), login(FIRST));
  for (const name of ['data-db-0', 'data-other-0']) {
    const spec = { source: { persistentVolumeClaimName: name } };
    await s.api.create({
      apiVersion: 'snapshot.storage.k8s.io/v1',
      kind: 'VolumeSnapshot',
      metadata: { name: `${name}-night` },
      spec,
    });
  }
  await s.eventually(async () => (await s.api.list(SNAPSHOTS)).every((one) => one.status?.readyToUse));
  for (const verb of ['restore', 'discard'])
    expect(exited(1, await snapshot(s, verb, 'night', ...CONSENT))).toContain('--only');
  exited(0, await snapshot(s, 'restore', 'night', '--only', 'StatefulSet/other', ...CONSENT));
  expect([(await runningOn(s, 'other-0')).from, (await runningOn(s)).from]).toEqual(['data-other-0-night', undefined]);
  exited(0, await snapshot(s, 'discard', 'night', '--only', 'StatefulSet/other'));
  expect((await s.api.list(SNAPSHOTS)).map(({ metadata }) => metadata.name)).toEqual(['data-db-0-night']);
});

test.concurrent('no member starts on later data than the others, whoever has scaled it', async ({ s, expect }) => {
  await install(s, merge(server(), { spec: { replicas: null } }), login(FIRST));
  await take(s, 'alone');
  await s.kubectl(['scale', 'statefulset/db', '--replicas=2']);
  await s.eventually(
    async () => (await volumesOf(s))['data-db-1'] && (await s.get('StatefulSet', 'db')).status.readyReplicas === 2,
  );
  expect(exited(3, await snapshot(s, 'restore', 'alone', ...CONSENT))).toContain('would start on data-db-1');
});

test.concurrent('a volume that was added since is left out by the commit that the finding names', async ({
  s,
  expect,
}) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  const storage = { data: { size: '10Gi', storageClass: 'immediate' }, wal: { storageClass: 'immediate' } };
  await install(s, server('db', { storage }), login(FIRST));
  const ref = /--ref \w+/.exec(exited(3, await snapshot(s, 'restore', 'good', ...CONSENT)))[0].split(' ');
  const goBack = () =>
    snapshot(s, 'restore', 'good', ...CONSENT, ...ref, '--allow', 'replace', '--allow', 'stranded-data');
  expect(exited(3, await goBack())).toContain('First apply whenDeleted: Retain');
  await install(s, merge(server('db', { storage }), { spec: retention('Retain', 'Retain') }), login(FIRST));
  exited(0, await goBack());
  expect((await runningOn(s)).from).toBe('data-db-0-good');
});

test.concurrent('after a restore that was cut short with the database down, git is not applied before it is finished', async ({
  s,
  expect,
}) => {
  const slow = server('db', { lab: { history: true, 'start-ms': 20 } });
  await install(s, slow, login(FIRST));
  await take(s, 'good');
  await install(
    s,
    slow,
    login(SECOND),
    changePassword({
      annotations: { 'gateplan/on-change': 'Secret/login' },
      container: { envFrom: [{ secretRef: { name: 'login' } }] },
    }),
  );
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, resource: 'persistentvolumes' }, async (request, forward) =>
    String(request.body).includes('kept-by":"') ? kill('before', () => run.child)(request, forward) : forward(),
  );
  const run = s.start(['snapshot', 'restore', 'good', ...s.target, '--yes', ...CONSENT], {
    kubeconfig: proxy.kubeconfig,
  });
  await run.finished;
  exited(0, await s.run(['unlock', ...s.target]));
  expect(exited(5, await status(s))).toContain('gateplan snapshot restore good');
  expect(exited(3, await s.plan())).toMatch(/The Job cannot reach.*\n.*Finish it:\n *gateplan snapshot restore good/);
  await restore(s, 'good');
  await applyCleanly(s);
});

test.concurrent('a move to another namespace names the points that it leaves', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  const elsewhere = s.unique('elsewhere');
  const moved = [server('db', { annotations: movedFrom(`${s.namespace}/StatefulSet/db`) }), login(FIRST)];
  await deploy(s, namespace(elsewhere), ...moved.map((one) => merge(one, { metadata: { namespace: elsewhere } })));
  expect(exited(0, await s.plan())).toMatch(/Left behind.*data-db-0-good.*can no longer be restored/);
});

test.concurrent('a restore brings in nothing that --only has left out, and guesses no working tree', async ({
  s,
  expect,
}) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await deploy(s, server('db', { replicas: 0 }), login(FIRST), deployment('web'));
  exited(0, await s.apply('--only', 'Deployment/web'));
  await restore(s, 'good');
  expect((await runningOn(s)).from).toBe('data-db-0-good');
  exited(0, await s.apply('--worktree', ...CONSENT));
  expect(exited(1, await snapshot(s, 'restore', 'good', ...CONSENT))).toContain('Add --worktree');
});

test.concurrent('a restore keeps what --only has applied to a Deployment with data', async ({ s, expect }) => {
  const onClaim = (revision) => {
    const db = deployment('db');
    const pod = db.spec.template.spec;
    pod.volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    pod.containers[0].volumeMounts = [{ name: 'data', mountPath: '/data' }];
    return { ...db, spec: { ...db.spec, replicas: 1, strategy: { type: 'Recreate' }, revisionHistoryLimit: revision } };
  };
  await install(s, onClaim(3), claim('data', { storageClass: 'immediate' }));
  await take(s, 'good', 'Deployment/db');
  await deploy(s, onClaim(5), claim('data', { storageClass: 'immediate' }));
  exited(0, await s.apply('--only', 'Deployment/db'));
  await restore(s, 'good');
  expect((await s.get('Deployment', 'db')).spec.revisionHistoryLimit).toBe(5);
});

test.concurrent('a restore says that no password goes back if its Secret has been emptied', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  const { metadata } = (await s.api.list('Secret')).find((one) => one.metadata.name.startsWith('gateplan-point-'));
  await s.api.patch('Secret', metadata.name, { data: null });
  expect(exited(0, await snapshot(s, 'restore', 'good', ...CONSENT))).toContain('no Secret with its settings');
});
