import type { Command } from 'commander';
import {
  formatFlag,
  type ResultFormat,
  type SourceFlags,
  storedOptions,
  withCommonFlags,
  withSourceFlags,
} from '../flags.js';
import type { Terminal } from '../terminal.js';

const EXAMPLES = `
Examples:
  gateplan history --target prod
  gateplan history --name shop -n shop --format json`;

export function addHistory(program: Command, terminal: Terminal): void {
  const command = program
    .command('history')
    .description("list a target's last 50 applies; writes nothing")
    .addOption(formatFlag('text', 'json'));
  withCommonFlags(withSourceFlags(command))
    .addHelpText('after', EXAMPLES)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: SourceFlags & { format: ResultFormat }): Promise<void> {
  const options = storedOptions(terminal, flags);
  const histories = await (await import('../../commands/history.js')).history(options);
  const { inertJson } = await import('../../plan/plan-file.js');
  const { formatHistory } = await import('../../report/text/history.js');
  terminal.stdout.write(flags.format === 'json' ? `${inertJson(histories, 2)}\n` : formatHistory(histories));
}
