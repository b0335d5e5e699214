// Whether gateplan has to replace a StatefulSet's pods itself, and by which rule.

import { count } from '../../../base/wording.js';
import { describeRoster, isPrimary, type Member, rosterOf } from '../../../gates/roster.js';
import { candidatesAmong } from '../../../gates/turn.js';
import { hasCapacity } from '../../../kube/claims.js';
import { type Claim, isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { isActive } from '../../../kube/pods.js';
import { misfitOf, missingClaimOf, ordinalsOf } from '../../../kube/statefulsets.js';
import type { Roll } from '../../../plan/model.js';
import { oldPodsOf } from '../../../plan/receipts.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import { isRolled, templatesFor } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { checkRuns } from '../../objects/template-runs.js';
import { block, combine, consequence, type Remarks, warn } from '../../procedure/object-plan.js';
import { checkDegraded } from '../checks/degraded.js';
import { SERVICE_NAME } from '../storage/immutable-fields.js';
import { growthOf, type SizedClaim } from '../storage/template-growth.js';
import { claimsUsedBy, getsNewTemplate, type WorkloadFacts } from '../workload-facts.js';
import { refuseTwoBudgets } from './budgets.js';

/** The rule of the roll, or undefined if no pod is for gateplan to replace. */
export function rollOf(facts: WorkloadFacts): Roll | undefined {
  const { workload, current, afterwards, hold } = facts;
  if (!current || !isKind(afterwards, Kinds.StatefulSet)) return undefined;
  const isAskedFor = isRolled(facts, workload);
  if (!isAskedFor && !hold && !changesEveryPod(facts) && !remounts(facts)) return undefined;
  const roll = ruleOf(facts);
  const hasOldPods = (): boolean =>
    restartsAll(facts) || candidatesAmong(rosterFor(facts, roll), oldPodsOf(workload.ref, facts.state)).length > 0;
  const isDue = needsEveryPod(facts) || (isAskedFor && hasOldPods());
  return isDue && roll.replicas > (roll.partition ?? 0) ? roll : undefined;
}

/** The controller would never replace a pod for a new serviceName or an added claim template. */
function changesEveryPod({ recreation }: WorkloadFacts): boolean {
  return recreation !== undefined && (recreation.paths.includes(SERVICE_NAME) || recreation.added.length > 0);
}

function restartsAll(facts: WorkloadFacts): boolean {
  return (getsNewTemplate(facts) || changesEveryPod(facts)) && facts.members.length > 0;
}

/** Under `resize: offline`, the claims that grow only when they are mounted anew. */
function remountedClaims(facts: WorkloadFacts): SizedClaim[] {
  return facts.workload.annotations.offlineResize ? growthOf(facts).awaited : [];
}

/** Whether members need new pods only for their claims to grow. A new template gives them new pods anyway. */
function remounts(facts: WorkloadFacts): boolean {
  const lags = ({ claim, size, ordinal }: SizedClaim): boolean =>
    !hasCapacity(claim, size) && facts.members.includes(ordinal);
  const isRenewed = facts.changesTemplate || facts.restart?.isWritten === false;
  return !isRenewed && remountedClaims(facts).some(lags);
}

/** Whether the change needs every pod replaced. No partition may then spare one, and no annotation has to ask. */
function needsEveryPod(facts: WorkloadFacts): boolean {
  const { recreation, current, pods, rebuilt } = facts;
  const set = recreation?.object ?? (current as Workload);
  const hasMisfits = orNone(pods).some((pod) => isActive(pod) && misfitOf(pod, set));
  return changesEveryPod(facts) || hasMisfits || remounts(facts) || rebuilt.length > 0;
}

function ruleOf(facts: WorkloadFacts): Roll {
  const { workload, afterwards, rebuilt, pods, claims } = facts;
  const [ordinals, remounted] = [ordinalsOf(afterwards), remountedClaims(facts)];
  const uidsOf = (some: Claim[]): string[] | undefined =>
    some.length > 0 ? some.map(({ metadata }) => String(metadata.uid)) : undefined;
  const givenUp = rebuilt.map(({ claim }) => claim);
  // Someone else has deleted these claims. A policy asks for consent to their loss.
  const lost = claimsUsedBy(afterwards, orNone(claims)).filter(
    (claim) => claim.metadata.deletionTimestamp && !givenUp.includes(claim),
  );
  return {
    first: ordinals[0] ?? 0,
    replicas: ordinals.length,
    partition: afterwards.spec?.updateStrategy?.rollingUpdate?.partition || undefined,
    // The controller gets no further than the first pod that lacks a claim, under Parallel too.
    lowestFirst: orNone(pods).some((pod) => missingClaimOf(pod, afterwards)) || undefined,
    primary: bringsPrimaryLabel(facts) ? undefined : workload.annotations.primary,
    sizes:
      remounted.length > 0 ? Object.fromEntries(remounted.map(({ template, size }) => [template, size])) : undefined,
    oldClaims: uidsOf(givenUp),
    rebuilt: givenUp.length > 0 ? givenUp.map(({ metadata }) => metadata.name) : undefined,
    lostClaims: uidsOf(lost),
  };
}

/** The commit that first names the primary's label may also bring what sets it. No old pod will then ever have it. */
function bringsPrimaryLabel(facts: WorkloadFacts): boolean {
  const { workload, pods, changesTemplate, hold } = facts;
  const [before, now] = [originalOf(facts, workload), workload.manifest].map(
    (set) => set?.metadata.annotations?.[Annotation.primary],
  );
  const isLabelled = orNone(pods).some((pod) => isPrimary(pod, workload.annotations.primary));
  return now !== undefined && before !== now && (changesTemplate || hold !== undefined) && !isLabelled;
}

function rosterFor(facts: WorkloadFacts, roll: Roll): Member[] {
  const claims = [...facts.rebuilt, ...remountedClaims(facts)].map(({ claim }) => claim);
  const observed = { pods: orNone(facts.pods), claims };
  return rosterOf(facts.current as Workload, roll, { queries: {}, observed, elapsedSeconds: 0 });
}

export function jobsOfRoll(facts: WorkloadFacts, { replicas }: Roll): Record<'checks' | 'switchovers', Desired[]> {
  const { key } = facts.workload;
  return {
    checks: templatesFor(facts, key, 'memberCheck'),
    switchovers: replicas > 1 ? templatesFor(facts, key, 'switchover') : [],
  };
}

export async function checkRoll(facts: WorkloadFacts, roll: Roll): Promise<Remarks> {
  const { workload, members, hold } = facts;
  const running = rosterFor(facts, roll).filter(({ ordinal }) => members.includes(ordinal));
  const restarting = running
    .slice(roll.partition)
    .flatMap(({ name, outdated }) => (outdated || restartsAll(facts) ? name : []));
  return combine(
    // Only a cluster shows which member has which role.
    announce(workload, roll, facts.reader.isAssumed ? [] : running, restarting.length),
    needsEveryPod(facts) && refusePartition(workload, roll),
    !hold && checkDegraded(facts, restarting, 'broken-first'),
    warnOfRoles(workload, roll, running),
    restarting.length > 0 && (await refuseTwoBudgets(facts)),
    await checkRuns(facts, Object.values(jobsOfRoll(facts, roll)).flat()),
  );
}

function announce({ ref }: Desired, roll: Roll, members: Member[], restarting: number): Remarks {
  if (restarting === 0) return {};
  if (roll.replicas === 1) return consequence('downtime', ref, 'restarts its only pod');
  const byRole = roll.primary ? ', the primary last' : '';
  const order = roll.lowestFirst ? ', from the lowest ordinal up' : byRole;
  const which = roll.partition ? ` from ordinal ${roll.first + roll.partition} up` : '';
  const roster = members.some(({ pod }) => pod) ? `: ${describeRoster(members, roll, false)}` : '';
  return consequence('restart', ref, `restarts its pods${which}, one at a time${order}${roster}`);
}

function refusePartition(workload: Desired, { partition }: Roll): Remarks {
  const message = `Every pod must restart for this change, and its partition keeps ${partition} of them from that.`;
  return partition ? block('rollout-under-way', workload, message, 'Set the partition to 0 in the same commit.') : {};
}

/** A wrong count of primaries is no blocker: an election may be under way, and a failover must not change what a plan may do. */
function warnOfRoles(workload: Desired, roll: Roll, members: Member[]): Remarks {
  const { primary } = workload.annotations;
  const seen = members.filter((member) => member.isPrimary).length;
  if (!primary || seen === 1 || !members.some(({ pod }) => pod)) return {};
  const outcome = roll.primary
    ? 'No ready member goes until exactly one has.'
    : 'So this roll goes from the highest ordinal down, and the primary may go first.';
  const message = `${count(seen, 'pod')} of it ${seen === 0 ? 'have' : 'each have'} the label ${primary.key}=${primary.value}. ${outcome}`;
  const next = `Check ${Annotation.primary} against: kubectl get pods -n ${workload.ref.namespace} --show-labels`;
  return warn('no-single-primary', workload, message, next);
}
