import type { Command } from 'commander';
import type { InitOptions } from '../../commands/init.js';
import { indented, printable } from '../../report/printable.js';
import { UNCHOSEN_ACTION } from '../../setup/workflow.js';
import { commonOptions, text } from '../flags.js';
import type { Terminal } from '../terminal.js';

const AFTERWORD = `
It overwrites nothing.

Example:
  gateplan init -f deploy --name shop -n shop`;

export function addInit(program: Command, terminal: Terminal): void {
  program
    .command('init')
    .description('write a gateplan.yaml and a GitHub workflow for this repository')
    .option('-f, --file <path...>', 'where the manifests are (default: look for them)')
    .option('--name <name>', "the target's name (default: the folder's)", text)
    .option('-n, --namespace <namespace>', 'for objects that name none, and for the state (default: default)', text)
    .option('--context <name>', 'the kubeconfig context of its cluster', text)
    .option(
      '--action <uses>',
      "gateplan's repository and ref, for the workflow (default: a placeholder to fill in)",
      text,
    )
    .option('--deploy-branch <name>', 'for Flux: the branch that it is to follow, and that apply moves', text)
    .option('--repo <dir>', 'the git repository (default: the current folder)', text)
    .addHelpText('after', AFTERWORD)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, { file, ...flags }: InitOptions & { file?: string[] }): Promise<void> {
  const { init } = await import('../../commands/init.js');
  const { written, kept, targets, guesses, leftOut, renderCommands } = await init({
    ...flags,
    ...commonOptions(terminal, flags),
    files: file,
  });
  const section = (title: string, items: string[]): string[] =>
    items.length > 0 ? ['', title, ...indented(items.map(printable))] : [];
  const lines = [
    ...written.map((path) => `Wrote ${path}${path.endsWith('.yaml') ? `, for ${targets.join(', ')}` : ''}.`),
    ...kept.map((path) => `Left ${path} as it is.`),
    ...section('Guessed:', guesses),
    ...section('Left out:', leftOut),
    ...section(
      'gateplan plans what another tool renders. Keep rendered/ out of git, and before each plan or apply run:',
      renderCommands,
    ),
    '',
    'Next:',
    "  1. Check each target's namespace and context in gateplan.yaml, and commit.",
    `  2. See what it would do: gateplan plan${renderCommands.length > 0 ? ' --worktree' : ''}`,
    '  3. For the workflow, make two identities with "gateplan rbac", and store their kubeconfigs as the',
    '     secrets GATEPLAN_PLANNER_KUBECONFIG and GATEPLAN_APPLIER_KUBECONFIG.',
    ...(flags.action === undefined && written.some((path) => path.startsWith('.github/'))
      ? [
          `  4. In the workflow, replace ${UNCHOSEN_ACTION} in both "uses" lines with a copy of gateplan`,
          '     that you trust: it gets those secrets. Until then, the workflow does not run.',
        ]
      : []),
  ];
  terminal.stdout.write(`${lines.join('\n')}\n`);
}
