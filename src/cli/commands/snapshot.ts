import type { Command } from 'commander';
import type { SnapshotOptions } from '../../commands/snapshot.js';
import {
  type ApplyFlags,
  formatFlag,
  onlyFlag,
  type ResultFormat,
  type SourceFlags,
  sourceOptions,
  storedOptions,
  text,
  withApplyFlags,
  withCommonFlags,
  withSourceFlags,
} from '../flags.js';
import type { Terminal } from '../terminal.js';

const AFTERWORDS = {
  snapshot: `
A restore point has a workload's volumes at one moment, with the images and passwords that open them.

Example:
  gateplan snapshot take StatefulSet/db --as before-import
  gateplan snapshot restore before-import --allow data-loss`,
  take: `
It takes VolumeSnapshots. Where the cluster has none, it copies the volumes while the workload is stopped.

Examples:
  gateplan snapshot take StatefulSet/db --as before-import
  gateplan snapshot take shop/Deployment/wiki --as friday --target prod --yes`,
  list: `
Examples:
  gateplan snapshot list --target prod
  gateplan snapshot list --name shop -n shop --format json`,
  restore: `
It changes the cluster, and not git. Without --ref, it reads the commit that was applied last.

Example:
  gateplan snapshot restore before-import --target prod --allow data-loss`,
  discard: `
It needs --allow data-loss only for what may be the only way back.

Examples:
  gateplan snapshot discard before-import
  gateplan snapshot discard pvc-0f1e2d3c --yes    a kept volume`,
};

const ONLY = 'the workload that is meant, where several have a restore point of that name; may be repeated';

export function addSnapshot(program: Command, terminal: Terminal): void {
  const group = program.command('snapshot').description('take, list, restore and discard restore points');
  group.addHelpText('after', AFTERWORDS.snapshot);
  const add = (verb: keyof typeof AFTERWORDS, description: string): Command =>
    group.command(verb).description(description).addHelpText('after', AFTERWORDS[verb]);

  const take = add('take', 'make a restore point of a workload')
    .argument('<workload>', 'a StatefulSet or Deployment: Kind/name or namespace/Kind/name', text)
    .requiredOption('--as <name>', 'the name of the restore point', text);
  withApplyFlags(take).action((workload, flags) =>
    run(terminal, flags, { verb: 'take', point: flags.as, only: [workload] }),
  );

  const listing = add('list', 'list restore points and kept volumes; writes nothing').addOption(
    formatFlag('text', 'json'),
  );
  withCommonFlags(withSourceFlags(listing)).action((flags) => list(terminal, flags));

  for (const [verb, description] of [
    ['restore', "take a workload's data, image and password back to a restore point"],
    ['discard', 'delete a restore point, or a kept volume'],
  ] as const) {
    const command = add(verb, description)
      .argument('<name>', 'as "snapshot list" shows it', text)
      .addOption(onlyFlag(ONLY));
    withApplyFlags(command).action((point, flags) => run(terminal, flags, { verb, point, only: flags.only }));
  }
}

async function run(
  terminal: Terminal,
  flags: ApplyFlags,
  request: Pick<SnapshotOptions, 'verb' | 'point' | 'only'>,
): Promise<void> {
  const source = request.verb === 'restore' ? sourceOptions(terminal, flags) : storedOptions(terminal, flags);
  const options = { ...source, ...request, allow: flags.allow };
  const { planSnapshotIn } = await import('../../commands/snapshot.js');
  const { planAndApply } = await import('../run-apply.js');
  const { snapshotCommand } = await import('../command-line.js');
  await planAndApply(
    terminal,
    (workspace) => planSnapshotIn(workspace, options),
    flags,
    snapshotCommand(request, flags),
  );
  if (request.verb === 'restore' && !terminal.exitCode)
    terminal.stderr.write('Git is unchanged. "gateplan status" shows what the next apply would bring back.\n');
}

async function list(terminal: Terminal, flags: SourceFlags & { format: ResultFormat }): Promise<void> {
  const options = storedOptions(terminal, flags);
  const lists = await (await import('../../commands/snapshot.js')).listSnapshots(options);
  const { inertJson } = await import('../../plan/plan-file.js');
  const { formatSnapshots } = await import('../../report/text/snapshots.js');
  terminal.stdout.write(flags.format === 'json' ? `${inertJson(lists, 2)}\n` : formatSnapshots(lists, Date.now()));
}
