import { count } from '../../base/wording.js';
import type { Status, TargetStatus } from '../../plan/results.js';
import { indented, joinLines, paragraphs } from '../printable.js';
import { describeSource } from '../summary.js';
import { evidenceLines } from './apply-result.js';
import { type Paint, painter, type TextOptions } from './paint.js';
import { problemLines } from './problems.js';

const WITHOUT_GIT = 'Git was not read, so this shows no drift, and nothing that Flux or Argo CD applies.';

export function formatStatus({ commit, targets }: Status, options: TextOptions = {}): string {
  const paint = painter(options);
  const source = describeSource({ commit });
  return joinLines(paragraphs(targets.flatMap((target) => blocksOf(target, source, paint))));
}

function blocksOf(
  { target, healthy, objects, problems, remarks, lock, withoutGit }: TargetStatus,
  source: string,
  paint: Paint,
): string[][] {
  const verdict = healthy
    ? paint(
        `Target ${target} is healthy: ${count(objects, 'object')} ${withoutGit ? 'in its inventory' : `as in ${source}`}, and every gate open.`,
        'bold',
        'green',
      )
    : paint(
        `Target ${target} is not healthy: ${count(problems.length, 'problem')}, with ${count(objects, 'object')} in ${withoutGit ? 'its inventory' : source}.`,
        'bold',
        'red',
      );
  return [
    [
      verdict,
      ...(withoutGit ? [paint(WITHOUT_GIT, 'dim')] : []),
      ...(lock ? [paint(`An apply by ${lock.holder} has held its lock since ${lock.since}.`, 'yellow')] : []),
    ],
    ...problems.map(({ evidence = [], ...problem }) => [
      ...problemLines(problem, paint, 'Problem'),
      ...indented(evidence.flatMap((one) => evidenceLines(one, paint))),
    ]),
    ...remarks.map((remark) => problemLines(remark, paint, 'Note', 'cyan')),
  ];
}
