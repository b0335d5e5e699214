import { deploy } from '../../helpers/databases.js';
import { movedFrom } from '../../helpers/moves.js';
import { exited } from '../../helpers/recovery.js';
import {
  CONSENT,
  changePassword,
  FIRST,
  install,
  listed,
  login,
  restore,
  runningOn,
  SECOND,
  server,
  snapshot,
  take,
} from '../../helpers/restore-points.js';
import { secret } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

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
