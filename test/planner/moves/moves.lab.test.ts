import { join } from 'node:path';
import { annotateClaim, capacitiesOf, deploy, uidsOf, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { COPY, configure, expectVolumes, movedFrom, store, volumesOf } from '../../helpers/moves.js';
import { exited, refused, runsOf, savePlan } from '../../helpers/recovery.js';
import { kill, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, cronJob, deployment, merge, namespace, pod } from '../../lab/manifests.js';
import { chart, useSources } from '../../lab/renderers.js';
import { type Scenario, test } from '../../lab/scenario.js';

const BOUND = ['Bound Delete data-db-0', 'Bound Delete data-db-1'];
const KEPT = ['Released Retain data-db-0 kept', 'Released Retain data-db-1 kept'];
const server = (claims: string[], name = 'ledger') =>
  deployment(
    name,
    { claims, container: { volumeMounts: [{ name: claims[0], mountPath: '/data' }] } },
    { spec: { strategy: { type: 'Recreate' } } },
  );
const books = (name: string, options = {}, annotations?: object) =>
  claim(name, { storageClass: 'immediate', ...options }, { metadata: { annotations } });

async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
  return volumesOf(s);
}

test.concurrent('a renamed set takes every volume along, by the line that the finding shows', async ({ s, expect }) => {
  const retaining = { spec: { persistentVolumeClaimRetentionPolicy: null } };
  await install(s, store('db', { replicas: 3 }, retaining));
  const before = await install(s, store('db', {}, retaining));
  await deploy(s, store('pg', { template: 'pgdata' }, retaining));
  expect(exited(3, await s.plan())).toMatch(
    /gateplan\/moved-from: StatefulSet\/db\n +gateplan\/claims-from: "pgdata=data"/,
  );

  const annotations = { ...movedFrom('StatefulSet/db'), 'gateplan/claims-from': 'pgdata=data' };
  await deploy(s, store('pg', { template: 'pgdata', annotations }, retaining));
  const pods = await s.recordPods();
  expect(findingsOf(await planOf(s))).toEqual([]);
  await applyCleanly(s);
  expect(await volumesOf(s)).toEqual(
    Object.fromEntries([0, 1, 2].map((n) => [`pgdata-pg-${n}`, before[`data-db-${n}`]])),
  );
  expect([await pods.overlapped('db-', 'pg-'), await s.get('StatefulSet', 'db')]).toEqual([false, undefined]);
  await expectVolumes(s, ...[0, 1, 2].map((n) => `Bound Delete pgdata-pg-${n}`));
});

test.concurrent('a set moves to a new namespace and grows, and its Job does not run again there', async ({
  s,
  expect,
}) => {
  const upgrade = (set: string) =>
    upgradeJob({
      claims: ['data'],
      annotations: { 'gateplan/while-stopped': `StatefulSet/${set}`, 'gateplan/per-replica': 'true' },
    });
  await install(s, store());
  const before = await install(s, store('db', { image: 'postgres:17' }), upgrade('db'));
  const elsewhere = { metadata: { namespace: s.unique('elsewhere') } };
  const moved = (image: string) =>
    store('pg', { image, size: '11Gi', annotations: movedFrom(`${s.namespace}/StatefulSet/db`) }, elsewhere);
  await deploy(s, namespace(elsewhere.metadata.namespace), moved('postgres:16'));
  expect(findingsOf(await planOf(s))).toContain('risk major-upgrade StatefulSet/pg');

  await deploy(s, namespace(elsewhere.metadata.namespace), moved('postgres:17'), merge(upgrade('pg'), elsewhere));
  await applyCleanly(s);
  const claims = await s.api.list('PersistentVolumeClaim', elsewhere.metadata.namespace);
  expect(
    claims.map(({ metadata, spec, status }) => [
      spec.volumeName,
      status.capacity.storage,
      metadata.annotations['receipts.gateplan/upgrade'],
    ]),
  ).toEqual([0, 1].map((n) => [before[`data-db-${n}`], '11Gi', 'v1 succeeded']));
  expect([await s.api.list('Job', elsewhere.metadata.namespace), await volumesOf(s)]).toEqual([[], {}]);
});

