// Applications that gateplan cannot render, with a cluster and without.

import { findingsOf, planOf } from '../../helpers/expectations.js';
import { bootstrap, kustomization, shop, suspend } from '../../helpers/flux.js';
import { exited } from '../../helpers/recovery.js';
import { claim, configMap, statefulSet } from '../../lab/manifests.js';
import { KUSTOMIZATION, startFlux } from '../../lab/operators/flux.js';
import { installCrds } from '../../lab/operators/reconcile.js';
import { useSources } from '../../lab/renderers.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { argoDefinitionOf } from '../../node/argocd.js';

const repoURL = 'https://git.invalid/shop/ops';
const argo = (kind: string, name: string, spec: object) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name, namespace: 'argocd' },
  spec,
});
const application = (name: string, source: object = { plugin: { name: 'cue' } }, more = {}) =>
  argo('Application', name, {
    source: { repoURL, path: name, ...source },
    destination: { namespace: 'shop' },
    ...more,
  });
const generator = (path = 'teams/*') =>
  argo('ApplicationSet', 'teams', {
    generators: [{ git: { repoURL, revision: 'HEAD', directories: [{ path }] } }],
    template: { spec: { source: { repoURL, path: '{{path}}' } } },
  });
const dials = (speed: string) => configMap('dials', { speed });

const BASE = {
  'root/db.yaml': application('db'),
  'root/cache.yaml': application('cache'),
  'root/theirs.yaml': application(
    'theirs',
    { repoURL: 'https://git.invalid/other', path: '.', chart: undefined, plugin: {} },
    { destination: { name: 'far' } },
  ),
  'root/web.yaml': application('web', {}),
  'root/teams.yaml': generator(),
  'db/kustomization.yaml': { resources: ['../shared'] },
  'shared/dials.yaml': dials('slow'),
  'cache/dials.yaml': dials('slow'),
  'teams/a/dials.yaml': dials('slow'),
  'web/kustomization.yaml': { resources: ['dials.yaml'] },
  'web/dials.yaml': dials('slow'),
};

async function review(s: Scenario, ...commits: object[]) {
  await useSources(s, [{ argocd: 'root' }]);
  await s.git(['remote', 'add', 'origin', repoURL]);
  for (const files of [BASE, ...commits]) await s.commit(files);
  const plan = await planOf(s, '--base', 'HEAD~1');
  return findingsOf(plan).filter((finding) => !/^note|^warning (no-cluster|unrendered|manual-sync.*)$/.test(finding));
}

const broken = { 'web/kustomization.yaml': { resources: ['absent.yaml'] } };

const following = (targetRevision: string) => ({ 'root/web.yaml': application('web', { targetRevision }) });

test.concurrent.for<[string, object[], string[]]>([
  ['edits what is rendered', [{ 'web/dials.yaml': dials('fast') }], []],
  ['edits the prose of what is not', [{ 'cache/README.md': 'Words' }], []],
  [
    'edits its labels',
    [{ 'root/db.yaml': { ...application('db'), metadata: { name: 'db', namespace: 'argocd', labels: { a: 'b' } } } }],
    [],
  ],
  ['edits its files', [{ 'cache/dials.yaml': dials('fast') }], ['risk unexamined Application/cache']],
  ['edits its base', [{ 'shared/dials.yaml': dials('fast') }], ['risk unexamined Application/db']],
  [
    'edits its spec',
    [{ 'root/db.yaml': application('db', { plugin: { name: 'ytt' } }) }],
    ['risk unexamined Application/db'],
  ],
  ['removes it', [{ 'root/db.yaml': null }], ['risk unexamined Application/db']],
  [
    'adds one',
    [{ 'root/new.yaml': application('new', { path: 'cache', plugin: {} }) }],
    ['warning unrendered Application/new'],
  ],
  ['gives an application to a plugin', [{ 'root/web.yaml': application('web') }], ['risk unexamined Application/web']],
  ['breaks a build', [broken], ['blocker unrendered Application/web']],
  ['leaves a broken build alone', [broken, { 'notes.txt': 'Words' }], []],
  ['mends a build', [broken, BASE], ['risk unexamined Application/web']],
  ['edits a generator', [{ 'root/teams.yaml': generator('groups/*') }], ['risk unexamined ApplicationSet/teams']],
  [
    'renames one of its folders',
    [{ 'teams/a/dials.yaml': null, 'teams/b/dials.yaml': dials('slow') }],
    ['risk unexamined ApplicationSet/teams'],
  ],
  ['removes it too', [{ 'root/teams.yaml': null }], ['risk unexamined ApplicationSet/teams']],
  [
    'edits a file that its plugin is given',
    [
      {
        'root/cache.yaml': application('cache', { plugin: { env: [{ name: 'ARGS', value: '-f ../web/dials.yaml' }] } }),
      },
      { 'web/dials.yaml': dials('fast') },
    ],
    ['risk unexamined Application/cache'],
  ],
  [
    'edits its Jsonnet library',
    [
      {
        'root/cache.yaml': application('cache', { directory: { jsonnet: { libs: ['lib'] } } }),
        'cache/main.jsonnet': '{}',
      },
      { 'lib/db.libsonnet': '{}' },
    ],
    ['risk unexamined Application/cache'],
  ],
  ['switches to another branch', [following('next')], ['risk unexamined Application/web']],
  ['switches back to its own', [following('next'), following('main')], []],
  ['leaves another branch followed', [following('next'), { 'web/dials.yaml': dials('fast') }], []],
  [
    'moves to a tag that the clone lacks',
    [following('v1.0.0'), following('v2.0.0')],
    ['risk unexamined Application/web'],
  ],
  ['moves to a range', [following('2.*')], ['risk unexamined Application/web']],
  ['drops a root that deploys itself', [{ 'root/root.yaml': application('root', {}) }, { 'root/root.yaml': null }], []],
])('with no cluster, a commit that %s', async ([, commits, findings], { s, expect }) => {
  expect(await review(s, ...commits)).toEqual(findings);
});

