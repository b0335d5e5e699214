import type { Command } from 'commander';
import type { PlanFormat } from '../../report/format-plan.js';
import { formatFlag, fullFlag } from '../flags.js';
import { viewFor } from '../output.js';
import type { Terminal } from '../terminal.js';

export function addShow(program: Command, terminal: Terminal): void {
  program
    .command('show')
    .description('print a saved plan; needs no cluster')
    .argument('<plan.json>', 'a file saved by "plan --out"')
    .addOption(formatFlag('text', 'json', 'markdown', 'html'))
    .addOption(fullFlag())
    .addHelpText('after', '\nExample:\n  gateplan show plan.json --format html > plan.html')
    .action((file, flags) => run(terminal, file, flags));
}

async function run(
  terminal: Terminal,
  file: string,
  { format, full }: { format: PlanFormat; full?: boolean },
): Promise<void> {
  const { readPlan } = await import('../plan-files.js');
  const { formatPlan } = await import('../../report/format-plan.js');
  terminal.stdout.write(
    formatPlan(await readPlan(terminal, file), { format, ...viewFor(terminal.stdout, terminal.env, { full }) }),
  );
}
