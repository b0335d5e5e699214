// Commands that continue an apply, ready to paste into a shell.
import { shellQuoted } from '../base/wording.js';
import type { SnapshotOptions } from '../commands/snapshot.js';
import { printable } from '../report/printable.js';
import type { ApplyFlags } from './flags.js';

type RepeatedFlags = Partial<Omit<ApplyFlags, 'format'>>;

/** The command that applies a saved plan, or, with none, resumes the source's. */
export function applyCommand(file: string | undefined, flags: RepeatedFlags): string {
  const what = file === undefined ? [...sourceWords(flags), '--resume'] : [file.replace(/^-(?=.)/, './-')];
  return commandLine(['apply', ...what], flags);
}

export function removeCommand(flags: RepeatedFlags): string {
  return commandLine(['remove', ...sourceWords(flags), ...flag('--allow', flags.allow)], flags);
}

/** Running the same command again finishes its work. */
export function snapshotCommand(
  { verb, point, only = [] }: Pick<SnapshotOptions, 'verb' | 'point' | 'only'>,
  flags: RepeatedFlags,
): string {
  const what = verb === 'take' ? [...only, '--as', point] : [point, ...flag('--only', only)];
  return commandLine(['snapshot', verb, ...what, ...sourceWords(flags), ...flag('--allow', flags.allow)], flags);
}

function sourceWords(flags: RepeatedFlags): string[] {
  return [
    ...flag('-f', flags.file),
    ...flag('--name', flags.name),
    ...flag('-n', flags.namespace),
    ...flag('--config', flags.config),
    ...flag('--target', flags.target),
    ...flag('--ref', flags.ref),
    ...(flags.worktree ? ['--worktree'] : []),
  ];
}

function commandLine(start: string[], flags: RepeatedFlags): string {
  const words = [
    ...start,
    // A URL may carry a token.
    ...flag('--repo', flags.repo?.replace(/^(https?:\/\/)[^/]*@/i, '$1')),
    ...flag('--kubeconfig', flags.kubeconfig),
    ...flag('--context', flags.context),
    ...flag('--timeout', flags.timeout === undefined ? undefined : `${flags.timeout}s`),
    ...(flags.wait === false ? ['--no-wait'] : []),
  ];
  return printable(['gateplan', ...words].map(shellQuoted).join(' '));
}

function flag(name: string, values: string | string[] = []): string[] {
  return [values].flat().flatMap((value) => [name, value]);
}
