// No secret value is printed, saved or stored, whatever goes wrong.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { connect } from '../../src/cluster/connect.js';
import { canonicalJson } from '../../src/kube/json.js';
import { acquireLease } from '../../src/state/lease.js';
import { openStore, readState } from '../../src/state/store.js';
import { database, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../helpers/expectations.js';
import { startFaultProxy } from '../lab/fault-proxy.js';
import { type Fault, refuse } from '../lab/faults.js';
import { configMap, deployment, job, secret } from '../lab/manifests.js';
import { useSources } from '../lab/renderers.js';
import { type Scenario, test } from '../lab/scenario.js';

const [OLD, NEW, PIN] = ['canary-quince-731', 'canary-medlar-942', '48213377'];
const HEAD = 'apiVersion: v1\nkind: Secret\nmetadata: {name: key}\n';
const base64 = (text: string) => Buffer.from(text).toString('base64');

function expectNoSecret(text: string) {
  for (const value of [OLD, NEW, PIN]) {
    expect(text).not.toContain(value);
    expect(text).not.toContain(base64(value));
  }
}

/** The target's state, with whatever is compressed in it unpacked. */
async function storedState(s: Scenario) {
  const objects = (await Promise.all(['ConfigMap', 'Secret', 'Lease'].map((kind) => s.api.list(kind)))).flat();
  const state = objects.filter(({ metadata }) => metadata.name.startsWith('gateplan'));
  const packed = state.flatMap((object) =>
    Object.values<string>(object.binaryData ?? (object.kind === 'Secret' ? object.data : undefined) ?? {}),
  );
  return JSON.stringify(state) + packed.map((value) => unzipSync(Buffer.from(value, 'base64'))).join('\n');
}

test.concurrent('case 6: a key that leaves stringData leaves the Secret', async ({ s }) => {
  await s.commit({ 'deploy/key.yaml': secret('key', { current: OLD, retired: NEW }) });
  await applyCleanly(s);
  await s.commit({ 'deploy/key.yaml': secret('key', { current: OLD }) });
  const output = printed(await applyCleanly(s));
  expect(output).toMatch(/data\.retired\s+\(secret value removed\)/);
  expectNoSecret(output);
  expect((await s.get('Secret', 'key'))?.data).toEqual({ current: base64(OLD) });
});

test.concurrent("case 36: kubectl's copy of a Secret shows nowhere, from adoption to pruning", async ({ s }) => {
  await s.commit({ 'deploy/key.yaml': secret('key', { word: OLD }), 'deploy/dials.yaml': configMap('dials') });
  await s.kubectl(['apply', '-f', 'deploy/key.yaml']);
  expect(JSON.stringify((await s.get('Secret', 'key'))?.metadata.annotations)).toContain(OLD);

  const file = join(s.home, 'plan.json');
  const commits = { adopt: secret('key', { word: OLD }), update: secret('key', { word: NEW }), delete: null };
  for (const [action, content] of Object.entries(commits)) {
    await s.commit({ 'deploy/key.yaml': content });
    const planned = await s.plan('--out', file);
    expect(planned.stdout).toMatch(new RegExp(`${action} .*Secret/key`));
    const shown = await s.run(['show', file, '--format', 'markdown']);
    const applied = await s.run(['apply', file, '--format', 'json']);
    expect(applied.code, printed(applied)).toBe(0);
    expect((await s.get('Secret', 'key'))?.data.word).toBe(content ? base64(content.stringData.word) : undefined);
    const state = await storedState(s);
    expect(state).toContain('dials');
    expectNoSecret([...[planned, shown, applied].map(printed), readFileSync(file, 'utf8'), state].join('\n'));
  }
});

test.concurrent('case 37: a Secret that is invalid, or does not parse, is not quoted', async ({ s }) => {
  await s.commit({
    'deploy/number.yaml': `${HEAD}stringData: {pin: ${PIN}, word: ${OLD}}\n`,
    'deploy/syntax.yaml': `${HEAD}stringData:\n  word: ${OLD}\n   pin: [${PIN}\n`,
    'deploy/alias.yaml': `${HEAD}stringData:\n  word: *${NEW}\n`,
  });
  const result = await s.plan();
  expect(result.code).toBe(1);
  for (const part of [
    'deploy/number.yaml',
    'stringData.pin is not a string',
    'deploy/syntax.yaml:',
    'deploy/alias.yaml:5',
  ])
    expect(result.stderr).toContain(part);
  expectNoSecret(printed(result));
});

test.concurrent('case 37: a Secret with a misspelled or misplaced field is not shown', async ({ s }) => {
  await s.commit({
    'deploy/key.yaml': `${HEAD}stringdata: {word: ${OLD}}\n`,
    'deploy/indented.yaml': secret('indented', {}, { metadata: { stringData: { word: NEW } } }),
  });
  const result = await s.plan('--format', 'json');
  expect(result.code).not.toBe(0);
  expect(printed(result)).toContain('stringdata');
  expectNoSecret(printed(result));
});

test.concurrent('case 37: a server that echoes the request is quoted without the values', async ({ s }) => {
  await s.commit({ 'deploy/key.yaml': secret('key', { word: OLD, pin: PIN }) });
  const echo =
    (status: number): Fault =>
    (request, forward) =>
      refuse(status, { message: `cannot take ${OLD} in ${request.body}` })(request, forward);
  // A refusal is a finding, a conflict that lasts is an error, and a refused write is a failed step.
  for (const [dryRun, status, code] of [
    [true, 422, 3],
    [true, 409, 1],
    [false, 422, 5],
  ] as const) {
    const proxy = await startFaultProxy(s);
    proxy.on({ resource: 'secrets', name: 'key', method: 'PATCH', dryRun }, echo(status));
    const result = await s.run(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
    expect(result.code, printed(result)).toBe(code);
    expect(printed(result)).toContain('cannot take (secret) in');
    expectNoSecret(printed(result) + (await storedState(s)));
  }
});

test.concurrent('a saved plan masks a Secret that it does not change, in parts and across a cut', async ({ s }) => {
  const key = secret('key', { url: `postgres://app:${OLD}@db/shop`, word: NEW });
  await s.commit({ 'deploy/key.yaml': key });
  await applyCleanly(s);
  // The log is written after the plan, as a real one is.
  await s.commit({ 'deploy/job.yaml': job('seed', { lab: { 'run-ms': 3_600_000, 'exit-code': 1 } }) });
  const file = join(s.home, 'plan.json');
  await s.plan('--out', file);
  const run = s.begin(['apply', file]);
  const [pod] = await s.eventually(async () => {
    const pods = await s.api.list('Pod');
    return pods.length > 0 && pods;
  });
  const log = `FATAL: wrong password ${OLD}\n${'x'.repeat(490)} ${NEW}`;
  await s.api.patch('Pod', pod.metadata.name, { metadata: { annotations: { 'lab/log': log, 'lab/run-ms': '0' } } });
  const output = printed(await run.finished);
  expect(output).toContain('FATAL: wrong password (secret)');
  expect(output).not.toContain(NEW.slice(0, 6));
  expectNoSecret(output);
  expect((await s.kubectl(['logs', pod.metadata.name])).stdout).toContain(OLD);
});

test.concurrent("a Secret's password is masked where another object repeats it", async ({ s }) => {
  const container = { env: [{ name: 'URL', value: `postgres://app:${OLD}@db/shop` }], args: [`--password=${OLD}`] };
  const copies = [
    configMap('dials', { 'app.ini': `password = ${OLD}`, speed: 'brisk' }),
    deployment('api', { container }),
  ];
  await s.commit({ 'deploy/all.yaml': copies });
  expect((await s.plan('--format', 'json')).stdout, 'with no Secret, nothing marks it').toContain(OLD);

  await s.commit({ 'deploy/key.yaml': secret('key', { password: OLD }) });
  const file = join(s.home, 'plan.json');
  const results = [await s.plan('--out', file), await s.run(['apply', file])];
  expect(results.map(({ code }) => code)).toEqual([0, 0]);
  expect(readFileSync(file, 'utf8')).toContain('brisk');
  expectNoSecret([...results.map(printed), readFileSync(file, 'utf8'), await storedState(s)].join('\n'));
  expect((await s.get('Deployment', 'api')).spec.template.spec.containers).toMatchObject([container]);
  await applyCleanly(s);
});

test.concurrent('a Job that has run stays run, as a Secret gains and loses its password', async ({ s }) => {
  await s.commit({ 'deploy/job.yaml': job('seed', { container: { args: [`--password=${OLD}`] } }) });
  await applyCleanly(s);
  await s.api.delete('Job', 'seed', undefined, { propagationPolicy: 'Background' });
  for (const password of [OLD, NEW]) {
    await s.commit({ 'deploy/key.yaml': secret('key', { password }) });
    await applyCleanly(s);
    expect(await s.get('Job', 'seed')).toBeUndefined();
  }
});

/** The plan in each format, and its file. */
async function planEveryWay(s: Scenario, ...args: string[]) {
  const file = join(s.home, 'plan.json');
  const results = [await s.plan('--out', file, ...args)];
  for (const format of ['markdown', 'html']) results.push(await s.run(['show', file, '--format', format]));
  return { file, text: [...results.map(printed), readFileSync(file, 'utf8')].join('\n') };
}

async function applySaved(s: Scenario, file: string) {
  const results = [await s.run(['verify', file]), await s.run(['apply', file, '--format', 'json'])];
  for (const result of results) expect(result.code, printed(result)).toBe(0);
  return results.map(printed).join('\n');
}

test.concurrent('a live password that git never had is masked, by its name or by a Secret that the pod reads', async ({
  s,
}) => {
  const env = (words: object) => Object.entries(words).map(([name, value]) => ({ name, value }));
  const live = [
    secret('db', { word: NEW }),
    configMap('dials', { 'app.ini': `speed = slow\npassword = ${OLD}\n`, API_TOKEN: `${PIN}x`, motto: NEW }),
    deployment('api', {
      container: {
        env: env({ DB_PASSWORD: OLD, WORD: NEW, MODE: 'by-hand-7' }),
        args: ['--token', `${PIN}x`, '--port=1'],
      },
    }),
  ];
  s.write({ 'former.yaml': live });
  await s.kubectl(['apply', '-f', 'former.yaml']);
  const container = {
    envFrom: [{ secretRef: { name: 'db' } }, { configMapRef: { name: 'dials' } }],
    args: ['--port=2'],
  };
  await s.commit({
    'deploy/all.yaml': [configMap('dials', { 'app.ini': 'speed = fast\n' }), deployment('api', { container })],
  });

  const { file, text } = await planEveryWay(s);
  for (const shown of ['by-hand-7', 'speed = slow', 'password = (secret)', '--port=1']) expect(text).toContain(shown);
  // The saved plan must not take its own masks for someone's edit.
  for (const [kind, name] of [
    ['ConfigMap', 'dials'],
    ['Deployment', 'api'],
  ])
    await s.api.patch(kind, name, { metadata: { annotations: { seen: 'yes' } } });
  expectNoSecret([text, await applySaved(s, file), await storedState(s)].join('\n'));
  expect((await s.get('ConfigMap', 'dials')).data).toEqual({ 'app.ini': 'speed = fast\n' });
  expect(changesOf(await planOf(s))).toEqual([]);
});

test.concurrent('a masked password that is the only change is still overwritten', async ({ s }) => {
  await s.commit({ 'deploy/dials.yaml': configMap('dials', { DB_PASSWORD: 'from-git' }) });
  await applyCleanly(s);
  await s.api.patch('ConfigMap', 'dials', { data: { DB_PASSWORD: OLD } });
  const { file, text } = await planEveryWay(s);
  expectNoSecret(text + (await applySaved(s, file)));
  expect((await s.get('ConfigMap', 'dials')).data).toEqual({ DB_PASSWORD: 'from-git' });
});

test.concurrent('a live password is not held in the clear, nor lost to a growth', async ({ s }) => {
  const commit = (options: object, ...more: object[]) =>
    s.commit({ 'deploy/db.yaml': [database({ replicas: 1, ...options }), ...more] });
  await commit({});
  await applyCleanly(s);
  await s.kubectl(['set', 'env', 'statefulset/db', 'MODE=by-hand-7']);
  await commit({ size: '11Gi' });
  expect(findingsOf(await planOf(s)).join()).not.toContain('secret-moved');
  await s.kubectl(['set', 'env', 'statefulset/db', `BACKUP_PASSWORD=${OLD}`]);
  expect(findingsOf(await planOf(s))).toContain('blocker secret-moved StatefulSet/db');

  await commit({}, upgradeJob({ lab: { 'exit-code': 1 } }));
  const failed = await s.apply();
  expect(failed.code, printed(failed)).toBe(5);
  const state = await storedState(s);
  expect(state).toContain('{"name":"BACKUP_PASSWORD","value":"(secret)"}');
  expectNoSecret(printed(failed) + state);

  await s.api.delete('StatefulSet', 'db', undefined, { propagationPolicy: 'Background' });
  expect(findingsOf(await planOf(s))).toContain('blocker secret-moved StatefulSet/db');
});

test.concurrent("a generated Secret's suffix is in no plan or log, from its creation to its pruning", async ({ s }) => {
  await useSources(s, [{ path: 'app' }]);
  const container = { envFrom: [{ secretRef: { name: 'key' } }, { configMapRef: { name: 'dials' } }] };
  const commit = (word: string, lab = {}) =>
    s.commit({
      'app/api.yaml': deployment('api', { container, lab }),
      'app/kustomization.yaml': {
        resources: ['api.yaml'],
        secretGenerator: [{ name: 'key', literals: [`word=${word}`] }],
        configMapGenerator: [{ name: 'dials', literals: ['speed=slow'] }],
      },
    });
  const namesOf = async (kind: string, stem: string) =>
    (await s.api.list(kind)).map(({ metadata }) => metadata.name).filter((name) => name.startsWith(stem));
  const [said, names] = [[], new Set<string>()];
  for (const [word, lab] of [
    [OLD, {}],
    [NEW, {}],
    [NEW, { 'start-ms': 50 }],
  ] as const) {
    await commit(word, lab);
    const { file, text } = await planEveryWay(s);
    said.push(text, await applySaved(s, file));
    if (names.size > 0) said.push(printed(await s.plan('--base', 'HEAD~1', '--format', 'json')));
    const [name, ...others] = await namesOf('Secret', 'key-');
    expect(others).toEqual([]);
    expect(JSON.stringify(await s.get('Deployment', 'api'))).toContain(name);
    names.add(name);
    expect(changesOf(await planOf(s))).toEqual([]);
  }
  expect(names.size).toBe(2);
  for (const name of names) expect(said.join()).not.toContain(name.slice(-10));
  expect(said.join(), "a ConfigMap's suffix is no secret").toContain((await namesOf('ConfigMap', 'dials-'))[0]);

  await commit(PIN);
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, name: 'api' }, refuse(403));
  const failed = await s.run(['apply', '--yes'], proxy);
  const resumed = await s.run(['apply', '--resume']);
  expect([failed.code, resumed.code], printed(resumed)).toEqual([5, 0]);
  const [last, ...others] = await namesOf('Secret', 'key-');
  expect([others, names.has(last)]).toEqual([[], false]);
  expect(printed(failed) + printed(resumed)).not.toContain(last.slice(-10));
});