test.concurrent('a claim template is renamed in place', async ({ s, expect }) => {
  const before = await install(s, store());
  await install(s, store('db', { template: 'pgdata', annotations: { 'gateplan/claims-from': 'pgdata=data' } }));
  expect(await volumesOf(s)).toEqual({ 'pgdata-db-0': before['data-db-0'], 'pgdata-db-1': before['data-db-1'] });
});

test.concurrent('a claim of git’s own is renamed, then copied, and then becomes a member’s', async ({ s, expect }) => {
  const before = await install(s, books('books'), server(['books']));
  expect(
    await install(s, books('accounts', {}, movedFrom('PersistentVolumeClaim/books')), server(['accounts'])),
  ).toEqual({ accounts: before.books });
  const copied = await install(
    s,
    books('accounts', { storageClass: 'standard', size: '500Mi' }, COPY),
    server(['accounts']),
  );
  await expectVolumes(s, 'Bound Delete accounts', 'Released Retain accounts kept');
  expect(await capacitiesOf(s)).toEqual({ accounts: '500Mi' });

  const annotations = movedFrom('PersistentVolumeClaim/accounts');
  expect(
    await install(
      s,
      store('db', { replicas: 1, image: 'app:1', storageClass: 'standard', size: '500Mi', annotations }),
    ),
  ).toEqual({ 'data-db-0': copied.accounts });
});

test.concurrent('volumes of a set that another tool runs are a takeover', async ({ s, expect }) => {
  await s.api.create(store('db', { replicas: 1 }));
  await s.kubectl(['rollout', 'status', 'statefulset/db']);
  const before = await volumesOf(s);
  await deploy(s, store('pg', { replicas: 1, annotations: movedFrom('StatefulSet/db') }));
  expect(findingsOf(await planOf(s))).toEqual(['risk takeover StatefulSet/pg']);
  expect((await applyCleanly(s, '--allow', 'takeover')).stdout).toMatch(
    /DOWNTIME +\S+StatefulSet\/db\s+loses its PVCs/,
  );
  expect([await volumesOf(s), (await s.get('StatefulSet', 'db')).spec.replicas]).toEqual([
    { 'data-pg-0': before['data-db-0'] },
    0,
  ]);
});

test.concurrent('a renamed release keeps its generated password, also through a saved plan', async ({ s, expect }) => {
  const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'RELEASE', key: 'password' } } }];
  const set = store('RELEASE', { replicas: 1, container: { env } });
  s.write(
    chart('chart', {
      'set.yaml': JSON.stringify(set).replaceAll('RELEASE', '{{ .Release.Name }}'),
      'secret.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  password: {{ randAlpha 20 }}\n',
    }),
  );
  const release = async (name: string, target = {}) => {
    await useSources(s, [{ helm: { chart: 'chart', release: name } }], { target });
    await s.commit({});
  };
  await release('db');
  await applyCleanly(s);
  const { data } = await s.get('Secret', 'db');

  await release('pg', {
    annotate: [
      { object: 'StatefulSet/db', annotations: COPY },
      { object: 'StatefulSet/postgres', annotations: COPY },
    ],
  });
  expect(exited(1, await s.plan())).toMatch(
    /gateplan\.yaml:\d+[\s\S]*names StatefulSet\/postgres, and the target has no such object/,
  );
  await release('pg', { annotate: [{ object: 'StatefulSet/pg', annotations: movedFrom('StatefulSet/db') }] });
  const file = join(s.home, 'plan.json');
  expect(exited(0, await s.plan('--out', file))).not.toContain(atob(data.password));
  exited(0, await s.run(['apply', file]));
  expect([(await s.get('Secret', 'pg')).data, await s.get('Secret', 'db')]).toEqual([data, undefined]);
  expect((await s.get('StatefulSet', 'pg')).metadata.annotations).toBeUndefined();
});

