import { describe, expect } from 'vitest';
import { capacitiesOf, deploy, uidsOf } from '../../../helpers/databases.js';
import {
  budget,
  CHECK,
  ONE_BY_ONE,
  PRIMARY,
  replicated,
  SWITCHOVER,
  setSick,
  startStandIn,
  template,
} from '../../../helpers/members.js';
import { exited, savePlan } from '../../../helpers/recovery.js';
import { configMap, merge } from '../../../lab/manifests.js';
import { type Scenario, test } from '../../../lab/scenario.js';
import { storedState } from '../../../lab/sweep-state.js';

const JOBS = [CHECK, SWITCHOVER];
const PRIMARY_LAST = ['db-1 goes', 'check db-1', 'db-0 goes', 'check db-0', 'switch db-2', 'db-2 goes', 'check db-2'];

/** The primary is on the highest ordinal, which the controller would restart first. */
async function install(s: Scenario, ...objects: object[]) {
  const db = await startStandIn(s);
  await deploy(s, ...objects);
  exited(0, await s.apply());
  await s.eventually(async () => (await s.get('Pod', 'db-2')).metadata.labels.role);
  return db;
}

async function expectSettled(s: Scenario, strategy = 'RollingUpdate') {
  expect((await s.get('StatefulSet', 'db')).spec.updateStrategy.type).toBe(strategy);
  expect(await s.api.list('Job')).toEqual([]);
  const { holds, receipts } = await storedState(s);
  expect([holds, JSON.stringify(receipts).match(/member/)]).toEqual([[], null]);
  exited(0, await s.plan('--refresh', '--detailed-exitcode'));
  exited(0, await s.run(['status', ...s.target]));
}

describe('a roll', () => {
  test('takes the replicas first, checks each, and moves the primary before it goes', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS, budget(2));
    expect(await s.api.list('Job'), 'templates are not created').toEqual([]);
    await deploy(s, replicated({ version: 2 }), ...JOBS, budget(2));
    s.resetAudit();
    const output = exited(0, await s.apply());
    expect(output).toContain('the primary last: db-0 (replica, ready), db-1 (replica, ready)');
    expect(output).toMatch(/\(1 of 3\): db-1.*db-1 \(replica, new, ready\) and db-2 \(primary, old, ready\)/);
    expect(db).toMatchObject({ events: PRIMARY_LAST, mostDown: 1 });
    expect((await s.writes()).filter(({ resource, verb }) => resource === 'pods' && verb === 'delete')).toEqual([]);
    await expectSettled(s);
  });

  test('control: the controller restarts the primary first', async ({ s }) => {
    const db = await install(s, replicated({ annotations: {} }));
    await deploy(s, replicated({ version: 2, annotations: {} }));
    exited(0, await s.apply());
    expect(db.events.slice(0, 2)).toEqual(['db-2 goes', 'election']);
  });

  test('has one digest before and after a failover, and follows the new roles', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    const file = await savePlan(s, { 'deploy/db.yaml': [replicated({ version: 2 }), ...JOBS] });
    const digest = async () => JSON.parse((await s.plan('--format', 'json')).stdout).targets[0].digest;
    const before = await digest();
    await db.failOver('db-1');
    expect(await digest()).toBe(before);
    exited(0, await s.run(['apply', file, '--no-wait']));
    expect(db.events.filter((event) => !event.startsWith('check'))).toEqual([
      'db-2 goes',
      'db-0 goes',
      'switch db-1',
      'db-1 goes',
    ]);
  });

  test('needs no switchover once the role has passed to a new member', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    db.fails = (run) => run === 'check db-0' && !db.failOver('db-1');
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    exited(0, await s.apply());
    expect(db.events).toEqual(PRIMARY_LAST.filter((event) => event !== 'switch db-2'));
  });

  test('replaces the old pods of an OnDelete set, also where git has not changed', async ({ s }) => {
    const set = (options: object) =>
      replicated({ annotations: {}, ...options }, { updateStrategy: { type: 'OnDelete' } });
    const db = await install(s, set({}));
    await deploy(s, set({ version: 2 }));
    exited(0, await s.apply());
    expect(db.events).toEqual([]);
    await deploy(s, set({ version: 2, annotations: ONE_BY_ONE }));
    exited(0, await s.apply());
    expect(db.events.filter((event) => event !== 'election')).toEqual(['db-2 goes', 'db-1 goes', 'db-0 goes']);
    await expectSettled(s, 'OnDelete');
  });

  test('leaves the pods below a partition, until that is lowered', async ({ s }) => {
    const set = (version: number, partition: number) =>
      replicated({ version }, { updateStrategy: { rollingUpdate: { partition } } });
    const db = await install(s, set(1, 1), SWITCHOVER);
    await deploy(s, set(2, 1), SWITCHOVER);
    exited(0, await s.apply());
    expect(db.events).toEqual(['db-1 goes', 'switch db-2', 'db-2 goes']);
    db.reset();
    await deploy(s, set(2, 0), SWITCHOVER);
    exited(0, await s.apply());
    expect(db.events).toEqual(['switch db-0', 'db-0 goes']);
  });
});

