// What init makes of a repository's layout.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { init } from '../../src/index.js';
import { configMap, repositoryWith } from '../helpers/source-repository.js';

async function initIn(files, options = {}) {
  const repo = repositoryWith(files);
  const result = await init({ repo, ...options });
  const read = (path) => parse(readFileSync(join(repo, path), 'utf8'));
  return { ...result, targets: read('gateplan.yaml').targets, jobs: read('.github/workflows/gateplan.yml').jobs };
}

const object = (apiVersion, kind, spec) => JSON.stringify({ apiVersion, kind, metadata: { name: 'one' }, spec });
const sync = (branch) => object('source.toolkit.fluxcd.io/v1', 'GitRepository', { ref: { branch } });
const application = (path) => object('argoproj.io/v1alpha1', 'Application', { source: { path } });
const CLUSTERS = {
  'clusters/eu/flux-system/gotk-sync.yaml': sync('main'),
  'clusters/us/flux-system/gotk-sync.yaml': sync('main'),
  'apps/web.yaml': configMap('web'),
};

test('each of Flux’s clusters is a target with a context, and a branch, of its own', async () => {
  const { targets, guesses, jobs } = await initIn(CLUSTERS, { context: 'shop-eu', deployBranch: 'deployed' });
  expect(targets).toMatchObject([
    { name: 'eu', context: 'shop-eu', sources: [{ flux: 'clusters/eu' }], deployBranch: 'deployed-eu' },
    { name: 'us', context: 'us', sources: [{ flux: 'clusters/us' }], deployBranch: 'deployed-us' },
  ]);
  expect(guesses.at(-1)).toContain('eu and us are taken to be different clusters');
  expect([jobs.apply.permissions.contents, jobs.apply.steps[0].with, jobs.plan.permissions]).toEqual([
    'write',
    { 'fetch-depth': 0 },
    undefined,
  ]);
});

test.for([
  [
    'a branch that Flux already follows',
    { 'home/flux-system/gotk-sync.yaml': sync('deployed') },
    { sources: [{ flux: 'home' }], deployBranch: 'deployed' },
  ],
  [
    'the Flux Operator',
    {
      'setup/flux.yaml': object('fluxcd.controlplane.io/v1', 'FluxInstance', { sync: { path: './k8s' } }),
      'k8s/web.yaml': configMap('web'),
    },
    { sources: [{ flux: 'k8s' }] },
  ],
  [
    'an app of apps',
    { 'root.yaml': application('apps'), 'apps/web.yaml': application('web'), 'web/web.yaml': configMap('web') },
    { sources: [{ argocd: 'root.yaml' }] },
  ],
])('%s', async ([, files, target]) => {
  expect((await initIn(files)).targets).toMatchObject([target]);
});

test('two environments are never aimed at one cluster', async () => {
  const { targets } = await initIn(
    { 'envs/staging/web.yaml': configMap('web'), 'envs/prod/web.yaml': configMap('web') },
    { context: 'lab' },
  );
  expect(targets.map(({ context }) => context)).toEqual(['prod', 'staging']);
});

test.for([
  [
    { 'ops/helmfile.yaml': 'releases: []', 'ops/charts/db/Chart.yaml': 'name: db' },
    'helmfile --file ops/helmfile.yaml template',
  ],
  [
    { 'environments/my env/spec.json': '{"apiVersion":"tanka.dev/v1alpha1"}' },
    "tk show --dangerous-allow-redirect 'environments/my env'",
  ],
  [{ 'infra/cdk8s.yaml': 'app: node main.js' }, 'cd infra && cdk8s synth --stdout'],
])('another tool’s output is planned, in the workflow too: %j', async ([files, command]) => {
  const { targets, renderCommands, jobs } = await initIn(files);
  expect(targets).toMatchObject([{ sources: [{ path: expect.stringMatching(/^rendered\//) }] }]);
  expect(renderCommands).toEqual([expect.stringContaining(command)]);
  for (const { steps } of [jobs.plan, jobs.apply])
    expect(steps.slice(-2)).toMatchObject([{ run: `${renderCommands[0]}\n` }, { with: { worktree: true } }]);
});
