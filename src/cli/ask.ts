import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** Some CI systems leave the input open and never write to it. */
const PIPE_PATIENCE_MS = 10_000;

/** One reader for all questions, since a pipe may bring every answer at once. */
let answers: AsyncIterator<string> | undefined;

/** Anything but yes is no. Undefined if nobody answers. */
export async function ask(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
  if (signal?.aborted) return undefined;
  process.stderr.write(`${question} [y/N] `);
  // The terminal keeps editing the line itself, so Ctrl-C stays a signal.
  answers ??= createInterface({ input: process.stdin, terminal: false })[Symbol.asyncIterator]();
  const patience = process.stdin.isTTY ? 2 ** 31 - 1 : PIPE_PATIENCE_MS;
  const silence = sleep(patience, undefined, { signal, ref: false }).catch(() => undefined);
  const answer: string | undefined = (await Promise.race([answers.next(), silence]))?.value;
  if (!process.stdin.isTTY || answer === undefined) process.stderr.write('\n');
  return answer === undefined ? undefined : /^y(es)?$/i.test(answer.trim());
}
