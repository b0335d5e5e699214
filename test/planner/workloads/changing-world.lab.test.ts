// Moves and stops on three zones, with a second feature in the commit, or with the cluster changing under them.
import { annotateClaim, database, deploy, uidsOf, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { COPY, configure, movedFrom, store, volumesOf } from '../../helpers/moves.js';
import { exited, refused, savePlan } from '../../helpers/recovery.js';
import { after, before, kill, refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, configMap, deployment, job, merge, namespace, pod, service, statefulSet } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { NODES, ZONE } from '../../lab/simulation/node.js';

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
}

const onPods = (spec: object) => ({ template: { spec } });
const APART = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: { matchLabels: { app: 'db' } }, topologyKey: ZONE },
    ],
  },
};
const replicasOf = async (s: Scenario) => (await s.get('StatefulSet', 'db')).status.readyReplicas;
const template = (name: string, annotation: string, lab = {}, more = {}) =>
  job(name, { lab, annotations: { [`gateplan/${annotation}`]: 'StatefulSet/db', ...more } });
const withLog = (storageClass: string, options = {}, spec = {}) =>
  statefulSet(
    'db',
    { image: 'postgres:16.1', storage: { data: { storageClass }, wal: { storageClass } }, ...options },
    { spec },
  );

async function zonesOf(s: Scenario): Promise<Record<string, string>> {
  const zones = Object.entries(await volumesOf(s)).map(async ([claim, name]) => {
    const { spec } = await s.api.get('PersistentVolume', name);
    return [claim, spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0]];
  });
  return Object.fromEntries(await Promise.all(zones));
}

/** The nodes are shared, so one is cordoned for a scenario by taking away a label that its pods ask for. */
async function poolOf(s: Scenario) {
  const pool = s.unique('pool');
  const label = (node: string, value: string | null) =>
    s.api.patch('Node', node, { metadata: { labels: { [pool]: value } } });
  for (const node in NODES) await label(node, 'open');
  s.defer(() => Promise.all(Object.keys(NODES).map((node) => label(node, null))));
  return { spec: onPods({ nodeSelector: { [pool]: 'open' } }), label };
}

test.concurrent('a pod that asks for another zone than its volume has is blocked', async ({ s, expect }) => {
  const inZone = (zone: string) =>
    database({ replicas: 1, storageClass: 'standard' }, onPods({ nodeSelector: { [ZONE]: zone } }));
  await install(s, inZone('a'));
  await deploy(s, inZone('b'));
  expect(exited(3, await s.plan())).toMatch(/Blocker \[pod-refused][\s\S]*zone In \(b\)[\s\S]*zone In \(a\)/);

  // The control.
  await s.api.patch('StatefulSet', 'db', { spec: inZone('b').spec });
  await s.eventually(async () => JSON.stringify(await s.get('Pod', 'db-0')).includes('Unschedulable'));
});

test.concurrent.for<[string, object, object, string]>([
  ['a cordoned node', {}, {}, 'node affinity/selector'],
  ['more CPU than a node has', { container: { resources: { requests: { cpu: '200000' } } } }, {}, 'Insufficient cpu'],
  ['a node that is named, and not there', {}, onPods({ nodeName: 'node-9' }), 'no node for a pod'],
  ['a label that no node has', {}, onPods({ nodeSelector: { disk: 'gold' } }), 'node affinity/selector'],
])('the only pod is not ended for %s', async ([cause, options, spec, reason], { s, expect }) => {
  const pool = await poolOf(s);
  const server = (more = {}, own = {}) =>
    database({ replicas: 1, storageClass: 'standard', ...more }, merge(pool.spec, own));
  await install(s, server());
  const [pods, { spec: placed }] = [await uidsOf(s, 'Pod'), await s.get('Pod', 'db-0')];
  if (cause === 'a cordoned node') await pool.label(placed.nodeName, null);
  await deploy(s, server({ lab: { 'start-ms': 50 }, ...options }, spec));
  expect(exited(5, await s.apply('--timeout', '4s'))).toContain(reason);
  expect(await uidsOf(s, 'Pod')).toEqual(pods);

  await pool.label(placed.nodeName, 'open');
  await install(s, server({ lab: { 'start-ms': 50 } }));
});

