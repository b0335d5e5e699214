// A plan as a reviewer meets it on a pull request: first whether to worry, then why, then everything else.

import { count, listOf } from '../../base/wording.js';
import { hasWork, type Plan, stagesOf, type TargetPlan } from '../../plan/model.js';
import { groupedChanges, leavesLinesOut } from '../change-groups.js';
import { shownChanges } from '../changes.js';
import { code } from '../markdown/literal.js';
import {
  APPLICATIONS_HEAD,
  applicationRows,
  DATA_HEAD,
  dataRows,
  foldedDiff,
  HIGHLIGHTS_HEAD,
  highlightRows,
} from '../markdown/rows.js';
import { verdictOf } from '../summary.js';
import { alert, alertBlocks } from './alerts.js';
import { type Block, fit, type Piece, paragraph } from './fit.js';
import { orderGraph } from './graph.js';
import { gravityOf, headline, reassurance } from './headline.js';
import { changeTables, folded, gravestFirst, stepTable } from './tables.js';

export interface PlanContext {
  /** The pull request's head, of which the plan's commit is the test merge. */
  head?: string;
  /** The level of the plan's heading. Default: 2. */
  depth?: number;
  /** Shows the whole diff of every change, as a job summary has room for. */
  everyDiff?: boolean;
  /** Shows every finding, highlight, change and step, as `--full` asks. */
  full?: boolean;
}

const MOST_UNFOLDED_STAGES = 6;
const MOST_LISTED_DIFFS = 5;

/** The pull request's comment, with no limit on its size. */
export function planMarkdown(plan: Plan, full: boolean): string {
  return fit(planBlocks(plan, { full }), { bytes: Infinity, elsewhere: 'Add `--full` to see them.' });
}

export function planBlocks(
  plan: Plan,
  { head, depth = 2, everyDiff = false, full = false }: PlanContext = {},
): Block[] {
  const { targets } = plan;
  const [only] = targets.length === 1 ? targets : [];
  const subject = only ? code(only.name) : count(targets.length, 'target');
  const title = `${'#'.repeat(depth)} ${headline(targets, subject)}`;
  const overview = only ? [] : [overviewTable(targets)];
  const detailed = targets.filter(
    (target) => only || full || hasWork(target) || target.findings.some(({ quiet }) => !quiet),
  );
  // The gravest target comes first, so that a long plan for staging does not bury what happens to production.
  const sections = detailed
    .toSorted((left, right) => gravityOf(right) - gravityOf(left))
    .flatMap((target) => [
      ...(only ? [] : [paragraph('verdict', `${'#'.repeat(depth + 1)} ${headline([target], code(target.name))}`)]),
      ...targetBlocks(target, everyDiff || full, full),
    ]);
  return [
    paragraph('verdict', title, '', `**${verdictOf(targets)}**${reassurance(targets)}`),
    ...withoutCluster(plan),
    ...overview,
    ...sections,
    { pieces: provenance(plan, head).map((line) => ({ worth: 'verdict', lines: [`<sub>${line}</sub>`] })) },
  ];
}

function withoutCluster({ targets, source }: Plan): Block[] {
  const compared = targets.find(({ basis }) => basis === 'commit');
  if (!compared) return [];
  const lines = [
    `**No cluster was seen, and no live comparison was made.** This compares two commits, ${shortCommit(compared.baseCommit)} and ${shortCommit(source.commit)}.`,
    'What an apply would do may differ, so merging does not apply it.',
  ];
  return [alert('IMPORTANT', [{ worth: 'verdict', lines: [lines.join(' ')] }])];
}

function overviewTable(targets: TargetPlan[]): Block {
  const row = (target: TargetPlan): Piece => ({
    worth: 'verdict',
    lines: [`| ${headline([target], code(target.name))} | ${verdictOf([target])} |`],
  });
  return { head: ['| Target | Plan |', '|---|---|'], pieces: targets.map(row) };
}

function targetBlocks(target: TargetPlan, everyDiff: boolean, full: boolean): Block[] {
  const all = gravestFirst(shownChanges(target));
  const changes = full ? all : gravestFirst(groupedChanges(target));
  const diffs = (everyDiff ? all : changes).map(foldedDiff).filter((lines) => lines.length > 0);
  const diffList: Block = { pieces: diffs.map((lines) => ({ worth: 'diff', lines: [...lines, ''] })) };
  const graph = paragraph('graph', ...orderGraph(target.steps));
  const isTall = [...stagesOf(target.steps).values()].some((stage) => stage > MOST_UNFOLDED_STAGES);
  return [
    ...alertBlocks(target, full),
    { head: DATA_HEAD, pieces: dataRows(target).map((row) => ({ worth: 'data row', lines: [row] })) },
    {
      head: HIGHLIGHTS_HEAD,
      pieces: highlightRows(target, full).map((row) => ({ worth: 'highlight', lines: [row] })),
    },
    { head: APPLICATIONS_HEAD, pieces: applicationRows(target).map((row) => ({ worth: 'explanation', lines: [row] })) },
    ...changeTables(changes),
    stepTable(target, full),
    isTall ? folded('The order, as a graph', graph) : graph,
    {
      ...(diffs.length > MOST_LISTED_DIFFS ? folded(count(diffs.length, 'diff'), diffList) : diffList),
      isAbridged: !everyDiff && leavesLinesOut(changes, all),
    },
  ];
}

function provenance({ targets, source }: Plan, head: string | undefined): string[] {
  const merged = head && head !== source.commit ? `, the test merge of ${shortCommit(head)}` : '';
  const digests = targets
    .filter((target) => target.basis === 'cluster' && hasWork(target))
    .map(({ name, clusters, digest }) => {
      const contexts = Object.values(clusters).map(({ context }) => code(context));
      return `Digest of ${code(name)} on ${listOf(contexts)}: ${code(digest)}`;
    });
  const from = source.commit ? `commit ${shortCommit(source.commit)}${merged}` : 'the working tree';
  return [`Planned by gateplan from ${from}.`, ...digests];
}

export function shortCommit(commit = 'unknown'): string {
  return code(commit.slice(0, 7));
}
