// action.yml's own steps, from a clean copy, against the lab and the stand-in for GitHub.
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { parse } from 'yaml';
import { bootstrap, DEPLOYED, shop } from '../helpers/flux.js';
import { type Pull, refusal } from '../lab/github.js';
import { Project } from '../lab/github-project.js';
import { type ActionRun, cleanCopy, runAction } from '../lab/github-runner.js';
import { claim, configMap, deployment, secret } from '../lab/manifests.js';
import { startFlux } from '../lab/operators/flux.js';
import type { Running } from '../lab/process.js';
import { outputOf } from '../lab/process.js';
import type { Files } from '../lab/repository.js';
import { test as inScenario, type Scenario } from '../lab/scenario.js';

const scratch = mkdtempSync(join(tmpdir(), 'gateplan-action-'));
const action = join(scratch, 'the action');
const test = inScenario.extend<{ project: Project }>({
  project: async ({ s }, use) => use(await Project.start(s, action)),
});

const outsideAWorkflow = (env: NodeJS.ProcessEnv) =>
  runAction({ path: action, workspace: scratch, scratch, inputs: {}, token: '', env });

beforeAll(async () => {
  await cleanCopy(action);
  expect(readdirSync(action).filter((name) => /^(dist|node_modules)$/.test(name))).toEqual([]);
  // npm needs the machine's settings. With no event, gateplan stops before it reaches for anything.
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith('GITHUB_'));
  const first = await outsideAWorkflow({ ...Object.fromEntries(own), NODE_ENV: 'production', KUBECONFIG: '/dev/null' });
  expect(first.log).toContain('::error title=gateplan%3A not-a-workflow::');
}, 600_000);
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const settings = (value: string, name = 'settings'): Files => ({ [`deploy/${name}.yaml`]: configMap(name, { value }) });
const liveValue = async (s: Scenario, name = 'settings') => (await s.get('ConfigMap', name))?.data.value;

async function exits(code: number, running: Promise<ActionRun>): Promise<ActionRun> {
  const run = await running;
  expect(run.code, run.log).toBe(code);
  return run;
}

async function reviewed(project: Project, files: Files): Promise<Pull> {
  const pull = await project.open(files);
  await exits(0, project.run(await project.check(pull)));
  return pull;
}

async function install(s: Scenario, files: Files): Promise<void> {
  await s.commit(files);
  expect((await s.apply()).code).toBe(0);
  s.resetAudit();
}

test.concurrent('open, push again and merge: one comment, and the cluster gets what it showed', async ({
  s,
  project,
  expect,
}) => {
  const kubeconfig = readFileSync(s.kubeconfig, 'utf8');
  const pull = await project.open({ ...settings('one'), 'deploy/key.yaml': secret('key', { key: 'hunter2-hunter2' }) });
  const opened = await project.check(pull);
  const first = await exits(0, project.run(opened, { inputs: { kubeconfig }, inShell: true }));
  expect(first.outputs).toMatchObject({ changes: 'true', blocked: 'false' });
  expect(JSON.parse(readFileSync(first.outputs['plan-file'] ?? '', 'utf8')).source.commit).toBe(opened.commit);
  expect(project.commentsOn(pull)).toEqual([expect.stringContaining(`\`${first.outputs.digest}\``)]);
  expect(first.summary).toContain('2 to create');
  expect(first.log, 'the build is reused').not.toContain('::group::');

  const { user } = parse(kubeconfig).users[0];
  expect(first.commands).toContain(`::add-mask::${user.token ?? user['client-key-data']}`);
  expect(readdirSync(first.temp).filter((name) => name.includes('kubeconfig'))).toEqual([]);

  await project.push(pull, settings('two'));
  const pushed = await project.check(pull);
  const second = await exits(0, project.run(pushed));
  const slowJobOfFirstPush = await exits(0, project.run(opened));
  expect(slowJobOfFirstPush.log).toContain('has a newer commit');
  const [shown, ...others] = project.commentsOn(pull);
  expect(others).toEqual([]);
  expect(shown).toContain(`\`${second.outputs.digest}\``);
  expect(shown).toContain(
    `commit \`${pushed.commit.slice(0, 7)}\`, the test merge of \`${pull.head.sha.slice(0, 7)}\``,
  );
  expect(await s.writes()).toEqual([]);

  const merged = await project.merge(pull);
  const applied = await exits(0, project.run(merged, { inShell: true }));
  expect(await liveValue(s)).toBe('two');
  expect(project.commentsOn(pull)).toEqual([
    expect.stringMatching(/`app`: applied[\s\S]*Timeline[\s\S]*was reviewed[\s\S]*2 to create/),
  ]);
  expect(applied.log + applied.summary + project.commentsOn(pull)).not.toContain('hunter2');
  expect((await exits(0, project.run(merged))).outputs.changes).toBe('false');
});

