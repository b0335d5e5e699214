import { runGit } from './program.js';
import type { Repository } from './repository.js';

/** Those of the paths that git ignores. A folder's path ends in a slash. */
export async function ignoredAmong(repository: Repository, paths: string[]): Promise<Set<string>> {
  const input = paths.map((path) => `./${path}\0`).join('');
  const result = await runGit(repository.root, ['check-ignore', '--stdin', '-z'], input);
  if (result?.status === 0 || result?.status === 1) {
    const printed = result.stdout.toString().split('\0');
    return new Set(printed.map((path) => path.slice('./'.length)));
  }
  const { isIgnoredByLibrary } = await import('./library.js');
  const ignored = new Set<string>();
  for (const path of paths) if (await isIgnoredByLibrary(repository, path)) ignored.add(path);
  return ignored;
}
