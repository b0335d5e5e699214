import { describe, expect } from 'vitest';
import { deploy, retention, uidsOf, upgradeJob } from '../../../helpers/databases.js';
import { CHECK, LEAVE, PRIMARY, replicated, SWITCHOVER, setSick, startStandIn } from '../../../helpers/members.js';
import { expectVolumes, volumesOf } from '../../../helpers/moves.js';
import { applyUntil, exited } from '../../../helpers/recovery.js';
import { type Scenario, test } from '../../../lab/scenario.js';

async function install(s: Scenario, ...objects: object[]) {
  const db = await startStandIn(s, 'db-0');
  await deploy(s, ...objects);
  exited(0, await s.apply());
  return db;
}

describe('before-scale-down', () => {
  const members = (replicas: number, options = {}, spec = {}) => [
    replicated({ replicas, ...options }, spec),
    LEAVE,
    SWITCHOVER,
  ];

  test('runs for each member while it is up, highest first, and then the rest roll', async ({ s }) => {
    const db = await install(s, ...members(4));
    await db.failOver('db-2');
    await deploy(s, ...members(2, { version: 2 }));
    const output = exited(0, await s.apply());
    expect(output).toContain('runs for db-3 and db-2, in turn');
    expect(db.events).toEqual([
      ...['leave db-3', 'db-3 goes', 'switch db-2', 'leave db-2', 'db-2 goes'],
      ...['db-1 goes', 'switch db-0', 'db-0 goes'],
    ]);
    exited(0, await s.plan('--refresh', '--detailed-exitcode'));
  });

  test('a scale-up onto a decommissioned claim is a risk, and onto a new claim it is none', async ({ s }) => {
    await install(s, ...members(4));
    await deploy(s, ...members(2));
    exited(0, await s.apply());
    await s.kubectl(['delete', 'pvc', 'data-db-2']);
    await deploy(s, replicated({ replicas: 3 }));
    exited(0, await s.apply());
    await deploy(s, replicated({ replicas: 4 }));
    expect(exited(3, await s.plan())).toMatch(/\[stranded-data\].*\n.*db-3 would run on data-db-3/);
    exited(0, await s.apply('--allow', 'stranded-data'));
    exited(0, await s.plan('--detailed-exitcode'));
  });

  test.for([{}, { storage: undefined }])(
    'a failed Job keeps its member, and blocks the revert: %o',
    async (options, { s }) => {
      const db = await install(s, ...members(3, options));
      db.fails = () => true;
      await deploy(s, ...members(2, options));
      expect(exited(5, await s.apply())).toContain('ran leave db-2');
      expect(db.events).toEqual(['leave db-2']);
      await deploy(s, ...members(3, options));
      expect(exited(3, await s.plan())).toContain('[stranded-data]');
      db.fails = () => false;
      await deploy(s, ...members(2, options));
      exited(0, await s.apply());
      expect(db.events).toEqual(['leave db-2', 'leave db-2', 'db-2 goes']);
    },
  );

  test('waits for the members that stay', async ({ s }) => {
    const db = await install(s, ...members(3));
    await setSick(s, 'db-1', true, 2);
    await deploy(s, ...members(2));
    await applyUntil(s, ['apply', ...s.target, '--yes'], /"sees":"db-1 is not ready/);
    expect(db.events).toEqual([]);
  });

  test('does not run for a stop, and comes before one', async ({ s }) => {
    const db = await install(s, ...members(3));
    await deploy(
      s,
      ...members(2, { version: 2 }),
      upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } }),
    );
    exited(0, await s.apply());
    await deploy(s, ...members(0, { version: 2 }));
    exited(0, await s.apply());
    expect(db.events[0]).toBe('leave db-2');
    expect(db.events.filter((event) => event.startsWith('leave'))).toHaveLength(1);
  });

  test('under whenScaled: Delete, needs consent and destroys only what was shown', async ({ s }) => {
    await install(s, ...members(3, {}, retention('Retain', 'Delete')));
    await deploy(s, ...members(2, {}, retention('Retain', 'Delete')));
    expect(exited(3, await s.plan())).toContain('[data-loss]');
    exited(0, await s.apply('--allow', 'data-loss'));
    await expectVolumes(s, 'Bound Delete data-db-0', 'Bound Delete data-db-1');
  });

  test('comes before a copy, which keeps the mark of the member that left', async ({ s }) => {
    const copied = { size: '5Gi', annotations: { ...PRIMARY, 'gateplan/move-data': 'copy' } };
    const db = await install(s, ...members(2));
    await deploy(s, ...members(1, copied));
    exited(0, await s.apply());
    expect(db.events.slice(0, 2)).toEqual(['leave db-1', 'db-1 goes']);
    exited(0, await s.plan('--detailed-exitcode'));
    await deploy(s, ...members(2, copied));
    expect(exited(3, await s.plan())).toMatch(/\[stranded-data\].*\n.*db-1 would run on data-db-1/);
  });
});

