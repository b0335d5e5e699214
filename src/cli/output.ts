import type { Host } from '../commands/options.js';
import { ExitCode, type Problem } from '../kube/problem.js';

export function wantsColor(stream: { isTTY?: boolean }, env = process.env): boolean {
  if (env.FORCE_COLOR) return !['0', 'false'].includes(env.FORCE_COLOR);
  return !env.NO_COLOR && env.TERM !== 'dumb' && stream.isTTY === true;
}

export async function printProblems(problems: Problem[]): Promise<void> {
  const { formatProblems } = await import('../report/text/problems.js');
  process.stderr.write(formatProblems(problems, { color: wantsColor(process.stderr) }));
}

export async function warningHost(write = (text: string): unknown => process.stderr.write(text)): Promise<Host> {
  const { formatProblems } = await import('../report/text/problems.js');
  const options = { color: wantsColor(process.stderr), warning: true };
  return { warn: (problem) => void write(`${formatProblems([problem], options)}\n`) };
}

let outputLost = false;

/** A reader that goes away, as `head` does, must not stop an apply halfway. */
export function ignoreClosedPipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE' || outputLost) return;
    outputLost = true;
    process.stderr.write(`Error: the output could not be written (${code}).\n`);
  });
}

/** Ends the process, whatever still listens, once the pipes have taken all the output. */
export async function exit(): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
  await new Promise(setImmediate);
  return process.exit(process.exitCode || (outputLost ? ExitCode.error : ExitCode.ok));
}
