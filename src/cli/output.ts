import { ExitCode, type Problem } from '../base/problem.js';
import type { FormatOptions } from '../report/format-plan.js';
import type { Host } from '../workspace/options.js';
import type { Terminal } from './terminal.js';

export function wantsColor(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv): boolean {
  if (env.FORCE_COLOR) return !['0', 'false'].includes(env.FORCE_COLOR);
  return !env.NO_COLOR && env.TERM !== 'dumb' && stream.isTTY === true;
}

/** How a plan is to be written to this stream. */
export function viewFor(
  stream: { isTTY?: boolean },
  env: NodeJS.ProcessEnv,
  { full }: { full?: boolean },
): FormatOptions {
  return { color: wantsColor(stream, env), terminal: stream.isTTY, full };
}

export async function printProblems({ stderr, env }: Terminal, problems: Problem[]): Promise<void> {
  const { formatProblems } = await import('../report/text/problems.js');
  stderr.write(formatProblems(problems, { color: wantsColor(stderr, env) }));
}

export async function warningHost(
  { stderr, env }: Terminal,
  write = (text: string): unknown => stderr.write(text),
): Promise<Host> {
  const { formatProblems } = await import('../report/text/problems.js');
  const options = { color: wantsColor(stderr, env), warning: true };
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
