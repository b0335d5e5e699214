import { count } from '../../base/wording.js';
import { blocks, hasWork, isBlocked, type Plan, type PlanSource, type TargetPlan } from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import { groupedChanges } from '../change-groups.js';
import { shownChanges } from '../changes.js';
import { shownConsequences } from '../consequences.js';
import { shownData } from '../data.js';
import { type FindingGroup, findingGroups } from '../findings.js';
import { highlightsOf } from '../highlights/highlights.js';
import { shownLastApply } from '../last-apply.js';
import { indented, joinLines, linesOf, paragraphs, wrapped } from '../printable.js';
import { labelOf, provenanceOf, verdictOf } from '../summary.js';
import { changeLines } from './changes.js';
import { closing, styleOf, type ViewOptions } from './closing.js';
import { labelled, type Paint } from './paint.js';
import { problemLines } from './problems.js';
import { stepLines } from './steps.js';

const LABEL_WIDTH = 14;
const ROW_WIDTH = 104;
const NAMES_WIDTH = 80;

export function planText({ targets, source }: Plan, paint: Paint, view: ViewOptions): string {
  const overall =
    targets.length === 1 ? [] : [paint(`${count(targets.length, 'target')}. ${verdictOf(targets)}`, 'bold')];
  const body = paragraphs([overall, ...targets.flatMap((target) => targetSections(target, source, paint, view))]);
  return joinLines(paragraphs([body, ...closing(targets, body.length, paint, view)]));
}

function targetSections(
  target: TargetPlan,
  source: PlanSource,
  paint: Paint,
  { full = false }: ViewOptions,
): string[][] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint(title, 'bold'), ...indented(lines)] : [];
  return [
    [`${paint(verdictOf([target]), 'bold', styleOf([target]))} ${paint(provenanceOf(target, source))}`],
    lastApplyLines(target, paint),
    section('Applications', hasWork(target) || isBlocked(target) || full ? applicationLines(target, paint) : []),
    section('Consequences', consequenceLines(target, paint, full)),
    section('Data', dataLines(target, paint)),
    section('Highlights', highlightLines(target, paint, full)),
    section('Findings', paragraphs(findingGroups(target, full).map((group) => findingLines(group, paint)))),
    section('Changes', changeLines(full ? shownChanges(target) : groupedChanges(target), paint)),
    section('Steps', stepLines(target, paint, full)),
    hasWork(target) ? [`${paint('Digest:', 'bold')} ${paint(target.digest)}`] : [],
  ];
}

function lastApplyLines({ lastApply }: TargetPlan, paint: Paint): string[] {
  if (!lastApply) return [];
  const { heading, rows } = shownLastApply(lastApply);
  const lines = rows.flatMap(({ label, subject, message }) =>
    row(paint(label.padEnd(LABEL_WIDTH), 'bold', 'red'), subject, message, paint),
  );
  return [paint(heading, 'bold', 'red'), ...indented(lines)];
}

function highlightLines(target: TargetPlan, paint: Paint, full: boolean): string[] {
  return highlightsOf(target, full).flatMap(({ label, objects, message }, index, all) =>
    row(paint((all[index - 1]?.label === label ? '' : label).padEnd(LABEL_WIDTH), 'cyan'), objects, message, paint),
  );
}

/** A subject and its message share a line if they fit. */
function row(mark: string, subject: string, message: string, paint: Paint): string[] {
  const start = mark + paint(subject, 'bold');
  if (subject.length + message.length < ROW_WIDTH && !message.includes('\n'))
    return [start + paint(message && `: ${message}`)];
  return [
    start,
    ...indented(
      linesOf(message)
        .flatMap((line) => wrapped(line.split(' '), ROW_WIDTH, ''))
        .map((line) => paint(line)),
      LABEL_WIDTH + 2,
    ),
  ];
}

function applicationLines(target: TargetPlan, paint: Paint): string[] {
  const { shown, rest } = shownApplications(target);
  const lines = shown.map(
    ({ name, summary, grave }) => `${paint(name, 'bold')}: ${grave ? paint(summary, 'red') : paint(summary)}`,
  );
  return rest ? [...lines, paint(rest, 'dim')] : lines;
}

function consequenceLines(target: TargetPlan, paint: Paint, full: boolean): string[] {
  return shownConsequences(target, full).flatMap(({ label, grave, objects, message }) => {
    const padded = label.padEnd(LABEL_WIDTH);
    const mark = grave ? paint(padded.toUpperCase(), 'bold', 'red') : paint(padded, 'yellow');
    const [first, ...more] = wrapped(objects, NAMES_WIDTH, ',').map((names) => paint(names, 'bold'));
    return [mark + first, ...indented([...more, ...labelled(paint, '', message)], padded.length)];
  });
}

function dataLines(target: TargetPlan, paint: Paint): string[] {
  return shownData(target).map(({ label, grave, claim, size, message }) => {
    const mark = paint(label.padEnd(LABEL_WIDTH), grave ? 'red' : 'yellow');
    return `${mark}${paint(claim, 'bold')}${paint(`${size && ` (${size})`}: ${message}`)}`;
  });
}

function findingLines({ parts, others, next }: FindingGroup, paint: Paint): string[] {
  const told = parts.flatMap((alike) =>
    alike.flatMap((finding, index) => {
      const style = blocks(finding) ? 'red' : finding.severity === 'note' ? 'cyan' : 'yellow';
      const message = index === alike.length - 1 ? finding.message : '';
      return problemLines({ ...finding, message, next: undefined }, paint, labelOf(finding), style);
    }),
  );
  const rest = wrapped(others?.split(' ') ?? [], ROW_WIDTH, '').map((line) => paint(line));
  return [...told, ...indented([...rest, ...labelled(paint, 'Next: ', next, 'bold')])];
}
