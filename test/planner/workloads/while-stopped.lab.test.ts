import { database, deploy, retention, uidsOf, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, planOf } from '../../helpers/expectations.js';
import { exited, FOREVER, letGo, podOf } from '../../helpers/recovery.js';
import { claim, deployment, job, statefulSet } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

const single = (version, more = {}) => database({ replicas: 1, version, ...more });
const risks = async (s, ...args) => (await planOf(s, ...args)).targets[0].findings.flatMap(({ risk }) => risk ?? []);
const started = async (pods, prefix) =>
  (await pods.history()).filter(({ type, name }) => type === 'added' && name.startsWith(prefix));
const isServer = (pod) => /^db-\d+$/.test(pod.metadata.name);
/** A finished Job's pod lingers, so what matters is that no server existed when it came. */
async function serversBesideJob(pods, prefix = 'upgrade-') {
  const servers = new Set();
  const seen = [];
  for (const { type, name, pod } of await pods.history()) {
    if (name.startsWith(prefix)) seen.push(...servers);
    else if (name.startsWith('gateplan-pull-')) continue;
    else if (type === 'added') servers.add(pod.metadata.name);
    else servers.delete(name);
  }
  return seen;
}

test.concurrent('the Job starts only once the old pod is gone, and the new one only after the Job', async ({
  s,
  expect,
}) => {
  const lab = { 'stop-ms': 2500 };
  await deploy(s, single(16, { lab }));
  await applyCleanly(s);
  const pods = await s.recordPods();
  await deploy(s, single(17, { lab }), upgradeJob({ lab: { 'run-ms': 1000 } }));
  await applyCleanly(s, '--no-wait');
  await s.eventually(() => s.get('Pod', 'db-0'));

  expect(await serversBesideJob(pods)).toEqual([]);
  expect((await started(pods, 'db-')).map(({ pod }) => pod.spec.containers[0].image)).toEqual([
    'postgres:16',
    'postgres:17',
  ]);
  expect((await s.get('PersistentVolumeClaim', 'data-db-0')).metadata.annotations).toHaveProperty([
    'receipts.gateplan/upgrade',
  ]);
});

test.concurrent('control: scaled to 0 by kubectl, the server is still there when the Job starts', async ({
  s,
  expect,
}) => {
  await deploy(s, single(16, { lab: { 'stop-ms': 600_000 } }));
  await applyCleanly(s);
  const pods = await s.recordPods();
  await deploy(s, database({ replicas: 0, lab: { 'stop-ms': 600_000 } }), upgradeJob());
  await s.kubectl(['apply', '-f', 'deploy']);
  await s.kubectl(['wait', '--for=condition=Complete', 'job/upgrade']);
  expect(await serversBesideJob(pods)).toEqual(['db-0']);
  await s.api.patch('Pod', 'db-0', { metadata: { annotations: { 'lab/stop-ms': '0' } } });
});

test.concurrent('per-replica: one Job for each ordinal, on its own claim, and whenScaled: Delete loses none', async ({
  s,
  expect,
}) => {
  const policy = retention('Delete', 'Delete');
  await deploy(s, database({}, policy));
  await applyCleanly(s);
  const [claims, pods] = [await uidsOf(s, 'PersistentVolumeClaim'), await s.recordPods()];
  await deploy(
    s,
    database({ version: 17 }, policy),
    upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } }),
  );
  await applyCleanly(s);

  const mounted = (await started(pods, 'upgrade-')).map(
    ({ pod }) => pod.spec.volumes[0].persistentVolumeClaim.claimName,
  );
  expect(mounted.sort()).toEqual(['data-db-0', 'data-db-1', 'data-db-2']);
  expect(await serversBesideJob(pods)).toEqual([]);
  expect(await uidsOf(s, 'PersistentVolumeClaim')).toEqual(claims);
  expect((await s.get('StatefulSet', 'db')).spec).toMatchObject({ replicas: 3, ...policy });
});

test.concurrent('two Deployments stop for one Job, and the autoscaled one returns to its live count', async ({
  s,
  expect,
}) => {
  const autoscaler = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'api' },
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' }, maxReplicas: 9 },
  };
  const apps = (image) => [
    deployment('api', { image, annotations: { 'gateplan/after': 'Deployment/worker' } }),
    deployment('worker', { image, replicas: 2 }),
    autoscaler,
  ];
  await deploy(s, ...apps('app:1'));
  await applyCleanly(s);
  await s.kubectl(['scale', 'deployment/api', '--replicas=4']);
  const pods = await s.recordPods();
  await deploy(
    s,
    ...apps('app:2'),
    job('migrate', { annotations: { 'gateplan/while-stopped': 'Deployment/api, Deployment/worker' } }),
  );
  await applyCleanly(s);
  expect(await serversBesideJob(pods, 'migrate-')).toEqual([]);
  expect((await s.api.list('Deployment')).map(({ status }) => status.readyReplicas)).toEqual([4, 2]);
});