const FORCED = { 'argocd.argoproj.io/sync-options': 'Force=true,Replace=true' };
const withClaim = (annotations: object) => ({
  'web/kustomization.yaml': { resources: ['dials.yaml', 'books.yaml'] },
  'web/books.yaml': { ...claim('books'), metadata: { name: 'books', annotations } },
});
const syncing = (more: object) => ({ 'root/web.yaml': application('web', {}, more) });
const turned = { 'web/dials.yaml': dials('fast') };

test.concurrent.for<[string, object[], boolean]>([
  ['is replaced by force in every sync', [withClaim(FORCED), turned], true],
  ['has no sync to be replaced in', [withClaim(FORCED), { 'notes.txt': 'Words' }], false],
  [
    'is left out of the sync',
    [withClaim(FORCED), syncing({ syncPolicy: { syncOptions: ['ApplyOutOfSyncOnly=true'] } }), turned],
    false,
  ],
  ['is replaced with no force', [withClaim({ 'argocd.argoproj.io/sync-options': 'Replace=true' }), turned], false],
  ['becomes a hook', [withClaim({}), withClaim({ 'argocd.argoproj.io/hook': 'PreSync' })], true],
])('a PVC that %s', async ([, commits, isLost], { s, expect }) => {
  expect((await review(s, ...commits)).includes('risk data-loss PersistentVolumeClaim/books')).toBe(isLost);
});

const chartOf = (minor: number) => ({
  'web/kustomization.yaml': null,
  'web/dials.yaml': null,
  'web/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
  'web/templates/secret.yaml':
    'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: {password: {{ randAlphaNum 20 | b64enc | quote }} }\n',
  'web/templates/db.yaml': statefulSet('db', {
    image: `postgres:16.${minor}`,
    storage: { data: '1Gi' },
    container: {
      env: [
        { name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } },
        { name: 'PGDATA', value: '/data/pg' },
      ],
    },
  }),
});
const patched = { 'web/templates/db.yaml': chartOf(2)['web/templates/db.yaml'] };
const ignoring = (syncOptions: string[]) =>
  syncing({ ignoreDifferences: [{ kind: 'Secret', jsonPointers: ['/data'] }], syncPolicy: { syncOptions } });

test.concurrent.for<[string, object[], boolean]>([
  ['is made up again in a sync', [chartOf(1), patched], true],
  ['has no sync', [chartOf(1), { 'notes.txt': 'Words' }], false],
  ['is only hidden from the diff', [chartOf(1), ignoring([]), patched], true],
  ['is left out of the sync', [chartOf(1), ignoring(['RespectIgnoreDifferences=true']), patched], false],
])("a database's random password that %s", async ([, commits, isLost], { s, expect }) => {
  expect((await review(s, ...commits)).includes('risk credentials Secret/db')).toBe(isLost);
});

