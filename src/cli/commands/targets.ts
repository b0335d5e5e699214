import type { Command } from 'commander';
import { formatFlag, type ResultFormat, type SourceFlags, sourceOptions, text, withSourceFlags } from '../flags.js';
import type { Terminal } from '../terminal.js';

const EXAMPLES = `
Examples:
  gateplan targets
  gateplan targets --changed-since origin/main --format json    for a CI matrix`;

export function addTargets(program: Command, terminal: Terminal): void {
  const command = program
    .command('targets')
    .description("list the config's targets, in the order in which they are applied; needs no cluster")
    .option('--changed-since <rev>', 'only those whose objects or settings differ from that commit', text)
    .addOption(formatFlag('text', 'json'))
    .option(
      '--repo <dir|url>',
      'the git repository (default: the current folder); a URL may use $GATEPLAN_GIT_TOKEN',
      text,
    );
  withSourceFlags(command)
    .addHelpText('after', EXAMPLES)
    .action((flags) => run(terminal, flags));
}

async function run(
  terminal: Terminal,
  flags: SourceFlags & { changedSince?: string; format: ResultFormat },
): Promise<void> {
  const { listTargets } = await import('../../commands/list-targets.js');
  const targets = await listTargets({ ...sourceOptions(terminal, flags), changedSince: flags.changedSince });
  const lines = flags.format === 'json' ? [JSON.stringify(targets)] : targets.map(({ name }) => name);
  terminal.stdout.write(lines.map((line) => `${line}\n`).join(''));
}
