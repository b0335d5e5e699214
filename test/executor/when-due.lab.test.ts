// What a step rests on may change after the review, or after the apply has begun.
import { deploy, retention, uidsOf, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../helpers/expectations.js';
import { budget, LEAVE, replicated, setSick, startStandIn } from '../helpers/members.js';
import { COPY, configure, expectVolumes, store, volumesOf } from '../helpers/moves.js';
import { exited, refused, savePlan } from '../helpers/recovery.js';
import { after, before, kill, startFaultProxy } from '../lab/fault-proxy.js';
import { claim, configMap, deployment, job, namespace, pod, secret } from '../lab/manifests.js';
import { type Scenario, test } from '../lab/scenario.js';

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
}

const plain = (options = {}, spec = {}) => replicated({ annotations: {}, ...options }, spec);
const copied = store('db', { size: '5Gi', annotations: COPY, lab: { history: true } });

/** Whether each old volume was copied after the last pod that could write to it. */
async function hasFreshCopies(s: Scenario, old: string[]): Promise<boolean> {
  const history = await s.lab.volumeHistory([s.namespace]);
  return old.every((volume) => history.findLast((one) => one.volume === volume).mountPath === '/from');
}

test.concurrent.for(['data-db-0', 'data-db-1'])(
  '--resume copies again what was written after a kill at the swap of %s',
  async (name, { s, expect }) => {
    await install(s, store('db', { lab: { history: true } }));
    const old = Object.values(await volumesOf(s));
    await deploy(s, copied);
    const proxy = await startFaultProxy(s);
    proxy.on(
      { write: true, method: 'DELETE', name },
      kill('before', () => run.child),
    );
    const run = s.start(['apply', ...s.target, '--yes'], proxy);
    await run.finished;
    exited(0, await s.run(['unlock', ...s.target]));
    expect(await hasFreshCopies(s, old)).toBe(true);

    await s.api.create(
      pod('on-call', { claims: [name], lab: { history: true } }, { spec: { restartPolicy: 'Never' } }),
    );
    await s.eventually(async () => (await s.get('Pod', 'on-call')).status.phase === 'Succeeded');
    await s.kubectl(['delete', 'pod', 'on-call']);
    expect(await hasFreshCopies(s, old), 'the control').toBe(false);
    exited(0, await s.run(['apply', ...s.target, '--resume']));
    expect(await hasFreshCopies(s, old)).toBe(true);
  },
);

test.concurrent('a copy is not swapped in if its source was used while another was still being copied', async ({
  s,
  expect,
}) => {
  await install(s, store('db', { lab: { history: true } }));
  const volumes = await volumesOf(s);
  await deploy(s, copied);
  const proxy = await startFaultProxy(s);
  const isLastCopy =
    (claimName: string) =>
    ({ write, name, body }) =>
      write && name.includes(claimName) && String(body).includes('"copy"');
  const visit = async () => {
    const isDone = async () =>
      (await s.lab.volumeHistory([s.namespace])).some((one) => one.mountPath === '/from' && one.until);
    await s.eventually(async () => (await isDone()) && (await s.api.list('Job')).length === 0);
    await s.api.create(
      pod('on-call', { claims: ['data-db-0'], lab: { history: true } }, { spec: { restartPolicy: 'Never' } }),
    );
    await s.eventually(async () => (await s.get('Pod', 'on-call')).status.phase === 'Succeeded');
    await s.kubectl(['delete', 'pod', 'on-call']);
  };
  proxy.on(isLastCopy('data-db-1'), before(visit));
  expect(exited(5, await s.run(['apply', ...s.target, '--yes'], proxy))).toContain('its copy may be out of date');
  expect((await volumesOf(s))['data-db-0']).toBe(volumes['data-db-0']);
  exited(0, await s.run(['apply', ...s.target, '--resume']));
  expect(await hasFreshCopies(s, Object.values(volumes))).toBe(true);
});

