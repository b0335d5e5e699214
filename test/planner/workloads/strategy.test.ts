// Which operations a commit gets, in which order, and who can do them.

import { expect, test } from 'vitest';
import { hasWork } from '../../../src/plan/model.js';
import { operationsOf } from '../../../src/report/operations.js';
import { type Combination, situationOf } from '../../helpers/combinations.js';
import { comesAfter, findingsIn, planFrom, stepsIn } from '../../helpers/planning.js';
import { merge } from '../../lab/manifests.js';

const planOf = (combination: Combination) => planFrom(situationOf(combination));

const PULL = 'Try the new pods of db';
const SNAPSHOT = 'Snapshot the volumes of db';
const LEAVE = 'Scale db down, one member at a time';
const GROW = 'Grow the volumes of db';
const ROLL = 'Replace the members of db, one at a time';
const JOB = 'Run a Job on the data of db while it is stopped';
const COPY = 'Copy the data of db to new volumes';

test.for<[Combination, string[]]>([
  [{}, []],
  [{ image: true, createOnly: true }, []],
  [{ image: true }, ['Update db']],
  [{ image: true, snapshot: true }, [SNAPSHOT, 'Update db']],
  [{ image: true, roll: 'primary' }, [ROLL]],
  [{ size: true, offline: true }, [GROW, ROLL]],
  [{ size: true, image: true, roll: 'one-by-one' }, [GROW, ROLL]],
  [{ size: true, scale: 'decommission' }, [LEAVE, GROW, 'Update db']],
  [{ size: true, scale: 'decommission', image: true, job: true }, [PULL, LEAVE, GROW, JOB]],
  [{ move: 'copy' }, [PULL, COPY]],
  [{ move: 'copy', scale: 'decommission' }, [PULL, LEAVE, COPY]],
  [{ move: 'copy', job: true }, [PULL, `${COPY}, and run a Job on the data`]],
  [{ move: 'rebuild' }, ['Recreate db around its pods', 'Rebuild the members of db on new volumes, one at a time']],
  [{ held: true }, ['Start db again']],
])('%j is planned as %j', async ([combination, expected]) => {
  const { steps } = await planOf(combination);
  const titles = steps.flatMap(({ operation, bookkeeping }) => (operation && !bookkeeping ? operation : []));
  // An operation that was interleaved with another would be here twice.
  const runs = titles.filter((title, index) => title !== titles[index - 1]);
  expect(runs.map((title) => title.replace('shop/StatefulSet/', ''))).toEqual(expected);
});

test('a heading hides no roll behind a growth', async () => {
  const headings = operationsOf(await planOf({ size: true, image: true, roll: 'one-by-one' }), false);
  expect(headings.flatMap(({ title }) => title?.replace('shop/StatefulSet/', '') ?? [])).toEqual([GROW, ROLL]);
});

test.for([
  ['Delete', ['grow data-db-0', 'grow data-db-1']],
  ['Retain', ['grow data-db-0', 'grow data-db-1', 'grow data-db-2']],
])('under whenScaled: %s, only the claims that a scale-down leaves are grown', async ([whenScaled, grown]) => {
  const plan = await planOf({ size: true, scale: 'down', whenScaled } as Combination);
  expect(stepsIn(plan).filter((name) => name.startsWith('grow '))).toEqual(grown);
});

test('the copier of a member that has left is not placed beside its pod', async () => {
  const besideOf = async (scale: string) => {
    const { steps } = await planOf({ move: 'copy', scale });
    const checks = steps.filter(({ id }) => id.startsWith('check '));
    return checks.map(({ action }) => /pod-name":"(db-\d)/.exec(JSON.stringify(action))?.[1]);
  };
  expect(await besideOf('decommission')).toEqual(['db-0', 'db-1', undefined]);
  expect(await besideOf('down')).toEqual(['db-0', 'db-1', 'db-2']);
});

test('a restart for a changed config also remounts an offline resize, so each pod goes once', async () => {
  const plan = await planOf({ size: true, offline: true, restart: true });
  expect(stepsIn(plan).filter((name) => name.startsWith('evict'))).toEqual([]);
  expect(comesAfter(plan, 'restart db', 'sized db')).toBe(true);
  expect(comesAfter(plan, 'grown db', 'restart db')).toBe(true);
});

