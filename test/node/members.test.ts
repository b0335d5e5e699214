// A real etcd, and a real PostgreSQL under Patroni, as the recipes of docs/ describe them.
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { deploy } from '../helpers/databases.js';
import { exited } from '../helpers/recovery.js';
import { buildCli } from '../lab/build-cli.js';
import { onPath } from '../lab/conda.js';
import { merge, secret, service, statefulSet } from '../lab/manifests.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { createScenario, type Scenario } from '../lab/scenario.js';
import { type OwnedLab, startLab } from '../lab/start.js';
import { blocksOf } from '../manual/guides.js';
import { query } from './client.js';
import { NODE_ADDRESS } from './daemons.js';
import { exampleImages } from './example-images.js';
import { baseLayer, condaLayer, type Image, postgresLayer, postgresPath, REGISTRY, toolsLayer } from './images.js';
import { patroniPrefix } from './programs.js';
import { provisionFolders, startRealNode } from './real-node.js';
import {
  awaitLeader,
  NEW_TEMPLATE,
  PATIENCE,
  plain,
  recipe,
  startTraffic,
  watchMembers,
  withLocalImages,
  withSet,
} from './replicated.js';

const PASSWORD_JOB = withLocalImages(blocksOf('change-a-password#The edit')[0].text);

const inFullRun = test.runIf(IS_FULL_RUN);
let lab: OwnedLab;

async function images(): Promise<Image[]> {
  const { etcd } = lab.descriptor.programs;
  const curl = toolsLayer('curl', onPath('curl').slice(0, 1));
  const layers = [baseLayer(), curl, toolsLayer('etcd', [etcd, join(dirname(etcd), 'etcdctl')])];
  const always = [
    ...exampleImages(),
    { name: `${REGISTRY}/etcd:3.4.16`, layers, config: { Env: ['PATH=/etcd:/curl:/bin'] } },
  ];
  if (!IS_FULL_RUN) return always;
  const patroni = {
    name: `${REGISTRY}/patroni:4.1.6`,
    layers: [baseLayer(), curl, postgresLayer(17), condaLayer('patroni', patroniPrefix())],
    config: { Env: [`${postgresPath(17)}:/curl:${await patroniPrefix()}/bin`] },
  };
  return [...always, patroni];
}

beforeAll(async () => {
  lab = await startLab({ simulate: false, nodeAddress: NODE_ADDRESS, services: true });
  [lab.descriptor.cli] = await Promise.all([buildCli(lab.dir), startRealNode(lab, await images())]);
  await provisionFolders(lab);
  return lab.stop;
});

async function install(objects: object[], onTestFinished: (close: () => Promise<void>) => void): Promise<Scenario> {
  const s = await createScenario(lab);
  onTestFinished(s.close);
  await deploy(s, ...objects);
  exited(0, await s.apply());
  return s;
}

interface Engine {
  members: string[];
  role: string;
  write(s: Scenario, id: number): Promise<unknown>;
  stored(s: Scenario): Promise<number[]>;
  /** A number that every change of leader raises. */
  term(s: Scenario): Promise<number>;
}

/** Applies one commit while a client writes, and checks that no acknowledged write is lost. */
async function change(story: string, s: Scenario, engine: Engine, objects: object[]) {
  const traffic = startTraffic(s, (id) => engine.write(s, id));
  await traffic.writeMore();
  const [seen, before] = [await watchMembers(s, engine.members, engine.role), await engine.term(s)];
  await deploy(s, ...objects);
  exited(0, await s.apply());
  const { acknowledged, longestPause } = await traffic.stop();
  const stored = new Set(await engine.stored(s));
  expect(acknowledged.filter((id) => !stored.has(id))).toEqual([]);
  exited(0, await s.plan('--detailed-exitcode'));
  const result = { ...seen, terms: (await engine.term(s)) - before };
  console.log(`${story}: all ${acknowledged.length} acknowledged writes kept, longest pause ${longestPause}`, result);
  return result;
}

