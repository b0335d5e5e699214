// What Flux and Argo CD make of a repository, with no cluster. Flux's own command is the judge where it can be.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { workshop } from '../helpers/workshop.js';
import { serveChart } from '../lab/chart-server.js';
import { serveGit } from '../lab/git-server.js';
import { configMap, deployment, secret } from '../lab/manifests.js';
import { documentsIn } from '../lab/operators/applier.js';
import { outputOf } from '../lab/process.js';
import { chart } from '../lab/renderers.js';

const CANARY = 'canary-medlar-417';
const variable = (text: string) => `\${${text}}`;
const SYSTEM = { kind: 'GitRepository', name: 'flux-system' };
const object = (apiVersion: string, kind: string, namespace: string) => (name: string, spec: object) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  spec,
});
const source = (kind: string) => object('source.toolkit.fluxcd.io/v1', kind, 'flux-system');
const helmRelease = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'flux-system');
const kustomization = (name: string, spec: object) =>
  object(
    'kustomize.toolkit.fluxcd.io/v1',
    'Kustomization',
    'flux-system',
  )(name, { interval: '1h', prune: true, sourceRef: SYSTEM, path: `./${name}`, ...spec });
const application = object('argoproj.io/v1alpha1', 'Application', 'argocd');
const IN_SYSTEM = { metadata: { namespace: 'flux-system' } };
const VALUES = {
  'values.yaml':
    '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"{{ .Release.Name }}"},"data":{{ toJson .Values }}}',
};

const madeBy = ({ manifests }, name: string) =>
  manifests.filter(({ application }) => application.ref.name === name).map((one) => one.object);
/** By name: whether the reconciler would fail on it too. */
const unrenderedIn = ({ unrendered }) =>
  Object.fromEntries(unrendered.map(({ ref, isBroken }) => [ref.name, isBroken]));
const warningsOf = ({ warnings }) => warnings.map(({ code, object }) => `${code} ${object.name}`);

test('a Kustomization comes out as flux builds it', async ({ expect }) => {
  const patch = JSON.stringify([{ op: 'replace', path: '/spec/replicas', value: 3 }]);
  const spec = {
    targetNamespace: 'orchard',
    namePrefix: 'prod-',
    components: ['../extra'],
    images: [{ name: 'app', newTag: '2' }],
    patches: [{ patch, target: { kind: 'Deployment' } }],
    commonMetadata: { labels: { team: 'press' } },
    postBuild: { substitute: { SPEED: 'fast' } },
  };
  const unsubstituted = { metadata: { annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } } };
  const w = await workshop({
    'cluster/apps.yaml': kustomization('apps', spec),
    'apps/web.yaml': deployment('web'),
    'apps/deep/dials.yaml': [
      configMap('dials', { speed: variable('SPEED'), gear: variable('GEAR:=low') }),
      configMap('script', { run: variable('SPEED') }, unsubstituted),
    ],
    'extra/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['extra.yaml'],
    },
    'extra/extra.yaml': configMap('extra'),
  });
  const read = await w.read({ flux: 'cluster' });
  const flags = ['--dry-run', '--path=apps', '--kustomization-file=cluster/apps.yaml'];
  const built = documentsIn(
    await outputOf('flux', ['build', 'kustomization', 'apps', ...flags], { cwd: w.dir, env: w.env }),
  );
  expect([built.length, read.warnings]).toEqual([4, []]);
  expect(new Set(madeBy(read, 'apps'))).toEqual(new Set(built));
  expect(read.objects['prod-dials'].origin).toEqual({ file: 'apps/deep/dials.yaml', line: 1 });
});

test('variables come from what another Kustomization makes, and a secret one stays secret', async ({ expect }) => {
  const substituteFrom = [
    { kind: 'ConfigMap', name: 'settings' },
    { kind: 'Secret', name: 'passwords' },
  ];
  const w = await workshop({
    'cluster/all.yaml': [kustomization('apps', { postBuild: { substituteFrom } }), kustomization('settings', {})],
    'settings/all.yaml': [
      configMap('settings', { SPEED: 'fast' }, IN_SYSTEM),
      secret('passwords', { PASSWORD: CANARY }, IN_SYSTEM),
    ],
    'apps/dials.yaml': configMap('dials', {
      speed: variable('SPEED'),
      url: `app:${variable('PASSWORD')}@db`,
      gear: `x${variable('GEAR')}`,
    }),
  });
  const read = await w.read({ flux: 'cluster' });
  expect(read.objects.dials).toMatchObject({
    object: { data: { speed: 'fast', url: `app:${CANARY}@db`, gear: 'x' } },
    secretPaths: [['data', 'url']],
  });
  expect(warningsOf(read)).toEqual(['unset-variable apps']);
});

