// What a plan says from one apply to the next, and what status and history say with no checkout.
import { database, deploy, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../helpers/expectations.js';
import { applyUntil, exited, FOREVER } from '../helpers/recovery.js';
import { configMap, deployment, pod, service } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { test } from '../lab/scenario.js';

const ONE = { replicas: 1 };
const GENERATED = 'apiVersion: v1\nkind: Secret\nmetadata: {name: key}\ndata: {key: {{ randAlphaNum 12 | b64enc }} }';
const testHook = (name: string) => pod(name, { annotations: { 'helm.sh/hook': 'test' } });

test.concurrent('a finding that needs no action is said when it first applies, and is then quiet', async ({
  s,
  expect,
}) => {
  await useSources(s, [{ helm: { chart: 'shop', release: 'shop' } }]);
  await s.commit(chart('shop', { 'key.yaml': GENERATED, 'test.yaml': testHook('first') }));
  expect((await applyCleanly(s)).stdout).toMatch(/unstable-render.*hook-not-applied/s);
  expect(exited(0, await s.plan()).trim()).toMatch(/^No changes\.[^\n]*$/);
  expect((await s.plan('--full')).stdout).toContain('unstable-render');
  expect(findingsOf(await planOf(s))).toContain('warning unstable-render Secret/key');

  await s.commit({ 'shop/templates/more.yaml': testHook('second') });
  expect((await s.apply()).stdout.match(/\[[a-z-]+] \S+/g)).toEqual(['[hook-not-applied] Pod/second']);
  expect(exited(0, await s.plan()).trim()).toMatch(/^No changes\.[^\n]*$/);
});

test.concurrent('a plan after a failed apply opens with what failed and what is down', async ({ s, expect }) => {
  await deploy(s, database(ONE));
  await applyCleanly(s);
  await deploy(s, database({ ...ONE, version: 17 }), upgradeJob({ lab: { 'exit-code': 1 } }));
  exited(5, await s.apply());

  await deploy(s, database(ONE));
  const { stdout } = await s.plan();
  expect(stdout).toMatch(
    /^[^\n]*\n\nThe last apply failed\..*\n +Failed +Run \S+\/Job\/upgrade.*?\n +Down +\S+\/StatefulSet\/db: is stopped\n/s,
  );
  expect((await s.plan('--format', 'markdown')).stdout).toMatch(/\*\*Down:\*\* \S+db\S*: is stopped/);

  await applyCleanly(s, '--allow', 'data-loss');
  await deploy(s, database(ONE), configMap('next'));
  expect((await s.plan()).stdout).not.toContain('The last apply');
});

test.concurrent('an object that only has steps left is not shown as an empty update', async ({ s, expect }) => {
  await deploy(s, database(ONE));
  await applyCleanly(s);
  await deploy(s, database({ ...ONE, version: 17, lab: { 'start-ms': FOREVER } }), upgradeJob());
  await applyUntil(s, ['apply', '--yes', ...s.target], /step-waiting.*"title":"Start/);
  const { stdout } = await s.plan();
  expect(stdout).toMatch(/The last apply was interrupted.*\n +Down +\S+\/db: has 0 of 1 pod ready\n/);
  expect(stdout).toMatch(/> finish \S+\/StatefulSet\/db.*\n +The object matches git/);
  expect(stdout).not.toMatch(/~ update|to update/);
});

test.concurrent('status and history need only a name', async ({ s, expect }) => {
  const name = s.unique('app');
  s.target.splice(3, 1, name);
  await deploy(s, database(ONE), deployment('api'), service('api'), configMap('settings'));
  await applyCleanly(s);
  const anywhere = (...args: string[]) => s.run(args, { cwd: s.home });
  s.resetAudit();
  for (const flags of [
    ['--name', name, '-n', s.namespace],
    ['--name', name],
    ['--target', name],
  ]) {
    expect(exited(0, await anywhere('status', ...flags))).toContain('is healthy: 4 objects in its inventory');
    expect(exited(0, await anywhere('history', ...flags))).toContain('succeeded');
  }
  expect((await s.audit()).filter(({ verb }) => !/^(get|list|watch)$/.test(verb))).toEqual([]);
  expect(exited(1, await anywhere('status', '--name', s.unique('other')))).toContain('[unknown-target]');

  await s.api.delete('ConfigMap', 'settings');
  await deploy(
    s,
    database({ ...ONE, version: 17 }),
    upgradeJob({ lab: { 'exit-code': 1 } }),
    deployment('api'),
    service('api'),
  );
  exited(5, await s.apply());
  await s.api.delete('Service', 'api');
  const output = exited(5, await anywhere('status', '--name', name));
  for (const problem of [
    /\[held] \S+\/db\n/,
    /\[missing] \S+\/Service\/api\n/,
    /Job\/upgrade\n +The Job's last run failed/,
    /unfinished-apply/,
  ])
    expect(output).toMatch(problem);
});
