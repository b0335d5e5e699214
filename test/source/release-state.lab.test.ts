// Charts that ask the cluster, or ask whether they are being upgraded.

import { join } from 'node:path';
import { hook, podsInOrder, press } from '../helpers/charts.js';
import { database } from '../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../helpers/expectations.js';
import { exited } from '../helpers/recovery.js';
import { kill, refuse, startFaultProxy } from '../lab/fault-proxy.js';
import { configMap, deployment, job, merge, secret } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { sampled } from '../lab/sample.js';
import { type Scenario, test } from '../lab/scenario.js';

const CANARY = 'canary-quince-731';
const unasked = { helm: { ...press.helm, lookup: false } };
const json = JSON.stringify;
const speed = (value: string) => ({ 'press/values.yaml': { speed: value } });

const STATEFUL = chart('press', {
  'dials.yaml': json(
    configMap('dials', { speed: '{{ .Values.speed }}', mode: '{{ ternary `new` `join` .Release.IsInstall }}' }),
  ),
  'job.yaml': `{{ if .Release.IsUpgrade }}${json(job('migrate-{{ $.Release.Revision }}'))}{{ end }}`,
});
/** As Bitnami's charts keep a password. */
const KEEPING = chart('press', {
  'key.yaml': `{{ $old := lookup "v1" "Secret" .Release.Namespace "key" }}
{{ if and .Release.IsUpgrade (not $old) }}{{ fail "give the password" }}{{ end }}
{{ $word := $old | dig "data" "word" (randAlphaNum 24 | b64enc) | b64dec }}
${json(secret('key', { word: '{{ $word }}' }))}
---
${json(configMap('dials', { speed: '{{ .Values.speed }}', hint: '{{ $word | upper }}' }))}`,
});

test.concurrent('under lookup: false, such a chart is unexamined when its inputs change, and only then', async ({
  s,
  expect,
}) => {
  await useSources(s, [unasked]);
  await s.commit({ ...STATEFUL, ...KEEPING, 'press/templates/dials.yaml': '', ...speed('slow') });
  expect(exited(3, await s.apply())).toMatch(/\[unexamined].*\s+.*depends on lookup/);
  exited(0, await s.apply('--allow', 'unexamined'));
  exited(0, await s.plan());
  await s.commit(speed('fast'));
  expect(exited(3, await s.plan())).toMatch(/IsInstall, \.Release\.IsUpgrade and lookup/);
});

test.concurrent('a chart that only could ask is no cause for alarm', async ({ s, expect }) => {
  await useSources(s, [unasked]);
  const unused = '{{ define "old" }}{{ lookup "v1" "Secret" "a" "b" }}{{ .Release.IsUpgrade }}{{ end }}';
  await s.commit(
    chart('press', { '_helpers.tpl': unused, 'key.yaml': secret('key', { word: '{{ randAlphaNum 9 }}' }) }),
  );
  expect(findingsOf(await planOf(s))).toEqual(['warning unstable-render Secret/key']);
});

test.concurrent('a release that was rendered as a first install stays so until it changes', async ({ s, expect }) => {
  await useSources(s, [unasked]);
  await s.commit({ ...STATEFUL, ...speed('slow') });
  await applyCleanly(s);
  await useSources(s, [press]);
  await s.commit();
  expect(changesOf(await planOf(s))).toEqual([]);
  await s.commit(speed('fast'));
  expect(changesOf(await planOf(s))).toContain('create Job/migrate-2');
  expect(changesOf(await planOf(s, '--base', 'HEAD~1'))).toEqual([
    'update ConfigMap/dials',
    'delete Job/migrate-2',
    'create Job/migrate-3',
  ]);
});

test.concurrent('a release that is installed again on its old data is an upgrade', async ({ s, expect }) => {
  await useSources(s, [press]);
  await s.commit({ ...STATEFUL, 'press/templates/db.yaml': database({ replicas: 1 }), ...speed('slow') });
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data.mode).toBe('new');
  exited(0, await s.run(['remove', '--allow', 'empty', '--yes']));
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data.mode).toBe('join');
});

