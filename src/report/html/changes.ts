import { distinct } from '../../base/grouping.js';
import type { TargetPlan } from '../../plan/model.js';
import { groupedChanges, leavesLinesOut } from '../change-groups.js';
import { type ShownChange, shownChanges } from '../changes.js';
import type { DiffLine } from '../line-diff.js';
import { describeOrigin } from '../summary.js';
import { html, type Markup } from './markup.js';

const MOST_UNFOLDED = 30;
const SIGNS: Record<DiffLine['type'], string> = { field: '', added: '+ ', removed: '- ', context: '  ', remark: '  ' };

/** There is no brief where it would only repeat the whole. */
export function changesSections(target: TargetPlan): { brief?: Markup; whole?: Markup } {
  if (target.changes.length === 0) return {};
  const [grouped, changes] = [groupedChanges(target), shownChanges(target)];
  const isFolded = leavesLinesOut(grouped, changes);
  const summary = grouped.map((shown) => changeRow(shown, 'group', grouped.length <= MOST_UNFOLDED));
  const actions = distinct(changes.map(({ action }) => action)).sort();
  const whole = html`<div class="changes"><h3>Changes</h3><form role="search" hidden>
<input name="search" type="search" aria-label="Search the changes" placeholder="Search names, files and diffs ( / )">
<select name="action" aria-label="Kind of change"><option value="">Every change</option>${actions.map((action) => html`<option>${action}</option>`)}</select>
<button name="toggle" type="button">Open or close all</button><output name="tally">${changes.length} of ${changes.length}</output></form>
${changes.map((shown) => changeRow(shown, 'change', !isFolded && changes.length <= MOST_UNFOLDED))}</div>`;
  return { brief: isFolded ? html`<h3>Changes in brief</h3>${summary}` : undefined, whole };
}

function changeRow(shown: ShownChange, role: 'change' | 'group', isOpen: boolean): Markup {
  const { change, action, subject, members, application, notes, diff } = shown;
  const lines = diff.map(({ type, text, caution }) => {
    return html`<span class="${type}">${SIGNS[type]}${type === 'remark' ? `(${text})` : text}${caution && `  (${caution})`}</span>`;
  });
  const aside = [
    members,
    application && application !== subject && `in ${application}`,
    change.origin && describeOrigin(change.origin),
  ];
  return html`<details class="${role} ${action}" ${isOpen && 'open'}><summary><b>${action}</b> <code>${subject}</code>
<span class="faint">${aside.filter(Boolean).join(', ')}</span></summary>${notes.map((note) => html`<p class="faint">${note}</p>`)}${lines.length > 0 && html`<pre>${lines}</pre>`}</details>`;
}
