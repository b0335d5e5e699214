import { formatDuration } from '../../base/duration.js';
import type { TargetHistory } from '../../plan/results.js';
import { joinLines, paragraphs, printable } from '../printable.js';
import { aligned } from './table.js';

const HEADINGS = ['STARTED', 'OUTCOME', 'TOOK', 'CHANGES', 'COMMIT', 'DIGEST', 'BY'];

export function formatHistory(histories: TargetHistory[]): string {
  return joinLines(paragraphs(histories.map(linesOf)).map(printable));
}

function linesOf({ target, namespace, runs }: TargetHistory): string[] {
  if (runs.length === 0) return [`Target ${target} has no applies in namespace ${namespace}.`];
  const rows = runs.map(({ startedAt, endedAt, outcome, changes, commit, only, command, digest, by }) => [
    startedAt.replace(/\.\d+Z$/, 'Z'),
    outcome,
    endedAt ? formatDuration((Date.parse(endedAt) - Date.parse(startedAt)) / 1000) : '',
    String(changes),
    (commit?.slice(0, 7) ?? 'worktree') + (command ? ` (${command.verb} ${command.name})` : only ? ' (part)' : ''),
    digest.slice(0, 'sha256:'.length + 12),
    by,
  ]);
  return [`Target ${target}, latest first:`, ...aligned([HEADINGS, ...rows])];
}
