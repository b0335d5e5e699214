import type { Command } from 'commander';
import {
  duration,
  formatFlag,
  type ResultFormat,
  type SourceFlags,
  storedOptions,
  withCommonFlags,
  withSourceFlags,
} from '../flags.js';
import { wantsColor, warningHost } from '../output.js';
import type { Terminal } from '../terminal.js';

interface StatusFlags extends SourceFlags {
  wait?: boolean;
  timeout?: number;
  format: ResultFormat;
}

const AFTERWORD = `
It exits with 5 if anything is missing, differs from git, or has a closed gate.

Examples:
  gateplan status -f deploy --name shop -n shop
  gateplan status --name shop                           with no checkout: is what was applied healthy?
  gateplan status --target prod --wait --timeout 15m    a pipeline's gate beside Argo CD or Flux`;

export function addStatus(program: Command, terminal: Terminal): void {
  const command = program
    .command('status')
    .description('is what git describes healthy now, and if not, why? writes nothing')
    .option('--wait', 'go on looking until all is healthy')
    .option('--timeout <duration>', 'how long --wait may take (default: 10m)', duration)
    .addOption(formatFlag('text', 'json'));
  withCommonFlags(withSourceFlags(command))
    .addHelpText('after', AFTERWORD)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: StatusFlags): Promise<void> {
  const options = storedOptions(terminal, flags);
  const { status } = await import('../../commands/status.js');
  const { formatStatus } = await import('../../report/text/status.js');
  const { inertJson } = await import('../../plan/plan-file.js');
  const result = await status({
    ...options,
    waitSeconds: flags.wait ? (flags.timeout ?? 600) : 0,
    host: await warningHost(terminal),
  });
  terminal.stdout.write(
    flags.format === 'json'
      ? `${inertJson(result, 2)}\n`
      : formatStatus(result, { color: wantsColor(terminal.stdout, terminal.env) }),
  );
  terminal.exitCode = result.exitCode;
}
