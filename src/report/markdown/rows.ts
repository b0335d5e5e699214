// Parts of a plan as lines of Markdown. comment/ lays them out.
import { describeRef } from '../../kube/object.js';
import type { Finding, TargetPlan } from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import type { ShownChange } from '../changes.js';
import { shownData } from '../data.js';
import { highlightsOf } from '../highlights/highlights.js';
import { shownLastApply } from '../last-apply.js';
import type { DiffLine } from '../line-diff.js';
import { paragraphs } from '../printable.js';
import { describeOrigin } from '../summary.js';
import { code, fenced, htmlCode, prose } from './literal.js';

const SIGNS: Record<DiffLine['type'], string> = { field: '@@', added: '+', removed: '-', context: ' ', remark: '#' };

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

/** A finding's subject, such as ` Kind/name at file:line`. */
export function aboutOf({ object, origin }: Pick<Finding, 'object' | 'origin'>): string {
  const subject = [object && code(describeRef(object)), origin && code(describeOrigin(origin))].filter(Boolean);
  return subject.length > 0 ? ` ${subject.join(' at ')}` : '';
}

export function foldedDiff({ action, subject, diff }: ShownChange): string[] {
  if (diff.length === 0) return [];
  const lines = diff.map(({ type, text, caution }) =>
    type === 'field' ? `@@ ${text} @@${caution ? ` ${caution}` : ''}` : `${SIGNS[type]} ${text}`,
  );
  const summary = `<details><summary>${action} ${htmlCode(subject)}</summary>`;
  return [summary, '', ...fenced(lines, 'diff'), '', '</details>'];
}
