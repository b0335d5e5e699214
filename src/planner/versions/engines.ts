// Which version of each engine can start on which version's data, as its makers' documentation has it.

/** Data must be at `needs` or later before `to`, or any later version, starts on it. */
export interface Threshold {
  to: string;
  needs: string;
  /** Where to stop on the way, if that is not `needs`. */
  via?: string;
  /** The threshold holds only for data at this version or later. */
  since?: string;
}

export interface Engine {
  name: string;
  /** Where the engine's makers give these rules. */
  page: string;
  /** How many numbers name a series: 1 for PostgreSQL 17, and 2 for MySQL 8.4. */
  seriesLength: 1 | 2;
  /** No series reads the data of another. Without this, a later series takes it over at its first start. */
  needsJob?: true;
  /** After a stop of all members, one may not be ready until a majority runs. */
  needsQuorum?: true;
  thresholds?: Threshold[];
  /** No series goes back to an earlier one, except within one of these ranges. */
  sameFormat?: [from: string, to: string][];
  /** Where not even a patch release goes back: everywhere, or to those of one series that are before this one. */
  noPatchBack?: 'ever' | `${number}.${number}.${number}`;
  wayBack: string;
  /** What to run around a change of series. */
  before?: string;
  after?: string;
  /** `before` and `after` are only for a change of the first number. */
  isEasyWithinMajor?: true;
  /** A fork reads the data of `engine` up to the version `upTo`, and `engine` reads none of the fork's. */
  forkOf?: { engine: string; upTo: string };
}

/** Each version needs the one before it. */
function inTurn(...versions: string[]): Threshold[] {
  return versions.slice(1).map((to, index) => ({ to, needs: versions[index] as string }));
}

const RESTORE = 'Restore a backup or a snapshot from before the upgrade.';
const DUMP = 'Dump the data, and load it into the older version.';

const ENGINES = {
  PostgreSQL: {
    page: 'https://www.postgresql.org/docs/current/upgrading.html',
    seriesLength: 1,
    needsJob: true,
    wayBack: DUMP,
  },
  MySQL: {
    page: 'https://dev.mysql.com/doc/refman/9.7/en/upgrade-paths.html',
    seriesLength: 2,
    thresholds: [...inTurn('5.5', '5.6', '5.7', '8.0', '8.1'), { to: '9.0', needs: '8.4' }, { to: '26', needs: '9.7' }],
    noPatchBack: '8.0.35',
    wayBack: DUMP,
    before: "run MySQL Shell's upgrade checker, util.checkForServerUpgrade(), and have the replicas go first",
  },
  MariaDB: {
    page: 'https://mariadb.com/kb/en/upgrading-between-major-mariadb-versions',
    seriesLength: 2,
    wayBack: RESTORE,
    before: 'see that the old server has the time to shut down cleanly. Galera has rules of its own',
    after: 'run mariadb-upgrade',
    forkOf: { engine: 'MySQL', upTo: '5.7' },
  },
  MongoDB: {
    page: 'https://www.mongodb.com/docs/manual/release-notes/8.3-upgrade/',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [
      ...inTurn('3.2', '3.4', '3.6', '4.0', '4.2', '4.4', '5.0', '6.0', '7.0', '8.0', '8.1'),
      { to: '9.0', needs: '8.3', since: '8.1' },
      { to: '9.1', needs: '9.0' },
    ],
    wayBack: `The older version starts only if featureCompatibilityVersion is still the older version's. Otherwise: ${RESTORE}`,
    before: 'check that featureCompatibilityVersion is the version that runs now',
    after: 'once you are sure, raise it with setFeatureCompatibilityVersion, which the next upgrade needs',
  },
  Elasticsearch: {
    page: 'https://www.elastic.co/docs/deploy-manage/upgrade',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [
      { to: '6.0', needs: '5.6' },
      { to: '7.0', needs: '6.8' },
      { to: '8.0', needs: '7.17' },
      { to: '9.0', needs: '8.18' },
      { to: '9.1', needs: '8.19' },
    ],
    noPatchBack: 'ever',
    wayBack: RESTORE,
    before: 'take a snapshot, resolve what the Upgrade Assistant reports, and have the master nodes go last',
    isEasyWithinMajor: true,
  },
  OpenSearch: {
    page: 'https://docs.opensearch.org/latest/migrate-or-upgrade/rolling-upgrade/',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [
      { to: '3.0', needs: '2.0', via: '2.19' },
      { to: '4.0', needs: '3.0' },
    ],
    noPatchBack: 'ever',
    wayBack: RESTORE,
    before: 'take a snapshot, check that the cluster is green, and have the cluster manager nodes go last',
    isEasyWithinMajor: true,
    forkOf: { engine: 'Elasticsearch', upTo: '7.10' },
  },
  RabbitMQ: {
    page: 'https://www.rabbitmq.com/docs/upgrade',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [...inTurn('3.7', '3.8', '3.9', '3.10', '3.11', '3.12', '3.13', '4.0'), { to: '4.3', needs: '4.2' }],
    wayBack: 'Move the definitions and the messages to a new cluster of the older version.',
    before: 'enable every stable feature flag: rabbitmqctl enable_feature_flag all',
    after: "enable the new version's flags in the same way",
  },
  Redis: {
    page: 'https://github.com/redis/redis/blob/unstable/src/rdb.h',
    seriesLength: 2,
    sameFormat: [['5.0', '6.2']],
    wayBack: RESTORE,
  },
  Valkey: {
    page: 'https://valkey.io/topics/migration/',
    seriesLength: 2,
    sameFormat: [['7.2', '8.1']],
    wayBack: RESTORE,
    forkOf: { engine: 'Redis', upTo: '7.2' },
  },
  Kafka: {
    page: 'https://kafka.apache.org/43/getting-started/upgrade/',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [{ to: '4.0', needs: '3.3', via: '3.9' }],
    wayBack:
      'The older version starts only if metadata.version, or inter.broker.protocol.version, has not been raised since.',
    before: 'for 4.0 and later, finish the migration from ZooKeeper to KRaft',
    after: 'once you are sure, run kafka-features.sh upgrade --release-version, which ends the way back',
  },
  etcd: {
    page: 'https://etcd.io/docs/v3.7/upgrades/upgrading-etcd/',
    seriesLength: 2,
    needsQuorum: true,
    thresholds: [
      ...inTurn('3.0', '3.1', '3.2', '3.3', '3.4', '3.5'),
      { to: '3.6', needs: '3.5.32' },
      { to: '3.7', needs: '3.6.11' },
      { to: '3.8', needs: '3.7' },
    ],
    wayBack: `The older version starts only if one member still has the older version, or after etcdctl downgrade enable. Otherwise: ${RESTORE}`,
    before: 'check etcdctl endpoint health, and take a backup with etcdctl snapshot save',
  },
} satisfies Record<string, Omit<Engine, 'name'>>;

export type EngineName = keyof typeof ENGINES;

export function engineNamed(name: string | undefined): Engine | undefined {
  return name && Object.hasOwn(ENGINES, name) ? { name, ...ENGINES[name as EngineName] } : undefined;
}
