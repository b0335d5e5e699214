import type { Command } from 'commander';
import { type ApplyFlags, storedOptions, withApplyFlags } from '../flags.js';

const AFTERWORD = `
It needs --allow empty, and --allow data-loss for whatever holds data. Objects marked to be kept stay.

Examples:
  gateplan remove --target preview --allow empty
  gateplan remove --name shop -n shop --allow empty    for a target that has left the config`;

export function addRemove(program: Command): void {
  const command = program.command('remove').description('delete all that a target manages, and then its state');
  withApplyFlags(command).addHelpText('after', AFTERWORD).action(run);
}

async function run(flags: ApplyFlags): Promise<void> {
  const options = { ...storedOptions(flags), allow: flags.allow };
  const { planRemoval } = await import('../../commands/remove.js');
  const { planAndApply } = await import('../run-apply.js');
  const { removeCommand } = await import('../command-line.js');
  await planAndApply(() => planRemoval(options), flags, removeCommand(flags));
}
