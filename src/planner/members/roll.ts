// gateplan replaces a StatefulSet's pods itself: one at a time, by eviction, and the primary last.

import { count } from '../../base/wording.js';
import { describeRoster, type Member, rosterOf } from '../../gates/roster.js';
import { candidatesAmong } from '../../gates/turn.js';
import { isKind, Kinds, type Pod, type Workload } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { isActive } from '../../kube/pods.js';
import { misfitOf, missingClaimOf, ordinalAfter, ordinalsOf } from '../../kube/statefulsets.js';
import type { Roll } from '../../plan/model.js';
import { oldPodsOf } from '../../plan/target-state.js';
import { orNone, Unreadable } from '../cluster-reader.js';
import { claimsOf, hasCapacity } from '../data/claims.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts.js';
import { block, combine, consequence, type ObjectPlan, type Remarks, warn } from '../object-plan.js';
import { checkRuns, templatesFor } from '../objects/template-runs.js';
import { SERVICE_NAME } from '../objects/workload/immutable-fields.js';
import type { SizedClaim } from '../objects/workload/template-growth.js';
import { type WorkloadChange, workloadAfterwards } from '../objects/workload/workload-change.js';
import { inOrder } from '../procedure/procedure.js';
import { checkDegraded } from './degraded.js';
import { eachMember } from './each-member.js';
import { keepVolumes, retainVolumes } from './rebuild.js';

/** A check for its members asks for this too, since the controller would never run it. */
export function isRolled(facts: Pick<Facts, 'desired'>, { key, annotations }: Desired): boolean {
  return annotations.roll || templatesFor(facts, key, 'memberCheck').length > 0;
}

interface Reasons {
  /** This plan changes its pod template. */
  restartsAll: boolean;
  /** Claims that grow only when they are mounted anew. */
  remounted: SizedClaim[];
}

/** Undefined if no pod is for gateplan to replace. */
export async function planRoll(
  facts: Facts,
  change: WorkloadChange,
  reasons: Reasons,
): Promise<ObjectPlan | undefined> {
  const { workload, current, comparison, recreation, hold, rebuilt } = change;
  const set = workloadAfterwards(change);
  if (!current || comparison?.replaces || !isKind(set, Kinds.StatefulSet)) return undefined;
  const changesPods = recreation?.paths.includes(SERVICE_NAME) || Boolean(recreation?.added.length);
  const isAskedFor = isRolled(facts, workload);
  // A new template gives every member a new pod anyway.
  const remounts =
    !reasons.restartsAll &&
    reasons.remounted.some(
      (one) =>
        !hasCapacity(one.claim, one.size) &&
        ordinalsOf(current).includes(one.ordinal) &&
        ordinalsOf(set).includes(one.ordinal),
    );
  if (!isAskedFor && !changesPods && !remounts && !hold) return undefined;

  const listed = await facts.reader.list(Kinds.Pod, workload.ref.namespace);
  const pods: Pod[] = orNone(listed).filter(
    ({ metadata }) => ordinalAfter(`${workload.ref.name}-`, metadata.name) !== undefined,
  );
  const hasMisfits = changesPods || pods.some((pod) => isActive(pod) && misfitOf(pod, recreation?.object ?? current));
  const roll = { ...ruleFor(change, set, pods, reasons), lostClaims: await lostClaimsOf(facts, change) };
  const observed = { pods, claims: [...rebuilt, ...reasons.remounted].map(({ claim }) => claim) };
  const roster = rosterOf(current, roll, { queries: {}, observed, elapsedSeconds: 0 });
  const restartsAll = (reasons.restartsAll || changesPods) && ordinalsOf(current).length > 0;
  const left = candidatesAmong(roster, oldPodsOf(workload.ref, facts.state));
  const needsAll = hasMisfits || remounts || rebuilt.length > 0;
  const isDue = needsAll || (isAskedFor && (restartsAll || left.length > 0));
  if (!isDue || roll.replicas <= (roll.partition ?? 0)) return undefined;

  const checks = templatesFor(facts, workload.key, 'memberCheck');
  const switchovers = roll.replicas > 1 ? templatesFor(facts, workload.key, 'switchover') : [];
  const running = roster.filter(({ ordinal }) => ordinalsOf(current).includes(ordinal));
  const restarting = running.slice(roll.partition).filter(({ outdated }) => restartsAll || outdated);
  return combine(
    announce(workload, roll, running, restarting.length),
    needsAll && refusePartition(workload, roll),
    !hold &&
      checkDegraded(
        change,
        pods,
        restarting.map(({ name }) => name),
        'broken-first',
      ),
    !(listed instanceof Unreadable) && warnOfRoles(workload, running),
    await checkRuns(facts, [...checks, ...switchovers]),
    {
      procedure: inOrder([
        retainVolumes(rebuilt),
        eachMember(change, roll, checks, switchovers),
        keepVolumes(facts, rebuilt),
      ]),
    },
  );
}