test('a HelmRelease has its values in Flux’s order, and its post-renderers, from a repository or a registry', async ({
  expect,
}) => {
  const w = await workshop(chart('press', VALUES));
  await outputOf('helm', ['package', 'press', '--destination', w.home], { cwd: w.dir, env: w.env });
  const { repo, registry, close } = await serveChart('press', '1.0.0', readFileSync(join(w.home, 'press-1.0.0.tgz')));
  onTestFinished(close);
  const patch = JSON.stringify([{ op: 'add', path: '/data/patched', value: 'yes' }]);
  const spec = {
    targetNamespace: 'orchard',
    valuesFrom: [
      { kind: 'Secret', name: 'key', valuesKey: 'key', targetPath: 'key' },
      { kind: 'ConfigMap', name: 'base' },
    ],
    values: { speed: 'inline', key: 'inline' },
    postRenderers: [{ kustomize: { patches: [{ patch, target: { kind: 'ConfigMap' } }] } }],
  };
  await w.commit({
    'cluster/all.yaml': [
      configMap('base', { 'values.yaml': 'speed: base\ngear: base\n' }, IN_SYSTEM),
      secret('key', { key: CANARY }, IN_SYSTEM),
      source('HelmRepository')('charts', { url: repo }),
      source('OCIRepository')('press', { url: `${registry}/press`, ref: { tag: '1.0.0' }, insecure: true }),
      helmRelease('pulled', {
        ...spec,
        chart: { spec: { chart: 'press', sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
      }),
      helmRelease('oci', { ...spec, chartRef: { kind: 'OCIRepository', name: 'press' } }),
      helmRelease('own', { ...spec, chart: { spec: { chart: './press', sourceRef: SYSTEM } } }),
    ],
  });
  const { objects, warnings } = await w.read({ flux: 'cluster' });
  expect(warnings).toEqual([]);
  for (const name of ['pulled', 'oci', 'own']) {
    expect(objects[`orchard-${name}`].object.data).toEqual({
      speed: 'inline',
      gear: 'base',
      key: CANARY,
      patched: 'yes',
    });
    expect(new Set(objects[`orchard-${name}`].secretPaths.map(String))).toEqual(new Set(['data,key']));
  }
});

test('a source is this checkout if a remote has its URL, and is fetched if none has', async ({ expect }) => {
  const other = await workshop({ 'theirs/dials.yaml': configMap('theirs') });
  const { url, close } = await serveGit(other.dir);
  onTestFinished(close);
  const from = (name: string, address: string) => [
    source('GitRepository')(name, { url: address, ref: { branch: 'main' } }),
    kustomization(name, { sourceRef: { ...SYSTEM, name } }),
  ];
  const w = await workshop({
    'cluster/all.yaml': [...from('ours', 'ssh://git@git.invalid/shop/ops'), ...from('theirs', url)],
    'ours/dials.yaml': configMap('ours'),
  });
  await w.git(['remote', 'add', 'origin', 'https://git.invalid/shop/ops.git']);
  const read = await w.read({ flux: 'cluster' });
  expect([read.warnings, madeBy(read, 'ours').length, madeBy(read, 'theirs').length]).toEqual([[], 1, 1]);
});

test('what cannot be rendered is named, and hides nothing else', async ({ expect }) => {
  const w = await workshop({
    'cluster/all.yaml': [
      ...['good', 'broken', 'missing'].map((name) => kustomization(name, {})),
      kustomization('remote', { path: './good', kubeConfig: { secretRef: { name: 'other' } } }),
      kustomization('bucket', { sourceRef: { kind: 'Bucket', name: 'files' } }),
      kustomization('loop', { path: './cluster' }),
      source('Bucket')('files', {}),
    ],
    'good/dials.yaml': configMap('dials'),
    'broken/dials.yaml': 'kind: [',
  });
  const read = await w.read({ flux: 'cluster' });
  expect([read.errors, madeBy(read, 'good').length]).toEqual([[], 1]);
  expect(unrenderedIn(read)).toEqual({ broken: true, bucket: false, missing: true, remote: false });
});

test('an app of apps is followed, and an ApplicationSet, a plugin and Jsonnet are named as unread', async ({
  expect,
}) => {
  const repoURL = 'https://git.invalid/shop/ops';
  const at = (name: string, more: object = {}) =>
    application(name, { source: { repoURL, path: name, ...more }, destination: { namespace: 'orchard' } });
  const w = await workshop({
    'root/all.yaml': [at('teams'), object('argoproj.io/v1alpha1', 'ApplicationSet', 'argocd')('previews', {})],
    'teams/all.yaml': [
      at('plain', { directory: { recurse: true, exclude: '*/skip.yaml' } }),
      at('press', { helm: { valuesObject: { speed: 'fast' } } }),
      at('plugged', { path: 'plain', plugin: { name: 'cue' } }),
      at('jsonnet'),
    ],
    'plain/deep/dials.yaml': configMap('dials'),
    'plain/deep/skip.yaml': configMap('skipped'),
    'jsonnet/main.jsonnet': '{}',
    ...chart('press', VALUES),
  });
  await w.git(['remote', 'add', 'origin', repoURL]);
  const read = await w.read({ argocd: 'root' });
  expect([madeBy(read, 'plain'), madeBy(read, 'press')]).toMatchObject([
    [{ metadata: { name: 'dials', namespace: 'orchard' } }],
    [{ data: { speed: 'fast' } }],
  ]);
  expect(unrenderedIn(read)).toEqual({ jsonnet: false, plugged: false, previews: false });
});

test('another branch of this repository is this commit, unless it holds another project', async ({ expect }) => {
  const url = 'https://git.invalid/shop/ops';
  const from = (name: string, branch: string) => [
    source('GitRepository')(name, { url, ref: { branch } }),
    kustomization(name, { sourceRef: { ...SYSTEM, name } }),
  ];
  const w = await workshop({ 'ours/dials.yaml': configMap('earlier') });
  await w.git(['remote', 'add', 'origin', url]);
  await w.git(['branch', 'production']);
  await w.git(['switch', '--create', 'tenant']);
  await w.commit({ ours: null, 'theirs/dials.yaml': configMap('theirs') });
  await w.git(['switch', 'main']);
  await w.commit({
    'cluster/all.yaml': [...from('ours', 'production'), ...from('theirs', 'tenant')],
    'ours/dials.yaml': configMap('later'),
  });
  const read = await w.read({ flux: 'cluster' });
  expect([...madeBy(read, 'ours'), ...madeBy(read, 'theirs')].map(({ metadata }) => metadata.name)).toEqual([
    'later',
    'theirs',
  ]);
});
