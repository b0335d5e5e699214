import { type Command, Option } from 'commander';
import { duration, formatFlag, type PlanFlags, withCommonFlags, withPlanFlags, withSourceFlags } from '../flags.js';

export interface ApplyFlags extends PlanFlags {
  yes?: boolean;
  resume?: boolean;
  step?: boolean;
  wait: boolean;
  timeout?: number;
  lockTimeout?: number;
  format: 'text' | 'json';
}

const EXAMPLES = `
Examples:
  gateplan apply plan.json                 carry out a saved plan, or resume it; asks nothing
  gateplan apply -f deploy --name shop     plan, show, ask, and carry out
  gateplan apply --target prod --resume    finish the plan that the cluster's journal holds`;

export function addApply(program: Command): void {
  const command = program
    .command('apply')
    .description('carry out a plan, step by step, each behind its gate')
    .argument('[plan.json]', 'a file saved by "plan --out"; without it, plans first')
    .option('-y, --yes', 'do not ask before applying')
    .addOption(new Option('--resume', 'finish an apply that was cut short').conflicts(['allow', 'refresh']))
    .option('--step', 'ask before each stage')
    .option('--no-wait', 'skip readiness, but no gate that protects data or that a later write needs')
    .option('--timeout <duration>', 'how long each gate may take (default: 10m)', duration)
    .option('--lock-timeout <duration>', 'how long to wait for another apply to end (default: 0)', duration)
    .addOption(formatFlag('text', 'json'));
  withCommonFlags(withSourceFlags(withPlanFlags(command)))
    .addHelpText('after', EXAMPLES)
    .action(async (file: string | undefined, flags: ApplyFlags) =>
      (await import('../run-apply.js')).runApply(file, flags),
    );
}
