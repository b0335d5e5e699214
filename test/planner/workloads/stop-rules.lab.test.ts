// The rules of a stop. policies.test.ts has their variants; here each one meets a cluster, and each way out is followed.
import { database, deploy, retention, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { applyUntil, exited, FOREVER, refused, runsOf, savePlan } from '../../helpers/recovery.js';
import { claim, deployment, job, merge } from '../../lab/manifests.js';
import { sampled } from '../../lab/sample.js';
import { type Scenario, test } from '../../lab/scenario.js';

const single = (version, spec = {}) => database({ replicas: 1, version }, spec);
const perReplica = (options = {}, annotations = {}) =>
  upgradeJob({ claims: ['data'], ...options, annotations: { 'gateplan/per-replica': 'true', ...annotations } });
const uncounted = (version) => merge(single(version), { spec: { replicas: null } });

async function installed(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  exited(0, await s.apply());
  return s.recordPods();
}

async function serversOf(pods) {
  const added = (await pods.history()).filter(({ type, pod }) => type === 'added' && pod.metadata.labels.app === 'db');
  return added.map(({ pod }) => pod.spec.containers[0].image);
}

/** Ends the Job's pod, which runs until then. */
async function endJob(s: Scenario, name: string, exitCode = 0) {
  const labelSelector = `batch.kubernetes.io/job-name=${name}`;
  const { metadata } = await s.eventually(async () => (await s.api.list('Pod', undefined, { labelSelector }))[0]);
  if (exitCode === 0) await s.api.patch('Pod', metadata.name, { metadata: { annotations: { 'lab/run-ms': '0' } } });
  else await s.api.patchStatus('Pod', metadata.name, { phase: 'Failed' });
  await s.kubectl(['wait', `--for=condition=${exitCode === 0 ? 'Complete' : 'Failed'}`, `job/${name}`]);
}

test.concurrent('a Job that git keeps suspended runs all the same, and the server waits for it', async ({
  s,
  expect,
}) => {
  const pods = await installed(s, single(16));
  await deploy(s, single(17), upgradeJob({ lab: { 'run-ms': FOREVER } }, { spec: { suspend: true } }));
  const run = s.begin(['apply', ...s.target, '--yes', '--no-wait']);
  await run.waitFor(/waiting +Run/);
  expect(await serversOf(pods)).toEqual(['postgres:16']);
  await endJob(s, 'upgrade');
  exited(0, await run.finished);
  expect((await planOf(s, '--refresh')).targets[0].steps).toEqual([]);
});

const twoJobs = (annotations = {}) =>
  ['first', 'second'].map((name) =>
    job(name, {
      claims: ['data-db-0'],
      lab: { 'run-ms': FOREVER },
      annotations: { 'gateplan/while-stopped': 'StatefulSet/db', ...(name === 'second' && annotations) },
    }),
  );

test.concurrent('two Jobs block until they are ordered, and then run one at a time', async ({ s, expect }) => {
  const pods = await installed(s, single(16));
  await deploy(s, single(17), ...twoJobs());
  expect(exited(3, await s.plan())).toContain('gateplan/after: Job/first');
  await deploy(s, single(17), ...twoJobs({ 'gateplan/after': 'Job/first' }));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await run.waitFor(/waiting +Run .*first/);
  expect(await s.get('Job', 'second')).toBeUndefined();
  await endJob(s, 'first');
  await run.waitFor(/waiting +Run .*second/);
  expect(await serversOf(pods)).toEqual(['postgres:16']);
  await endJob(s, 'second');
  exited(0, await run.finished);
});

test.concurrent('control: under kubectl both Jobs are on the claim at once', async ({ s, expect }) => {
  await deploy(s, claim('data-db-0'), ...twoJobs({ 'gateplan/after': 'Job/first' }));
  await s.kubectl(['apply', '-f', 'deploy']);
  const running = async () => (await s.api.list('Pod')).filter(({ status }) => status.phase === 'Running');
  await s.eventually(async () => (await running()).length > 1);
  expect((await running()).map(({ metadata }) => metadata.labels.app)).toEqual(['first', 'second']);
});

const pair = (version) => database({ replicas: 2, version });
const ENDLESS = { lab: { 'run-ms': FOREVER } };
const WAYS_OUT = {
  'fixing the Job': { git: [pair(17), perReplica()], runs: 3, version: 17 },
  '--allow rerun': { git: [pair(17), perReplica(ENDLESS)], allow: 'rerun', runs: 3, version: 17 },
  'gateplan/done': { git: [pair(17), perReplica(ENDLESS, { 'gateplan/done': 'true' })], runs: 2, version: 17 },
  'a revert with --allow data-loss': { git: [pair(16)], allow: 'data-loss', runs: 2, version: 16 },
};

test.concurrent.for(Object.keys(WAYS_OUT))(
  'one replica of two fails; the way out by %s works',
  async (way, { s, expect }) => {
    const { git, allow, runs, version } = WAYS_OUT[way];
    const pods = await installed(s, pair(16));
    await deploy(s, pair(17), perReplica(ENDLESS));
    const failing = s.apply();
    await endJob(s, 'upgrade-0');
    await endJob(s, 'upgrade-1', 1);
    expect(exited(5, await failing)).toContain('stays stopped');

    await deploy(s, ...git);
    if (allow) expect(exited(3, await s.plan())).toContain(`--allow ${allow}`);
    const recovery = applyCleanly(s, ...(allow ? ['--allow', allow] : []));
    if (allow === 'rerun') {
      await s.eventually(async () => (await runsOf(pods, 'upgrade')) === runs);
      await endJob(s, 'upgrade-1');
    }
    await recovery;
    expect(await runsOf(pods, 'upgrade')).toBe(runs);
    expect((await serversOf(pods)).slice(2)).toEqual([`postgres:${version}`, `postgres:${version}`]);
  },
);

const MISTYPED = [
  { whose: "the server's", git: [single('17-missing'), upgradeJob()] },
  { whose: "the Job's", git: [single(17), upgradeJob({ image: 'upgrade:missing' })] },
];

test.concurrent.for(sampled(MISTYPED))(
  'a mistyped tag in $whose image costs no downtime',
  async ({ git }, { s, expect }) => {
    await installed(s, single(16));
    const { uid } = (await s.get('Pod', 'db-0')).metadata;
    await deploy(s, ...git);
    expect(exited(5, await s.apply())).toMatch(/missing cannot be pulled[\s\S]*Nothing has been stopped/);
    expect((await s.get('Pod', 'db-0')).metadata).toSatisfy((now) => now.uid === uid && !now.deletionTimestamp);

    await deploy(s, single(17), upgradeJob());
    await applyCleanly(s);
    await s.eventually(async () => (await s.api.list('Job')).length === 1);
  },
);

test.concurrent('control: under kubectl a mistyped tag takes the server down', async ({ s, expect }) => {
  const pods = await installed(s, single(16));
  await s.kubectl(['set', 'image', 'statefulset/db', 'main=postgres:17-missing']);
  await s.eventually(async () => (await serversOf(pods)).length === 2);
  expect((await s.get('Pod', 'db-0')).status.phase).toBe('Pending');
});

test.concurrent('a new pod that would be refused blocks the stop', async ({ s, expect }) => {
  await installed(s, single(16));
  await s.kubectl(['label', 'namespace', s.namespace, 'pod-security.kubernetes.io/enforce=baseline']);
  const privileged = database({ replicas: 1, version: 17, container: { securityContext: { privileged: true } } });
  await deploy(s, privileged, upgradeJob());
  await s.eventually(async () => findingsOf(await planOf(s)).includes('blocker pod-refused StatefulSet/db'));

  // The control: the set itself is accepted, and is left with no pod.
  expect(
    await s.kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-'], { input: JSON.stringify(privileged) }),
  ).toMatchObject({ code: 0 });
  await s.eventually(async () =>
    (await s.api.list('Event')).some(({ message }) => /violates PodSecurity/.test(message)),
  );
  expect(await s.get('Pod', 'db-0')).toBeUndefined();
});

const onOneClaim = (version) => [
  claim('data'),
  deployment('db', { image: `postgres:${version}`, claims: ['data'] }, { spec: { strategy: { type: 'Recreate' } } }),
];
const deploymentsJob = upgradeJob({ claims: ['data'], annotations: { 'gateplan/while-stopped': 'Deployment/db' } });

test.concurrent('a Deployment that is paused, before the plan or after it, is not stopped', async ({ s, expect }) => {
  const pods = await installed(s, ...onOneClaim(16));
  const file = await savePlan(s, { 'deploy/db.yaml': [...onOneClaim(17), deploymentsJob] });
  await s.kubectl(['rollout', 'pause', 'deployment/db']);
  await refused(s, 4, ['apply', file]);
  const [command] = /kubectl rollout resume .*/.exec(exited(3, await s.plan()));
  await s.kubectl(command.split(' ').slice(1));
  await applyCleanly(s);
  expect(await serversOf(pods)).toEqual(['postgres:16', 'postgres:17']);
});

test.concurrent('control: a paused Deployment starts its old template again', async ({ s, expect }) => {
  const pods = await installed(s, ...onOneClaim(16));
  await s.kubectl(['rollout', 'pause', 'deployment/db']);
  await s.kubectl(['scale', 'deployment/db', '--replicas=0']);
  await s.eventually(async () => (await s.api.list('Pod')).length === 0);
  await s.kubectl(['set', 'image', 'deployment/db', 'main=postgres:17']);
  await s.kubectl(['scale', 'deployment/db', '--replicas=1']);
  await s.eventually(async () => (await serversOf(pods)).length === 2);
  expect(await serversOf(pods)).toEqual(['postgres:16', 'postgres:16']);
});

test.concurrent('no member below a partition starts on the old template', async ({ s, expect }) => {
  const partitioned = (version) =>
    database({ replicas: 2, version }, { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 1 } } });
  const pods = await installed(s, partitioned(16));
  await deploy(s, partitioned(17), perReplica());
  await applyCleanly(s);
  expect((await serversOf(pods)).slice(2)).toEqual(['postgres:17', 'postgres:17']);
});