test.concurrent('a checksum is masked on a pod that reads a Secret, whatever its name', async ({ s }) => {
  const sumOf = (text: string) => createHash('sha256').update(text).digest('hex');
  const summing = (name: string, text: string, container = {}) =>
    deployment(
      name,
      { container },
      { spec: { template: { metadata: { annotations: { 'checksum/config': sumOf(text) } } } } },
    );
  for (const word of [OLD, NEW]) {
    const api = summing('api', word, { envFrom: [{ secretRef: { name: 'key' } }] });
    await s.commit({ 'deploy/all.yaml': [secret('key', { word }), api, summing('web', 'dials')] });
    const { file, text } = await planEveryWay(s);
    if (word === OLD) expect(text).toContain(sumOf('dials'));
    const all = text + (await applySaved(s, file)) + (await storedState(s));
    for (const one of [OLD, NEW]) expect(all).not.toContain(sumOf(one));
    expect(JSON.stringify(await s.get('Deployment', 'api'))).toContain(sumOf(word));
  }
});

test.concurrent("a Job's receipt has no fast hash of a password, and an earlier release's still counts", async ({
  s,
}) => {
  const seed = (name: string, word: string) => job(name, { container: { args: [`--password=${word}`] } });
  const fastHashOf = ({ spec }: any) => createHash('sha256').update(canonicalJson(spec)).digest('hex').slice(0, 16);
  const [copying, plain] = [seed('seed', OLD), seed('plain', 'none')];
  await s.commit({ 'deploy/all.yaml': [secret('key', { password: OLD }), copying, plain] });
  const planned = JSON.stringify(await planOf(s));
  expect(planned).toContain(fastHashOf(plain));
  expect(planned).not.toContain(fastHashOf(copying));
  await applyCleanly(s);
  await s.api.delete('Job', 'seed', undefined, { propagationPolicy: 'Background' });

  const cluster = await connect({ kubeconfig: s.kubeconfig, env: {} });
  s.defer(() => cluster.close());
  const target = { name: 'app', namespace: s.namespace };
  const lease = await acquireLease(cluster, target, { holder: 'an earlier release' });
  const store = await openStore(cluster, target, lease);
  const key = [...store.state.receipts.keys()].find((one) => one.endsWith('/seed'));
  store.state.receipts.set(key, { outcome: 'succeeded', spec: fastHashOf(copying) });
  await store.save();
  await lease.release();

  await applyCleanly(s);
  expect(await s.get('Job', 'seed')).toBeUndefined();
  expect((await readState(cluster, target)).receipts.get(key)).toEqual({
    outcome: 'succeeded',
    spec: expect.stringMatching(/^scrypt:/),
  });
});
