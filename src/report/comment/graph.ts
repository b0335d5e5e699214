// The order of the steps, as a Mermaid graph.
import type { Step } from '../../plan/model.js';
import { printable } from '../printable.js';
import { stepGraphOf } from '../step-graph.js';

const MOST_BOXES = 24;
const ABREAST = 4;
const LONGEST_LABEL = 90;

/** Empty unless the order branches: a numbered list shows a chain just as well, and nobody can read a huge graph. */
export function orderGraph(steps: Step[]): string[] {
  const { boxes, edges } = stepGraphOf(steps, ABREAST);
  if (boxes.length > MOST_BOXES) return [];
  const branches = (end: 0 | 1): boolean => new Set(edges.map((edge) => edge[end])).size < edges.length;
  if (!branches(0) && !branches(1)) return [];
  return [
    '```mermaid',
    'flowchart TD',
    ...boxes.map(
      ({ numbers, title, deletes }, box) =>
        `  s${box + 1}["${numbers}: ${label(title)}"]${deletes ? ':::deletes' : ''}`,
    ),
    ...edges.map(([from, to]) => `  s${from + 1} --> s${to + 1}`),
    '  classDef deletes stroke:#cf222e,stroke-width:3px',
    '```',
  ];
}

function label(title: string): string {
  const characters = [...printable(title)];
  const short = characters.length > LONGEST_LABEL ? [...characters.slice(0, LONGEST_LABEL), '...'] : characters;
  return short.join('').replace(/[^\p{L}\p{N} /.,-]/gu, (mark) => `#${mark.codePointAt(0)};`);
}