describe('etcd', () => {
  const RECIPE = recipe('etcd');
  const addresses = new WeakMap<Scenario, string>();

  async function call(s: Scenario, path: string, body: object, host?: string) {
    if (!addresses.has(s)) addresses.set(s, (await s.get('Service', 'etcd-client')).spec.clusterIP);
    const request = { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(host ? 10_000 : 1000) };
    const response = await fetch(`http://${host ?? addresses.get(s)}:2379/v3/${path}`, request);
    if (!response.ok) throw new Error(await response.text());
    return response.json() as any;
  }
  const askLeader = async (s: Scenario, path: string, body = {}) =>
    call(s, path, body, (await awaitLeader(s, 'leader')).status.podIP);
  const membersOf = async (s: Scenario) => (await askLeader(s, 'cluster/member/list')).members;

  const etcd: Engine = {
    members: ['etcd-0', 'etcd-1', 'etcd-2'],
    role: 'leader',
    write: (s, id) => call(s, 'kv/put', { key: btoa(`${id}`) }),
    stored: async (s) =>
      (await askLeader(s, 'kv/range', { key: btoa('0'), range_end: btoa(':') })).kvs.map(({ key }) =>
        Number(atob(key)),
      ),
    term: async (s) => Number((await askLeader(s, 'maintenance/status')).raftTerm),
  };

  async function lead(s: Scenario, name: string) {
    const { ID } = (await membersOf(s)).find((member) => member.name === name);
    await askLeader(s, 'maintenance/transfer-leadership', { targetID: ID });
    await awaitLeader(s, 'leader', name);
  }

  test('is rolled with one change of leader, on purpose', async ({ onTestFinished }) => {
    const s = await install(RECIPE, onTestFinished);
    await lead(s, 'etcd-2');
    expect(await change('etcd, rolled', s, etcd, withSet(RECIPE, NEW_TEMPLATE))).toEqual({
      leaders: ['etcd-2', 'etcd-0'],
      wentAsLeader: [],
      mostDown: 1,
      terms: 1,
    });
  });

  inFullRun(
    'control: a rolling update terminates the leader first, and elects more than once',
    async ({ onTestFinished }) => {
      const s = await install(plain(RECIPE), onTestFinished);
      await lead(s, 'etcd-2');
      const { wentAsLeader, terms } = await change('etcd, control', s, etcd, withSet(plain(RECIPE), NEW_TEMPLATE));
      expect(wentAsLeader[0]).toBe('etcd-2');
      expect(terms).toBeGreaterThan(1);
    },
  );

  inFullRun('goes from five members to three, and is rebuilt on another class', async ({ onTestFinished }) => {
    const s = await install(RECIPE, onTestFinished);
    await deploy(s, ...withSet(RECIPE, { spec: { replicas: 5 } }));
    exited(0, await s.apply());
    expect(await membersOf(s)).toHaveLength(5);
    await lead(s, 'etcd-4');
    expect(await change('etcd, five to three', s, etcd, RECIPE)).toMatchObject({
      wentAsLeader: [],
      mostDown: 0,
      terms: 1,
    });
    const before = await membersOf(s);
    expect(before.map(({ name }) => name).sort()).toEqual(etcd.members);

    const template = merge(RECIPE[0].spec.volumeClaimTemplates[0], { spec: { storageClassName: 'immediate' } });
    const rebuilt = {
      metadata: { annotations: { 'gateplan/move-data': 'rebuild' } },
      spec: { volumeClaimTemplates: [template] },
    };
    expect(await change('etcd, rebuilt', s, etcd, withSet(RECIPE, rebuilt))).toMatchObject({
      wentAsLeader: [],
      mostDown: 1,
      terms: 1,
    });
    expect((await membersOf(s)).filter(({ ID }) => !before.some((old) => old.ID === ID))).toHaveLength(3);
    for (const name of etcd.members)
      expect((await s.get('PersistentVolumeClaim', `data-${name}`)).spec.storageClassName).toBe('immediate');
    expect(await s.api.list('PersistentVolume', undefined, { labelSelector: 'moves.gateplan/kept-by' })).toHaveLength(
      3,
    );
  });
});

