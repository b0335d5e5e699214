import type { Workload } from '../../../kube/kinds.js';
import { deletesClaims, ordinalOf, ordinalsOf, templateClaimsAmong } from '../../../kube/statefulsets.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { orNone } from '../../facts/or-none.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { leavesOneByOne } from './scale-down.js';

/** A stop keeps every claim, whatever git's policy. So do members that leave first, while the live policy is Retain. */
export function keepsClaimsAnyway(facts: WorkloadFacts, stops: boolean): boolean {
  const { current, afterwards } = facts;
  return (
    stops ||
    (deletesClaims(afterwards, 'whenScaled') &&
      leavesOneByOne(facts) &&
      !deletesClaims(current as Workload, 'whenScaled'))
  );
}

/** The workload as a scale-down leaves it, for the operations that follow. */
export function afterLeaving(facts: WorkloadFacts, { stops = false } = {}): WorkloadFacts {
  const { afterwards, members, claims, pods } = facts;
  const staying = new Set(ordinalsOf(afterwards));
  if (members.every((ordinal) => staying.has(ordinal))) return facts;
  const destroys = deletesClaims(afterwards, 'whenScaled') && !keepsClaimsAnyway(facts, stops);
  const ofMembers = destroys ? templateClaimsAmong(orNone(claims), afterwards) : [];
  const destroyed = new Set(
    ofMembers.flatMap(({ claim, ordinal }) => (members.includes(ordinal) && !staying.has(ordinal) ? claim : [])),
  );
  return {
    ...facts,
    members: members.filter((ordinal) => staying.has(ordinal)),
    claims: claims instanceof Unreadable ? claims : claims.filter((claim) => !destroyed.has(claim)),
    pods: pods instanceof Unreadable ? pods : pods.filter((pod) => staying.has(ordinalOf(pod))),
  };
}