test.concurrent('the changed application has its own line, and the untouched ones share one', async ({ s, expect }) => {
  await review(s, { 'cache/dials.yaml': dials('fast') });
  const text = exited(3, await s.plan('--base', 'HEAD~1'));
  expect(text).toMatch(/Application\/cache: not rendered; risk unexamined/);
  expect(text).toMatch(/3 applications that the change does not touch are not rendered/);
  expect(text).not.toContain('another cluster');
  expect(exited(3, await s.plan('--base', 'HEAD~1', '--full'))).toContain('another cluster');
});

test.concurrent('with a cluster, the base is the commit that Flux has applied', async ({ s, expect }) => {
  const files = {
    'cluster/web.yaml': kustomization(s, 'web', './web'),
    'web/kustomization.yaml': BASE['web/kustomization.yaml'],
    'web/dials.yaml': dials('slow'),
  };
  await bootstrap(s, { ...shop(s, 'Kustomization'), ...files }, startFlux);
  await s.commit(broken);
  await s.commit({ 'notes.txt': 'A later commit that touches nothing' });
  expect(findingsOf(await planOf(s))).toContain('blocker unrendered Kustomization/web');
});

test.concurrent('with a cluster, files count from the commit that Flux has applied', async ({ s, expect }) => {
  const elsewhere = kustomization(s, 'far', './far', { kubeConfig: { secretRef: { name: 'other' } } });
  await bootstrap(
    s,
    { ...shop(s, 'Kustomization'), 'cluster/far.yaml': elsewhere, 'far/dials.yaml': dials('slow') },
    startFlux,
  );
  await suspend(s, KUSTOMIZATION, 'far');
  const risksAfter = async (files: object) => {
    await s.commit(files);
    return findingsOf(await planOf(s)).filter((finding) => !finding.startsWith('warning'));
  };
  expect(await risksAfter({ 'notes.txt': 'Words' })).toEqual([]);
  expect(await risksAfter({ 'far/dials.yaml': dials('fast') })).toEqual(['risk unexamined Kustomization/far']);
  expect(await risksAfter({ 'notes.txt': 'More words' })).toEqual(['risk unexamined Kustomization/far']);
});

test.concurrent("with a cluster, a generator's files count from the commit that its applications have synced", async ({
  s,
  expect,
}) => {
  await installCrds(s.lab.api, ['Application', 'ApplicationSet'].map(argoDefinitionOf));
  const here = (object) => ({ ...object, metadata: { ...object.metadata, namespace: s.namespace } });
  await useSources(s, [{ argocd: 'root' }]);
  await s.git(['remote', 'add', 'origin', repoURL]);
  await s.commit({ 'root/teams.yaml': here(generator()), 'teams/a/dials.yaml': dials('slow') });
  const { apiVersion, kind, metadata } = await s.lab.api.create(here(generator()));
  const made = here(application('a', { path: 'teams/a' }, { destination: { namespace: s.namespace } }));
  made.metadata.ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const revision = String(await s.git(['rev-parse', 'HEAD'])).trim();
  await s.lab.api.create({ ...made, status: { sync: { status: 'Synced', revision } } });
  const risksAfter = async (files: object) => {
    await s.commit(files);
    return findingsOf(await planOf(s)).filter((finding) => finding.startsWith('risk'));
  };
  expect(await risksAfter({ 'notes.txt': 'Words' })).toEqual([]);
  expect(await risksAfter({ 'teams/b/dials.yaml': dials('slow') })).toEqual(['risk unexamined ApplicationSet/teams']);
  expect(await risksAfter({ 'notes.txt': 'More words' })).toEqual(['risk unexamined ApplicationSet/teams']);
});

test.concurrent('with no cluster, a switch between inputs that git lacks needs consent', async ({ s, expect }) => {
  await useSources(s, [{ flux: 'cluster' }]);
  const risksWith = async (name: string, speed: string) => {
    const postBuild = { substituteFrom: [{ kind: 'Secret', name, optional: true }] };
    const sourceRef = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };
    await s.commit({
      'cluster/web.yaml': kustomization(s, 'web', './web', { postBuild, sourceRef }),
      'web/dials.yaml': dials(speed),
    });
    return findingsOf(await planOf(s, '--base', 'HEAD~1')).filter((finding) => finding.startsWith('risk'));
  };
  await s.commit({ 'cluster/dials.yaml': configMap('other') });
  await risksWith('ours', 'slow');
  expect(await risksWith('ours', 'fast')).toEqual([]);
  expect(await risksWith('theirs', 'fast')).toEqual(['risk unexamined Kustomization/web']);
});
