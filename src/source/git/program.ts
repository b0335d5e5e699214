import { spawn } from 'node:child_process';
import { GateplanError } from '../../base/problem.js';
import type { GitObject, GitStore } from './git-store.js';
import type { Repository } from './repository.js';

interface GitResult {
  status: number | null;
  stdout: Buffer;
  stderr: string;
}

// Git sets these variables for its hooks, and they would point git at another repository than the one we found.
const LOCATION_VARIABLES = /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY)$/;

/** Resolves to undefined if git is not installed. */
export function runGit(
  cwd: string,
  args: string[],
  input = '',
  more: NodeJS.ProcessEnv = {},
): Promise<GitResult | undefined> {
  const inherited = Object.entries({ ...process.env, ...more }).filter(([name]) => !LOCATION_VARIABLES.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', GIT_NO_REPLACE_OBJECTS: '1', LC_ALL: 'C' };
  return new Promise((resolve) => {
    const child = spawn('git', args, { cwd, env });
    const stdout: Buffer[] = [];
    let stderr = '';
    child.stdout.on('data', (chunk) => stdout.push(chunk));
    child.stderr.on('data', (chunk) => {
      stderr += chunk;
    });
    child.on('error', () => resolve(undefined));
    child.on('close', (status) => resolve({ status, stdout: Buffer.concat(stdout), stderr }));
    // If git stops reading early, its exit status says why.
    child.stdin.on('error', () => {}).end(input);
  });
}

/** False without git, and where git declines the repository, as it does one that another user owns. */
export async function canUseProgram(root: string): Promise<boolean> {
  return (await runGit(root, ['rev-parse', '--git-dir']))?.status === 0;
}

/** Reads through the git program. Reads that are asked for together share a process, and none is left running. */
export function programStore({ root }: Repository): GitStore {
  let batch: { oids: Set<string>; objects: Promise<Map<string, GitObject>> } | undefined;

  async function readSoon(oids: Set<string>): Promise<Map<string, GitObject>> {
    await new Promise(setImmediate);
    batch = undefined;
    const result = await runGit(root, ['cat-file', '--batch'], `${[...oids].join('\n')}\n`);
    if (result && result.status !== 0) throw gitFailed(root, result);
    return result ? splitBatch(result.stdout) : new Map();
  }

  return {
    async lookUp(name) {
      if (name.startsWith('-')) return undefined;
      const result = await runGit(root, ['rev-parse', '--verify', '--quiet', name]);
      if (result?.status === 128 && result.stderr) throw gitFailed(root, result);
      return result?.status === 0 ? result.stdout.toString().match(/^[\da-f]+$/m)?.[0] : undefined;
    },
    async read(oid) {
      if (!batch) {
        const oids = new Set<string>();
        batch = { oids, objects: readSoon(oids) };
      }
      batch.oids.add(oid);
      return (await batch.objects).get(oid);
    },
  };
}

/** Each object is a line `OID TYPE SIZE` and its content, or a line `OID missing`. */
function splitBatch(output: Buffer): Map<string, GitObject> {
  const objects = new Map<string, GitObject>();
  for (let start = 0, end = output.indexOf('\n'); end >= 0; end = output.indexOf('\n', start)) {
    const [oid = '', type = '', size] = output.toString('latin1', start, end).split(' ');
    start = end + 1;
    if (size === undefined) continue;
    objects.set(oid, { type, content: output.subarray(start, start + Number(size)) });
    start += Number(size) + 1;
  }
  return objects;
}

/** Git's own reason for a failure, without any login that a URL in it has. */
export function causeOf({ status, stderr }: GitResult): string {
  const [, cause = `exit status ${status}`] = /^fatal: (.*)/m.exec(stderr) ?? /^error: (.*)/m.exec(stderr) ?? [];
  return cause.replace(/\/\/[^/@\s]*@/g, '//');
}

function gitFailed(root: string, result: GitResult): GateplanError {
  return new GateplanError({
    code: 'git-failed',
    message: `git cannot read the repository at ${root}: ${causeOf(result)}`,
    next: 'Run `git fsck` there. A partial clone must be able to reach its remote.',
  });
}
