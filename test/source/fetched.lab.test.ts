// What a kustomization takes from outside its own files: charts, and bases in other repositories.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { plan } from '../../src/index.js';
import { describePath } from '../../src/kube/path.js';
import { brief } from '../helpers/source-repository.js';
import { workshop } from '../helpers/workshop.js';
import { serveChart } from '../lab/chart-server.js';
import { serveGit } from '../lab/git-server.js';
import { configMap, secret } from '../lab/manifests.js';
import { listen } from '../lab/ports.js';
import { outputOf } from '../lab/process.js';
import { chart } from '../lab/renderers.js';

const CANARY = 'canary-quince-731';
const DIALS = {
  'dials.yaml': configMap('{{ .Release.Name }}', { speed: '{{ .Values.speed }}', gear: '{{ .Values.gear }}' }),
};

async function upstream() {
  const repository = await workshop({
    'deploy/base/kustomization.yaml': { resources: ['../dials.yaml'] },
    'deploy/dials.yaml': configMap('dials', { speed: 'slow' }),
  });
  await repository.git(['tag', '--annotate', 'v1', '--message', 'One']);
  const { url, close } = await serveGit(repository.dir);
  onTestFinished(close);
  return { ...repository, url, commitId: await repository.git(['rev-parse', 'HEAD']) };
}

test('a remote base at a tag or a commit is announced, rendered and pinned', async ({ expect }) => {
  const { url, commitId, commit } = await upstream();
  await commit({ 'deploy/dials.yaml': configMap('dials', { speed: 'later' }) });
  for (const ref of ['v1', commitId]) {
    const w = await workshop({ 'README.md': '' });
    await w.commit({ 'app/kustomization.yaml': { namePrefix: 'my-', resources: [`${url}//deploy/base?ref=${ref}`] } });
    expect((await w.read('app')).manifests).toEqual([
      {
        object: configMap('my-dials', { speed: 'slow' }),
        origin: { file: `${url.slice(7)}@${ref}/deploy/dials.yaml`, line: 1 },
      },
    ]);
    const told = [];
    const host = { warn: ({ message }) => told.push(message) };
    const { targets } = await plan({ repo: w.dir, env: w.env, files: ['app'], name: 'app', base: 'HEAD~', host });
    expect(targets[0].pins).toEqual({ [`${url} ${ref}`]: commitId });
    expect(told).toEqual([`Reaching ${new URL(url).host}, which the repository names, for ${url}.`]);
  }
});

test('a saved plan gets the commit that it pinned, wherever the tag is now', async ({ expect }) => {
  const { url, commitId, commit, git } = await upstream();
  await commit({ 'deploy/dials.yaml': configMap('dials', { speed: 'later' }) });
  await git(['tag', '--force', 'v1']);
  const w = await workshop({ 'app/kustomization.yaml': { resources: [`${url}/deploy/base?ref=v1`] } });
  const speedWith = async (pins) => (await w.read('app', { pins })).objects.dials.object.data.speed;
  expect([await speedWith(new Map([[`${url} v1`, commitId]])), await speedWith(new Map())]).toEqual(['slow', 'later']);
});

test('a base on a branch, or on this machine, is refused', async ({ expect }) => {
  const { url, dir } = await upstream();
  const codes = [];
  for (const base of [
    `${url}//deploy/base`,
    `${url}//deploy/base?ref=main`,
    `file://localhost${dir}//deploy/base?ref=v1`,
  ]) {
    const w = await workshop({ 'app/kustomization.yaml': { resources: [base] } });
    codes.push(...brief((await w.read('app')).errors));
  }
  expect(codes).toEqual(
    ['invalid-kustomization', 'invalid-kustomization', 'fetch-failed'].map((code) => `${code} app/kustomization.yaml:`),
  );
});

test('a file of a release is pinned by its content', async ({ expect }) => {
  let speed = 'slow';
  const server = createServer((_, response) => response.end(JSON.stringify(configMap('dials', { speed }))));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${await listen(server)}/download/v1.2.0/install.yaml`;
  const [w, pins] = [await workshop({ 'app/kustomization.yaml': { resources: [url] } }), new Map()];
  expect((await w.read('app', { pins })).objects.dials).toMatchObject({
    object: { data: { speed } },
    origin: { file: url },
  });
  speed = 'fast';
  expect(brief((await w.read('app', { pins })).errors)).toEqual(['pin-changed app/kustomization.yaml:']);
});

test('helmCharts come out as kustomize renders them, from the commit and from a repository', async ({ expect }) => {
  const w = await workshop(
    { ...chart('app/charts/press', DIALS), 'app/charts/press/values.yaml': { speed: 'slow', gear: 'low' } },
    3,
  );
  await outputOf('helm', ['package', 'app/charts/press', '--destination', w.home], { cwd: w.dir, env: w.env });
  const { repo, close } = await serveChart('press', '1.0.0', readFileSync(join(w.home, 'press-1.0.0.tgz')));
  onTestFinished(close);
  const values = { valuesFile: 'values.yaml', valuesInline: { speed: 'inline', gear: 'high' } };
  const helmCharts = [
    { name: 'press', releaseName: 'plain' },
    { name: 'press', releaseName: 'pulled', repo, version: '1.0.0', ...values },
    { name: 'press', releaseName: 'merged', valuesMerge: 'merge', ...values },
  ];
  await w.commit({ 'app/kustomization.yaml': { namePrefix: 'my-', helmCharts }, 'app/values.yaml': { speed: 'file' } });
  const { manifests, errors } = await w.read('app');
  expect(errors).toEqual([]);
  expect(manifests.map(({ origin }) => origin.file)).toEqual(Array(3).fill('app/kustomization.yaml'));
  w.write({
    'by-kustomize.yaml': await outputOf('kustomize', ['build', '--enable-helm', 'app'], { cwd: w.dir, env: w.env }),
  });
  await w.commit();
  const objectsOf = (some) => some.map(({ object }) => object);
  expect(objectsOf(manifests)).toEqual(objectsOf((await w.read('by-kustomize.yaml')).manifests));
});

test('what such a chart makes up, or gets from SOPS, is known for that after kustomize too', async ({ expect }) => {
  const w = await workshop({
    ...chart('app/charts/press', { ...DIALS, 'key.yaml': secret('key', { word: '{{ randAlphaNum 16 }}' }) }),
    'app/kustomization.yaml': {
      namePrefix: 'my-',
      helmCharts: [{ name: 'press', releaseName: 'dials', valuesFile: 'values.yaml' }],
    },
  });
  await w.commit({
    'app/values.yaml': await w.encrypt('values.yaml', `speed: ${CANARY}\ngear: low\n`, '--encrypted-regex=speed'),
  });
  const { objects } = await w.read('app');
  expect(objects['my-dials'].secretPaths.map(describePath)).toEqual(['data.speed']);
  expect(objects['my-key'].unstablePaths.map((path) => path.at(-1))).toEqual(['word']);
});

test('a chart may hold an unfetched picture that Helm ignores, and may leave out its CRDs', async ({ expect }) => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
  const w = await workshop({
    ...chart('press', DIALS),
    'press/logo.png': pointer,
    'press/crds/a.yaml': configMap('early'),
  });
  const read = (more = {}) => w.read({ helm: { chart: 'press', release: 'cider', ...more } });
  expect(brief((await read()).errors)).toEqual(['source-unreadable press/logo.png:']);
  await w.commit({ 'press/.helmignore': '*.png\n' });
  expect(Object.keys((await read()).objects)).toEqual(['early', 'cider']);
  expect(Object.keys((await read({ skipCrds: true })).objects)).toEqual(['cider']);
});
