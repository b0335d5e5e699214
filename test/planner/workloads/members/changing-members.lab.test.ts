// Members that leave or are rebuilt, with a second feature in the commit, or with the cluster changing.

import {
  CHECK,
  eventsOfRebuild,
  install,
  onPods,
  PRIMARY,
  promote,
  quorum,
  REBUILD,
  replicasOf,
  template,
  withLog,
} from '../../../helpers/changing-world.js';
import { annotateClaim, database, deploy, uidsOf } from '../../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../../helpers/expectations.js';
import { COPY, configure } from '../../../helpers/moves.js';
import { exited, savePlan } from '../../../helpers/recovery.js';
import { after, before, refuse, startFaultProxy } from '../../../lab/fault-proxy.js';
import { configMap, merge } from '../../../lab/manifests.js';
import { test } from '../../../lab/scenario.js';

test.concurrent('others start in order, and a first member that waits names the way out', async ({ s, expect }) => {
  await install(s, quorum('app:1'));
  await s.api.create(configMap('joined'));
  const copied = quorum('app:1', { storageClass: 'fixed', annotations: COPY });
  await deploy(s, copied);
  expect(exited(5, await s.apply('--timeout', '10s'))).toContain('podManagementPolicy: Parallel');
  expect(Object.keys(await uidsOf(s, 'Pod'))).toEqual(['db-0']);
  await install(s, merge(copied, { spec: { podManagementPolicy: 'Parallel' } }));
});

test.concurrent('the undo of a copy does not start a member that has left', async ({ s, expect }) => {
  const leave = template('leave', 'before-scale-down');
  configure(s, { copyImage: 'fails-copy' });
  await install(s, database({ replicas: 2 }), leave);
  await deploy(s, database({ replicas: 1, storageClass: 'fixed', annotations: COPY }), leave);
  exited(5, await s.apply());
  expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(1);
  configure(s, {});
  await s.commit();
  await applyCleanly(s);
});

test.concurrent('a member that does not come back from 0 leaves without its Job only with consent', async ({
  s,
  expect,
}) => {
  const leave = template('leave', 'before-scale-down');
  for (const replicas of [3, 2, 0]) await install(s, database({ replicas }), leave);
  await deploy(s, database({ replicas: 1 }), leave);
  expect(exited(3, await s.plan())).toMatch(/Risk \[data-loss].*\s+db-1 would leave without Job\/leave/);
  await install(s, database({ replicas: 2 }), leave);
});

test.concurrent('the revert of a rebuild whose check has failed applies', async ({ s, expect }) => {
  const check = template('check', 'member-check');
  await install(s, database({ replicas: 2 }), check);
  const failing = template('check', 'member-check', { 'exit-code': 1 }, { 'gateplan/timeout': '1s' });
  await deploy(s, database({ replicas: 2, storageClass: 'fixed', annotations: REBUILD }), failing);
  expect(exited(5, await s.apply())).toContain('A revert rolls from here');
  await deploy(s, database({ replicas: 2 }), check);
  expect(findingsOf(await planOf(s))).toContain('warning claims-differ StatefulSet/db');
  await applyCleanly(s);
});

test.concurrent('a member that restarts between the deletes of its PVCs gives up both again', async ({ s, expect }) => {
  const set = (storageClass: string, annotations = {}) => [
    withLog(storageClass, { replicas: 2, annotations }),
    template('check', 'member-check'),
  ];
  await install(s, ...set('immediate'));
  const file = await savePlan(s, { 'deploy/db.yaml': set('fixed', REBUILD) });
  const proxy = await startFaultProxy(s);
  proxy.on({ method: 'DELETE', name: 'wal-db-1', dryRun: false }, refuse(403));
  exited(5, await s.run(['apply', file], { kubeconfig: proxy.kubeconfig }));
  const old = await uidsOf(s, 'PersistentVolumeClaim');
  await s.api.delete('Pod', 'db-1');
  const isMixed = async () =>
    ![undefined, old['data-db-1']].includes((await uidsOf(s, 'PersistentVolumeClaim'))['data-db-1']);
  await s.eventually(async () => (await isMixed()) && (await replicasOf(s)) === 2);
  const mixed = await uidsOf(s, 'PersistentVolumeClaim');

  expect(exited(5, await s.run(['apply', file]))).toContain('beside an old one');
  await applyCleanly(s);
  const now = Object.values(await uidsOf(s, 'PersistentVolumeClaim'));
  expect(now.filter((uid) => Object.values(mixed).includes(uid))).toEqual([]);
});

test.concurrent('a rollback that takes members away with their Job needs consent', async ({ s, expect }) => {
  await install(s, database({ replicas: 2 }));
  await install(s, database({ replicas: 3 }), template('leave', 'before-scale-down'));
  expect(exited(3, await s.run(['rollback', ...s.target, '--yes']))).toContain('db-2 would leave without a');
  await install(s, database({ replicas: 3 }));
  await install(s, database({ replicas: 2 }));
});

test.concurrent('status is not healthy while a member runs that has left', async ({ s, expect }) => {
  await install(s, database({ replicas: 2 }), template('leave', 'before-scale-down'));
  exited(0, await s.run(['status', ...s.target]));
  await annotateClaim(s, 'data-db-1', { 'members.gateplan/decommissioned': 'started' });
  const { code, stdout } = await s.run(['status', ...s.target]);
  expect([code === 0, stdout]).toEqual([false, expect.stringContaining('[stranded-data]')]);
});

