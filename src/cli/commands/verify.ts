import type { Command } from 'commander';
import { type CommonFlags, commonOptions, formatFlag, withCommonFlags } from '../flags.js';
import { wantsColor, warningHost } from '../output.js';

export function addVerify(program: Command): void {
  const command = program
    .command('verify')
    .description('check that a saved plan is sound, true to its commit and still applicable; writes nothing')
    .argument('<plan.json>', 'a file saved by "plan --out"')
    .addOption(formatFlag('text', 'json'));
  withCommonFlags(command).addHelpText('after', '\nExample:\n  gateplan verify plan.json').action(run);
}

async function run(file: string, flags: CommonFlags & { format: 'text' | 'json' }): Promise<void> {
  const plan = await (await import('../plan-files.js')).readPlan(file);
  const { verify } = await import('../../commands/verify.js');
  const { inertJson } = await import('../../plan/plan-file.js');
  const { formatVerification } = await import('../../report/text/verification.js');
  const result = await verify(plan, { ...commonOptions(flags), host: await warningHost() });
  const color = wantsColor(process.stdout);
  process.stdout.write(flags.format === 'json' ? `${inertJson(result, 2)}\n` : formatVerification(result, { color }));
  process.exitCode = result.exitCode;
}