const COPYING = chart('press', {
  'key.yaml': json(secret('key', { word: 'WORD' }, { metadata: { labels: { speed: '{{ .Values.speed }}' } } })).replace(
    'WORD',
    '{{ (lookup `v1` `ConfigMap` .Release.Namespace `theirs`).data.word }}',
  ),
});

test.concurrent('a saved plan writes no other answer of a lookup than it was made with', async ({ s, expect }) => {
  await useSources(s, [press]);
  await s.api.create(configMap('theirs', { word: 'first' }));
  await s.commit({ ...COPYING, ...speed('slow') });
  await applyCleanly(s);
  await s.commit(speed('fast'));
  const file = join(s.home, 'plan.json');
  exited(0, await s.plan('--out', file));
  await s.api.patch('ConfigMap', 'theirs', { data: { word: 'second' } });
  expect(exited(4, await s.run(['apply', file]))).toContain('[secrets-changed]');
  await s.api.patch('ConfigMap', 'theirs', { data: { word: 'first' } });
  exited(0, await s.run(['apply', file]));
});

const PINNED = chart('press', {
  'dials.yaml': `{{ $pin := lookup "v1" "ConfigMap" .Release.Namespace "pin" }}
${json(configMap('dials', { speed: '{{ if $pin }}{{ $pin.data.speed }}{{ else }}{{ .Values.speed }}{{ end }}' }))}`,
});

test.concurrent('a saved plan is stale once a lookup that found nothing finds something', async ({ s, expect }) => {
  await useSources(s, [press]);
  await s.commit({ ...PINNED, ...speed('slow') });
  const file = join(s.home, 'plan.json');
  exited(0, await s.plan('--out', file));
  await s.api.create(configMap('pin', { speed: 'pinned' }));
  for (const command of ['verify', 'apply'])
    expect(exited(4, await s.run([command, file]))).toMatch(/\[stale].*configmaps\/pin/s);
  await s.api.delete('ConfigMap', 'pin');
  exited(0, await s.run(['apply', file]));
});

test.concurrent('with no cluster, a lookup finds what the base has, so the chart is an upgrade', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  const foreign = { 'press/templates/route.yaml': '{{ $_ := lookup "route.example.com/v1" "Route" "a" "b" }}' };
  await s.commit({ ...STATEFUL, ...KEEPING, 'press/templates/dials.yaml': '', ...speed('slow') });
  await s.commit({ 'press/README.md': 'Presses apples.' });
  expect(findingsOf(await planOf(s, '--base', 'HEAD~1')).join()).not.toContain('unexamined');
  await s.commit({ ...speed('fast'), ...foreign });
  const plan = await planOf(s, '--base', 'HEAD~1');
  expect(changesOf(plan)).toEqual(['update ConfigMap/dials', 'delete Job/migrate-2', 'create Job/migrate-3']);
  expect(findingsOf(plan)).toContain('warning no-cluster ConfigMap/dials');
});

test.concurrent('with no cluster, a chart that needs its lookup matters only if it changes', async ({ s, expect }) => {
  await useSources(s, [{ path: 'deploy' }, press]);
  await s.commit({ ...COPYING, ...speed('slow'), 'deploy/a.yaml': configMap('a') });
  await s.commit({ 'deploy/b.yaml': configMap('b') });
  expect(exited(0, await s.plan('--base', 'HEAD~1'))).toContain('Warning [unrendered]');
  await s.commit(speed('fast'));
  expect(exited(3, await s.plan('--base', 'HEAD~1'))).toMatch(/Risk \[unexamined].*without a cluster/s);
});

test.concurrent('to switch lookup off is unexamined', async ({ s, expect }) => {
  await useSources(s, [press]);
  await s.commit({ ...KEEPING, ...speed('slow') });
  await applyCleanly(s);
  await useSources(s, [unasked]);
  await s.commit();
  for (const flags of [[], ['--base', 'HEAD~1']]) expect(exited(3, await s.plan(...flags))).toContain('[unexamined]');
});

