// From flags or a config file to the targets that a command works on.

import { GateplanError } from '../base/problem.js';
import { listOf, shellQuoted } from '../base/wording.js';
import type { Cluster } from '../cluster/cluster.js';
import type { SnapshotCommand } from '../plan/model.js';
import type { Config, Target } from '../source/config.js';
import type { SourceTree } from '../source/tree.js';
import type { StateRef } from '../state/store.js';
import type { SourceOptions } from './options.js';
import type { Workspace } from './workspace.js';

export interface SelectedTarget extends Target {
  /** For a removal, which has no sources: where its pre-delete hooks are. */
  formerSources?: Target['sources'];
  /** The target goes back to a commit that has applied. */
  isRollback?: boolean;
  /** For a `gateplan snapshot` command, with the workloads that it names. */
  command?: SnapshotCommand & { only: string[] };
  /** What chose the target, if its sources no longer show that. */
  flags?: string;
}

export interface TargetSelection {
  tree: SourceTree;
  /** Absent when the target was given by flags. */
  config?: { path: string; contents: Config };
  /** Each comes after those that it names in `after`. */
  targets: SelectedTarget[];
}

const CONFIG_FILE = 'gateplan.yaml';
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

function usage(message: string, next: string): GateplanError {
  return new GateplanError({ code: 'usage', message, next });
}

export async function selectTargets(workspace: Workspace, options: SourceOptions): Promise<TargetSelection> {
  const tree = await workspace.openTree(options);
  if (options.files?.length) return { tree, targets: [targetFromFlags(workspace, tree, options)] };

  const path = await configPath(workspace, tree, options.config);
  const { readConfig } = await import('../source/config.js');
  const contents = await readConfig(tree, path);
  const names = contents.targets.map(({ name }) => name);
  const unknown = options.targets?.filter((name) => !names.includes(name)) ?? [];
  if (unknown.length > 0)
    throw usage(`${path} has no target named ${listOf(unknown)}.`, `Its targets are ${listOf(names, 20)}.`);
  const targets = inPromotionOrder(contents.targets).filter(
    ({ name }) => !options.targets?.length || options.targets.includes(name),
  );
  if (options.context && new Set(targets.map(({ context }) => context)).size > 1) {
    throw usage('--context would send the targets of several clusters to one.', 'Choose one with --target.');
  }
  return {
    tree,
    config: { path, contents },
    targets: targets.map((target) => ({ ...target, context: options.context ?? target.context })),
  };
}

/** For commands that need only a target's state, which its name and namespace find without any source. */
export async function selectStored(workspace: Workspace, options: SourceOptions): Promise<TargetSelection> {
  if (options.files?.length || !options.name) return selectTargets(workspace, options);
  const tree = await workspace.openTree({ worktree: true });
  return { tree, targets: [targetFromFlags(workspace, tree, options)] };
}

/** The target as another commit's config has it. */
export async function targetAt(tree: SourceTree, path: string, name: string): Promise<Target | undefined> {
  if (!(await tree.find(path))) return undefined;
  const { readConfig } = await import('../source/config.js');
  return (await readConfig(tree, path)).targets.find((target) => target.name === name);
}

/** What chooses the target on a command line, at the root of the repository. */
export function flagsFor({ config }: TargetSelection, { name, namespace, sources }: Target): string {
  const words = config
    ? [...(config.path === CONFIG_FILE ? [] : ['--config', config.path]), '--target', name]
    : [...sources.flatMap(({ path }) => ['-f', path || '.']), '--name', name, ...(namespace ? ['-n', namespace] : [])];
  return words.map(shellQuoted).join(' ');
}

export function onlyTarget({ targets }: TargetSelection, verb: string): SelectedTarget {
  const [target, other] = targets;
  if (target && !other) return target;
  const names = listOf(
    targets.map(({ name }) => name),
    20,
  );
  throw usage(`Targets are ${verb} one at a time.`, `Choose one with --target. They are ${names}.`);
}

function targetFromFlags(
  workspace: Workspace,
  tree: SourceTree,
  { files = [], name, namespace, context }: SourceOptions,
): Target {
  if (!name)
    throw usage(
      '-f needs --name.',
      'The name identifies what this target manages, so keep it the same from run to run.',
    );
  if (!DNS_LABEL.test(name) || name.length > 40)
    throw usage(`"${name}" cannot name a target.`, 'Use at most 40 lower-case letters, digits and dashes.');
  if (namespace !== undefined && (!DNS_LABEL.test(namespace) || namespace.length > 63)) {
    throw usage(`"${namespace}" cannot name a namespace.`, 'Use at most 63 lower-case letters, digits and dashes.');
  }
  const paths = new Set(files.map((file) => workspace.pathIn(tree, file)));
  return { name, namespace, context, sources: [...paths].map((path) => ({ path })) };
}

async function configPath(workspace: Workspace, tree: SourceTree, given: string | undefined): Promise<string> {
  const nearby = workspace.pathIn(tree, given ?? CONFIG_FILE);
  return given !== undefined || (await tree.find(nearby)) ? nearby : CONFIG_FILE;
}

function inPromotionOrder(targets: Target[]): Target[] {
  const ordered = new Set<Target>();
  const visit = (target: Target): void => {
    if (ordered.has(target)) return;
    for (const earlier of targets.filter(({ name }) => target.after?.includes(name))) visit(earlier);
    ordered.add(target);
  };
  for (const target of targets) visit(target);
  return [...ordered];
}

/** Where a target's state lives. */
export async function reachState(workspace: Workspace, target: Target): Promise<{ cluster: Cluster; ref: StateRef }> {
  const cluster = await workspace.connect(target.context);
  return { cluster, ref: { name: target.name, namespace: target.namespace ?? cluster.defaultNamespace } };
}
