import type { Command } from 'commander';
import { type ApplyFlags, storedOptions, withApplyFlags } from '../flags.js';
import type { Terminal } from '../terminal.js';

const AFTERWORD = `
It needs --allow empty, --allow data-loss for whatever holds data, and --allow credentials for generated passwords.
Objects marked to be kept stay.

Examples:
  gateplan remove --target preview --allow empty
  gateplan remove --name shop -n shop --allow empty    for a target that has left the config`;

export function addRemove(program: Command, terminal: Terminal): void {
  const command = program.command('remove').description('delete all that a target manages, and then its state');
  withApplyFlags(command)
    .addHelpText('after', AFTERWORD)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: ApplyFlags): Promise<void> {
  const options = { ...storedOptions(terminal, flags), allow: flags.allow };
  const { planRemovalIn } = await import('../../commands/remove.js');
  const { planAndApply } = await import('../run-apply.js');
  const { removeCommand } = await import('../command-line.js');
  await planAndApply(terminal, (workspace) => planRemovalIn(workspace, options), flags, removeCommand(flags));
}