test.concurrent('a stopped member is restored with its volumes in the zone that it had', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  const set = (replicas: number, annotations = {}) =>
    withLog('standard', { replicas, annotations }, { podManagementPolicy: 'Parallel' });
  await install(s, set(3));
  const [zones, volumes] = [await zonesOf(s), await volumesOf(s)];
  exited(0, await s.run(['snapshot', 'take', 'StatefulSet/db', '--as', 'monday', '--yes', ...s.target]));
  await install(s, set(0));
  await deploy(s, set(3, { 'gateplan/restore-from': 'monday' }));
  await applyCleanly(s, '--allow', 'data-loss');
  expect(await zonesOf(s)).toEqual(zones);
  expect(Object.values(await volumesOf(s))).not.toContain(volumes['wal-db-0']);
});

test.concurrent('a copy goes to the zone that the same commit asks for, or stops nothing', async ({ s, expect }) => {
  const inZone = (zone: string, options = {}) =>
    database({ replicas: 1, ...options }, onPods({ nodeSelector: { [ZONE]: zone } }));
  await install(s, inZone('a'));
  const pods = await uidsOf(s, 'Pod');
  await deploy(s, inZone('b', { storageClass: 'standard', annotations: COPY }));
  expect(exited(5, await s.apply('--timeout', '4s'))).toContain('No data has moved');
  expect(await uidsOf(s, 'Pod')).toEqual(pods);
  await install(s, inZone('b'));
  await install(s, inZone('b', { storageClass: 'standard', annotations: COPY }));
  expect(await zonesOf(s)).toEqual({ 'data-db-0': 'b' });
});

const quorum = (image: string, options = {}, replicas = 3) =>
  database(
    { image, replicas, lab: { quorum: 2 }, container: { readinessProbe: { tcpSocket: { port: 1 } } }, ...options },
    { podManagementPolicy: 'OrderedReady' },
  );

test.concurrent('members that need a majority start together, by every route', async ({ s, expect }) => {
  const broker = (options = {}, replicas = 3) => quorum('rabbitmq:4.2.1', options, replicas);
  await install(s, broker());
  await s.api.create(configMap('joined'));
  const copied = { storageClass: 'fixed', annotations: COPY };
  configure(s, { copyImage: 'fails-copy' });
  await deploy(s, broker(copied));
  exited(5, await s.apply());
  expect(await replicasOf(s)).toBe(3);

  configure(s, {});
  await install(s, broker(copied));
  await install(s, broker(copied, 0));
  await install(s, broker(copied));
  const pods = await uidsOf(s, 'Pod');
  expect((await s.get('StatefulSet', 'db')).status).toMatchObject({ readyReplicas: 3, updatedReplicas: 3 });
  await applyCleanly(s);
  expect(await uidsOf(s, 'Pod')).toEqual(pods);
  const renamed = { ...copied, annotations: movedFrom('StatefulSet/db') };
  await install(s, merge(broker(renamed), { metadata: { name: 'broker' } }));
});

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

test.concurrent('a snapshot that fails before a Job starts the database again', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  await install(s, database({ replicas: 1 }));
  const fail = (error: string | null) =>
    s.api.patch('PersistentVolumeClaim', 'data-db-0', { metadata: { annotations: { 'lab/snapshot-error': error } } });
  await fail('the quota is used up');
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({ annotations: { 'gateplan/snapshot': 'true' } }));
  const output = exited(5, await s.apply('--timeout', '9s'));
  expect(output).toContain('the quota is used up');
  expect(output).not.toContain('timed out');
  expect(await replicasOf(s)).toBe(1);
  await fail(null);
  await applyCleanly(s);
});

test.concurrent('a pod that comes onto the data during the stop starts the database again', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob());
  const proxy = await startFaultProxy(s);
  const intrude = () => s.api.create(pod('backup', { claims: ['data-db-0'] }, { spec: { nodeName } }));
  const { nodeName } = (await s.get('Pod', 'db-0')).spec;
  await s.api.patch('Pod', 'db-0', { metadata: { annotations: { 'lab/stop-ms': '0' } } });
  proxy.on({ write: true, resource: 'statefulsets' }, before(intrude), { times: 1 });
  const output = exited(5, await s.apply('--timeout', '6s', '--kubeconfig', proxy.kubeconfig));
  expect(output).toMatch(/1 pod left: backup/);
  expect((await s.get('StatefulSet', 'db')).spec).toMatchObject({ replicas: 1 });
});

