// What is known of common databases: their images, where they keep their data, and which passwords they read only once.

import { splitImage } from '../../kube/images.js';
import { type Container, itemsOf } from '../../kube/kinds.js';
import { isSecret, type Setting, type Settings, variableOrFileOf } from '../../kube/variables.js';
import { type VersionRule, versionOf } from '../versions/image-rules.js';

const DATABASES = [
  ...['postgres', 'postgresql', 'postgis', 'pgvector', 'timescaledb', 'cockroach'],
  ...['mysql', 'mysql-server', 'mariadb', 'percona', 'percona-server', 'mssql/server'],
  ...['mongo', 'mongodb', 'couchdb', 'cassandra', 'scylla', 'neo4j', 'redis', 'valkey', 'etcd', 'zookeeper'],
  ...['elasticsearch', 'opensearch', 'clickhouse', 'clickhouse-server', 'influxdb', 'prometheus', 'kafka', 'rabbitmq'],
];

const FOLDER_VARIABLE = /^(PGDATA|KAFKA_LOG_DIRS|RABBITMQ_MNESIA_BASE)$|(^|_)DATA_?(DIR|PATH|FOLDER)$/;
const FOLDER_FLAG = /(?:^|\s)--(?:datadir|data-dir|dbpath|storage\.tsdb\.path)[=\s]+['"]?(\/[^\s'"]*)/g;
/** Where their images keep data, unless they are told otherwise. */
const USUAL_FOLDER =
  /^\/(data|bitnami|prometheus|cockroach|var\/lib|var\/opt|home\/postgres|etcd-data|(usr\/share|opt)\/\w+\/data)(\/|$)/;
const CACHE = /(^|\/)(redis|valkey|prometheus)$/;
const OFFICIAL_POSTGRES = /(^|\/)(postgres|postgis|pgvector|timescaledb)$/;

/** Database images set these passwords when they first create their data, and never look at the variables again. */
const FIRST_START_PASSWORD = new RegExp(
  `^(${[
    'POSTGRES(QL)?_(POSTGRES_|REPLICATION_)?PASSWORD',
    '(MYSQL|MARIADB)_(ROOT_|REPLICATION_)?PASSWORD',
    '(MONGO_INITDB|MONGODB)_ROOT_PASSWORD',
    'DOCKER_INFLUXDB_INIT_PASSWORD',
    'RABBITMQ_DEFAULT_PASS',
    '(MSSQL_)?SA_PASSWORD',
    'NEO4J_AUTH',
  ].join('|')})(_FILE)?$`,
);

export function isDatabase({ image }: Container, rules: VersionRule[]): boolean {
  const { repository } = splitImage(String(image));
  return (
    DATABASES.some((name) => `/${repository}`.endsWith(`/${name}`)) ||
    rules.some((rule) => new RegExp(rule.image).test(repository))
  );
}

export function isUsualDataFolder(path: string): boolean {
  return USUAL_FOLDER.test(path);
}

/** These are commonly run with no volume that lasts, and meant to start empty. */
export function mayBeCache({ image }: Container): boolean {
  return CACHE.test(splitImage(String(image)).repository);
}

export function namesDataFolder(variable: string): boolean {
  return FOLDER_VARIABLE.test(variable);
}

/** The paths at which a container is told to keep its data. */
export function dataFoldersOf(container: Container, { variables, expand }: Settings, rules: VersionRule[]): string[] {
  const named = [...variables].flatMap(([name, setting]) =>
    namesDataFolder(name) && !isSecret(setting) ? (setting.value?.split(',') ?? []) : [],
  );
  const commandLine = expand([...itemsOf(container.command), ...itemsOf(container.args)].join(' '));
  const flagged = [...commandLine.matchAll(FOLDER_FLAG)].map(([, folder]) => String(folder));
  const byDefault = variables.has('PGDATA') ? [] : defaultPostgresFolder(String(container.image), rules);
  return [...named, ...flagged, ...byDefault].filter((folder) => folder.startsWith('/'));
}

function defaultPostgresFolder(image: string, rules: VersionRule[]): string[] {
  const major = OFFICIAL_POSTGRES.test(splitImage(image).repository) ? versionOf({ image }, rules)?.number : undefined;
  if (major === undefined) return [];
  return [Number(major) >= 18 ? `/var/lib/postgresql/${major}/docker` : '/var/lib/postgresql/data'];
}

/** By the variable's name. A `_FILE` variable counts as the variable that it stands for. */
export function firstStartPasswordsOf(settings: Settings): Map<string, Setting> {
  const names = [...settings.variables.keys()].flatMap((name) => FIRST_START_PASSWORD.exec(name)?.[1] ?? []);
  return new Map(names.map((name) => [name, variableOrFileOf(settings, name)]));
}

/** The names of such variables that a text has. */
export function firstStartPasswordsIn(text: string): string[] {
  return [...new Set(text.match(/\w+/g))].filter((word) => FIRST_START_PASSWORD.test(word));
}
