import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../src/cluster/connect.js';
import { readState } from '../../src/state/store.js';
import { hook, podsInOrder, press } from '../helpers/charts.js';
import { database, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../helpers/expectations.js';
import { kill, startFaultProxy } from '../lab/fault-proxy.js';
import { refuse } from '../lab/faults.js';
import { configMap, crd, deployment, instanceOf, pod, secret } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { test } from '../lab/scenario.js';

const CANARY = 'canary-quince-731';
const wordOf = async (s, name) => atob((await s.get('Secret', name)).data.word);

const sharedPassword = `{{ $word := randAlphaNum 24 }}
${JSON.stringify(secret('press-key', { word: '{{ $word }}' }))}
---
${JSON.stringify(secret('press-url', { word: 'db://{{ $word }}@db' }, { metadata: { annotations: { 'gateplan/after': 'Secret/press-key' } } }))}
`;

test.concurrent('case 5: a generated password is set once, warned of, and outside the digest', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  await s.commit(chart('press', { 'keys.yaml': sharedPassword }));
  const [first, second] = [await planOf(s, '--out', join(s.home, 'plan.json')), await planOf(s)];
  expect(first.targets[0].digest).toBe(second.targets[0].digest);
  expect(findingsOf(first)).toContain('warning unstable-render Secret/press-key');

  // Killed between the two Secrets, so that the second comes from another render.
  const proxy = await startFaultProxy(s);
  proxy.on(
    { write: true, name: 'press-url' },
    kill('before', () => run.child),
  );
  const run = s.start(['apply', join(s.home, 'plan.json')], proxy);
  expect(await run.finished).toMatchObject({ signal: 'SIGKILL' });
  await s.run(['unlock']);
  expect(await s.run(['apply', '--resume'])).toMatchObject({ code: 0 });
  const word = await wordOf(s, 'press-key');
  expect(await wordOf(s, 'press-url')).toBe(`db://${word}@db`);

  await s.commit({ 'press/templates/keys.yaml': sharedPassword.replace('"word"', '"more":"x","word"') });
  expect(printed(await applyCleanly(s))).toContain('data.more');
  expect(await wordOf(s, 'press-key')).toBe(word);
});

test.concurrent('case 17: hooks run in order, on their own occasion, and only when something changes', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  const deleted = { 'helm.sh/hook-delete-policy': 'hook-succeeded' };
  const hooks = [
    hook('seed', 'pre-install', { 'helm.sh/hook-weight': '2' }),
    hook('schema', 'pre-install,pre-upgrade', { 'helm.sh/hook-weight': '-1', ...deleted }, { 'run-ms': 500 }),
    pod('announce', { annotations: { 'helm.sh/hook': 'post-upgrade' } }),
    hook('cleanup', 'pre-delete'),
    pod('probe', { annotations: { 'helm.sh/hook': 'test' } }),
  ];
  await s.commit(chart('press', { 'hooks.yaml': hooks, 'api.yaml': deployment('api') }));
  const pods = await s.recordPods();
  expect(printed(await applyCleanly(s))).toContain('[hook-not-applied]');
  await applyCleanly(s);
  expect(await podsInOrder(pods)).toEqual(['schema', 'seed', 'api']);

  for (const image of ['app:2', 'app:3']) {
    await s.commit({ 'press/templates/api.yaml': deployment('api', { image }) });
    await applyCleanly(s);
  }
  expect((await podsInOrder(pods)).slice(3)).toEqual(['schema', 'api', 'announce', 'schema', 'api', 'announce']);
  expect(await s.run(['status'])).toMatchObject({ code: 0 });
});

test.concurrent('a failed hook keeps the change back, and runs again once the release is fixed', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  const release = (image, code) =>
    chart('press', {
      'all.yaml': [deployment('api', { image }), hook('schema', 'pre-upgrade', {}, { 'exit-code': code })],
    });
  await s.commit(release('app:1', 1));
  await applyCleanly(s);
  await s.commit(release('app:2', 1));
  expect(await s.apply()).toMatchObject({ code: 5 });
  expect((await s.get('Deployment', 'api')).spec.template.spec.containers[0].image).toBe('app:1');
  expect(findingsOf(await planOf(s))).toEqual(['risk rerun Job/schema']);
  await s.commit(release('app:2', 0));
  await applyCleanly(s);
});

