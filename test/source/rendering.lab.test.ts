// The makers' own programs, on real commits. No cluster is needed, but the programs are too slow to install for unit tests.

import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, inject, test } from 'vitest';
import { describePath } from '../../src/kube/path.js';
import { brief } from '../helpers/source-repository.js';
import { workshop } from '../helpers/workshop.js';
import { serveChart } from '../lab/chart-server.js';
import { configMap, deployment } from '../lab/manifests.js';
import { listen } from '../lab/ports.js';
import { outputOf } from '../lab/process.js';
import { chart } from '../lab/renderers.js';
import { sampled } from '../lab/sample.js';

const CANARY = 'canary-quince-731';

const pathsIn = (paths = []) => paths.map(describePath);
const template = (name, data) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n${data}\n`;
const helm = (more = {}) => ({ helm: { chart: 'press', release: 'cider', ...more } });

describe('kustomize', () => {
  const files = {
    'shared/base/kustomization.yaml': { resources: ['app.yaml'] },
    'shared/base/app.yaml': `\ufeff# The app.\r\n${template('dials', '  speed: slow')}`,
    'shared/fast.yaml': configMap('dials', { speed: 'fast' }),
    'apps/prod/kustomization.yaml': {
      namePrefix: 'prod-',
      resources: ['../../shared/base'],
      patches: [{ path: '../../shared/fast.yaml' }],
    },
  };

  test('renders from the commit, with bases anywhere, and remembers each file and line', async ({ expect }) => {
    const w = await workshop(files);
    w.write({ 'shared/fast.yaml': 'an uncommitted edit' });
    for (const path of ['apps/prod', 'apps/prod/kustomization.yaml', 'apps']) {
      const { manifests, errors } = await w.read(path);
      expect({ manifests, errors }).toEqual({
        manifests: [
          { object: configMap('prod-dials', { speed: 'fast' }), origin: { file: 'shared/base/app.yaml', line: 2 } },
        ],
        errors: [],
      });
    }
    await w.git(['rm', '--force', 'shared/fast.yaml']);
    await w.commit({ 'apps/prod/kustomization.yaml': { namePrefix: 'prod-', resources: ['../../shared/base'] } });
    expect(Object.keys((await w.read('.')).objects), 'a base is not deployed beside its overlay').toEqual([
      'prod-dials',
    ]);
  });

  test('falls back to kubectl, and names the program if there is neither', async ({ expect }) => {
    const w = await workshop(files);
    const PATH = dirname(inject('lab').programs.kubectl);
    expect(Object.keys((await w.read('apps/prod', { env: { PATH } })).objects)).toEqual(['prod-dials']);
    expect((await w.read('apps/prod', { env: { PATH: '' } })).told).toMatch(
      /program-missing.*needs kustomize.*conda-forge/,
    );
  });

  test.for([
    [
      'a file above the repository',
      { configMapGenerator: [{ name: 'loot', files: ['../../outside.txt'] }] },
      'outside-repository',
    ],
    [
      'the same, in other letters',
      { CONFIGMAPGENERATOR: [{ name: 'loot', fileſ: ['key=../../outside.txt'] }] },
      'outside-repository',
    ],
    ['a link out of the repository', { configMapGenerator: [{ name: 'loot', files: ['link'] }] }, 'outside-repository'],
    ['a chart', { helmCharts: [{ name: 'db' }] }, 'invalid-kustomization'],
    ['a file that is not there', { resources: ['gone.yaml'] }, 'source-missing'],
  ])('refuses %s', async ([, kustomization, code], { expect }) => {
    const w = await workshop({ 'app/kustomization.yaml': kustomization, '../outside.txt': CANARY });
    symlinkSync('../../outside.txt', join(w.dir, 'app/link'));
    await w.commit();
    const { manifests, errors, told } = await w.read('app');
    expect([manifests, errors.map((error) => error.code)]).toEqual([[], [code]]);
    expect(told).not.toContain(CANARY);
  });

  test('fetches no remote resource; the control shows that kustomize would', async ({ expect, onTestFinished }) => {
    const server = createServer((_, response) => response.end(JSON.stringify(configMap('remote'))));
    onTestFinished(() => void server.close());
    const w = await workshop({
      'app/kustomization.yaml': { resources: [`http://127.0.0.1:${await listen(server)}/a.yaml`] },
    });
    expect((await w.read('app')).told).toContain('which is not in this commit');
    expect(await outputOf('kustomize', ['build', 'app'], { cwd: w.dir, env: w.env })).toContain('name: remote');
  });

  test('runs no plugin; the control shows that this one would run', async ({ expect }) => {
    const annotations = { 'config.kubernetes.io/function': 'exec:\n  path: ./plugin.sh\n' };
    const w = await workshop({
      'app/kustomization.yaml': { generators: ['generator.yaml'] },
      'app/generator.yaml': {
        apiVersion: 'orchard.example/v1',
        kind: 'Plugin',
        metadata: { name: 'run', annotations },
      },
    });
    const mark = join(w.home, 'ran');
    w.write({ 'app/plugin.sh': `#!/bin/sh\n: > ${mark}\n` });
    await outputOf('chmod', ['+x', join(w.dir, 'app/plugin.sh')]);
    await w.commit();
    expect(brief((await w.read('app')).errors)).toEqual(['render-failed app:']);
    expect(existsSync(mark)).toBe(false);

    await outputOf('kustomize', ['build', '--enable-alpha-plugins', '--enable-exec', 'app'], {
      cwd: w.dir,
      env: w.env,
    });
    expect(existsSync(mark)).toBe(true);
  });

  test('case 32: a renderer that prints half and fails gives no object', async ({ expect }) => {
    const w = await workshop({
      ...files,
      '../bin/kustomize': `#!/bin/sh\necho '${JSON.stringify(configMap('half'))}'\nexit 1\n`,
    });
    await outputOf('chmod', ['+x', join(w.home, 'bin/kustomize')]);
    const { manifests, errors, emptySources } = await w.read('apps/prod', { env: { PATH: join(w.home, 'bin') } });
    expect([manifests, brief(errors), emptySources]).toEqual([[], ['render-failed apps/prod:'], []]);
  });

  test('a failure quotes no secret', async ({ expect }) => {
    const w = await workshop({
      'app/kustomization.yaml': { secretGenerator: [{ name: 'key', literals: [`a=${CANARY}`, CANARY] }] },
    });
    const { told } = await w.read('app');
    expect(told).toMatch(/kustomize failed.*literal/);
    expect(told).not.toContain(CANARY);
  });
});