describe('the same roll serves', () => {
  test('a changed configuration', async ({ s }) => {
    const set = replicated({
      annotations: { ...PRIMARY, 'gateplan/restart-on-change': 'true' },
      container: { envFrom: [{ configMapRef: { name: 'settings' } }] },
    });
    const db = await install(s, set, configMap('settings'), ...JOBS);
    await deploy(s, set, configMap('settings', { key: 'other' }), ...JOBS);
    exited(0, await s.apply());
    expect(db).toMatchObject({ events: PRIMARY_LAST, mostDown: 1 });
    await expectSettled(s);
  });

  test('an offline resize', async ({ s }) => {
    const set = (size: string) =>
      replicated({
        storage: { data: { size, storageClass: 'offline' } },
        annotations: { ...PRIMARY, 'gateplan/resize': 'offline' },
      });
    const db = await install(s, set('10Gi'), ...JOBS);
    await deploy(s, set('20Gi'), ...JOBS);
    exited(0, await s.apply());
    expect(db).toMatchObject({ events: PRIMARY_LAST, mostDown: 1 });
    expect(Object.values(await capacitiesOf(s))).toEqual(['20Gi', '20Gi', '20Gi']);
    await expectSettled(s);
  });

  test('an immutable field', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    await deploy(s, replicated({}, { serviceName: 'peers' }), ...JOBS);
    exited(0, await s.apply());
    expect(db).toMatchObject({ events: PRIMARY_LAST, mostDown: 1 });
    await expectSettled(s);
  });

  test.for(['OrderedReady', 'Parallel'])('an added claim template, under %s', async (podManagementPolicy, { s }) => {
    const db = await install(s, replicated({}, { podManagementPolicy }), ...JOBS);
    await db.failOver('db-0');
    const storage = { data: { size: '10Gi', storageClass: 'immediate' }, wal: '1Gi' };
    await deploy(s, replicated({ storage }, { podManagementPolicy }), ...JOBS);
    exited(0, await s.apply());
    expect(db.events).not.toContain('election');
    expect(db.events.filter((event) => event.endsWith('goes'))).toEqual(['db-0 goes', 'db-1 goes', 'db-2 goes']);
    await expectSettled(s);
  });

  test('a set in a later sync wave, whose check needs a new ConfigMap', async ({ s }) => {
    const annotations = { ...PRIMARY, 'argocd.argoproj.io/sync-wave': '1' };
    const db = await install(s, replicated({ annotations }));
    const check = template('check', 'member-check', undefined, {
      container: { envFrom: [{ configMapRef: { name: 'script' } }] },
    });
    await deploy(s, replicated({ version: 2, annotations }), check, SWITCHOVER);
    expect(exited(3, await s.plan())).toMatch(/\[missing-need\] \S*Job\/check/);
    await deploy(s, replicated({ version: 2, annotations }), check, SWITCHOVER, configMap('script'));
    exited(0, await s.apply());
    expect(db.events).toEqual(PRIMARY_LAST);
  });
});

