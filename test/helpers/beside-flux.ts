// What gateplan does beside Flux. The real controllers and their stand-in are given the same tests.
import { expect } from 'vitest';
import { configMap } from '../lab/manifests.js';
import { KUSTOMIZATION } from '../lab/operators/flux.js';
import type { PodRecorder } from '../lab/pod-recorder.js';
import { sampled } from '../lab/sample.js';
import type { Scenario, test as testOnLab } from '../lab/scenario.js';
import type { Sweep } from '../lab/sweep.js';
import { capacitiesOf, uidsOf } from './databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from './expectations.js';
import {
  ask,
  bootstrap,
  DEPLOYED,
  mergeIn,
  outcomeOf,
  type Shop,
  type Start,
  shop,
  suspend,
  typeOf,
  WAYS,
  type Way,
} from './flux.js';
import { COPY, movedFrom, store, volumesOf } from './moves.js';
import { exited, refused } from './recovery.js';

const UPGRADED = { version: 17, upgrade: 0 };
const DRIFT_CORRECTED = {
  Kustomization: { interval: '1s' },
  HelmRelease: { interval: '1s', driftDetection: { mode: 'enabled' } },
};

/** What ran on the first member's volume, in order. */
export async function storyOf(pods: PodRecorder, job = 'upgrade-0-'): Promise<string[]> {
  return (await pods.history()).flatMap(({ type, name, pod }) => {
    if (name.startsWith(job)) return type === 'added' ? 'Job' : [];
    if (name !== 'db-0') return [];
    return type === 'added' ? pod.spec.containers[0].image : 'gone';
  });
}

