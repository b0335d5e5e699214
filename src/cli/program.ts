import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addApply } from './commands/apply.js';
import { addCompletion } from './commands/completion.js';
import { addExplain } from './commands/explain.js';
import { addGithub } from './commands/github.js';
import { addHistory } from './commands/history.js';
import { addInit } from './commands/init.js';
import { addPlan } from './commands/plan.js';
import { addRbac } from './commands/rbac.js';
import { addRemove } from './commands/remove.js';
import { addRollback } from './commands/rollback.js';
import { addShow } from './commands/show.js';
import { addSnapshot } from './commands/snapshot.js';
import { addStatus } from './commands/status.js';
import { addTargets } from './commands/targets.js';
import { addUnlock } from './commands/unlock.js';
import { addVerify } from './commands/verify.js';
import type { Terminal } from './terminal.js';

const AFTERWORD = `
Example:
  gateplan plan -f deploy --name shop --out plan.json
  gateplan apply plan.json

Exit codes:
  0 fine   1 error   2 changes (with --detailed-exitcode)   3 plan blocked
  4 plan stale or altered   5 a step or gate failed   6 locked, or lock lost`;

/** Each command imports its work only when it runs, so that --help stays quick. */
export function createProgram(terminal: Terminal = process): Command {
  const program = new Command('gateplan')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(text),
    })
    .showHelpAfterError('Add --help to see the options, with an example.')
    .addHelpText('after', AFTERWORD);
  for (const add of [
    addPlan,
    addShow,
    addApply,
    addVerify,
    addExplain,
    addStatus,
    addHistory,
    addRollback,
    addSnapshot,
    addRemove,
    addUnlock,
    addTargets,
    addRbac,
    addInit,
    addGithub,
    addCompletion,
  ])
    add(program, terminal);
  return program;
}
