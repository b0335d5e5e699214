// Claims that change hands, or that nothing uses any more.

import { listOf } from '../../base/wording.js';
import { holdsData, nameOfUser, writes } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, fate, type Remarks } from '../procedure/object-plan.js';

export function listClaimFates({ moves }: Facts, { before, after, gone }: DataMaps): Remarks {
  if (before === after) return {};
  const rows = before.uses.filter(holdsData).map((use) => {
    const now = after.usesOf(use.claimKey).filter(({ mounts }) => mounts?.length !== 0);
    const own = now.find(({ userKey }) => userKey === use.userKey);
    if (gone.has(use.claimKey) || use.mounts?.length === 0 || own?.isActive || (own && !use.isActive)) return undefined;
    const name = nameOfUser(use);
    // A workload that only reads the claim does not carry on a writer's work.
    const active = now.filter((one) => one.isActive && (writes(one) || !writes(use)));
    const takers = active.filter((one) => !before.usesLike(one).some(({ isActive }) => isActive));
    // A move has a row of its own.
    if (takers.length > 0 && moves.byDestination.has(use.claimKey)) return undefined;
    if (takers.length > 0) return fate('moves', use.claim, `from ${name} to ${listOf(takers.map(nameOfUser))}`);
    if (active.length > 0) return undefined;
    const why = own ? 'is scaled down' : after.objects.has(use.userKey) ? 'no longer mounts it' : 'is deleted';
    return fate('left-behind', use.claim, `${name} ${why}`);
  });
  return combineAll(rows);
}
