import {
  after,
  exited,
  expectNothingLeft,
  HELD,
  objectWrites,
  podsOf,
  release,
  startApply,
  trellises,
  verdictsOfApply,
} from '../../helpers/custom-resources.js';
import { applyCleanly, planOf } from '../../helpers/expectations.js';
import type { KubeObject } from '../../lab/api.js';
import { claim, configMap, crd, deployment, job, merge, namespace, statefulSet } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const schemaWith = (...fields: string[]) => ({
  type: 'object',
  properties: { spec: { type: 'object', properties: Object.fromEntries(fields.map((f) => [f, { type: 'string' }])) } },
});

test.concurrent('case 19: an instance, its CRD and its namespace install at once, as does a new field', async ({
  s,
  expect,
}) => {
  const home = s.unique('orchard');
  s.defer(() => s.api.delete('Namespace', home));
  const { definition, group, kind, named } = trellises(s, { status: false, schema: schemaWith('wood') });
  const vine = named('vine', { wood: 'oak' }, { metadata: { namespace: home } });
  await s.commit({ 'deploy/all.yaml': [vine, definition, namespace(home)] });

  const changes = (await planOf(s)).targets.flatMap((target) => target.changes);
  expect(changes.map(({ action, object, checked }) => `${action} ${object.kind} ${checked}`).sort()).toEqual([
    'create CustomResourceDefinition server',
    'create Namespace server',
    'create Trellis deferred',
  ]);
  expect(await s.writes()).toEqual([]);
  expect(await verdictsOfApply(s)).toContain('established');

  const wider = crd(group, 'Trellis', { status: false, schema: schemaWith('wood', 'wire') });
  await s.commit({ 'deploy/all.yaml': [merge(vine, { spec: { wire: 'steel' } }), wider, namespace(home)] });
  await applyCleanly(s);
  expect((await s.api.get(kind, 'vine', home))?.spec).toEqual({ wood: 'oak', wire: 'steel' });
});

test.concurrent('case 19: a kind that nothing defines is a plan error', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [configMap('dials'), trellises(s).named('vine')] });
  const result = await s.apply();
  expect([1, 3]).toContain(result.code);
  expect(result.stdout + result.stderr).toMatch(/deploy\/all\.yaml:\d+/);
  expect(result.stdout + result.stderr).toContain('Trellis');
  expect(await s.writes()).toEqual([]);
});

test.concurrent.for(['in git', 'not in git'])(
  "the target's own namespace is made first: %s",
  async (where, { s, expect }) => {
    const home = s.unique('fresh');
    s.defer(() => s.api.delete('Namespace', home));
    s.target.splice(-1, 1, home);
    const own = where === 'in git' ? [namespace(home, { metadata: { labels: { team: 'pears' } } })] : [];
    await s.commit({ 'deploy/all.yaml': [deployment('press'), ...own] });
    await applyCleanly(s);
    expect((await s.api.get('Deployment', 'press', home))?.status.readyReplicas).toBe(1);
    expect((await s.api.get('Namespace', home))?.metadata.labels.team).toBe(own[0]?.metadata.labels.team);
  },
);

test.concurrent('a cycle is shown as a path, and nothing is written', async ({ s, expect }) => {
  const ring = [
    ['a', 'b'],
    ['b', 'c'],
    ['c', 'a'],
  ].map(([name, next]) => deployment(`${name}`, {}, after(`Deployment/${next}`)));
  await s.commit({ 'deploy/all.yaml': ring });
  const output = exited(3, await s.apply()).replaceAll(`${s.namespace}/`, '');
  expect(output).toContain('Deployment/c -> Deployment/a -> Deployment/b -> Deployment/c');
  expect(await s.writes()).toEqual([]);
});

test.concurrent('an inferred edge yields to a declared one', async ({ s, expect }) => {
  const reader = (name: string) =>
    deployment(name, { container: { envFrom: [{ configMapRef: { name, optional: true } }] } });
  await s.commit({
    'deploy/all.yaml': [
      reader('usual'),
      configMap('usual'),
      reader('late'),
      configMap('late', {}, after('Deployment/late')),
    ],
  });
  await applyCleanly(s);
  const writes = await objectWrites(s);
  expect(writes.filter((write) => write.endsWith('/usual'))).toEqual([
    'write configmaps/usual',
    'write deployments/usual',
  ]);
  expect(writes.filter((write) => write.endsWith('/late'))).toEqual([
    'write deployments/late',
    'write configmaps/late',
  ]);
});

