import { isNotice, type Problem } from '../../base/problem.js';
import { describeRef } from '../../kube/object.js';
import { indented, joinLines, paragraphs } from '../printable.js';
import { describeOrigin } from '../summary.js';
import { labelled, type Paint, painter, type Style, type TextOptions } from './paint.js';

export function formatProblems(problems: Problem[], options: TextOptions & { warning?: boolean } = {}): string {
  const paint = painter(options);
  const [label, style] = options.warning ? (['Warning', 'yellow'] as const) : (['Error', 'red'] as const);
  return joinLines(
    paragraphs(problems.map((problem) => problemLines(problem, paint, isNotice(problem) ? 'Note' : label, style))),
  );
}

export function problemLines(problem: Problem, paint: Paint, label = 'Error', style: Style = 'red'): string[] {
  const { code, object, origin, message, next } = problem;
  const subject = [object && paint(describeRef(object), 'bold'), origin && paint(describeOrigin(origin), 'cyan')];
  const heading = [paint(label, 'bold', style), paint(`[${code}]`, 'dim'), subject.filter(Boolean).join(' at ')];
  return [
    heading.join(' ').trimEnd(),
    ...indented([...labelled(paint, '', message), ...labelled(paint, 'Next: ', next, 'bold')]),
  ];
}
