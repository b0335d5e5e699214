// A claim that someone deletes goes with its pod. So each step on a workload first looks that its claims are still there.

import { volumeRefOf } from '../../kube/claims.js';
import { isCustom, isKind, Kinds } from '../../kube/kinds.js';
import { keyOfObject } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { deletesClaims } from '../../kube/statefulsets.js';
import type { Gate } from '../../plan/model.js';
import type { Facts } from '../facts/facts.js';
import { membersOf } from '../facts/kubeblocks-claims.js';
import { allOf, intactGate } from '../procedure/gate-parts.js';
import { retainedGate } from './consent.js';
import { holdsData, isGivenUp, type Use } from './data-map.js';
import type { DataMaps } from './data-maps.js';
import { deletedClaimsIn, isPodOf, keepsItsData } from './deleted-claims.js';

/** What is added to each step on a workload: that nobody has deleted its claims. */
export interface Intact {
  precondition?: Gate;
  /** An operator may replace claims as a part of its work, so only the first write can expect them. */
  isOperated: boolean;
  /** For as long as its pods are starting. */
  guard?: Gate;
}

/** By the key of each workload whose pods the plan may end or start. */
export async function intactDataOf(facts: Facts, maps: DataMaps): Promise<Map<string, Intact>> {
  const intact = intactClaimsOf(facts, maps);
  // The data of a claim that is deleted already rests on its volume's reclaim policy.
  const saved = (await deletedClaimsIn(facts, maps.before)).filter(
    ({ volume }) => keepsItsData(volume, maps.gone) && !facts.moves.held.has(keyOfObject(volume)),
  );
  for (const [key, { object }] of facts.changes) {
    const own = saved.filter(({ pods }) => pods.some((pod) => isPodOf(pod, object)));
    if (own.length === 0) continue;
    const known = intact.get(key) ?? { isOperated: false };
    const precondition = allOf([retainedGate(own.map(({ claim }) => volumeRefOf(claim).name)), known.precondition]);
    intact.set(key, { ...known, precondition });
  }
  return intact;
}

function intactClaimsOf(facts: Facts, { before, after, gone }: DataMaps): Map<string, Intact> {
  const entries = [...facts.changes].flatMap(([key, { action, object, fields }]): [string, Intact][] => {
    const isOperated = isCustom(object);
    const touchesPods = action === 'create' || action === 'delete' || fields.some(({ path }) => path[0] === 'spec');
    const outcome = facts.outcomes.get(key);
    if (!(isOperated || isKind(object, Kinds.StatefulSet, Kinds.Deployment))) return [];
    // The claims of an object that spans clusters are not in this one.
    if (membersOf(facts.reader.live(object), outcome?.object).some(Boolean)) return [];
    if (!(touchesPods || facts.state.holds.has(key) || outcome?.isStopped || outcome?.isRolled)) return [];

    // An autoscaler takes such claims away at any time, and with consent.
    const mayGo = ({ user }: Use): boolean => after.autoscalers.has(key) && deletesClaims(user, 'whenScaled');
    const uses = [...before.usesBy(key), ...after.usesBy(key)]
      .filter(holdsData)
      .filter((use) => use.isActive && !mayGo(use) && !gone.has(use.claimKey) && !isGivenUp(facts, use))
      .filter(({ claim: { metadata } }) => metadata.uid && !metadata.deletionTimestamp);
    const isMoved = ({ claimKey }: Use): boolean => facts.moves.byDestination.has(claimKey);
    const staying = uses.filter((use) => !isMoved(use)).map(({ claim }) => claim);
    const moved = uses.filter(isMoved).map(({ claim }) => withValueAt(claim, ['metadata', 'uid'], undefined));
    const guard = isOperated ? undefined : intactGate([...staying, ...moved]);
    return [[key, { precondition: intactGate(staying), guard, isOperated }]];
  });
  return new Map(entries);
}