describe.for(sampled([4, 3]))('Helm %i', (version) => {
  test('renders values, local dependencies, crds/ and the capabilities that it is given', async ({ expect }) => {
    const data = [
      '  cache: {{ .Values.cache | quote }}',
      '  version: {{ .Capabilities.KubeVersion.Version }}',
      '  monitored: "{{ .Capabilities.APIVersions.Has "watch.example/v1/Monitor" }}"',
      '  ownKind: "{{ .Capabilities.APIVersions.Has "orchard.example/v1/Trellis" }}"',
      '  namespace: {{ .Release.Namespace }}',
    ];
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'trellises' },
      spec: { group: 'orchard.example', names: { kind: 'Trellis' }, versions: [{ name: 'v1' }] },
    };
    const w = await workshop(
      {
        ...chart(
          'press',
          { 'dials.yaml': template('{{ .Release.Name }}', data.join('\n')) },
          { dependencies: [{ name: 'barrel', version: '1.x', repository: 'file://../lib/barrel' }] },
        ),
        ...chart('lib/barrel', { 'barrel.yaml': configMap('barrel') }),
        'press/crds/trellis.yaml': crd,
        'a, b.yaml': 'cache: first',
        'windows.yaml': Buffer.from('\ufeffcache: "off"\r\n', 'utf16le'),
      },
      version,
    );
    const renderContext = async () => ({
      namespace: 'orchard',
      version: 'v1.31.2',
      apiVersions: ['watch.example/v1/Monitor'],
    });
    const { objects, errors } = await w.read(helm({ values: ['a, b.yaml', 'windows.yaml'] }), { renderContext });
    expect([errors, Object.keys(objects).sort()]).toEqual([[], ['barrel', 'cider', 'trellises']]);
    expect(objects.cider.object.data).toEqual({
      cache: 'off',
      version: 'v1.31.2',
      monitored: 'true',
      ownKind: 'true',
      namespace: 'orchard',
    });
    expect(objects.cider).toMatchObject({ origin: { file: 'press/templates/dials.yaml' }, unstablePaths: [] });
  });

  test('pulls charts and dependencies from a repository and from a registry, at their pinned version', async ({
    expect,
    onTestFinished,
  }) => {
    const w = await workshop(chart('barrel', { 'barrel.yaml': configMap('barrel') }), version);
    await outputOf('helm', ['package', 'barrel', '--destination', w.home], { cwd: w.dir, env: w.env });
    const { repo, registry, close } = await serveChart(
      'barrel',
      '1.0.0',
      readFileSync(join(w.home, 'barrel-1.0.0.tgz')),
    );
    onTestFinished(close);
    await w.commit({
      ...chart('press', {}, { dependencies: [{ name: 'barrel', version: '^1.0.0', repository: repo }] }),
      ...chart('vat', {}, { dependencies: [{ name: 'barrel', version: '1.0.0', repository: registry }] }),
    });
    expect((await w.read(helm())).told).toContain('The dependency barrel is not pinned');
    await w.commit({ 'press/Chart.lock': { dependencies: [{ name: 'barrel', version: '1.0.0', repository: repo }] } });

    const pinned = { version: '1.0.0', plainHttp: true };
    for (const source of [
      { ...pinned, chart: 'barrel', repo },
      { ...pinned, chart: `${registry}/barrel` },
      {},
      { chart: 'vat', plainHttp: true },
    ]) {
      const { objects, errors } = await w.read(helm(source));
      expect([errors, Object.keys(objects)]).toEqual([[], ['barrel']]);
    }
    expect((await w.read(helm({ chart: 'barrel', repo, version: '2.0.0' }))).told).toMatch(/helm pull failed.*2\.0\.0/);
  });

  test('each alias of a chart gets its own version, and a stale lock is refused', async ({
    expect,
    onTestFinished,
  }) => {
    const w = await workshop({}, version);
    const dependencies = [];
    for (const [alias, number] of [
      ['oak', '1.0.0'],
      ['steel', '2.0.0'],
    ]) {
      await w.commit(
        chart('barrel', { 'a.yaml': configMap('{{ .Chart.Name }}-{{ .Chart.Version }}') }, { version: number }),
      );
      await outputOf('helm', ['package', 'barrel', '--destination', w.home], { cwd: w.dir, env: w.env });
      const { repo, close } = await serveChart('barrel', number, readFileSync(join(w.home, `barrel-${number}.tgz`)));
      onTestFinished(close);
      dependencies.push({ name: 'barrel', alias, version: number, repository: repo });
    }
    const ranges = dependencies.map((one) => ({ ...one, version: `^${one.version}` }));
    await w.commit({ ...chart('press', {}, { dependencies: ranges }), 'press/Chart.lock': { dependencies } });
    expect(Object.keys((await w.read(helm())).objects).sort()).toEqual(['oak-1.0.0', 'steel-2.0.0']);

    await w.commit(chart('press', {}, { dependencies: [{ ...ranges[0], version: '^3.0.0' }] }));
    expect((await w.read(helm())).told).toContain('barrel is locked at a version that this file does not allow');
  });

  test.for([
    ['a value', '{{ fail .Values.word }}'],
    ['rendered text', `kind: Secret\nstringData:\n  word: ${CANARY}\n broken: [`],
    ['a misplaced value', `apiVersion: v1\nkind: Secret\nmetadata: ${CANARY}\n`],
  ])('case 37: a failure over %s names the template, and quotes no secret', async ([, text], { expect }) => {
    const w = await workshop(
      { ...chart('press', { 'key.yaml': text }), 'press/values.yaml': { word: CANARY } },
      version,
    );
    const { told, manifests } = await w.read(helm());
    expect([told, manifests]).toEqual([expect.stringContaining('press/templates/key.yaml'), []]);
    expect(told).not.toContain('canary');
  });
});