describe('Patroni', () => {
  const RECIPE = [
    ...recipe('patroni'),
    secret('pg', { password: 'only-an-example', 'replication-password': 'another-example' }),
  ];
  const ask = (s: Scenario, sql: string) =>
    query(s, { service: 'pg', secret: 'pg', user: 'postgres', connectSeconds: 2 }, sql);
  const patroni: Engine = {
    members: ['pg-0', 'pg-1', 'pg-2'],
    role: 'primary',
    write: (s, id) => ask(s, `INSERT INTO orders VALUES (${id})`),
    stored: async (s) => (await ask(s, 'SELECT id FROM orders')).map(Number),
    term: async (s) =>
      Number.parseInt((await ask(s, 'SELECT pg_walfile_name(pg_current_wal_lsn())'))[0].slice(0, 8), 16),
  };

  /** With the primary on the highest ordinal, and both replicas streaming. */
  async function prepare(s: Scenario) {
    await s.eventually(async () => {
      const { metadata, status } = await awaitLeader(s, 'primary');
      if (metadata.name === 'pg-2') return true;
      const body = JSON.stringify({ leader: metadata.name, candidate: 'pg-2' });
      await fetch(`http://${status.podIP}:8008/switchover`, { method: 'POST', body });
    }, PATIENCE);
    const streaming = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'";
    await s.eventually(async () => (await ask(s, streaming).catch(() => []))[0] === '2', PATIENCE);
    await s.eventually(async () => (await s.get('StatefulSet', 'pg')).status.readyReplicas === 3, PATIENCE);
    await ask(s, 'CREATE TABLE orders (id bigint PRIMARY KEY)');
  }

  inFullRun('is rolled with one change of primary, on purpose', async ({ onTestFinished }) => {
    const s = await install(RECIPE, onTestFinished);
    await prepare(s);
    expect(await change('Patroni, rolled', s, patroni, withSet(RECIPE, NEW_TEMPLATE))).toEqual({
      leaders: ['pg-2', expect.stringMatching(/pg-[01]/)],
      wentAsLeader: [],
      mostDown: 1,
      terms: 1,
    });
  });

  inFullRun(
    'control: a rolling update terminates the primary first, and fails over more than once',
    async ({ onTestFinished }) => {
      const s = await install(plain(RECIPE), onTestFinished);
      await prepare(s);
      const { wentAsLeader, terms } = await change(
        'Patroni, control',
        s,
        patroni,
        withSet(plain(RECIPE), NEW_TEMPLATE),
      );
      expect(wentAsLeader[0]).toBe('pg-2');
      expect(terms).toBeGreaterThan(1);
    },
  );
});

test('a real PostgreSQL’s password is rotated; control: without the Job, it keeps the old one', async ({
  onTestFinished,
}) => {
  const container = {
    env: [
      { name: 'PGDATA', value: '/data/pg' },
      { name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } },
    ],
    readinessProbe: { exec: { command: ['pg_isready', '--host=127.0.0.1'] }, periodSeconds: 1, timeoutSeconds: 5 },
  };
  const options = { image: `${REGISTRY}/postgres:16.10`, storage: { data: '1Gi' }, container };
  const objects = (password: string) => [
    statefulSet('db', options, { spec: { template: { spec: { securityContext: { runAsUser: 999 } } } } }),
    service('db', { spec: { clusterIP: 'None' } }),
    secret('db', { password }),
  ];
  const s = await install([...objects('first-password'), ...PASSWORD_JOB], onTestFinished);
  const logIn = () => query(s, { pod: 'db-0', secret: 'db', user: 'postgres' }, 'SELECT 1');

  await deploy(s, ...objects('just "a" \'second\' $one'), ...PASSWORD_JOB);
  exited(0, await s.apply());
  expect(await logIn()).toEqual(['1']);
  expect(await s.api.list('Secret')).toHaveLength(1);

  await deploy(s, ...objects('third-password'));
  exited(0, await s.apply('--allow', 'credentials'));
  await expect(logIn()).rejects.toThrow('password authentication failed');
});
