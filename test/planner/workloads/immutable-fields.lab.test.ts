import { deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { store, volumesOf } from '../../helpers/moves.js';
import { applyUntil, exited } from '../../helpers/recovery.js';
import { deployment, job, merge, service } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const ORDERED = { spec: { podManagementPolicy: null } };
const withTemplate = (set, changes) =>
  merge(set, { spec: { volumeClaimTemplates: [merge(set.spec.volumeClaimTemplates[0], changes)] } });
const withLabels = (workload, labels) =>
  merge(workload, { spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } });
const withWal = (options = {}) =>
  store(
    'db',
    {
      replicas: 3,
      storage: { data: { storageClass: 'immediate', size: '10Gi' }, wal: '1Gi' },
      container: {},
      ...options,
    },
    ORDERED,
  );

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
  const pods = await s.recordPods();
  const earlier = (await pods.history()).length;
  /** Such as `-db-0` and `+db-0`. */
  return async () =>
    (await pods.history()).slice(earlier).map(({ type, name }) => (type === 'added' ? '+' : '-') + name);
}

test.concurrent('a claim template’s labels and annotations, and podManagementPolicy, change with no restart', async ({
  s,
  expect,
}) => {
  const story = await install(s, withTemplate(store(), { metadata: { labels: { chart: 'db-1', old: 'x' } } }));
  const claims = await uidsOf(s, 'PersistentVolumeClaim');
  await deploy(
    s,
    withTemplate(store('db', { size: '11Gi' }, ORDERED), {
      metadata: { labels: { chart: 'db-2' }, annotations: { team: 'a' } },
    }),
  );
  const plan = await planOf(s);
  expect([findingsOf(plan), plan.targets[0].consequences.map(({ type }) => type)]).toEqual([
    [],
    ['irreversible', 'irreversible'],
  ]);
  await applyCleanly(s);

  expect([await story(), await uidsOf(s, 'PersistentVolumeClaim')]).toEqual([[], claims]);
  expect((await s.get('StatefulSet', 'db')).spec.podManagementPolicy).toBe('OrderedReady');
  const { labels, annotations } = (await s.get('PersistentVolumeClaim', 'data-db-1')).metadata;
  expect([labels, annotations.team]).toEqual([{ app: 'db', chart: 'db-2' }, 'a']);
});

test.concurrent('a new serviceName restarts each pod once, one at a time, also with a new image', async ({
  s,
  expect,
}) => {
  const story = await install(s, store(), service('db'));
  await deploy(s, store('db', { image: 'postgres:16.1' }, { spec: { serviceName: 'peers' } }), service('peers'));
  await applyCleanly(s);
  expect(await story()).toEqual(['-db-1', '+db-1', '-db-0', '+db-0']);
  expect((await s.api.list('Pod')).map(({ spec }) => `${spec.subdomain} ${spec.containers[0].image}`)).toEqual(
    Array(2).fill('peers postgres:16.1'),
  );
  expect((await s.get('StatefulSet', 'db')).spec.updateStrategy.type).toBe('RollingUpdate');
});

test.concurrent.for([{ tier: 'data' }, { app: 'postgres' }])(
  'the selector takes %j, and each pod restarts once',
  async (labels, { s, expect }) => {
    const story = await install(s, store());
    const volumes = await volumesOf(s);
    await deploy(s, withLabels(store('db', { image: 'postgres:16.1' }), labels));
    await applyCleanly(s);
    expect([await story(), await volumesOf(s)]).toEqual([['-db-1', '+db-1', '-db-0', '+db-0'], volumes]);
    expect((await s.api.list('ControllerRevision')).filter(({ metadata }) => !metadata.ownerReferences)).toEqual([]);
  },
);

test.concurrent('a selector that its pods match already restarts none', async ({ s, expect }) => {
  const labelled = store('db', {}, { spec: { template: { metadata: { labels: { tier: 'data' } } } } });
  const story = await install(s, labelled);
  await deploy(s, withLabels(labelled, { tier: 'data' }));
  await applyCleanly(s);
  expect(await story()).toEqual([]);
});

