// The verdict on a plan, and the order of what matters in it, in any format.

import type { Origin } from '../base/problem.js';
import { count, listOf } from '../base/wording.js';
import { describeRef } from '../kube/object.js';
import {
  blocks,
  type Change,
  type Consequence,
  type Finding,
  hasWork,
  isBlocked,
  MAIN_CLUSTER,
  type PlanSource,
  type Ref,
  type TargetPlan,
} from '../plan/model.js';

const ACTIONS = ['create', 'update', 'finish', 'adopt', 'replace', 'delete', 'forget'] as const;
export type ShownAction = (typeof ACTIONS)[number];

const DANGERS: [Consequence['type'], string][] = [
  ['destroy', 'destroys data'],
  ['downtime', 'causes downtime'],
  ['irreversible', 'cannot be undone'],
];

/** An object that an earlier apply has left held is written again, although nothing in it differs. */
export function actionOf({ action, fields, note }: Change): ShownAction {
  return action === 'update' && fields.length === 0 && !note ? 'finish' : action;
}

export function dangersOf(targets: TargetPlan[]): string[] {
  const types = new Set(targets.flatMap(({ consequences }) => consequences.map(({ type }) => type)));
  return DANGERS.filter(([type]) => types.has(type)).map(([, words]) => words);
}

export function tallyOf(changes: Change[]): string[] {
  return ACTIONS.flatMap((action) => {
    const amount = changes.filter((change) => actionOf(change) === action).length;
    return amount > 0 ? `${amount} to ${action}` : [];
  });
}

export function verdictOf(targets: TargetPlan[]): string {
  const changes = targets.flatMap((target) => target.changes);
  const steps = targets.reduce((total, target) => total + target.steps.length, 0);
  const unchanged = targets.reduce((total, target) => total + target.unchanged, 0);
  const counts = [
    ...targets.flatMap(({ command }) => (command ? `${command.verb} ${command.name}` : [])),
    ...tallyOf(changes),
  ];
  if (counts.length === 0 && steps > 0) counts.push(`${count(steps, 'step')} to finish`);
  const tally = (targets.some(({ command }) => command) ? counts : [...counts, `${unchanged} unchanged`]).join(', ');
  if (targets.some(isBlocked)) return `Blocked plan: ${tally}.`;
  if (targets.some(hasWork)) return `Plan: ${tally}.`;
  if (targets.some((target) => target.basis === 'commit')) return 'The commits agree; the cluster was not checked.';
  return `No changes. ${count(unchanged, 'object')} unchanged.`;
}

export function describeSource({ commit }: Pick<PlanSource, 'commit'>): string {
  return commit ? `commit ${commit.slice(0, 7)}` : 'the working tree';
}

/** `Target shop, from commit 1a2b3c4, on cluster prod (https://...).` */
export function provenanceOf(target: TargetPlan, source: PlanSource): string {
  const part = target.only?.length ? ` (only ${listOf(target.only)})` : '';
  const by = target.reconciler ? `, which ${target.reconciler === 'flux' ? 'Flux' : 'Argo CD'} applies` : '';
  const start = `Target ${target.name}${part}${by}, from ${describeSource(source)}`;
  if (target.basis === 'commit') {
    return `${start}, compared with ${describeSource({ commit: target.baseCommit })} and with no cluster.`;
  }
  const clusters = Object.entries(target.clusters).map(
    ([name, { context, server }]) =>
      `${name === MAIN_CLUSTER ? `on cluster ${context}` : `member ${name}`} (${server})`,
  );
  const after = target.after.length > 0 ? [`after ${target.after.join(', ')}`] : [];
  return `${[start, ...clusters, ...after].join(', ')}.`;
}

export function labelOf({ severity, allowed }: Finding): string {
  if (severity === 'risk') return allowed ? 'Allowed risk' : 'Risk';
  return { blocker: 'Blocker', warning: 'Warning', note: 'Note' }[severity];
}

/** `1 blocker and 2 risks that are not allowed`. */
export function whyBlocked(findings: Finding[]): string {
  const blockers = findings.filter(({ severity }) => severity === 'blocker').length;
  const risks = findings.filter(blocks).length - blockers;
  return [
    ...(blockers > 0 ? [count(blockers, 'blocker')] : []),
    ...(risks > 0 ? [count(risks, 'risk that is not allowed', 'risks that are not allowed')] : []),
  ].join(' and ');
}

export function describeOrigin({ file, line }: Origin): string {
  return line === undefined ? file : `${file}:${line}`;
}

export function describeObject({ object, cluster }: { object: Ref; cluster?: string }): string {
  return describeRef(object) + (cluster && cluster !== MAIN_CLUSTER ? ` in ${cluster}` : '');
}