test.concurrent('a lookup that the cluster refuses is unexamined', async ({ s, expect }) => {
  await useSources(s, [press]);
  const found = '{{ not (empty (lookup "v1" "Secret" "kube-system" "theirs")) }}';
  await s.commit(
    chart('press', { 'dials.yaml': json(configMap('dials', { found: 'FOUND' })).replace('FOUND', found) }),
  );
  const proxy = await startFaultProxy(s);
  proxy.on({ resource: 'secrets', namespace: 'kube-system' }, refuse(403));
  expect(exited(3, await s.plan('--kubeconfig', proxy.kubeconfig))).toMatch(/\[unexamined].*\s+.*looks something up/);
  exited(0, await s.plan());
});

test.concurrent('each change of its inputs is an upgrade, and the next revision', async ({ s, expect }) => {
  await useSources(s, [press]);
  await s.commit({ ...STATEFUL, ...speed('slow') });
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data.mode).toBe('new');
  await s.commit(speed('fast'));
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'dials')).data.mode).toBe('join');
  await s.commit(speed('faster'));
  expect(changesOf(await planOf(s))).toEqual([
    'update ConfigMap/dials',
    'delete Job/migrate-2',
    'create Job/migrate-3',
  ]);
});

test.concurrent('a takeover is an upgrade, with Helm’s record or without', async ({ s, expect }) => {
  const { helm } = await useSources(s, [press]);
  await s.commit({ ...STATEFUL, ...speed('slow') });
  await helm('install', 'cider', 'press');
  await helm('upgrade', 'cider', 'press');
  expect(changesOf(await planOf(s))).toContain('create Job/migrate-3');
  await s.kubectl(['delete', 'secret', '--selector=owner=helm']);
  expect(changesOf(await planOf(s))).toContain('adopt Job/migrate-2');
});

for (const helm of sampled([4, 3]))
  test.concurrent(`what Helm ${helm} looks up stays secret, also through a saved plan, and counts as generated`, async ({
    s,
    expect,
  }) => {
    await useSources(s, [press], { helm });
    await s.api.create(secret('key', { word: CANARY }));
    await s.commit({ ...KEEPING, ...speed('slow') });
    const file = join(s.home, 'plan.json');
    const shown = [
      exited(0, await s.plan('--out', file)),
      json(await planOf(s)),
      exited(0, await s.run(['apply', file])),
    ].join();
    expect(shown).toContain('speed: slow');
    expect(shown.toLowerCase()).not.toContain(CANARY);
    expect((await s.get('ConfigMap', 'dials')).data.hint).toBe(CANARY.toUpperCase());
    expect(changesOf(await planOf(s))).toEqual([]);
    await s.commit({ 'press/templates/key.yaml': configMap('other') });
    expect(findingsOf(await planOf(s))).toContain('risk credentials Secret/key');
  });

test.concurrent('remove runs the pre-delete hooks first, each once, and deletes nothing after a failure', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'leaver', annotations: { 'helm.sh/hook': 'pre-delete' } },
  };
  const hooks = (code: number) => [
    account,
    merge(account, { metadata: { name: 'theirs' } }),
    hook('unregister', 'pre-delete', { 'helm.sh/hook-weight': '2' }, { 'exit-code': code }),
    hook('zip', 'pre-delete', { 'helm.sh/hook-weight': '1' }),
  ];
  await s.commit(chart('press', { 'app.yaml': deployment('web'), 'hooks.yaml': hooks(1) }));
  await applyCleanly(s);
  await s.api.create({ ...account, metadata: { name: 'theirs' } });
  const pods = await s.recordPods();
  const remove = () => s.run(['remove', '--allow', 'empty', '--yes']);
  expect(exited(5, await remove())).toContain('Nothing has been deleted');
  expect(await s.get('Deployment', 'web')).toBeDefined();

  await s.commit({ 'press/templates/hooks.yaml': hooks(0) });
  exited(0, await remove());
  expect((await podsInOrder(pods)).filter((name) => name !== 'web')).toEqual(['zip', 'unregister', 'unregister']);
  expect([
    await s.get('Deployment', 'web'),
    await s.get('ServiceAccount', 'leaver'),
    ...(await s.api.list('Job')),
  ]).toEqual([undefined, undefined]);
  expect(await s.get('ServiceAccount', 'theirs'), 'what gateplan did not make').toBeDefined();
});