test.concurrent.for([
  ['another class and a smaller size', 'immediate', { storageClass: 'standard', size: '5Gi' }],
  ['growth on a class that cannot expand', 'fixed', { storageClass: 'fixed', size: '20Gi' }],
])('%s is blocked, until move-data has the claims copied', async ([, storageClass, wanted], { s, expect }) => {
  await install(s, store('db', { storageClass }));
  await deploy(s, store('db', wanted));
  expect(exited(3, await s.plan())).toContain('gateplan/move-data: copy');

  await deploy(s, store('db', { ...wanted, annotations: COPY }));
  expect(findingsOf(await planOf(s))).toEqual([]);
  await applyCleanly(s);
  const claims = await s.api.list('PersistentVolumeClaim');
  expect(
    claims.map(({ spec, status }) => ({ storageClass: spec.storageClassName, size: status.capacity.storage })),
  ).toEqual([wanted, wanted]);
  await expectVolumes(s, ...BOUND, ...KEPT);

  const discard = exited(0, await s.run(['status', ...s.target])).match(/kubectl patch pv (\S+) -p '(.*)'/);
  await s.kubectl(['patch', 'pv', discard[1], '-p', discard[2]]);
  await s.eventually(async () => !(await s.get('PersistentVolume', discard[1])));
});

test.concurrent('a rename, a copy, an ended pod and an upgrade go together, with one stop', async ({ s, expect }) => {
  await install(s, store('db', { replicas: 1 }));
  const { nodeName } = (await s.get('Pod', 'db-0')).spec;
  await s.api.create(pod('dump', { claims: ['data-db-0'] }, { spec: { restartPolicy: 'Never', nodeName } }));
  await s.eventually(async () => (await s.get('Pod', 'dump')).status.phase === 'Succeeded');
  const annotations = { ...COPY, ...movedFrom('StatefulSet/db') };
  const pods = await s.recordPods();
  await install(
    s,
    store('pg', { replicas: 1, image: 'postgres:17', storageClass: 'standard', annotations }),
    upgradeJob({ claims: ['data-pg-0'], annotations: { 'gateplan/while-stopped': 'StatefulSet/pg' } }),
  );
  expect([await runsOf(pods, 'upgrade'), await runsOf(pods, 'pg'), await pods.overlapped('db-0', 'upgrade')]).toEqual([
    1,
    1,
    false,
  ]);
  await expectVolumes(s, 'Bound Delete data-pg-0', 'Released Retain data-db-0 kept');
});

test.concurrent.for([
  ['check', 'copier:fails-check', 0],
  ['pull', 'copier:missing', 0],
  ['copy', 'copier:fails-copy', 1],
])(
  'a failed %s leaves it running on its old volumes, and the next apply starts over',
  async ([, copyImage, restarts], { s, expect }) => {
    const before = await install(s, store());
    const pods = await s.recordPods();
    configure(s, { copyImage });
    await deploy(s, store('db', { storageClass: 'standard', annotations: COPY }));
    expect(exited(5, await s.apply())).not.toContain('Left stopped');
    expect([await volumesOf(s), await runsOf(pods, 'db'), await s.api.list('Job')]).toEqual([
      before,
      2 + 2 * restarts,
      [],
    ]);
    expect((await s.get('StatefulSet', 'db')).status.readyReplicas).toBe(2);
    await expectVolumes(s, ...BOUND);
    exited(5, await s.run(['apply', '--resume']));
    expect(await volumesOf(s)).toEqual(before);

    configure(s, {});
    await s.commit({});
    await applyCleanly(s);
    await expectVolumes(s, ...BOUND, ...KEPT);
  },
);

