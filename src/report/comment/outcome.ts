// What became of a plan: applied, failed, refused, or never made.
import { formatDuration } from '../../base/duration.js';
import type { Problem } from '../../base/problem.js';
import { count, listOf } from '../../base/wording.js';
import { describeRef } from '../../kube/object.js';
import type { Evidence, StepResult, TargetResult } from '../../plan/events.js';
import { type ApplyResult, needsNewPlan } from '../../plan/results.js';
import { code, fenced, htmlCode, prose } from '../markdown/literal.js';
import { indented, linesOf } from '../printable.js';
import { adviceLines, alert, clipped, problemPieces } from './alerts.js';
import { type Block, type Piece, paragraph } from './fit.js';
import { timeline } from './timeline.js';

const ENDINGS: Record<TargetResult['outcome'], [icon: string, words: string]> = {
  succeeded: ['✅', 'applied'],
  failed: ['❌', 'the apply failed'],
  interrupted: ['⏹️', 'the apply was interrupted'],
  declined: ['⏹️', 'the apply was stopped'],
  stale: ['❌', 'stopped, because the cluster changed under the plan'],
  'lock-lost': ['❌', 'stopped, because its lock was lost'],
  'not-started': ['⏸️', 'not started'],
};

export function resultBlocks({ targets }: ApplyResult): Block[] {
  const isDone = ({ outcome }: TargetResult): boolean => outcome === 'succeeded';
  const unfinished = targets.filter((target) => !isDone(target));
  const next = targets.some(({ outcome }) => outcome === 'stale')
    ? '**Next:** rerun the job. It shows what differs, and how to approve it.'
    : needsNewPlan(targets)
      ? '**Next:** rerunning the job does not run the failed Job again. Open a pull request with one of the ways on above.'
      : '**Next:** if the fix is in git, open a pull request with it. Otherwise remove the cause and rerun the job, which resumes this plan.';
  return [
    ...unfinished.flatMap(targetBlocks),
    ...(unfinished.length > 0 ? [paragraph('verdict', next)] : []),
    ...targets.filter(isDone).flatMap(targetBlocks),
  ];
}

export function errorBlocks(heading: string, problems: Problem[]): Block[] {
  const pieces = problems.flatMap((problem) => problemPieces(problem, 'Error', 'risk'));
  return [paragraph('verdict', `## ❌ ${heading}`), alert('CAUTION', pieces)];
}

function targetBlocks(result: TargetResult): Block[] {
  const { target, digest, outcome, steps, fallback = [], elapsedMs, held, problems } = result;
  const [icon, words] = ENDINGS[outcome];
  const name = `${icon} ${code(target)}`;
  if (outcome === 'succeeded' && steps.length === 0) return [paragraph('verdict', `## ${name}: nothing to apply`)];
  const done = steps.filter((step) => step.outcome === 'done' || step.outcome === 'skipped').length;
  const progress = `**${done} of ${count(steps.length, 'step')} done in ${formatDuration(elapsedMs / 1000)}.**`;
  const failed = [...steps, ...fallback].filter((step) => step.outcome === 'failed');
  const undone = fallback.filter((step) => step.outcome === 'done').map(({ title }) => `- ${prose(title)}`);
  const putBack: Piece = { worth: 'grave consequence', lines: ['- **Then put back:**', ...indented(undone)] };
  const stopped = listOf(
    held.map((ref) => code(describeRef(ref))),
    50,
  );
  const left: Piece = {
    worth: 'grave consequence',
    lines: [`- **Left stopped or held** until an apply finishes: ${stopped}`],
  };
  return [
    paragraph('verdict', `## ${name}: ${words}`, '', progress),
    alert(outcome === 'succeeded' ? 'WARNING' : 'CAUTION', [
      ...failed.map(failurePiece),
      ...(undone.length > 0 ? [putBack] : []),
      ...(held.length > 0 ? [left] : []),
      ...problems.flatMap((problem) => problemPieces(problem, outcome === 'succeeded' ? 'Warning' : 'Error', 'risk')),
    ]),
    ...failed.flatMap(({ evidence = [] }) => evidence.map(evidenceBlock)),
    timeline(steps),
    paragraph('verdict', `<sub>Digest: ${code(digest)}</sub>`),
  ];
}

function failurePiece({ number, title, wants, detail, wayOut }: StepResult): Piece {
  const facts = [
    ...(wants ? [`- **Gate:** ${prose(clipped(wants))}`] : []),
    ...(detail ? [`- **${wants ? 'Saw' : 'Cause'}:** ${prose(clipped(detail))}`] : []),
    ...(wayOut ? adviceLines(wayOut) : []),
  ];
  return { worth: 'risk', lines: [`- **Step ${number} failed:** ${prose(title)}`, ...indented(facts)] };
}

function evidenceBlock({ object, events, log }: Evidence): Block {
  const logLines = log?.lines.length ? [`Log of container ${log.container}:`, ...log.lines] : [];
  const lines = [...events, ...logLines].flatMap(linesOf);
  const summary = `<details><summary>Events and log of ${htmlCode(describeRef(object))}</summary>`;
  return paragraph('explanation', ...(lines.length > 0 ? [summary, '', ...fenced(lines), '', '</details>'] : []));
}
