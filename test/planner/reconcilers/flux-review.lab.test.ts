// What a plan says of a commit that Flux will apply.
import { brokenInvariants } from '../../../src/plan/invariants.js';
import { capacitiesOf, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../../helpers/expectations.js';
import { bootstrap, helmRelease, kustomization, mergeIn, shop, suspend, typeOf, WAYS } from '../../helpers/flux.js';
import { exited, refused } from '../../helpers/recovery.js';
import { configMap, secret } from '../../lab/manifests.js';
import { startFlux } from '../../lab/operators/flux.js';
import { type Scenario, test } from '../../lab/scenario.js';

const UPGRADED = { version: 17, upgrade: 0 };

async function findingsFor(s: Scenario, files: object): Promise<string[]> {
  await s.commit(files);
  return findingsOf(await planOf(s));
}

test.concurrent.for(WAYS)(
  'a %s that is renamed or removed names the claims that go with it',
  async (way, { s, expect }) => {
    await bootstrap(s, shop(s, way), startFlux);
    const before = await s.git(['rev-parse', 'HEAD']);
    for (const files of [shop(s, way, { name: 'pg' }), { 'cluster/db.yaml': null }]) {
      await s.commit(files);
      expect(exited(3, await s.plan())).toMatch(/Risk \[data-loss\].*data-db-0.*data-db-1/s);
      expect(printed(await s.plan('--base', before))).toContain('data-loss');
    }

    // The control.
    await mergeIn(s, {});
    await s.eventually(async () => (await s.api.list('PersistentVolumeClaim')).length === 0);
  },
);

test.concurrent('another release name is an uninstall', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux);
  const findings = await findingsFor(s, shop(s, 'HelmRelease', { spec: { releaseName: 'pg' } }));
  expect(findings).toEqual(
    expect.arrayContaining(['risk replace HelmRelease/db', expect.stringContaining('risk data-loss')]),
  );
});

test.concurrent('what a Kustomization does not prune is no loss', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'Kustomization', { spec: { prune: false } }), startFlux);
  await s.commit({ 'cluster/db.yaml': null });
  const plan = await planOf(s);
  expect([changesOf(plan), findingsOf(plan)]).toEqual([
    ['delete Kustomization/db'],
    ['note left-in-cluster StatefulSet/db'],
  ]);
});

test.concurrent.for([
  ['Kustomization', { force: true }],
  ['HelmRelease', { upgrade: { remediation: { retries: 1, strategy: 'uninstall' } } }],
] as const)('growth blocks where a %s would replace the set', async ([way, spec], { s, expect }) => {
  await bootstrap(s, shop(s, way, { spec }), startFlux);
  expect(await findingsFor(s, shop(s, way, { spec, size: '11Gi' }))).toEqual([
    'blocker reconciler-first StatefulSet/db',
  ]);
  await suspend(s, typeOf(way), 'db');
  expect(findingsOf(await planOf(s))).toEqual([`warning suspended ${way}/db`]);
});

test.concurrent('a change of data blocks under rollback remediation', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux, { deployBranch: true });
  const under = (upgrade: object) => findingsFor(s, shop(s, 'HelmRelease', { ...UPGRADED, spec: { upgrade } }));
  expect(await under({ remediation: { retries: 1 } })).toEqual(['blocker remediation StatefulSet/db']);
  expect(await under({ strategy: { name: 'RetryOnFailure' } })).toEqual([]);
});

test.concurrent('a stopped Job that Flux would run, and a pause that git would lift, block', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'Kustomization'), startFlux, { deployBranch: true });
  const lifted = shop(s, 'Kustomization', { ...UPGRADED, spec: { suspend: false } });
  expect(await findingsFor(s, lifted)).toEqual(['blocker cannot-pause Kustomization/db']);
  const job = upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } });
  const unmarked = {
    ...shop(s, 'Kustomization', UPGRADED),
    'jobs/upgrade.yaml': job,
    'jobs/all.yaml': configMap('jobs'),
  };
  expect(await findingsFor(s, unmarked)).toEqual(['blocker reconciler-runs-job Job/upgrade']);
});

