import { count, listOf } from '../../base/wording.js';
import { OWNER_LABEL } from '../../kube/marks.js';
import type { Change, FieldPath, TargetPlan } from '../../plan/model.js';
import type { ShownChange } from '../changes.js';
import { code, htmlCode, prose } from '../markdown/literal.js';
import { objectCell } from '../markdown/rows.js';
import { noteOnBookkeeping, operationsOf, type StepRow } from '../operations.js';
import { shownFallbacks } from '../steps.js';
import type { ShownAction } from '../summary.js';
import { clipped } from './alerts.js';
import type { Block, Piece } from './fit.js';

const ACTIONS: Record<ShownAction, string> = {
  delete: '🔴&nbsp;**delete**',
  replace: '🟠&nbsp;**replace**',
  update: '🟡&nbsp;update',
  finish: '🟡&nbsp;finish',
  create: '🟢&nbsp;create',
  adopt: '⚪&nbsp;adopt',
  forget: '⚪&nbsp;forget',
};
export const MOST_UNFOLDED_ROWS = 15;

export function gravestFirst(changes: ShownChange[]): ShownChange[] {
  const rank = ({ action }: ShownChange): number => Object.keys(ACTIONS).indexOf(action);
  return changes.toSorted((left, right) => rank(left) - rank(right));
}

/** Deletes and replacements are never folded away. */
export function changeTables(changes: ShownChange[]): Block[] {
  const notes = changes.map((shown) => prose(clipped(shown.notes.join(' '))));
  const footnotes = repeated(notes);
  const rows = changes.map((shown, index): Piece => {
    const { change } = shown;
    const worth = change.action === 'delete' || change.action === 'replace' ? 'delete' : 'change';
    const footnote = footnotes.indexOf(notes[index] ?? '') + 1;
    const details = [...fieldSummary(change), footnote ? `note&nbsp;${footnote}` : notes[index]].filter(Boolean);
    return {
      worth,
      lines: [`| ${ACTIONS[shown.action]} | ${objectCell(shown)} | ${details.join('<br>')} |`],
    };
  });
  const head = ['| Change | Object | Details |', '|---|---|---|'];
  const unfolded = Math.max(MOST_UNFOLDED_ROWS, rows.findLastIndex(({ worth }) => worth === 'delete') + 1);
  const rest = rows.slice(unfolded);
  return [
    { head, pieces: rows.slice(0, unfolded) },
    folded(count(rest.length, 'more change'), { head, pieces: rest }),
    { pieces: footnotes.map((note, index) => ({ worth: 'explanation', lines: [`- _Note ${index + 1}:_ ${note}`] })) },
  ];
}

/** A note on many rows would hide the rows that differ. */
function repeated(notes: string[]): string[] {
  const times = new Map<string, number>();
  for (const note of notes) times.set(note, (times.get(note) ?? 0) + 1);
  return [...times].filter(([note, amount]) => note && amount > 2).map(([note]) => note);
}

/** An environment variable goes by its own name, and not by `value`. */
function nameOf(path: FieldPath): string {
  const [parent, last] = [path.at(-2), path.findLast((part) => typeof part === 'string')];
  return String(last === 'value' && typeof parent === 'object' ? (parent.name ?? last) : last);
}

/** The first few fields with short values, such as "image: postgres:16 → postgres:17". */
export function fieldSummary(change: Change): string[] {
  const fields = change.fields.filter(({ path }) => path.at(-1) !== OWNER_LABEL);
  const isShort = (value: unknown): boolean =>
    value !== undefined && typeof value !== 'object' && /^.{1,50}$/.test(`${value}`);
  const short = fields.filter(({ before, after, secret }) => !secret && isShort(before) && isShort(after)).slice(0, 3);
  const shown = short.map(({ path, before, after }) => {
    return `${prose(nameOf(path))}: ${code(`${before}`)} → ${code(`${after}`)}`;
  });
  const others = fields.length - short.length;
  if (others > 0) shown.push(shown.length > 0 ? `and ${count(others, 'more field')}` : count(others, 'field'));
  return shown;
}

export function stepTable(target: TargetPlan, full: boolean): Block {
  const operations = operationsOf(target, full);
  const rows = [
    ...operations.flatMap(({ title, rows }) => [
      ...(title ? [`| | **${prose(title)}** | | |`] : []),
      ...rows.map((row) => stepRow(row, title ? '&emsp;' : '')),
    ]),
    ...shownFallbacks(target, full).map(
      ({ heading, titles }) => `| | ${[heading, ...titles.map(prose)].join('<br>')} | | |`,
    ),
    ...[(!full && noteOnBookkeeping(target)) || []].flat().map((note) => `| | <sub>${note}</sub> | | |`),
  ];
  const pieces = rows.map((row): Piece => ({ worth: 'step', lines: [row] }));
  const table = { head: ['| # | Step | After | Gate |', '|--:|---|---|---|'], pieces };
  const titles = operations.flatMap(({ title }) => (title ? htmlCode(title) : []));
  const summary = [count(target.steps.length, 'step'), listOf(titles, 3)].filter(Boolean).join(': ');
  return rows.length > MOST_UNFOLDED_ROWS ? folded(summary, table) : table;
}

function stepRow({ numbers, title, details }: StepRow, indent: string): string {
  const after = details.flatMap(({ label, text }) => (label === 'after' ? prose(text) : []));
  const leads: Partial<Record<string, string>> = { guard: '_and all the while,_ ', unless: '_unless_ ' };
  const gates = details
    .flatMap(({ label, text }) => (label === 'after' ? [] : (leads[label] ?? '') + prose(text)))
    .reverse();
  return `| ${numbers} | ${indent}${prose(title)} | ${after.join('<br>')} | ${gates.join('<br>')} |`;
}

export function folded(summary: string, { head = [], pieces }: Block): Block {
  return { head: [`<details><summary>${summary}</summary>`, '', ...head], pieces, foot: ['', '</details>'] };
}
