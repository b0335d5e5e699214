// An operator's claims, whose names are not known in advance. The count comes from its spec, never from what is found.
import { mayBeRunning, mountedClaims } from '../kube/pods.js';
import type { ClaimGroupsCheck, WantedClaim } from '../plan/model.js';
import { judgeClaims } from './claims.js';
import { type Evidence, found } from './evidence.js';
import { type Verdict, waiting } from './verdict.js';

export function namedLike(pattern: string): (name: string) => boolean {
  const expression = new RegExp(`^(?:${pattern})$`);
  return (name) => expression.test(name);
}

export function judgeClaimGroups({ groups, sources }: ClaimGroupsCheck, evidence: Evidence): Verdict {
  const wanted: WantedClaim[] = [];
  const shortfalls: string[] = [];
  for (const { names, count, size } of groups) {
    const isMember = namedLike(names);
    const members = sources.flatMap((query) => {
      const mounted = found(evidence, `${query}.pods`).filter(mayBeRunning).flatMap(mountedClaims);
      const claims = found(evidence, query).filter(
        ({ metadata }) => isMember(metadata.name) && !metadata.deletionTimestamp,
      );
      return claims.map(({ metadata: { name } }) => ({ query, name, size, isMounted: mounted.includes(name) }));
    });
    // Claims left from a scale-down do not count, once those in use make up the number.
    const inUse = members.filter(({ isMounted }) => isMounted);
    wanted.push(...(inUse.length >= count ? inUse : members));
    if (members.length < count)
      shortfalls.push(`only ${members.length} of the ${count} claims named like ${names} exist`);
  }

  const verdict = judgeClaims({ type: 'claims', claims: wanted }, evidence);
  const [, grown = '0', rest = ''] = /^(\d+)\/\d+(.*)$/.exec(verdict.sees) ?? [];
  const expected = Math.max(
    wanted.length,
    groups.reduce((sum, { count }) => sum + count, 0),
  );
  const tally = `volumes grown ${grown}/${expected}`;
  if (verdict.state !== 'failed' && shortfalls.length > 0)
    return waiting(`${tally}, ${shortfalls[0]}`, verdict.suspects);
  return { ...verdict, sees: verdict.state === 'open' ? tally : tally + rest };
}