const LEAVING = {
  'deploy/anchor.yaml': configMap('anchor'),
  ...chart('press', {
    'app.yaml': deployment('web'),
    'hooks.yaml': [
      hook('export', 'pre-delete'),
      secret('token', { token: CANARY }, { metadata: { annotations: { 'helm.sh/hook': 'pre-delete' } } }),
    ],
  }),
};

async function installAndDrop(s: Scenario, files: object = {}) {
  await useSources(s, [{ path: 'deploy' }, press]);
  await s.commit(LEAVING);
  await applyCleanly(s);
  await useSources(s, [{ path: 'deploy' }]);
  await s.commit({
    ...Object.fromEntries(
      Object.keys(chart('press', { 'app.yaml': '', 'hooks.yaml': '' })).map((file) => [file, null]),
    ),
    ...files,
  });
}

test.concurrent('a release that leaves git runs its pre-delete hooks first, also through a saved plan', async ({
  s,
  expect,
}) => {
  await installAndDrop(s);
  const [pods, file] = [await s.recordPods(), join(s.home, 'plan.json')];
  expect(exited(0, await s.plan('--base', 'HEAD~1'))).toMatch(/Job\/export\s+runs before anything is deleted/);
  expect(exited(0, await s.plan('--out', file))).not.toContain(CANARY);
  exited(0, await s.run(['apply', file]));
  const events = (await pods.history()).map(({ type, name }) => `${type} ${name.split('-')[0]}`);
  expect(events.indexOf('deleted web')).toBeGreaterThan(events.indexOf('added export'));
  expect([events.includes('added export'), await s.get('Secret', 'token')]).toEqual([true, undefined]);
  exited(0, await s.plan('--detailed-exitcode'));
});

test.concurrent('a pre-delete hook that outlives a killed apply is not run again, nor skipped by remove', async ({
  s,
  expect,
}) => {
  await installAndDrop(s);
  expect(exited(3, await s.run(['remove', '--allow', 'empty', '--yes']))).toMatch(
    /\[unexamined].*has a pre-delete hook/s,
  );
  const [pods, proxy] = [await s.recordPods(), await startFaultProxy(s)];
  proxy.on(
    { write: true, resource: 'jobs', method: 'PATCH' },
    kill('after', () => run.child),
  );
  proxy.on(
    { write: true, resource: 'jobs', method: 'POST' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', '--yes'], proxy);
  expect((await run.finished).signal).toBe('SIGKILL');
  exited(0, await s.run(['unlock']));
  await applyCleanly(s);
  expect(await podsInOrder(pods).then((all) => all.filter((name) => name === 'export'))).toHaveLength(1);
});

test.concurrent('a release whose objects stay in git is not uninstalled', async ({ s, expect }) => {
  await installAndDrop(s, { 'deploy/web.yaml': deployment('web') });
  expect(exited(0, await s.plan())).not.toContain('export');
});

test.concurrent('a pre-delete hook whose commit the clone lacks is unexamined', async ({ s, expect }) => {
  await installAndDrop(s);
  const shallow = join(s.home, 'shallow');
  await s.git(['clone', '--depth=1', `file://${s.dir}`, shallow]);
  expect(exited(3, await s.run(['plan'], { cwd: shallow }))).toMatch(/\[unexamined].*has a pre-delete hook/s);
});

test.concurrent('two targets that have one object are both blocked', async ({ s, expect }) => {
  const target = (name: string) => ({ name, namespace: s.namespace, sources: [{ path: name }] });
  await s.commit({
    'gateplan.yaml': { targets: [target('staging'), target('prod')] },
    'staging/a.yaml': [configMap('shared'), configMap('own')],
    'prod/a.yaml': configMap('shared'),
  });
  s.target.splice(0);
  expect(findingsOf(await planOf(s))).toEqual(Array(2).fill('blocker shared-object ConfigMap/shared'));
});