describe('what a chart makes up', () => {
  test('random and timed fields are found, and a random name is an error, except on a hook', async ({ expect }) => {
    const hook = (event) =>
      `apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: ${event}-{{ randAlpha 12 | lower }}\n  annotations: {helm.sh/hook: ${event}}\n`;
    const data =
      '  fixed: a\n  word: {{ randAlpha 20 }}\n  day: {{ now | date "Jan-02" }}\n  second: "{{ now | unixEpoch }}"';
    const w = await workshop(
      chart('press', {
        'a.yaml': template('dials', data),
        'b.yaml': hook('pre-install'),
        'c.yaml': template('x{{ randAlpha 12 }}', ''),
      }),
    );
    const { objects, errors } = await w.read(helm());
    expect(pathsIn(objects.dials.unstablePaths)).toEqual(['data.day', 'data.second', 'data.word']);
    expect(objects).toHaveProperty('pre-install');
    expect(brief(errors)).toEqual(['unstable-name press/templates/c.yaml:']);
  });

  test('a time in the name of a hook is dropped whole', async ({ expect }) => {
    const name = 'migrate-v2-{{ now | date "2006-01-02-15-04-05" }}';
    const hook = `apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: ${name}\n  annotations: {helm.sh/hook: pre-install}\n`;
    const w = await workshop(chart('press', { 'a.yaml': hook }));
    expect(Object.keys((await w.read(helm())).objects)).toEqual(['migrate-v2']);
  });

  test('case 15: a key that a template has twice warns with the template', async ({ expect }) => {
    const w = await workshop(chart('press', { 'a.yaml': template('dials', '  tier: a\n  tier: b') }));
    const { objects, warnings } = await w.read(helm());
    expect([objects.dials.object.data, brief(warnings)]).toEqual([
      { tier: 'b' },
      ['duplicate-key press/templates/a.yaml:'],
    ]);
  });

  test('a fault in a file of values comes with its line', async ({ expect }) => {
    const w = await workshop({ ...chart('press', { 'a.yaml': '' }), 'mine.yaml': 'a:\n\tb: c\n' });
    expect(brief((await w.read(helm({ values: ['mine.yaml'] }))).errors)).toEqual(['invalid-yaml mine.yaml:2']);
  });

  test('a chart named as a path, and a schema that reads another file, are refused', async ({ expect }) => {
    const w = await workshop({
      ...chart('press', { 'a.yaml': '' }),
      'press/values.schema.json': { $ref: 'file:///outside.json' },
    });
    expect((await w.read('.')).told).toContain('helm: {chart: press, release: NAME}');
    expect(brief((await w.read(helm())).errors)).toEqual(['outside-repository press/values.schema.json:']);
  });
});

