import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { brief, configMap, read, repositoryWith } from '../helpers/source-repository.js';

const CONTENT = configMap('large');
const OID = createHash('sha256').update(CONTENT).digest('hex');
const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${OID}\nsize ${CONTENT.length}\n`;

function fetched(repo: string, content: string): void {
  const folder = join(repo, '.git/lfs/objects', OID.slice(0, 2), OID.slice(2, 4));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, OID), content);
}

test.for([
  ['a Git LFS pointer', POINTER, /git lfs pull/],
  ['a pointer that Windows has checked out', POINTER.replaceAll('\n', '\r\n'), /git lfs pull/],
  ['a git-crypt blob', '\0GITCRYPT\0ciphertext', /--worktree/],
] as const)('%s is refused, in a commit and on disk', async ([, stored, advice]) => {
  const repo = repositoryWith({ 'a.yaml': stored, 'b.yaml': configMap('b') });
  for (const worktree of [false, true]) {
    const { errors } = await read({ repo, worktree });
    expect(brief(errors)).toEqual(['source-unreadable a.yaml:']);
    expect(errors[0].next).toMatch(advice);
  }
});

test('a file in Git LFS is read from what has been fetched, if that is whole', async () => {
  const repo = repositoryWith({ 'a.yaml': POINTER });
  fetched(repo, configMap('other'));
  expect(brief((await read({ repo })).errors)).toEqual(['source-unreadable a.yaml:']);
  fetched(repo, CONTENT);
  expect(await read({ repo })).toMatchObject({ names: ['large'], errors: [] });
});

test('a manifest that quotes a pointer is a manifest', async () => {
  const repo = repositoryWith({
    'a.yaml': `${configMap('a')}data:\n  pointer: "\n${POINTER.replace(/^/gm, '   ')}"\n`,
  });
  expect(await read({ repo })).toMatchObject({ names: ['a'], errors: [] });
});
