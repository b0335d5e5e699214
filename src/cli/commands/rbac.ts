import { type Command, Option } from 'commander';
import { usageError } from '../failure.js';
import { type SourceFlags, sourceOptions, withCommonFlags, withSourceFlags } from '../flags.js';
import type { Terminal } from '../terminal.js';

const PARTS = {
  guard: 'Lets the planner make dry runs only. Install it first: it takes a moment to come into force.',
  planner: 'For pull requests. It has write verbs, for dry runs, so never grant it without the guard.',
  applier: 'For merges.',
};
type RbacPart = keyof typeof PARTS;

const AFTERWORD = `
Run it again when the target gains a kind or a namespace.

Example:
  gateplan rbac --target prod --only guard | kubectl apply -f -
  gateplan rbac --target prod | kubectl apply -f -`;

export function addRbac(program: Command, terminal: Terminal): void {
  const command = program
    .command('rbac')
    .description('print the least roles for planning and for applying; writes nothing')
    .addOption(new Option('--only <part>', 'print just this part').choices(Object.keys(PARTS)));
  withCommonFlags(withSourceFlags(command))
    .addHelpText('after', AFTERWORD)
    .action((flags) => run(terminal, flags));
}

async function run(terminal: Terminal, flags: SourceFlags & { only?: RbacPart }): Promise<void> {
  const options = sourceOptions(terminal, flags);
  const { rbac } = await import('../../commands/rbac.js');
  const { yamlDocuments } = await import('../../setup/yaml-text.js');
  const targets = await rbac(options);
  if (new Set(targets.map(({ context }) => context)).size > 1) {
    throw usageError(
      'These targets are in several clusters, and each has roles of its own.',
      'Choose one with --target NAME.',
    );
  }
  const parts = flags.only ? [flags.only] : (Object.keys(PARTS) as RbacPart[]);
  const sections = parts.flatMap((part) =>
    targets.map((roles) => `---\n# The ${part} of ${roles.target}. ${PARTS[part]}\n${yamlDocuments(roles[part])}`),
  );
  terminal.stdout.write(sections.join(''));
}