test.concurrent('with no annotation, a Job waits for the pods of a set that is scaled to 0', async ({ s, expect }) => {
  const lab = { 'stop-ms': 2500 };
  await deploy(s, database({ replicas: 1, lab }));
  await applyCleanly(s);
  const pods = await s.recordPods();
  await deploy(s, database({ replicas: 0, lab }), job('upgrade', { claims: ['data-db-0'] }));
  await applyCleanly(s, '--no-wait');
  await s.eventually(async () => (await started(pods, 'upgrade-')).length > 0);
  expect(await serversBesideJob(pods)).toEqual([]);
});

test.concurrent('a major version change with no Job is a risk, and the Job that it shows is one that works', async ({
  s,
  expect,
}) => {
  await deploy(s, single(16));
  await applyCleanly(s);
  await deploy(s, single(16.4));
  expect(await risks(s)).toEqual([]);
  await deploy(s, single(17));
  const [finding] = (await planOf(s)).targets[0].findings;
  expect(finding).toMatchObject({ risk: 'major-upgrade', allowed: false });
  await s.commit({ 'deploy/upgrade.yaml': finding.next.split('\n\n')[1] });
  await applyCleanly(s);

  // The Job for 17 is still in git, and does not cover 18.
  await deploy(s, single(18));
  expect(await risks(s)).toEqual(['major-upgrade']);
});

test.concurrent('users add image rules in gateplan.yaml', async ({ s, expect }) => {
  const config = (image) => ({
    targets: [{ name: 'app', namespace: s.namespace, sources: [{ path: 'deploy' }] }],
    imageRules: [{ name: 'MySQL', image }],
  });
  const objects = (image) => [claim('data'), deployment('sql', { image, claims: ['data'] })];
  await s.commit({ 'gateplan.yaml': config('(^|/)mysql$'), 'deploy/db.yaml': objects('mysql:8.4') });
  await applyCleanly(s);
  await deploy(s, ...objects('mysql:9.1'));
  expect(await s.run(['plan'])).toMatchObject({ code: 3, stdout: expect.stringContaining('MySQL goes from 8 to 9') });
  await s.commit({ 'gateplan.yaml': config('(') });
  expect(await s.run(['plan'])).toMatchObject({ code: 1, stderr: expect.stringContaining('image rule MySQL') });
});

test.concurrent.for([
  ['an edit that starts no pod is no failure', { revisionHistoryLimit: 3 }, 0],
  ['a scale-up is one', { replicas: 1 }, 5],
] as const)('while the Job runs, %s', async ([, spec, code], { s }) => {
  await deploy(s, single(16));
  await applyCleanly(s);
  await deploy(s, single(17), upgradeJob({ lab: { 'run-ms': FOREVER } }));
  const applying = s.apply();
  await podOf(s, 'upgrade');
  await s.api.patch('StatefulSet', 'db', { spec });
  await s.eventually(async () => {
    const { metadata, status } = await s.get('StatefulSet', 'db');
    return status.observedGeneration === metadata.generation;
  });
  await letGo(s, 'upgrade');
  exited(code, await applying);
});

test.concurrent('a failed Job leaves the workload stopped, with its log and the ways out', async ({ s, expect }) => {
  await deploy(s, single(16));
  await applyCleanly(s);
  await deploy(s, single(17), upgradeJob({ lab: { 'exit-code': 1, log: 'could not load library "postgis"' } }));
  const { code, stdout } = await s.apply();
  expect(code).toBe(5);
  for (const text of ['could not load library', 'stays stopped', '--allow rerun', 'gateplan/done'])
    expect(stdout).toContain(text);
  expect(await s.get('Pod', 'db-0')).toBeUndefined();
  expect(await risks(s)).toEqual(['rerun']);

  await deploy(s, single(16));
  expect(await risks(s)).toEqual(['data-loss']);
  await deploy(s, single(17));
  expect(await risks(s)).toEqual(['data-loss']);

  await deploy(s, single(17), upgradeJob());
  await applyCleanly(s);
  expect((await s.get('Pod', 'db-0')).spec.containers[0].image).toBe('postgres:17');

  await deploy(s, single(17), upgradeJob({ image: 'app:2' }));
  expect((await planOf(s)).targets[0]).toMatchObject({ steps: [], findings: [{ code: 'job-already-ran' }] });
  await deploy(s, single(16));
  expect(await risks(s)).toEqual(['data-loss']);
});