test.concurrent('what would keep a move from finishing blocks the plan', async ({ s, expect }) => {
  await install(s, store());
  const findingsWith = async (...objects: object[]) => {
    await deploy(s, ...objects);
    return findingsOf(await planOf(s)).filter((finding) => finding.startsWith('blocker'));
  };
  const copied = store('db', { storageClass: 'standard', annotations: COPY });
  const quota = {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'disks' },
    spec: { hard: { 'requests.storage': '30Gi' } },
  };
  const renamed = store('pg', { annotations: movedFrom('StatefulSet/db') });
  expect(await findingsWith(store('db', { storageClass: 'nowhere', annotations: COPY }))).toEqual([
    'blocker missing-need StatefulSet/db',
  ]);
  expect(await findingsWith(copied, cronJob('backup', { claims: ['data-db-0'] }))).toEqual([
    'blocker claim-shared StatefulSet/db',
  ]);
  expect(await findingsWith(renamed, store())).toEqual(['blocker cannot-move StatefulSet/pg']);
  expect(
    await findingsWith(merge(renamed, { spec: { volumeClaimTemplates: copied.spec.volumeClaimTemplates } })),
  ).toEqual(['blocker claims-differ StatefulSet/pg']);
  await s.api.create(claim('data-pg-1', { size: '10Gi' }));
  expect(await findingsWith(renamed)).toEqual(['blocker claim-taken StatefulSet/pg']);
  await s.api.create(quota);
  await s.eventually(async () => (await s.get('ResourceQuota', 'disks')).status.used);
  expect(await findingsWith(copied)).toEqual(['blocker quota StatefulSet/db']);
});

test.concurrent('under restricted Pod Security, the copier runs as the workload’s user', async ({ s, expect }) => {
  await s.api.patch('Namespace', s.namespace, {
    metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  });
  const securityContext = { runAsUser: 999, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  const container = { securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } };
  const restricted = (options) =>
    store('db', { replicas: 1, container, ...options }, { spec: { template: { spec: { securityContext } } } });
  await install(s, restricted({}));
  const pods = await s.recordPods();
  await install(s, restricted({ size: '1Gi', annotations: COPY }));
  const copiers = (await pods.history()).filter(
    ({ type, name }) => type === 'added' && name.startsWith('gateplan-new-'),
  );
  expect(copiers.map(({ pod }) => pod.spec.securityContext.runAsUser)).toEqual([999, 999, 999]);
});

test.concurrent('a size that the driver cannot meet is lowered again in git', async ({ s, expect }) => {
  await install(s, store('db', { replicas: 1 }));
  await annotateClaim(s, 'data-db-0', { 'lab/resize-limit': '1Ti' });
  await deploy(s, store('db', { replicas: 1, size: '200Ti' }));
  expect(exited(5, await s.apply())).toContain('lower it in git');
  await deploy(s, store('db', { replicas: 1 }));
  expect(findingsOf(await planOf(s))).toContain('warning resize-stuck StatefulSet/db');
  const pods = await uidsOf(s, 'Pod');
  await install(s, store('db', { replicas: 1, size: '200Gi' }));
  expect([await capacitiesOf(s), await uidsOf(s, 'Pod')]).toEqual([{ 'data-db-0': '200Gi' }, pods]);
});

test.concurrent('the roles that rbac prints are enough for a move, and roles from before it say what they lack', async ({
  s,
  expect,
}) => {
  let roles = '';
  const grant = async () => {
    const { stdout } = await s.run(['rbac', ...s.target, '--only', 'applier']);
    roles = stdout;
    s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input: stdout }));
    expect(await s.kubectl(['apply', '-f', '-'], { input: stdout })).toMatchObject({ code: 0 });
    return s.kubeconfigFor('gateplan-app-applier');
  };
  await install(s, store());
  const kubeconfig = await grant();
  await deploy(s, store('pg', { storageClass: 'standard', annotations: { ...COPY, ...movedFrom('StatefulSet/db') } }));
  const plan = () => s.run(['plan', ...s.target], { kubeconfig });
  const apply = () => s.run(['apply', ...s.target, '--yes'], { kubeconfig });
  await s.eventually(async () => /Nothing was written.*patch persistentvolumes/s.test((await apply()).stderr));
  await s.kubectl(['delete', 'clusterrolebinding', /ClusterRoleBinding\nmetadata:.*?name: (\S+)/s.exec(roles)[1]]);
  await s.eventually(async () =>
    (await plan()).stdout.includes('An identity with rights in namespaces only cannot move'),
  );
  await grant();
  await s.eventually(async () => (await plan()).code === 0);
  exited(0, await apply());
});

