import type { Command } from 'commander';
import { ExitCode } from '../../base/problem.js';
import { hasWork, isBlocked } from '../../plan/model.js';
import type { PlanFormat } from '../../report/format-plan.js';
import {
  formatFlag,
  onlyFlag,
  type PlanFlags,
  planOptions,
  text,
  withCommonFlags,
  withPlanFlags,
  withSourceFlags,
} from '../flags.js';
import { viewFor, warningHost } from '../output.js';
import type { Terminal } from '../terminal.js';

interface PlanCommandFlags extends PlanFlags {
  out?: string;
  base?: string;
  format: PlanFormat;
  detailedExitcode?: boolean;
}

const EXAMPLES = `
Examples:
  gateplan plan -f deploy --name shop -n shop
  gateplan plan --target prod --out plan.json
  gateplan plan --allow data-loss:PersistentVolumeClaim/scratch`;

export function addPlan(program: Command, terminal: Terminal): void {
  const command = program
    .command('plan')
    .description('compare git with the cluster, and show what an apply would do; writes nothing')
    .option('-o, --out <file>', 'also save the plan, for apply, show and verify', text)
    .option('--base <rev>', 'compare with this commit, and not with a cluster', text)
    .addOption(onlyFlag())
    .addOption(formatFlag('text', 'json', 'markdown', 'html'))
    .option('--detailed-exitcode', 'exit with 2 if there is anything to do');
  withCommonFlags(withSourceFlags(withPlanFlags(command)))
    .addHelpText('after', EXAMPLES)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: PlanCommandFlags): Promise<void> {
  const options = planOptions(terminal, flags);
  const { plan: makePlan } = await import('../../commands/plan.js');
  const { formatPlan } = await import('../../report/format-plan.js');
  const plan = await makePlan({ ...options, base: flags.base, host: await warningHost(terminal) });
  if (flags.out) await (await import('../plan-files.js')).writePlan(terminal, flags.out, plan);
  terminal.stdout.write(formatPlan(plan, { format: flags.format, ...viewFor(terminal.stdout, terminal.env, flags) }));

  if (isBlocked(plan)) terminal.exitCode = ExitCode.blocked;
  else if (flags.detailedExitcode && hasWork(plan)) terminal.exitCode = ExitCode.changes;
  if (isBlocked(plan) && flags.format === 'json') terminal.stderr.write('The plan is blocked: see its "findings".\n');
  if (flags.out && !flags.base && hasWork(plan) && !isBlocked(plan)) {
    const { applyCommand } = await import('../command-line.js');
    terminal.stderr.write(`\nSaved. To carry out exactly this plan:\n  ${applyCommand(flags.out, flags)}\n`);
  }
}
