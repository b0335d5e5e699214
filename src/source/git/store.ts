import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { GateplanError } from '../../base/problem.js';
import type { GitStore } from './git-store.js';
import { canUseProgram, programStore } from './program.js';
import { type Repository, readLine } from './repository.js';

// isomorphic-git loads and checksums a whole pack to read one object: at 300 MB a plan takes five times as long.
const LARGE_PACK_BYTES = 64 * 1024 * 1024;
// Revisions that isomorphic-git cannot resolve: `main@{1}`, `v1^{commit}`, `:/message` and the output of `git describe`.
const PROGRAM_REVISION = /[{:]|-g[\da-f]{4,}([~^]|$)/;

/** Chooses the back end for all reads: isomorphic-git, unless it cannot read this repository or revision. */
export async function openStore(repository: Repository, revision: string): Promise<GitStore> {
  const config = readLine(join(repository.commonDir, 'config')) ?? '';
  const format = foreignFormat(repository, config);
  const isPartial = /^\s*(promisor\s*=\s*true|partialclone\s*=)/im.test(config);
  const wantsProgram = format || isPartial || PROGRAM_REVISION.test(revision) || hasLargePack(repository);
  if (wantsProgram && (await canUseProgram(repository.root))) return programStore(repository);
  if (!format) return (await import('./library.js')).libraryStore(repository);
  throw new GateplanError({
    code: 'git-needed',
    message: `The repository at ${repository.root} uses ${format}, which only the git program can read.`,
    next: 'Install git and check that `git log` works there, or use --worktree.',
  });
}

function foreignFormat({ commonDir }: Repository, config: string): string | undefined {
  if (/^\s*objectformat\s*=\s*sha256/im.test(config)) return 'SHA-256';
  if (/^\s*refstorage\s*=\s*reftable/im.test(config)) return 'reftable';
  if (readLine(join(commonDir, 'objects/info/alternates'))) return 'objects borrowed from another repository';
  return undefined;
}

function hasLargePack({ commonDir }: Repository): boolean {
  const folder = join(commonDir, 'objects/pack');
  // A `git gc` in the background may delete a pack at any moment.
  const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return existsSync(folder) && readdirSync(folder).some((name) => sizeOf(name) > LARGE_PACK_BYTES);
}
