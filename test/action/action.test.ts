import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { type Approval, approvalIn, decide } from '../../src/action/approval.js';
import { Comments } from '../../src/action/comments.js';
import { modeFor } from '../../src/action/event.js';
import { refusePrivilegedFork } from '../../src/action/forks.js';
import { GitHubApi } from '../../src/action/github-api.js';
import { readInputs } from '../../src/action/inputs.js';
import { kubeconfigPath } from '../../src/action/kubeconfig.js';
import { reviewOf, useOf } from '../../src/action/review.js';
import { listen } from '../helpers/clients.js';
import { sampleTarget, sealedPlan } from '../helpers/plan-sample.js';
import { BOT, REPOSITORY, refusal, startGitHub } from '../lab/github.js';
import { createRepository } from '../lab/repository.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test('action.yml passes every input through the environment alone, and sets up nothing', () => {
  const { inputs, runs } = parse(readFileSync(join(import.meta.dirname, '../../action.yml'), 'utf8'));
  const expected = Object.keys(inputs).map((name) => [
    `INPUT_${name.toUpperCase().replaceAll('-', '_')}`,
    `\${{ inputs.${name} }}`,
  ]);
  expect(runs.steps.map((step: any) => step.env)).toEqual([undefined, Object.fromEntries(expected), undefined]);
  expect(runs.steps.flatMap((step: any) => step.uses ?? [])).toEqual([
    expect.stringMatching(/^actions\/upload-artifact@[\da-f]{40}$/),
  ]);
  for (const step of runs.steps.slice(0, 2)) expect(step.run).not.toMatch(/\$\{\{|GITHUB_PATH|GITHUB_ENV/);
});

describe('inputs', () => {
  test('have their defaults in the code', () => {
    expect(readInputs({ INPUT_MODE: '', INPUT_TIMEOUT: ' ', GITHUB_TOKEN: 't' })).toEqual({
      source: {},
      token: 't',
      digests: [],
      applyUnreviewed: false,
      trustForks: false,
      artifact: true,
      timeoutSeconds: 600,
      lockTimeoutSeconds: 1800,
    });
  });

  test('take lists as people write them', () => {
    const env = {
      INPUT_PATH: 'my app\r\n db \n',
      INPUT_NAME: 'a',
      INPUT_ALLOW: 'replace, rerun\nempty',
      INPUT_DIGEST: `${DIGEST},${'A'.repeat(64)}`,
    };
    expect(readInputs(env)).toMatchObject({
      source: { files: ['my app', 'db'], allow: ['replace', 'rerun', 'empty'] },
      digests: [DIGEST, DIGEST],
    });
  });

  test.each([
    [{ INPUT_PATH: 'deploy' }, 'path needs name'],
    [{ INPUT_PATH: 'deploy', INPUT_NAME: 'a', INPUT_TARGET: 'b' }, 'cannot be used with target'],
    [{ INPUT_NAMESPACE: 'shop' }, 'namespace goes with path'],
    [{ INPUT_MODE: 'aply' }, 'mode cannot be "aply"'],
    [{ 'INPUT_APPLY-UNREVIEWED': 'maybe' }, 'apply-unreviewed cannot be'],
    [{ INPUT_DIGEST: 'sha256:abc' }, 'not a list of digests'],
    [{ INPUT_LOCK_TIMEOUT: 'soon' }, 'lock-timeout is not a duration'],
  ])('refuse %j', (env, message) => expect(() => readInputs(env)).toThrow(message));

  test('name a use by its sources, and not by its credentials or spelling', () => {
    const use = (env: object) => useOf(readInputs({ INPUT_PATH: 'deploy', INPUT_NAME: 'a', ...env }));
    expect(use({ INPUT_PATH: './deploy/', INPUT_CONTEXT: 'applier', INPUT_MODE: 'apply' })).toBe(use({}));
    expect(
      new Set([{}, { INPUT_NAME: 'b' }, { INPUT_NAMESPACE: 'b' }, { INPUT_COMMENT_KEY: 'eu' }].map(use)).size,
    ).toBe(4);
  });

  test('a kubeconfig is a path, or content that goes to a private file', () => {
    const temp = mkdtempSync(join(tmpdir(), 'gateplan-test-'));
    onTestFinished(() => rmSync(temp, { recursive: true }));
    const content = 'clusters: []\nusers:\n- name: administrator\n  user: {token: very-secret}\n';
    for (const input of [content, btoa(content)]) {
      const masked: string[] = [];
      const file = kubeconfigPath(input, { workspace: '/repo', temp, mask: (secret) => masked.push(secret) });
      expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777, masked]).toEqual([
        content,
        0o600,
        ['very-secret'],
      ]);
    }
    expect(kubeconfigPath('clusters/prod', { workspace: '/repo', temp, mask: () => {} })).toBe('/repo/clusters/prod');
  });
});

