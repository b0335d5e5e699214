// The order of the steps as an SVG, a row to a stage. It is drawn twice, since a phone has room for fewer boxes abreast.
import { Graph, layout } from '@dagrejs/dagre';
import { groupBy } from '../../base/grouping.js';
import type { Step } from '../../plan/model.js';
import { wrapped } from '../printable.js';
import { type Box, stepGraphOf } from '../step-graph.js';
import { html, type Markup } from './markup.js';

interface Size {
  name: 'wide' | 'narrow';
  abreast: number;
  /** Of a box, in pixels. */
  width: number;
}

interface Point {
  x: number;
  y: number;
}

const SIZES: Size[] = [
  { name: 'wide', abreast: 4, width: 250 },
  { name: 'narrow', abreast: 2, width: 164 },
];
const MOST_BOXES = 150;
const [CHARACTER, LINE, PADDING] = [7.3, 16, 8];
const MOST_LINES = 6;

export function stepGraph(steps: Step[], anchor: (index: number) => string): Markup | undefined {
  const drawings = SIZES.flatMap((size) => draw(steps, size, anchor) ?? []);
  return drawings.length > 0
    ? html`<div class="graph" role="group" aria-label="The order of the steps, from top to bottom">${drawings}</div>`
    : undefined;
}

function draw(steps: Step[], { name, abreast, width }: Size, anchor: (index: number) => string): Markup | undefined {
  const { boxes, edges } = stepGraphOf(steps, abreast);
  if (edges.length === 0 || boxes.length > MOST_BOXES) return undefined;
  const labels = boxes.map((box) => labelOf(box, Math.floor((width - 2 * PADDING) / CHARACTER)));
  const graph = new Graph().setGraph({ nodesep: 12, edgesep: 8, ranksep: 24, marginx: 2, marginy: 2 });
  // The boxes of a row are equally high, and edges leave by the bottom, so that none cuts a neighbour's corner.
  for (const row of groupBy(boxes.keys(), (box) => boxes[box]?.stage).values()) {
    const height = Math.max(...row.map((box) => labels[box]?.length ?? 0)) * LINE + 2 * PADDING;
    for (const box of row) graph.setNode(`${box}`, { width, height });
  }
  // Left to itself, the layout would move boxes to other rows, and so crowd those.
  for (const [from, to] of edges.toReversed())
    graph.setEdge(`${from}`, `${to}`, { minlen: (boxes[to] as Box).stage - (boxes[from] as Box).stage });
  layout(graph);

  const onRim = (box: number, { x }: Point, side: 1 | -1): Point => {
    const { y, height } = graph.node(`${box}`);
    return { x, y: y + (side * height) / 2 };
  };
  const lines = edges.map(([from, to]) => {
    const points: Point[] = graph.edge(`${from}`, `${to}`).points;
    const [start, end] = [onRim(from, points[0] as Point, 1), onRim(to, points.at(-1) as Point, -1)];
    return html`<path d="${curveThrough([start, ...points.slice(1, -1), end])}"/>`;
  });
  const nodes = boxes.map(({ index, title, deletes }, box) => {
    const { x, y, height } = graph.node(`${box}`);
    const texts = labels[box]?.map(
      (line, row) => html`<text x="${PADDING}" y="${PADDING + 12 + row * LINE}">${line}</text>`,
    );
    return html`<a href="#${anchor(index)}" class="${deletes && 'delete'}" transform="translate(${x - width / 2} ${y - height / 2})">
<title>${title}</title><rect width="${width}" height="${height}" rx="6"/>${texts}</a>`;
  });
  const whole = graph.graph();
  return html`<svg class="${name}" width="${whole.width}" height="${whole.height}" viewBox="0 0 ${whole.width} ${whole.height}">${lines}${nodes}</svg>`;
}

/** Namespaces are left out, and a name that is longer than a line is broken. */
function labelOf({ numbers, title }: Box, length: number): string[] {
  const short = title.replace(/\b[a-z\d-]+\/(?=[A-Z]\w+\/)/g, '').replaceAll('PersistentVolumeClaim', 'PVC');
  const words = `${numbers}. ${short}`.match(new RegExp(`\\S{1,${length}}`, 'gu')) ?? [];
  const lines = wrapped(words, length, '');
  return lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES - 1), '…'] : lines;
}

function curveThrough([start, ...rest]: Point[]): string {
  const at = ({ x, y }: Point): string => `${Math.round(x)} ${Math.round(y)}`;
  const curves = rest.map((point, index) => {
    const next = rest[index + 1];
    return next ? `Q${at(point)} ${at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 })}` : `L${at(point)}`;
  });
  return `M${at(start as Point)}${curves.join('')}`;
}
