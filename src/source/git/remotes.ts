import fs from 'node:fs';
import { join } from 'node:path';
import { listRemotes } from 'isomorphic-git';
import { readLine, repositoryAt } from './repository.js';

export interface Remote {
  remote: string;
  url: string;
}

export async function remotesOf(root: string): Promise<Remote[]> {
  const repository = repositoryAt(root);
  return repository ? listRemotes({ fs, gitdir: repository.commonDir }) : [];
}

/** One repository has many spellings: over HTTPS or SSH, with a login, a default port or `.git`. */
export function isSameRepository(left: string, right: string): boolean {
  const plain = (url: string): string =>
    url
      .toLowerCase()
      .replace(/^([\w+]+:\/\/)?([^/]*@)?/, '')
      .replace(/^([^/:]+):((22|443)\/|(?!\d+\/))/, '$1/')
      .replace(/(\.git)?\/*$/, '');
  return plain(left) === plain(right);
}

/** The remote's default branch, and then the one that is checked out, as far as they are known. */
export function ownBranchesOf(root: string): string[] {
  const { commonDir, gitDir } = repositoryAt(root) ?? {};
  const files = commonDir && gitDir ? [join(commonDir, 'refs/remotes/origin/HEAD'), join(gitDir, 'HEAD')] : [];
  return files.flatMap((file) => /^ref: refs\/(?:heads|remotes\/origin)\/(\S+)/.exec(readLine(file) ?? '')?.[1] ?? []);
}