test.concurrent('a rollout does not begin once a member has gone down, before the apply or during it', async ({
  s,
  expect,
}) => {
  await install(s, plain());
  const pods = await uidsOf(s, 'Pod');
  const files = {
    'deploy/db.yaml': [configMap('first'), plain({ version: 2, annotations: { 'gateplan/after': 'ConfigMap/first' } })],
  };
  const file = await savePlan(s, files);
  await setSick(s, 'db-0', true, 2);
  expect(await refused(s, 4, ['apply', file])).toContain('db-0 is not ready');

  await setSick(s, 'db-0', false, 3);
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, name: 'first' },
    after(() => setSick(s, 'db-0', true, 2)),
  );
  expect(exited(4, await s.run(['apply', file], proxy))).toContain('db-0 is not ready');
  expect(await uidsOf(s, 'Pod')).toEqual(pods);
  expect(findingsOf(await planOf(s))).toContain('risk degraded StatefulSet/db');
});

test.concurrent('a rollout that has begun is resumed, though its own member is down', async ({ s }) => {
  await install(s, plain());
  await deploy(s, plain({ version: 2, lab: { 'start-ms': 1500 } }));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await s.eventually(async () => (await s.get('StatefulSet', 'db')).status.readyReplicas === 2);
  run.stop();
  await run.finished;
  exited(0, await s.run(['apply', ...s.target, '--resume']));
});

test.concurrent('a namespace that gains an object, or has one replaced, is not deleted', async ({ s, expect }) => {
  const name = s.unique('old');
  const there = s.api.in(name);
  await install(s, namespace(name), configMap('anchor'));
  await there.create(secret('shown'));
  const file = await savePlan(s, { 'deploy/db.yaml': configMap('anchor', { key: 'other' }) }, '--allow', 'data-loss');
  const digest = async () => (await planOf(s, '--allow', 'data-loss')).targets[0].digest;
  const reviewed = await digest();

  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, name: 'anchor' },
    after(() => there.create(secret('backup-key'))),
  );
  expect(exited(4, await s.run(['apply', file], proxy))).toContain(`has gained ${name}/Secret/backup-key`);
  expect(await refused(s, 4, ['apply', file])).toContain('backup-key');

  await s.api.patch('ConfigMap', 'anchor', { data: { key: 'value' } });
  await there.delete('Secret', 'backup-key');
  await there.delete('Secret', 'shown');
  await there.create(secret('shown'));
  expect(await refused(s, 4, ['apply', file])).toContain('Secret/shown');
  expect(await digest()).not.toBe(reviewed);
});

test.concurrent('an object that comes to own a PVC during the apply is not deleted', async ({ s, expect }) => {
  await install(s, configMap('anchor'), configMap('owner'));
  await s.api.create(claim('books', { storageClass: 'immediate' }));
  const { uid } = (await s.get('ConfigMap', 'owner')).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid }];
  await deploy(s, configMap('anchor', { key: 'other' }));
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, name: 'anchor' },
    after(() => s.api.patch('PersistentVolumeClaim', 'books', { metadata: { ownerReferences } })),
  );
  expect(exited(4, await s.run(['apply', ...s.target, '--yes'], proxy))).toContain('has come to own');
  expect(await s.get('ConfigMap', 'owner')).toBeDefined();
});

test.concurrent('an object that changes between its read and its dry run is read again', async ({ s, expect }) => {
  await install(s, deployment('web'));
  const proxy = await startFaultProxy(s);
  let edited: Promise<unknown> | undefined;
  const edit = () => s.api.patch('Deployment', 'web', { metadata: { annotations: { by: 'another' } } });
  proxy.on(
    { method: 'PATCH', resource: 'deployments' },
    before(() => (edited ??= edit())),
  );
  const { stdout } = await s.run(['plan', ...s.target, '--refresh', '--format', 'json'], proxy);
  expect([Boolean(edited), changesOf(JSON.parse(stdout))]).toEqual([true, []]);
});