test.concurrent('a member that comes after the plan makes it stale, and a claim that comes in the middle of a move blocks', async ({
  s,
  expect,
}) => {
  const before = await install(s, store('db', { replicas: 1 }));
  const file = await savePlan(s, { 'deploy/db.yaml': store('db', { replicas: 1, size: '1Gi', annotations: COPY }) });
  await s.api.create(claim('data-db-1', { storageClass: 'immediate' }));
  expect(await refused(s, 4, ['apply', file])).toContain('it has gained a member, on data-db-1');
  await s.api.delete('PersistentVolumeClaim', 'data-db-1');
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-1')));

  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, method: 'DELETE', name: 'data-db-0' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', file], { kubeconfig: proxy.kubeconfig });
  await run.finished;
  await s.run(['unlock', ...s.target]);
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-0')));
  await s.api.create(claim('data-db-0', { lab: { provision: 'never' }, storageClass: 'fixed' }));
  expect(exited(3, await s.plan())).toMatch(new RegExp(`claim-taken[\\s\\S]*${before['data-db-0']}`));
  await s.kubectl(['delete', 'pvc', 'data-db-0']);
  await applyCleanly(s);
  await expectVolumes(s, 'Bound Delete data-db-0', 'Released Retain data-db-0 kept');
});

test.concurrent('a copier that a kill has left running is not taken for the server', async ({ s, expect }) => {
  await install(s, store('db', { replicas: 1 }));
  await deploy(s, store('db', { replicas: 1, size: '1Gi', annotations: COPY }));
  const copies = async () => {
    const jobs = (await planOf(s)).targets[0].steps.flatMap(({ action }) =>
      action?.manifest?.spec?.template?.spec.containers[0].args ? action.manifest : [],
    );
    return jobs.map(({ spec: { template } }) => [
      template.spec.containers[0].args[0],
      'podAffinity' in template.spec.affinity,
    ]);
  };
  expect(await copies()).toEqual([
    ['check', true],
    ['precopy', true],
    ['copy', false],
  ]);

  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, method: 'DELETE', resource: 'persistentvolumeclaims' },
    kill('before', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  await run.finished;
  await s.run(['unlock', ...s.target]);
  await s.api.create(pod('copier', { claims: ['data-db-0'] }));
  await s.kubectl(['wait', '--for=condition=Ready', 'pod/copier']);
  expect(await copies()).toEqual([
    ['check', false],
    ['copy', false],
  ]);
});

const RENAMED = { template: 'pgdata', annotations: { 'gateplan/claims-from': 'pgdata=data' } };

test.concurrent.for([
  ['stopped', RENAMED, {}],
  ['with its pods running', { serviceName: 'other' }, RENAMED],
])('a set that a kill has left deleted, %s, comes back for a move', async ([, killed, next], { s, expect }) => {
  const set = ({ serviceName = 'db', ...options }) => store('db', options, { spec: { serviceName } });
  const before = await install(s, set({}));
  await deploy(s, set(killed));
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, method: 'DELETE', name: 'db' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  await run.finished;
  await s.eventually(async () => !(await s.get('StatefulSet', 'db')));
  await s.run(['unlock', ...s.target]);

  expect(Object.values(await install(s, set(next)))).toEqual(Object.values(before));
  expect((await s.get('StatefulSet', 'db')).status.readyReplicas).toBe(2);
});
