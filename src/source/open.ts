import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { GateplanError } from '../base/problem.js';
import { diskFolder } from './disk.js';
import { commitFolder } from './git/commit-tree.js';
import { findRepository, type Repository, repositoryAt } from './git/repository.js';
import { resolveCommit } from './git/revision.js';
import { openStore } from './git/store.js';
import { createTree, type SourceTree } from './tree.js';
import { compareTrees } from './uncommitted.js';

export interface OpenTreeOptions {
  /** Any folder inside the repository. */
  repo: string;
  /** HEAD by default. */
  ref?: string | undefined;
  /** Read the files on disk. The folder need not be a git repository then. */
  worktree?: boolean | undefined;
}

export async function openTree({ repo, ref = 'HEAD', worktree }: OpenTreeOptions): Promise<SourceTree> {
  if (!existsSync(repo) || !statSync(repo).isDirectory()) {
    throw notARepository(`${repo} is not a folder.`, 'Give --repo a folder inside your repository.');
  }
  const folder = realpathSync.native(repo);
  const repository = findRepository(folder);
  if (worktree && repository?.bare) {
    throw notARepository(`${repository.root} is a bare repository, with no working tree.`, 'Leave out --worktree.');
  }
  if (worktree) return openDisk(repository?.root ?? folder);
  if (repository) return openCommit(repository, ref);
  throw notARepository(
    `${folder} is not inside a git repository.`,
    'Name one with --repo, or use --worktree to read the files on disk.',
  );
}

/** Turns a path as typed on the command line into one within the tree. The root itself is `.`. */
export function repositoryPath(tree: SourceTree, cwd: string, userPath: string): string {
  const inside = pathWithin(tree.root, resolve(cwd, userPath));
  if (inside !== undefined) return inside.replaceAll(sep, '/') || '.';
  throw new GateplanError({
    code: 'outside-repository',
    message: `${userPath} is outside the repository at ${tree.root}.`,
    next: 'Give a path inside it, or name another repository with --repo.',
  });
}

/** Files under those paths that are edited, new or deleted since the tree's commit, or HEAD. Ignored files do not count. */
export async function uncommittedChanges(tree: SourceTree, paths: string[]): Promise<string[]> {
  const repository = repositoryAt(tree.root);
  if (!repository || repository.bare) return [];
  const head = await (tree.commit ? Promise.resolve(tree) : openCommit(repository, 'HEAD')).catch((error) => {
    if (error instanceof GateplanError && error.problems[0]?.code === 'no-commits') return undefined;
    throw error;
  });
  return compareTrees(repository, head, openDisk(tree.root), paths);
}

function openDisk(root: string): SourceTree {
  return createTree(root, undefined, diskFolder(root));
}

async function openCommit(repository: Repository, ref: string): Promise<SourceTree> {
  const store = await openStore(repository, ref);
  const commit = await resolveCommit(repository, store, ref);
  return createTree(repository.root, commit.oid, commitFolder(repository, store, commit.tree));
}

/** Links on the way to the repository are followed on disk. The tree follows the links inside it. */
function pathWithin(root: string, path: string): string | undefined {
  const parent = dirname(path);
  const above = parent === path ? undefined : pathWithin(root, parent);
  if (above !== undefined) return join(above, basename(path));
  if (!existsSync(path)) return undefined;
  const inside = relative(root, realpathSync.native(path));
  return inside.split(sep)[0] === '..' || isAbsolute(inside) ? undefined : inside;
}

function notARepository(message: string, next: string): GateplanError {
  return new GateplanError({ code: 'not-a-repository', message, next });
}