test.for<[Combination, boolean]>([
  [{ image: true }, false],
  [{ size: true }, true],
  [{ image: true, snapshot: true }, true],
  [{ image: true, roll: 'one-by-one' }, true],
])('beside Flux, %j pauses it: %s', async ([combination, pauses]) => {
  const plan = await planOf({ ...combination, flux: { deployBranch: 'deploy' } });
  expect(hasWork(plan)).toBe(true);
  expect(stepsIn(plan).includes('pause shop')).toBe(pauses);
});

test('beside Flux, an offline resize of PVCs that ask for their size already restarts their members', async () => {
  const situation = situationOf({ size: true, offline: true, flux: { deployBranch: 'deploy' } });
  const applied = [
    merge(situation.git[0], { metadata: { annotations: { 'gateplan/resize': null } } }),
    situation.applied[1],
  ];
  const waiting = {
    spec: { resources: { requests: { storage: '20Gi' } } },
    status: { phase: 'Bound', capacity: { storage: '10Gi' } },
  };
  const others = situation.others.map((one) => (one.kind === 'PersistentVolumeClaim' ? merge(one, waiting) : one));
  const plan = await planFrom({ ...situation, applied, others });
  expect(stepsIn(plan).filter((name) => name.startsWith('evict'))).toHaveLength(3);
});

test('no snapshot is passed over because the PVCs cannot be read', async () => {
  const plan = await planOf({ image: true, snapshot: true, unreadable: 'PersistentVolumeClaim' });
  expect(findingsIn(plan)).toContain('blocker unreadable db');
  expect(findingsIn(plan)).not.toContain('warning no-snapshot db');
});

test.for([undefined, 'one-by-one'])('a degraded set whose pods cannot be read is named (roll: %s)', async (roll) => {
  const situation = situationOf({ image: true, roll, unreadable: 'Pod' });
  const degraded = { ...situation, statuses: { db: { ...situation.statuses.db, readyReplicas: 2 } } };
  expect(findingsIn(await planFrom(degraded))).toContain('risk unexamined db');
  expect(findingsIn(await planFrom(situation))).toEqual([]);
});

test.for([
  ['Retain', 'Delete', 'left-behind'],
  ['Delete', 'Retain', 'left-behind'],
  ['Delete', 'Delete', 'destroyed'],
])('from whenScaled: %s to %s, the claim of a member that leaves first is %s', async ([from, to, expected]) => {
  const [before, after] = [from, to].map((whenScaled) =>
    situationOf({ scale: 'decommission', size: true, whenScaled }),
  );
  const plan = await planFrom({ ...after, applied: before.applied });
  expect(plan.data.find(({ object }) => object.name === 'data-db-2').fate).toBe(expected);
  expect(stepsIn(plan).includes('grow data-db-2')).toBe(expected !== 'destroyed');
});

test.for([
  ['decommission', ['data-db-2']],
  ['down', []],
])('after a scale-down by %s, the copies that are marked as decommissioned are %j', async ([scale, expected]) => {
  const { steps } = await planOf({ move: 'copy', scale } as Combination);
  const marked = steps.filter(
    ({ id, action }) => id.startsWith('claim ') && /decommissioned/.test(JSON.stringify(action)),
  );
  expect(marked.map(({ object }) => object.name)).toEqual(expected);
});

test('a claim that has several fates shows them all', async () => {
  const { data } = await planOf({ move: 'copy', job: true, scale: 'down' });
  expect(data.find(({ object }) => object.name === 'data-db-2').message).toMatch(
    /scaled down; it is also upgraded by Job.*; it also moves by a copy/,
  );
});

test('a set that an unfinished apply has deleted still gets its restart', async () => {
  const plan = await planFrom({ ...situationOf({ restart: true, held: true }), orphaned: ['db'] });
  expect(stepsIn(plan)).toEqual(expect.arrayContaining(['recreate db', 'restart db']));
});
