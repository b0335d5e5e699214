// What 0.2.0 began, today's command finishes: with that release's plan, its state and the roles that it printed.
import { join } from 'node:path';
import { describe } from 'vitest';
import { deploy } from '../helpers/databases.js';
import { CHECK, replicated, SWITCHOVER, startStandIn } from '../helpers/members.js';
import { COPY, expectVolumes, store } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import { buildRelease, isInHistory, RELEASE_2 } from '../lab/earlier-release.js';
import { kill, startFaultProxy } from '../lab/fault-proxy.js';
import { sampled } from '../lab/sample.js';
import { type Scenario, test } from '../lab/scenario.js';

type Way = '--resume' | 'its saved plan' | 'a fresh plan';

let building: Promise<string> | undefined;

/** Installs with 0.2.0, and kills its apply of the change just after this write. Returns what finishes it. */
async function killedEarlier(s: Scenario, before: object[], change: object[], at) {
  building ??= buildRelease(RELEASE_2, join(s.lab.dir, RELEASE_2));
  const [cli, file] = [await building, join(s.home, 'plan.json')];
  const earlier = (...args: string[]) => s.start(args, { cli, input: '' }).finished;
  await deploy(s, ...before);
  exited(0, await earlier('apply', ...s.target, '--yes'));
  await deploy(s, ...change);
  const { stdout: input } = await earlier('rbac', ...s.target, '--only', 'applier');
  s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input }));
  await s.kubectl(['apply', '-f', '-'], { input });
  exited(0, await earlier('plan', ...s.target, '--out', file));

  const proxy = await startFaultProxy(s);
  proxy.on(
    at,
    kill('after', () => run.child),
  );
  const run = s.start(['apply', file], { cli, kubeconfig: proxy.kubeconfig });
  if ((await run.finished).signal !== 'SIGKILL') throw new Error('The apply was not killed');

  const kubeconfig = await s.kubeconfigFor('gateplan-app-applier');
  const today = async (...args: string[]) => exited(0, await s.run(args, { kubeconfig }));
  return async (by: Way) => {
    await today('unlock', ...s.target);
    await today('apply', ...(by === 'its saved plan' ? [file] : [...s.target, by === '--resume' ? by : '--yes']));
    await today('plan', ...s.target, '--refresh', '--detailed-exitcode');
    await today('status', ...s.target);
  };
}

const WAYS: Way[] = ['--resume', 'a fresh plan', 'its saved plan'];
const POINTS = {
  'its last copy': ({ write, resource, body }) => write && resource === 'jobs' && String(body).includes('"copy"'),
  'the delete of a PVC': { write: true, method: 'DELETE', resource: 'persistentvolumeclaims' },
  'the delete of a temporary PVC': {
    write: true,
    method: 'DELETE',
    name: 'gateplan-new-data-db-1',
    resource: 'persistentvolumeclaims',
  },
  'its recreation': { write: true, method: 'DELETE', resource: 'statefulsets' },
};

describe.skipIf(!isInHistory(RELEASE_2))(`0.2.0 (needs ${RELEASE_2} in the history)`, () => {
  test.concurrent.for(sampled(Object.keys(POINTS)).flatMap((at) => WAYS.map((by) => ({ at, by }))))(
    'a copy that is killed after $at is finished by $by',
    async ({ at, by }, { s }) => {
      const sized = (size: string) => [store('db', { storageClass: 'folders', size, annotations: COPY })];
      const finish = await killedEarlier(s, sized('1Gi'), sized('2Gi'), POINTS[at]);
      await finish(by);
      const claims = ['data-db-0', 'data-db-1'];
      await expectVolumes(s, ...claims.flatMap((name) => [`Bound Delete ${name}`, `Released Retain ${name} kept`]));
    },
  );

  test.concurrent.for(WAYS)('a roll that is killed after an eviction is finished by %s', async (by, { s, expect }) => {
    const db = await startStandIn(s, 'db-2');
    const version = (number: number) => [replicated({ version: number }), CHECK, SWITCHOVER];
    const finish = await killedEarlier(s, version(1), version(2), { write: true, resource: 'pods', method: 'POST' });
    await finish(by);
    const pods = await s.api.list('Pod', undefined, { labelSelector: 'app=db' });
    expect(pods.map(({ spec }) => spec.containers[0].image)).toEqual(Array(3).fill('app:2'));
    expect(db.events).toEqual(expect.arrayContaining(['check db-0', 'check db-1', 'check db-2']));
    expect([db.mostDown, db.events.includes('election')]).toEqual([1, false]);
  });
});
