import type { TargetPlan } from '../../plan/model.js';
import { noteOnBookkeeping, operationsOf, type StepRow } from '../operations.js';
import { indented, paragraphs } from '../printable.js';
import { shownFallbacks } from '../steps.js';
import type { Paint } from './paint.js';

export function stepLines(target: TargetPlan, paint: Paint, full: boolean): string[] {
  const width = String(target.steps.length).length;
  const operations = operationsOf(target, full).flatMap(({ title, rows }) => {
    const lines = rows.flatMap((row) => rowLines(row, width, paint));
    return title ? [paint(title, 'bold'), ...indented(lines)] : lines;
  });
  const note = full ? undefined : noteOnBookkeeping(target);
  const fallbacks = shownFallbacks(target, full).map(({ heading, titles }) => [
    paint(heading),
    ...titles.map((title) => paint(`- ${title}`)),
  ]);
  return paragraphs([[...operations, ...(note ? [paint(note, 'dim')] : [])], ...fallbacks]);
}

function rowLines({ numbers, title, details }: StepRow, width: number, paint: Paint): string[] {
  const lines = details.map(({ label, text }) =>
    label === 'after' ? paint(`after ${text}`, 'dim') : `${paint(`${label}:`, 'cyan')} ${paint(text)}`,
  );
  return [`${numbers.padStart(width)}. ${paint(title)}`, ...indented(lines, width + 4)];
}