test.concurrent('case 18: objects land in the release’s namespace, and a ClusterRole in none', async ({
  s,
  expect,
}) => {
  const [name, home] = [s.unique('reader'), s.unique('state')];
  s.defer(() => Promise.all([s.api.delete('ClusterRole', name), s.api.delete('Namespace', home)]));
  await useSources(s, [{ helm: { ...press.helm, namespace: s.namespace } }], { target: { namespace: home }, helm: 3 });
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } };
  await s.commit(
    chart('press', { 'all.yaml': [configMap('dials', { server: '{{ .Capabilities.KubeVersion.Minor }}x' }), role] }),
  );
  expect((await planOf(s)).targets[0].changes.map(({ object }) => object.namespace)).toEqual([undefined, s.namespace]);
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data.server).toBe(`${(await s.api.http.json('GET', '/version')).minor}x`);
});

test.concurrent('case 33: a CRD that moves from templates/ to crds/ is not deleted', async ({ s, expect }) => {
  await useSources(s, [press]);
  const definition = crd(`${s.unique('orchard')}.example`, 'Trellis', { status: false });
  await s.commit(chart('press', { 'crd.yaml': definition, 'vine.yaml': instanceOf(definition, 'vine') }));
  await applyCleanly(s);
  await s.commit({ 'press/templates/crd.yaml': null, 'press/crds/crd.yaml': definition });
  expect(changesOf(await planOf(s))).toEqual([]);
});

