import { isTrue } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { valueAt } from '../../../kube/path.js';
import type { Gate } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import type { Desired } from '../../desired.js';
import type { Context, Unit } from '../../draft.js';
import { goneGate } from '../../gate-for.js';
import { deleteOf } from '../../operations/write.js';
import { Unreadable } from '../../world.js';
import { planOperated } from '../operated.js';
import {
  HIBERNATION,
  isUpgradeJob,
  majorOnDisk,
  type Owned,
  ownedBy,
  type PostgresCluster,
  requestedImage,
  requestedMajor,
} from './model.js';
import { checkBeforeUpgrade } from './preflight.js';
import { planRepair } from './repair.js';
import { planHibernatedChange, UPGRADE_WAY_OUT } from './upgrade.js';

export async function planPostgresCluster(
  context: Context,
  desired: Desired,
  profile: Profile,
): Promise<Unit | undefined> {
  const { draft, ledger, world } = context;
  const { ref, key, manifest, directives } = desired;
  const live: PostgresCluster | undefined = world.live(ref);
  const image = await requestedImage(context, manifest);
  const refine = (gate: Gate): Gate =>
    image && (manifest as PostgresCluster).spec?.imageCatalogRef ? expectingImage(gate, image) : gate;
  if (!live) {
    if (ledger.holds.has(key)) draft.bookkeeping.entries.push({ type: 'release', key });
    return planOperated(context, desired, profile, { refine });
  }

  const [wanted, onDisk] = [requestedMajor(manifest), majorOnDisk(live)];
  const isUpgrade = wanted !== undefined && onDisk !== undefined && wanted > onDisk;
  const isUnderWay = (requestedMajor(live) ?? 0) > (onDisk ?? Number.POSITIVE_INFINITY);
  const isSettled = !isUpgrade && !isUnderWay && !ledger.holds.has(key) && live.status?.currentPrimary;
  const owned = isSettled ? { pods: [], jobs: [], claims: [] } : await ownedBy(context, live);
  if (owned instanceof Unreadable) {
    draft.block(
      'unreadable',
      desired,
      `Its pods, Jobs and claims cannot be read: ${owned.reason}`,
      'Plan with credentials that can list them.',
    );
    return undefined;
  }
  const repair = await planRepair(context, desired, profile, live, owned);
  if (repair) return repair;

  if (wanted !== undefined && onDisk !== undefined && wanted < onDisk) {
    draft.block(
      'downgrade',
      desired,
      `Its data is of PostgreSQL ${onDisk}, and ${wanted} cannot read that.`,
      `Stay on ${onDisk}, or restore a backup from before the upgrade into a new Cluster.`,
    );
    return undefined;
  }
  const isHibernated = valueAt(live, HIBERNATION) === 'on';
  const hasBegun = isUnderWay && !isHibernated;
  const failedJobs = hasBegun && !isUpgrade ? guardRevert(context, desired, owned) : [];
  if (isUpgrade && !hasBegun) checkBeforeUpgrade(context, desired, { live, owned, image, wanted });

  const unit =
    ledger.holds.has(key) || (isUpgrade && !hasBegun && !directives.operatorUpgrades)
      ? await planHibernatedChange(context, desired, profile, {
          live,
          image,
          upgradesTo: isUpgrade && !hasBegun ? wanted : undefined,
          refine,
        })
      : await planOperated(context, desired, profile, {
          refine: (gate) => (isUpgrade ? { ...refine(gate), essential: true } : refine(gate)),
        });
  if (isUpgrade && !hasBegun) {
    draft.consequence(
      'downtime',
      ref,
      `is down for the whole upgrade${directives.operatorUpgrades ? `, which ${Annotation.upgrade} leaves to its operator` : ''}`,
    );
    draft.consequence(
      'irreversible',
      ref,
      `goes from PostgreSQL ${onDisk} to ${wanted}; its replicas are cloned anew, and no recovery can cross the upgrade`,
    );
    if (unit && directives.operatorUpgrades) unit.last.wayOut ??= UPGRADE_WAY_OUT;
  }
  for (const job of unit ? failedJobs : []) {
    const title = `Delete the failed ${describeRef(refOf(job))}`;
    const step = draft.step('delete', refOf(job), { title, action: deleteOf(job), gate: goneGate(refOf(job), job) });
    if (unit)
      draft.need(step, unit.written, 'with the new image still asked for, the operator would try again', 'written');
  }
  return unit;
}

/** A catalog's image is not in the Cluster's spec, so the gate is told which one to expect. */
function expectingImage(gate: Gate, image: string): Gate {
  if (gate.check.type !== 'profile') return gate;
  const rule = {
    when: `status.image != ${JSON.stringify(image)}`,
    state: 'waiting' as const,
    why: JSON.stringify(`the operator has not taken up the image ${image} yet`),
  };
  return { ...gate, check: { ...gate.check, rules: [...gate.check.rules, rule] } };
}

/** A revert kills a running upgrade Job, and just after a success it records the old version against new data. */
function guardRevert({ draft }: Context, desired: Desired, { jobs }: Owned): Owned['jobs'] {
  const failed = jobs.filter((job) => isUpgradeJob(job) && isTrue(job, 'Failed'));
  if (failed.length === 0) {
    draft.block(
      'upgrade-under-way',
      desired,
      'Its major upgrade is under way, and going back now could damage the data.',
      'Let it end. Only if its Job fails can the image be reverted.',
    );
  } else {
    draft.risk(
      'data-loss',
      desired,
      'Its upgrade Job failed, and this goes back to the old version. If pg_upgrade had begun to link files, that cannot start on them.',
      "Read the Job's log first: pg_upgrade says whether the old cluster is still intact.",
    );
  }
  return failed;
}
