import { printable } from '../report/printable.js';
import type { SourceFlags } from './flags.js';

/** The command that applies a saved plan, or, with none, resumes the source's: ready to paste into a shell. */
export function applyCommand(
  file: string | undefined,
  flags: SourceFlags & { wait?: boolean; timeout?: number },
): string {
  const source = [
    ...flag('-f', flags.file),
    ...flag('--name', flags.name),
    ...flag('-n', flags.namespace),
    ...flag('--config', flags.config),
    ...flag('--target', flags.target),
    ...flag('--ref', flags.ref),
    ...(flags.worktree ? ['--worktree'] : []),
    '--resume',
  ];
  const words = [
    ...(file === undefined ? source : [file.replace(/^-(?=.)/, './-')]),
    // A URL may carry a token.
    ...flag('--repo', flags.repo?.replace(/^(https?:\/\/)[^/]*@/i, '$1')),
    ...flag('--kubeconfig', flags.kubeconfig),
    ...flag('--context', flags.context),
    ...flag('--timeout', flags.timeout === undefined ? undefined : `${flags.timeout}s`),
    ...(flags.wait === false ? ['--no-wait'] : []),
  ];
  return printable(['gateplan', 'apply', ...words].map(shellQuoted).join(' '));
}

function flag(name: string, values: string | string[] = []): string[] {
  return [values].flat().flatMap((value) => [name, value]);
}

function shellQuoted(word: string): string {
  return /^[\w./:@+,-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
