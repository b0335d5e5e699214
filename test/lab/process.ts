import { type ChildProcess, spawn } from 'node:child_process';
import { eventually } from './eventually.js';

export interface Result {
  /** Null when a signal ended the process. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  /** What it has printed so far, on both streams. */
  output(): string;
  /** Resolves once the output matches; rejects if the process ends first. */
  waitFor(pattern: RegExp): Promise<RegExpMatchArray>;
  finished: Promise<Result>;
}

export interface ProcessOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Sent to stdin, which is then closed. Null leaves it open, for `child.stdin.write`. */
  input?: string | Buffer | null;
}

export function startProcess(program: string, args: string[], { cwd, env, input }: ProcessOptions = {}): Running {
  const child = spawn(program, args, { cwd, env });
  const text = { stdout: '', stderr: '', both: '' };
  let ended = false;
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk: string) => {
      text[stream] += chunk;
      text.both += chunk;
    });
  }
  // A program may exit without reading its input.
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);

  const finished = new Promise<Result>((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => {
      ended = true;
      resolve({ code, signal, stdout: text.stdout, stderr: text.stderr });
    });
  });
  async function waitFor(pattern: RegExp): Promise<RegExpMatchArray> {
    await eventually(() => ended || text.both.match(pattern), { timeoutMs: 120_000, intervalMs: 10 }).catch(() => {});
    const match = text.both.match(pattern);
    if (match) return match;
    throw new Error(`The process ${ended ? 'ended' : 'went on'} without printing ${pattern}:\n${text.both}`);
  }
  return { child, output: () => text.both, waitFor, finished };
}

/** The stdout of a program that has to succeed. */
export async function outputOf(program: string, args: string[], options?: ProcessOptions): Promise<string> {
  const { code, signal, stdout, stderr } = await startProcess(program, args, options).finished;
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code ?? signal}:\n${stderr}${stdout}`);
  return stdout;
}
