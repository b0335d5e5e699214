// Moves and stops on three zones, with a second feature in the commit, or with the cluster changing under them.

import {
  install,
  onPods,
  poolOf,
  quorum,
  quotaOf,
  replicasOf,
  withLog,
  zonesOf,
} from '../../helpers/changing-world.js';
import { database, deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { COPY, configure, movedFrom, store, volumesOf } from '../../helpers/moves.js';
import { exited, refused, savePlan } from '../../helpers/recovery.js';
import { after, before, kill, refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, configMap, deployment, job, merge, namespace, service, statefulSet } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';
import { ZONE } from '../../lab/simulation/node.js';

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