test.concurrent('a member that comes after the plan makes it stale, and the next plan upgrades it too', async ({
  s,
  expect,
}) => {
  const pods = await installed(s, uncounted(16));
  const file = await savePlan(s, { 'deploy/db.yaml': [uncounted(17), perReplica()] });
  await s.kubectl(['scale', 'statefulset/db', '--replicas=2']);
  await s.kubectl(['rollout', 'status', 'statefulset/db']);
  expect(await refused(s, 4, ['apply', file])).toContain('data-db-1');
  await applyCleanly(s);
  expect(await runsOf(pods, 'upgrade')).toBe(2);
});

test.concurrent('a scale-up onto a claim that the upgrade passed by is a risk, until that claim is gone', async ({
  s,
  expect,
}) => {
  await installed(s, pair(16));
  await deploy(s, single(16));
  exited(0, await s.apply());
  await deploy(s, single(17), perReplica());
  await applyCleanly(s);
  expect((await s.get('PersistentVolumeClaim', 'data-db-1')).metadata.annotations).not.toHaveProperty([
    'receipts.gateplan/upgrade',
  ]);

  await deploy(s, pair(17), perReplica());
  expect(findingsOf(await planOf(s))).toEqual(['risk major-upgrade StatefulSet/db']);
  await s.kubectl(['delete', 'pvc/data-db-1']);
  await applyCleanly(s);
});

