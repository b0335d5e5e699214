import { describe, expect } from 'vitest';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { after, deploy, exited, FOREVER, letGo, podOf, runsOf, savePlan } from '../../helpers/recovery.js';
import { rewriteJobImages } from '../../helpers/webhook.js';
import { before, startFaultProxy } from '../../lab/fault-proxy.js';
import { configMap, job } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { storedState } from '../../lab/sweep-state.js';

const files = (lab = {}, annotations = {}) => ({
  'deploy/all.yaml': [
    job('reshape', { lab, annotations }, { spec: { ttlSecondsAfterFinished: 0 } }),
    configMap('late', undefined, after('Job/reshape')),
  ],
});

/** Returns the plan, with its Job still running. */
async function interruptWhileRunning(s: Scenario) {
  const plan = await savePlan(s, files({ 'run-ms': FOREVER }));
  const run = s.begin(['apply', plan]);
  await run.waitFor(/waiting.*Job\/reshape/);
  await podOf(s, 'reshape');
  run.stop();
  exited(5, await run.finished);
  return plan;
}

describe.concurrent('a Job', () => {
  test('case 28: that removes itself passes, and is not run again', async ({ s }) => {
    await deploy(s, files());
    await s.eventually(async () => !(await s.get('Job', 'reshape')));
    expect((await storedState(s)).receipts).toEqual({ reshape: 'succeeded' });
    exited(0, await s.plan('--detailed-exitcode'));
  });

  test('case 28: that fails is no success, even once it is gone, and runs again only if allowed or fixed', async ({
    s,
  }) => {
    const [pods, plan] = await Promise.all([
      s.recordPods(),
      savePlan(s, files({ 'exit-code': 3, log: 'no such column' })),
    ]);
    expect(exited(5, await s.run(['apply', plan]))).toMatch(/no such column.*--allow rerun:Job\/reshape/s);
    expect(findingsOf(await planOf(s))).toEqual(['risk rerun Job/reshape']);

    expect(exited(5, await s.run(['apply', ...s.target, '--resume']))).toContain('failed in an earlier run');

    await s.api.delete('Job', 'reshape');
    expect(exited(4, await s.run(['apply', ...s.target, '--resume']))).toContain('was deleted');
    expect(exited(3, await s.apply())).toContain('The Job failed');
    expect(await runsOf(pods, 'reshape')).toBe(1);

    exited(5, await s.apply('--allow', 'rerun:Job/reshape'));
    expect(await runsOf(pods, 'reshape')).toBe(2);
    expect(await s.get('ConfigMap', 'late')).toBeUndefined();
    await deploy(s, files());
    expect(await runsOf(pods, 'reshape')).toBe(3);
    expect(await s.get('ConfigMap', 'late')).toBeDefined();
  });

  test('that ends while no apply watches keeps its outcome until one has seen it', async ({ s }) => {
    const pods = await s.recordPods();
    await interruptWhileRunning(s);
    await letGo(s, 'reshape');
    const ended = await s.eventually(async () => (await s.api.list('Job')).find(({ status }) => status.completionTime));
    expect(ended.spec.ttlSecondsAfterFinished).toBeUndefined();
    exited(0, await s.apply());
    await s.eventually(async () => !(await s.get('Job', 'reshape')));
    expect(await runsOf(pods, 'reshape')).toBe(1);
  });

  test('that was deleted before its outcome was seen is run again by no one, until asked', async ({ s }) => {
    const pods = await s.recordPods();
    const plan = await interruptWhileRunning(s);
    await s.api.delete('Job', 'reshape');
    expect(exited(4, await s.run(['apply', plan]))).toContain('was deleted');
    expect(exited(3, await s.apply())).toContain('before anyone saw how it ended');
    await deploy(s, files({ 'run-ms': FOREVER }, { 'gateplan/done': 'true' }));
    expect((await storedState(s)).receipts).toEqual({ reshape: 'declared' });
    expect(await runsOf(pods, 'reshape')).toBe(1);
  });
});

test.concurrent('an edited Job runs, though the old one expires while the plan is made', async ({ s, expect }) => {
  const migrate = (image) => ({
    'deploy/job.yaml': job('migrate', { image }, { spec: { ttlSecondsAfterFinished: 3600 } }),
  });
  await s.commit(migrate('app:1'));
  await applyCleanly(s);
  await s.commit(migrate('app:2'));
  const proxy = await startFaultProxy(s);
  const expire = before(() => s.api.delete('Job', 'migrate', undefined, { propagationPolicy: 'Background' }));
  const rule = proxy.on({ resource: 'jobs', method: 'PATCH' }, expire, { times: 1 });
  await applyCleanly(s, '--kubeconfig', proxy.kubeconfig);
  expect(rule.hits).toBe(1);
  expect((await s.get('Job', 'migrate')).spec.template.spec.containers[0].image).toBe('app:2');
});

test.concurrent('a Job whose image a webhook rewrites runs once', async ({ s, expect }) => {
  await rewriteJobImages(s, 'mirror.example/app:1');
  const pods = await s.recordPods();
  await s.commit({ 'deploy/job.yaml': job('migrate') });
  await applyCleanly(s);
  expect((await s.get('Job', 'migrate')).spec.template.spec.containers[0].image).toBe('mirror.example/app:1');
  expect(await runsOf(pods, 'migrate')).toBe(1);
});
