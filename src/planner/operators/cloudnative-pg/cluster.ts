import { isTrue } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { keyOf } from '../../../kube/object.js';
import { failedPullOf } from '../../../kube/pods.js';
import type { Gate } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import type { Desired } from '../../desired/desired.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { profileGate, safetyGate, shippedProfileOf } from '../../facts/profiles.js';
import { announceRestartOf } from '../../objects/operator-effects.js';
import { withUsersChecks } from '../../objects/readiness.js';
import { waitStep } from '../../objects/unchanged.js';
import {
  block,
  combine,
  consequence,
  type ObjectPlan,
  type Remarks,
  risk,
  unreadable,
} from '../../procedure/object-plan.js';
import { planOperated } from '../operated.js';
import {
  catalogRefOf,
  isHibernated,
  isUpgradeJob,
  majorOnDisk,
  type Owned,
  ownedBy,
  type PostgresCluster,
  requestedImage,
  requestedMajor,
  type Situation,
  smartShutdownOf,
} from './model.js';
import { checkBeforeUpgrade } from './preflight.js';
import { planRepair } from './repair.js';
import { planHibernatedChange, revertWayOut, UPGRADE_WAY_OUT } from './upgrade.js';

/** How the major version that git asks for stands to the one on disk, and to what the operator is doing. */
type UpgradeState =
  | { is: 'not-needed' }
  | { is: 'downgrade' | 'due'; onDisk: number; wanted: number }
  /** The operator is at work on an upgrade that git still wants, or on one that git has taken back. */
  | { is: 'under-way' | 'reverted' };

function upgradeStateOf(manifest: PostgresCluster, live: PostgresCluster): UpgradeState {
  const [wanted, onDisk] = [requestedMajor(manifest), majorOnDisk(live)];
  if (onDisk === undefined) return { is: 'not-needed' };
  if (wanted !== undefined && wanted < onDisk) return { is: 'downgrade', onDisk, wanted };
  const hasBegun = (requestedMajor(live) ?? 0) > onDisk && !isHibernated(live);
  if (wanted === undefined || wanted === onDisk) return { is: hasBegun ? 'reverted' : 'not-needed' };
  return hasBegun ? { is: 'under-way' } : { is: 'due', onDisk, wanted };
}

export async function planPostgresCluster(facts: Facts, desired: Desired, profile: Profile): Promise<ObjectPlan> {
  const { ref, key, manifest } = desired;
  const live: PostgresCluster | undefined = facts.reader.live(ref);
  const isHeld = facts.state.holds.has(key);
  const image = await requestedImage(facts, manifest);
  if (!live)
    return combine(
      isHeld && { entries: [{ type: 'release', key }] },
      await planPlainWrite(facts, desired, profile, image),
    );

  const upgrade = upgradeStateOf(manifest, live);
  const isSettled = upgrade.is === 'not-needed' && !isHeld && live.status?.currentPrimary;
  const owned = isSettled ? { pods: [], jobs: [], claims: [] } : await ownedBy(facts, live);
  if (owned instanceof Unreadable) return unreadable(desired, "The Cluster's pods, Jobs and PVCs", owned.reason);
  const repair = await planRepair(facts, desired, shippedProfileOf(facts, ref) ?? profile, live, owned);
  if (repair?.procedure) return repair;
  if (upgrade.is === 'downgrade') {
    const { onDisk, wanted } = upgrade;
    const next = `Stay on ${onDisk}, or restore a backup from before the upgrade into a new Cluster.`;
    const message = `The Cluster's data is of PostgreSQL ${onDisk}, and ${wanted} cannot read that.`;
    return block('downgrade', desired, message, next);
  }

  const situation = { live, owned, image };
  const write = await planWrite(facts, desired, profile, situation, upgrade);
  if (upgrade.is === 'reverted') return combine(write, checkRevert(desired, owned));
  if (upgrade.is !== 'due') return combine(repair, write);
  const checks = checkBeforeUpgrade(facts, desired, situation, upgrade.wanted);
  return combine(repair, checks, announceUpgrade(desired, live, upgrade), write);
}

