// The claims of an operator's object: which there are, which are in use, and which its operator would delete.
import { groupBy } from '../../base/grouping.js';
import { isClaimOf } from '../../gates/claim-groups.js';
import { type Claim, isCustom, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { claimGroupsIn, membersOf } from '../facts/kubeblocks-claims.js';
import { orNone } from '../facts/or-none.js';
import {
  type ClaimSet,
  claimGroupsOf,
  evaluated,
  fromProfiles,
  profileOf,
  shippedProfileOf,
} from '../facts/profiles.js';

const byNumber = new Intl.Collator('en', { numeric: true }).compare;

/** The sets of claims that an object's spec asks for. Undefined where its profile cannot tell, which is not the same as none. */
export function claimSetsOf(facts: Pick<Facts, 'profiles'>, object: KubeObject): ClaimSet[] | undefined {
  const profile = isCustom(object) ? profileOf(facts, object) : undefined;
  if (!profile) return [];
  const shipped = shippedProfileOf(facts, object) ?? profile;
  if (shipped.operation === 'kubeblocks-cluster') return claimGroupsIn(object, { idle: true });
  // An operator that deletes claims with their object is taken to delete them with their member too.
  const usual = evaluated(destroysDataIf(facts, object), object) === true ? 'Delete' : undefined;
  return claimGroupsOf(profile.storage?.claims ? profile : shipped, object)?.map((set) => ({
    whenScaled: usual,
    whenRemoved: set.whenDeleted ?? usual,
    ...set,
  }));
}

/** The claims of an object's namespace, in whichever clusters its members run. */
export async function claimsAround({ reader }: Facts, object: KubeObject): Promise<Claim[] | Unreadable> {
  const { namespace } = object.metadata;
  const lists = await Promise.all(membersOf(object).map((cluster) => reader.list(Kinds.Claim, namespace, cluster)));
  return lists.find((list) => list instanceof Unreadable) ?? lists.flatMap(orNone);
}

export function operatedClaimsOf(
  facts: Facts,
  object: KubeObject,
  claims: Claim[],
): { claim: Claim; isActive: boolean }[] {
  return (claims.length > 0 ? (claimSetsOf(facts, object) ?? []) : []).flatMap((set) => {
    const active = activeClaimsOf(set, claims);
    return claims.filter(isClaimOf(set)).map((claim) => ({ claim, isActive: active.includes(claim) }));
  });
}

/** The claims among `objects` that the operator lets go of before `object` goes, whoever owns them now. */
export function retainedClaimsOf(facts: Facts, object: KubeObject, objects: KubeObject[]): KubeObject[] {
  const retained = (claimSetsOf(facts, object) ?? []).filter(({ whenDeleted }) => whenDeleted === 'Retain');
  return retained.flatMap((set) => objects.filter(isClaimOf(set)));
}

/** The claims of a set that its operator deletes once the spec has only `remaining`. Undefined if it would delete none. */
export function lossOfMembers(set: ClaimSet, remaining: ClaimSet[], claims: Claim[]): Claim[] | undefined {
  const next = remaining.find(({ names }) => names === set.names);
  if (!next) return set.whenRemoved === 'Delete' ? claims.filter(isClaimOf(set)) : undefined;
  const staying = activeClaimsOf(next, claims);
  const shards = new Set(shardsOf(next, claims).flat());
  const isDeleted = (claim: Claim): boolean => (shards.has(claim) ? next.whenScaled : set.whenRemoved) === 'Delete';
  const lost = activeClaimsOf(set, claims).filter((claim) => !staying.includes(claim) && isDeleted(claim));
  return lost.length > 0 || (next.count < set.count && next.whenScaled === 'Delete') ? lost : undefined;
}

/** Every operator that we know takes the highest number first, and never the primary. */
function activeClaimsOf(set: ClaimSet, claims: Claim[]): Claim[] {
  const { count, shards = 1, primary, offline = [] } = set;
  const rank = ({ metadata }: Claim): number => Number(metadata.name !== primary);
  return shardsOf(set, claims).flatMap((members) =>
    members
      .filter(({ metadata }) => !offline.includes(metadata.name))
      .sort((left, right) => rank(left) - rank(right) || byNumber(left.metadata.name, right.metadata.name))
      .slice(0, count / shards),
  );
}

function shardsOf(set: ClaimSet, claims: Claim[]): Claim[][] {
  const shardOf = ({ metadata }: Claim): string => (set.shards === undefined ? '' : metadata.name.replace(/-\d+$/, ''));
  const shards = [...groupBy(claims.filter(isClaimOf(set)), shardOf)].sort(([left], [right]) =>
    left < right ? -1 : 1,
  );
  return shards.slice(0, set.shards).map(([, members]) => members);
}

/** A CEL condition: that deleting the object deletes claims. */
export function destroysDataIf(facts: Pick<Facts, 'profiles'>, object: KubeObject): string | undefined {
  return fromProfiles(facts, object, 'destroysData');
}
