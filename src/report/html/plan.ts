// A plan as one self-contained page, for when it is too big for a comment.

import { createHash } from 'node:crypto';
import { jsonEqual } from '../../kube/json.js';
import { describeRef } from '../../kube/object.js';
import { blocks, type Finding, hasWork, type Plan, type PlanSource, type TargetPlan } from '../../plan/model.js';
import { shownApplications } from '../applications.js';
import { shownConsequences } from '../consequences.js';
import { shownData } from '../data.js';
import { type FindingGroup, findingGroups } from '../findings.js';
import { type Highlight, highlightsOf } from '../highlights/highlights.js';
import { shownLastApply } from '../last-apply.js';
import { describeOrigin, labelOf, provenanceOf, verdictOf } from '../summary.js';
import { SCRIPT, STYLE } from './assets.js';
import { changesSections } from './changes.js';
import { html, Markup } from './markup.js';
import { stepsSection } from './steps.js';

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
  const { brief, whole } = changesSections(target);
  return html`<section id="${id}"><h2>${target.name}</h2><p class="faint">${provenanceOf(target, source)}</p>
${hasWork(target) && html`<p class="faint">Digest <code>${target.digest}</code></p>`}
${lastApplyCard(target)}${titled('Applications', applicationCards(target))}${titled('Consequences', consequences)}${titled('Data', data)}
${titled('Highlights', highlightList(target))}${titled('Findings', findingCards(target))}
${brief}${target.steps.length > 0 && stepsSection(target, id)}${whole}</section>`;
}

function applicationCards(target: TargetPlan): Markup[] {
  const { shown, rest } = shownApplications(target);
  const cards = shown.map(
    ({ name, summary, grave }) =>
      html`<div class="card ${grave ? 'grave' : 'plain'}"><p><code>${name}</code> ${summary}</p></div>`,
  );
  return rest ? [...cards, html`<p class="faint">${rest}</p>`] : cards;
}

function lastApplyCard({ lastApply }: TargetPlan): Markup | undefined {
  if (!lastApply) return undefined;
  const { heading, rows } = shownLastApply(lastApply);
  const lines = rows.map(
    ({ label, subject, message }) => html`<p><b>${label}</b> <code>${subject}</code> ${message}</p>`,
  );
  return html`<div class="card grave"><p>${heading}</p>${lines}</div>`;
}

function highlightList(target: TargetPlan): Markup[] {
  const [brief, all] = [highlightsOf(target, false), highlightsOf(target, true)];
  const rowsOf = (rows: Highlight[]): Markup =>
    html`<dl class="rows">${rows.map(({ label, objects, message }) => html`<dt>${label}</dt><dd><code>${objects}</code> ${message}</dd>`)}</dl>`;
  if (brief.length === 0) return [];
  const rest = html`<details><summary>Every highlight, with all its objects</summary>${rowsOf(all)}</details>`;
  return [rowsOf(brief), ...(jsonEqual(brief, all) ? [] : [rest])];
}

function findingCards(target: TargetPlan): Markup[] {
  const [brief, all] = [findingGroups(target, false), findingGroups(target, true)];
  const isWhole = brief.every(({ others }) => !others) && target.findings.every(({ quiet }) => !quiet);
  const rest = html`<details><summary>Every finding by itself, with those that were said before</summary>${all.map(findingCard)}</details>`;
  return [...brief.map(findingCard), ...(isWhole ? [] : [rest])];
}

function findingCard({ parts, others, next }: FindingGroup): Markup {
  const first = parts[0]?.[0] as Finding;
  const told = parts.map((alike) => {
    const headings = alike.map(({ code, object, origin }) => {
      const subject = [object && describeRef(object), origin && describeOrigin(origin)].filter(Boolean).join(' at ');
      return html`<p><b>${labelOf(first)}</b> <span class="faint">${code}</span> <code>${subject}</code></p>`;
    });
    return html`${headings}<p>${alike[0]?.message}</p>`;
  });
  return html`<div class="card ${blocks(first) ? 'grave' : first.severity === 'note' ? 'plain' : 'caution'}">
${told}${others && html`<p>${others}</p>`}${next && html`<p>Next: ${next}</p>`}</div>`;
}
