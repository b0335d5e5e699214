// A set that is one member short may not survive the restart of another.

import { listOf } from '../../../base/wording.js';
import { whyOld } from '../../../gates/roster.js';
import type { Json } from '../../../kube/json.js';
import { isKind, isTrue, itemsOf, Kinds, type Pod, type Workload } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { refOf } from '../../../kube/object.js';
import { valueAt } from '../../../kube/path.js';
import { rollsByItself, serves } from '../../../kube/pods.js';
import { ordinalOf, ordinalsOf, revisionOf } from '../../../kube/statefulsets.js';
import type { Gate } from '../../../plan/model.js';
import { isAutoscaled } from '../../compare/compare.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { resumesRollout } from '../../objects/restart-notice.js';
import { gateOn, selectedBy } from '../../procedure/gate-parts.js';
import { type Remarks, risk, unchecked } from '../../procedure/object-plan.js';
import { membersAmong, type WorkloadFacts } from '../workload-facts.js';

/** The controller goes from the highest ordinal down, and gateplan takes a broken pod first. */
type RestartOrder = 'highest-first' | 'broken-first';

/** `restarting`: the names of the pods that the plan replaces. */
export function checkDegraded(facts: WorkloadFacts, restarting: string[], order: RestartOrder): Remarks {
  const { workload, current, afterwards, members, pods } = facts;
  if (!current) return {};
  if (pods instanceof Unreadable)
    return isWhole(current) ? {} : unchecked(workload, 'which of its members are not ready', pods.reason);
  const nameOf = (ordinal: number): string => `${workload.ref.name}-${ordinal}`;
  const podOf = (ordinal: number): Pod | undefined => pods.find(({ metadata }) => metadata.name === nameOf(ordinal));
  const isReady = (ordinal: number): boolean => serves(podOf(ordinal));
  const healthy = members.filter((ordinal) => isReady(ordinal) && restarting.includes(nameOf(ordinal)));
  const waitsForAll = order === 'broken-first' || valueAt(afterwards, ['spec', 'podManagementPolicy']) !== 'Parallel';

  // The commit that fixes a failed rollout replaces its broken pod, and goes on only once that is ready.
  const isCuredFirst = (ordinal: number): boolean => {
    const pod = podOf(ordinal);
    const isAboveAll = healthy.every((other) => other < ordinal);
    if (!pod) return isAboveAll;
    return restarting.includes(nameOf(ordinal)) && isBrokenByTemplate(pod, current) && (waitsForAll || isAboveAll);
  };
  const unready = members.filter((ordinal) => !isReady(ordinal) && !isCuredFirst(ordinal)).map(nameOf);
  if (healthy.length === 0 || unready.length === 0) return {};
  const up = members.filter(isReady).length;
  const message = `${listOf(unready)} ${unready.length === 1 ? 'is' : 'are'} not ready, so only ${up} of its ${members.length} members serve, and the plan restarts ${listOf(healthy.map(nameOf))}.`;
  const otherwise =
    order === 'broken-first'
      ? 'If this change is the cure, allow it: an unready member goes first, and a ready one only while all the others are ready.'
      : `To have no ready member go while another is unready, add ${Annotation.roll}: one-by-one.`;
  return risk('degraded', workload, message, `Bring that member back first. ${otherwise}`);
}

/**
 * Checks a rollout by the controller. `restartsAll`: the plan changes the pod template. The precondition is for the
 * write that sets the rollout going, since a member may go down after the review.
 */
export function checkDegradedRollout(facts: WorkloadFacts, restartsAll: boolean): Remarks & { precondition?: Gate } {
  const { workload, current, comparison, afterwards: set } = facts;
  if (!current || !comparison || comparison.replaces || !isKind(current, Kinds.StatefulSet)) return {};
  if (!rollsByItself(set) || !(restartsAll || resumesRollout(current, set))) return {};

  const pods = facts.pods instanceof Unreadable ? [] : membersAmong(facts.pods, workload.ref);
  const lowest = (set.spec?.ordinals?.start ?? 0) + (set.spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  const restarting = pods.filter((pod) => ordinalOf(pod) >= lowest && (restartsAll || whyOld(pod, current)));
  const names = restarting.map(({ metadata }) => metadata.name);
  const hasPeers = ordinalsOf(set).length > 1 || isAutoscaled(comparison);
  const precondition = hasPeers ? undegradedGate(current, pods, restartsAll) : undefined;
  if (isWhole(current)) return { precondition };
  const ofMembers = facts.pods instanceof Unreadable ? facts : { ...facts, pods };
  return { ...checkDegraded(ofMembers, names, 'highest-first'), precondition };
}

function isWhole(set: Workload): boolean {
  return (set.status?.readyReplicas ?? 0) >= ordinalsOf(set).length;
}

function undegradedGate(current: Workload, pods: Pod[], restartsAll: boolean): Gate {
  const ready = new Set(pods.filter(serves).map(ordinalOf));
  const ignored = ordinalsOf(current)
    .filter((ordinal) => !ready.has(ordinal))
    .map((ordinal) => `${current.metadata.name}-${ordinal}`);
  const before = restartsAll
    ? { ignored, revision: current.status?.updateRevision }
    : { ignored, strategy: current.spec?.updateStrategy as Json };
  const more = { queries: { pods: selectedBy(current) }, essential: true };
  return gateOn(refOf(current), { type: 'undegraded', before }, 'its members as ready as they were', more);
}

/** A pod of the established revision that is merely not ready may be replaying its log. */
export function isBrokenByTemplate(pod: Pod, set: Workload): boolean {
  return !isTrue(pod, 'Ready') && (revisionOf(pod) !== set.status?.currentRevision || cannotStart(pod));
}

function cannotStart({ status }: Pod): boolean {
  const containers = [...itemsOf(status?.initContainerStatuses), ...itemsOf(status?.containerStatuses)];
  const isUnschedulable = itemsOf(status?.conditions).some(({ reason }) => reason === 'Unschedulable');
  return isUnschedulable || containers.some(({ state }) => /BackOff|Err|Invalid/.test(state?.waiting?.reason ?? ''));
}
