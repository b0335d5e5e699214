// The members that a StatefulSet loses, and how far each has got with leaving.

import { groupBy } from '../../../base/grouping.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { DECOMMISSIONED, Decommission } from '../../../kube/marks.js';
import type { KubeObject, ObjectRef } from '../../../kube/object.js';
import { ordinalOf, ordinalsOf, templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import { predecessorOf } from '../../facts/move.js';
import { orNone } from '../../facts/or-none.js';
import { membersAmong, type WorkloadFacts } from '../workload-facts.js';

export interface Leaver {
  ordinal: number;
  pod: ObjectRef;
  /** What carries the member's mark: its claims, which outlive it, or else its pod. */
  bearers: KubeObject[];
}

export const markOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[DECOMMISSIONED];

/** The ordinals that go for good. Scaling to 0 is a stop, from which every member comes back. */
export function leaversOf(facts: WorkloadFacts): number[] {
  const { isStopped, hold, current, afterwards } = facts;
  const [before, staying] = [isStopped ? hold?.original : (current ?? renamedSetOf(facts)), ordinalsOf(afterwards)];
  return before && staying.length > 0 ? ordinalsOf(before).filter((one) => !staying.includes(one)) : [];
}

/** The StatefulSet whose members a new one takes over. */
export function renamedSetOf({ moves, workload }: WorkloadFacts): Workload | undefined {
  const former = predecessorOf(moves, workload.key);
  return former && isKind(former, Kinds.StatefulSet) && isKind(workload.ref, Kinds.StatefulSet) ? former : undefined;
}

/** Why the members cannot leave one at a time. */
export function obstacleToLeaving(facts: WorkloadFacts): string | undefined {
  const { isStopped, current, live, afterwards } = facts;
  if (!current) return 'this commit also renames the StatefulSet';
  if (isStopped || current !== live) return 'an earlier apply has left the StatefulSet stopped, or deleted';
  const keepsLowest = ordinalsOf(current)[0] === ordinalsOf(afterwards)[0];
  return keepsLowest ? undefined : 'only the highest ordinals can leave one at a time';
}

export function isDecommissioned({ bearers }: Leaver): boolean {
  return bearers.some((bearer) => markOf(bearer) === Decommission.succeeded);
}

export function membersOf({ workload, current, claims, pods }: WorkloadFacts): (ordinal: number) => Leaver {
  const { namespace, name } = workload.ref;
  const set = current ?? workload.manifest;
  const byOrdinal = groupBy(templateClaimsAmong(orNone(claims), set), ({ ordinal }) => ordinal);
  const bare = templateNamesOf(set).length > 0 ? [] : membersAmong(orNone(pods), workload.ref);
  return (ordinal) => ({
    ordinal,
    pod: { ...Kinds.Pod, namespace, name: `${name}-${ordinal}` },
    bearers: byOrdinal.get(ordinal)?.map(({ claim }) => claim) ?? bare.filter((pod) => ordinalOf(pod) === ordinal),
  });
}
