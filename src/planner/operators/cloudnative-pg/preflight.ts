// What must hold before a major upgrade. The operator's webhook can be switched off, so none of it is left to that.
import { splitImage } from '../../../kube/images.js';
import { isTrue, itemsOf } from '../../../kube/kinds.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts/facts.js';
import { block, combine, type Remarks, risk } from '../../procedure/object-plan.js';
import { HEALTHY, isHibernated, type PostgresCluster, type Situation } from './model.js';

type Obstacle = [what: string, next: string];

const systemOf = (image = ''): string | undefined =>
  /buster|bullseye|bookworm|trixie|forky|ubi\d+/.exec(splitImage(image).tag)?.[0];

function archiveNameOf({ spec }: PostgresCluster): string | undefined {
  const archiver = itemsOf(spec?.plugins).find((plugin) => plugin.isWALArchiver);
  const store = archiver ? (archiver.parameters ?? {}) : spec?.backup?.barmanObjectStore;
  return store && (store.serverName ?? '');
}

export function checkBeforeUpgrade(
  { state, reader }: Facts,
  desired: Desired,
  situation: Situation,
  wanted: number,
): Remarks {
  const { key, manifest } = desired;
  const obstacles = [
    // With no cluster, a catalog that git lacks may well have the image.
    ...obstaclesInVersions(
      manifest,
      { ...situation, image: situation.image ?? (reader.isAssumed ? 'unknown' : undefined) },
      wanted,
    ),
    ...obstaclesInState(manifest, situation, state.holds.has(key)),
  ];
  const blockers = obstacles.map(([what, next]) =>
    block('upgrade-preflight', desired, `The Cluster cannot be upgraded to PostgreSQL ${wanted}: ${what}.`, next),
  );
  return combine(...blockers, checkArchive(desired, situation.live));
}

function* obstaclesInVersions(
  { spec }: PostgresCluster,
  { live, image }: Situation,
  wanted: number,
): Iterable<Obstacle> {
  const onDisk = live.status?.pgDataImageInfo;
  if (!onDisk) yield ['its operator is older than 1.26, which brought major upgrades', 'Upgrade the operator first.'];
  if (wanted < 16) yield ['the operator upgrades only to PostgreSQL 16 or later', 'Choose a later version.'];
  if (!image) yield [`its image catalog has no readable entry for ${wanted}`, 'Add one to the catalog.'];
  const [from, to] = [systemOf(onDisk?.image), systemOf(image)];
  if (from && to && from !== to)
    yield [`the old image is built on ${from} and the new one on ${to}`, `Upgrade to a ${from} image first.`];
  const slotLimit = spec?.postgresql?.parameters?.max_slot_wal_keep_size ?? '-1';
  if (/^17\.[0-5](\D|$)/.test(splitImage(image ?? '').tag) && slotLimit !== '-1')
    yield ['pg_upgrade 17.0 to 17.5 fails unless max_slot_wal_keep_size is -1', 'Use 17.6 or later, or set it to -1.'];
}

function* obstaclesInState(manifest: PostgresCluster, { live, owned }: Situation, isHeld: boolean): Iterable<Obstacle> {
  const { phase, currentPrimary, targetPrimary } = live.status ?? {};
  const { annotations = {} } = live.metadata;
  if (!isHibernated(live) && phase !== HEALTHY)
    yield [`it is not healthy (${phase ?? 'no phase'})`, 'Make it healthy first.'];
  if (currentPrimary !== targetPrimary) yield ['a switchover is under way', 'Wait until it has ended.'];
  const running = owned.jobs.find((job) => !isTrue(job, 'Complete'));
  if (running) yield [`its Job ${running.metadata.name} has not completed`, 'Wait for it, or find out why it failed.'];
  if ((annotations['cnpg.io/fencedInstances'] ?? '[]') !== '[]')
    yield ['some of its instances are fenced', 'Lift the fence first.'];
  if (annotations['cnpg.io/reconciliationLoop'] === 'disabled')
    yield ['its reconciliation loop is disabled', 'Enable it first.'];
  if (isHibernated(manifest) || (isHibernated(live) && !isHeld))
    yield ['it is hibernated, and the upgrade would never start', 'Wake it first, in a commit of its own.'];
}

function checkArchive(desired: Desired, live: PostgresCluster): Remarks {
  const name = archiveNameOf(desired.manifest);
  if (name === undefined || name !== archiveNameOf(live)) return {};
  const message =
    "The upgraded cluster would archive under the old one's name, and its timeline starts again. That overwrites WAL which the old backups need.";
  const next = 'Change serverName in this commit, and take a new base backup afterwards.';
  return risk('data-loss', desired, message, next);
}
