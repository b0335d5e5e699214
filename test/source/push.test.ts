import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { pushBranch } from '../../src/source/git/push.js';
import { certificate } from '../helpers/certificates.js';
import { commit, folderWith, git, repositoryWith } from '../helpers/source-repository.js';
import { serveGit } from '../lab/git-server.js';

const TOKEN = 'canary-quince-731';
const WITH_TOKEN = { GATEPLAN_GIT_TOKEN: TOKEN };

/** A served repository whose `deployed` is at `first`, and a clone that has one more commit. */
async function rig({ borrows = false, tls = undefined, hasProgram = true } = {}) {
  const origin = repositoryWith({ a: '1' });
  const older = git(origin, 'rev-parse', 'HEAD');
  const first = commit(origin, { a: '2' });
  git(origin, 'branch', 'deployed');
  const { url, close } = await serveGit(origin, { write: TOKEN }, tls);
  onTestFinished(close);
  const root = folderWith();
  git(root, 'clone', ...(borrows ? ['--reference', origin] : []), `file://${origin}`, '.');
  git(root, 'remote', 'set-url', 'origin', url);
  const next = commit(root, { a: '3' });

  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('GIT_CONFIG_GLOBAL', devNull);
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  for (const name of ['GIT_ASKPASS', 'SSH_ASKPASS', 'GIT_SSL_CAINFO', 'NO_PROXY', 'no_proxy'])
    vi.stubEnv(name, undefined);
  for (const name of ['http_proxy', 'https_proxy', 'HTTPS_PROXY', 'all_proxy', 'ALL_PROXY'])
    vi.stubEnv(name, undefined);
  const { PATH } = process.env;
  const push = (env = {}, { to = next, dryRun = false } = {}) => {
    if (!hasProgram) vi.stubEnv('PATH', '');
    return pushBranch({ root, branch: 'deployed', commit: to, env }, dryRun).finally(() => vi.stubEnv('PATH', PATH));
  };
  return { origin, root, url, older, first, next, push, deployed: () => git(origin, 'rev-parse', 'deployed') };
}

function storeLogin(root, url) {
  const file = join(folderWith(), 'credentials');
  writeFileSync(file, `${new URL(url).origin.replace('//', `//x-access-token:${TOKEN}@`)}\n`);
  git(root, 'config', 'credential.helper', `store --file ${file}`);
  return file;
}

describe.for([true, false])('with the git program: %s', (hasProgram) => {
  test('the branch moves only forward, and not in a dry run', async () => {
    const { push, deployed, older, first, next } = await rig({ hasProgram });
    await push(WITH_TOKEN, { dryRun: true });
    for (const dryRun of [true, false]) {
      await expect(push(WITH_TOKEN, { to: older, dryRun })).rejects.toThrow('not known to come after');
    }
    expect(deployed()).toBe(first);
    await push(WITH_TOKEN);
    expect(await push(WITH_TOKEN)).toBe(`deployed is at ${next.slice(0, 7)}`);
    expect(deployed()).toBe(next);
  });

  test('a dry run finds a missing or wrong token', async () => {
    const { push } = await rig({ hasProgram });
    await expect(push({}, { dryRun: true })).rejects.toThrow('it needs a token');
    await expect(push({ GATEPLAN_GIT_TOKEN: 'wrong' }, { dryRun: true })).rejects.toThrow('the token was refused');
  });

  test("the server's refusal is passed on", async () => {
    const { push, origin } = await rig({ hasProgram });
    writeFileSync(join(origin, '.git/hooks/pre-receive'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await expect(push(WITH_TOKEN)).rejects.toThrow('pre-receive hook declined');
  });
});

test('pushes from a clone that borrows its objects', async () => {
  const { push, deployed, next, root } = await rig({ borrows: true });
  expect(readFileSync(join(root, '.git/objects/info/alternates'), 'utf8')).toContain('objects');
  await push(WITH_TOKEN);
  expect(deployed()).toBe(next);
});

test("uses git's stored login, which a refused token does not erase", async () => {
  const { push, deployed, next, root, url } = await rig();
  const file = storeLogin(root, url);
  git(root, 'remote', 'set-url', 'origin', url.replace('//', '//x-access-token@'));
  await expect(push({ GATEPLAN_GIT_TOKEN: 'wrong' })).rejects.toThrow('the token was refused');
  expect(readFileSync(file, 'utf8')).toContain(TOKEN);
  await push();
  expect(deployed()).toBe(next);
});

test('the token takes the place of the header that actions/checkout leaves', async () => {
  const { push, deployed, next, root, url } = await rig();
  git(
    root,
    'config',
    `http.${new URL(url).origin}/.extraheader`,
    `AUTHORIZATION: basic ${btoa('x-access-token:read')}`,
  );
  await push(WITH_TOKEN);
  expect(deployed()).toBe(next);
});

test("trusts the CA of git's settings, also one that is set in the environment", async () => {
  const tls = certificate(folderWith(), 'git');
  const { push, deployed, next } = await rig({ tls });
  await expect(push(WITH_TOKEN)).rejects.toThrow(/certificate/);
  await push({
    ...WITH_TOKEN,
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'http.sslCAInfo',
    GIT_CONFIG_VALUE_0: tls.certFile,
  });
  expect(deployed()).toBe(next);
});

test("follows the remote's proxy and push URL, and pushes no tag", async () => {
  const { push, deployed, next, root, url, origin } = await rig();
  // The server also answers as a proxy, whichever host a request names.
  const closed = await serveGit(origin);
  closed.close();
  git(root, 'remote', 'set-url', 'origin', join(root, 'nowhere'));
  git(root, 'remote', 'set-url', '--push', 'origin', closed.url);
  await expect(push(WITH_TOKEN)).rejects.toThrow('cannot be moved');
  git(root, 'config', 'remote.origin.proxy', new URL(url).origin);
  git(root, 'config', 'remote.origin.mirror', 'true');
  git(root, 'config', 'push.followTags', 'true');
  git(root, 'tag', '--annotate', 'v1', '--message', 'One');
  await push(WITH_TOKEN);
  expect([deployed(), git(origin, 'tag')]).toEqual([next, '']);
});