test.concurrent('a restore onto fewer members than its data had says so', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  const leave = template('leave', 'before-scale-down');
  await install(s, database({ replicas: 2 }), leave);
  exited(0, await s.run(['snapshot', 'take', 'StatefulSet/db', '--as', 'monday', '--yes', ...s.target]));
  await install(s, database({ replicas: 1 }), leave);
  await deploy(s, database({ replicas: 1, annotations: { 'gateplan/restore-from': 'monday' } }), leave);
  expect(exited(3, await s.plan())).toContain('db-1 would leave without Job/leave');
});

test.concurrent('a member that has given up its PVC is finished first, also as the primary', async ({ s, expect }) => {
  await install(s, database({ replicas: 2, annotations: PRIMARY }), CHECK);
  await promote(s, 'db-0');
  await deploy(s, database({ replicas: 2, storageClass: 'fixed', annotations: { ...PRIMARY, ...REBUILD } }), CHECK);
  const proxy = await startFaultProxy(s);
  proxy.on(
    { method: 'DELETE', name: 'data-db-1', dryRun: false },
    after(() => promote(s, 'db-1')),
  );
  expect(exited(5, await s.apply('--timeout', '4s', '--kubeconfig', proxy.kubeconfig))).toContain(
    'db-1 is still the primary',
  );

  s.resetAudit();
  const failover = await startFaultProxy(s);
  failover.on(
    { method: 'PATCH', name: 'check-run', dryRun: false },
    before(() => promote(s, 'db-1')),
    { times: 1 },
  );
  await applyCleanly(s, '--kubeconfig', failover.kubeconfig);
  expect(await eventsOfRebuild(s)).toEqual(['check', 'data-db-0', 'check']);
});

test.concurrent('no PVC is given up while a budget would keep its pod', async ({ s, expect }) => {
  const spec = { maxUnavailable: 0, selector: { matchLabels: { app: 'db' } } };
  const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'none' }, spec };
  await install(s, database({ replicas: 2 }), CHECK, budget);
  await deploy(s, database({ replicas: 2, storageClass: 'fixed', annotations: REBUILD }), CHECK, budget);
  expect(exited(5, await s.apply('--timeout', '4s'))).toContain('a disruption budget');
  expect(await eventsOfRebuild(s)).toEqual([]);
  await install(s, database({ replicas: 2 }), CHECK, budget);
});

test.concurrent('a member that joins in a rebuild is checked before another is emptied', async ({ s, expect }) => {
  await install(s, database({ replicas: 2 }), CHECK);
  await install(s, database({ replicas: 3, storageClass: 'fixed', annotations: REBUILD }), CHECK);
  expect(await eventsOfRebuild(s)).toEqual(['check', 'data-db-1', 'check', 'data-db-0', 'check']);
});

test.concurrent.for([
  ['reverted', { storageClass: 'immediate' }],
  ['corrected', { storageClass: 'fixed', annotations: REBUILD }],
] as const)('a rebuild onto a class that makes no volume can be %s', async ([, options], { s, expect }) => {
  const name = s.unique('none');
  await s.api.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'example.com/none',
  });
  const set = (more = {}) => database({ replicas: 2, ...more }, onPods({ terminationGracePeriodSeconds: 1 }));
  await install(s, set(), CHECK);
  await deploy(s, set({ storageClass: name, annotations: REBUILD }), CHECK);
  exited(5, await s.apply('--timeout', '5s'));
  await install(s, set(options), CHECK);
  const classes = (await s.api.list('PersistentVolumeClaim')).map(({ spec }) => spec.storageClassName);
  expect(classes).toEqual([options.storageClass, options.storageClass]);
});

test.concurrent('a member whose Job has failed does not leave by way of 0', async ({ s, expect }) => {
  const leave = template('leave', 'before-scale-down', { 'exit-code': 1 });
  await install(s, database({ replicas: 2 }), leave);
  await deploy(s, database({ replicas: 1 }), leave);
  exited(5, await s.apply());
  await install(s, database({ replicas: 0 }), leave);
  await deploy(s, database({ replicas: 1 }), leave);
  expect(exited(3, await s.plan())).toContain('db-1 would leave without Job/leave');
});

test.concurrent('a member that becomes the primary as it leaves steps down first', async ({ s, expect }) => {
  const jobs = [template('leave', 'before-scale-down'), template('switch', 'switchover')];
  await install(s, database({ replicas: 2, annotations: PRIMARY }), ...jobs);
  await promote(s, 'db-0');
  await deploy(s, database({ replicas: 1, annotations: PRIMARY }), ...jobs);
  const proxy = await startFaultProxy(s);
  proxy.on(
    { method: 'PATCH', name: 'leave-run', dryRun: false },
    before(() => promote(s, 'db-1')),
  );
  proxy.on(
    { method: 'PATCH', name: 'switch-run', dryRun: false },
    before(() => promote(s, 'db-0')),
  );
  await applyCleanly(s, '--kubeconfig', proxy.kubeconfig);
  expect((await s.get('Pod', 'db-0')).metadata.labels.role).toBe('primary');
});

test.concurrent('a member that comes back beside a copy is consented to once', async ({ s, expect }) => {
  const leave = template('leave', 'before-scale-down');
  for (const replicas of [2, 1]) await install(s, database({ replicas }), leave);
  await deploy(s, database({ replicas: 2, storageClass: 'fixed', annotations: COPY }), leave);
  await applyCleanly(s, '--allow', 'stranded-data');
  expect(findingsOf(await planOf(s))).toEqual([]);
});
