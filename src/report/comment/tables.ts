import { OWNER_LABEL } from '../../kube/marks.js';
import { count } from '../../kube/wording.js';
import type { Change, TargetPlan } from '../../plan/model.js';
import type { ShownChange } from '../changes.js';
import { code, prose } from '../markdown/literal.js';
import { ranges, shownSteps } from '../steps.js';
import { describeObject } from '../summary.js';
import { clipped } from './alerts.js';
import type { Block, Piece } from './fit.js';

const ACTIONS: Record<Change['action'], string> = {
  delete: '🔴&nbsp;**delete**',
  replace: '🟠&nbsp;**replace**',
  update: '🟡&nbsp;update',
  create: '🟢&nbsp;create',
  adopt: '⚪&nbsp;adopt',
  forget: '⚪&nbsp;forget',
};
export const MOST_UNFOLDED_ROWS = 15;

export function gravestFirst(changes: ShownChange[]): ShownChange[] {
  const rank = ({ change }: ShownChange): number => Object.keys(ACTIONS).indexOf(change.action);
  return changes.toSorted((left, right) => rank(left) - rank(right));
}

/** Deletes and replacements are never folded away. */
export function changeTables(changes: ShownChange[]): Block[] {
  const rows = changes.map(({ change, notes }): Piece => {
    const worth = change.action === 'delete' || change.action === 'replace' ? 'delete' : 'change';
    const details = [...fieldSummary(change), prose(clipped(notes.join(' ')))].filter(Boolean).join('<br>');
    return { worth, lines: [`| ${ACTIONS[change.action]} | ${code(describeObject(change))} | ${details} |`] };
  });
  const head = ['| Change | Object | Details |', '|---|---|---|'];
  const unfolded = Math.max(MOST_UNFOLDED_ROWS, rows.findLastIndex(({ worth }) => worth === 'delete') + 1);
  const rest = rows.slice(unfolded);
  return [{ head, pieces: rows.slice(0, unfolded) }, folded(count(rest.length, 'more change'), { head, pieces: rest })];
}

/** Such as "image: postgres:16 → postgres:17", for the first few short values. */
export function fieldSummary(change: Change): string[] {
  const fields = change.fields.filter(({ path }) => path.at(-1) !== OWNER_LABEL);
  const isShort = (value: unknown): boolean =>
    value !== undefined && typeof value !== 'object' && /^.{1,50}$/.test(`${value}`);
  const short = fields.filter(({ before, after, secret }) => !secret && isShort(before) && isShort(after)).slice(0, 3);
  const shown = short.map(({ path, before, after }) => {
    const name = path.findLast((part) => typeof part === 'string') ?? '';
    return `${prose(name)}: ${code(`${before}`)} → ${code(`${after}`)}`;
  });
  const others = fields.length - short.length;
  if (others > 0) shown.push(shown.length > 0 ? `and ${count(others, 'more field')}` : count(others, 'field'));
  return shown;
}

export function stepTable({ steps }: TargetPlan): Block {
  const numbers = new Map(steps.map(({ id }, index) => [id, index + 1]));
  const pieces = shownSteps(steps).map(({ number, title, details }, index): Piece => {
    const after = ranges(steps[index]?.needs.flatMap(({ step }) => numbers.get(step) ?? []) ?? []);
    const gates = details
      .filter(({ label }) => label !== 'after')
      .map(({ label, text }) => (label === 'guard' ? `_throughout:_ ${prose(text)}` : prose(text)));
    return { worth: 'step', lines: [`| ${number} | ${prose(title)} | ${after} | ${gates.join('<br>')} |`] };
  });
  const table = { head: ['| # | Step | After | Gate |', '|--:|---|---|---|'], pieces };
  return steps.length > MOST_UNFOLDED_ROWS ? folded(count(steps.length, 'step'), table) : table;
}

export function folded(summary: string, { head = [], pieces }: Block): Block {
  return { head: [`<details><summary>${summary}</summary>`, '', ...head], pieces, foot: ['', '</details>'] };
}
