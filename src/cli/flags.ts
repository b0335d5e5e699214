// The flags that several commands share, and what they mean to the library.

import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../base/duration.js';
import { isRepositoryUrl } from '../source/git/url.js';
import type { CommonOptions, PlanOptions, SourceOptions } from '../workspace/options.js';
import { usageError } from './failure.js';
import type { Terminal } from './terminal.js';

export type ResultFormat = 'text' | 'json';

export type CommonFlags = Pick<CommonOptions, 'repo' | 'kubeconfig' | 'context' | 'concurrency'>;

export interface SourceFlags extends CommonFlags, Omit<SourceOptions, 'files' | 'targets'> {
  file?: string[];
  target?: string[];
}

export type PlanFlags = SourceFlags & Pick<PlanOptions, 'allow' | 'refresh' | 'only'> & { full?: boolean };

export interface ApplyFlags extends PlanFlags {
  yes?: boolean;
  resume?: boolean;
  step?: boolean;
  wait: boolean;
  timeout?: number;
  lockTimeout?: number;
  format: ResultFormat;
}

export const SOURCE_FLAGS = ['file', 'name', 'namespace', 'config', 'target', 'ref', 'worktree'] as const;

export function withSourceFlags(command: Command): Command {
  return command
    .optionsGroup('Source:')
    .option('-f, --file <path...>', 'files or folders of manifests; needs --name', collect)
    .option('--name <name>', 'the name under which the cluster remembers these manifests', text)
    .option('-n, --namespace <namespace>', 'for objects that name none, and for the state', text)
    .option('--config <file>', 'the config that lists the targets (default: gateplan.yaml)', text)
    .option('--target <name>', 'only this target of the config; may be repeated', collect)
    .option('--ref <rev>', 'the commit to read (default: HEAD)', text)
    .addOption(new Option('--worktree', 'read the working tree, with its uncommitted edits').conflicts('ref'));
}

export function withPlanFlags(command: Command): Command {
  return command
    .option(
      '--allow <risk>',
      'accept a risk: RISK, RISK:Kind/name or RISK:namespace/Kind/name; may be repeated',
      collect,
    )
    .option('--refresh', 'dry-run every object, also those unchanged since the last apply')
    .addOption(fullFlag());
}

export function fullFlag(): Option {
  return new Option('--full', 'print every line of the plan, with nothing folded');
}

export function onlyFlag(
  help = 'only this object, Kind/name or namespace/Kind/name, and prune nothing; may be repeated',
): Option {
  return new Option('--only <object>', help).argParser(collect);
}

/** Adds the flags of a command that plans, asks and applies. */
export function withApplyFlags(command: Command): Command {
  command
    .option('-y, --yes', 'do not ask before applying')
    .option('--step', 'ask before each stage')
    .option('--no-wait', 'skip readiness, but no gate that protects data or that a later write needs')
    .option('--timeout <duration>', 'how long each gate may take (default: 10m)', duration)
    .option('--lock-timeout <duration>', 'how long to wait for another apply to end (default: 0)', duration)
    .addOption(formatFlag('text', 'json'));
  return withCommonFlags(withSourceFlags(withPlanFlags(command)));
}

export function withCommonFlags(command: Command): Command {
  return command
    .optionsGroup('Repository and cluster:')
    .option(
      '--repo <dir|url>',
      'the git repository (default: the current folder); a URL may use $GATEPLAN_GIT_TOKEN',
      text,
    )
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, or ~/.kube/config', text)
    .option('--context <name>', "the kubeconfig context (default: the target's, or the current one)", text)
    .option('--concurrency <n>', 'the most requests in flight (default: 16)', positiveInteger);
}

export function formatFlag(...formats: string[]): Option {
  return new Option('--format <format>', 'how to print the result').choices(formats).default('text');
}

export function duration(value: string): number {
  const seconds = parseDuration(value);
  if (seconds === undefined) throw new InvalidArgumentError('Write a duration such as 90s, 10m or 1h30m.');
  return seconds;
}

/** An unset shell variable must not quietly select the default cluster or commit. */
export function text(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It must not be empty.');
  return value;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, text(value)];
}

function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new InvalidArgumentError('Write a whole number, 1 or more.');
  return Number(value);
}

export function commonOptions(
  terminal: Terminal,
  { repo, kubeconfig, context, concurrency }: CommonFlags,
): CommonOptions {
  const cwd = terminal.cwd();
  return {
    repo: repo !== undefined && isRepositoryUrl(repo) ? repo : resolve(cwd, repo ?? '.'),
    kubeconfig: kubeconfig && resolve(cwd, kubeconfig),
    context,
    concurrency,
    env: terminal.env,
  };
}

export function sourceOptions(terminal: Terminal, flags: SourceFlags): SourceOptions {
  const { file: files, name, namespace, config, target: targets, ref, worktree } = flags;
  if (files && (config || targets)) {
    const other = config ? '--config' : '--target';
    throw usageError(`-f cannot be used with ${other}.`, 'Name the manifests with -f and --name, or use a config.');
  }
  if (files && !name) {
    throw usageError(
      '-f needs --name.',
      'Add --name NAME, and keep it: it is how gateplan knows what it applied before.',
    );
  }
  if (!files && (name || namespace)) {
    const next = 'Add -f PATH. With a config, choose with --target NAME; the namespace is set in the config.';
    throw usageError(`${name ? '--name' : '--namespace'} goes with -f.`, next);
  }
  return { ...commonOptions(terminal, flags), files, name, namespace, config, targets, ref, worktree };
}

/** The options of a command that needs only a target's state, where --name may stand without -f. */
export function storedOptions(terminal: Terminal, flags: SourceFlags): SourceOptions {
  const { file, name, namespace, config, target } = flags;
  return name && !file && !config && !target
    ? { ...commonOptions(terminal, flags), name, namespace }
    : sourceOptions(terminal, flags);
}

export function planOptions(terminal: Terminal, flags: PlanFlags): PlanOptions {
  return { ...sourceOptions(terminal, flags), allow: flags.allow, refresh: flags.refresh, only: flags.only };
}
