import { groupBy } from '../../base/grouping.js';
import { count } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import {
  blocks,
  type Change,
  type Finding,
  hasWork,
  isBlocked,
  type Plan,
  type PlanSource,
  type TargetPlan,
} from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import { type ShownChange, shownChanges } from '../changes.js';
import { shownConsequences } from '../consequences.js';
import { shownData } from '../data.js';
import type { DiffLine } from '../line-diff.js';
import { indented, joinLines, linesOf, paragraphs } from '../printable.js';
import { shownFallbacks, shownSteps } from '../steps.js';
import {
  describeObject,
  describeOrigin,
  findingsOf,
  labelOf,
  provenanceOf,
  verdictOf,
  whyBlocked,
} from '../summary.js';
import { labelled, type Paint, type Style } from './paint.js';
import { problemLines } from './problems.js';

const MARKS: Record<Change['action'], [sign: string, style: Style]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  adopt: ['=', 'cyan'],
  replace: ['!', 'magenta'],
  delete: ['-', 'red'],
  forget: ['/', 'cyan'],
};
const MOST_REASONS = 10;
const NAMES_WIDTH = 80;

export function planText({ targets, source }: Plan, paint: Paint): string {
  const overall =
    targets.length === 1 ? [] : [paint(`${count(targets.length, 'target')}. ${verdictOf(targets)}`, 'bold')];
  const sections = targets.flatMap((target) => targetSections(target, source, paint));
  return joinLines(paragraphs([overall, ...sections, refusal(targets, paint)]));
}

function targetSections(target: TargetPlan, source: PlanSource, paint: Paint): string[][] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint(title, 'bold'), ...indented(lines)] : [];
  const style = isBlocked(target) ? 'red' : hasWork(target) ? 'yellow' : 'green';
  return [
    [`${paint(verdictOf([target]), 'bold', style)} ${paint(provenanceOf(target, source))}`],
    section('Applications', applicationLines(target, paint)),
    section('Consequences', consequenceLines(target, paint)),
    section('Data', dataLines(target, paint)),
    section('Findings', paragraphs(findingsOf(target).map((finding) => findingLines(finding, paint)))),
    section('Changes', changesByApplication(target, paint)),
    section('Steps', stepLines(target, paint)),
    ...shownFallbacks(target).map(({ heading, titles }) =>
      indented([paint(heading), ...titles.map((title) => paint(`- ${title}`))]),
    ),
    hasWork(target) ? [`${paint('Digest:', 'bold')} ${paint(target.digest)}`] : [],
  ];
}

function applicationLines(target: TargetPlan, paint: Paint): string[] {
  const { shown, rest } = shownApplications(target);
  const lines = shown.map(
    ({ name, summary, grave }) => `${paint(name, 'bold')}: ${grave ? paint(summary, 'red') : paint(summary)}`,
  );
  return rest ? [...lines, paint(rest, 'dim')] : lines;
}

function changesByApplication(target: TargetPlan, paint: Paint): string[] {
  const groups = [...groupBy(shownChanges(target), ({ application }) => application)].map(([application, changes]) => {
    const lines = paragraphs(changes.map((change) => changeLines(change, paint)));
    return application ? [paint(application, 'bold'), ...indented(lines)] : lines;
  });
  return paragraphs(groups);
}

function consequenceLines(target: TargetPlan, paint: Paint): string[] {
  return shownConsequences(target).flatMap(({ label, grave, objects, message }) => {
    const padded = label.padEnd(14);
    const mark = grave ? paint(padded.toUpperCase(), 'bold', 'red') : paint(padded, 'yellow');
    const [first, ...more] = wrapped(objects).map((names) => paint(names, 'bold'));
    return [mark + first, ...indented([...more, ...labelled(paint, '', message)], padded.length)];
  });
}

function dataLines(target: TargetPlan, paint: Paint): string[] {
  return shownData(target).map(({ label, grave, claim, size, message }) => {
    const mark = paint(label.padEnd(14), grave ? 'red' : 'yellow');
    return `${mark}${paint(claim, 'bold')}${paint(`${size && ` (${size})`}: ${message}`)}`;
  });
}

function wrapped(names: string[]): string[] {
  const lines: string[] = [];
  for (const name of names) {
    const line = lines.pop();
    if (line === undefined) lines.push(name);
    else lines.push(...(line.length + name.length < NAMES_WIDTH ? [`${line}, ${name}`] : [`${line},`, name]));
  }
  return lines;
}

function findingLines(finding: Finding, paint: Paint): string[] {
  const style = blocks(finding) ? 'red' : finding.severity === 'note' ? 'cyan' : 'yellow';
  return problemLines(finding, paint, labelOf(finding), style);
}

function changeLines({ change, notes, diff }: ShownChange, paint: Paint): string[] {
  const [sign, style] = MARKS[change.action];
  const origin = change.origin ? `  ${paint(describeOrigin(change.origin), 'dim')}` : '';
  return [
    `${paint(`${sign} ${change.action}`, 'bold', style)} ${paint(describeObject(change), 'bold')}${origin}`,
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

function stepLines({ steps }: TargetPlan, paint: Paint): string[] {
  const width = String(steps.length).length;
  return shownSteps(steps).flatMap(({ number, title, details }) => [
    `${String(number).padStart(width)}. ${paint(title)}`,
    ...indented(
      details.map(({ label, text }) =>
        label === 'after' ? paint(`after ${text}`, 'dim') : `${paint(`${label}:`, 'cyan')} ${paint(text)}`,
      ),
      width + 4,
    ),
  ]);
}

/** The end of a long output is what people see first. */
function refusal(targets: TargetPlan[], paint: Paint): string[] {
  const reasons = targets.flatMap(findingsOf).filter(blocks);
  if (reasons.length === 0) return [];
  const lines = reasons.slice(0, MOST_REASONS).map(({ code, object, message }) => {
    return `${paint(`[${code}]`, 'red')} ${paint(`${object ? `${describeRef(object)}: ` : ''}${linesOf(message)[0]}`)}`;
  });
  if (reasons.length > MOST_REASONS) lines.push(`and ${reasons.length - MOST_REASONS} more`);
  const heading = paint(`This plan is blocked by ${whyBlocked(reasons)}.`, 'bold', 'red');
  return [`${heading} The ways out are under "Findings".`, ...indented(lines)];
}
