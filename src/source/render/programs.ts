// Finds and runs the makers' own programs.

import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import pLimit from 'p-limit';
import { GateplanError } from '../../base/problem.js';
import { LIMITS } from '../limits.js';

const WHERE_TO_GET = {
  kustomize: ['https://kubectl.docs.kubernetes.io/installation/kustomize/', 'kustomize'],
  helm: ['https://helm.sh/docs/intro/install/', 'kubernetes-helm'],
  flux: ['https://fluxcd.io/flux/installation/', 'flux'],
  sops: ['https://github.com/getsops/sops/releases', 'go-sops'],
};

export type ProgramResult = { output: Buffer; stderr: string } | { failure: string };

/** A repository may have hundreds of applications, and each program takes its own memory. */
const inTurn = pLimit(4 * availableParallelism());

/** A relative entry of PATH would find a program in the repository, so it does not count. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, file)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function requireProgram(name: keyof typeof WHERE_TO_GET, env: NodeJS.ProcessEnv, file: string): string {
  const program = findProgram(name, env);
  if (program) return program;
  const [address, condaName] = WHERE_TO_GET[name];
  throw new GateplanError({
    code: 'program-missing',
    message: `Reading this needs ${name}, which is not on PATH.`,
    next: `Install it: see ${address}, or take conda-forge's ${condaName}.`,
    origin: { file },
  });
}

/** Output counts only if the program ended well: half a render would read as a list of deletions. */
export function run(program: string, args: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<ProgramResult> {
  const limits = { maxBuffer: LIMITS.renderedBytes, timeout: LIMITS.renderSeconds * 1000 };
  return inTurn(
    () =>
      new Promise((resolve) => {
        const options = { ...limits, cwd, env, encoding: 'buffer', killSignal: 'SIGKILL' } as const;
        execFile(program, args, options, (error, output, stderr) => {
          if (!error) resolve({ output, stderr: stderr.toString() });
          else if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
            resolve({ failure: `it printed more than the limit of ${LIMITS.renderedBytes / 2 ** 20} MiB` });
          else if (error.killed) resolve({ failure: `it ran past the limit of ${LIMITS.renderSeconds} seconds` });
          else resolve({ failure: stderr.toString().trim() || `it ended with ${error.signal ?? error.code}` });
        }).stdin?.end();
      }),
  );
}