test.concurrent('a squash merge applies after an unrelated merge, and an old merge does not undo a revert', async ({
  s,
  project,
  expect,
}) => {
  await install(s, settings('one'));
  const ours = await reviewed(project, settings('two'));
  const unrelated = await reviewed(project, settings('new', 'other'));
  await exits(0, project.run(await project.merge(unrelated)));
  const squashed = await project.merge(ours, 'squash');
  await exits(0, project.run(squashed));
  expect([await liveValue(s), await liveValue(s, 'other')]).toEqual(['two', 'new']);

  await install(s, settings('one'));
  const rerun = await exits(4, project.run(squashed));
  expect(project.commentsOn(ours)[0], 'only being spent stops it').toContain(`"digest":"${rerun.outputs.digest}"`);
  expect(await s.writes()).toEqual([]);
});

test.concurrent('a merge is applied once GitHub has retired the API version that names its commit', async ({
  s,
  project,
  expect,
}) => {
  project.github.versions = ['2026-03-10'];
  const pull = await reviewed(project, settings('new'));
  await exits(0, project.run(await project.merge(pull)));
  expect(await liveValue(s)).toBe('new');
});

test.concurrent('after a hand edit it refuses, whatever is rerun or forged, until the digest is dispatched', async ({
  s,
  project,
  expect,
}) => {
  await install(s, settings('one'));
  const pull = await project.open(settings('two'));
  const forged = project.github.comment(pull.number, 'mallory', 'Looks good');
  const check = await project.check(pull);
  const { digest: old = '' } = (await exits(0, project.run(check))).outputs;
  await s.kubectl(['patch', 'configmap', 'settings', '-p', '{"data":{"value":"hotfix"}}']);

  const merged = await project.merge(pull);
  const { digest = '' } = (await exits(4, project.run(merged))).outputs;
  const [told = ''] = project.commentsOn(pull);
  expect(told).toMatch(/Not as reviewed:\*\* update `.*ConfigMap\/settings` \(value: `hotfix` → `two`\)/);
  expect(told).toContain(`gh workflow run deploy.yml --ref main -f digest=${digest}`);

  forged.body = told.replaceAll(old, digest);
  project.github.comment(pull.number, 'other-app[bot]', forged.body);
  await exits(0, project.run(check));
  await exits(4, project.run(merged));
  const dispatch = await project.onMain('workflow_dispatch');
  await exits(4, project.run(dispatch, { inputs: { digest: old } }));
  expect(await s.writes()).toEqual([]);

  await exits(0, project.run(dispatch, { inputs: { digest } }));
  expect(await liveValue(s)).toBe('two');
  expect(project.commentsOn(pull)).toEqual([expect.stringContaining('`app`: applied')]);
});