test.concurrent('what SOPS decrypts is in no output or plan, even as it leaves git, and no file of it stays', async ({
  s,
  expect,
}) => {
  const { encrypt } = await useSources(s, [{ helm: { ...press.helm, values: ['secrets.yaml'] } }]);
  const api = (env) => chart('press', { 'api.yaml': deployment('api', { container: { env } }) });
  const outputs = [];
  const [used, unused] = [[{ name: 'WORD', value: '{{ .Values.word }}' }], [{ name: 'OTHER', value: 'x' }]];
  for (const [env, word] of [
    [used, `${CANARY}-a`],
    [used, `${CANARY}-b`],
    [unused, 'none'],
  ]) {
    await s.commit({ ...api(env), 'secrets.yaml': await encrypt('secrets.yaml', `word: ${word}`) });
    const file = join(s.home, 'plan.json');
    // Only a process of its own has its temporary files in the scenario's home.
    const planned = await s.start(['plan', '--out', file]).finished;
    outputs.push(printed(planned), readFileSync(file, 'utf8'));
    const applied = await s.start(['apply', file]).finished;
    expect(applied.code, printed(applied)).toBe(0);
    const [live] = (await s.get('Deployment', 'api')).spec.template.spec.containers[0].env;
    expect(live.value).toBe(env === used ? word : 'x');
  }
  expect(outputs[2]).toMatch(/env\[WORD].value\s+\(secret value changed/);
  expect(outputs.join()).not.toContain(CANARY);
  expect(readdirSync(s.home).filter((name) => name.startsWith('gateplan-'))).toEqual([]);
});

test.concurrent('a decrypted value that leaves a database is not held in the clear, nor lost to a growth', async ({
  s,
  expect,
}) => {
  const { encrypt } = await useSources(s, [{ helm: { ...press.helm, values: ['secrets.yaml'] } }]);
  const db = (options, ...more) => chart('press', { 'db.yaml': [database({ replicas: 1, ...options }), ...more] });
  const container = { env: [{ name: 'WORD', value: '{{ .Values.word }}' }] };
  await s.commit({ ...db({ container }), 'secrets.yaml': await encrypt('secrets.yaml', `word: ${CANARY}`) });
  await applyCleanly(s);
  await s.commit(db({ size: '11Gi' }));
  expect(findingsOf(await planOf(s))).toContain('blocker secret-moved StatefulSet/db');

  await s.commit(db({}, upgradeJob({ lab: { 'exit-code': 1 } })));
  expect(await s.apply()).toMatchObject({ code: 5 });
  const cluster = await connect({ kubeconfig: s.kubeconfig, env: {} });
  s.defer(() => cluster.close());
  const { holds } = await readState(cluster, { name: 'app', namespace: s.namespace });
  expect(JSON.stringify([...holds.values()])).toContain('{"name":"WORD","value":"(secret)"}');
  expect(JSON.stringify([...holds.values()])).not.toContain(CANARY);
});

test.concurrent('a checksum of a Secret is secret, and one of a ConfigMap is not', async ({ s, expect }) => {
  await useSources(s, [press]);
  const sums = { 'checksum/secret': `{{ sha256sum \`${CANARY}\` }}`, 'checksum/config': '{{ sha256sum `dials` }}' };
  const api = deployment('api', {}, { spec: { template: { metadata: { annotations: sums } } } });
  await s.commit(chart('press', { 'all.yaml': [api, configMap('dials'), secret('key', { word: CANARY })] }));
  const sumOf = (text) => createHash('sha256').update(text).digest('hex');
  const planned = JSON.stringify(await planOf(s));
  expect(planned).toContain(sumOf('dials'));
  expect(planned).not.toContain(sumOf(CANARY));
  await applyCleanly(s);
  expect(JSON.stringify(await s.get('Deployment', 'api'))).toContain(sumOf(CANARY));
});

test.concurrent('two releases of one chart share its CRDs', async ({ s, expect }) => {
  await useSources(s, [press, { helm: { ...press.helm, release: 'perry' } }]);
  const definition = crd(`${s.unique('orchard')}.example`, 'Trellis', { status: false });
  await s.commit({
    ...chart('press', { 'a.yaml': configMap('{{ .Release.Name }}') }),
    'press/crds/crd.yaml': definition,
  });
  expect(changesOf(await planOf(s))).toHaveLength(3);
});

test.concurrent('an edit beside a generated value reaches the cluster, and the value stays', async ({ s, expect }) => {
  await useSources(s, [press]);
  const file = '{{ .Values.name }} = {{ randAlphaNum 24 }}\nhost = {{ .Values.host }}';
  const templates = { 'all.yaml': [secret('key', { word: file }), configMap('dials', { word: file })] };
  const wordsNow = async () => [await wordOf(s, 'key'), (await s.get('ConfigMap', 'dials')).data.word];
  await s.commit({ ...chart('press', templates), 'press/values.yaml': { name: 'salt', host: 'old-db' } });
  await applyCleanly(s);
  const before = await wordsNow();
  await s.commit({ 'README.md': 'No edit.' });
  expect(changesOf(await planOf(s, '--base', 'HEAD~1'))).toEqual([]);

  await s.commit({ 'press/values.yaml': { name: 'salt', host: 'new-db' } });
  expect(changesOf(await planOf(s, '--base', 'HEAD~1'))).toEqual(['update ConfigMap/dials', 'update Secret/key']);
  const proxy = await startFaultProxy(s);
  proxy.on({ write: true, name: 'key' }, refuse(403));
  const failed = await s.run(['apply', '--yes'], proxy);
  expect(failed.code, printed(failed)).toBe(5);
  await s.plan('--out', join(s.home, 'plan.json'));
  expect(await s.run(['apply', join(s.home, 'plan.json')])).toMatchObject({ code: 0 });
  expect(await wordsNow()).toEqual(before.map((word) => word.replace('old-db', 'new-db')));

  await s.commit({ 'press/values.yaml': { name: 'pepper', host: 'new-db' } });
  expect(findingsOf(await planOf(s))).toEqual(
    expect.arrayContaining(['risk credentials Secret/key', 'risk credentials ConfigMap/dials']),
  );
});

test.concurrent("only a certificate's own key may be deleted unasked", async ({ s, expect }) => {
  await useSources(s, [press]);
  const made = (name, data) => secret(name, {}, { data: { 'tls.crt': '{{ $ca.Cert | b64enc }}', ...data } });
  const secrets = [
    made('own', { 'tls.key': '{{ $ca.Key | b64enc }}' }),
    made('word', { 'encryption-key': '{{ randAlphaNum 32 | b64enc }}' }),
    made('other', { 'signing.key': '{{ genPrivateKey `ecdsa` | b64enc }}' }),
  ];
  const keys = `{{ $ca := genCA "press" 1 }}\n${secrets.map((one) => JSON.stringify(one)).join('\n---\n')}`;
  await s.commit(chart('press', { 'keys.yaml': keys, 'dials.yaml': configMap('dials') }));
  await applyCleanly(s);
  await s.commit({ 'press/templates/keys.yaml': null });
  expect(findingsOf(await planOf(s)).filter((one) => one.startsWith('risk'))).toEqual([
    'risk credentials Secret/other',
    'risk credentials Secret/word',
  ]);
});

test.concurrent('a chart that is saved with Windows line ends is the same chart', async ({ s, expect }) => {
  await useSources(s, [press]);
  const dials =
    'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: dials\ndata:\n  file: |\n    one\n    {{ "two" }}\n';
  await s.commit(chart('press', { 'dials.yaml': dials }));
  await s.commit({ 'press/templates/dials.yaml': dials.replaceAll('\n', '\r\n') });
  expect(changesOf(await planOf(s, '--base', 'HEAD~1'))).toEqual([]);
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data).toEqual({ file: 'one\ntwo\n' });
});
