// ReadWriteOnce means one node, not one pod, so nothing in Kubernetes keeps two servers off one volume.
import { distinct, groupBy } from '../../base/grouping.js';
import { isKind, itemsOf, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { rollsByItself } from '../../kube/pods.js';
import { pathWithin } from '../../kube/variables.js';
import { changesPodTemplate } from '../compare/compare.js';
import { type DataMap, nameOfUser, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Mount } from '../data/mounts.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { resumesRollout } from '../objects/restart-notice.js';
import { combineAll, type Remarks, risk, warn } from '../procedure/object-plan.js';

interface Overlap {
  /** Two uses of one claim, or the same use twice, for two pods of one workload. */
  uses: [Use, Use];
  who: string;
  next: string;
}

/** Only what the plan brings about is reported: a rollout, or an overlap that was not there before. */
export function checkWriters(facts: Facts, { before, after }: DataMaps): Remarks {
  if (before === after) return {};
  const [known, lasting] = [lastingOverlapsIn(before), lastingOverlapsIn(after)];
  const rollouts = after.uses.flatMap((use) => rolloutOverlapOf(facts, before, use) ?? []);
  const scaleUps = before.uses.flatMap((use) => scaleUpOverlapOf(facts, use) ?? []);
  const overlaps = [
    ...without(lasting, known),
    ...without(rollouts, lasting),
    ...without(scaleUps, [...known, ...lasting, ...rollouts]),
  ];
  return combineAll(overlaps.map((overlap) => report(facts, overlap)));
}

function lastingOverlapsIn(map: DataMap): Overlap[] {
  const servers = map.uses.filter(
    ({ user, isActive, isOfNode }) => isActive && !isOfNode && isKind(user, ...WORKLOAD_KINDS),
  );
  return [...groupBy(servers, ({ claimKey }) => claimKey).values()].flatMap((uses) =>
    uses.flatMap((use, at): Overlap[] => {
      const replicas = map.autoscalers.get(use.userKey)?.max ?? use.user.spec?.replicas ?? 1;
      const own: Overlap = {
        uses: [use, use],
        who: `Up to ${replicas} of its pods`,
        next: 'Keep it at one replica, or give each pod a PVC of its own.',
      };
      const shared = uses.slice(at + 1).map(
        (other): Overlap => ({
          uses: [use, other],
          who: `${nameOfUser(use)} and ${nameOfUser(other)}`,
          next: 'Give each a PVC or a subPath of its own, or mount it readOnly in one of them.',
        }),
      );
      return [...(replicas > 1 && !use.member ? [own] : []), ...shared].filter((one) => clashesOf(one).length > 0);
    }),
  );
}

/** A Deployment starts its new pod before the old one has ended, unless its strategy is Recreate. */
function rolloutOverlapOf({ changes, outcomes }: Facts, before: DataMap, use: Use): Overlap | undefined {
  const { user, userKey, isActive } = use;
  const [change, outcome] = [changes.get(userKey), outcomes.get(userKey)];
  const old = before.usesLike(use).find((one) => one.isActive);
  if (!change || !old || !isActive || outcome?.isStopped || outcome?.replaces) return undefined;
  const rolls = isKind(user, Kinds.Deployment) && rollsByItself(user) && user.spec?.strategy?.type !== 'Recreate';
  if (!rolls || !(changesPodTemplate(change) || resumesRollout(old.user, user))) return undefined;
  const next = 'Set spec.strategy.type: Recreate, so that the old pod ends first.';
  return { uses: [use, old], who: 'In its rollout, the old pod and the new one', next };
}

/** Given more replicas and a new template at once, a Deployment first scales up its old ReplicaSet, under Recreate too. */
function scaleUpOverlapOf({ outcomes }: Facts, old: Use): Overlap | undefined {
  const outcome = outcomes.get(old.userKey);
  if (!outcome || outcome.isStopped || outcome.replaces || !old.isActive) return undefined;
  const { spec }: Workload = outcome.object;
  const replicas = spec?.replicas ?? 1;
  const scalesUp = isKind(old.user, Kinds.Deployment) && replicas > (old.user.spec?.replicas ?? 1);
  if (!scalesUp || old.isOfNode || isForOnePod(old)) return undefined;
  const next = 'Change the template in one commit, and raise the replicas in the next.';
  return { uses: [old, old], who: `The Deployment scales up before it rolls, so ${replicas} of its old pods`, next };
}

function isForOnePod({ claim }: Use): boolean {
  return itemsOf(claim?.spec?.accessModes).includes('ReadWriteOncePod');
}

function idOf({ uses }: Overlap): string {
  const keys = uses.flatMap(({ claimKey, userKey }) => [claimKey, userKey]);
  return distinct(keys).sort().join(' ');
}

function without(overlaps: Overlap[], others: Overlap[]): Overlap[] {
  const known = new Set(others.map(idOf));
  return overlaps.filter((overlap) => !known.has(idOf(overlap)));
}

/** The pairs of mounts that write to the same files. A subPath with a variable in it is each pod's own. */
function clashesOf({ uses: [one, other] }: Overlap): [Mount, Mount][] {
  const written = ({ mounts = [] }: Use): Mount[] =>
    mounts.filter(({ readOnly, subPath }) => !readOnly && !subPath.includes('$('));
  const nests = (left: Mount, right: Mount): boolean => pathWithin(left.subPath, right.subPath) !== undefined;
  return written(one).flatMap((left) =>
    written(other).flatMap((right): [Mount, Mount][] =>
      nests(left, right) || nests(right, left) ? [[left, right]] : [],
    ),
  );
}

function report(facts: Facts, overlap: Overlap): Remarks | undefined {
  const { uses, who, next } = overlap;
  const use = uses.find(({ userKey }) => facts.changes.has(userKey)) ?? uses[0];
  const subject = subjectFor(facts, use.user);
  const modes = itemsOf(use.claim?.spec?.accessModes);
  const clashes = clashesOf(overlap);
  if (isForOnePod(use)) {
    const isRollout = uses[0] !== uses[1] && uses[0].userKey === uses[1].userKey;
    const message = `${who} would need ${use.claimName} at once, but it is ReadWriteOncePod: the second pod would never start.`;
    return isRollout && mayGoDown(use.user) ? undefined : warn('two-writers', subject, message, next);
  }
  const message = `${who} would write to ${use.claimName} at once.`;
  if (clashes.some((pair) => pair.every(({ isDatabase }) => isDatabase)))
    return risk('data-loss', subject, `${message} Two database servers on one folder corrupt it.`, next);
  // Sharing is what ReadWriteMany is for.
  if (clashes.length === 0 || modes.includes('ReadWriteMany')) return undefined;
  return warn('two-writers', subject, `${message} On two nodes, the second pod may not start at all.`, next);
}

/** Whether a rollout of a Deployment's one pod may take the old pod away first. A percentage is rounded down. */
function mayGoDown({ spec }: Workload): boolean {
  const { maxUnavailable = 0 } = spec?.strategy?.rollingUpdate ?? {};
  return maxUnavailable === '100%' || Number(maxUnavailable) >= 1;
}
