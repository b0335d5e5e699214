import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { openTree, repositoryPath, uncommittedChanges } from '../../src/source/open.js';
import {
  brief,
  commit,
  configMap,
  folderWith,
  git,
  read,
  repositoryWith,
  write,
} from '../helpers/source-repository.js';

afterEach(() => {
  vi.unstubAllEnvs();
});

const hideGit = () => vi.stubEnv('PATH', folderWith());
const refusal = (options) => openTree(options).catch((error) => error.problems[0].code);

function twoCommits(...initOptions) {
  const repo = repositoryWith({ 'app/a.yaml': configMap('old') }, ...initOptions);
  commit(repo, { 'app/a.yaml': configMap('new') });
  return repo;
}

function cloneOf(repo, ...options) {
  const clone = folderWith();
  git(clone, 'clone', ...options, repo, '.');
  return clone;
}

describe.each([
  ['with the git program', () => {}],
  ['without the git program', hideGit],
])('%s', (_name, start) => {
  test.each(['loose', 'packed'])('reads any revision of a %s repository', async (form) => {
    const names = Array.from({ length: 80 }, (_, index) => `n${100 + index}`);
    const repo = repositoryWith(Object.fromEntries(names.map((name) => [`${name}.yaml`, configMap(name)])));
    git(repo, 'tag', '-a', 'v1', '-m', 'First');
    const first = git(repo, 'rev-parse', 'HEAD');
    commit(repo, { 'later.yaml': configMap('later') });
    if (form === 'packed') git(repo, 'gc');
    start();
    for (const ref of ['HEAD~1', 'HEAD^', '@~', 'main^1', 'v1', 'v1^0', first, first.slice(0, 8)]) {
      expect((await openTree({ repo, ref })).commit, ref).toBe(first);
    }
    expect((await read({ repo, ref: 'v1' })).names).toEqual(names);
    for (const ref of ['nope', 'HEAD~2', 'HEAD^2', '', '--all', 'config', 'f'.repeat(40)]) {
      expect(await refusal({ repo, ref }), ref).toBe('bad-ref');
    }
  });

  test('says when there is no repository, no commit or no history', async () => {
    const empty = folderWith();
    git(empty, 'init');
    const shallow = cloneOf(`file://${twoCommits()}`, '--depth=1');
    start();
    expect(await refusal({ repo: folderWith() })).toBe('not-a-repository');
    expect(await refusal({ repo: empty })).toBe('no-commits');
    expect(await refusal({ repo: shallow, ref: 'HEAD~1' })).toBe('shallow-clone');
    expect((await read({ repo: shallow })).names).toEqual(['new']);
  });

  test('a missing object is an error, not an absent file', async () => {
    const repo = repositoryWith({ 'a.yaml': configMap('a'), 'b.yaml': configMap('b') });
    const oid = git(repo, 'rev-parse', 'HEAD:a.yaml');
    rmSync(join(repo, '.git/objects', oid.slice(0, 2), oid.slice(2)));
    start();
    const { names, errors } = await read({ repo });
    expect([names, brief(errors)]).toEqual([['b'], ['source-unreadable a.yaml:']]);
  });

  test('reads a submodule at its pinned commit, and refuses one that was not fetched', async () => {
    const repo = repositoryWith({ 'top.yaml': configMap('top') });
    git(repo, 'submodule', 'add', twoCommits(), 'vendor/db');
    commit(repo);
    git(join(repo, 'vendor/db'), 'checkout', 'HEAD~1');
    const clone = cloneOf(repo);
    start();
    expect((await read({ repo })).names).toEqual(['top', 'new']);
    write(repo, { 'vendor/db/.gitignore': '*.tmp\n.gitignore\n', 'vendor/db/x.tmp': '' });
    expect(await uncommittedChanges(await openTree({ repo }), ['.'])).toEqual(['vendor/db/app/a.yaml']);
    expect(brief((await read({ repo: clone })).errors)).toEqual(['source-unreadable vendor/db:']);
  });

  test('finds uncommitted changes in a linked worktree with CRLF checkouts', async () => {
    const repo = repositoryWith({
      '.gitignore': 'build/\n*.tmp\n',
      ...Object.fromEntries(['same', 'edited', 'gone'].map((name) => [`app/${name}.yaml`, configMap(name)])),
    });
    const head = git(repo, 'rev-parse', 'HEAD');
    commit(repo, { 'app/later.yaml': configMap('later') });
    const linked = folderWith();
    git(repo, '-c', 'core.autocrlf=true', 'worktree', 'add', linked, head);
    start();
    const tree = await openTree({ repo: join(linked, 'app') });
    expect(tree).toMatchObject({ root: linked, commit: head });
    expect(await uncommittedChanges(tree, ['.'])).toEqual([]);

    const written = ['app/edited.yaml', 'app/new/é b.yaml', 'app/build/x.yaml', 'app/x.tmp', 'other.yaml'];
    write(linked, Object.fromEntries(written.map((path) => [path, 'changed'])));
    rmSync(join(linked, 'app/gone.yaml'));
    expect(await uncommittedChanges(tree, ['app'])).toEqual(['app/edited.yaml', 'app/gone.yaml', 'app/new/é b.yaml']);
  });
});

