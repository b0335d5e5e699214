import { canUseProgram, runGit } from './program.js';
import type { Repository } from './repository.js';

/** Picks the paths that git ignores. A folder's path ends in a slash. */
export type IgnoreFilter = (paths: string[]) => Promise<string[]>;

/** Uses the git program where it works, since isomorphic-git does not read the user's global ignore list. */
export async function ignoreFilterOf(repository: Repository): Promise<IgnoreFilter> {
  if (!(await canUseProgram(repository.root))) return (await import('./library.js')).libraryIgnoreFilter(repository);
  return async (paths) => {
    const input = paths.map((path) => `./${path}\0`).join('');
    // Without --no-index, git refuses a path inside a submodule.
    const result = await runGit(repository.root, ['check-ignore', '--no-index', '--stdin', '-z'], input);
    return (result?.stdout.toString().split('\0') ?? []).map((path) => path.slice('./'.length));
  };
}