export function testBesideFlux(test: typeof testOnLab, start: Start): void {
  const outcome = async (s: Scenario, way: Way) => outcomeOf(await s.get(typeOf(way), 'db'));

  async function upgradeWithParentHeldBack(s: Scenario, way: Way) {
    const spec = DRIFT_CORRECTED[way];
    await bootstrap(s, shop(s, way, { spec }), start, { deployBranch: true });
    const pods = await s.recordPods();
    await s.commit(shop(s, way, { ...UPGRADED, spec }));
    const run = s.begin(['apply', '--yes']);
    await run.waitFor(/Applying target/);
    await suspend(s, KUSTOMIZATION, 'root');
    await run.waitFor(/waiting Wait until \S+\/root has applied/);
    return { pods, run };
  }

  test.concurrent.for(WAYS)(
    'a size that is raised in a %s grows after the merge, with no restart',
    async (way, { s }) => {
      await bootstrap(s, shop(s, way), start);
      const [pods, claims] = [await uidsOf(s, 'Pod'), await uidsOf(s, 'PersistentVolumeClaim')];
      expect(changesOf(await planOf(s))).toEqual([]);
      await mergeIn(s, shop(s, way, { size: '11Gi' }));
      await s.eventually(async () => (await outcome(s, way)) === (way === 'HelmRelease' ? 'stalled' : 'failed'));

      expect((await applyCleanly(s)).stdout).not.toContain('DOWNTIME');
      expect(Object.values(await capacitiesOf(s))).toEqual(['11Gi', '11Gi']);
      expect([await uidsOf(s, 'Pod'), await uidsOf(s, 'PersistentVolumeClaim')]).toEqual([pods, claims]);
      expect(await outcome(s, way)).toBe('ready');
      const { metadata } = await s.get('StatefulSet', 'db');
      expect(metadata.labels).not.toHaveProperty(['gateplan/owner']);
      expect(metadata.managedFields.map(({ manager }) => manager)).not.toContain('gateplan');
      exited(0, await s.run(['status']));
    },
  );

  test.concurrent.for(WAYS)('with deployBranch, a stopped upgrade in a %s is one merge', async (way, { s }) => {
    const spec = DRIFT_CORRECTED[way];
    await bootstrap(s, shop(s, way, { spec }), start, { deployBranch: true });
    const pods = await s.recordPods();
    const commit = await s.commit(shop(s, way, { ...UPGRADED, spec }));
    expect((await applyCleanly(s)).stdout).toContain('DOWNTIME');
    expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17']);
    expect([await s.git(['rev-parse', DEPLOYED]), await outcome(s, way)]).toEqual([commit, 'ready']);
  });

  test.concurrent.for(sampled(WAYS))(
    'a %s is not handed back while its parent has the old image',
    async (way, { s }) => {
      const { pods, run } = await upgradeWithParentHeldBack(s, way);
      expect(await outcome(s, way)).toBe('suspended');
      await suspend(s, KUSTOMIZATION, 'root', false);
      exited(0, await run.finished);
      expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17']);
    },
  );

  test.concurrent.for(sampled(WAYS))(
    'the control: a %s that is resumed before its parent starts the old image on new data',
    async (way, { s }) => {
      const { pods, run } = await upgradeWithParentHeldBack(s, way);
      run.stop();
      await run.finished;
      await suspend(s, typeOf(way), 'db', false);
      await s.eventually(async () => (await storyOf(pods)).length > 5, { timeoutMs: 120_000, intervalMs: 200 });
      expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17', 'gone', 'postgres:16']);
    },
  );

  test.concurrent('the control: under force, Flux alone meets a larger size by deleting the pods and their claims', async ({
    s,
  }) => {
    const spec = { force: true };
    await bootstrap(s, shop(s, 'Kustomization', { spec }), start);
    const claims = Object.values(await uidsOf(s, 'PersistentVolumeClaim'));
    await mergeIn(s, shop(s, 'Kustomization', { spec, size: '11Gi' }));
    expect(await outcome(s, 'Kustomization')).toBe('ready');
    const left = async () =>
      Object.values(await uidsOf(s, 'PersistentVolumeClaim')).filter((uid) => claims.includes(uid));
    await s.eventually(async () => (await left()).length < claims.length, { timeoutMs: 120_000 });
  });

  test.concurrent.for(sampled(WAYS))(
    'after a failed Job, a %s stays paused until the revert is applied',
    async (way, { s }) => {
      await bootstrap(s, shop(s, way), start, { deployBranch: true });
      const deployed = await s.git(['rev-parse', DEPLOYED]);
      await s.commit(shop(s, way, { version: 17, upgrade: 1 }));
      expect(exited(5, await s.apply())).toMatch(new RegExp(`Left stopped, paused or held.*${way}/db`, 's'));
      expect([await s.git(['rev-parse', DEPLOYED]), await outcome(s, way)]).toEqual([deployed, 'suspended']);

      expect(exited(3, await s.run(['remove', '--target', 'app', '--yes']))).toContain('[held-removed]');
      await s.commit({ 'own/settings.yaml': configMap('settings') });
      const part = ['-f', 'own', '--name', 'app', '-n', s.namespace, '--only', 'ConfigMap/settings'];
      expect(exited(3, await s.run(['plan', ...part]))).toContain('[held-removed]');
      const status = await s.run(['status', '--name', 'app', '-n', s.namespace], { cwd: s.home });
      expect(exited(5, status)).toMatch(new RegExp(`\\[held] \\S+/${way}/db\\n.*kept the application paused`));

      const commit = await s.commit(shop(s, way));
      exited(3, await s.apply());
      await applyCleanly(s, '--allow', 'data-loss');
      expect([await s.git(['rev-parse', DEPLOYED]), await outcome(s, way)]).toEqual([commit, 'ready']);
      expect([(await s.get('StatefulSet', 'db')).status.readyReplicas, await s.api.list('Job')]).toEqual([2, []]);
    },
  );

  test.concurrent.for(sampled(WAYS))(
    'without deployBranch, an upgrade in a %s needs a pause before the merge',
    async (way, { s }) => {
      await bootstrap(s, shop(s, way), start);
      const pods = await s.recordPods();
      s.write(shop(s, way, UPGRADED));
      expect(findingsOf(await planOf(s, '--worktree'))).toEqual(['blocker reconciler-first StatefulSet/db']);

      await suspend(s, typeOf(way), 'db');
      await mergeIn(s, {});
      expect((await s.apply()).stdout).toContain(`flux resume ${way.toLowerCase()} db`);
      await suspend(s, typeOf(way), 'db', false);
      await s.eventually(async () => (await outcome(s, way)) === 'ready', { timeoutMs: 120_000 });
      expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17']);
    },
  );

  test.concurrent.for(sampled(WAYS))('a change that a %s can make is only waited for', async (way, { s }) => {
    await bootstrap(s, shop(s, way), start);
    await s.commit(shop(s, way, { version: '16.1' }));
    s.resetAudit();
    const run = s.begin(['apply', '--yes']);
    await run.waitFor(/the object has not changed yet/);
    await ask(s, 'GitRepository.source.toolkit.fluxcd.io', 'shop');
    exited(0, await run.finished);
    expect((await s.api.list('Pod')).map(({ spec }) => spec.containers[0].image)).toEqual([
      'postgres:16.1',
      'postgres:16.1',
    ]);
    expect((await s.writes()).filter(({ name }) => !name?.startsWith('gateplan-'))).toEqual([]);
  });

  test.concurrent('with deployBranch, a set is copied to smaller volumes, and then renamed', async ({ s }) => {
    const files = (name: string, options = {}) => ({ ...shop(s, 'Kustomization'), 'db/db.yaml': store(name, options) });
    await bootstrap(s, files('db'), start, { deployBranch: true });
    await s.commit(files('db', { size: '5Gi', annotations: COPY }));
    await applyCleanly(s);
    const copies = await volumesOf(s);
    await s.commit(files('pg', { size: '5Gi', annotations: movedFrom('StatefulSet/db') }));
    await applyCleanly(s);
    expect(await volumesOf(s)).toEqual({ 'data-pg-0': copies['data-db-0'], 'data-pg-1': copies['data-db-1'] });
    expect(Object.values(await capacitiesOf(s))).toEqual(['5Gi', '5Gi']);
  });

  test.concurrent('members are rolled after the merge only where Flux itself replaces none', async ({ s }) => {
    const files = (version: string, type: string) => ({
      ...shop(s, 'Kustomization', { version }),
      'db/db.yaml': store(
        'db',
        { annotations: { 'gateplan/roll': 'one-by-one' } },
        { spec: { updateStrategy: { type } } },
      ),
    });
    await bootstrap(s, files('16.1', 'OnDelete'), start);
    s.write(files('16.2', 'RollingUpdate'));
    expect(findingsOf(await planOf(s, '--worktree'))).toEqual(['blocker reconciler-first StatefulSet/db']);
    await mergeIn(s, files('16.2', 'OnDelete'));
    await applyCleanly(s);
    expect((await s.api.list('Pod')).map(({ spec }) => spec.containers[0].image)).toEqual([
      'postgres:16.2',
      'postgres:16.2',
    ]);
  });

  test.concurrent('nothing stops unless the branch may be moved', async ({ s }) => {
    await bootstrap(s, shop(s, 'Kustomization'), start, { deployBranch: true });
    await s.commit(shop(s, 'Kustomization', UPGRADED));
    s.env.GATEPLAN_GIT_TOKEN = 'may-read';
    expect(await refused(s, 1, ['apply', '--yes'])).toContain(
      'The branch deployed cannot be moved: the token was refused.',
    );
  });
}

export function sweepBesideFlux(start: Start, way: Way, change: Shop): Sweep {
  return {
    before: (s) => bootstrap(s, shop(s, way), start, { deployBranch: true }),
    change: (s) => s.commit(shop(s, way, change)),
    differs: /^Secret\/sh\.helm/,
    async killed(s) {
      if (!(await s.get(typeOf(way), 'db')).spec.suspend) return;
      expect((await s.run(['status'])).stdout).toMatch(
        new RegExp(`\\[held\\] \\S+/${way}/db .*\\n.*kept the application paused`),
      );
    },
    async watch(s) {
      const [claims, pods] = [await uidsOf(s, 'PersistentVolumeClaim'), await s.recordPods()];
      return async ({ blocked }) => {
        expect(await uidsOf(s, 'PersistentVolumeClaim')).toEqual(claims);
        const story = await storyOf(pods);
        if (change.upgrade === undefined) expect(story).toEqual(['postgres:16']);
        expect(story.join(), 'the old image on new data').not.toMatch(/Job.*postgres:16/);
        // Each new commit sets Flux to work, also one that changes nothing.
        if (!blocked) await s.eventually(async () => outcomeOf(await s.get(typeOf(way), 'db')) === 'ready');
      };
    },
  };
}