async function planWrite(
  facts: Facts,
  desired: Desired,
  profile: Profile,
  situation: Situation,
  upgrade: UpgradeState,
): Promise<ObjectPlan> {
  const { live, image } = situation;
  const { key, manifest, annotations } = desired;
  const healthy =
    safetyGate(facts, manifest, (gate) => expectingImage(gate, manifest, image)) ?? profileGate(profile, manifest);
  const upgraded = withUsersChecks(healthy, annotations);
  const upgradesTo = upgrade.is === 'due' ? upgrade.wanted : undefined;
  const wayOut = upgrade.is === 'reverted' ? revertWayOut(live) : UPGRADE_WAY_OUT;
  if (facts.state.holds.has(key) || (upgradesTo !== undefined && !annotations.operatorUpgrades))
    return planHibernatedChange(facts, desired, profile, { ...situation, upgradesTo, upgraded, wayOut });
  if (upgrade.is !== 'not-needed')
    return planOperated(facts, desired, profile, { refine: () => upgraded, wayOut, isAnnounced: true });
  const write = await planPlainWrite(facts, desired, profile, image);
  const hasOtherImage = image !== undefined && (live.status?.image ?? image) !== image;
  return hasOtherImage ? followCatalog(facts, desired, write, { ...upgraded, essential: undefined }) : write;
}

function planPlainWrite(facts: Facts, desired: Desired, profile: Profile, image?: string): Promise<ObjectPlan> {
  const refine = (gate: Gate | undefined): Gate | undefined => gate && expectingImage(gate, desired.manifest, image);
  return planOperated(facts, desired, profile, { refine });
}

function announceUpgrade(
  { ref, annotations }: Desired,
  live: PostgresCluster,
  { onDisk, wanted }: { onDisk: number; wanted: number },
): Remarks {
  const how = annotations.operatorUpgrades ? `, which ${Annotation.upgrade} leaves to its operator` : '';
  const downtime = `is down for the whole upgrade${how}. Before that, one open connection can keep it refusing new ones for ${smartShutdownOf(live)}s: a lower spec.smartShutdownTimeout, applied first, shortens that`;
  const noWayBack = `goes from PostgreSQL ${onDisk} to ${wanted}; its replicas are cloned anew, and no recovery can cross the upgrade`;
  return combine(consequence('downtime', ref, downtime), consequence('irreversible', ref, noWayBack));
}

/** A catalog's image is not in the Cluster's spec, so the gate is told which one to expect. */
function expectingImage(gate: Gate, { spec }: PostgresCluster, image: string | undefined): Gate {
  if (!image || !spec?.imageCatalogRef || gate.check.type !== 'profile') return gate;
  const rule = {
    when: `status.image != ${JSON.stringify(image)}`,
    state: 'waiting' as const,
    why: JSON.stringify(`the operator has not taken up the image ${image} yet`),
  };
  return { ...gate, check: { ...gate.check, rules: [...gate.check.rules, rule] } };
}

/** A revert kills a running upgrade Job, and just after a success it records the old version against new data. */
function checkRevert(desired: Desired, { jobs, pods }: Owned): Remarks {
  const attempts = pods.filter(isUpgradeJob);
  if (attempts.length > 0 && attempts.every(failedPullOf)) {
    const message =
      "The Cluster's upgrade Job cannot pull its image, so it has not started. If it starts before this is applied, going back could damage the data.";
    return risk('data-loss', desired, message, 'Make sure that nobody pushes that image meanwhile.');
  }
  if (!jobs.some((job) => isUpgradeJob(job) && isTrue(job, 'Failed'))) {
    const message = "The Cluster's major upgrade is under way, and going back now could damage the data.";
    return block('upgrade-under-way', desired, message, 'Let it end. Only if its Job fails can the image be reverted.');
  }
  return risk(
    'data-loss',
    desired,
    "The Cluster's upgrade Job failed, and this goes back to the old version. If pg_upgrade had begun to link files, that cannot start on them.",
    "Read the Job's log first: pg_upgrade says whether the old cluster is still intact.",
  );
}

/** A catalog can give a Cluster a new image with no change to the Cluster itself. */
function followCatalog(facts: Facts, desired: Desired, write: ObjectPlan, gate: Gate | undefined): ObjectPlan {
  const { ref, manifest } = desired;
  const catalog = catalogRefOf(manifest);
  if (!catalog || !facts.desired.has(keyOf(catalog)) || write.procedure) return write;
  const after = [{ key: keyOf(catalog), until: 'written' as const, reason: 'its image comes from there' }];
  return combine(write, announceRestartOf(facts, manifest), { procedure: { ...waitStep({ ref }, gate), after } });
}
