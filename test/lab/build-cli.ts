import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { LabDescriptor } from './descriptor.js';
import { startProcess } from './process.js';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Builds gateplan under `dir`, laid out as its package is. A failure is kept for the tests that run the command. */
export async function buildCli(dir: string): Promise<LabDescriptor['cli']> {
  const home = join(dir, 'package');
  mkdirSync(home, { recursive: true });
  for (const name of ['package.json', 'docs']) cpSync(join(root, name), join(home, name), { recursive: true });
  const args = [join(root, 'scripts/build.mjs'), '--outdir', join(home, 'dist')];
  const { code, stderr } = await startProcess(process.execPath, args).finished;
  return code === 0 ? { path: join(home, 'dist/gateplan.js') } : { error: stderr };
}
