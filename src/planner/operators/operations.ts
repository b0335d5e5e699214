import type { Profile } from '../../plan/profile.generated.js';
import type { Desired } from '../desired.js';
import type { Context, Unit } from '../draft.js';
import { planPostgresCluster } from './cloudnative-pg/cluster.js';
import { planKubeBlocksCluster } from './kubeblocks/cluster.js';
import { planOpsRequest } from './kubeblocks/ops-request.js';
import { planOperated } from './operated.js';

type Operation = (context: Context, desired: Desired, profile: Profile) => Promise<Unit | undefined>;

const OPERATIONS: Record<NonNullable<Profile['operation']>, Operation> = {
  'cloudnative-pg': planPostgresCluster,
  'kubeblocks-cluster': planKubeBlocksCluster,
  'kubeblocks-ops': planOpsRequest,
};

export function planByProfile(context: Context, desired: Desired, profile: Profile): Promise<Unit | undefined> {
  return (profile.operation ? OPERATIONS[profile.operation] : planOperated)(context, desired, profile);
}
