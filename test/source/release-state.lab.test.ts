// Charts that ask the cluster, or ask whether they are being upgraded.

import { join } from 'node:path';
import { hook, podsInOrder, press } from '../helpers/charts.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../helpers/expectations.js';
import { exited } from '../helpers/recovery.js';
import { configMap, deployment, job, merge, secret } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { sampled } from '../lab/sample.js';
import { test } from '../lab/scenario.js';

const CANARY = 'canary-quince-731';
const asking = { helm: { ...press.helm, lookup: true } };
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

test.concurrent('without lookup, such a chart is warned of when its inputs change, and only then', async ({
  s,
  expect,
}) => {
  await useSources(s, [press]);
  await s.commit({ ...STATEFUL, ...KEEPING, 'press/templates/dials.yaml': '', ...speed('slow') });
  expect(printed(await s.apply())).toMatch(/\[release-state]\s+.*IsInstall, \.Release\.IsUpgrade and lookup/);
  expect(findingsOf(await planOf(s))).not.toContain('warning release-state');
  await s.commit(speed('fast'));
  expect(findingsOf(await planOf(s))).toContain('warning release-state');
});

test.concurrent('a chart that only could ask is no cause for a warning', async ({ s, expect }) => {
  await useSources(s, [press]);
  const unused = '{{ define "old" }}{{ lookup "v1" "Secret" "a" "b" }}{{ .Release.IsUpgrade }}{{ end }}';
  await s.commit(
    chart('press', { '_helpers.tpl': unused, 'key.yaml': secret('key', { word: '{{ randAlphaNum 9 }}' }) }),
  );
  expect(findingsOf(await planOf(s))).not.toContain('warning release-state');
});

test.concurrent('with lookup, each change of its inputs is an upgrade, and the next revision', async ({
  s,
  expect,
}) => {
  await useSources(s, [asking]);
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
  const { helm } = await useSources(s, [asking]);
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
    await useSources(s, [asking], { helm });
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
