// A plan as one self-contained page, for when it is too big for a comment.

import { createHash } from 'node:crypto';
import { count } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import { blocks, type Finding, hasWork, type Plan, type PlanSource, type TargetPlan } from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import { type ShownChange, shownChanges } from '../changes.js';
import { shownConsequences } from '../consequences.js';
import { shownData } from '../data.js';
import type { DiffLine } from '../line-diff.js';
import { shownFallbacks, shownSteps } from '../steps.js';
import { describeObject, describeOrigin, findingsOf, labelOf, provenanceOf, verdictOf } from '../summary.js';
import { SCRIPT, STYLE } from './assets.js';
import { stepGraph } from './graph.js';
import { html, Markup } from './markup.js';

const MOST_UNFOLDED = 30;
const SIGNS: Record<DiffLine['type'], string> = { field: '', added: '+ ', removed: '- ', context: '  ', remark: '  ' };

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export function planHtml({ targets, source }: Plan): string {
  const verdict = verdictOf(targets);
  const contents = targets.map(
    (target, index) => html`<li><a href="#target-${index}">${target.name}</a>: ${verdictOf([target])}</li>`,
  );
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}">
<title>${targets.map(({ name }) => name).join(', ')}: ${verdict}</title><style>${new Markup(STYLE)}</style></head>
<body><main><h1>${verdict}</h1>${targets.length > 1 && html`<nav aria-label="Targets"><ul>${contents}</ul></nav>`}
${targets.map((target, index) => targetSection(target, source, `target-${index}`))}
</main><script>${new Markup(SCRIPT)}</script></body></html>
`.text;
}

function targetSection(target: TargetPlan, source: PlanSource, id: string): Markup {
  const titled = (title: string, cards: Markup[]): Markup | false =>
    cards.length > 0 && html`<h3>${title}</h3>${cards}`;
  const consequences = shownConsequences(target).map(
    ({ label, grave, objects, message }) =>
      html`<div class="card ${grave ? 'grave' : 'caution'}"><p><b>${label}</b> <code>${objects.join(', ')}</code> ${message}</p></div>`,
  );
  const data = shownData(target).map(
    ({ label, grave, claim, size, message }) =>
      html`<div class="card ${grave ? 'grave' : 'caution'}"><p><b>${label}</b> <code>${claim}</code> <span class="faint">${size}</span> ${message}</p></div>`,
  );
  return html`<section id="${id}"><h2>${target.name}</h2><p class="faint">${provenanceOf(target, source)}</p>
${hasWork(target) && html`<p class="faint">Digest <code>${target.digest}</code></p>`}
${titled('Applications', applicationCards(target))}${titled('Consequences', consequences)}${titled('Data', data)}${titled('Findings', findingsOf(target).map(findingCard))}
${target.steps.length > 0 && stepsSection(target, id)}${target.changes.length > 0 && changesSection(shownChanges(target))}</section>`;
}

function applicationCards(target: TargetPlan): Markup[] {
  const { shown, rest } = shownApplications(target);
  const cards = shown.map(
    ({ name, summary, grave }) =>
      html`<div class="card ${grave ? 'grave' : 'plain'}"><p><code>${name}</code> ${summary}</p></div>`,
  );
  return rest ? [...cards, html`<p class="faint">${rest}</p>`] : cards;
}

function findingCard(finding: Finding): Markup {
  const { code, object, origin, message, next, severity } = finding;
  const subject = [object && describeRef(object), origin && describeOrigin(origin)].filter(Boolean).join(' at ');
  return html`<div class="card ${blocks(finding) ? 'grave' : severity === 'note' ? 'plain' : 'caution'}">
<p><b>${labelOf(finding)}</b> <span class="faint">${code}</span> <code>${subject}</code></p><p>${message}</p>${next && html`<p>Next: ${next}</p>`}</div>`;
}

function stepsSection(target: TargetPlan, id: string): Markup {
  const { steps } = target;
  const fallbacks = shownFallbacks(target).map(
    ({ heading, titles }) => html`<p>${heading}</p><ul>${titles.map((title) => html`<li>${title}</li>`)}</ul>`,
  );
  const anchor = (index: number): string => `${id}-step-${index + 1}`;
  const items = shownSteps(steps).map(({ title, details }, index) => {
    const told = details.map(
      ({ label, text }) => html`<p class="faint">${label}${label !== 'after' && ':'} ${text}</p>`,
    );
    return html`<li id="${anchor(index)}">${title}${told}</li>`;
  });
  return html`<h3>Steps</h3>${stepGraph(steps, anchor)}
<details ${steps.length <= MOST_UNFOLDED && 'open'}><summary>${count(steps.length, 'step')}, with gates and reasons</summary><ol>${items}</ol>${fallbacks}</details>`;
}

function changesSection(changes: ShownChange[]): Markup {
  const actions = [...new Set(changes.map(({ change }) => change.action))].sort();
  return html`<div class="changes"><h3>Changes</h3><form role="search" hidden>
<input name="search" type="search" aria-label="Search the changes" placeholder="Search names, files and diffs ( / )">
<select name="action" aria-label="Kind of change"><option value="">Every change</option>${actions.map((action) => html`<option>${action}</option>`)}</select>
<button name="toggle" type="button">Open or close all</button><output name="tally">${changes.length} of ${changes.length}</output></form>
${changes.map((change) => changeRow(change, changes.length <= MOST_UNFOLDED))}</div>`;
}

function changeRow({ change, application, notes, diff }: ShownChange, isOpen: boolean): Markup {
  const lines = diff.map(({ type, text, caution }) => {
    const shown = type === 'remark' ? `(${text})` : text;
    return html`<span class="${type}">${SIGNS[type]}${shown}${caution && `  (${caution})`}</span>`;
  });
  return html`<details class="change ${change.action}" ${isOpen && 'open'}><summary><b>${change.action}</b> <code>${describeObject(change)}</code>
<span class="faint">${application && `in ${application}, `}${change.origin && describeOrigin(change.origin)}</span></summary>${notes.map((note) => html`<p class="faint">${note}</p>`)}${lines.length > 0 && html`<pre>${lines}</pre>`}</details>`;
}
