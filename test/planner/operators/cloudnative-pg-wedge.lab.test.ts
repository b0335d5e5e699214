// Against a stand-in for the operator, and its real CRDs where GATEPLAN_TEST_DATA has them.

import { deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { postgres, startOperator } from '../../helpers/postgres-clusters.js';
import { CLUSTER } from '../../lab/operators/cloudnative-pg.js';
import { test } from '../../lab/scenario.js';

async function wedged(s, spec = {}) {
  await startOperator(s, { wedge: true });
  await deploy(s, postgres(16, spec));
  await s.apply('--no-wait');
  await s.eventually(async () => (await s.get(CLUSTER, 'pg')).status.instances === 1);
}

test.concurrent('the control: a plain apply succeeds, and deleting the claim makes it worse', async ({ s, expect }) => {
  await startOperator(s, { wedge: true });
  await deploy(s, postgres(16));
  expect(await s.kubectl(['apply', '-f', 'deploy'])).toMatchObject({ code: 0 });
  await s.eventually(async () => (await s.get(CLUSTER, 'pg')).status.instances === 1);
  expect([await s.api.list('Job'), await s.api.list('Pod')]).toEqual([[], []]);

  await s.api.delete('PersistentVolumeClaim', 'pg-1');
  await s.eventually(async () => /unrecoverable/.test((await s.get(CLUSTER, 'pg')).status.phase));
});

test.concurrent('the wedge is named long before the timeout, by apply, plan and status, and then repaired', async ({
  s,
  expect,
}) => {
  await startOperator(s, { wedge: true });
  await deploy(s, postgres(16));
  const [apply, plan, status] = [
    await s.apply('--timeout', '2h'),
    await s.plan(),
    await s.run(['status', ...s.target]),
  ];
  expect([apply.code, plan.code, status.code]).toEqual([5, 3, 5]);
  for (const { stdout } of [apply, plan, status]) {
    for (const words of ['bootstrap is wedged', 'the PVC pg-1', 'conflicting status write', '1.28.4, 1.29.2 or 1.30.0'])
      expect(stdout).toContain(words);
  }

  await applyCleanly(s, '--allow', 'repair');
  expect((await s.get(CLUSTER, 'pg')).status).toMatchObject({ currentPrimary: 'pg-1', readyInstances: 1 });
});

test.concurrent('a bound claim needs consent to data loss as well', async ({ s, expect }) => {
  await wedged(s, { storage: { storageClass: 'immediate' } });
  await s.eventually(async () => (await s.get('PersistentVolumeClaim', 'pg-1')).status.phase === 'Bound');
  expect(await s.apply('--allow', 'repair')).toMatchObject({ code: 3, stdout: expect.stringContaining('[data-loss]') });
});

test.concurrent.for([
  ['its status', (s) => s.api.patchStatus(CLUSTER, 'pg', { systemID: '7312' })],
  [
    'a PVC',
    (s) =>
      s.api.patch('PersistentVolumeClaim', 'pg-1', { metadata: { labels: { 'cnpg.io/instanceRole': 'primary' } } }),
  ],
])('a cluster that once had a primary, as %s shows, is never repaired', async ([, mark], { s, expect }) => {
  await wedged(s);
  await mark(s);
  const plan = await planOf(s, '--allow', 'repair', '--allow', 'data-loss');
  expect(findingsOf(plan)).toContain('warning wedged Cluster/pg');
  expect(plan.targets[0].steps.filter(({ action }) => action)).toEqual([]);
});

test.concurrent('a repair deletes nothing if the cluster has come to life since the plan', async ({ s, expect }) => {
  await wedged(s);
  await s.plan('--allow', 'repair', '--out', 'plan.json');
  await s.api.patchStatus(CLUSTER, 'pg', { systemID: '7312' });
  const claims = await uidsOf(s, 'PersistentVolumeClaim');
  expect(await s.run(['apply', 'plan.json'])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('come to life'),
  });
  expect(await uidsOf(s, 'PersistentVolumeClaim')).toEqual(claims);
  expect((await s.get(CLUSTER, 'pg')).metadata.deletionTimestamp).toBeUndefined();
});
