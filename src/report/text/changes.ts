import { groupBy } from '../../base/grouping.js';
import type { ShownChange } from '../changes.js';
import type { DiffLine } from '../line-diff.js';
import { indented, linesOf, paragraphs } from '../printable.js';
import { describeOrigin, type ShownAction } from '../summary.js';
import type { Paint, Style } from './paint.js';

const MARKS: Record<ShownAction, [sign: string, style: Style]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  finish: ['>', 'yellow'],
  adopt: ['=', 'cyan'],
  replace: ['!', 'magenta'],
  delete: ['-', 'red'],
  forget: ['/', 'cyan'],
};

export function changeLines(changes: ShownChange[], paint: Paint): string[] {
  const groups = [...groupBy(changes, ({ application }) => application)].map(([application, own]) => {
    const lines = own.flatMap((shown, index) => {
      const earlier = own[index - 1];
      const followsLine = earlier?.action === shown.action && earlier.diff.length + earlier.notes.length === 0;
      return [...(!earlier || (followsLine && shown.diff.length === 0) ? [] : ['']), ...linesOfChange(shown, paint)];
    });
    return application ? [paint(application, 'bold'), ...indented(lines)] : lines;
  });
  return paragraphs(groups);
}

function linesOfChange({ change, action, subject, members, notes, diff }: ShownChange, paint: Paint): string[] {
  const [sign, style] = MARKS[action];
  const aside = members ?? (change.origin && describeOrigin(change.origin));
  return [
    `${paint(`${sign} ${action}`, 'bold', style)} ${paint(subject, 'bold')}${aside ? `  ${paint(aside, 'dim')}` : ''}`,
    ...indented(notes.flatMap(linesOf).map((note) => paint(note, 'dim'))),
    ...indented(diff.map((line) => diffLine(line, paint))),
  ];
}

function diffLine({ type, text, caution }: DiffLine, paint: Paint): string {
  switch (type) {
    case 'field':
      return paint(text, 'cyan') + (caution ? paint(`  (${caution})`, 'magenta') : '');
    case 'added':
      return paint(`  + ${text}`, 'green');
    case 'removed':
      return paint(`  - ${text}`, 'red');
    case 'context':
      return text && paint(`    ${text}`);
    case 'remark':
      return paint(`    (${text})`, 'dim');
  }
}