describe('events', () => {
  const pull = (merged_at: string | null, repo: object | null = null) => ({
    merged_at,
    base: { ref: 'main' },
    head: { repo },
  });
  const event = (name: string, branch?: string, payload = {}): any => ({
    name,
    branch,
    repository: REPOSITORY,
    payload: { repository: { default_branch: 'main' }, ...payload },
  });

  test.each([
    ['apply', event('push', 'main'), {}],
    ['plan', event('push', 'feature'), {}],
    ['plan', event('push'), {}],
    ['apply', event('push', 'release'), { INPUT_MODE: 'apply' }],
    [undefined, event('push', 'release', { deleted: true }), { INPUT_MODE: 'apply' }],
    ['plan', event('workflow_dispatch', 'main'), {}],
    ['apply', event('workflow_dispatch', 'main'), { INPUT_DIGEST: DIGEST }],
    ['plan', event('workflow_dispatch', 'feature'), {}],
    ['apply', event('workflow_dispatch', 'release'), { INPUT_DIGEST: DIGEST, INPUT_MODE: 'apply' }],
    ['apply', event('pull_request', 'main', { action: 'closed', pull_request: pull('today') }), {}],
    [undefined, event('pull_request', undefined, { action: 'closed', pull_request: pull(null) }), {}],
  ])('%#: the mode is %s', (mode, given, env) => expect(modeFor(given, readInputs(env))).toBe(mode));

  test.each(['feature', undefined])('a digest applies no dispatch of %s', (branch) => {
    const dispatch = () => modeFor(event('workflow_dispatch', branch), readInputs({ INPUT_DIGEST: DIGEST }));
    expect(dispatch).toThrow('A dispatch applies only main');
  });

  test("only the repository's own code runs with its secrets", async () => {
    const [github, dir] = [await startGitHub(), mkdtempSync(join(tmpdir(), 'gateplan-fork-'))];
    onTestFinished(() => github.close().then(() => rmSync(dir, { recursive: true })));
    const repository = await createRepository(dir);
    await repository.commit({ a: 'a' });
    const sha = await repository.git(['rev-parse', 'HEAD']);
    const api = new GitHubApi(github.url, 'workflow-token', () => {});
    const isRefused = (name: string, payload = {}, commit = 'other') =>
      refusePrivilegedFork({ ...event(name, 'main', payload), commit }, dir, api).then(
        () => false,
        (error) => error.problems[0].code === 'fork-refused' || Promise.reject(error),
      );
    const [own, fork] = [{ full_name: REPOSITORY }, { full_name: 'm/shop' }];
    const open = (number: number, repo: object, head = 'elsewhere') =>
      github.pulls.push({ ...pull(null), number, head: { sha: head, repo } } as any);
    open(1, own);
    open(2, fork);
    const commentOn = (number: number) => ({ issue: { number, pull_request: {} } });

    expect(await isRefused('pull_request_target', { pull_request: pull(null, own) })).toBe(false);
    expect(await isRefused('pull_request_target', { pull_request: pull(null, null) })).toBe(true);
    expect(await isRefused('pull_request', { pull_request: pull(null, fork) })).toBe(false);
    expect(await isRefused('workflow_run', { workflow_run: { head_repository: fork } })).toBe(true);
    expect([await isRefused('issue_comment', commentOn(1)), await isRefused('issue_comment', commentOn(2))]).toEqual([
      false,
      true,
    ]);
    expect(await isRefused('issue_comment', commentOn(2), sha)).toBe(false);

    expect(await isRefused('repository_dispatch')).toBe(false);
    await repository.git(['update-ref', 'refs/remotes/pull/2/merge', 'HEAD']);
    expect(await isRefused('repository_dispatch')).toBe(true);
    await repository.git(['update-ref', '-d', 'refs/remotes/pull/2/merge']);
    open(3, fork, sha);
    expect(await isRefused('workflow_dispatch')).toBe(true);
  });
});

describe('approval', () => {
  const reviewed = sealedPlan(sampleTarget());
  const remainder = sealedPlan(sampleTarget({ changes: [] }));
  const journal = new Map([['shop', reviewed]]);
  const inComment = (plan = reviewed, head = 'head') =>
    approvalIn({ status: 'trusted', body: { review: reviewOf(plan, head), plan: '', hasOutcome: false } }, 'head');

  test('is for the merged head, and for a plan that saw the cluster', () => {
    expect(decide(reviewed, new Map(), inComment()).type).toBe('apply');
    expect(decide(reviewed, new Map(), inComment(reviewed, 'older')).type).toBe('refuse');
    expect(inComment(sealedPlan(sampleTarget({ basis: 'commit' }))).by).toBe('nobody');
  });

  test('is not needed for a plan with no work', () => {
    const idle = sealedPlan(sampleTarget({ changes: [], steps: [] }));
    expect(decide(idle, journal, { by: 'nobody', reason: '' })).toEqual({ type: 'apply', resumed: new Map() });
  });

  test('resumes a journal only if that holds the approved plan', () => {
    expect(decide(remainder, journal, inComment())).toEqual({ type: 'apply', resumed: journal });
    for (const other of [
      { by: 'dispatch', digests: [DIGEST] },
      { by: 'nobody', reason: '' },
    ] as Approval[])
      expect(decide(remainder, journal, other).type).toBe('refuse');
  });
});

