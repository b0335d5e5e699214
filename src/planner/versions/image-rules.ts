import type { ImageRule } from '../../base/config.generated.js';
import type { Problem } from '../../base/problem.js';
import { splitImage } from '../../kube/images.js';
import { type Container, itemsOf } from '../../kube/kinds.js';
import { type Engine, type EngineName, engineNamed } from './engines.js';

/** How to read an engine's version from an image. In a built-in rule, `image` may have the groups `major` and `minor`. */
export interface VersionRule extends ImageRule {
  /** For an image that has several versions: the variable that chooses one. */
  variable?: string;
}

export interface Version {
  name: string;
  engine?: Engine;
  /** As much as the image says: `8`, `8.4` or `8.4.3`. */
  number: string;
}

const NUMBER = '(\\d{1,3}(?:\\.\\d+){0,2})(?![a-z\\d])';

function rule(engine: EngineName, names: string, more: Partial<VersionRule> = {}): VersionRule {
  return { name: engine, engine, image: `(^|/)(${names})$`, ...more };
}

/** Red Hat's images, such as `rhel9/postgresql-16` and `sclorg/mysql-84-c9s`. */
const SCLORG = '(-(c\\d+s|centos\\d|rhel\\d+|fedora))?';

export const BUILT_IN_IMAGE_RULES: VersionRule[] = [
  rule('PostgreSQL', 'timescaledb(-ha)?|pgvector|pgvecto-rs|vchord-(postgres|suite)', { major: 'pg(\\d+)' }),
  rule('PostgreSQL', 'postgres|postgresql(-repmgr)?|postgis|cloudnative-(pgvecto\\.rs|vectorchord)', {
    major: '^(9\\.\\d|\\d+)',
  }),
  rule('PostgreSQL', 'spilo(-cdp)?-(?<major>\\d+)', { variable: 'PGVERSION' }),
  rule('PostgreSQL', `postgresql-(?<major>\\d+)${SCLORG}`),
  rule('MySQL', 'mysql(-server)?|mysql/community-server|percona(-server|-xtradb-cluster)?'),
  rule('MySQL', `mysql-(?<major>\\d)(?<minor>\\d)${SCLORG}`),
  rule('MariaDB', 'mariadb(-galera)?'),
  rule('MariaDB', `mariadb-(?<major>1\\d)(?<minor>\\d+)${SCLORG}`),
  rule('MongoDB', 'mongo|mongodb(-sharded|-(community|enterprise)-server)?|percona-server-mongodb'),
  rule('Elasticsearch', 'elasticsearch(-oss)?'),
  rule('OpenSearch', 'opensearch'),
  rule('RabbitMQ', 'rabbitmq'),
  rule('Redis', 'redis(-cluster)?'),
  rule('Redis', `redis-(?<major>\\d)${SCLORG}`),
  rule('Valkey', 'valkey(-cluster)?'),
  // Strimzi's tags begin with its own version, and some others with Scala's.
  rule('Kafka', 'kafka(-native)?', { major: `^(?:.*-kafka-|2\\.1[1-3]-)?${NUMBER}` }),
  rule('etcd', 'etcd'),
];

const patterns = new Map<string, RegExp>();

/** Every rule is tried on every container. */
function compiled(pattern: string): RegExp {
  if (!patterns.has(pattern)) patterns.set(pattern, new RegExp(pattern));
  return patterns.get(pattern) as RegExp;
}

export function versionOf({ image, env }: Pick<Container, 'image' | 'env'>, rules: VersionRule[]): Version | undefined {
  const { repository, tag } = splitImage(String(image));
  for (const { name, image: pattern, major, engine, variable } of rules) {
    const match = compiled(pattern).exec(repository);
    if (!match) continue;
    const chosen = variable && itemsOf(env).find((one) => one.name === variable)?.value;
    const inName = [match.groups?.major, match.groups?.minor].filter(Boolean).join('.');
    const number = chosen || inName || new RegExp(major ?? (engine ? `^v?${NUMBER}` : '^v?(\\d+)')).exec(tag)?.[1];
    if (number) return { name: engine ?? name, engine: engineNamed(engine), number };
  }
  return undefined;
}

/** What the image is, whether or not it shows a version. */
export function engineOf({ image }: Pick<Container, 'image'>, rules: VersionRule[]): string | undefined {
  const { repository } = splitImage(String(image));
  const rule = rules.find((one) => compiled(one.image).test(repository));
  return rule && (rule.engine ?? rule.name);
}

/** The versions that share a data format, as `17` or `8.4`. PostgreSQL had two numbers for that until 9.6. */
export function seriesOf({ engine, number }: Version): string {
  const length = engine?.needsJob && number.startsWith('9.') ? 2 : engine?.seriesLength;
  return number.split('.').slice(0, length).join('.');
}

export function faultsInImageRules(rules: VersionRule[], file: string): Problem[] {
  return rules.flatMap(({ name, image, major = '' }) => {
    try {
      for (const pattern of [image, major]) new RegExp(pattern);
      return [];
    } catch (error) {
      const message = `The image rule ${name} cannot be used. ${(error as Error).message}.`;
      return { code: 'invalid-config', message, next: 'Write a JavaScript regular expression.', origin: { file } };
    }
  });
}