test.concurrent('another user of the claim blocks the stop, until the Job stops it too', async ({ s, expect }) => {
  const exporter = deployment('exporter', {
    claims: ['data-db-0'],
    annotations: { 'gateplan/after': 'StatefulSet/db' },
  });
  // Its zone has one node, which both then share.
  const single = (version) => database({ replicas: 1, version, storageClass: 'standard' });
  await installed(s, single(16), exporter);
  await deploy(s, single(17), exporter, upgradeJob());
  expect(exited(3, await s.plan())).toContain("add Deployment/exporter to the Job's gateplan/while-stopped");
  const both = { 'gateplan/while-stopped': 'StatefulSet/db, Deployment/exporter' };
  await deploy(s, single(17), exporter, upgradeJob({ annotations: both }));
  await applyCleanly(s);
});

test.concurrent('a server that is started beside the Job is reported as running, with a way out that works', async ({
  s,
  expect,
}) => {
  await installed(s, single(16));
  await deploy(s, single(17), upgradeJob(ENDLESS));
  const run = s.begin(['apply', ...s.target, '--yes']);
  await run.waitFor(/waiting +Run/);
  await s.kubectl(['scale', 'statefulset/db', '--replicas=1']);
  const report = exited(5, await run.finished);
  expect(report).toContain('no longer true');
  expect(report).not.toContain('stays stopped');
  expect(findingsOf(await planOf(s, '--allow', 'rerun'))).toContain('blocker job-running Job/upgrade');

  await s.kubectl(/kubectl (scale .*)/.exec(report)[1].split(' '));
  await endJob(s, 'upgrade');
  await deploy(s, single(17), upgradeJob({ ...ENDLESS, annotations: { 'gateplan/done': 'true' } }));
  await applyCleanly(s);
  expect((await s.get('Pod', 'db-0')).spec.containers[0].image).toBe('postgres:17');
});

