import type { Profile } from '../../plan/profile.generated.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { shippedProfileOf } from '../facts/profiles.js';
import type { ObjectPlan } from '../procedure/object-plan.js';
import { planPostgresCluster } from './cloudnative-pg/cluster.js';
import { planKubeBlocksCluster } from './kubeblocks/cluster.js';
import { planOpsRequest } from './kubeblocks/ops-request.js';
import { planOperated } from './operated.js';
import { planPrometheus } from './prometheus.js';

type OperatorPlanner = (facts: Facts, desired: Desired, profile: Profile) => Promise<ObjectPlan>;

const OPERATIONS: Record<NonNullable<Profile['operation']>, OperatorPlanner> = {
  'cloudnative-pg': planPostgresCluster,
  'kubeblocks-cluster': planKubeBlocksCluster,
  'kubeblocks-ops': planOpsRequest,
  prometheus: planPrometheus,
};

export function planByProfile(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  // A user's profile says when a kind is ready. It does not switch off the steps that keep its data safe.
  const operation = profile.operation ?? shippedProfileOf(facts, desired.ref)?.operation;
  return (operation ? OPERATIONS[operation] : planOperated)(facts, desired, profile);
}
