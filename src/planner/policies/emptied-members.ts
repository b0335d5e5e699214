// A member that a rebuild has emptied has its data only once its check says so. Until then, the member needs that check and its peers.
import { type Claim, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { Annotation, KEPT_BY, SPARED_BY } from '../../kube/marks.js';
import { keyOfObject, refOf } from '../../kube/object.js';
import { oldPodsOf } from '../../plan/receipts.js';
import type { Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { templatesFor } from '../facts/jobs.js';
import { combineAll, type Remarks, risk } from '../procedure/object-plan.js';
import { uncheckedPerUser } from './once-per.js';

export async function checkEmptiedMembers(facts: Facts, maps: DataMaps): Promise<Remarks> {
  const midTurn = [...facts.state.holds].flatMap(([key, { object, since }]) => {
    const pods = oldPodsOf(refOf(object), facts.state);
    return maps.before
      .usesBy(key)
      .filter(({ member }) => member && `${object.metadata.name}-${member.ordinal}` in pods)
      .map((use) => ({ use, since }));
  });
  if (midTurn.length === 0) return {};

  const volumes: PersistentVolume[] | Unreadable = await facts.reader.list(Kinds.Volume, undefined);
  if (volumes instanceof Unreadable) {
    // An ordinary roll has turns too, but leaves each member's claim as it was.
    const suspects = midTurn
      .filter(({ use, since }) => lostItsClaim(facts, use, since) && whatItLacks(facts, maps, use))
      .map(({ use }) => use);
    return uncheckedPerUser(facts, suspects, 'whether a rebuild has emptied', volumes.reason);
  }
  const risks = midTurn.map(({ use, since }) => {
    const old = volumes.find((volume) => wasGivenUp(facts, volume, use, since));
    const lack = old && whatItLacks(facts, maps, use);
    if (!old || !lack) return undefined;
    const message = `A rebuild has given up the PVC ${use.claimName}, and no check has found that its member has the data again. This plan ${lack}. What the PVC had is on the volume ${old.metadata.name}.`;
    const next = `First finish the rebuild: apply the commit that asked for it, with its ${Annotation.memberCheck} Job.`;
    return risk('stranded-data', subjectFor(facts, use.user), message, next);
  });
  return combineAll(risks);
}

/** A later apply of the same rebuild ends the volume's hold, and labels it. */
function wasGivenUp(facts: Facts, volume: PersistentVolume, use: Use, since: string): boolean {
  const { namespace, name } = volume.spec?.claimRef ?? {};
  const claim = liveClaimOf(facts, use);
  if (namespace !== use.user.metadata.namespace || name !== use.claimName) return false;
  const isInUse = claim?.spec?.volumeName === volume.metadata.name && !claim.metadata.deletionTimestamp;
  if (facts.moves.held.has(keyOfObject(volume))) return !isInUse;
  const { labels = {} } = volume.metadata;
  return isMadeSince(claim, since) && (KEPT_BY in labels || SPARED_BY in labels);
}

function lostItsClaim(facts: Facts, use: Use, since: string): boolean {
  const claim = liveClaimOf(facts, use);
  return !claim || claim.metadata.deletionTimestamp !== undefined || isMadeSince(claim, since);
}

/** The maps show a claim that moves as it will be afterwards. */
function liveClaimOf({ moves }: Facts, { claimKey, claim }: Use): Claim | undefined {
  return moves.byDestination.get(claimKey)?.source.claim ?? claim;
}

/** The server's times are in whole seconds. */
function isMadeSince(claim: Claim | undefined, since: string): boolean {
  return Date.parse(String(claim?.metadata.creationTimestamp)) + 1000 > Date.parse(since);
}

function whatItLacks(facts: Facts, { before, after }: DataMaps, { userKey, claimKey }: Use): string | undefined {
  const goesOn = (key: string): boolean => after.usesOf(key).some(({ isActive }) => isActive);
  if (!goesOn(claimKey) || facts.unselected.has(userKey)) return undefined;
  if (!facts.outcomes.get(userKey)?.isRolled || templatesFor(facts, userKey, 'memberCheck').length === 0)
    return 'goes on without that check';
  const losesPeer = before.usesBy(userKey).some((peer) => peer.isActive && !goesOn(peer.claimKey));
  return losesPeer ? 'takes members away before that check' : undefined;
}