describe('comments', () => {
  const BODY = '<!-- gateplan use {} -->\n';
  async function open(token = 'workflow-token') {
    const github = await startGitHub();
    onTestFinished(github.close);
    github.pulls.push({ number: 1 } as any);
    const told: string[] = [];
    const tell = ({ message }: { message: string }) => void told.push(message);
    return { github, told, comments: new Comments(new GitHubApi(github.url, token, tell), REPOSITORY, 'use', tell) };
  }

  test.each([
    ['workflow-token', BOT],
    ['app-token', 'deployer[bot]'],
    ['personal-token', 'dana'],
  ])('%s trusts only %s', async (token, login) => {
    const { github, comments } = await open(token);
    for (const other of [BOT, 'deployer[bot]', 'dana', 'github-actions'])
      if (other !== login) github.comment(1, other, BODY);
    github.comment(1, login, `Somebody said:\n${BODY}`);
    expect((await comments.read(1)).status).toBe('missing');
    const own = Object.assign(github.comment(1, login, BODY), { editor: login });
    expect((await comments.read(1)).status).toBe('trusted');
    own.editor = 'github-actions';
    expect((await comments.read(1)).status).toBe('edited');
  });

  test('a server that hides editors is warned of, but a failing one is not believed', async () => {
    const { github, comments, told } = await open();
    github.comment(1, BOT, BODY).editor = BOT;
    github.interfere(/graphql/, refusal(404, 'Not Found'), { times: 2 });
    expect((await comments.read(1)).status).toBe('trusted');
    expect(told).toEqual([expect.stringContaining('author alone')]);
    github.interfere(/graphql/, { status: 200, json: { errors: [{ message: 'Something went wrong' }] } });
    await expect(comments.read(1)).rejects.toThrow('Something went wrong');
  });

  test.each([
    ['FORBIDDEN', 'trusted'],
    ['NOT_FOUND', 'missing'],
    ['RATE_LIMITED', 'edited'],
  ])("GraphQL's %s, under the status 200, leaves a comment %s", async (type, status) => {
    const { github, comments } = await open('personal-token');
    github.comment(1, 'dana', BODY).editor = 'mallory';
    const json = { data: { node: null }, errors: [{ type, message: 'No' }] };
    github.interfere(/graphql/, { status: 200, json, headers: type === 'RATE_LIMITED' ? { 'retry-after': '0' } : {} });
    expect((await comments.read(1)).status).toBe(status);
  });

  test('requests go through the proxy of the environment, which never covers loopback', async () => {
    const { github } = await open();
    const tunnels: string[] = [];
    const proxy = createServer().on('connect', ({ url }, client) => {
      tunnels.push(url);
      const server = connect(Number(new URL(github.url).port), '127.0.0.1', () =>
        client.write('HTTP/1.1 200 OK\r\n\r\n'),
      );
      client.pipe(server).pipe(client);
    });
    const env = { http_proxy: `http://${await listen(proxy)}` };
    const userAt = (url: string) => new GitHubApi(url, 'personal-token', () => {}, env).request('GET', '/user');
    // Only the proxy knows this name.
    expect(await userAt('http://github.invalid')).toEqual({ login: 'dana' });
    expect(await userAt(github.url)).toEqual({ login: 'dana' });
    expect(tunnels).toEqual(['github.invalid:80']);
  });

  test('a post whose answer is lost is not made twice', async () => {
    const { github, comments } = await open();
    github.interfere(/^POST .*comments/, refusal(502, 'Bad Gateway'), { afterEffect: true });
    await comments.write(1, async () => BODY);
    expect(github.comments).toHaveLength(1);
  });

  test('a rate limit is waited for until its reset, unless that is far off', async () => {
    const { github, comments } = await open();
    const limit = (seconds: number) =>
      refusal(403, 'API rate limit exceeded', {
        date: new Date(0).toUTCString(),
        'x-ratelimit-remaining': '0',
        'x-ratelimit-reset': String(seconds),
      });
    github.interfere(/^GET/, limit(1));
    await comments.read(1);
    const [first, second] = github.requests.map(({ at }) => at) as [number, number];
    expect(second - first).toBeGreaterThan(900);
    github.interfere(/^GET/, limit(3600));
    await expect(comments.read(1)).rejects.toMatchObject({ problems: [{ next: 'Rerun the job later.' }] });
  });
});
