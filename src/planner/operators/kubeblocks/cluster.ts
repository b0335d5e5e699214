import type { Profile } from '../../../plan/profile.generated.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts/facts.js';
import { claimGroupsIn, membersOf } from '../../facts/kubeblocks-claims.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { planOperated } from '../operated.js';

/** KubeBlocks' controllers accept a claim that is already at the template's size, so growing them all directly is safe. */
export function planKubeBlocksCluster(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  const { manifest } = desired;
  return planOperated(facts, desired, profile, {
    layout: (live) => ({
      groups: claimGroupsIn(manifest),
      before: claimGroupsIn(live),
      clusters: membersOf(live, manifest),
      grownBy: 'gateplan',
    }),
  });
}
