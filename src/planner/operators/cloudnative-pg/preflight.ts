// What must hold before a major upgrade. The operator's webhook can be switched off, so none of it is left to that.
import { splitImage } from '../../../kube/images.js';
import { isTrue, itemsOf } from '../../../kube/kinds.js';
import { valueAt } from '../../../kube/path.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts/facts.js';
import { block, combine, type Remarks, warn } from '../../procedure/object-plan.js';
import { HEALTHY, HIBERNATION, type Owned, type PostgresCluster } from './model.js';

interface Upgrade {
  live: PostgresCluster;
  owned: Owned;
  image: string | undefined;
  wanted: number;
}

const systemOf = (image = ''): string | undefined =>
  /buster|bullseye|bookworm|trixie|forky|ubi\d+/.exec(splitImage(image).tag)?.[0];

function archiveNameOf({ spec }: PostgresCluster): string | undefined {
  const archiver = itemsOf(spec?.plugins).find((plugin) => plugin.isWALArchiver);
  const store = archiver ? (archiver.parameters ?? {}) : spec?.backup?.barmanObjectStore;
  return store && (store.serverName ?? '');
}

export function checkBeforeUpgrade(
  { state }: Facts,
  desired: Desired,
  { live, owned, image, wanted }: Upgrade,
): Remarks {
  const manifest: PostgresCluster = desired.manifest;
  const {
    status = {},
    metadata: { annotations = {} },
  } = live;
  const isHibernated = valueAt(live, HIBERNATION) === 'on';
  const [oldSystem, newSystem] = [systemOf(status.pgDataImageInfo?.image), systemOf(image)];
  const slotLimit = manifest.spec?.postgresql?.parameters?.max_slot_wal_keep_size ?? '-1';
  const running = owned.jobs.find((job) => !isTrue(job, 'Complete'));
  const obstacles: [holds: unknown, what: string, next: string][] = [
    [
      !status.pgDataImageInfo,
      'its operator is older than 1.26, which brought major upgrades',
      'Upgrade the operator first.',
    ],
    [wanted < 16, 'the operator upgrades only to PostgreSQL 16 or later', 'Choose a later version.'],
    [!image, `its image catalog has no readable entry for ${wanted}`, 'Add one to the catalog.'],
    [
      oldSystem && newSystem && oldSystem !== newSystem,
      `the old image is built on ${oldSystem} and the new one on ${newSystem}`,
      `Upgrade to a ${oldSystem} image first.`,
    ],
    [
      /^17\.[0-5](\D|$)/.test(splitImage(image ?? '').tag) && slotLimit !== '-1',
      'pg_upgrade 17.0 to 17.5 fails unless max_slot_wal_keep_size is -1',
      'Use 17.6 or later, or set it to -1.',
    ],
    [
      !isHibernated && status.phase !== HEALTHY,
      `it is not healthy (${status.phase ?? 'no phase'})`,
      'Make it healthy first.',
    ],
    [status.currentPrimary !== status.targetPrimary, 'a switchover is under way', 'Wait until it has ended.'],
    [running, `its Job ${running?.metadata.name} has not completed`, 'Wait for it, or find out why it failed.'],
    [
      (annotations['cnpg.io/fencedInstances'] ?? '[]') !== '[]',
      'some of its instances are fenced',
      'Lift the fence first.',
    ],
    [
      annotations['cnpg.io/reconciliationLoop'] === 'disabled',
      'its reconciliation loop is disabled',
      'Enable it first.',
    ],
    [
      valueAt(manifest, HIBERNATION) === 'on' || (isHibernated && !state.holds.has(desired.key)),
      'it is hibernated, and the upgrade would never start',
      'Wake it first, in a commit of its own.',
    ],
  ];
  const blockers = obstacles
    .filter(([holds]) => holds)
    .map(([, what, next]) =>
      block('upgrade-preflight', desired, `The Cluster cannot be upgraded to PostgreSQL ${wanted}: ${what}.`, next),
    );
  const reusesArchive = archiveNameOf(manifest) !== undefined && archiveNameOf(manifest) === archiveNameOf(live);
  return combine(
    ...blockers,
    reusesArchive &&
      warn(
        'archive-reused',
        desired,
        "The upgraded cluster would archive under the old one's name, and its timeline starts again.",
        'Change serverName in this commit, and take a new base backup afterwards.',
      ),
  );
}