test.concurrent.for(['unchanged', 'outside the target'])(
  'gateplan/after waits for an object that is %s',
  async (which, { s, expect }) => {
    const db = deployment('db', { lab: { 'start-ms': HELD } });
    if (which === 'unchanged') {
      await s.commit({ 'deploy/db.yaml': db });
      await applyCleanly(s, '--no-wait');
    } else await s.api.create(db);
    await s.commit({ 'deploy/flag.yaml': configMap('flag', {}, after('Deployment/db')) });
    s.resetAudit();
    const run = startApply(s);
    await run.sees(/0\/1 ready, waiting for db-/);
    expect(await s.get('ConfigMap', 'flag')).toBeUndefined();
    await release(s, await podsOf(s, 'db'), 'start');
    exited(0, await run.finished);
    expect(await objectWrites(s)).toEqual(['write configmaps/flag']);
    await expectNothingLeft(s);
  },
);

test.concurrent('gateplan/after that names nothing blocks the plan', async ({ s, expect }) => {
  await s.commit({ 'deploy/flag.yaml': configMap('flag', {}, after('Deployment/bd')) });
  expect(exited(3, await s.plan())).toContain('Deployment/bd, which is neither in this target nor in the cluster');
});

test.concurrent('two workloads that wait for each other both start with --concurrency 1', async ({ s }) => {
  const peers = ['east', 'west'];
  await s.commit({ 'deploy/all.yaml': peers.map((name) => statefulSet(name, { lab: { 'start-ms': HELD } })) });
  const applying = applyCleanly(s, '--concurrency', '1');
  const pods = await Promise.all(peers.map((name) => s.eventually(() => s.get('Pod', `${name}-0`))));
  await release(s, pods, 'start');
  await applying;
});

test.concurrent('--step asks before each stage, and a no stops there', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [configMap('first'), configMap('second', {}, after('ConfigMap/first'))] });
  const run = s.start(['apply', ...s.target, '--yes', '--step']);
  await run.waitFor(/Stage 1 .*\n.*ConfigMap\/first\nRun this stage\?/);
  expect(await objectWrites(s)).toEqual([]);
  run.child.stdin?.write('y\n');
  await run.waitFor(/Stage 2 .*\n.*ConfigMap\/second\nRun this stage\?/);
  run.child.stdin?.write('n\n');
  expect((await run.finished).code).not.toBe(0);
  expect(await objectWrites(s)).toEqual(['write configmaps/first']);
  await applyCleanly(s);
});

test.concurrent('--format json streams one event to a line, in order', async ({ s, expect }) => {
  await s.commit({
    'deploy/all.yaml': [deployment('db', { lab: { 'start-ms': HELD } }), configMap('flag', {}, after('Deployment/db'))],
  });
  const run = startApply(s);
  await run.sees(/waiting for db-/);
  await release(s, await podsOf(s, 'db'), 'start');
  const result = await run.finished;
  exited(0, result);
  const events = result.stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect([...new Set(events.map(({ type, step }) => `${type} ${step?.number ?? ''}`.trim()))]).toEqual([
    'plan',
    'target-started',
    'step-started 1',
    'step-waiting 1',
    'step-finished 1',
    'step-started 2',
    'step-finished 2',
    'target-finished',
  ]);
  expect(events.at(-1).result.outcome).toBe('succeeded');
});

const lingering = { claims: ['cellar'], lab: { 'stop-ms': HELD } };
const writer = deployment('writer', lingering);
const cellar = claim('cellar', { storageClass: 'immediate' });

async function startWriter(s: Scenario) {
  await s.commit({ 'deploy/cellar.yaml': cellar, 'deploy/all.yaml': writer });
  exited(0, await s.apply());
  const old = await podsOf(s, 'writer');
  s.defer(() => s.api.delete('Pod', old[0]?.metadata.name, s.namespace, { gracePeriodSeconds: 0 }));
  const recorder = await s.recordPods();
  return { old, overlapped: (other: string) => recorder.overlapped(old[0]?.metadata.name, other) };
}