test('uses git for SHA-256, borrowed objects, partial clones and odd revisions', async () => {
  const origin = twoCommits();
  git(origin, 'config', 'uploadpack.allowFilter', 'true');
  const sha256 = twoCommits('--object-format=sha256');
  const partial = cloneOf(`file://${origin}`, '--filter=blob:none');
  for (const repo of [sha256, cloneOf(origin, '--shared'), partial, cloneOf(origin, '--bare')]) {
    expect((await read({ repo, ref: 'HEAD~1' })).names).toEqual(['old']);
    expect(await uncommittedChanges(await openTree({ repo }), ['.'])).toEqual([]);
  }
  git(origin, 'tag', '--annotate', 'v1', '--message', 'One', 'HEAD~1');
  for (const ref of ['main@{1}', 'v1^{commit}', git(origin, 'describe', '--long', 'v1')]) {
    expect((await read({ repo: origin, ref })).names, ref).toEqual(['old']);
  }
  hideGit();
  expect((await read({ repo: partial })).names).toEqual(['new']);
  expect(await refusal({ repo: sha256 })).toBe('git-needed');
});

test.each([false, true])('follows links only inside the repository (worktree: %s)', async (worktree) => {
  const repo = repositoryWith({ 'base/a.yaml': configMap('a'), 'app/README': '', 'bad/README': '' });
  symlinkSync('../base', join(repo, 'app/base'));
  symlinkSync('.', join(repo, 'app/self'));
  symlinkSync(join(folderWith({ 'x.yaml': configMap('x') }), 'x.yaml'), join(repo, 'bad/absolute.yaml'));
  symlinkSync('circle.yaml', join(repo, 'bad/circle.yaml'));
  symlinkSync('nothing.yaml', join(repo, 'bad/dangling.yaml'));
  symlinkSync('../..', join(repo, 'bad/up'));
  commit(repo);
  const { manifests, errors } = await read({ repo, worktree }, 'app', 'bad');
  expect(manifests.map(({ origin }) => origin.file)).toEqual(['app/base/a.yaml']);
  expect(brief(errors)).toEqual([
    'outside-repository bad/absolute.yaml:',
    'source-unreadable bad/circle.yaml:',
    'source-unreadable bad/dangling.yaml:',
    'outside-repository bad/up:',
  ]);
  write(repo, { 'base/a.yaml': configMap('edited') });
  expect(await uncommittedChanges(await openTree({ repo, worktree }), ['app', 'bad'])).toEqual(['base/a.yaml']);
});

test('turns typed paths into repository paths', async () => {
  const repo = folderWith({ 'app/a.yaml': '' });
  const shortcut = join(folderWith(), 'shortcut');
  symlinkSync(repo, shortcut);
  const tree = await openTree({ repo, worktree: true });
  expect(repositoryPath(tree, join(repo, 'app'), './gone/')).toBe('app/gone');
  expect(repositoryPath(tree, join(repo, 'app'), '..')).toBe('.');
  expect(repositoryPath(tree, shortcut, 'app/a.yaml')).toBe('app/a.yaml');
  expect(() => repositoryPath(tree, repo, '../elsewhere')).toThrow('outside the repository');
});