test('a member that joined during an unfinished apply is not destroyed unasked by the revert', async ({ s }) => {
  const set = (replicas: number, version: number) => [
    replicated({ replicas, version }, retention('Retain', 'Delete')),
    CHECK,
  ];
  const db = await install(s, ...set(2, 1));
  db.fails = () => true;
  await deploy(s, ...set(3, 2));
  await applyUntil(s, ['apply', ...s.target, '--yes'], /; it is run again/);
  db.fails = () => false;
  await deploy(s, ...set(2, 1));
  const output = exited(3, await s.plan());
  expect(output).toMatch(/\[data-loss\].*\n.*destroys PersistentVolumeClaim\/data-db-2/);
  expect(output).toContain('loses db-2');
  exited(0, await s.apply('--allow', 'data-loss'));
  await expectVolumes(s, 'Bound Delete data-db-0', 'Bound Delete data-db-1');
});

describe('move-data: rebuild', () => {
  const annotations = { ...PRIMARY, 'gateplan/move-data': 'rebuild' };
  const both = (size: string) => ({
    data: { size, storageClass: 'immediate' },
    wal: { size: '1Gi', storageClass: 'immediate' },
  });

  test('gives each member in turn all new claims, with no stop, and keeps every old volume', async ({ s }) => {
    const db = await install(s, replicated({ replicas: 2, storage: both('10Gi') }), CHECK, SWITCHOVER);
    const before = await uidsOf(s, 'PersistentVolumeClaim');
    await deploy(s, replicated({ replicas: 2, storage: both('5Gi'), annotations }), CHECK, SWITCHOVER);
    const output = exited(0, await s.apply());
    expect(output).not.toContain('DOWNTIME');
    expect(db).toMatchObject({
      mostDown: 1,
      events: ['db-1 goes', 'check db-1', 'switch db-0', 'db-0 goes', 'check db-0'],
    });
    await expectVolumes(
      s,
      ...Object.keys(before).flatMap((name) => [`Bound Delete ${name}`, `Released Retain ${name} kept`]),
    );
    expect((await s.get('PersistentVolumeClaim', 'data-db-0')).status.capacity.storage).toBe('5Gi');
    exited(0, await s.plan('--refresh', '--detailed-exitcode'));
  });

  test('a member that does not catch up leaves the others on their volumes', async ({ s }) => {
    const db = await install(s, replicated(), CHECK);
    const before = await volumesOf(s);
    db.fails = () => true;
    await deploy(s, replicated({ size: '5Gi', annotations }), CHECK);
    await applyUntil(s, ['apply', ...s.target, '--yes'], /"sees":"[^"]*it is run again/);
    expect(await volumesOf(s)).toEqual({ ...before, 'data-db-2': expect.not.stringMatching(before['data-db-2']) });
  });

  test.for([
    ['nothing says when it has caught up', { size: '5Gi' }, []],
    ['no second running member', { size: '5Gi', replicas: 1 }, [CHECK]],
    ['the storage class nowhere, which neither', { storageClass: 'nowhere' }, [CHECK]],
    ['also stops them all', { size: '5Gi' }, [CHECK, upgradeJob()]],
  ] as const)('is refused: %s', async ([message, options, jobs], { s }) => {
    await install(s, replicated({ replicas: 2 }));
    await deploy(s, replicated({ replicas: 2, annotations, ...options }), ...jobs);
    expect(exited(3, await s.plan()).replace(/\s+/g, ' ')).toContain(message);
  });
});

test.for([
  ['a before-scale-down Job', LEAVE],
  ['a stop', upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } })],
])('with %s, a claim that is left behind under a new whenDeleted: Retain has no owner', async ([, job], { s }) => {
  await install(s, replicated({ replicas: 2 }, retention('Delete', 'Delete')));
  const ownersOf = async () => (await s.get('PersistentVolumeClaim', 'data-db-1')).metadata.ownerReferences ?? [];
  await s.eventually(async () => (await ownersOf()).length > 0);
  await deploy(s, replicated({ replicas: 1 }, retention('Retain', 'Retain')), job as object);
  exited(0, await s.apply());
  expect(await ownersOf()).toEqual([]);
  exited(0, await s.plan('--detailed-exitcode'));
});