test.concurrent('a held set that someone deletes comes back stopped, and is finished by gateplan/done', async ({
  s,
  expect,
}) => {
  await deploy(s, single(16));
  await applyCleanly(s);
  const failing = { lab: { 'exit-code': 1 } };
  await deploy(s, single(17), upgradeJob(failing));
  expect(await s.apply()).toMatchObject({ code: 5 });
  await s.kubectl(['delete', 'statefulset/db']);
  const pods = await s.recordPods();
  await deploy(s, single(17), upgradeJob({ ...failing, annotations: { 'gateplan/done': 'true' } }));
  await applyCleanly(s);
  expect((await started(pods, 'db-')).map(({ pod }) => pod.spec.containers[0].image)).toEqual(['postgres:17']);
  expect(await started(pods, 'upgrade-')).toHaveLength(1);
});

test.concurrent('on a first install the Job is skipped for good', async ({ s, expect }) => {
  await deploy(s, single(17), upgradeJob());
  await applyCleanly(s);
  expect(await s.get('Job', 'upgrade')).toBeUndefined();
});

test.concurrent('on adopting a workload that matches git it asks; a receipt on the claims answers', async ({
  s,
  expect,
}) => {
  await deploy(s, single(17));
  await s.kubectl(['apply', '-f', 'deploy']);
  await s.kubectl(['rollout', 'status', 'statefulset/db']);
  await deploy(s, single(17), upgradeJob({}, { spec: { ttlSecondsAfterFinished: 0 } }));
  expect(await risks(s)).toEqual(['rerun']);
  await applyCleanly(s, '--allow', 'rerun');

  await s.eventually(async () => !(await s.get('Job', 'upgrade')));
  await s.api.delete('ConfigMap', 'gateplan-app');
  expect((await planOf(s)).targets[0]).toMatchObject({ steps: [], findings: [{ code: 'job-already-ran' }] });
});

test.concurrent('snapshots are ready between the last pod and the Job', async ({ s, expect }) => {
  await s.lab.enableSnapshots();
  await deploy(s, database({ replicas: 2 }));
  await applyCleanly(s);
  await s.api.patch('PersistentVolumeClaim', 'data-db-1', {
    metadata: { annotations: { 'lab/snapshot-ms': '600000' } },
  });
  await deploy(
    s,
    database({ replicas: 2, version: 17 }),
    upgradeJob({ claims: ['data-db-0', 'data-db-1'], annotations: { 'gateplan/snapshot': 'true' } }),
  );
  const run = s.begin(['apply', ...s.target, '--yes']);
  await run.waitFor(/waiting +Snapshot .*data-db-1/);
  const isNoPull = ({ metadata }) => !metadata.name.startsWith('gateplan-pull-');
  expect([...(await s.api.list('Pod')), ...(await s.api.list('Job'))].filter(isNoPull)).toEqual([]);
  await s.api.patchStatus('VolumeSnapshot', 'data-db-1-before-upgrade', { readyToUse: true });
  expect(await run.finished).toMatchObject({ code: 0 });
  expect(Object.keys(await uidsOf(s, 'VolumeSnapshot'))).toEqual([
    'data-db-0-before-upgrade',
    'data-db-1-before-upgrade',
  ]);
});

test.concurrent('a pod stuck on a broken revision is deleted, so that the fix rolls out', async ({ s, expect }) => {
  const set = (image) => statefulSet('db', { image, replicas: 2 });
  await deploy(s, set('app:1'));
  await applyCleanly(s);
  await deploy(s, set('app:missing'));
  const broken = s.begin(['apply', ...s.target, '--yes']);
  await broken.waitFor(/ErrImagePull|ImagePullBackOff/);
  broken.stop();
  await broken.finished;

  // The control: the fix alone leaves the broken pod in place.
  await deploy(s, set('app:2'));
  await s.kubectl(['set', 'image', 'statefulset/db', 'main=app:2']);
  await s.eventually(async () => {
    const { metadata, status } = await s.get('StatefulSet', 'db');
    return status.observedGeneration === metadata.generation;
  });
  expect((await s.get('Pod', 'db-1')).spec.containers[0].image).toBe('app:missing');

  await applyCleanly(s);
  expect((await s.api.list('Pod')).filter(isServer).map(({ spec }) => spec.containers[0].image)).toEqual([
    'app:2',
    'app:2',
  ]);
});
