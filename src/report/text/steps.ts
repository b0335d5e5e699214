import type { TargetPlan } from '../../plan/model.js';
import { noteOnBookkeeping, operationsOf, type StepRow } from '../operations.js';
import { indented, paragraphs } from '../printable.js';
import { shownFallbacks } from '../steps.js';
import type { Paint } from './paint.js';

const LEGEND = [
  ['gate', 'A gate is what apply must see before it goes on.'],
  ['guard', 'A guard must stay true while its step runs.'],
] as const;

export function stepLines(target: TargetPlan, paint: Paint, full: boolean): string[] {
  const width = String(target.steps.length).length;
  const operations = operationsOf(target, full);
  const listed = operations.flatMap(({ title, rows }) => {
    const lines = rows.flatMap((row) => rowLines(row, width, paint));
    return title ? [paint(title, 'bold'), ...indented(lines)] : lines;
  });
  const labels = new Set(
    operations.flatMap(({ rows }) => rows.flatMap(({ details }) => details.map(({ label }) => label))),
  );
  const legend = LEGEND.flatMap(([label, meaning]) => (labels.has(label) ? meaning : [])).join(' ');
  const notes = [legend, !full && noteOnBookkeeping(target)].flatMap((note) => (note ? paint(note, 'dim') : []));
  const fallbacks = shownFallbacks(target, full).map(({ heading, titles }) => [
    paint(heading),
    ...titles.map((title) => paint(`- ${title}`)),
  ]);
  return paragraphs([[...listed, ...notes], ...fallbacks]);
}

function rowLines({ numbers, title, details }: StepRow, width: number, paint: Paint): string[] {
  const lines = details.map(({ label, text }) =>
    label === 'after' ? paint(`after ${text}`, 'dim') : `${paint(`${label}:`, 'cyan')} ${paint(text)}`,
  );
  return [`${numbers.padStart(width)}. ${paint(title)}`, ...indented(lines, width + 4)];
}