test.concurrent('a Job that is deleted while it works on the data fails at once', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({ lab: { 'run-ms': 3_600_000 } }));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await s.eventually(async () => (await s.get('Job', 'upgrade'))?.status.active);
  await s.kubectl(['delete', 'job', 'upgrade']);
  expect(exited(5, await run.finished)).toContain('the Job has been deleted');
});

test.concurrent.for([
  ['a growth', { size: '2Gi' }, 1],
  ['a new image', { image: 'postgres:16.2' }, 0],
] as const)(
  'before %s, the stop lasts until the snapshots are cut, or uploaded',
  async ([, edit, running], { s, expect }) => {
    await s.lab.enableSnapshots();
    const set = ({ size = '1Gi', image = 'postgres:16.1' } = {}) => {
      const claim = { size, storageClass: 'immediate', lab: { 'upload-ms': 3_600_000 } };
      return statefulSet('db', {
        image,
        storage: { data: claim, wal: claim },
        annotations: { 'gateplan/snapshot': 'true' },
      });
    };
    await install(s, set());
    await deploy(s, set(edit));
    const run = s.begin(['apply', ...s.target, '--yes', '--format', 'json']);
    await run.waitFor(/"wants":"ready to use","sees"/);
    expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(running);
    run.stop();
    exited(5, await run.finished);
  },
);

test.concurrent('a Service keeps its endpoints while the value of a selector changes', async ({ s, expect }) => {
  const labelled = (app: string) => [
    database({}, { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } } } }),
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'db' }, spec: { selector: { app }, ports: [{ port: 1 }] } },
  ];
  await install(s, ...labelled('old'));
  await deploy(s, ...labelled('new'));
  const proxy = await startFaultProxy(s);
  const served: number[] = [];
  const count = async () => {
    const labelSelector = Object.entries((await s.get('Service', 'db')).spec.selector).map((one) => one.join('='));
    served.push((await s.api.list('Pod', s.namespace, { labelSelector: labelSelector.join() })).length);
  };
  proxy.on({ write: true }, after(count));
  await applyCleanly(s, '--kubeconfig', proxy.kubeconfig, '--concurrency', '1');
  expect(served.length).toBeGreaterThan(8);
  expect(Math.min(...served)).toBeGreaterThan(0);
  expect((await s.get('Service', 'db')).spec.selector).toEqual({ app: 'new' });
});

test.concurrent('a set moves out of a namespace that leaves git in the same commit', async ({ s, expect }) => {
  const [old, next] = ['old', 'new'].map((name) => s.unique(name));
  const place = (name: string, annotations = {}) => [
    namespace(name),
    store('db', { annotations }, { metadata: { namespace: name } }),
  ];
  await install(s, ...place(old));
  const volumes = await volumesOf(s, old);
  await install(s, ...place(next, movedFrom(`${old}/StatefulSet/db`)));
  expect(await volumesOf(s, next)).toEqual(volumes);
});

test.concurrent('a volume that was made by hand serves each try of a copy', async ({ s, expect }) => {
  const [name, storageClass] = ['spare', 'manual'].map((one) => s.unique(one));
  await install(s, database({ replicas: 1 }));
  const apiVersion = 'storage.k8s.io/v1';
  await s.api.create({
    apiVersion,
    kind: 'StorageClass',
    metadata: { name: storageClass },
    provisioner: 'kubernetes.io/no-provisioner',
  });
  configure(s, { copyImage: 'fails-copy' });
  await deploy(s, database({ replicas: 1, storageClass, annotations: COPY }));
  expect(findingsOf(await planOf(s))).toContain('blocker missing-need StatefulSet/db');

  const spec = {
    capacity: { storage: '10Gi' },
    accessModes: ['ReadWriteOnce'],
    storageClassName: storageClass,
    hostPath: { path: `/${name}` },
  };
  await s.api.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec });
  await s.eventually(async () => (await s.api.get('PersistentVolume', name)).status.phase === 'Available');
  exited(5, await s.apply());
  configure(s, {});
  await s.commit();
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, resource: 'statefulsets' },
    kill('before', () => run.child),
  );
  const run = s.start(['apply', '--yes'], { kubeconfig: proxy.kubeconfig });
  expect((await run.finished).signal).toBe('SIGKILL');
  exited(0, await s.run(['unlock']));
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual({ 'data-db-0': name });
});

