// When hooks must not run, and what they must not touch. Their order is in helm.test.ts.

import { hook, press } from '../../helpers/charts.js';
import { annotated, objectWrites, podsOf, trellises } from '../../helpers/custom-resources.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../../helpers/expectations.js';
import { webhook } from '../../helpers/webhook.js';
import { configMap, deployment, job, pod } from '../../lab/manifests.js';
import { chart, useSources } from '../../lab/renderers.js';
import { test } from '../../lab/scenario.js';

const preSync = { 'argocd.argoproj.io/hook': 'PreSync' };
const migrate = job('migrate', { annotations: preSync });

test.concurrent('a hook does not replace a Job of another target unasked', async ({ s, expect }) => {
  await s.commit({ 'theirs/job.yaml': job('migrate'), 'deploy/all.yaml': [migrate, configMap('dials')] });
  expect(await s.run(['apply', '-f', 'theirs', '--name', 'other', '-n', s.namespace, '--yes'])).toMatchObject({
    code: 0,
  });
  expect(findingsOf(await planOf(s))).toEqual(['risk takeover Job/migrate']);
});

test.concurrent('neither a renamed file nor an adoption runs a hook, then or later', async ({ s, expect }) => {
  await s.commit({ 'deploy/a.yaml': configMap('a'), 'deploy/b.yaml': [configMap('b'), migrate] });
  await applyCleanly(s);
  await s.commit({ 'deploy/a.yaml': null, 'deploy/z.yaml': configMap('a') });
  expect(changesOf(await planOf(s))).toEqual([]);

  await s.api.create(configMap('c'));
  await s.commit({ 'deploy/c.yaml': configMap('c') });
  expect(changesOf(await planOf(s))).toEqual(['adopt ConfigMap/c']);
  await applyCleanly(s);
});

test.concurrent('an object that is marked to be skipped is let go, and not deleted', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [configMap('dials'), configMap('relic')] });
  await applyCleanly(s);
  const skipped = configMap('relic', undefined, annotated({ 'argocd.argoproj.io/hook': 'Skip' }));
  await s.commit({ 'deploy/all.yaml': [configMap('dials'), skipped] });
  await applyCleanly(s);
  expect(await s.get('ConfigMap', 'relic')).toBeDefined();
});

test.concurrent('a hook Pod keeps its annotations and its retries', async ({ s, expect }) => {
  const annotations = { ...preSync, 'sidecar.istio.io/inject': 'false' };
  await s.commit({
    'deploy/all.yaml': [configMap('dials'), pod('seed', { annotations }, { spec: { restartPolicy: 'OnFailure' } })],
  });
  await applyCleanly(s);
  const { backoffLimit, template } = (await s.get('Job', 'seed')).spec;
  expect([backoffLimit, template.spec.restartPolicy]).toEqual([6, 'OnFailure']);
  expect(template.metadata.annotations).toEqual({ 'sidecar.istio.io/inject': 'false' });
});

test.concurrent('a webhook that a hook finishes checks nothing before that hook', async ({ s, expect }) => {
  const { install, group, named } = trellises(s);
  await Promise.all([install(), useSources(s, [press, { path: 'deploy' }])]);
  const gate = webhook(s, group, { url: 'https://127.0.0.1:1/' }, ['trellises']);
  gate.webhooks[0].matchConditions = [{ name: 'never', expression: 'false' }];
  const patch = hook('patch', 'post-install,post-upgrade');
  await s.commit({
    ...chart('press', { 'all.yaml': [gate, named('own'), deployment('api'), patch] }),
    'deploy/vine.yaml': named('other'),
  });
  await applyCleanly(s);
  const story = (await objectWrites(s)).flatMap((write) => /webhook|own|other|patch/.exec(write) ?? []);
  expect([...new Set(story)]).toEqual(['own', 'webhook', 'patch', 'other']);

  await s.api.delete('ValidatingWebhookConfiguration', gate.metadata.name);
  expect(changesOf(await planOf(s))).toContain('replace Job/patch');
});

test.concurrent('pods that need a post-install hook to get ready come up', async ({ s, expect }) => {
  await useSources(s, [press]);
  const waitsForIt = deployment('db', { lab: { 'never-ready': true }, annotations: { 'gateplan/timeout': '45s' } });
  await s.commit(chart('press', { 'all.yaml': [waitsForIt, hook('init', 'post-install')] }));
  const run = s.begin(['apply', '--yes']);
  await run.waitFor(/still not ready/);
  // The hook's effect: the server gets ready.
  await s.eventually(async () => (await s.get('Job', 'init'))?.status.succeeded);
  const [{ metadata, status }] = await podsOf(s, 'db');
  const conditions = status.conditions.map((condition) => ({ ...condition, status: 'True' }));
  await s.api.patchStatus('Pod', metadata.name, { conditions });
  expect(await run.finished).toMatchObject({ code: 0 });
});

test.concurrent('a hook that needs what its release brings after it is blocked', async ({ s, expect }) => {
  await useSources(s, [{ helm: { chart: 'shop', release: 'shop' } }]);
  const first = { 'helm.sh/hook': 'pre-install' };
  const needy = job('migrate', { annotations: first, container: { envFrom: [{ configMapRef: { name: 'dials' } }] } });
  const findingsWith = async (dials: object) => {
    await s.commit(chart('shop', { 'all.yaml': [needy, dials, configMap('other')] }));
    return findingsOf(await planOf(s));
  };
  expect(await findingsWith(configMap('dials'))).toEqual(['blocker missing-need Job/migrate']);
  expect(
    await findingsWith(configMap('dials', undefined, annotated({ ...first, 'helm.sh/hook-weight': '-1' }))),
  ).toEqual([]);
});