test.concurrent('a removed field shows, a variable from a Secret does not, and one bad application hides no other', async ({
  s,
  expect,
}) => {
  await bootstrap(
    s,
    { ...shop(s, 'HelmRelease'), 'jobs/more.yaml': configMap('more', { kept: '1', removed: '2' }) },
    startFlux,
  );
  await s.api.create(secret('variables', { PASSWORD: 'open-sesame-1' }));
  const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'variables' }] };
  await s.commit({
    'jobs/more.yaml': configMap('more', { kept: '1' }),
    'web/settings.yaml': configMap('web', { url: 'postgres://app:$'.concat('{PASSWORD}@db') }),
    'cluster/web.yaml': [kustomization(s, 'web', './web', { postBuild }), kustomization(s, 'lost', './nowhere')],
  });
  const plan = await planOf(s);
  expect(changesOf(plan)).toEqual(expect.arrayContaining(['update ConfigMap/more', 'create ConfigMap/web']));
  expect(findingsOf(plan)).toEqual(['warning unrendered Kustomization/lost']);
  const text = printed(await s.plan());
  expect(text).toMatch(/data\.removed\n +- "?2/);
  expect(text + JSON.stringify(plan)).not.toContain('open-sesame-1');
});

test.concurrent('a chart that changes under one version is left as it is, and the plan says so', async ({
  s,
  expect,
}) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux);
  expect(await findingsFor(s, { 'charts/db/templates/new.yaml': configMap('new') })).toEqual([
    'warning drift-left HelmRelease/db',
  ]);
  await s.commit({ 'cluster/db.yaml': helmRelease(s, 'db', { size: '10Gi', version: 16, more: true }) });
  expect(changesOf(await planOf(s))).toContain('create ConfigMap/new');
});

test.concurrent('the branch only moves forward, and never to the working tree', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'Kustomization'), startFlux, { deployBranch: true });
  await s.commit({ 'jobs/more.yaml': configMap('more') });
  await applyCleanly(s);
  await s.git(['checkout', '--quiet', 'HEAD~']);
  expect(await refused(s, 1, ['apply', '--yes'])).toContain('not known to come after');
  s.write({ 'jobs/other.yaml': configMap('other') });
  expect(await refused(s, 3, ['apply', '--yes', '--worktree'])).toContain('Commit it');
});

test.concurrent('the roles that rbac prints are enough for growth', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux);
  const { stdout } = await s.run(['rbac', '--only', 'applier']);
  s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input: stdout }));
  exited(0, await s.kubectl(['apply', '-f', '-'], { input: stdout }));
  await mergeIn(s, shop(s, 'HelmRelease', { size: '11Gi' }));
  exited(0, await s.run(['apply', '--yes'], { kubeconfig: await s.kubeconfigFor('gateplan-app-applier') }));
  expect(Object.values(await capacitiesOf(s))).toEqual(['11Gi', '11Gi']);
});

test.concurrent('a plan that leaves out a part of the hand-over breaks an invariant', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'Kustomization'), startFlux, { deployBranch: true });
  await s.commit(shop(s, 'Kustomization', UPGRADED));
  const [target] = (await planOf(s)).targets;
  const complaintsIf = (part: string, damage: object) => {
    const steps = target.steps.map((step) => (step.handOver === part ? { ...step, ...damage } : step));
    return brokenInvariants({ ...target, steps })
      .map(({ message }) => message)
      .join();
  };
  expect(complaintsIf('pause', {})).toBe('');
  expect(complaintsIf('pause', { gate: undefined })).toContain('writes before the reconciler has paused');
  expect(complaintsIf('push', { needs: [] })).toContain('may still be at work when the reconciler takes over');
  expect(complaintsIf('resume', { needs: [] })).toContain('resumes a reconciler that may not have the commit');
  expect(complaintsIf('fetch', { handOver: 'confirm' })).toContain('is left out of the digest as a wait');
});

test.concurrent('the digest of a review holds after Flux has applied its part of the merge', async ({ s, expect }) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux);
  await s.commit({ ...shop(s, 'HelmRelease', { size: '11Gi' }), 'jobs/more.yaml': configMap('more') });
  const reviewed = await planOf(s);
  await mergeIn(s, {});
  const merged = await planOf(s);
  expect([changesOf(reviewed).length, changesOf(merged).length]).toEqual([5, 3]);
  expect(merged.digest).toBe(reviewed.digest);
});
