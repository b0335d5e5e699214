import type { Command } from 'commander';
import { type SourceFlags, storedOptions, withCommonFlags, withSourceFlags } from '../flags.js';
import { warningHost } from '../output.js';

const AFTERWORD = `
The lock of an apply that was killed expires by itself. An apply that still runs stops when it loses its lock.

Example:
  gateplan unlock --target prod`;

export function addUnlock(program: Command): void {
  const command = program.command('unlock').description("free a target's lock now; stopped workloads stay held");
  withCommonFlags(withSourceFlags(command)).addHelpText('after', AFTERWORD).action(run);
}

async function run(flags: SourceFlags): Promise<void> {
  const options = storedOptions(flags);
  const { unlock } = await import('../../commands/unlock.js');
  const { formatUnlocked } = await import('../../report/text/unlocked.js');
  process.stdout.write(formatUnlocked(await unlock({ ...options, host: await warningHost() })));
}
