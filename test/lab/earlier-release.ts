// Builds an earlier release of gateplan from this repository's history, with today's dependencies.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './process.js';

const ROOT = join(import.meta.dirname, '../..');

/** The first release, which has version 1 of every format. */
export const RELEASE_1 = '40fb078';
/** 0.2.0, the first with moves and rolls. Its plans are of version 2. */
export const RELEASE_2 = '7d706d3';

/** False in a shallow clone. */
export function isInHistory(commit: string): boolean {
  return spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status === 0;
}

/** Returns the path of its command. */
export async function buildRelease(commit: string, dir: string): Promise<string> {
  mkdirSync(dir, { recursive: true });
  const archive = join(dir, 'source.tar');
  const paths = ['package.json', 'tsconfig.json', 'schemas', 'scripts', 'src'];
  execFileSync('git', ['archive', '--output', archive, commit, ...paths], { cwd: ROOT });
  await outputOf('tar', ['-xf', archive], { cwd: dir });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  await outputOf(process.execPath, ['scripts/build.mjs'], { cwd: dir });
  return join(dir, 'dist/gateplan.js');
}