test.concurrent("after a release the sequence's manager owns nothing, so a field that leaves git goes", async ({
  s,
  expect,
}) => {
  const deleting = retention('Retain', 'Delete');
  await installed(s, single(16, deleting));
  await deploy(s, single(17, deleting), upgradeJob());
  await applyCleanly(s);
  const { managedFields } = (await s.get('StatefulSet', 'db')).metadata;
  expect(managedFields.map(({ manager }) => manager)).not.toContain('gateplan-sequence');
  await deploy(s, single(17), upgradeJob());
  await applyCleanly(s);
  expect((await s.get('StatefulSet', 'db')).spec.persistentVolumeClaimRetentionPolicy.whenScaled).toBe('Retain');
});

test.concurrent('a set whose hold was lost with the state is not left at 0', async ({ s, expect }) => {
  await installed(s, uncounted(16));
  await deploy(s, uncounted(17), upgradeJob({ lab: { 'exit-code': 1 } }));
  exited(5, await s.apply());
  await s.api.delete('ConfigMap', 'gateplan-app');
  await deploy(s, uncounted(17), upgradeJob());
  expect(exited(3, await s.plan())).toMatch(/hold-lost[\s\S]*Set spec.replicas in git/);
  expect(await s.run(['status', ...s.target])).not.toMatchObject({ code: 0 });
  await deploy(s, single(17), upgradeJob());
  await applyCleanly(s);
  expect((await s.get('Pod', 'db-0')).spec.containers[0].image).toBe('postgres:17');
});

test.concurrent('growth does not hide another edit of the claim template', async ({ s, expect }) => {
  const labelled = single(16);
  labelled.spec.volumeClaimTemplates[0].metadata.labels = { backup: 'daily' };
  await installed(s, labelled);
  await deploy(s, database({ replicas: 1, size: '11Gi' }));
  expect(JSON.stringify((await planOf(s)).targets[0].changes.map(({ fields }) => fields))).toContain('daily');
});

test.concurrent('after a revert, no member counts as upgraded by the attempt that was given up', async ({
  s,
  expect,
}) => {
  const pair = (version) => database({ replicas: 2, version });
  const slow = perReplica({ lab: { 'run-ms': FOREVER } });
  const pods = await installed(s, pair(16));
  await deploy(s, pair(17), slow);
  const run = s.begin(['apply', ...s.target, '--yes']);
  await endJob(s, 'upgrade-0');
  await run.waitFor(/done +Run \S+upgrade-0/);
  await endJob(s, 'upgrade-1', 1);
  const report = exited(5, await run.finished);
  expect(report).toContain('Resuming this plan does not run the failed Job again');
  expect(report).not.toContain('--resume');
  const status = exited(5, await s.run(['status', ...s.target]));
  expect(status).toMatch(/\[held].*\n.*The workload is stopped[\s\S]*\[not-ready] \S+\/Job\/upgrade-1/);
  expect(status).not.toContain('[drift]');

  await deploy(s, pair(16));
  exited(0, await s.apply('--allow', 'data-loss'));
  await deploy(s, pair(17), slow);
  expect(findingsOf(await planOf(s, '--allow', 'rerun'))).toContain('blocker job-already-ran Job/upgrade');

  await deploy(s, pair(17), merge(perReplica(), { metadata: { name: 'again' } }));
  await applyCleanly(s);
  const started = (await pods.history()).filter(({ type, name }) => type === 'added' && name.startsWith('again-'));
  expect(started).toHaveLength(2);
});

test.concurrent('nor after a revert that was cut short once the old version had started', async ({ s, expect }) => {
  const pair = (version, lab = {}) => database({ replicas: 2, version, lab });
  const slow = perReplica({ lab: { 'run-ms': FOREVER } });
  await installed(s, pair(16));
  await deploy(s, pair(17), slow);
  const run = s.begin(['apply', ...s.target, '--yes']);
  await endJob(s, 'upgrade-0');
  await run.waitFor(/done +Run \S+upgrade-0/);
  await endJob(s, 'upgrade-1', 1);
  exited(5, await run.finished);

  await deploy(s, pair(16, { 'never-ready': true }));
  await applyUntil(s, ['apply', ...s.target, '--yes', '--allow', 'data-loss'], /db-0: running, but not ready/);
  await deploy(s, pair(17), slow);
  expect(findingsOf(await planOf(s, '--allow', 'rerun'))).toContain('blocker job-already-ran Job/upgrade');
});