/** Each is the next commit. Its last object must not have a pod while the old pod of `writer` exists. */
const SUCCESSIONS: Record<string, KubeObject[]> = {
  'case 24: a Job after an update': [
    deployment('writer', { image: 'app:2' }),
    job('next', {}, after('Deployment/writer')),
  ],
  'case 24: a Job after scaling to 0': [
    merge(writer, { spec: { replicas: 0 } }),
    job('next', {}, after('Deployment/writer')),
  ],
  'case 24: a Job after a delete': [job('next', {}, after('Deployment/writer'))],
  'a PVC taken, with no annotation, from a deleted workload': [deployment('next', { claims: ['cellar'] })],
  'a PVC taken, with no annotation, from a workload scaled to 0': [
    merge(writer, { spec: { replicas: 0 } }),
    deployment('next', { claims: ['cellar'] }),
  ],
  'a PVC taken, with no annotation, from a workload that runs on': [
    deployment('writer'),
    deployment('next', { claims: ['cellar'] }),
  ],
};

for (const [name, objects] of Object.entries(SUCCESSIONS)) {
  test.concurrent(`${name} waits for the old pod to go`, async ({ s, expect }) => {
    const { old, overlapped } = await startWriter(s);
    await s.commit({ 'deploy/all.yaml': objects });
    // What protects a claim holds even under --no-wait.
    const run = startApply(s, '--allow', 'stranded-data', ...(name.includes('claim') ? ['--no-wait'] : []));
    await run.sees(new RegExp(`${old[0]?.metadata.name}.* to go|pod left: .*${old[0]?.metadata.name}`));
    expect(await s.get(objects.at(-1)?.kind, 'next')).toBeUndefined();
    await release(s, old, 'stop');
    exited(0, await run.finished);
    await s.eventually(async () => (await podsOf(s, 'next')).length);
    expect(await overlapped('next')).toBe(false);
    await expectNothingLeft(s);
  });

  test.concurrent(`${name}, control: under kubectl it runs beside the old pod`, async ({ s, expect }) => {
    const kubectl = async (args: string[], object?: KubeObject) =>
      exited(0, await s.kubectl(args, { input: JSON.stringify(object) }));
    const apply = (object?: KubeObject) => kubectl(['apply', '-f', '-'], object);
    await s.api.create(cellar);
    await apply(writer);
    await s.eventually(async () => (await s.get('Deployment', 'writer'))?.status.readyReplicas);
    const old = await podsOf(s, 'writer');
    const recorder = await s.recordPods();
    if (objects.length === 1) await kubectl(['delete', 'deployment/writer']);
    else await apply(objects[0]).then(() => kubectl(['rollout', 'status', 'deployment/writer']));
    await apply(objects.at(-1));
    await s.eventually(async () => (await podsOf(s, 'next')).length);
    expect(await recorder.overlapped(old[0]?.metadata.name, 'next')).toBe(true);
    await release(s, old, 'stop');
  });
}

test.concurrent('a workload is deleted in the foreground, and what its pods use outlives them', async ({
  s,
  expect,
}) => {
  await s.commit({ 'deploy/dials.yaml': configMap('dials') });
  const { old } = await startWriter(s);
  await s.commit({ 'deploy/all.yaml': null, 'deploy/dials.yaml': null });
  const run = startApply(s, '--no-wait', '--allow', 'stranded-data');
  await run.sees(/writer-.* to go/);
  expect((await s.get('Deployment', 'writer'))?.metadata.finalizers).toEqual(['foregroundDeletion']);
  expect(await s.get('ConfigMap', 'dials')).toBeDefined();
  await release(s, old, 'stop');
  exited(0, await run.finished);
  expect(await podsOf(s, 'writer')).toEqual([]);
  expect(await s.get('ConfigMap', 'dials')).toBeUndefined();
});

test.concurrent('control: kubectl delete returns, and takes what they use, while the pods remain', async ({
  s,
  expect,
}) => {
  await Promise.all([cellar, writer, configMap('dials')].map((object) => s.api.create(object)));
  await s.eventually(async () => (await s.get('Deployment', 'writer'))?.status.readyReplicas);
  exited(0, await s.kubectl(['delete', 'deployment/writer', 'configmap/dials']));
  const old = await podsOf(s, 'writer');
  expect([old.length, await s.get('ConfigMap', 'dials')]).toEqual([1, undefined]);
  await release(s, old, 'stop');
});
