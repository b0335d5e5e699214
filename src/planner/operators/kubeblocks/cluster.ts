import type { Profile } from '../../../plan/profile.generated.js';
import type { Desired } from '../../desired.js';
import type { Context, Unit } from '../../draft.js';
import { planOperated } from '../operated.js';
import { claimGroupsIn, membersOf } from './claims.js';

/** Its controllers accept a claim that is already at the template's size, so growing them all directly is safe. */
export function planKubeBlocksCluster(context: Context, desired: Desired, profile: Profile): Promise<Unit | undefined> {
  const { manifest } = desired;
  return planOperated(context, desired, profile, {
    layout: (live) => ({
      groups: claimGroupsIn(manifest),
      before: claimGroupsIn(live),
      clusters: membersOf(live, manifest),
      grownBy: 'gateplan',
    }),
  });
}
