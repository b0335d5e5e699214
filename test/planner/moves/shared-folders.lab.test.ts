// A driver may name a folder after its claim, so two volumes can be the same data.
import { deploy } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { CHECK, replicated, startStandIn } from '../../helpers/members.js';
import {
  COPY,
  configure,
  expectVolumes,
  followAdvice,
  movedFrom,
  store,
  volumeStates,
  volumesOf,
  wipedVolumes,
} from '../../helpers/moves.js';
import { exited, refused, savePlan } from '../../helpers/recovery.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, configMap } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { PROVISIONER } from '../../lab/simulation/storage.js';

const sized = (size: string, storageClass = 'folders') =>
  store('db', { replicas: 1, size, storageClass, annotations: COPY });
const status = async (s: Scenario) => exited(0, await s.run(['status', ...s.target]));
const withoutIds = async (s: Scenario) => (await volumeStates(s)).map((state) => state.replace(/-[0-9a-f]{8}$/, ''));

/** Every claim of this class gets the same folder. */
async function oneFolderClass(s: Scenario): Promise<string> {
  const name = s.unique('one-folder');
  const parameters = { folder: 'all' };
  await s.api.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: PROVISIONER,
    parameters,
  });
  s.defer(() => s.api.delete('StorageClass', name));
  return name;
}

test.concurrent('control: a claim that is deleted empties the folder that it shares', async ({ s, expect }) => {
  const storageClass = await oneFolderClass(s);
  for (const name of ['live', 'temporary']) await s.api.create(claim(name, { storageClass }));
  await expectVolumes(s, 'Bound Delete live', 'Bound Delete temporary');
  await s.kubectl(['delete', 'pvc', 'temporary']);
  await expectVolumes(s, 'Bound Delete live');
  expect(await wipedVolumes(s)).toEqual(['live']);
});

test.concurrent('each copy gets a folder of its own, and the old ones can be discarded', async ({ s, expect }) => {
  for (const size of ['1Gi', '2Gi', '3Gi']) {
    await deploy(s, sized(size));
    await applyCleanly(s);
  }
  expect(await followAdvice(s, await status(s))).toHaveLength(2);
  await expectVolumes(s, 'Bound Delete data-db-0');
  expect(await wipedVolumes(s)).toEqual([]);
});

test.concurrent.for(['its fallback', 'the next plan'])(
  'a new volume that is the live folder is never written, and is spared by %s',
  async (by, { s, expect }) => {
    const storageClass = await oneFolderClass(s);
    await deploy(s, sized('1Gi', storageClass));
    await applyCleanly(s);
    const [before, pods] = [await volumesOf(s), await s.recordPods()];
    await deploy(s, sized('2Gi', storageClass));
    if (by === 'its fallback') expect(exited(5, await s.apply())).toContain('gave it the folder or disk of the volume');
    else {
      const proxy = await startFaultProxy(s);
      proxy.on(
        ({ write, method, name }) => write && method === 'DELETE' && name.startsWith('gateplan-new-'),
        kill('after', () => run.child),
      );
      const run = s.start(['apply', ...s.target, '--yes'], proxy);
      await run.finished;
      exited(0, await s.run(['unlock', ...s.target]));
    }
    await deploy(s, sized('1Gi', storageClass));
    await applyCleanly(s);

    const phases = (await pods.history()).map(({ pod }) => pod.spec.containers[0].args?.[0]);
    expect([await volumesOf(s), phases.filter((phase) => /copy/.test(phase))]).toEqual([before, []]);
    await s.eventually(async () => (await withoutIds(s)).includes('Released Retain gateplan-new-data-db-0'));
    expect(await followAdvice(s, await status(s))).toEqual([expect.stringMatching(/^kubectl delete pv /)]);
    await expectVolumes(s, 'Bound Delete data-db-0');
    expect(await wipedVolumes(s)).toEqual([]);
  },
);

test.concurrent('a new volume that was found not empty is not discarded', async ({ s, expect }) => {
  await deploy(s, sized('1Gi'));
  await applyCleanly(s);
  configure(s, { copyImage: 'copier:fails-check-with-17' });
  await deploy(s, sized('2Gi'));
  exited(5, await s.apply());
  await s.eventually(async () => (await withoutIds(s)).includes('Released Retain gateplan-new-data-db-0'));
  expect(await s.api.list('Job')).toEqual([]);

  configure(s, {});
  await s.commit({});
  await applyCleanly(s);
  expect(await status(s)).toContain('may have data that gateplan did not put there');
});

test.concurrent('the old volume of a rebuilt member is not called kept, if it is the live folder', async ({
  s,
  expect,
}) => {
  await startStandIn(s, 'db-0');
  const annotations = { 'gateplan/move-data': 'rebuild' };
  for (const size of ['1Gi', '2Gi']) {
    await deploy(s, replicated({ replicas: 2, storageClass: 'folders', size, annotations }), CHECK);
    await applyCleanly(s);
  }
  const bound = ['Bound Delete data-db-0', 'Bound Delete data-db-1'];
  await expectVolumes(s, ...bound, 'Released Retain data-db-0', 'Released Retain data-db-1');
  await followAdvice(s, await status(s));
  await expectVolumes(s, ...bound);
  expect(await wipedVolumes(s)).toEqual([]);
});

test.concurrent('consent to the loss of one PVC is none for another in its folder', async ({ s, expect }) => {
  const set = (name: string, annotations = {}) => store(name, { replicas: 1, storageClass: 'folders', annotations });
  // The renamed set keeps the folder data-db-0, which a new set of the old name then gets too.
  for (const objects of [
    [set('db')],
    [set('pg', movedFrom('StatefulSet/db'))],
    [set('pg', movedFrom('StatefulSet/db')), set('db')],
  ]) {
    await deploy(s, ...objects);
    await applyCleanly(s);
  }
  await deploy(s, set('pg'));
  expect(findingsOf(await planOf(s, '--allow', 'data-loss'))).toContain('blocker data-loss StatefulSet/db');
  await followAdvice(s, exited(3, await s.plan('--allow', 'data-loss')));
  await applyCleanly(s, '--allow', 'data-loss');
  await expectVolumes(s, 'Bound Delete data-pg-0', 'Released Retain data-db-0');
  expect(await wipedVolumes(s)).toEqual([]);
});

test.concurrent('the advice for a PVC that came in the middle of a move keeps the folder', async ({ s, expect }) => {
  await deploy(s, sized('1Gi'));
  await applyCleanly(s);
  await deploy(s, sized('2Gi'));
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, method: 'DELETE', name: 'data-db-0' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], proxy);
  await run.finished;
  exited(0, await s.run(['unlock', ...s.target]));
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-0')));
  await s.api.create(claim('data-db-0', { storageClass: 'folders' }));
  await s.eventually(async () => (await volumesOf(s))['data-db-0']);

  await followAdvice(s, exited(3, await s.plan()));
  await applyCleanly(s);
  expect(await wipedVolumes(s)).toEqual([]);
});

test.concurrent('a saved plan does not destroy a folder that another PVC has got since', async ({ s, expect }) => {
  const storageClass = await oneFolderClass(s);
  await deploy(s, claim('old', { storageClass }), configMap('anchor'));
  await applyCleanly(s);
  const file = await savePlan(s, { 'deploy/db.yaml': configMap('anchor') }, '--allow', 'data-loss');
  await s.api.create(claim('new', { storageClass }));
  await expectVolumes(s, 'Bound Delete old', 'Bound Delete new');
  expect(await refused(s, 4, ['apply', file])).toContain('has the data of the volume');
});