test.concurrent('an added claim template reaches each pod, from the lowest up', async ({ s, expect }) => {
  const story = await install(s, store('db', { replicas: 3 }, ORDERED));
  await deploy(s, withWal());
  expect(findingsOf(await planOf(s))).toEqual([]);
  await applyCleanly(s);
  expect(await story()).toEqual(['-db-0', '+db-0', '-db-1', '+db-1', '-db-2', '+db-2']);
  expect(Object.keys(await volumesOf(s))).toHaveLength(6);
});

test.concurrent('control: recreated by hand with an added template, the set rolls no pod', async ({ s, expect }) => {
  const story = await install(s, store('db', { replicas: 3 }, ORDERED));
  await deploy(s, withWal());
  await s.kubectl(['delete', 'statefulset/db', '--cascade=orphan']);
  await s.kubectl(['apply', '-f', 'deploy']);
  await s.eventually(async () => (await s.api.list('Event')).some(({ reason }) => reason === 'FailedUpdate'));
  expect(await story()).toEqual([]);
});

test.concurrent('a member that does not come back stops the roll, and the fix finishes it', async ({ s, expect }) => {
  const story = await install(s, store('db', { replicas: 3 }, ORDERED));
  await deploy(s, withWal({ lab: { 'never-ready': true } }));
  await applyUntil(s, ['apply', ...s.target, '--yes'], /Replace a member .*: db-0".*db-0 \(new, not ready\)/);
  expect(exited(0, await s.plan())).toContain('An apply did not finish its work on this object');
  expect(await story()).toEqual(['-db-0', '+db-0']);
  await deploy(s, withWal());
  await applyCleanly(s);
  expect((await story()).slice(2)).toEqual(['-db-0', '+db-0', '-db-1', '+db-1', '-db-2', '+db-2']);
  expect((await s.get('StatefulSet', 'db')).spec.updateStrategy.type).toBe('RollingUpdate');
});

test.concurrent('a Job can fill the claims of a template that the same commit adds', async ({ s, expect }) => {
  const story = await install(s, store('db', { replicas: 1 }, ORDERED));
  const annotations = { 'gateplan/while-stopped': 'StatefulSet/db', 'gateplan/per-replica': 'true' };
  await deploy(s, withWal({ replicas: 1 }), job('split', { claims: ['data', 'wal'], annotations }));
  await applyCleanly(s);
  const events = (await story()).filter((event) => !event.includes('pull'));
  expect(events).toEqual(['-db-0', expect.stringMatching(/^\+split-0-/), '+db-0']);
});

test.concurrent('a removed claim template, or another volume mode, is still a replacement', async ({ s, expect }) => {
  await install(s, withWal({ replicas: 1 }));
  await deploy(s, store('db', { replicas: 1 }, ORDERED));
  expect(findingsOf(await planOf(s))).toContain('risk replace StatefulSet/db');
});

test.concurrent.for([{ tier: 'web' }, { app: 'site' }])(
  'a Deployment’s selector takes %j with no moment of no ready pod',
  async (labels, { s, expect }) => {
    await install(s, deployment('web', { replicas: 2, lab: { 'start-ms': 500 } }), service('web'));
    const [pods, selectors] = [new Map(), [{ app: 'web' }]];
    const served: number[] = [];
    const look = () => {
      const isServing = ({ metadata, status }) =>
        !metadata.deletionTimestamp && status.phase === 'Running' && metadata.labels.app === selectors.at(-1).app;
      served.push([...pods.values()].filter(isServing).length);
    };
    const watches = [
      await s.api.watch('Pod', s.namespace, (type, pod) =>
        look(type === 'DELETED' ? pods.delete(pod.metadata.uid) : pods.set(pod.metadata.uid, pod)),
      ),
      await s.api.watch('Service', s.namespace, (_type, { spec }) => look(selectors.push(spec.selector))),
    ];
    for (const watch of watches) s.defer(watch.stop);
    served.length = 0;

    await deploy(
      s,
      withLabels(deployment('web', { replicas: 2, lab: { 'start-ms': 500 } }), labels),
      service('web', { spec: { selector: labels } }),
    );
    const plan = await planOf(s);
    expect([findingsOf(plan), plan.targets[0].consequences.map(({ type }) => type)]).toEqual([[], ['restart']]);
    await applyCleanly(s);
    expect(Math.min(...served)).toBeGreaterThan(0);
    expect([(await s.api.list('ReplicaSet')).length, (await s.api.list('Pod')).length]).toEqual([1, 2]);
  },
);
