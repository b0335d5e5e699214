// Applications that gateplan cannot render, with a cluster and without.
import { findingsOf, planOf } from '../../helpers/expectations.js';
import { bootstrap, kustomization, shop, suspend } from '../../helpers/flux.js';
import { exited } from '../../helpers/recovery.js';
import { configMap } from '../../lab/manifests.js';
import { KUSTOMIZATION, startFlux } from '../../lab/operators/flux.js';
import { useSources } from '../../lab/renderers.js';
import { type Scenario, test } from '../../lab/scenario.js';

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
])('with no cluster, a commit that %s', async ([, commits, findings], { s, expect }) => {
  expect(await review(s, ...commits)).toEqual(findings);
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