const REBUILD = { 'gateplan/move-data': 'rebuild' };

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

test.concurrent('a delete that is refused only since the plan stops nothing', async ({ s, expect }) => {
  await install(s, store());
  const file = await savePlan(s, { 'deploy/db.yaml': store('pg', { annotations: movedFrom('StatefulSet/db') }) });
  const proxy = await startFaultProxy(s);
  proxy.on({ method: 'DELETE', resource: 'persistentvolumeclaims' }, refuse(403));
  expect(await refused(s, 3, ['apply', file], proxy.kubeconfig)).toContain('[cannot-move]');
});

test.concurrent('a new volume that is deleted before the swap starts the database again', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  const volumes = await volumesOf(s);
  await deploy(s, database({ replicas: 1, storageClass: 'fixed', annotations: COPY }));
  const proxy = await startFaultProxy(s);
  const deleteNew = async () =>
    s.api.delete(
      'PersistentVolume',
      Object.values(await volumesOf(s)).find((one) => one !== volumes['data-db-0']),
    );
  proxy.on({ write: true, resource: 'statefulsets' }, before(deleteNew), { times: 1 });
  expect(exited(5, await s.apply('--kubeconfig', proxy.kubeconfig))).toContain('the PersistentVolume has been deleted');
  expect([await replicasOf(s), await volumesOf(s)]).toEqual([1, volumes]);
  await applyCleanly(s);
});

async function quotaOf(s: Scenario, hard: Record<string, string>) {
  await s.api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'room' }, spec: { hard } });
  await s.eventually(async () => (await s.get('ResourceQuota', 'room')).status?.used);
}

test.concurrent('a Job is blocked if a quota has no room for it beside the stopped database', async ({ s, expect }) => {
  const asking = (memory: string) => ({ container: { resources: { requests: { memory } } } });
  const server = database({ replicas: 1, ...asking('300Mi') });
  await install(s, server);
  await quotaOf(s, { 'requests.memory': '500Mi' });
  await deploy(s, server, upgradeJob(asking('501Mi')));
  expect(exited(3, await s.plan())).toMatch(/Blocker \[pod-refused] \S*Job\/upgrade[\s\S]*limited to 500Mi/);
  await install(s, server, upgradeJob(asking('500Mi')));
});

test.concurrent.for([
  ['gets no node', {}, 'revert'],
  ['gets no node for any replica', { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } }, 'retry'],
  ['is refused its pod', { container: { resources: { requests: { memory: '1Mi' } } } }, 'retry'],
] as const)('a Job that %s since the stop starts the database again', async ([cause, options, way], { s, expect }) => {
  const [pool, isRefused] = [await poolOf(s), cause === 'is refused its pod'];
  const size = { replicas: 'claims' in options ? 2 : 1, container: { resources: { requests: { memory: '0' } } } };
  await install(s, database(size));
  const upgrade = upgradeJob(options, { spec: pool.spec });
  const file = await savePlan(s, { 'deploy/db.yaml': [database({ ...size, version: 17 }), upgrade] });
  const setPool = (value: string | null) => Promise.all(Object.keys(NODES).map((node) => pool.label(node, value)));
  const proxy = await startFaultProxy(s);
  const close = () => (isRefused ? quotaOf(s, { 'requests.memory': '0' }) : setPool(null));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  const output = exited(5, await s.run(['apply', file, '--timeout', '6s'], { kubeconfig: proxy.kubeconfig }));
  expect(output).toContain(isRefused ? 'exceeded quota' : 'node affinity/selector');
  expect(output.includes('timed out')).toBe(size.replicas > 1);
  expect([await replicasOf(s), await uidsOf(s, 'Job')]).toEqual([size.replicas, {}]);

  await (isRefused ? s.api.delete('ResourceQuota', 'room') : setPool('open'));
  if (way === 'revert') await install(s, database(size));
  else exited(0, await s.run(['apply', file]));
});

