// The end of a long output is what people see first.
import { abridged, listOf } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import { blocks, type Finding, hasWork, isBlocked, type TargetPlan } from '../../plan/model.js';
import { gravestFirst, isGrave } from '../findings.js';
import { indented, linesOf } from '../printable.js';
import { dangersOf, verdictOf, whyBlocked } from '../summary.js';
import type { Paint, Style } from './paint.js';

export interface ViewOptions {
  /** Every line, with nothing folded or quiet. Default: false. */
  full?: boolean;
  /** The text goes to a terminal, and so ends with the verdict. Default: false. */
  terminal?: boolean;
}

const SCREEN = 24;
/** At two rows of 80 columns each, they fit that screen. */
const MOST_REASONS = 8;
const LONGEST_REASON = 130;

export function styleOf(targets: TargetPlan[]): Style {
  return targets.some(isBlocked) ? 'red' : targets.some(hasWork) ? 'yellow' : 'green';
}

/** `height`: the lines that come before it. */
export function closing(targets: TargetPlan[], height: number, paint: Paint, { terminal }: ViewOptions): string[][] {
  const grave = gravestFirst(targets.flatMap(({ findings }) => findings.filter(isGrave)));
  const reasons = grave.filter(blocks);
  const refusal = `${paint(`This plan is blocked by ${whyBlocked(reasons)}.`, 'bold', 'red')} The ways on are under "Findings".`;
  const consent = paint('This plan takes risks that are allowed:', 'bold', 'yellow');
  const longest = terminal ? LONGEST_REASON : undefined;
  const dangers = dangersOf(targets);
  const verdict = `${verdictOf(targets)}${dangers.length > 0 ? ` It ${listOf(dangers)}.` : ''}`;
  return [
    reasons[0]
      ? [
          refusal,
          ...reasonLines(reasons, paint, longest),
          paint(`For more: gateplan explain ${reasons[0].code}`, 'dim'),
        ]
      : [],
    reasons.length === 0 && grave.length > 0 && height > SCREEN ? [consent, ...reasonLines(grave, paint, longest)] : [],
    terminal && height > 1 ? [paint(verdict, 'bold', styleOf(targets))] : [],
  ];
}

function reasonLines(findings: Finding[], paint: Paint, longest?: number): string[] {
  const lines = findings.slice(0, MOST_REASONS).map(({ code, object, message }) => {
    const reason = `${object ? `${describeRef(object)}: ` : ''}${linesOf(message)[0]}`;
    return `${paint(`[${code}]`, 'red')} ${paint(abridged(reason, longest))}`;
  });
  return indented(findings.length > MOST_REASONS ? [...lines, `and ${findings.length - MOST_REASONS} more`] : lines);
}