describe('a roll stops', () => {
  const hasty = merge(CHECK, { metadata: { annotations: { 'gateplan/timeout': '2s' } } });
  async function failFirstCheck(s: Scenario) {
    const db = await install(s, replicated(), hasty, SWITCHOVER);
    db.fails = (run) => run === 'check db-1';
    await deploy(s, replicated({ version: 2 }), hasty, SWITCHOVER);
    const output = exited(5, await s.apply());
    expect(db.events.filter((event) => event !== 'check db-1')).toEqual(['db-1 goes']);
    db.fails = () => false;
    db.reset();
    return { db, output };
  }

  test('at a failed check, with its log, and checks that member again before the next goes', async ({ s }) => {
    const { db, output } = await failFirstCheck(s);
    expect(output).toContain('ran check db-1');
    expect(exited(5, await s.run(['status', ...s.target]))).toContain('a mix of old and new');
    let failures = 2;
    db.fails = () => failures-- > 0;
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    exited(0, await s.apply());
    expect(db.events).toEqual(['check db-1', 'check db-1', ...PRIMARY_LAST.slice(1)]);
    await expectSettled(s);
  });

  test('and the revert replaces only the member that has changed', async ({ s }) => {
    const { db } = await failFirstCheck(s);
    await deploy(s, replicated(), ...JOBS);
    exited(0, await s.apply());
    expect(db.events).toEqual(['db-1 goes', 'check db-1']);
    await expectSettled(s);
  });

  test('and the fix begins with that member, whatever the roles are by then', async ({ s }) => {
    const { db } = await failFirstCheck(s);
    await db.failOver('db-0');
    await deploy(s, replicated({ version: 3 }), ...JOBS);
    exited(0, await s.apply());
    expect(db.events.filter((event) => event.endsWith('goes'))).toEqual(['db-1 goes', 'db-2 goes', 'db-0 goes']);
  });

  test('and that member goes first even if it has become the primary', async ({ s }) => {
    const { db } = await failFirstCheck(s);
    await db.failOver('db-1');
    await deploy(s, replicated({ version: 3 }), ...JOBS);
    exited(0, await s.apply());
    expect(db.events.slice(0, 3)).toEqual(['switch db-1', 'db-1 goes', 'check db-1']);
    expect(db.events).not.toContain('election');
  });

  test('at a pod that cannot start, and the fix needs no consent', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    await deploy(s, replicated({ image: 'app:missing' }), ...JOBS);
    exited(5, await s.apply('--timeout', '3s'));
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    exited(0, await s.apply());
    expect(db).toMatchObject({ events: ['db-1 goes', ...PRIMARY_LAST], mostDown: 1 });
  });

  /** Applies until it says this, and then lets `mend` remove the cause. */
  async function expectWait(s: Scenario, sees: RegExp, mend: () => Promise<unknown>) {
    const run = s.begin(['apply', ...s.target, '--yes', '--format', 'json']);
    await run.waitFor(sees);
    await mend();
    exited(0, await run.finished);
  }

  test('while a disruption budget refuses', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    await s.api.create(budget(3));
    await s.eventually(async () => (await s.get('PodDisruptionBudget', 'db')).status.currentHealthy === 3);
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    await expectWait(s, /"sees":"The disruption budget db needs 3/, async () => {
      expect(db.events).toEqual([]);
      await s.api.patch('PodDisruptionBudget', 'db', { spec: { minAvailable: 2 } });
    });
    expect(db.events).toEqual(PRIMARY_LAST);
  });

  test.for([
    ['db-2', 'replica', /no member has the label role=primary/],
    ['db-0', 'primary', /db-0 and db-2 each have the label/],
  ] as const)('until exactly one primary is seen: %s as %s', async ([pod, role, sees], { s }) => {
    const db = await install(s, replicated(), ...JOBS);
    const label = (value: string) => s.api.patch('Pod', pod, { metadata: { labels: { role: value } } });
    await label(role);
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    expect(exited(0, await s.plan())).toContain('[no-single-primary]');
    await expectWait(s, sees, async () => {
      expect(db.events).toEqual([]);
      await label(role === 'primary' ? 'replica' : 'primary');
    });
  });

  test('until the label has moved, though the switchover Job has succeeded', async ({ s }) => {
    const idle = template('idle', 'switchover');
    const db = await install(s, replicated(), idle);
    await deploy(s, replicated({ version: 2 }), idle);
    await expectWait(s, /db-2 is still the primary/, () => db.failOver('db-0'));
    expect(db.events).toEqual(['db-1 goes', 'db-0 goes', 'idle db-2', 'db-2 goes']);
  });

  test('while a member that it has replaced is unready again', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    db.fails = (run) => run === 'check db-0' && !db.events.includes('sick');
    const applying = expectWait(s, /db-1 is not ready/, () => setSick(s, 'db-1', false, 3));
    await s.eventually(() => db.events.includes('check db-0'));
    await setSick(s, 'db-1', true, 2);
    db.events.push('sick');
    await applying;
    expect(db.events.slice(-3)).toEqual(PRIMARY_LAST.slice(-3));
  });
});

describe('degraded', () => {
  const plain = (version: number, spec = {}) =>
    replicated({ version, annotations: {} }, { podManagementPolicy: 'Parallel', ...spec });

  test('blocks the controller’s rollout; control: allowed, it takes the set down to one', async ({ s }) => {
    await install(s, plain(1));
    await setSick(s, 'db-0', true, 2);
    await deploy(
      s,
      merge(plain(2), { spec: { template: { metadata: { annotations: { 'lab/never-ready': 'true' } } } } }),
    );
    expect(exited(3, await s.apply())).toMatch(/Risk \[degraded\].*\n.*db-0 is not ready, so only 2 of its 3/);
    exited(0, await s.apply('--allow', 'degraded', '--no-wait'));
    await s.eventually(async () => (await s.get('StatefulSet', 'db')).status.readyReplicas === 1);
  });

  test('blocks a roll too. Allowed, the unready member goes first', async ({ s }) => {
    const db = await install(s, replicated(), ...JOBS);
    await setSick(s, 'db-0', true, 2);
    await deploy(s, replicated({ version: 2 }), ...JOBS);
    expect(exited(3, await s.apply())).toContain('[degraded]');
    exited(0, await s.apply('--allow', 'degraded'));
    expect(db.events.filter((event) => event.endsWith('goes'))).toEqual(['db-0 goes', 'db-1 goes', 'db-2 goes']);
  });

  test('is no risk where only the broken member is replaced, or nothing restarts', async ({ s }) => {
    await install(s, plain(1));
    await setSick(s, 'db-2', true, 2);
    const before = await uidsOf(s, 'Pod');
    await deploy(s, merge(plain(1), { metadata: { labels: { team: 'data' } } }));
    exited(0, await s.plan());
    await deploy(s, plain(2, { updateStrategy: { rollingUpdate: { partition: 2 } } }));
    exited(0, await s.apply());
    expect(await uidsOf(s, 'Pod')).toEqual({ ...before, 'db-2': expect.not.stringMatching(before['db-2']) });
  });
});
