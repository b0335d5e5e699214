// Puts the objects' plans together, in an order that does not depend on which was ready first.

import { groupBy } from '../base/grouping.js';
import { describeRef, keyOf, type ObjectRef } from '../kube/object.js';
import type { Assumptions, Change, DataRow, Entry, Finding, Step, TargetPlan } from '../plan/model.js';
import { isPlainJob, type Task, taskOf } from '../plan/receipts.js';
import { isGateplansJob } from './desired/beside-reconciler.js';
import type { Facts } from './facts/facts.js';
import { spentAfter } from './facts/spent.js';
import { neededAmong, warnOfUnusedAllowances, withAllowances } from './policies/allow.js';
import { combineAll, type ObjectPlan } from './procedure/object-plan.js';
import type { MaybeGate } from './procedure/procedure.js';

export type Planned = Pick<
  TargetPlan,
  | 'consequences'
  | 'data'
  | 'findings'
  | 'changes'
  | 'unchanged'
  | 'steps'
  | 'fallbacks'
  | 'assumes'
  | 'bookkeeping'
  | 'applications'
>;

const CONSEQUENCES = ['destroy', 'downtime', 'irreversible', 'replace', 'scale-down', 'restart', 'run'];
const FATES = ['destroyed', 'left-behind', 'upgraded', 'moves', 'grows'];
const SEVERITIES = ['blocker', 'risk', 'warning', 'note'];
/** A Job's receipt outlives its manifest, since a revert may bring one back. */
const RETIRED_RECEIPTS = 500;

export function changesByKey(plans: Iterable<ObjectPlan<MaybeGate>>): Map<string, Change> {
  const keyOfChange = ({ object, cluster }: Change): string => keyOf(object) + (cluster ? ` in ${cluster}` : '');
  return new Map([...plans].flatMap(({ changes = [] }) => changes.map((change) => [keyOfChange(change), change])));
}

export function finishPlan(
  facts: Facts,
  plans: ObjectPlan<MaybeGate>[],
  steps: Step[],
  { allow, allowedInConfig }: { allow: string[]; allowedInConfig: string[] },
): Planned {
  const { desired, changes } = facts;
  const whole = combineAll(plans);
  const { consequences = [], data = [], findings: found = [], remember = [], forget = [], entries: all = [] } = whole;
  const unused = facts.scope === 'whole' ? warnOfUnusedAllowances(found, allowedInConfig) : {};
  const findings = [...found, ...(unused.findings ?? [])];
  const allowed = withAllowances(distinct(findings), allow, allowedInConfig);
  const entries = facts.reconciled ? all.filter((entry) => !isReconcilersJob(facts, entry)) : all;
  return {
    consequences: worstFirst(consequences, ({ type }) => CONSEQUENCES.indexOf(type)),
    data: oneRowEach(data),
    findings: worstFirst(allowed, ({ severity }) => SEVERITIES.indexOf(severity)),
    changes: [...changes].sort(([left], [right]) => (left < right ? -1 : 1)).map(([, change]) => change),
    unchanged: [...desired.keys()].filter((key) => !changes.has(key)).length,
    steps,
    assumes: assumptionsOf(facts, steps, entries),
    bookkeeping: {
      remember: facts.reconciled ? [] : remember,
      forget: forget.filter((key) => !facts.reconciled?.deployedBy.has(key)),
      dropReceipts: retiredReceipts(facts),
      entries,
      spent: spentAfter(facts, facts.scope === 'part' ? neededAmong(allowedInConfig, findings) : allowedInConfig),
    },
  };
}

function isReconcilersJob({ desired }: Facts, entry: Entry): boolean {
  const job = entry.type === 'receipt' ? desired.get(entry.key) : undefined;
  return job !== undefined && !isGateplansJob(job.annotations);
}

const ALSO: Partial<Record<DataRow['fate'], string>> = {
  upgraded: 'it is also upgraded',
  moves: 'it also moves',
  grows: 'it also grows',
};

/** A claim may have several fates. Nothing more is said of one that is destroyed. */
function oneRowEach(rows: DataRow[]): DataRow[] {
  const sorted = worstFirst(rows, ({ fate }) => FATES.indexOf(fate));
  const byClaim = groupBy(sorted, ({ object, cluster }) => `${keyOf(object)} ${cluster}`);
  return [...byClaim.values()].map(([first, ...rest]) => {
    const row = first as DataRow;
    const more = row.fate === 'destroyed' ? [] : rest.filter(({ fate }) => fate in ALSO && fate !== row.fate);
    return {
      ...row,
      message: [row.message, ...more.map(({ fate, message }) => `${ALSO[fate]} ${message}`)].join('; '),
    };
  });
}

function retiredReceipts({ desired, former, state, scope }: Facts): string[] {
  if (scope === 'part') return [];
  const isInGit = ({ key }: Task): boolean => desired.has(key) || former?.deleteHooks.has(key) === true;
  const retired = [...state.receipts].filter(([key, receipt]) => !isInGit(taskOf(key, receipt)));
  const lasting = retired.filter(
    ([key, receipt]) => receipt.stopped || isPlainJob(key, receipt) || taskOf(key, receipt).is === 'folder',
  );
  const kept = new Set(lasting.slice(-RETIRED_RECEIPTS));
  return retired.flatMap((one) => (kept.has(one) ? [] : one[0]));
}

function assumptionsOf({ state }: Facts, steps: Step[], withoutStep: Entry[]): Assumptions {
  const entries = [...steps.flatMap(({ before = [], after = [] }) => [...before, ...after]), ...withoutStep];
  const heldJobs = Object.fromEntries([...state.holds].map(([key, { jobs }]) => [key, jobs]));
  const jobs = [
    ...entries.flatMap((entry) => (entry.type === 'receipt' ? entry.key : [])),
    ...Object.values(heldJobs).flat(),
  ];
  const receipts = Object.fromEntries(jobs.map((key) => [key, state.receipts.get(key)?.outcome ?? 'none']));
  return { run: state.history[0]?.id, holds: [...state.holds.keys()].sort(), heldJobs, receipts };
}

function worstFirst<T extends { object?: ObjectRef; message: string }>(items: T[], levelOf: (item: T) => number): T[] {
  const rankOf = (item: T): string => `${levelOf(item)} ${item.object ? describeRef(item.object) : ''} ${item.message}`;
  return items.toSorted((left, right) => (rankOf(left) < rankOf(right) ? -1 : 1));
}

function distinct(findings: Finding[]): Finding[] {
  const identityOf = ({ object, message }: Finding): string => `${object && keyOf(object)} ${message}`;
  return [...new Map(findings.map((finding) => [identityOf(finding), finding])).values()];
}
