// A claim that someone deletes goes with its pod. So each step on a workload first looks that its claims are still there.

import { isCustom, isKind, Kinds } from '../../kube/kinds.js';
import { withValueAt } from '../../kube/path.js';
import { deletesClaims } from '../../kube/statefulsets.js';
import type { Facts } from '../facts.js';
import { membersOf } from '../operators/kubeblocks/claims.js';
import { intactGate } from '../procedure/gate-parts.js';
import type { Intact } from '../procedure/procedure.js';
import { holdsData, type Use } from './data-map.js';
import type { DataMaps } from './data-maps.js';

/** By the key of each workload whose pods the plan may end or start. */
export function intactClaimsOf(facts: Facts, { before, after, gone }: DataMaps): Map<string, Intact> {
  const entries = [...facts.changes].flatMap(([key, { action, object, fields }]): [string, Intact][] => {
    const isOperated = isCustom(object);
    const touchesPods =
      action === 'create' ||
      action === 'delete' ||
      facts.state.holds.has(key) ||
      fields.some(({ path }) => path[0] === 'spec');
    const outcome = facts.outcomes.get(key);
    if (!(isOperated || isKind(object, Kinds.StatefulSet, Kinds.Deployment))) return [];
    // The claims of an object that spans clusters are not in this one.
    if (membersOf(facts.reader.live(object), outcome?.object).some(Boolean)) return [];
    if (!(touchesPods || outcome?.isStopped || outcome?.isRolled)) return [];

    // An autoscaler takes such claims away at any time, and with consent.
    const mayGo = ({ user }: Use): boolean => after.autoscalers.has(key) && deletesClaims(user, 'whenScaled');
    const uses = [...before.usesBy(key), ...after.usesBy(key)]
      .filter(holdsData)
      .filter(
        (use) => use.isActive && !mayGo(use) && !gone.has(use.claimKey) && !outcome?.givesUp?.includes(use.claimKey),
      )
      .filter(({ claim: { metadata } }) => metadata.uid && !metadata.deletionTimestamp);
    const isMoved = ({ claimKey }: Use): boolean => facts.moves.byDestination.has(claimKey);
    const staying = uses.filter((use) => !isMoved(use)).map(({ claim }) => claim);
    const moved = uses.filter(isMoved).map(({ claim }) => withValueAt(claim, ['metadata', 'uid'], undefined));
    const guard = isOperated ? undefined : intactGate([...staying, ...moved]);
    return [[key, { precondition: intactGate(staying), guard, isOperated }]];
  });
  return new Map(entries);
}