test.concurrent('a merge that release 1 reviewed is refused for that reason, until its digest is dispatched', async ({
  s,
  project,
  expect,
}) => {
  await install(s, settings('one'));
  const pull = await reviewed(project, settings('two'));
  const [comment] = project.github.comments;
  // Release 1 recorded no version, and another digest.
  comment.body = comment.body.replace(/"version":\d+,/, '').replace(/"sha256:\w{8}/, '"sha256:00000000');
  const { digest = '' } = (await exits(4, project.run(await project.merge(pull)))).outputs;
  const [told = ''] = project.commentsOn(pull);
  expect(told).toContain('An earlier release of gateplan reviewed');
  expect(told).not.toContain('has changed since');
  expect(told).toContain(`-f digest=${digest}`);
  await exits(0, project.run(await project.onMain('workflow_dispatch'), { inputs: { digest } }));
  expect(await liveValue(s)).toBe('two');
});

test.concurrent('our comment approves nothing once another has edited it, even after our next edit', async ({
  s,
  project,
  expect,
}) => {
  const pull = await reviewed(project, settings('one'));
  const [comment] = project.github.comments;
  const untouched = { ...comment };
  Object.assign(comment ?? {}, { editor: 'mallory' });
  const merged = await project.merge(pull);
  expect((await exits(4, project.run(merged))).log).toContain('Someone else edited');
  await exits(4, project.run(merged));
  expect(await s.writes()).toEqual([]);

  // The control: the same text, with no such edit.
  Object.assign(comment ?? {}, untouched, { editor: undefined });
  await exits(0, project.run(merged));
  expect(await liveValue(s)).toBe('one');
});

test.concurrent('a failed apply tells its gate, and a rerun resumes the reviewed plan', async ({
  s,
  project,
  expect,
}) => {
  const web = deployment('web', { container: { envFrom: [{ secretRef: { name: 'by-hand' } }] } });
  const later = configMap(
    'settings',
    { value: 'one' },
    { metadata: { annotations: { 'gateplan/after': 'Deployment/web' } } },
  );
  const pull = await reviewed(project, { 'deploy/all.yaml': [web, later] });
  const merged = await project.merge(pull);
  const failed = await exits(5, project.run(merged, { inputs: { timeout: '2s' } }));
  expect(project.commentsOn(pull)[0]).toMatch(
    /the apply failed[\s\S]*Step 1 failed[\s\S]*\*\*Gate:\*\*[\s\S]*\*\*Saw:\*\*/,
  );
  expect(failed.commands).toContainEqual(expect.stringMatching(/^::error .*Step 1 of app failed/));
  expect(await liveValue(s)).toBeUndefined();

  await s.api.create(secret('by-hand'));
  const rerun = await exits(0, project.run(merged));
  expect(rerun.log).toContain('Resuming target app');
  expect(rerun.outputs.digest).toBe(failed.outputs.digest);
  expect(await liveValue(s)).toBe('one');
});

test.concurrent('a cancelled job frees the lock, removes its kubeconfig, and says so', async ({
  s,
  project,
  expect,
}) => {
  const pull = await reviewed(project, { 'deploy/web.yaml': deployment('web', { lab: { 'never-ready': true } }) });
  const cancel = async (step: Running, id?: string) =>
    id && (await step.waitFor(/waiting/)) && step.child.kill('SIGINT');
  const inputs = { kubeconfig: readFileSync(s.kubeconfig, 'utf8') };
  const run = await exits(5, project.run(await project.merge(pull), { inputs, onStep: cancel }));
  expect(project.commentsOn(pull)).toEqual([expect.stringContaining('the apply was interrupted')]);
  expect(readdirSync(run.temp).filter((name) => name.includes('kubeconfig'))).toEqual([]);
  expect((await s.apply('--no-wait')).code).toBe(0);
});

test.concurrent('a merge waits for the apply before it, and plans only then', async ({ s, project, expect }) => {
  await install(s, settings('one'));
  const pull = await reviewed(project, settings('two'));
  await s.commit({ 'deploy/web.yaml': deployment('web', { lab: { 'start-ms': 3_600_000 } }) });
  const earlier = s.begin(['apply', ...s.target, '--yes']);
  await earlier.waitFor(/waiting/);

  const merged = await project.merge(pull);
  await exits(6, project.run(merged, { inputs: { 'lock-timeout': '0' } }));
  const step = await new Promise<Running>((resolve, reject) => {
    project.run(merged, { onStep: (running, id) => id && resolve(running) }).catch(reject);
  });
  await step.waitFor(/Waiting for the lock/);
  await s.kubectl(['annotate', 'pods', '--all', '--overwrite', 'lab/start-ms=0']);
  expect((await step.finished).code, step.output()).toBe(0);
  expect(await liveValue(s)).toBe('two');
});

test.concurrent('a blocked plan fails the check on its line, and its merge approves nothing', async ({
  s,
  project,
  expect,
}) => {
  await install(s, { ...settings('one'), 'deploy/data.yaml': claim('data', { storageClass: 'immediate' }) });
  const pull = await project.open({ 'deploy/typo.yaml': 'kind: [\n' });
  const broken = await exits(1, project.run(await project.check(pull)));
  expect(broken.commands).toContainEqual(expect.stringMatching(/^::error file=deploy\/typo.yaml,line=\d/));
  expect(project.commentsOn(pull)).toEqual([expect.stringContaining('could not plan')]);

  const invalid = deployment('web', { replicas: -1 });
  await project.push(pull, { 'deploy/typo.yaml': invalid });
  const refused = await exits(3, project.run(await project.check(pull)));
  expect(refused.commands).toContainEqual(
    expect.stringMatching(/^::error file=deploy\/typo.yaml,line=\d+,title=.*Deployment\/web/),
  );

  await project.push(pull, { 'deploy/typo.yaml': null, 'deploy/data.yaml': null });
  const blocked = await exits(3, project.run(await project.check(pull)));
  expect(blocked.outputs.blocked).toBe('true');
  expect(Object.values(blocked.artifacts)).toEqual([expect.stringContaining('<h1>Blocked plan')]);
  const merged = await project.merge(pull);
  const allowed = await exits(4, project.run(merged, { inputs: { allow: 'data-loss' } }));
  expect(allowed.log).toContain('was blocked, so merging approved nothing');
  expect(await s.writes()).toEqual([]);
});

test.concurrent('field case 40: comment 130 is updated with a 300 KB diff, through a rate limit', async ({
  s,
  project,
  expect,
}) => {
  const lines = (word: string) =>
    Array.from({ length: 900 }, (_, line) => `${word} ${line} `.padEnd(170, 'é')).join('\n');
  await install(s, { ...settings(lines('old')), ...settings('plain', 'text'), ...settings('x', 'obsolete') });
  const pull = await project.open(settings('first', 'text'));
  for (let number = 1; number < 130; number++) project.github.comment(pull.number, 'dana', `Thought ${number}`);
  await exits(0, project.run(await project.check(pull)));

  const hostile = '```\n</details>\n@octocat\n::error::forged\n##[error]forged\n';
  await project.push(pull, { ...settings(lines('new')), ...settings(hostile, 'text'), 'deploy/obsolete.yaml': null });
  project.github.interfere(/^PATCH/, refusal(403, 'You have exceeded a secondary rate limit.', { 'retry-after': '1' }));
  const run = await exits(0, project.run(await project.check(pull)));

  expect(project.github.comments).toHaveLength(130);
  const [body = ''] = project.commentsOn(pull);
  expect(body).toContain('2 to update, 1 to delete');
  expect(body).toMatch(/\*\*delete\*\* \| `.*ConfigMap\/obsolete`/);
  expect(body).toContain('[job summary](https://github.example/acme/shop/actions/runs/7)');
  expect(body).toMatch(/^````diff\n(?:[-+@ #].*\n)*\+ +<\/details>\n(?:[-+@ #].*\n)*````$/m);
  expect(Buffer.byteLength(run.summary)).toBeGreaterThan(300_000);
  expect(run.commands).toEqual([expect.stringMatching(/^::notice .*rate limit/)]);
});

test.concurrent('field case 41: a fork with a read-only token and no cluster gets a summary', async ({
  s,
  project,
  expect,
}) => {
  await s.commit(settings('one'));
  const pull = await project.open(settings('two'), 'mallory/shop');
  await s.commit(settings('merged since', 'other'));
  const check = await project.check(pull);
  const forbidden = await exits(0, project.run(check, { token: 'read-only-token', inputs: { 'trust-forks': 'true' } }));
  expect(forbidden.commands).toEqual([expect.stringMatching(/^::warning .*only in the job summary.*403/)]);
  expect(forbidden.summary).toContain('2 to create');

  s.resetAudit();
  // The control above saw the cluster with the same credentials.
  const withCredentials = await exits(0, project.run(check, { token: 'read-only-token' }));
  expect(withCredentials.summary).toContain('No cluster was seen');
  const withNone = { token: 'read-only-token', inputs: { kubeconfig: '', 'trust-forks': 'true' } };
  expect((await exits(0, project.run(check, withNone))).log).toContain('There is no kubeconfig');
  cpSync(s.kubeconfig, join(s.home, '.kube/config'));
  const onOwnRunner = { token: 'read-only-token', inputs: { kubeconfig: '' } };
  expect((await exits(0, project.run(check, onOwnRunner))).summary).toContain('No cluster was seen');
  for (const mode of ['apply', 'drift'])
    expect((await exits(1, project.run(check, { inputs: { mode } }))).log).toContain('fork-refused');

  const asFork = { token: 'read-only-token', inputs: { kubeconfig: '' } };
  const offline = await exits(0, project.run(check, asFork));
  expect(offline.summary).toContain('No cluster was seen, and no live comparison was made.');
  expect(offline.summary).toContain('Plan: 1 to update, 1 unchanged');

  await project.push(pull, settings('one'));
  const same = await exits(0, project.run(await project.check(pull), asFork));
  expect(same.outputs.changes).toBe('unknown');
  expect(same.summary + same.log).not.toMatch(/no changes|nothing to apply/i);

  const privileged = await exits(1, project.run(await project.check(pull, 'pull_request_target')));
  expect(privileged.log).toContain('fork-refused');
  expect(await s.audit()).toEqual([]);
  expect(project.github.comments).toEqual([]);
});

test.concurrent('a direct push needs opting in; a queue and a schedule write nothing', async ({
  s,
  project,
  expect,
}) => {
  const base = await s.git(['rev-parse', 'HEAD']);
  await s.commit(settings('one'));
  const queued = await exits(0, project.run(await project.onMain('merge_group', { merge_group: { base_sha: base } })));
  expect(queued.summary).toContain('1 to create');
  const push = await project.onMain('push');
  expect((await exits(4, project.run(push))).log).toContain('came from no pull request');
  expect(await s.writes()).toEqual([]);
  await exits(0, project.run(push, { inputs: { 'apply-unreviewed': 'true' } }));

  await s.kubectl(['patch', 'configmap', 'settings', '-p', '{"data":{"value":"hotfix"}}']);
  s.resetAudit();
  const drift = await exits(0, project.run(await project.onMain('schedule')));
  expect(drift.outputs.changes).toBe('true');
  expect(drift.summary).toMatch(/Drift[\s\S]*`hotfix` → `one`/);
  expect(await s.writes()).toEqual([]);
  expect(project.github.requests.filter(({ line }) => !line.startsWith('GET'))).toEqual([]);
});

test.concurrent('each use has its own comment, and one stale target stops them all', async ({ s, project, expect }) => {
  const target = (name: string) => ({ name, namespace: s.namespace, sources: [{ path: `deploy/${name}.yaml` }] });
  const config = { 'gateplan.yaml': { targets: [target('staging'), { ...target('prod'), after: ['staging'] }] } };
  const pull = await project.open({ ...config, ...settings('one', 'staging'), ...settings('one', 'prod') });
  const check = await project.check(pull);
  await exits(0, project.run(check, { source: {} }));
  await exits(0, project.run(check, { source: { target: 'staging' } }));
  expect(project.commentsOn(pull)).toEqual([
    expect.stringContaining('2 targets'),
    expect.stringContaining('`staging`: ready'),
  ]);

  await s.api.create(configMap('prod', { value: 'by hand' }));
  const { digest = '' } = (await exits(4, project.run(await project.merge(pull), { source: {} }))).outputs;
  expect(await s.writes()).toEqual([]);
  await exits(0, project.run(await project.onMain('workflow_dispatch'), { source: {}, inputs: { digest } }));
  expect([await liveValue(s, 'staging'), await liveValue(s, 'prod')]).toEqual(['one', 'one']);
});

test.concurrent('an old Node is named, with the way out', async ({ expect }) => {
  const bin = join(scratch, 'old-node');
  mkdirSync(bin);
  writeFileSync(join(bin, 'node'), '#!/bin/sh\necho v20.9.0\n', { mode: 0o755 });
  const run = await exits(1, outsideAWorkflow({ PATH: bin + delimiter + process.env.PATH }));
  expect(run.commands).toEqual([
    expect.stringMatching(/needs Node 20.19 or later, and this job has v20.9.0.*setup-node/),
  ]);
});

test.concurrent('beside Flux, the comment goes by application, and the merge moves the branch', async ({
  s,
  project,
  expect,
}) => {
  await bootstrap(s, shop(s, 'HelmRelease'), startFlux, { deployBranch: true });
  const options = { source: {}, origin: await s.git(['remote', 'get-url', 'origin']) };
  const pull = await project.open(shop(s, 'HelmRelease', { version: 17, upgrade: 0 }));
  await exits(0, project.run(await project.check(pull), options));
  expect(project.commentsOn(pull)).toEqual([expect.stringMatching(/HelmRelease\/db.*downtime; 2 PVCs: upgraded/)]);

  const merged = await project.merge(pull);
  await exits(0, project.run(merged, options));
  expect(await s.git(['rev-parse', DEPLOYED])).toBe(merged.commit);
  expect((await s.get('Pod', 'db-0')).spec.containers[0].image).toBe('postgres:17');
});

test('the build installs no tool of development, and a release’s tag needs no build', async ({ s, expect }) => {
  expect(
    readdirSync(join(action, 'node_modules')).filter((name) =>
      /^(typescript|vitest|playwright-core|@biomejs)$/.test(name),
    ),
  ).toEqual([]);
  cpSync(action, s.dir, { recursive: true, filter: (path) => !path.endsWith('node_modules') });
  const main = await s.commit();
  await outputOf('bash', ['scripts/tag-release.sh'], { cwd: s.dir, env: { PATH: process.env.PATH, HOME: s.home } });
  expect([await s.git(['rev-parse', 'main']), await s.git(['ls-tree', 'main', 'dist'])]).toEqual([main, '']);

  const path = join(s.home, 'download');
  await s.git(['clone', '--quiet', '--branch', await s.git(['tag']), s.dir, path]);
  const { log } = await runAction({
    path,
    workspace: scratch,
    scratch,
    inputs: {},
    token: '',
    env: { PATH: process.env.PATH },
  });
  expect(log).toContain('not-a-workflow');
  expect([log.includes('Build gateplan'), readdirSync(path).includes('node_modules')]).toEqual([false, false]);
});