test.concurrent('a Job that has run for one replica keeps the database stopped', async ({ s, expect }) => {
  const pool = await poolOf(s);
  await install(s, database({ replicas: 2, storageClass: 'standard' }, onPods({ affinity: APART })));
  const upgrade = upgradeJob(
    { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } },
    { spec: pool.spec },
  );
  await deploy(s, database({ replicas: 2, storageClass: 'standard', version: 17 }), upgrade);
  const [proxy, { nodeName }] = [await startFaultProxy(s), (await s.get('Pod', 'db-1')).spec];
  proxy.on(
    { write: true, resource: 'statefulsets' },
    before(() => pool.label(nodeName, null)),
    { times: 1 },
  );
  expect(exited(5, await s.apply('--timeout', '6s', '--kubeconfig', proxy.kubeconfig))).not.toContain('Then put back');
  expect((await s.get('StatefulSet', 'db')).spec.replicas).toBe(0);
  await pool.label(nodeName, 'open');
  await applyCleanly(s);
});

test.concurrent('a new PVC that cannot be had is found before the pod goes', async ({ s, expect }) => {
  const storage = { data: { storageClass: 'standard' } };
  const app = (...claims: string[]) => deployment('app', { claims }, { spec: { strategy: { type: 'Recreate' } } });
  const set = (more = {}) => statefulSet('db', { storage: { ...storage, ...more } });
  await install(s, set(), app());
  await quotaOf(s, { persistentvolumeclaims: '2' });
  const [wal, missing] = [{ storageClass: 'standard' }, { storageClass: 'missing' }];
  await deploy(s, set({ wal: missing }), app('files'), claim('files', missing));
  expect(findingsOf(await planOf(s))).toEqual(
    expect.arrayContaining(['blocker missing-need StatefulSet/db', 'blocker missing-need Deployment/app']),
  );
  await deploy(s, set({ wal, logs: wal }), app());
  expect(findingsOf(await planOf(s))).toContain('blocker quota StatefulSet/db');
  await install(s, set({ wal }), app());
});

test.concurrent.for([undefined, 'None'])(
  'an undo leaves a Service with the cluster IP %s its selector',
  async (clusterIP, { s, expect }) => {
    const labelled = (app: string, options = {}) => [
      database(
        { replicas: 1, ...options },
        { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } } } },
      ),
      service('db', { spec: { selector: { app }, clusterIP } }),
    ];
    configure(s, { copyImage: 'fails-copy' });
    await install(s, ...labelled('old'));
    await deploy(s, ...labelled('new', { storageClass: 'fixed', annotations: COPY }));
    exited(5, await s.apply());
    expect((await s.get('Service', 'db')).spec.selector).toEqual({ app: 'old' });
    configure(s, {});
    await s.commit();
    await applyCleanly(s);
  },
);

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

test.concurrent('an old set that is started in a rename is not offered the moved PVC to delete', async ({
  s,
  expect,
}) => {
  await install(s, store('db', { replicas: 1 }));
  const file = await savePlan(s, {
    'deploy/db.yaml': store('pg', { replicas: 1, annotations: movedFrom('StatefulSet/db') }),
  });
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, name: 'pg' }, refuse(403));
  exited(5, await s.run(['apply', file], { kubeconfig: proxy.kubeconfig }));
  await s.kubectl(['scale', 'statefulset/db', '--replicas=1']);
  await s.eventually(async () => (await volumesOf(s))['data-db-0']);
  const output = exited(3, await s.plan());
  expect(output).toMatch(/kubectl delete pvc.* data-db-0/);
  expect(output).not.toMatch(/kubectl delete pvc.* data-pg-0/);
});

const PER_REPLICA = { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } };

test.concurrent('no run of a per-replica Job starts unless all can be made', async ({ s, expect }) => {
  await install(s, database({ replicas: 2 }));
  const file = await savePlan(s, {
    'deploy/db.yaml': [database({ replicas: 2, version: 17 }), upgradeJob(PER_REPLICA)],
  });
  await quotaOf(s, { 'count/jobs.batch': '1' });
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused Job/upgrade');
  await s.api.delete('ResourceQuota', 'room');
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, name: 'upgrade-1' }, refuse(403));
  exited(5, await s.run(['apply', file], { kubeconfig: proxy.kubeconfig }));
  expect([await replicasOf(s), await uidsOf(s, 'Job')]).toEqual([2, {}]);
});