test.concurrent('an offline resize restarts no member that its budget keeps', async ({ s, expect }) => {
  const sized = (size: string) =>
    plain({ size, storageClass: 'offline', annotations: { 'gateplan/resize': 'offline' } });
  await install(s, sized('10Gi'), budget(3));
  const pods = await uidsOf(s, 'Pod');
  await deploy(s, sized('11Gi'), budget(3));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await run.waitFor(/disruption budget/);
  expect(await uidsOf(s, 'Pod')).toEqual(pods);
  await s.api.patch('PodDisruptionBudget', 'db', { spec: { minAvailable: 2 } });
  exited(0, await run.finished);
});

test.concurrent.for([
  ['a stop', 'Delete', [upgradeJob({ claims: ['data-db-0'] })]],
  ['a change of the policy', 'Retain', []],
])(
  'a member that leaves beside %s keeps the PVC that is called left behind',
  async ([, policy, jobs], { s, expect }) => {
    await startStandIn(s, 'db-0');
    await install(s, plain({ replicas: 2 }, retention('Retain', 'Delete')), LEAVE);
    await deploy(s, plain({ replicas: 1 }, retention('Retain', policy as string)), LEAVE, ...jobs);
    expect((await planOf(s)).targets[0].data).toContainEqual(expect.objectContaining({ fate: 'left-behind' }));
    await applyCleanly(s);
    await expectVolumes(s, 'Bound Delete data-db-0', 'Bound Delete data-db-1');
    expect((await s.get('PersistentVolumeClaim', 'data-db-1')).metadata.ownerReferences).toBeUndefined();
  },
);

test.concurrent('a Job does not run after a snapshot in git that has failed', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  await install(s, store('db', { replicas: 1 }));
  const snapshot = {
    apiVersion: 'snapshot.storage.k8s.io/v1',
    kind: 'VolumeSnapshot',
    metadata: {
      name: 'backup',
      annotations: { 'lab/snapshot-error': 'the quota is used up', 'gateplan/timeout': '3s' },
    },
    spec: { source: { persistentVolumeClaimName: 'data-db-0' } },
  };
  await deploy(
    s,
    store('db', { replicas: 1 }),
    snapshot,
    job('drop', { annotations: { 'gateplan/after': 'VolumeSnapshot/backup' } }),
  );
  exited(5, await s.apply('--no-wait'));
  expect(await s.api.list('Job')).toEqual([]);
  await s.eventually(async () => exited(5, await s.run(['status', ...s.target])).includes('the quota is used up'));
});

test.concurrent('an allow in the config is spent by its apply, and counts again after one without it', async ({
  s,
  expect,
}) => {
  const commit = (replicas: number, ...allow: string[]) => {
    configure(s, { allow });
    return deploy(s, store('db', { replicas }));
  };
  const entry = 'data-loss:StatefulSet/db';
  await commit(3);
  await applyCleanly(s);
  await commit(2, entry);
  await applyCleanly(s);
  await commit(1, entry);
  expect(exited(3, await s.plan())).toContain('was spent by an earlier apply');
  exited(3, await s.plan('--base', 'HEAD~'));
  exited(0, await s.plan('--allow', entry));

  await commit(2);
  await applyCleanly(s);
  await commit(1, entry);
  exited(0, await s.plan('--base', 'HEAD~'));
  await applyCleanly(s);
});

test.concurrent('a Job by itself that runs no pod fails its gate, as its plan warned', async ({ s, expect }) => {
  await deploy(s, job('idle', {}, { spec: { completions: 0 } }));
  expect(findingsOf(await planOf(s))).toEqual(['warning no-runs Job/idle']);
  expect(exited(5, await s.apply())).toContain('it has run no pod');
  exited(5, await s.run(['status', ...s.target]));
  await deploy(s, job('idle', {}, { spec: { parallelism: 0 } }));
  expect(findingsOf(await planOf(s))).toContain('blocker no-runs Job/idle');
});
