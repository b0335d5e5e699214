// Meets a size limit by leaving out whole pieces, least important first, so that no fence or table is ever cut.
import { count, listOf } from '../../base/wording.js';
import { joinLines, paragraphs } from '../printable.js';

/** Most important first. */
const WORTH = [
  'verdict',
  'grave consequence',
  'risk',
  'data row',
  'delete',
  'explanation',
  'highlight',
  'change',
  'warning',
  'step',
  'graph',
  'diff',
] as const;
const LAST_ESSENTIAL = WORTH.indexOf('delete');

export interface Piece {
  worth: (typeof WORTH)[number];
  lines: string[];
}

/** A paragraph, list or table. The head and foot are shown if any piece is. */
export interface Block {
  head?: string[];
  pieces: Piece[];
  foot?: string[];
  /** The block says less than the full plan does. */
  isAbridged?: boolean;
}

export interface Limit {
  /** The most bytes of UTF-8. */
  bytes: number;
  /** A sentence of Markdown that says where the rest is. */
  elsewhere: string;
}

const ROOM_FOR_NOTICE = 400;

export function paragraph(worth: Piece['worth'], ...lines: string[]): Block {
  return { pieces: lines.length > 0 ? [{ worth, lines }] : [] };
}

export function fit(blocks: Block[], { bytes, elsewhere }: Limit): string {
  const leftOut = piecesToLeaveOut(blocks, bytes - ROOM_FOR_NOTICE - sizeOf([elsewhere]));
  const shown = blocks.map(({ head = [], pieces, foot = [] }) => {
    const lines = pieces.filter((piece) => !leftOut.has(piece)).flatMap((piece) => piece.lines);
    return lines.length > 0 ? [...head, ...lines, ...foot] : [];
  });
  if (leftOut.size > 0) shown.splice(1, 0, [`_Left out to fit: ${tally([...leftOut])}._ ${elsewhere}`]);
  else if (blocks.some(({ isAbridged }) => isAbridged)) shown.splice(-1, 0, [`_Some lines are folded._ ${elsewhere}`]);
  return joinLines(paragraphs(shown));
}

function piecesToLeaveOut(blocks: Block[], bytes: number): Set<Piece> {
  const ranked = blocks
    .flatMap((block) => block.pieces.map((piece) => ({ block, piece, rank: WORTH.indexOf(piece.worth) })))
    .sort((left, right) => left.rank - right.rank);
  const opened = new Set<Block>();
  const leftOut = new Set<Piece>();
  let room = bytes;
  let lostEssential = false;
  for (const { block, piece, rank } of ranked) {
    const frame = opened.has(block) ? [] : ['', ...(block.head ?? []), ...(block.foot ?? [])];
    const size = sizeOf(frame) + sizeOf(piece.lines);
    if (size > room || (lostEssential && rank > LAST_ESSENTIAL)) {
      leftOut.add(piece);
      lostEssential ||= rank <= LAST_ESSENTIAL;
    } else {
      opened.add(block);
      room -= size;
    }
  }
  return leftOut;
}

function sizeOf(lines: string[]): number {
  return Buffer.byteLength(joinLines(lines));
}

function tally(pieces: Piece[]): string {
  const amounts = WORTH.flatMap((worth) => {
    const amount = pieces.filter((piece) => piece.worth === worth).length;
    return amount > 0 ? count(amount, worth) : [];
  });
  return listOf(amounts, WORTH.length);
}
