import { count } from '../../base/wording.js';
import type { TargetPlan } from '../../plan/model.js';
import { operationsOf, type StepRow } from '../operations.js';
import { shownFallbacks } from '../steps.js';
import { stepGraph } from './graph.js';
import { html, type Markup } from './markup.js';

export function stepsSection(target: TargetPlan, id: string): Markup {
  const anchor = (index: number): string => `${id}-step-${index + 1}`;
  const operations = operationsOf(target, false).map(({ title, rows }) => {
    const items = rows.map((row) => html`<li>${row.numbers}. ${row.title}${detailsOf(row)}</li>`);
    return title ? html`<li><strong>${title}</strong><ul>${items}</ul></li>` : items;
  });
  const every = operationsOf(target, true)
    .flatMap(({ rows }) => rows)
    .map((row, index) => html`<li id="${anchor(index)}">${row.title}${detailsOf(row)}</li>`);
  const graph = stepGraph(target.steps, anchor);
  return html`<h3>Steps</h3><ul class="operations">${operations}</ul>${fallbacksOf(target, false)}
${graph && html`<details open><summary>The order, as a graph</summary>${graph}</details>`}
<details><summary>All ${count(every.length, 'step')}, with bookkeeping, gates and reasons</summary><ol>${every}</ol>${fallbacksOf(target, true)}</details>`;
}

function detailsOf({ details }: StepRow): Markup[] {
  return details.map(({ label, text }) => html`<p class="faint">${label}${label !== 'after' && ':'} ${text}</p>`);
}

function fallbacksOf(target: TargetPlan, full: boolean): Markup[] {
  return shownFallbacks(target, full).map(
    ({ heading, titles }) => html`<p>${heading}</p><ul>${titles.map((title) => html`<li>${title}</li>`)}</ul>`,
  );
}
