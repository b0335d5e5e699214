// Git LFS and git-crypt keep something else in a commit than the file that people see. That is never content.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkFileSize, unreadable } from '../tree.js';

const GIT_CRYPT = '\0GITCRYPT\0';
const LFS_POINTER =
  /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\r?\n[\s\S]*^oid sha256:([\da-f]{64})\r?\nsize (\d+)/m;
const LONGEST_POINTER = 1024;

/** `gitDir`: where Git LFS keeps the files that it has fetched. */
export function unfiltered(stored: Buffer, path: string, gitDir?: string): Buffer {
  if (stored.toString('latin1', 0, GIT_CRYPT.length) === GIT_CRYPT) {
    const next = 'Plan the files of an unlocked clone with --worktree, or encrypt this one with SOPS instead.';
    throw unreadable(path, 'it is encrypted with git-crypt', next);
  }
  const pointer = stored.length < LONGEST_POINTER ? LFS_POINTER.exec(stored.toString('latin1')) : null;
  if (pointer?.index !== 0) return stored;

  const [, oid = '', size] = pointer;
  checkFileSize(path, Number(size));
  const place = gitDir && join(gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid);
  const content = place && existsSync(place) ? readFileSync(place) : undefined;
  if (content && createHash('sha256').update(content).digest('hex') === oid) return content;
  const next = 'Run `git lfs pull`. With actions/checkout, set `lfs: true`.';
  throw unreadable(path, 'it is a Git LFS pointer, and its content has not been fetched', next);
}