test.concurrent('an ordinary Job inside a stop is tried before it', async ({ s, expect }) => {
  await install(s, database({ replicas: 1 }));
  const pods = await uidsOf(s, 'Pod');
  const between = job('between', { image: 'missing:1', annotations: { 'gateplan/after': 'Job/upgrade' } });
  await deploy(
    s,
    database({ replicas: 1, version: 17, annotations: { 'gateplan/after': 'Job/between' } }),
    upgradeJob(),
    between,
  );
  expect(exited(5, await s.apply())).toMatch(/Job\/upgrade and Job\/between run[\s\S]*missing:1 cannot be pulled/);
  expect((await uidsOf(s, 'Pod'))['db-0']).toBe(pods['db-0']);
});

test.concurrent('a Job that mounts volumes of two zones is blocked', async ({ s, expect }) => {
  const set = database({ replicas: 2, storageClass: 'standard' }, onPods({ affinity: APART }));
  await install(s, set);
  await deploy(s, set, upgradeJob({ claims: ['data-db-0', 'data-db-1'] }));
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused Job/upgrade');
});

test.concurrent('a Job that has left git and could still start is suspended before the database is back', async ({
  s,
  expect,
}) => {
  await install(s, database({ replicas: 1 }));
  const pool = await poolOf(s);
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({}, { spec: pool.spec }));
  const proxy = await startFaultProxy(s);
  const close = () => Promise.all(Object.keys(NODES).map((node) => pool.label(node, null)));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  const run = s.begin(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  await s.eventually(async () => (await s.get('Job', 'upgrade'))?.status.active);
  run.stop();
  exited(5, await run.finished);

  await deploy(s, database({ replicas: 1 }));
  expect(exited(3, await s.plan())).toContain('The Job has not ended');
  s.resetAudit();
  await applyCleanly(s, '--allow', 'data-loss');
  const writes = (await s.writes()).filter(({ resource }) => resource === 'jobs' || resource === 'statefulsets');
  expect(writes[0]).toMatchObject({ verb: 'patch', name: 'upgrade' });
});

test.concurrent('what the new place of a move would refuse blocks it', async ({ s, expect }) => {
  const next = s.unique('new');
  const inNext = (object: object) => merge(object, { metadata: { namespace: next } });
  await install(s, store('db', { replicas: 1 }), namespace(next));
  const moved = [
    namespace(next),
    inNext(store('db', { replicas: 1, annotations: movedFrom(`${s.namespace}/StatefulSet/db`) })),
  ];
  const limits = [{ type: 'PersistentVolumeClaim', min: { storage: '2Ti' } }];
  await deploy(
    s,
    ...moved,
    inNext({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'large' }, spec: { limits } }),
  );
  expect(findingsOf(await planOf(s))).toContain('blocker invalid-object StatefulSet/db');
  await s.api.create(
    inNext({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'none' }, spec: { hard: { pods: '0' } } }),
  );
  await s.eventually(async () => (await s.api.get('ResourceQuota', 'none', next)).status?.used);
  await deploy(s, ...moved);
  expect(findingsOf(await planOf(s))).toContain('blocker pod-refused StatefulSet/db');
});

test.concurrent('a rename does not put a pre-upgrade hook after the new image', async ({ s, expect }) => {
  await install(s, store('db', { image: 'postgres:16.1' }));
  const backup = job('backup', { annotations: { 'helm.sh/hook': 'pre-upgrade' } });
  const renamed = (image: string) => store('pg', { image, annotations: movedFrom('StatefulSet/db') });
  await deploy(s, renamed('postgres:16.2'), backup);
  expect(findingsOf(await planOf(s))).toContain('blocker cannot-move Job/backup');
  await install(s, renamed('postgres:16.1'), backup);
});

