import { count } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import { blocks, type Finding, hasWork, type Plan, type PlanSource, type TargetPlan } from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import { groupedChanges } from '../change-groups.js';
import { type ShownChange, shownChanges } from '../changes.js';
import { shownConsequences } from '../consequences.js';
import { shownData } from '../data.js';
import { type FindingGroup, findingGroups } from '../findings.js';
import { highlightsOf } from '../highlights/highlights.js';
import { shownLastApply } from '../last-apply.js';
import type { DiffLine } from '../line-diff.js';
import { noteOnBookkeeping, operationsOf } from '../operations.js';
import { indented, joinLines, linesOf, paragraphs } from '../printable.js';
import { shownFallbacks } from '../steps.js';
import { describeOrigin, labelOf, provenanceOf, verdictOf, whyBlocked } from '../summary.js';
import { code, fenced, htmlCode, prose } from './literal.js';

const SIGNS: Record<DiffLine['type'], string> = { field: '@@', added: '+', removed: '-', context: ' ', remark: '#' };

export function planMarkdown({ targets, source }: Plan, full: boolean): string {
  const reasons = targets.flatMap(({ findings }) => findings.filter(blocks));
  const overall = targets.length === 1 ? [] : [`# ${count(targets.length, 'target')}. ${verdictOf(targets)}`];
  const refusal = `**This plan is blocked by ${whyBlocked(reasons)}.** The ways on are under "Findings".`;
  const sections = targets.flatMap((target) => targetSections(target, source, full));
  return joinLines(paragraphs([overall, ...sections, reasons.length > 0 ? [refusal] : []]));
}

function targetSections(target: TargetPlan, source: PlanSource, full: boolean): string[][] {
  const titled = (title: string, lines: string[], head: string[] = []): string[] =>
    lines.length > 0 ? [`### ${title}`, '', ...head, ...lines] : [];
  const changes = full ? shownChanges(target) : groupedChanges(target);
  return [
    [`## ${verdictOf([target])}`, '', prose(provenanceOf(target, source))],
    lastApplyLines(target),
    titled('Applications', applicationRows(target), APPLICATIONS_HEAD),
    titled('Consequences', consequenceLines(target)),
    titled('Data', dataRows(target), DATA_HEAD),
    titled('Highlights', highlightRows(target, full), HIGHLIGHTS_HEAD),
    titled('Findings', paragraphs(findingGroups(target, full).map(findingLines))),
    titled('Changes', changes.map(changeRow), ['| Action | Object | Source | Note |', '|---|---|---|---|']),
    ...changes.map(foldedDiff),
    titled('Steps', stepLines(target, full)),
    hasWork(target) ? [`Digest: ${code(target.digest)}`] : [],
  ];
}

export function lastApplyLines({ lastApply }: TargetPlan): string[] {
  if (!lastApply) return [];
  const { heading, rows } = shownLastApply(lastApply);
  const items = rows.map(
    ({ label, subject, message }) => `- **${label}:** ${prose(subject)}${message && `: ${prose(message)}`}`,
  );
  return paragraphs([[prose(heading)], items]);
}

export const HIGHLIGHTS_HEAD = ['| Look at | Object | Afterwards |', '|---|---|---|'];

export function highlightRows(target: TargetPlan, full: boolean): string[] {
  return highlightsOf(target, full).map(
    ({ label, objects, message }) => `| ${label} | ${prose(objects)} | ${prose(message)} |`,
  );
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

/** The object, and beneath it its members and its application. */
export function objectCell({ subject, members, application }: ShownChange): string {
  const asides = [members && prose(members), application && application !== subject && `in ${code(application)}`];
  return [
    members ? prose(subject) : code(subject),
    ...asides.flatMap((aside) => (aside ? `<sub>${aside}</sub>` : [])),
  ].join('<br>');
}

export const DATA_HEAD = ['| Data | PVC | Size | Details |', '|---|---|--:|---|'];

export function dataRows(target: TargetPlan): string[] {
  return shownData(target).map(
    ({ label, grave, claim, size, message }) =>
      `| ${grave ? `**${label}**` : label} | ${code(claim)} | ${prose(size)} | ${prose(message)} |`,
  );
}

function findingLines({ parts, others, next }: FindingGroup): string[] {
  const items = parts.flatMap((alike) =>
    alike.map(
      (finding, index) =>
        `- **${labelOf(finding)}** (${code(finding.code)})${aboutOf(finding)}${index === alike.length - 1 ? `: ${prose(finding.message)}` : ''}`,
    ),
  );
  const wayOut = linesOf(next ?? '');
  const advice = wayOut.length > 1 ? ['**Next:**', '', ...fenced(wayOut)] : [`**Next:** ${prose(next ?? '')}`];
  return paragraphs([items, indented(others ? [prose(others)] : []), indented(next ? advice : [])]);
}

/** Such as ` Kind/name at file:line`. */
export function aboutOf({ object, origin }: Pick<Finding, 'object' | 'origin'>): string {
  const subject = [object && code(describeRef(object)), origin && code(describeOrigin(origin))].filter(Boolean);
  return subject.length > 0 ? ` ${subject.join(' at ')}` : '';
}

function changeRow(shown: ShownChange): string {
  const { change, action, notes } = shown;
  const origin = change.origin ? code(describeOrigin(change.origin)) : '';
  return `| ${action === 'delete' || action === 'replace' ? `**${action}**` : action} | ${objectCell(shown)} | ${origin} | ${prose(notes.join(' '))} |`;
}

export function foldedDiff({ action, subject, diff }: ShownChange): string[] {
  if (diff.length === 0) return [];
  const lines = diff.map(({ type, text, caution }) =>
    type === 'field' ? `@@ ${text} @@${caution ? ` ${caution}` : ''}` : `${SIGNS[type]} ${text}`,
  );
  const summary = `<details><summary>${action} ${htmlCode(subject)}</summary>`;
  return [summary, '', ...fenced(lines, 'diff'), '', '</details>'];
}

/** Markdown would renumber an ordered list, and these numbers are those of the apply. */
function stepLines(target: TargetPlan, full: boolean): string[] {
  const operations = operationsOf(target, full).flatMap(({ title, rows }) => {
    const lines = rows.flatMap(({ numbers, title, details }) => [
      `- Step ${numbers}. ${prose(title)}`,
      ...indented(details.map(({ label, text }) => `- ${label === 'after' ? label : `**${label}:**`} ${prose(text)}`)),
    ]);
    return title ? [`- **${prose(title)}**`, ...indented(lines)] : lines;
  });
  const note = full ? undefined : noteOnBookkeeping(target);
  const fallbacks = shownFallbacks(target, full).flatMap(({ heading, titles }) => [
    [heading],
    titles.map((title) => `- ${prose(title)}`),
  ]);
  return paragraphs([operations, note ? [note] : [], ...fallbacks]);
}
