// What release 1 began, today's command finishes: with release 1's plan, its state and the roles that it printed.

import { join } from 'node:path';
import { describe } from 'vitest';
import { database, deploy, retention, uidsOf, upgradeJob } from '../helpers/databases.js';
import { exited, runsOf } from '../helpers/recovery.js';
import { buildRelease, isInHistory, RELEASE_1 } from '../lab/earlier-release.js';
import { kill, startFaultProxy } from '../lab/fault-proxy.js';
import { sampled } from '../lab/sample.js';
import { type Scenario, test } from '../lab/scenario.js';

const set = (options = {}) => database({ replicas: 2, ...options }, retention('Delete', 'Delete'));
const upgrade = upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } });

let building: Promise<string> | undefined;

/** Installs the database with release 1, and commits an upgrade with a growth. */
async function prepared(s: Scenario) {
  building ??= buildRelease(RELEASE_1, join(s.lab.dir, RELEASE_1));
  const cli = await building;
  const earlier = async (...args: string[]) => exited(0, await s.start(args, { cli, input: '' }).finished);
  await deploy(s, set());
  await earlier('apply', ...s.target, '--yes');
  await deploy(s, set({ version: 17, size: '11Gi' }), upgrade);
  const roles = await s.start(['rbac', ...s.target, '--only', 'applier'], { cli }).finished;
  s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input: roles.stdout }));
  await s.kubectl(['apply', '-f', '-'], { input: roles.stdout });
  const [claims, pods] = [await uidsOf(s, 'PersistentVolumeClaim'), await s.recordPods()];
  return { cli, earlier, claims, pods, kubeconfig: await s.kubeconfigFor('gateplan-app-applier') };
}

describe.skipIf(!isInHistory(RELEASE_1))(`release 1 (needs ${RELEASE_1} in the history)`, () => {
  test.concurrent.for(
    sampled([
      { by: '--resume', at: { resource: 'jobs', method: 'PATCH', name: 'upgrade-1' } },
      { by: 'its saved plan', at: { resource: 'statefulsets', method: 'DELETE' } },
      { by: 'a fresh plan', at: { resource: 'jobs', method: 'PATCH', name: 'upgrade-1' } },
    ]),
  )('killed in the middle of an upgrade, it is finished by $by', async ({ by, at }, { s, expect }) => {
    const { cli, earlier, claims, pods, kubeconfig } = await prepared(s);
    const file = join(s.home, 'plan.json');
    await earlier('plan', ...s.target, '--out', file);
    const proxy = await startFaultProxy(s);
    proxy.on(
      { ...at, write: true },
      kill('after', () => run.child),
    );
    const run = s.start(['apply', file], { cli, kubeconfig: proxy.kubeconfig });
    expect((await run.finished).signal).toBe('SIGKILL');

    const today = async (...args: string[]) => exited(0, await s.run(args, { kubeconfig }));
    await today('unlock', ...s.target);
    expect(await today('verify', file)).toMatch(/partly/);
    await today('apply', ...(by === 'its saved plan' ? [file] : [...s.target, by === '--resume' ? by : '--yes']));
    await today('plan', ...s.target, '--refresh', '--detailed-exitcode');
    expect(await runsOf(pods, 'upgrade')).toBe(2);
    expect(await uidsOf(s, 'PersistentVolumeClaim')).toEqual(claims);
    expect((await s.get('Pod', 'db-1')).spec.containers[0].image).toBe('postgres:17');
  });

  test.concurrent('its roles serve for a whole upgrade, once the checks that they lack are waived', async ({
    s,
    expect,
  }) => {
    const { kubeconfig, pods } = await prepared(s);
    expect(exited(3, await s.run(['apply', ...s.target, '--yes'], { kubeconfig }))).toContain('Risk [unexamined]');
    exited(0, await s.run(['apply', ...s.target, '--yes', '--allow', 'unexamined'], { kubeconfig }));
    expect(await runsOf(pods, 'upgrade')).toBe(2);
  });
});
