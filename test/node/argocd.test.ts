// Beside the real Argo CD. Its servers listen on every address, so it runs in the node's namespaces. Pods are simulated.
import { storyOf } from '../helpers/beside-flux.js';
import { capacitiesOf, database, retention, uidsOf, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../helpers/expectations.js';
import { exited } from '../helpers/recovery.js';
import { buildCli } from '../lab/build-cli.js';
import { serveGit } from '../lab/git-server.js';
import { configMap } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import type { Files } from '../lab/repository.js';
import { type Scenario, testOn } from '../lab/scenario.js';
import { startLab } from '../lab/start.js';
import { Reader } from '../manual/how-to.js';
import { BESIDE_ARGO_CD } from '../manual/stories.js';
import { APPLICATION, ARGOCD, startArgoCd } from './argocd.js';

const test = testOn(async () => {
  const lab = await startLab();
  [lab.descriptor.cli] = await Promise.all([buildCli(lab.dir), startArgoCd(lab)]);
  return lab;
});

const set = (options = {}) => ({ 'db/db.yaml': database({ replicas: 2, ...options }, retention('Delete', 'Retain')) });

/** Resolves to the Application, after a first sync. */
async function synced(s: Scenario, files: Files, specFor: (repoURL: string) => object = () => ({})) {
  const { url: repoURL, close } = await serveGit(s.dir);
  s.defer(close);
  await s.git(['remote', 'add', 'origin', repoURL]);
  await useSources(s, [{ argocd: 'apps' }], { helm: 3 });
  const application = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name: s.unique('db'), namespace: ARGOCD, finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    spec: {
      project: 'default',
      source: { repoURL, path: 'db', targetRevision: 'main' },
      destination: { server: 'https://kubernetes.default.svc', namespace: s.namespace },
      ...specFor(repoURL),
    },
  };
  await s.commit({ ...files, 'apps/db.yaml': application, 'apps/README.md': '' });
  await s.api.apply(application, { manager: 'argocd-controller' });
  await sync(s);
  return application;
}

async function sync(s: Scenario): Promise<void> {
  const read = () => s.api.get(APPLICATION, s.unique('db'), ARGOCD);
  await s.api.patch(APPLICATION, s.unique('db'), { operation: { sync: { prune: true } } }, ARGOCD);
  const isDone = ({ operation, status }) =>
    !operation && status?.sync?.status === 'Synced' && status.health.status === 'Healthy';
  await s
    .eventually(async () => isDone(await read()), { timeoutMs: 40_000, intervalMs: 100 })
    .catch(async () => {
      throw new Error(`Argo CD did not sync: ${JSON.stringify((await read()).status)}`);
    });
}

test.concurrent('what it has synced plans as unchanged, and a change plans as it then syncs it', async ({
  s,
  expect,
}) => {
  const template =
    '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"{{ .Release.Name }}"},"data":{{ toJson .Values }}}';
  const files = {
    ...chart('chart', { 'settings.yaml': template }),
    'values/prod.yaml': { kept: 'file', removed: 'file', overridden: 'file' },
    'base/kustomization.yaml': { resources: ['more.yaml'] },
    'base/more.yaml': configMap('more'),
  };
  const helm = {
    releaseName: 'settings',
    valueFiles: ['$git/values/prod.yaml'],
    parameters: [{ name: 'overridden', value: 'parameter' }],
  };
  await synced(s, files, (repoURL) => ({
    source: undefined,
    sources: [
      { repoURL, ref: 'git' },
      { repoURL, path: 'chart', helm },
      { repoURL, path: 'base', kustomize: { namePrefix: 'prod-' } },
    ],
  }));
  expect(changesOf(await planOf(s))).toEqual([]);
  exited(0, await s.run(['status']));

  await s.commit({ 'values/prod.yaml': { kept: 'file', overridden: 'again' } });
  const [{ changes }] = (await planOf(s)).targets;
  expect(changes.flatMap(({ fields }) => fields)).toMatchObject([{ path: ['data', 'removed'], before: 'file' }]);
  await sync(s);
  await s.eventually(async () => !(await s.get('ConfigMap', 'settings')).data.removed);
  expect(changesOf(await planOf(s))).toEqual([]);
});

test.concurrent('with no automated sync, claims grow with no restart, and then data is upgraded', async ({
  s,
  expect,
}) => {
  await synced(s, set());
  const [before, pods] = [await uidsOf(s, 'Pod'), await s.recordPods()];
  await s.commit(set({ size: '11Gi' }));
  await applyCleanly(s);
  expect([Object.values(await capacitiesOf(s)), await uidsOf(s, 'Pod')]).toEqual([['11Gi', '11Gi'], before]);

  const annotations = { 'gateplan/per-replica': 'true', 'argocd.argoproj.io/hook': 'Skip' };
  await s.commit({
    ...set({ size: '11Gi', version: 17 }),
    'db/upgrade.yaml': upgradeJob({ claims: ['data'], annotations }),
  });
  await applyCleanly(s);
  expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17']);
  expect((await s.api.get(APPLICATION, s.unique('db'), ARGOCD)).status.operationState.phase).toBe('Succeeded');
});

test.concurrent.for([{ automated: {} }, { syncOptions: ['Replace=true'] }])(
  'growth blocks under %j',
  async (syncPolicy, { s, expect }) => {
    await synced(s, set(), () => ({ syncPolicy }));
    await s.commit(set({ size: '11Gi' }));
    expect(findingsOf(await planOf(s))).toContain('blocker reconciler-first StatefulSet/db');
  },
);

test.concurrent('an Application that is removed names the claims that go with it', async ({ s, expect }) => {
  const application = await synced(s, set());
  const root = { ...application, metadata: { name: s.unique('root'), namespace: ARGOCD } };
  root.spec = {
    ...root.spec,
    source: { ...root.spec.source, path: 'apps' },
    destination: { ...root.spec.destination, namespace: ARGOCD },
  };
  await s.api.create({ ...root, operation: { sync: {} } });
  await s.eventually(
    async () => (await s.api.get(APPLICATION, s.unique('root'), ARGOCD)).status?.sync?.status === 'Synced',
    { timeoutMs: 120_000 },
  );
  await s.commit({ 'apps/db.yaml': null });
  expect(exited(3, await s.plan())).toMatch(/Risk \[data-loss\].*data-db-0.*data-db-1/s);

  // The control.
  await s.api.delete(APPLICATION, s.unique('db'), ARGOCD);
  await s.eventually(async () => (await s.api.list('PersistentVolumeClaim')).length === 0, { timeoutMs: 120_000 });
});

test.concurrent('a reader of use-with-argo-cd upgrades the database', async ({ s, expect }) => {
  const reader = await Reader.start(s, { helm: 3 });
  const { PATH } = s.env;
  await reader.follow('README#The example');
  await synced(s, {}, (repoURL) => ({ source: { repoURL, path: 'deploy', targetRevision: 'main' } }));
  s.env.PATH = PATH;
  const pods = await s.recordPods();
  await reader.follow(...BESIDE_ARGO_CD);
  expect(await storyOf(pods, 'upgrade-17-')).toEqual(['postgres:16.10', 'gone', 'Job', 'postgres:17.6']);
});
