import { type Failure, renderFailure } from './failure.js';
import { run } from './programs.js';

type Blame = Pick<Failure, 'program' | 'file' | 'next'> & { values(): Iterable<string> };

/** Runs kustomize or flux in a sandbox. With no PATH it can start no git, and with no flag for them, no plugin. */
export async function runConfined(dir: string, path: string, args: string[], blame: Blame): Promise<string> {
  const outcome = await run(path, args, dir, { HOME: dir, PATH: '' });
  if ('output' in outcome) return outcome.output.toString();
  throw renderFailure({ ...blame, stderr: outcome.failure, scratch: dir, values: blame.values() });
}