describe('SOPS', () => {
  const api = (word) => JSON.stringify(deployment('api', { container: { env: [{ name: 'WORD', value: word }] } }));

  test('just what was encrypted in a manifest is secret, and with no key the error says so', async ({ expect }) => {
    const w = await workshop({});
    await w.commit({ 'app/api.json': await w.encrypt('api.json', api(CANARY), '--encrypted-regex=^value$') });
    const { api: read } = (await w.read('app')).objects;
    expect(read.object).toEqual(JSON.parse(api(CANARY)));
    expect(pathsIn(read.secretPaths)).toEqual(['spec.template.spec.containers[main].env[WORD].value']);

    const env = { ...w.env, SOPS_AGE_KEY: undefined };
    expect((await w.read('app', { env })).told).toMatch(/sops failed.*SOPS_AGE_KEY/);
    const offline = await w.read('app', { env, mayLackKeys: true });
    expect([offline.errors, offline.objects.api.secretPaths]).toEqual([[], read.secretPaths]);
  });

  test('through a chart, whatever depends on a secret is secret: encoded, joined or hashed', async ({ expect }) => {
    const data =
      '  plain: {{ .Values.mode }}\n  url: db://{{ .Values.word | b64enc }}@db\n  sum: {{ sha256sum .Values.word }}\n  pin: "{{ .Values.pin }}"';
    const w = await workshop({
      ...chart('press', { 'a.yaml': template('dials', data) }),
      'press/values.yaml': { mode: 'fast' },
    });
    await w.commit({ 'secrets.yaml': await w.encrypt('secrets.yaml', `# A comment.\nword: ${CANARY}\npin: 42\n`) });
    const { dials } = (await w.read(helm({ values: ['secrets.yaml'] }))).objects;
    expect(dials.object.data).toMatchObject({ url: `db://${btoa(CANARY)}@db`, pin: '42' });
    expect(pathsIn(dials.secretPaths)).toEqual(['data.pin', 'data.sum', 'data.url']);
  });

  test('through kustomize too', async ({ expect }) => {
    const w = await workshop({});
    await w.commit({
      'app/kustomization.yaml': {
        namePrefix: 'x-',
        resources: ['api.yaml', 'web.yaml'],
        secretGenerator: [{ name: 'key', envs: ['key.env'], files: ['id.pem'] }],
      },
      'app/api.yaml': await w.encrypt('api.yaml', api(CANARY), '--encrypted-regex=^value$'),
      'app/web.yaml': deployment('web', { container: { envFrom: [{ secretRef: { name: 'key' } }] } }),
      'app/key.env': await w.encrypt('key.env', `WORD=${CANARY}\n`),
      'app/id.pem': await w.encrypt('id.pem', 'a private key\n'),
    });
    const { objects, manifests, errors } = await w.read('app');
    expect(errors).toEqual([]);
    expect(manifests.find(({ object }) => object.kind === 'Secret').object.data).toEqual({
      WORD: btoa(CANARY),
      'id.pem': btoa('a private key\n'),
    });
    expect(pathsIn(objects['x-api'].secretPaths)).toEqual(['spec.template.spec.containers[main].env[WORD].value']);
    expect(objects['x-web'].secretPaths).toEqual([]);
  });
});
