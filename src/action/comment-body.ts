// The layout of our comment: a hidden first line for machines, then what became of the plan, then the plan.
import { type Block, fit } from '../report/comment/fit.js';
import type { Review } from './review.js';

/** GitHub takes 65,536 characters, and a character is at least a byte. */
const MOST_BYTES = 65_000;
const DIVIDER = '\n<!-- gateplan: the reviewed plan follows -->\n';
const REVIEWED = '\n---\n\n**The plan that was reviewed**\n\n';
const TOO_LONG = 'It no longer fits here. It is in the edit history of this comment.\n';

export interface CommentBody {
  review?: Review;
  /** The Markdown that was reviewed. */
  plan: string;
  /** A job has reported on the merge, so the review is closed. */
  hasOutcome: boolean;
}

export function isBodyOf(use: string, text: string): boolean {
  return text.startsWith(`<!-- gateplan ${use} `);
}

/** Only the first line is read for the record. Whatever comes from a manifest is below it. */
export function parseBody(text: string): CommentBody {
  const [first = '', ...rest] = text.split(/\r?\n/);
  const shown = `\n${rest.join('\n')}`;
  // A pod's log may imitate the divider, but it stands above the real one. In a plan, users' text never starts a line.
  const divider = shown.lastIndexOf(DIVIDER);
  const plan = divider === -1 ? shown : shown.slice(divider + DIVIDER.length).replace(REVIEWED, '');
  return { review: parseReview(first), plan: plan.trim(), hasOutcome: divider !== -1 };
}

function parseReview(line: string): Review | undefined {
  try {
    const review = JSON.parse(line.match(/^<!-- gateplan \w+ (.*) -->$/)?.[1] ?? '');
    return typeof review.head === 'string' && Array.isArray(review.targets) ? review : undefined;
  } catch {
    return undefined;
  }
}

export function planBody(use: string, review: Review, plan: Block[], runUrl: string | undefined): string {
  const record = recordLine(use, review);
  return record + fitted(plan, record, runUrl);
}

/** Keeps the record and the reviewed plan as they were: only the first line of `earlier` ever approves anything. */
export function outcomeBody(
  use: string,
  earlier: CommentBody | undefined,
  outcome: Block[],
  runUrl: string | undefined,
): string {
  const record = recordLine(use, earlier?.review);
  const top = record + fitted(outcome, record + DIVIDER + REVIEWED + TOO_LONG, runUrl) + DIVIDER;
  if (!earlier?.plan) return top;
  const whole = `${top}${REVIEWED}${earlier.plan}\n`;
  return Buffer.byteLength(whole) <= MOST_BYTES ? whole : top + REVIEWED + TOO_LONG;
}

function recordLine(use: string, review: Review | undefined): string {
  // An HTML comment may not contain two dashes in a row, and a target's name may.
  return `<!-- gateplan ${use} ${JSON.stringify(review ?? {}).replaceAll('-', '\\u002d')} -->\n\n`;
}

function fitted(blocks: Block[], beside: string, runUrl: string | undefined): string {
  const elsewhere = `The full plan is in the ${runUrl ? `[job summary](${runUrl})` : 'job summary'}.`;
  return fit(blocks, { bytes: MOST_BYTES - Buffer.byteLength(beside), elsewhere });
}
