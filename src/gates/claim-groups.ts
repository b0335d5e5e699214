// An operator's claims, whose names are not known in advance. The count comes from its spec, never from what is found.
import type { KubeObject } from '../kube/object.js';
import { mayBeRunning, mountedClaims } from '../kube/pods.js';
import type { ClaimGroup, ClaimGroupsCheck, WantedClaim } from '../plan/model.js';
import { tallyClaims } from './claims.js';
import { found, type Observation } from './observation.js';
import { type Verdict, waiting } from './verdict.js';

export function namedLike(pattern: string): (name: string) => boolean {
  const expression = new RegExp(`^(?:${pattern})$`);
  return (name) => expression.test(name);
}

/** Its labels may be the very thing that is missing, so a claim is known by its name. One labelled for another never is. */
export function isClaimOf({ names, labels = {} }: ClaimGroup): (claim: KubeObject) => boolean {
  const hasName = namedLike(names);
  return ({ metadata }) =>
    hasName(metadata.name) &&
    Object.entries(labels).every(([key, value]) => (metadata.labels?.[key] ?? value) === value);
}

export function judgeClaimGroups({ groups, sources }: ClaimGroupsCheck, observation: Observation): Verdict {
  const wanted: WantedClaim[] = [];
  const shortfalls: string[] = [];
  for (const group of groups) {
    const { names, count, size } = group;
    const isMember = isClaimOf(group);
    const members = sources.flatMap((query) => {
      const mounted = found(observation, `${query}.pods`).filter(mayBeRunning).flatMap(mountedClaims);
      const claims = found(observation, query).filter((claim) => isMember(claim) && !claim.metadata.deletionTimestamp);
      return claims.map(({ metadata: { name } }) => ({ query, name, size, isMounted: mounted.includes(name) }));
    });
    // Claims left from a scale-down do not count, once those in use make up the number.
    const inUse = members.filter(({ isMounted }) => isMounted);
    wanted.push(...(inUse.length >= count ? inUse : members));
    if (members.length < count)
      shortfalls.push(`only ${members.length} of the ${count} PVCs named like ${names} exist`);
  }

  const { state, suspects, grown, trouble } = tallyClaims(wanted, observation);
  const expected = Math.max(
    wanted.length,
    groups.reduce((sum, { count }) => sum + count, 0),
  );
  const tally = `volumes grown ${grown}/${expected}`;
  if (state !== 'failed' && shortfalls.length > 0) return waiting(`${tally}, ${shortfalls[0]}`, suspects);
  return { state, suspects, sees: trouble ? `${tally}, ${trouble}` : tally };
}
