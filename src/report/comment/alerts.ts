// What a reviewer must not miss: consequences and findings, in GitHub's coloured boxes.

import { groupBy } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { blocks, type Finding, type TargetPlan } from '../../plan/model.js';
import { type ShownConsequence, shownConsequences } from '../consequences.js';
import { type FindingGroup, findingGroups, isGrave } from '../findings.js';
import { code, fenced, prose } from '../markdown/literal.js';
import { aboutOf, lastApplyLines } from '../markdown/rows.js';
import { indented, linesOf } from '../printable.js';
import { labelOf } from '../summary.js';
import type { Block, Piece } from './fit.js';

const MOST_OBJECTS_A_LINE = 20;
const LONGEST_MESSAGE = 1500;

export function alertBlocks(target: TargetPlan, full: boolean): Block[] {
  const consequences = shownConsequences(target);
  const groups = groupBy(findingGroups(target, full), ({ parts }) => {
    const first = parts[0]?.[0] as Finding;
    return blocks(first) ? 'blocking' : isGrave(first) ? 'allowed' : 'minor';
  });
  const opening = lastApplyLines(target);
  return [
    alert('WARNING', opening.length > 0 ? [{ worth: 'verdict', lines: opening }] : []),
    alert('CAUTION', [
      ...(groups.get('blocking') ?? []).flatMap((group) => findingPieces(group, 'risk')),
      ...consequences.filter(({ grave }) => grave).flatMap(consequencePieces),
      ...(groups.get('allowed') ?? []).flatMap((group) => findingPieces({ ...group, next: undefined }, 'risk')),
    ]),
    {
      pieces: [
        ...consequences.filter(({ grave }) => !grave).flatMap(consequencePieces),
        ...(groups.get('minor') ?? []).flatMap((group) => findingPieces(group, 'warning')),
      ],
    },
  ];
}

/** Findings with one message share an item, which names each. The way out comes once, after the last. */
function findingPieces({ parts, others, next }: FindingGroup, worth: 'risk' | 'warning'): Piece[] {
  const items = parts.flatMap((alike) => inLines(alike));
  return items.flatMap((alike, index) => {
    const first = alike[0] as Finding;
    const isLast = index === items.length - 1;
    const message = [first.message, isLast && others].filter(Boolean).join(' ');
    return problemPieces(
      { ...first, message, next: isLast ? next : undefined },
      labelOf(first),
      worth,
      alike.length > 1 ? alike.map(({ object }) => aboutOf({ object })).join() : undefined,
    );
  });
}

function inLines<T>(objects: T[]): T[][] {
  return Array.from({ length: Math.ceil(objects.length / MOST_OBJECTS_A_LINE) }, (_, line) =>
    objects.slice(line * MOST_OBJECTS_A_LINE, (line + 1) * MOST_OBJECTS_A_LINE),
  );
}

export function alert(kind: 'CAUTION' | 'WARNING' | 'IMPORTANT', pieces: Piece[]): Block {
  const quoted = ({ worth, lines }: Piece): Piece => ({ worth, lines: lines.map((line) => `> ${line}`.trimEnd()) });
  return { head: [`> [!${kind}]`], pieces: pieces.map(quoted) };
}

/** An item of a list. The way out of a risk is a piece of its own, which is left out sooner. */
export function problemPieces(
  problem: Problem,
  label: string,
  worth: 'risk' | 'warning',
  about = aboutOf(problem),
): Piece[] {
  const { message, next } = problem;
  const item = `- **${label}**${about}: ${prose(clipped(message))}`;
  const advice = next ? indented(adviceLines(next)) : [];
  if (worth === 'warning' || !next) return [{ worth, lines: [item, ...advice] }];
  return [
    { worth, lines: [item] },
    { worth: 'explanation', lines: advice },
  ];
}

export function adviceLines(next: string): string[] {
  const lines = linesOf(clipped(next));
  return lines.length > 1 ? ['- **Next:**', ...indented(fenced(lines))] : [`- **Next:** ${prose(clipped(next))}`];
}

export function clipped(text: string): string {
  return text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)} ...` : text;
}

function consequencePieces({ label, grave, objects, message }: ShownConsequence): Piece[] {
  return inLines(objects).map((some) => {
    const names = some.map((name) => code(name));
    const lines = [`- **${label}:** ${names.join(', ')}${objects.length > 1 ? ':' : ''} ${prose(clipped(message))}`];
    return { worth: grave ? 'grave consequence' : 'warning', lines };
  });
}