function ruleFor({ workload, rebuilt }: WorkloadChange, set: Workload, pods: Pod[], { remounted }: Reasons): Roll {
  const ordinals = ordinalsOf(set);
  const sizes = Object.fromEntries(remounted.map(({ template, size }) => [template, size]));
  return {
    first: ordinals[0] ?? 0,
    replicas: ordinals.length,
    partition: set.spec?.updateStrategy?.rollingUpdate?.partition || undefined,
    // The controller gets no further than the first pod that lacks a claim, under Parallel too.
    lowestFirst: pods.some((pod) => missingClaimOf(pod, set)) || undefined,
    primary: workload.annotations.primary,
    sizes: remounted.length > 0 ? sizes : undefined,
    oldClaims: rebuilt.length > 0 ? rebuilt.map(({ claim }) => String(claim.metadata.uid)) : undefined,
  };
}

/** Someone else has deleted these. A policy asks for consent to their loss. */
async function lostClaimsOf(facts: Facts, { workload, rebuilt }: WorkloadChange): Promise<string[] | undefined> {
  const lost = orNone(await claimsOf(facts, workload.manifest)).filter(
    (claim) => claim.metadata.deletionTimestamp && !rebuilt.some((one) => one.claim === claim),
  );
  return lost.length > 0 ? lost.map(({ metadata }) => String(metadata.uid)) : undefined;
}

function announce({ ref }: Desired, roll: Roll, members: Member[], restarting: number): Remarks {
  if (restarting === 0) return {};
  if (roll.replicas === 1) return consequence('downtime', ref, 'restarts its only pod');
  const order = roll.lowestFirst ? ', from the lowest ordinal up' : roll.primary ? ', the primary last' : '';
  const which = roll.partition ? ` from ordinal ${roll.first + roll.partition} up` : '';
  const roster = members.some(({ pod }) => pod) ? `: ${describeRoster(members, roll, false)}` : '';
  return consequence('restart', ref, `restarts its pods${which}, one at a time${order}${roster}`);
}

function refusePartition(workload: Desired, { partition }: Roll): Remarks {
  const message = `Every pod must restart for this change, and its partition keeps ${partition} of them from that.`;
  return partition ? block('rollout-under-way', workload, message, 'Set the partition to 0 in the same commit.') : {};
}

/** No blocker: an election may be under way, and a failover must not change what a plan may do. */
function warnOfRoles(workload: Desired, members: Member[]): Remarks {
  const { primary } = workload.annotations;
  const seen = members.filter(({ isPrimary }) => isPrimary).length;
  if (!primary || seen === 1 || !members.some(({ pod }) => pod)) return {};
  return warn(
    'no-single-primary',
    workload,
    `${count(seen, 'pod')} of it ${seen === 0 ? 'have' : 'each have'} the label ${primary.key}=${primary.value}. No ready member goes until exactly one has.`,
    `Check ${Annotation.primary} against: kubectl get pods -n ${workload.ref.namespace} --show-labels`,
  );
}
