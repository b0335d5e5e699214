import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

export interface Repository {
  /** The top of the working tree, or the git directory itself if there is none. */
  root: string;
  bare: boolean;
  /** Holds HEAD. */
  gitDir: string;
  /** Holds objects and branches. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

export function findRepository(folder: string): Repository | undefined {
  return repositoryAt(folder) ?? (dirname(folder) === folder ? undefined : findRepository(dirname(folder)));
}

export function repositoryAt(root: string): Repository | undefined {
  const dotGit = join(root, '.git');
  const pointer = readLine(dotGit)?.match(/^gitdir: (.+)/)?.[1];
  if (pointer) return describe(root, resolve(root, pointer));
  if (existsSync(join(dotGit, 'HEAD'))) return describe(root, dotGit);
  return ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(root, name))) ? describe(root, root) : undefined;
}

function describe(root: string, gitDir: string): Repository {
  const commonDir = resolve(gitDir, readLine(join(gitDir, 'commondir')) ?? '.');
  return { root, bare: root === gitDir, gitDir, commonDir };
}

/** One of git's small bookkeeping files, if it is there. */
export function readLine(file: string): string | undefined {
  try {
    return statSync(file).isFile() ? readFileSync(file, 'utf8').trim() : undefined;
  } catch {
    return undefined;
  }
}
