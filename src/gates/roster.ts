// How each member of a StatefulSet stands in a roll.

import { groupBy } from '../base/grouping.js';
import { listOf } from '../base/wording.js';
import type { Claim, Pod, Workload } from '../kube/kinds.js';
import { serves } from '../kube/pods.js';
import { atLeast } from '../kube/quantity.js';
import { misfitOf, revisionOf, type TemplateClaim, templateClaimsAmong } from '../kube/statefulsets.js';
import type { Label, Roll } from '../plan/model.js';
import { found, type Observation } from './observation.js';

export interface Member {
  name: string;
  ordinal: number;
  pod: Pod | undefined;
  /** Its claims that the roll gives up. */
  oldClaims: Claim[];
  isPrimary: boolean;
  isReady: boolean;
  /** Why its pod must be replaced, if it must. */
  outdated: string | undefined;
}

const MOST_SHOWN = 9;

export function rosterOf(set: Workload, roll: Roll, observation: Observation): Member[] {
  const { first, replicas, partition = 0, primary, oldClaims = [] } = roll;
  const pods = new Map(found(observation, 'pods').map((pod): [string, Pod] => [pod.metadata.name, pod]));
  const claims = groupBy(templateClaimsAmong(found(observation, 'claims'), set), ({ ordinal }) => ordinal);
  return Array.from({ length: replicas }, (_, index) => {
    const ordinal = first + index;
    const name = `${set.metadata.name}-${ordinal}`;
    const [pod, own] = [pods.get(name), claims.get(ordinal) ?? []];
    const givenUp = own.flatMap(({ claim }) => (oldClaims.includes(claim.metadata.uid ?? '') ? claim : []));
    const isOnOldClaims = givenUp.length > 0 ? 'is on its old PVCs' : undefined;
    return {
      name,
      ordinal,
      pod,
      oldClaims: givenUp,
      isPrimary: pod !== undefined && isPrimary(pod, primary),
      isReady: serves(pod),
      outdated: pod && index >= partition ? (whyOld(pod, set) ?? isOnOldClaims ?? whyTooSmall(own, roll)) : undefined,
    };
  });
}

export function isPrimary({ metadata }: Pod, label: Label | undefined): boolean {
  return label !== undefined && metadata.labels?.[label.key] === label.value;
}

export function whyOld(pod: Pod, set: Workload): string | undefined {
  const isOld = revisionOf(pod) !== set.status?.updateRevision;
  return misfitOf(pod, set) ?? (isOld ? 'has an old template' : undefined);
}

function whyTooSmall(claims: TemplateClaim[], { sizes = {} }: Roll): string | undefined {
  const small = claims.find(
    ({ claim, template }) => sizes[template] && !atLeast(claim.status?.capacity?.storage, sizes[template]),
  );
  return small && `has yet to see ${small.claim.metadata.name} grow`;
}

/** Such as `db-0 (primary, old, ready), db-1 (replica, new, not ready)`. */
export function describeRoster(members: Member[], { primary }: Pick<Roll, 'primary'>, withAge = true): string {
  const lines = members.map(({ name, pod, isPrimary, isReady, outdated }) => {
    if (!pod || pod.metadata.deletionTimestamp) return `${name} (${pod ? 'terminating' : 'no pod'})`;
    const role = primary && (isPrimary ? 'primary' : 'replica');
    const traits = [role, withAge && (outdated ? 'old' : 'new'), isReady ? 'ready' : 'not ready'];
    return `${name} (${traits.filter(Boolean).join(', ')})`;
  });
  return listOf(lines, MOST_SHOWN);
}
