// A size change under an operator is done only when the claims themselves have grown, in whichever cluster they are.

import { distinct } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isClaimOf } from '../../gates/claim-groups.js';
import { hasCapacity, requestOf } from '../../kube/claims.js';
import { type Claim, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { mayBeRunning, mountedClaims } from '../../kube/pods.js';
import { atLeast } from '../../kube/quantity.js';
import type { ClaimGroup, Gate } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import { checkExpansions, type Expansion } from '../checks/expansion.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { claimGroupsOf, evaluated } from '../facts/profiles.js';
import { planGrowth, wouldShrink } from '../objects/growth.js';
import {
  block,
  combine,
  combineAll,
  consequence,
  fate,
  type ObjectPlan,
  type Remarks,
  risk,
  warn,
} from '../procedure/object-plan.js';
import { step } from '../procedure/procedure.js';

export interface Layout {
  /** The claims as git wants them, if the profile can tell, and as the live object has them. */
  groups: ClaimGroup[] | undefined;
  before: ClaimGroup[];
  /** The member clusters that hold the claims. Undefined stands for the target's own. */
  clusters: (string | undefined)[];
  grownBy: unknown;
  route?: string;
}

/** The procedure grows what the operator leaves behind, and checks every claim. It follows the write of the new size. */
interface OperatorGrowth extends ObjectPlan {
  /** False where all claims are at size, and are checked only because some do not exist. */
  grows: boolean;
}

type GroupMember = Expansion & { group: ClaimGroup };

export function layoutOf(profile: Profile, desired: Desired, live: KubeObject): Layout {
  return {
    groups: claimGroupsOf(profile, desired.manifest),
    before: claimGroupsOf(profile, live) ?? [],
    clusters: [undefined],
    grownBy: evaluated(profile.storage?.grownBy, { ...desired.manifest, status: live.status }),
    route: profile.storage?.route,
  };
}

export async function planOperatorGrowth(facts: Facts, owner: Desired, layout: Layout): Promise<OperatorGrowth> {
  const { groups, before, clusters } = layout;
  if (!groups) {
    const message = 'The profile cannot tell the size of the PVCs from this manifest, so they are not checked.';
    const next = 'Give each volume a size and a count in the manifest.';
    // PVCs that could be told before may be among what this change takes away.
    const remarks =
      before.length > 0 ? risk('unexamined', owner, message, next) : warn('sizes-unknown', owner, message, next);
    return { ...remarks, grows: false };
  }
  if (groups.length === 0) return { grows: false };
  const sizeBefore = ({ names, size }: ClaimGroup): string =>
    before.find((group) => group.names === names)?.size ?? size;
  const isRaised = groups.some((group) => !atLeast(sizeBefore(group), group.size));
  const { found, ...unread } = await findClaims(facts, owner, groups, clusters, isRaised);
  const claimsIn = (group: ClaimGroup): Claim[] => found.filter((one) => one.group === group).map(({ claim }) => claim);
  const refusals = groups
    .filter((group) => wouldShrink(sizeBefore(group), group.size, claimsIn(group)))
    .map((group) => {
      const message = `The object's volumes would shrink from ${sizeBefore(group)} to ${group.size}, and a volume cannot shrink.`;
      return block('shrink', owner, message, `Set the size back to ${sizeBefore(group)}.`);
    });

  const tooSmall = found.filter(({ claim, size }) => !atLeast(requestOf(claim), size));
  const isLagging = found.some(({ claim, size }) => claim.status?.phase === 'Bound' && !hasCapacity(claim, size));
  const grows = isRaised || tooSmall.length > 0 || isLagging;
  const isShort = groups.some((group) => claimsIn(group).length < group.count);
  const check = step('grown', owner.ref, {
    title: `Check every PVC of ${describeRef(owner.ref)}`,
    why: 'each is asked to grow',
    gate: claimGroupsGate(owner, groups, clusters),
    wayOut: "See the PVC's events, and the operator's log, for why it does not grow. Then apply again.",
  });
  const plan = combine(
    unread,
    ...refusals,
    await checkExpansions(facts, owner, tooSmall),
    tooSmall.length > 0 && askToGrow(facts, owner, layout, tooSmall),
    (grows || (isShort && facts.state.inventory.get(owner.key)?.owed)) && { procedure: check },
  );
  return { ...plan, grows };
}

function askToGrow(facts: Facts, owner: Desired, { grownBy, route }: Layout, tooSmall: Expansion[]): ObjectPlan {
  const names = listOf(tooSmall.map(({ claim }) => claim.metadata.name));
  if (grownBy === 'hand')
    return block('grow-by-hand', owner, `The operator does not grow PVCs, so ${names} would stay as they are.`, route);
  if (grownBy !== 'gateplan')
    return combine(
      consequence('irreversible', owner.ref, `has its operator grow ${names}, which can never shrink back`),
      ...tooSmall.map(({ claim, size, cluster }) => fate('grows', claim, `to ${size}`, cluster)),
    );
  const note = `The PVC is grown directly, in case the operator of ${describeRef(owner.ref)} leaves it behind.`;
  return planGrowth(facts, owner, tooSmall, note);
}

async function findClaims(
  { reader }: Facts,
  owner: Desired,
  groups: ClaimGroup[],
  clusters: Layout['clusters'],
  mustSeeAll: boolean,
): Promise<Remarks & { found: GroupMember[] }> {
  const { namespace } = owner.ref;
  const lists = await Promise.all(
    clusters.map(async (cluster) => ({ cluster, claims: await reader.list(Kinds.Claim, namespace, cluster) })),
  );
  const unread = lists.map(({ cluster, claims }) => {
    if (!(claims instanceof Unreadable)) return undefined;
    const message = `The object's PVCs${cluster ? ` in the member cluster ${cluster}` : ''} cannot be read, so their size is not known: ${claims.reason}`;
    const next = cluster
      ? `Give the kubeconfig a context for it, or name one under the target's "members".`
      : 'Plan with credentials that can list PVCs.';
    return (mustSeeAll || cluster ? block : warn)('unreadable', owner, message, next);
  });
  const all = lists.flatMap(({ cluster, claims }) =>
    orNone(claims).flatMap((claim) => (claim.metadata.deletionTimestamp ? [] : { claim, cluster })),
  );
  const isMounted = async ({ claim, cluster }: { claim: Claim; cluster?: string }): Promise<boolean> =>
    orNone(await reader.list(Kinds.Pod, namespace, cluster)).some(
      (pod) => mayBeRunning(pod) && mountedClaims(pod).includes(claim.metadata.name),
    );
  const perGroup = groups.map(async (group) => {
    const members = all.filter(({ claim }) => isClaimOf(group)(claim));
    const mounted = members.length > group.count ? await Promise.all(members.map(isMounted)) : [];
    const inUse = members.filter((_member, index) => mounted[index]);
    // As in the gate, claims left from a scale-down do not count once those in use make up the number.
    const counted = inUse.length >= group.count && mounted.length > 0 ? inUse : members;
    return counted.map((member) => ({ ...member, size: group.size, group }));
  });
  return { ...combineAll(unread), found: (await Promise.all(perGroup)).flat() };
}

function claimGroupsGate(
  { ref: { namespace }, annotations }: Desired,
  groups: ClaimGroup[],
  clusters: Layout['clusters'],
): Gate {
  const sources = clusters.map((cluster) => (cluster ? `claims in ${cluster}` : 'claims'));
  const queries = clusters.flatMap((cluster, index) => [
    [sources[index], { ...Kinds.Claim, namespace, cluster }],
    [`${sources[index]}.pods`, { ...Kinds.Pod, namespace, cluster }],
  ]);
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const where = clusters[0] ? `, in ${listOf(clusters.map(String))}` : '';
  return {
    wants: `${total} of ${total} volumes grown, to a real capacity of ${listOf(distinct(groups.map(({ size }) => size)))}${where}`,
    queries: Object.fromEntries(queries),
    check: {
      type: 'claim-groups',
      groups: groups.map(({ names, count, size, labels }) => ({ names, count, size, labels })),
      sources,
    },
    essential: true,
    timeoutSeconds: annotations.timeoutSeconds,
  };
}
