import { count } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import { blocks, type Finding, hasWork, type Plan, type PlanSource, type TargetPlan } from '../../plan/model.js';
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
import { code, fenced, htmlCode, prose } from './literal.js';

/** Complete Markdown by itself, so that any section can be left out to meet a size limit. */
export interface Section {
  topic: 'verdict' | 'consequences' | 'data' | 'findings' | 'changes' | 'diff' | 'steps' | 'digest';
  lines: string[];
}

const SIGNS: Record<DiffLine['type'], string> = { field: '@@', added: '+', removed: '-', context: ' ', remark: '#' };

export function planMarkdown(plan: Plan): string {
  return joinSections(planSections(plan));
}

function joinSections(sections: Section[]): string {
  return joinLines(paragraphs(sections.map((section) => section.lines)));
}

function planSections({ targets, source }: Plan): Section[] {
  const reasons = targets.flatMap(findingsOf).filter(blocks);
  const overall = targets.length === 1 ? [] : [`# ${count(targets.length, 'target')}. ${verdictOf(targets)}`];
  const refusal = `**This plan is blocked by ${whyBlocked(reasons)}.** The ways out are under "Findings".`;
  const sections: Section[] = [
    { topic: 'verdict', lines: overall },
    ...targets.flatMap((target) => targetSections(target, source)),
    { topic: 'verdict', lines: reasons.length > 0 ? [refusal] : [] },
  ];
  return sections.filter((section) => section.lines.length > 0);
}

function targetSections(target: TargetPlan, source: PlanSource): Section[] {
  const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? [`### ${title}`, '', ...lines] : []);
  const changes = shownChanges(target);
  return [
    { topic: 'verdict', lines: [`## ${verdictOf([target])}`, '', prose(provenanceOf(target, source))] },
    {
      topic: 'changes',
      lines: titled('Applications', target.applications ? [...APPLICATIONS_HEAD, ...applicationRows(target)] : []),
    },
    { topic: 'consequences', lines: titled('Consequences', consequenceLines(target)) },
    { topic: 'data', lines: titled('Data', target.data?.length ? [...DATA_HEAD, ...dataRows(target)] : []) },
    { topic: 'findings', lines: titled('Findings', paragraphs(findingsOf(target).map(findingLines))) },
    { topic: 'changes', lines: titled('Changes', changeTable(changes)) },
    ...changes.map((change): Section => ({ topic: 'diff', lines: foldedDiff(change) })),
    { topic: 'steps', lines: titled('Steps', stepLines(target)) },
    { topic: 'digest', lines: hasWork(target) ? [`Digest: ${code(target.digest)}`] : [] },
  ];
}

function consequenceLines(target: TargetPlan): string[] {
  return shownConsequences(target).map(({ label, grave, objects, message }) => {
    const mark = grave ? `**${label.toUpperCase()}**` : label;
    return `- ${mark} ${objects.map((name) => code(name)).join(', ')}: ${prose(message)}`;
  });
}

export const APPLICATIONS_HEAD = ['| Application | Plan |', '|---|---|'];

export function applicationRows(target: TargetPlan): string[] {
  const { shown, rest } = shownApplications(target);
  const rows = shown.map(
    ({ name, summary, grave }) => `| ${code(name)} | ${grave ? `**${prose(summary)}**` : prose(summary)} |`,
  );
  return rest ? [...rows, `| | ${prose(rest)} |`] : rows;
}

/** The object, and beneath it its application. */
export function objectCell({ change, application }: ShownChange): string {
  const name = describeObject(change);
  return code(name) + (application && application !== name ? `<br><sub>in ${code(application)}</sub>` : '');
}

export const DATA_HEAD = ['| Data | Claim | Size | Details |', '|---|---|--:|---|'];

export function dataRows(target: TargetPlan): string[] {
  return shownData(target).map(
    ({ label, grave, claim, size, message }) =>
      `| ${grave ? `**${label}**` : label} | ${code(claim)} | ${prose(size)} | ${prose(message)} |`,
  );
}

function findingLines(finding: Finding): string[] {
  const { object, origin, message, next } = finding;
  const subject = [object && code(describeRef(object)), origin && code(describeOrigin(origin))].filter(Boolean);
  const about = subject.length > 0 ? ` ${subject.join(' at ')}` : '';
  const wayOut = linesOf(next ?? '');
  const advice = wayOut.length > 1 ? ['**Next:**', '', ...fenced(wayOut)] : [`**Next:** ${prose(next ?? '')}`];
  return [
    `- **${labelOf(finding)}** (${code(finding.code)})${about}: ${prose(message)}`,
    ...(next ? ['', ...indented(advice)] : []),
  ];
}

function changeTable(changes: ShownChange[]): string[] {
  const rows = changes.map((shown) => {
    const { change, notes } = shown;
    const action = change.action === 'delete' || change.action === 'replace' ? `**${change.action}**` : change.action;
    const origin = change.origin ? code(describeOrigin(change.origin)) : '';
    return `| ${action} | ${objectCell(shown)} | ${origin} | ${prose(notes.join(' '))} |`;
  });
  return rows.length > 0 ? ['| Action | Object | Source | Note |', '|---|---|---|---|', ...rows] : [];
}

export function foldedDiff({ change, diff }: ShownChange): string[] {
  if (diff.length === 0) return [];
  const lines = diff.map(({ type, text, caution }) =>
    type === 'field' ? `@@ ${text} @@${caution ? ` ${caution}` : ''}` : `${SIGNS[type]} ${text}`,
  );
  const summary = `<details><summary>${change.action} ${htmlCode(describeObject(change))}</summary>`;
  return [summary, '', ...fenced(lines, 'diff'), '', '</details>'];
}

function stepLines(target: TargetPlan): string[] {
  const fallbacks = shownFallbacks(target).flatMap(({ heading, titles }) => [
    '',
    heading,
    '',
    ...titles.map((title) => `- ${prose(title)}`),
  ]);
  const steps = shownSteps(target.steps).flatMap(({ number, title, details }) => [
    `${number}. ${prose(title)}`,
    ...indented(
      details.map(({ label, text }) => `- ${label === 'after' ? label : `**${label}:**`} ${prose(text)}`),
      `${number}. `.length,
    ),
  ]);
  return [...steps, ...fallbacks];
}
