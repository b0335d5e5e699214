import type { Command } from 'commander';
import { failureOf } from '../failure.js';
import { interruptibly } from '../signals.js';
import type { Terminal } from '../terminal.js';

const AFTERWORD = `
It reads its inputs from INPUT_* and the event from GITHUB_*. In a workflow, use the Action: see docs/reference/action.md.

Example, within a workflow's step:
  INPUT_TARGET=prod INPUT_MODE=drift gateplan github`;

export function addGithub(program: Command, terminal: Terminal): void {
  program
    .command('github')
    .description('what the GitHub Action runs: plan on a pull request, apply on merge, report drift')
    .addHelpText('after', AFTERWORD)
    .action(() => run(terminal));
}

async function run(terminal: Terminal): Promise<void> {
  const { runAction } = await import('../../action/main.js');
  const { openProgressDisplay } = await import('../progress-display.js');
  const { tell, write, close } = await openProgressDisplay(terminal);
  terminal.exitCode = await interruptibly(
    terminal,
    (signal) => runAction({ env: terminal.env, stdout: terminal.stdout, signal, tell, failureOf }),
    () => write('Stopping, and freeing the lock. Rerun the job to continue.\n'),
  ).finally(close);
}
