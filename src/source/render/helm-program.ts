import { dirname, join } from 'node:path';
import { findProgram, type ProgramResult, requireProgram, run } from './programs.js';
import type { Sandbox } from './sandbox.js';

export type Helm = (args: string[], env?: NodeJS.ProcessEnv) => Promise<ProgramResult>;

/** Helm with no plugin and no cluster. `file`: what needs it. */
export function helmIn(sandbox: Sandbox, file: string): Helm {
  const { env } = sandbox.reading;
  const program = requireProgram('helm', env, file);
  return (args, more) => {
    const dir = sandbox.onDisk();
    const nowhere = join(dir, 'nowhere');
    const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('HELM_KUBE')));
    const confined = { HELM_PLUGINS: nowhere, KUBECONFIG: nowhere, HELM_DEBUG: 'false' };
    return run(program, args, dir, { ...inherited, ...confined, ...more });
  };
}

export async function helmVersion(env: NodeJS.ProcessEnv): Promise<string> {
  const program = findProgram('helm', env);
  const outcome = program && (await run(program, ['version'], dirname(program), env));
  return outcome && 'output' in outcome ? String(outcome.output) : '';
}
