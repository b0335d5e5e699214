import { deploy, retention, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { movedFrom, volumesOf } from '../../helpers/moves.js';
import { applyUntil, exited, FOREVER, letGo, runsOf } from '../../helpers/recovery.js';
import {
  BOTH_KINDS,
  CONSENT,
  changePassword,
  install,
  listed,
  login,
  runningOn,
  SNAPSHOTS,
  server,
  snapshot,
  take,
} from '../../helpers/restore-points.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, deployment, job, merge, namespace, secret } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { storedState } from '../../lab/sweep-state.js';

const [FIRST, SECOND] = ['first-pa55word', 'second-pa55word'];
const PGDATA = (major: number) => [{ name: 'PGDATA', value: `/data/${major}` }];
const upgrade = (name: string, code: number) =>
  upgradeJob({
    claims: [`data-${name}-0`],
    annotations: { 'gateplan/while-stopped': `StatefulSet/${name}` },
    lab: { 'exit-code': code },
  });
const migration = (name: string) => job('migrate', { annotations: { 'gateplan/after': `StatefulSet/${name}` } });
const restore = async (s: Scenario, name: string) => exited(0, await snapshot(s, 'restore', name, ...CONSENT));
const status = (s: Scenario) => s.run(['status', ...s.target]);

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

test.concurrent('a restore that fails before the swap leaves the password as it is', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await install(s, server(), login(SECOND), changePassword());
  await s.api.patch('Pod', 'db-0', { metadata: { finalizers: ['lab.example/hold'] } });
  s.defer(() => s.api.patch('Pod', 'db-0', { metadata: { finalizers: null } }));
  const run = s.begin(['snapshot', 'restore', 'good', ...s.target, '--yes', ...CONSENT, '--format', 'json']);
  await run.waitFor(/"step-waiting".*"stop /);
  run.stop();
  exited(5, await run.finished);
  expect(atob((await s.get('Secret', 'login')).data.password)).toBe(SECOND);

  await s.api.patch('Pod', 'db-0', { metadata: { finalizers: null } });
  exited(0, await s.run(['apply', ...s.target, '--resume']));
  expect(await runningOn(s)).toMatchObject({ password: FIRST, from: 'data-db-0-good' });
});

test.concurrent('a restore ends a password change that failed', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await deploy(s, server(), login(SECOND), changePassword({ lab: { 'exit-code': 1 } }));
  exited(5, await s.apply());
  expect(exited(3, await snapshot(s, 'take', 'StatefulSet/db', '--as', 'bad'))).toContain('changed a password');
  await restore(s, 'good');
  expect((await runningOn(s)).password).toBe(FIRST);
  expect((await s.api.list('Secret')).map(({ metadata }) => metadata.name)).toEqual([
    expect.stringContaining('point-good'),
    'login',
  ]);
});

test.concurrent('a Secret that git does not have is put back by the command that the risk gives', async ({
  s,
  expect,
}) => {
  await s.api.create(login(FIRST));
  await install(s, server());
  await take(s, 'good');
  await s.api.patch('Secret', 'login', { stringData: { password: SECOND } });
  const output = exited(3, await snapshot(s, 'restore', 'good', ...CONSENT));
  const [read, write] = /kubectl get secret.*/.exec(output)[0].split(' | ');
  const words = (line: string) =>
    line
      .match(/(?:[^\s']|'[^']*')+/g)
      .slice(1)
      .map((word) => word.replaceAll("'", ''));
  const input = (await s.lab.kubectl(words(read))).stdout;
  s.write({ 'patch.json': input });
  exited(0, await s.lab.kubectl(words(write.replace('/dev/stdin', `${s.dir}/patch.json`))));
  await restore(s, 'good');
  expect((await runningOn(s)).password).toBe(FIRST);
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

test.concurrent('status names a migration that a restore has undone', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  await install(s, server(), login(FIRST), migration('db'));
  await restore(s, 'good');
  expect(exited(5, await status(s))).toMatch(/Job\/migrate.*\n.*is due again/);
});

test.concurrent('a password that is an ordinary word goes back only where it is a password', async ({ s, expect }) => {
  const client = (password: string) => ({
    user: 'postgres',
    password,
    url: `postgres://postgres:${encodeURIComponent(password)}@db/postgres`,
    jdbc: `jdbc:postgresql://db/postgres?user=postgres&password=${password}&ssl=true`,
  });
  await install(s, server(), login('o/d'), secret('client', client('o/d')));
  await take(s, 'good');
  await install(s, server(), login('postgres'), secret('client', client('postgres')), changePassword());
  await restore(s, 'good');
  const { data } = await s.get('Secret', 'client');
  expect(Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]))).toEqual(
    client('o/d'),
  );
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

test.concurrent('a point of a rename has the password of the same commit', async ({ s, expect }) => {
  const annotations = { 'gateplan/snapshot': 'true' };
  await install(s, server('db', { annotations }), login(FIRST));
  await install(
    s,
    server('pg', { annotations: { ...annotations, ...movedFrom('StatefulSet/db') } }),
    login(SECOND),
    changePassword(),
  );
  await restore(s, (await listed(s))[0].replace('restore-point ', ''));
  expect((await runningOn(s, 'pg-0')).password).toBe(SECOND);
});

test.concurrent('a move to another namespace names the points that it leaves', async ({ s, expect }) => {
  await install(s, server(), login(FIRST));
  await take(s, 'good');
  const elsewhere = s.unique('elsewhere');
  const moved = [server('db', { annotations: movedFrom(`${s.namespace}/StatefulSet/db`) }), login(FIRST)];
  await deploy(s, namespace(elsewhere), ...moved.map((one) => merge(one, { metadata: { namespace: elsewhere } })));
  expect(exited(0, await s.plan())).toMatch(/Left behind.*data-db-0-good.*can no longer be restored/);
});

test.concurrent('another system keeps the same password, and the plan names it', async ({ s, expect }) => {
  const others = (password: string) => [
    secret('smtp', { password }),
    secret('urls', {
      ours: `postgres://app:${password}@db/shop`,
      theirs: `postgres://app:${password}@other.example/db`,
    }),
  ];
  await install(s, server(), login(FIRST), ...others(FIRST));
  await take(s, 'good');
  await install(s, server(), login(SECOND), ...others(SECOND), changePassword());
  expect(await restore(s, 'good')).toMatch(/Secret\/smtp.* has a password that this Secret gives up/);
  const [smtp, { data }] = [await s.get('Secret', 'smtp'), await s.get('Secret', 'urls')];
  expect([smtp.data.password, data.ours, data.theirs].map((value) => atob(value).includes(FIRST))).toEqual([
    false,
    true,
    false,
  ]);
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
