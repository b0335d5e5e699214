import type { Command } from 'commander';
import { type CommonFlags, commonOptions, formatFlag, type ResultFormat, withCommonFlags } from '../flags.js';
import { wantsColor, warningHost } from '../output.js';
import type { Terminal } from '../terminal.js';

export function addVerify(program: Command, terminal: Terminal): void {
  const command = program
    .command('verify')
    .description('check that a saved plan is sound, true to its commit and still applicable; writes nothing')
    .argument('<plan.json>', 'a file saved by "plan --out"')
    .addOption(formatFlag('text', 'json'));
  withCommonFlags(command)
    .addHelpText('after', '\nExample:\n  gateplan verify plan.json')
    .action((file, flags) => run(terminal, file, flags));
}

async function run(terminal: Terminal, file: string, flags: CommonFlags & { format: ResultFormat }): Promise<void> {
  const plan = await (await import('../plan-files.js')).readPlan(terminal, file);
  const { verify } = await import('../../commands/verify.js');
  const { inertJson } = await import('../../plan/plan-file.js');
  const { formatVerification } = await import('../../report/text/verification.js');
  const result = await verify(plan, { ...commonOptions(terminal, flags), host: await warningHost(terminal) });
  const color = wantsColor(terminal.stdout, terminal.env);
  terminal.stdout.write(flags.format === 'json' ? `${inertJson(result, 2)}\n` : formatVerification(result, { color }));
  terminal.exitCode = result.exitCode;
}
