import { expect } from 'vitest';
import { deploy } from '../../helpers/databases.js';
import { replicated } from '../../helpers/members.js';
import { exited } from '../../helpers/recovery.js';
import { type Scenario, test } from '../../lab/scenario.js';

const mongo = (tag: string, replicas = 2) => replicated({ image: `mongo:${tag}`, replicas, annotations: {} });
const records = async (s: Scenario) =>
  (await s.api.list('PersistentVolumeClaim')).map(({ metadata }) => metadata.annotations['versions.gateplan/last-ran']);

test('the claims know which version last ran on them, also once their set has gone', async ({ s }) => {
  for (const set of [mongo('6.0'), mongo('7.0', 1), mongo('8.0', 1)]) {
    await deploy(s, set);
    exited(0, await s.apply());
  }
  expect(await records(s)).toEqual(['v1 MongoDB 8.0', 'v1 MongoDB 6.0']);
  exited(0, await s.plan('--detailed-exitcode'));

  await deploy(s, mongo('8.0'));
  expect(exited(3, await s.plan())).toContain('takes over data-db-1 from version 6.0');

  await s.kubectl(['delete', 'statefulset', 'db']);
  await deploy(s, mongo('7.0', 1));
  expect(exited(3, await s.plan())).toContain('takes over data-db-0 from version 8.0');

  await deploy(s, mongo('8.0', 1));
  exited(0, await s.apply());
  await deploy(s, mongo('latest', 1));
  exited(3, await s.apply());
  exited(0, await s.apply('--allow', 'major-upgrade'));
  expect(await records(s)).toEqual([undefined, 'v1 MongoDB 6.0']);
});

test('a version that has not started is not recorded', async ({ s }) => {
  await deploy(s, mongo('6.0', 1));
  exited(0, await s.apply());
  await deploy(s, mongo('7.0-missing', 1));
  exited(5, await s.apply('--timeout', '2s'));
  expect(await records(s)).toEqual(['v1 MongoDB 6.0']);
});
