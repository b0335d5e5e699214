import { accessSync, constants, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { withFileLock } from './file-lock.js';
import { outputOf } from './process.js';

export function cacheDir(env: NodeJS.ProcessEnv = process.env): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'gateplan-lab');
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Every program of that name on PATH, in order. */
export function onPath(program: string, env: NodeJS.ProcessEnv = process.env): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).filter(isExecutable);
}

export function condaArguments(prefix: string, specs: string[]): string[] {
  return ['create', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...specs];
}

/**
 * The folder in the lab's cache that holds these conda-forge packages, installed on first use:
 * `join(await condaPrefix('postgresql-17', ['postgresql=17']), 'bin/initdb')`. Put the version in the name.
 */
export async function condaPrefix(
  name: string,
  specs: string[],
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  const prefix = join(cacheDir(env), name);
  mkdirSync(cacheDir(env), { recursive: true });
  await withFileLock(`${prefix}.lock`, async () => {
    if (!holdsPackages(prefix, specs)) await install(prefix, specs, env);
  });
  return prefix;
}

function holdsPackages(prefix: string, specs: string[]): boolean {
  const records = join(prefix, 'conda-meta');
  if (!existsSync(records)) return false;
  const installed = readdirSync(records).map((file) => file.replace(/-[^-]+-[^-]+\.json$/, ''));
  return specs.every((spec) => installed.includes(spec.replace(/[=<> ].*/, '')));
}

async function install(prefix: string, specs: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const [installer] = ['micromamba', 'mamba', 'conda'].flatMap((program) => onPath(program, env));
  if (!installer) throw new Error(`${specs.join(', ')}: none of micromamba, mamba and conda is on PATH`);
  process.stderr.write(`lab: installing ${specs.join(', ')} into ${prefix}\n`);
  // Packages have their prefix written into them, so they cannot be staged elsewhere and moved in.
  rmSync(prefix, { recursive: true, force: true });
  try {
    await outputOf(installer, condaArguments(prefix, specs), { env });
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    throw error;
  }
}
