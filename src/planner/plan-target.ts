// The planner's entry: from what git wants and what the cluster has, to changes, steps and findings.

import { isKind, Kinds } from '../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef } from '../kube/object.js';
import type { Assumptions, Consequence, Finding, Step, TargetPlan } from '../plan/model.js';
import type { Desired } from './desired.js';
import { type Context, Draft, type Unit } from './draft.js';
import { withAllowances } from './guards/allow.js';
import { GUARDS } from './guards/guards.js';
import { planClaim } from './operations/claim.js';
import { planConfigChanges, RESTART_SUFFIX } from './operations/config-change.js';
import { isHookJob, planHook } from './operations/hooks.js';
import { planJob } from './operations/job.js';
import { planPrune } from './operations/prune.js';
import { planStateful } from './operations/stateful.js';
import { planTerminating } from './operations/terminating.js';
import { planObject } from './operations/write.js';
import { planByProfile } from './operators/operations.js';
import { profileOf } from './operators/profile.js';
import { orderSteps } from './order/order.js';

export interface PlannerInput extends Omit<Context, 'draft'> {
  allow: string[];
}

export type Planned = Pick<
  TargetPlan,
  'consequences' | 'findings' | 'changes' | 'unchanged' | 'steps' | 'assumes' | 'bookkeeping'
>;

/** Whether the server takes other objects can depend on these, so they are planned first. */
const FOUNDATIONS = [Kinds.Namespace, Kinds.Crd, Kinds.Quota, Kinds.StorageClass];
/** Receipts of while-stopped Jobs outlive their manifests, since a revert may bring one back. */
const RETIRED_RECEIPTS = 500;

export async function planTarget(input: PlannerInput): Promise<Planned> {
  const draft = new Draft();
  const context: Context = { ...input, draft };
  const { desired, ledger, world } = context;
  const keep = (key: string, unit: Unit | undefined): void => void (unit && draft.units.set(key, unit));
  const planEach = (some: Desired[]): Promise<unknown> =>
    Promise.all(some.map(async (one) => keep(one.key, await planOne(context, one))));

  const all = [...desired.values()];
  const isFoundation = ({ ref }: Desired): boolean => isKind(ref, ...FOUNDATIONS);
  const isConfined = ({ directives }: Desired): boolean => directives.whileStopped.length > 0;
  const isSequenced = ({ key, ref }: Desired): boolean =>
    isKind(ref, Kinds.StatefulSet, Kinds.Deployment) &&
    (ledger.holds.has(key) || !world.live(ref)?.metadata.deletionTimestamp);
  const leaving = [...ledger.inventory].filter(([key]) => !desired.has(key));

  await planEach(all.filter(isFoundation));
  await Promise.all([
    planEach(all.filter((one) => !isFoundation(one) && !isSequenced(one) && !isConfined(one) && !isHookJob(one))),
    planStateful(context, all.filter(isSequenced), all.filter(isConfined)),
    ...leaving.map(async ([key, item]) => keep(key, await planPrune(context, key, item))),
  ]);
  await planConfigChanges(context);
  await Promise.all(all.filter(isHookJob).map(async (job) => keep(job.key, await planHook(context, job))));
  for (const guard of GUARDS) await guard(context);
  retireReceipts(context);

  const steps = await orderSteps(context);
  return {
    consequences: draft.consequences.sort(bySeverity(CONSEQUENCES, ({ type }: Consequence) => type)),
    findings: withAllowances(distinct(draft.findings), input.allow).sort(
      bySeverity(SEVERITIES, ({ severity }: Finding) => severity),
    ),
    changes: [...draft.changes].sort(([left], [right]) => (left < right ? -1 : 1)).map(([, change]) => change),
    unchanged: all.filter(({ key }) => !draft.changes.has(key)).length,
    steps,
    assumes: assumptionsOf(context, steps),
    bookkeeping: draft.bookkeeping,
  };
}

function planOne(context: Context, desired: Desired): Promise<Unit | undefined> {
  const live = context.world.live(desired.ref);
  const isExpiring = isKind(desired.ref, Kinds.Job) && context.ledger.receipts.has(desired.key);
  if (live?.metadata.deletionTimestamp && !isExpiring) return planTerminating(context, desired, live);
  if (isKind(desired.ref, Kinds.Job)) return planJob(context, desired);
  const profile = profileOf(context, desired.ref);
  if (profile) return planByProfile(context, desired, profile);
  return isKind(desired.ref, Kinds.Claim) ? planClaim(context, desired) : planObject(context, desired);
}

function retireReceipts({ draft, desired, ledger }: Context): void {
  const retired = [...ledger.receipts].filter(([key]) => !desired.has(key.replace(RESTART_SUFFIX, '')));
  const ordinary = retired.filter(([, receipt]) => !receipt.stopped);
  const oldest = retired.filter(([, receipt]) => receipt.stopped).slice(0, -RETIRED_RECEIPTS);
  draft.bookkeeping.dropReceipts.push(...[...ordinary, ...oldest].map(([key]) => key));
}

function assumptionsOf({ ledger, draft }: Context, steps: Step[]): Assumptions {
  const entries = [
    ...steps.flatMap((step) => [...(step.before ?? []), ...(step.after ?? [])]),
    ...draft.bookkeeping.entries,
  ];
  const jobs = entries.flatMap((entry) => (entry.type === 'receipt' ? entry.key : []));
  const receipts = Object.fromEntries(jobs.map((key) => [key, ledger.receipts.get(key)?.outcome ?? 'none']));
  return { run: ledger.history[0]?.id, holds: [...ledger.holds.keys()].sort(), receipts };
}

const CONSEQUENCES = ['destroy', 'downtime', 'irreversible', 'replace', 'restart', 'run'];
const SEVERITIES = ['blocker', 'risk', 'warning', 'note'];

function bySeverity<T extends { object?: ObjectRef; message: string }>(
  order: string[],
  levelOf: (item: T) => string,
): (left: T, right: T) => number {
  const rankOf = (item: T): string =>
    `${order.indexOf(levelOf(item))} ${item.object ? describeRef(item.object) : ''} ${item.message}`;
  return (left, right) => (rankOf(left) < rankOf(right) ? -1 : 1);
}

function distinct(findings: Finding[]): Finding[] {
  return [
    ...new Map(
      findings.map((finding) => [`${finding.object && keyOf(finding.object)} ${finding.message}`, finding]),
    ).values(),
  ];
}