const CHECK = template('check', 'member-check');
const PRIMARY = { 'gateplan/primary': 'role=primary' };
const promote = async (s: Scenario, primary: string) => {
  for (const { metadata } of await s.api.list('Pod'))
    if (metadata.name.startsWith('db-'))
      await s.api.patch('Pod', metadata.name, {
        metadata: { labels: { role: metadata.name === primary ? 'primary' : null } },
      });
};
/** The members in the order in which they gave up a PVC, and the runs of a Job between. */
const eventsOfRebuild = async (s: Scenario) =>
  (await s.writes()).flatMap(({ verb, resource, name }) => {
    if (verb === 'delete' && resource === 'persistentvolumeclaims') return name;
    return verb === 'patch' && name === 'check-run' ? 'check' : [];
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

test.concurrent('a resume finishes an undo that was killed as it deleted the Job', async ({ s, expect }) => {
  const pool = await poolOf(s);
  await install(s, database({ replicas: 1 }));
  await deploy(s, database({ replicas: 1, version: 17 }), upgradeJob({}, { spec: pool.spec }));
  const proxy = await startFaultProxy(s);
  const close = () => Promise.all(Object.keys(NODES).map((node) => pool.label(node, null)));
  proxy.on({ write: true, resource: 'statefulsets' }, before(close), { times: 1 });
  proxy.on(
    { method: 'DELETE', name: 'upgrade', dryRun: false },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes', '--timeout', '6s'], { kubeconfig: proxy.kubeconfig });
  expect((await run.finished).signal).toBe('SIGKILL');
  exited(0, await s.run(['unlock', ...s.target]));
  exited(5, await s.run(['apply', ...s.target, '--resume', '--timeout', '4s']));
  expect(await replicasOf(s)).toBe(1);
  await install(s, database({ replicas: 1 }));
});

test.concurrent('a later claims-from does not bring a spent moved-from back to life', async ({ s, expect }) => {
  const renamed = movedFrom('StatefulSet/db');
  await install(s, store('db', { replicas: 1 }));
  await install(s, store('pg', { replicas: 1, annotations: renamed }));
  await s.api.create(claim('data-db-0', { storageClass: 'immediate' }));
  const volumes = await s.eventually(async () => (await volumesOf(s))['data-db-0'] && volumesOf(s));
  const annotations = { ...renamed, 'gateplan/claims-from': 'pgdata=data' };
  await install(s, store('pg', { replicas: 1, template: 'pgdata', annotations }));
  expect((await volumesOf(s))['pgdata-pg-0']).toBe(volumes['data-pg-0']);
});

test.concurrent('a member that comes back beside a copy is consented to once', async ({ s, expect }) => {
  const leave = template('leave', 'before-scale-down');
  for (const replicas of [2, 1]) await install(s, database({ replicas }), leave);
  await deploy(s, database({ replicas: 2, storageClass: 'fixed', annotations: COPY }), leave);
  await applyCleanly(s, '--allow', 'stranded-data');
  expect(findingsOf(await planOf(s))).toEqual([]);
});

test.concurrent('a Secret that is renamed beside a snapshot goes last', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  const objects = (name: string, image: string) => {
    const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name, key: 'password' } } }];
    const options = {
      image,
      container: { env, volumeMounts: [{ name: 'data', mountPath: '/var/lib/postgresql/data' }] },
    };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { password: 'correct-horse' } };
    return [secret, database({ replicas: 1, ...options, annotations: { 'gateplan/snapshot': 'true' } })];
  };
  await install(s, ...objects('old', 'postgres:16.1'));
  await install(s, ...objects('new', 'postgres:16.2'));
  expect(await s.get('Secret', 'old')).toBeUndefined();
});

test.concurrent('a PVC is not deleted once the volume that was to keep its data would go too', async ({
  s,
  expect,
}) => {
  const name = s.unique('archive');
  const spec = {
    capacity: { storage: '10Gi' },
    accessModes: ['ReadWriteOnce'],
    storageClassName: name,
    persistentVolumeReclaimPolicy: 'Retain',
    hostPath: { path: `/${name}` },
  };
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
  await install(s, volume, claim('archive', { storageClass: name }, { spec: { volumeName: name } }));
  const file = await savePlan(s, { 'deploy/db.yaml': [volume] }, '--allow', 'data-loss');
  await s.api.patch('PersistentVolume', name, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
  expect(await refused(s, 4, ['apply', file])).toContain('no longer at Retain');
});
