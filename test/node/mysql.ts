// A real MySQL through all that its data's record is for, on either driver. Its images are stand-ins with the real programs.
import { join } from 'node:path';
import { expect } from 'vitest';
import { deploy } from '../helpers/databases.js';
import { movedFrom } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import { CONSENT, snapshot, take } from '../helpers/restore-points.js';
import type { Scenario } from '../lab/create-scenario.js';
import { job, secret, service, statefulSet } from '../lab/manifests.js';
import { startProcess } from '../lab/process.js';
import { baseLayer, condaLayer, type Image, REGISTRY } from './images.js';
import { MYSQL_VERSIONS, mysqlPrefix } from './programs.js';

const [OLD, NEW] = MYSQL_VERSIONS;
const [FIRST, SECOND] = ['first-example', 'second-example'];

// MySQL 8.4 upgrades the data as it starts, and then refuses the probe's user, whose plugin it no longer loads.
const ENTRY_POINT = `
set -- --user=root --datadir=/data/mysql --innodb-redo-log-capacity=16M --skip-log-bin --performance-schema=OFF --skip-name-resolve
if [ ! -d /data/mysql/mysql ]; then
  echo "CREATE USER root@'%' IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';
    GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
    CREATE USER probe IDENTIFIED WITH mysql_native_password BY 'probe';
    CREATE DATABASE shop;" >/tmp/first.sql
  mysqld "$@" --initialize-insecure --init-file=/tmp/first.sql
fi
exec mysqld "$@"`;

export async function mysqlImages(): Promise<Image[]> {
  const images = MYSQL_VERSIONS.map(async (version) => ({
    name: `${REGISTRY}/mysql:${version}`,
    layers: [baseLayer(), condaLayer(`mysql-${version}`, mysqlPrefix(version))],
    config: { Env: [`PATH=${await mysqlPrefix(version)}/bin:/bin`], Cmd: ['sh', '-ec', ENTRY_POINT] },
  }));
  return Promise.all(images);
}

const fromSecret = (name: string) => [{ name, valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
const client = (name: string, annotations: Record<string, string>, script: string) =>
  job(
    name,
    {
      image: `${REGISTRY}/mysql:${OLD}`,
      annotations,
      container: { env: fromSecret('MYSQL_PWD'), command: ['sh', '-ec', script] },
    },
    { spec: { backoffLimit: 0 } },
  );
/** A Service takes a moment to lead to a new pod. */
const CONNECT = 'for _ in $(seq 30); do mysql -h db -u probe -pprobe -e "DO 1" && break; sleep 1; done';
const SET_PASSWORD = `${CONNECT}
echo "ALTER USER root@'%' IDENTIFIED BY '$(cat /gateplan/new/password)'" | MYSQL_PWD=$(cat /gateplan/old/password) mysql -h db -u root`;
const MIGRATE = `${CONNECT}
mysql -h db -u root shop -e 'ALTER TABLE orders ADD COLUMN paid int; UPDATE orders SET paid = 1'`;

function manifestsOf(
  storageClass: string,
  { name = 'db', version = OLD as string, password = FIRST, migrates = false },
) {
  const probe = ['mysql', '-h', '127.0.0.1', '-u', 'probe', '-pprobe', '-e', 'DO 1'];
  const container = {
    env: fromSecret('MYSQL_ROOT_PASSWORD'),
    readinessProbe: { exec: { command: probe }, periodSeconds: 1, timeoutSeconds: 5 },
  };
  const annotations = name === 'db' ? undefined : movedFrom('StatefulSet/db');
  const storage = { data: { size: '1Gi', storageClass } };
  return [
    statefulSet(name, { image: `${REGISTRY}/mysql:${version}`, storage, container, annotations }),
    service('db', { spec: { selector: { app: name }, ports: [{ port: 3306 }] } }),
    secret('login', { password }),
    client('set-password', { 'gateplan/on-change': 'Secret/login' }, SET_PASSWORD),
    ...(migrates ? [client('migrate', { 'gateplan/after': `StatefulSet/${name}` }, MIGRATE)] : []),
  ];
}

/** Restore point, migration, new password, rename, failed upgrade, and one command back. */
export async function goBackOnMysql(s: Scenario, storageClass: string, madeOf: 'snapshots' | 'copies'): Promise<void> {
  const apply = async (code: number, options: object) => {
    await deploy(s, ...manifestsOf(storageClass, options));
    return exited(code, await s.apply('--timeout', code === 5 ? '30s' : '90s'));
  };
  const ask = async (pod: string, password: string, sql: string) => {
    const args = [
      '--no-defaults',
      '-h',
      (await s.get('Pod', pod)).status.podIP,
      '-u',
      'root',
      '-NB',
      'shop',
      '-e',
      sql,
    ];
    const env = { MYSQL_PWD: password };
    const { stdout, stderr } = await startProcess(join(await mysqlPrefix(NEW), 'bin/mysql'), args, { env }).finished;
    return (stdout + stderr).trim().replace(/\s+/g, ' ');
  };
  await apply(0, {});
  expect(await ask('db-0', FIRST, 'CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2)')).toBe(
    '',
  );
  await take(s, 'good');
  expect(exited(0, await snapshot(s, 'list'))).toMatch(new RegExp(`good +${madeOf} .*mysql:${OLD}`));

  await apply(0, { migrates: true });
  await apply(0, { migrates: true, password: SECOND });
  const latest = { migrates: true, password: SECOND, name: 'mysql' };
  await apply(0, latest);
  expect(await ask('mysql-0', SECOND, 'INSERT INTO orders VALUES (3, 0); SELECT * FROM orders')).toBe('1 1 2 1 3 0');
  await apply(5, { ...latest, version: NEW });
  await s.eventually(async () => (await ask('mysql-0', SECOND, 'SELECT VERSION()')) === NEW, { timeoutMs: 300_000 });
  expect(await apply(3, latest)).toContain('gateplan snapshot restore good');

  exited(0, await snapshot(s, 'restore', 'good', ...CONSENT));
  expect(await ask('mysql-0', FIRST, 'SELECT VERSION(); SELECT * FROM orders')).toBe(`${OLD} 1 2`);
  expect(await ask('mysql-0', SECOND, 'DO 1')).toContain('Access denied');
  expect(exited(5, await s.run(['status', ...s.target]))).toContain('back to the restore point good');

  // A second run of this migration would fail.
  await apply(0, latest);
  exited(0, await s.plan('--detailed-exitcode'));
  expect(await ask('mysql-0', SECOND, 'SELECT * FROM orders')).toBe('1 1 2 1');
}
