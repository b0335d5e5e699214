import { formatDuration } from '../../base/duration.js';
import { count } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import type { Evidence, StepResult, TargetResult } from '../../plan/events.js';
import { type ApplyResult, needsNewPlan } from '../../plan/results.js';
import { indented, joinLines, linesOf, paragraphs } from '../printable.js';
import { ranges } from '../steps.js';
import { labelled, type Paint, painter, type TextOptions } from './paint.js';
import { problemLines } from './problems.js';

export interface ApplyReportOptions extends TextOptions {
  /** The command that continues this apply, quoted for a shell. */
  continueWith?: string;
}

const ENDINGS: Record<Exclude<TargetResult['outcome'], 'succeeded' | 'not-started'>, string> = {
  failed: 'failed',
  interrupted: 'was interrupted',
  declined: 'was stopped at your request',
  stale: 'stopped because the cluster changed under the plan',
  'lock-lost': 'stopped because its lock was lost',
};
const MOST_LISTED = 15;

export function formatApplyResult({ targets }: ApplyResult, options: ApplyReportOptions = {}): string {
  const paint = painter(options);
  const blocks = targets.flatMap((target) => targetBlocks(target, paint));
  return joinLines(paragraphs([...blocks, wayOn(targets, options.continueWith, paint)]));
}

function targetBlocks(result: TargetResult, paint: Paint): string[][] {
  const { target, outcome, steps, fallback = [], held, problems } = result;
  const withOutcome = (...outcomes: StepResult['outcome'][]): StepResult[] =>
    steps.filter((step) => outcomes.includes(step.outcome));
  const done = withOutcome('done', 'skipped');
  const elapsed = formatDuration(result.elapsedMs / 1000);
  if (outcome === 'not-started') return [[paint(`Target ${target} was not started.`, 'bold', 'yellow')]];
  if (outcome === 'succeeded' && result.alreadyApplied) {
    const verdict = `Target ${target} was already applied. Nothing was written, and only its gates were checked.`;
    return [[paint(verdict, 'bold', 'green')]];
  }
  if (outcome === 'succeeded') {
    const summary = steps.length > 0 ? `${count(steps.length, 'step')} done in ${elapsed}` : 'nothing to do';
    return [
      [paint(`${result.removed ? 'Removed' : 'Applied'} target ${target}: ${summary}.`, 'bold', 'green')],
      ...problems.map((problem) => problemLines(problem, paint, 'Warning', 'yellow')),
    ];
  }
  const progress = `${done.length} of ${count(steps.length, 'step')} done`;
  const stopped = held.map((ref) => paint(describeRef(ref)));
  return [
    [paint(`Target ${target} ${ENDINGS[outcome]}: ${progress} in ${elapsed}.`, 'bold', 'red')],
    stepList(paint('Done', 'bold', 'green'), done, paint),
    ...withOutcome('failed').map((step) => failureLines(step, paint)),
    stepList(
      paint('Then put back', 'bold', 'green'),
      fallback.filter((step) => step.outcome === 'done'),
      paint,
    ),
    ...fallback.filter((step) => step.outcome === 'failed').map((step) => failureLines(step, paint)),
    ...problems.map((problem) => problemLines(problem, paint)),
    stepList(paint('Begun, and not finished', 'bold', 'yellow'), withOutcome('unfinished'), paint),
    stepList(paint('Not done', 'bold'), withOutcome('not-started'), paint),
    held.length > 0
      ? [paint('Left stopped, paused or held until an apply finishes', 'bold', 'red'), ...indented(stopped)]
      : [],
  ];
}

function stepList(heading: string, steps: StepResult[], paint: Paint): string[] {
  if (steps.length === 0) return [];
  const lines = steps.slice(0, MOST_LISTED).map(({ number, title, outcome, detail }) => {
    return paint(`${number}. ${title}`) + (outcome === 'unfinished' && detail ? paint(` (${detail})`, 'dim') : '');
  });
  const rest = steps.slice(MOST_LISTED).map((step) => step.number);
  return [heading, ...indented(rest.length > 0 ? [...lines, `and ${rest.length} more: ${ranges(rest)}`] : lines)];
}

function failureLines({ number, title, wants, detail, evidence = [], wayOut }: StepResult, paint: Paint): string[] {
  return [
    `${paint(`Failed at step ${number}:`, 'bold', 'red')} ${paint(title, 'bold')}`,
    ...indented([
      ...labelled(paint, 'Wants: ', wants, 'bold'),
      ...labelled(paint, wants ? 'Sees:  ' : 'Cause: ', detail, 'bold'),
      ...evidence.flatMap((item) => evidenceLines(item, paint)),
      ...labelled(paint, 'Next:  ', wayOut, 'bold'),
    ]),
  ];
}

export function evidenceLines({ object, events, log }: Evidence, paint: Paint): string[] {
  const quoted = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint(heading, 'bold'), ...lines.flatMap(linesOf).map((line) => `  | ${paint(line)}`)] : [];
  return [
    ...quoted(`Events of ${describeRef(object)}:`, events),
    ...quoted(`Log of ${describeRef(object)}, container ${log?.container}:`, log?.lines ?? []),
  ];
}

function wayOn(targets: TargetResult[], command: string | undefined, paint: Paint): string[] {
  const any = (outcome: TargetResult['outcome']): boolean => targets.some((target) => target.outcome === outcome);
  if (any('stale')) return ['This plan no longer fits the cluster. Plan again: the new plan picks up from here.'];
  if (needsNewPlan(targets))
    return [
      'Resuming this plan does not run the failed Job again. Take one of the ways on under "Next", with a new plan.',
    ];
  if (!command || targets.every(({ outcome }) => outcome === 'succeeded')) return [];
  const lead = any('failed')
    ? 'If the fix is in git, commit it and apply the new plan. Otherwise, once the cause is gone, continue with:'
    : 'Continue with:';
  return [lead, `  ${paint(command, 'bold')}`];
}
