// A size change under an operator is done only when the claims themselves have grown, in whichever cluster they are.
import { namedLike } from '../../gates/claim-groups.js';
import { type Claim, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { mayBeRunning, mountedClaims } from '../../kube/pods.js';
import { atLeast } from '../../kube/quantity.js';
import { listOf } from '../../kube/wording.js';
import type { ClaimGroup, Gate, Step } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { type Expansion, guardExpansions } from '../guards/expansion.js';
import { growStep, hasCapacity } from '../operations/growth.js';
import { requestOf } from '../storage.js';
import { orNone, Unreadable } from '../world.js';
import { claimGroupsOf, evaluated } from './profile.js';

export interface Layout {
  /** As git wants them, and as the live object has them. */
  groups: ClaimGroup[];
  before: ClaimGroup[];
  /** The member clusters that hold the claims. Undefined stands for the target's own. */
  clusters: (string | undefined)[];
  grownBy: unknown;
  route?: string;
}

export interface OperatorGrowth {
  /** Steps that grow what the operator leaves behind. They come after the write that asks it to. */
  patches: Step[];
  check: Step;
  /** False where all claims are at size, and the check is owed only because some do not exist. */
  grows: boolean;
}

export function layoutOf({ draft }: Context, profile: Profile, desired: Desired, live: KubeObject): Layout {
  const groups = claimGroupsOf(profile, desired.manifest);
  if (!groups)
    draft.warn(
      'sizes-unknown',
      desired,
      'Its profile cannot tell the size of its claims from this manifest, so they are not checked.',
      'Give each volume a size and a count in the manifest.',
    );
  const grownBy = evaluated(profile.storage?.grownBy, { ...desired.manifest, status: live.status });
  return {
    groups: groups ?? [],
    before: claimGroupsOf(profile, live) ?? [],
    clusters: [undefined],
    grownBy,
    route: profile.storage?.route,
  };
}

export async function planOperatorGrowth(
  context: Context,
  owner: Desired,
  layout: Layout,
): Promise<OperatorGrowth | undefined> {
  const { draft } = context;
  const { groups, before, grownBy, route } = layout;
  const sizeBefore = ({ names, size }: ClaimGroup): string =>
    before.find((group) => group.names === names)?.size ?? size;
  const raised = groups.filter((group) => !atLeast(sizeBefore(group), group.size));
  const found = groups.length > 0 ? await findClaims(context, owner, layout, raised.length > 0) : [];

  for (const group of groups.filter((one) => !atLeast(one.size, sizeBefore(one)))) {
    const own = found.filter((one) => one.group === group);
    if (own.length > 0 && own.every(({ claim }) => atLeast(group.size, requestOf(claim)))) continue;
    draft.block(
      'shrink',
      owner,
      `Its volumes would shrink from ${sizeBefore(group)} to ${group.size}, and a volume cannot shrink.`,
      `Set the size back to ${sizeBefore(group)}.`,
    );
  }
  const tooSmall = found.filter(({ claim, size }) => !atLeast(requestOf(claim), size));
  const lagging = found.filter(({ claim, size }) => claim.status?.phase === 'Bound' && !hasCapacity(claim, size));
  const grows = raised.length + tooSmall.length + lagging.length > 0;
  const isShort = groups.some((group) => found.filter((one) => one.group === group).length < group.count);
  if (!grows && !(isShort && context.ledger.inventory.get(owner.key)?.owed)) return undefined;

  await guardExpansions(context, owner, tooSmall);
  const names = listOf(tooSmall.map(({ claim }) => claim.metadata.name));
  if (grownBy === 'hand' && tooSmall.length > 0)
    draft.block('grow-by-hand', owner, `Its operator does not grow claims, so ${names} would stay as they are.`, route);
  else if (grownBy !== 'gateplan' && tooSmall.length > 0)
    draft.consequence('irreversible', owner.ref, `has its operator grow ${names}, which can never shrink back`);

  const note = `It is grown directly, in case the operator of ${describeRef(owner.ref)} leaves it behind.`;
  const patches = grownBy === 'gateplan' ? tooSmall.map((expansion) => growStep(context, owner, expansion, note)) : [];
  const check = draft.step('grown', owner.ref, {
    title: `Check every claim of ${describeRef(owner.ref)}`,
    gate: claimGroupsGate(owner, layout),
    wayOut: "See the claim's events, and the operator's log, for why it does not grow. Then apply again.",
  });
  for (const patch of patches) draft.need(check, patch, 'each is asked to grow');
  return { patches, check, grows };
}

/** By name, and never by label: the labels may be the very thing that is missing. */
async function findClaims(
  { world, draft }: Context,
  owner: Desired,
  { groups, clusters }: Layout,
  mustSeeAll: boolean,
): Promise<(Expansion & { group: ClaimGroup })[]> {
  const { namespace } = owner.ref;
  const perCluster = await Promise.all(
    clusters.map(async (cluster) => {
      const claims: Claim[] | Unreadable = await world.list(Kinds.Claim, namespace, cluster);
      if (!(claims instanceof Unreadable))
        return claims.filter((claim) => !claim.metadata.deletionTimestamp).map((claim) => ({ claim, cluster }));
      const message = `Its claims${cluster ? ` in the member cluster ${cluster}` : ''} cannot be read, so their size is not known: ${claims.reason}`;
      const next = cluster
        ? `Give the kubeconfig a context for it, or name one under the target's "members".`
        : 'Plan with credentials that can list claims.';
      if (mustSeeAll || cluster) draft.block('unreadable', owner, message, next);
      else draft.warn('unreadable', owner, message, next);
      return [];
    }),
  );
  const isMounted = async ({ claim, cluster }: { claim: Claim; cluster?: string }): Promise<boolean> =>
    orNone(await world.list(Kinds.Pod, namespace, cluster)).some(
      (pod) => mayBeRunning(pod) && mountedClaims(pod).includes(claim.metadata.name),
    );
  const perGroup = groups.map(async (group) => {
    const members = perCluster.flat().filter(({ claim }) => namedLike(group.names)(claim.metadata.name));
    const mounted = members.length > group.count ? await Promise.all(members.map(isMounted)) : [];
    const inUse = members.filter((_member, index) => mounted[index]);
    // As in the gate, claims left from a scale-down do not count once those in use make up the number.
    return (inUse.length >= group.count && mounted.length > 0 ? inUse : members).map((member) => ({
      ...member,
      size: group.size,
      group,
    }));
  });
  return (await Promise.all(perGroup)).flat();
}

function claimGroupsGate({ ref: { namespace }, directives }: Desired, { groups, clusters }: Layout): Gate {
  const sources = clusters.map((cluster) => (cluster ? `claims in ${cluster}` : 'claims'));
  const queries = clusters.flatMap((cluster, index) => [
    [sources[index], { ...Kinds.Claim, namespace, cluster }],
    [`${sources[index]}.pods`, { ...Kinds.Pod, namespace, cluster }],
  ]);
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const where = clusters[0] ? `, in ${listOf(clusters.map(String))}` : '';
  return {
    wants: `${total} of ${total} volumes grown, to a real capacity of ${listOf([...new Set(groups.map(({ size }) => size))])}${where}`,
    queries: Object.fromEntries(queries),
    check: { type: 'claim-groups', groups, sources },
    essential: true,
    timeoutSeconds: directives.timeoutSeconds,
  };
}
