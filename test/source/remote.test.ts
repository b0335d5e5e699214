import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { plan } from '../../src/index.js';
import { commit, configMap, folderWith, git, repositoryWith } from '../helpers/source-repository.js';
import { serveGit } from '../lab/git-server.js';

const TOKEN = 'canary-quince-731';

async function served(repo) {
  const { url, close } = await serveGit(repo, { read: TOKEN });
  onTestFinished(close);
  return url;
}

test.each(['the git program', 'isomorphic-git'])(
  '--repo URL reads any revision with a token, through %s',
  async (client) => {
    const origin = repositoryWith({ 'deploy/a.yaml': configMap('a') });
    git(origin, 'tag', '--annotate', 'v1', '--message', 'One');
    git(origin, 'switch', '--create', 'next');
    commit(origin, { 'deploy/b.yaml': configMap('b') });
    git(origin, 'switch', 'main');
    const [url, scratch] = [await served(origin), folderWith()];
    vi.stubEnv('TMPDIR', scratch);
    vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
    if (client === 'isomorphic-git') vi.stubEnv('PATH', '');
    onTestFinished(() => void vi.unstubAllEnvs());
    const compare = (repo, env) => plan({ repo, env, files: ['deploy'], name: 'app', ref: 'next', base: 'v1' });

    for (const made of [
      await compare(url, { GATEPLAN_GIT_TOKEN: TOKEN }),
      await compare(url.replace('//', `//${TOKEN}@`), {}),
    ]) {
      expect(made.targets[0].changes.map(({ object }) => object.name)).toEqual(['b']);
      expect(JSON.stringify(made)).not.toContain(TOKEN);
    }
    await expect(compare(url, {})).rejects.toThrow('it needs a token');
    await expect(compare(url.replace('//', '//me:wrong@'), {})).rejects.toThrow(
      `Cannot clone ${url}: the token was refused.`,
    );
    expect(readdirSync(scratch)).toEqual([]);
  },
);

test.each([
  ['ab/canary', 'The URL of --repo is not valid'],
  ['PORT/canary', 'The URL of --repo is not valid'],
  ['50%canary', 'the token was refused'],
])('the password %s in a URL is not printed', async (password, cause) => {
  const url = await served(repositoryWith({ 'deploy/a.yaml': configMap('a') }));
  const repo = url.replace('//', `//127.0.0.1:${password.replace('PORT', new URL(url).port)}@`);
  const error = await plan({ repo, env: {}, files: ['deploy'], name: 'app', base: 'HEAD' }).catch((thrown) => thrown);
  expect(error.message).toContain(cause);
  expect(JSON.stringify(error.problems)).not.toContain('canary');
});
