import { describe, expect, test } from 'vitest';
import { BUILT_IN_IMAGE_RULES, versionOf } from '../../../src/planner/versions/image-rules.js';
import { boundClaim, findingsIn, planFrom, stepsIn } from '../../helpers/planning.js';
import { merge, statefulSet } from '../../lab/manifests.js';

const set = (image: string, replicas = 1, spec = {}) =>
  statefulSet('db', { image, replicas, storage: { data: { size: '10Gi', storageClass: 'immediate' } } }, { spec });
const hop = (from: string, to: string, replicas = 1) =>
  planFrom({ applied: [set(from, replicas)], git: [set(to, replicas)] });
const recorded = (name: string, version: string) =>
  boundClaim(name, '10Gi', { metadata: { annotations: { 'versions.gateplan/last-ran': `v1 ${version}` } } });
const textOf = ({ findings }) => findings.map(({ message, next }) => `${message} ${next}`).join('\n');

test.each([
  ['postgres:16.4-alpine@sha256:abc', 'PostgreSQL 16'],
  ['registry.example:5000/bitnami/postgresql:16.4.0-debian-12-r3', 'PostgreSQL 16'],
  ['ghcr.io/zalando/spilo-15:3.0-p1', 'PostgreSQL 15'],
  ['quay.io/sclorg/postgresql-15-c9s:20260101', 'PostgreSQL 15'],
  ['registry.redhat.io/rhel9/postgresql-16', 'PostgreSQL 16'],
  ['pgvector/pgvector:0.8.0-pg17', 'PostgreSQL 17'],
  ['tensorchord/pgvecto-rs:pg14-v0.2.0', 'PostgreSQL 14'],
  ['tensorchord/vchord-postgres:pg18-v1.0.0', 'PostgreSQL 18'],
  ['ghcr.io/tensorchord/cloudnative-pgvecto.rs:16.5-v0.3.0', 'PostgreSQL 16'],
  ['ghcr.io/tensorchord/cloudnative-vectorchord:17.9-1.1.1', 'PostgreSQL 17'],
  ['ghcr.io/immich-app/postgres:14-vectorchord0.4.3-pgvectors0.2.0', 'PostgreSQL 14'],
  ['percona/percona-server:8.0.36-28', 'MySQL 8.0.36'],
  ['quay.io/sclorg/mysql-84-c9s', 'MySQL 8.4'],
  ['quay.io/sclorg/mariadb-1011-c9s', 'MariaDB 10.11'],
  ['mongodb/mongodb-community-server:7.0-ubi8', 'MongoDB 7.0'],
  ['rabbitmq:3-management', 'RabbitMQ 3'],
  ['quay.io/strimzi/kafka:0.45.0-kafka-3.9.0', 'Kafka 3.9.0'],
  ['wurstmeister/kafka:2.13-2.8.1', 'Kafka 2.8.1'],
  ['quay.io/coreos/etcd:v3.5.9', 'etcd 3.5.9'],
  ['ankane/pgvector:v0.5.1', undefined],
  ['redis:7abc123', undefined],
  ['redis:20260101', undefined],
  ['oliver006/redis_exporter:v1.62.0', undefined],
])('%s is %s', (image, expected) => {
  const version = versionOf({ image }, BUILT_IN_IMAGE_RULES);
  expect(version && `${version.name} ${version.number}`).toBe(expected);
});

test('Spilo runs the version that PGVERSION names', () => {
  const container = { image: 'spilo-16:3.2', env: [{ name: 'PGVERSION', value: '15' }] };
  expect(versionOf(container, BUILT_IN_IMAGE_RULES)?.number).toBe('15');
});

test('a rule of the user’s can name an engine', () => {
  const rules = [{ name: 'ours', image: 'our-db$', engine: 'MongoDB' as const }];
  expect(versionOf({ image: 'our-db:7.0.2' }, rules)).toMatchObject({ name: 'MongoDB', number: '7.0.2' });
});

test.each([
  ['mysql:5.7.44', 'mysql:8.4.3', 'Go to 8.0 first,'],
  ['mysql:8.0.40', 'mysql:26.7', 'Go to 8.4 first, and then to 9.7,'],
  ['mysql:8.4.3', 'mysql:8.0.40', 'Dump the data'],
  ['mysql:8.0.36', 'mysql:8.0.30', 'Dump the data'],
  ['mysql:8.0.40', 'mariadb:11.4', 'only up to 5.7'],
  ['mariadb:10.11', 'mysql:8.4', 'not known to read'],
  ['mariadb:11.4', 'mariadb:10.11', 'Restore a backup'],
  ['mongo:5.0', 'mongo:8.0', 'Go to 6.0 first, and then to 7.0,'],
  ['mongo:7.0', 'mongo:8.2', 'Go to 8.0 first,'],
  ['mongo:8.2', 'mongo:9.0', 'Go to 8.3 first,'],
  ['elasticsearch:7.10.2', 'elasticsearch:9.2.0', 'Go to 7.17 first, and then to 8.19,'],
  ['elasticsearch:8.15.1', 'elasticsearch:8.15.0', 'Restore a backup'],
  ['elasticsearch:7.17.0', 'opensearch:2.19.0', 'only up to 7.10'],
  ['opensearch:1.3.0', 'opensearch:3.0.0', 'Go to 2.19 first,'],
  ['rabbitmq:3.11', 'rabbitmq:4.1', 'Go to 3.12 first, and then to 3.13,'],
  ['rabbitmq:3.13', 'rabbitmq:4.3', 'Go to 4.2 first,'],
  ['redis:7.4', 'redis:6.2', 'Restore a backup'],
  ['redis:7.4', 'valkey:8.1', 'only up to 7.2'],
  ['redis:7', 'valkey:8.1', 'only up to 7.2'],
  ['valkey:9.0', 'valkey:8.1', 'Restore a backup'],
  ['kafka:3.2.0', 'kafka:4.0.0', 'Go to 3.9 first,'],
  ['kafka:4.0.0', 'kafka:3.9.0', 'metadata.version'],
  ['etcd:v3.4.16', 'etcd:v3.6.0', 'Go to 3.5.32 first,'],
  ['etcd:v3.6.0', 'etcd:v3.5.32', 'etcdctl downgrade'],
])('%s to %s is a risk: %s', async (from, to, advice) => {
  const plan = await hop(from, to);
  expect(findingsIn(plan)).toEqual(['risk major-upgrade db']);
  expect(textOf(plan)).toContain(advice);
  expect(textOf(plan)).toContain('See https://');
});

const CHORES = ['warning upgrade-chores db'];

test.each([
  ['mysql:8.0.40', 'mysql:8.4.3', CHORES, true],
  ['mysql:8.4.3', 'mysql:8.4.1', [], false],
  ['mysql:8', 'mysql:8.4.3', [], false],
  ['mysql:5.7', 'mariadb:10.11', CHORES, true],
  ['mariadb:10.3', 'mariadb:11.8', CHORES, true],
  ['mongo:8.0', 'mongo:8.3', CHORES, true],
  ['mongo:8.0', 'mongo:9.0', CHORES, true],
  ['mongo:7.0.14', 'mongo:7.0.2', [], false],
  ['elasticsearch:8.10.0', 'elasticsearch:8.19.0', [], true],
  ['elasticsearch:8.18.0', 'elasticsearch:9.0.1', CHORES, true],
  ['rabbitmq:3.13', 'rabbitmq:4.2', CHORES, true],
  ['redis:6.2', 'redis:6.0', [], false],
  ['redis:6.2', 'redis:8.0', [], true],
  ['redis:7.2.4', 'valkey:9.0', [], true],
  ['valkey:8.1', 'valkey:7.2', [], false],
  ['kafka:3.3.1', 'kafka:4.1.0', CHORES, true],
  ['etcd:v3.4.16', 'etcd:v3.5.0', CHORES, true],
  ['postgres:16', 'postgres:latest', ['risk major-upgrade db'], false],
  ['mongo:7.0', 'mongo@sha256:abc', ['risk major-upgrade db'], false],
  ['mongo@sha256:abc', 'mongo@sha256:def', ['risk major-upgrade db'], false],
  ['mongo:latest', 'mongo:7.0', ['risk unexamined db'], false],
  ['postgres:16', 'postgres:16-alpine', ['risk major-upgrade db'], false],
  ['postgres:16-bullseye', 'postgres:16-bookworm', ['risk major-upgrade db'], false],
  ['postgres:16', 'postgres:16.4-bookworm', [], false],
  ['postgres:16-alpine3.19', 'postgres:16-alpine3.20', [], false],
])('%s to %s may go: %j, with no way back: %s', async (from, to, findings, isIrreversible) => {
  const plan = await hop(from, to);
  expect(findingsIn(plan)).toEqual(findings);
  expect(plan.consequences.some(({ type }) => type === 'irreversible')).toBe(isIrreversible);
});

test('a claim template is data at zero replicas too', async () => {
  expect(findingsIn(await hop('mongo:5.0', 'mongo:8.0', 0))).toEqual(['risk major-upgrade db']);
});

test('a cache beside the server, on no claim, may have any version', async () => {
  const withCache = (image: string) => {
    const plain = set('app:1');
    const containers = [...plain.spec.template.spec.containers, { name: 'cache', image }];
    return merge(plain, { spec: { template: { spec: { containers } } } });
  };
  expect(findingsIn(await planFrom({ applied: [withCache('redis:7.4')], git: [withCache('redis:6.2')] }))).toEqual([]);
});

describe('the version that last ran on a claim', () => {
  test.each([
    ['PostgreSQL 16', 'postgres:17', ['risk major-upgrade db']],
    ['PostgreSQL 16', 'postgres:16.4', []],
    ['MongoDB 6.0', 'mongo:7.0', []],
    ['MongoDB 6.0', 'mongo:8.0', ['risk major-upgrade db']],
  ])('%s, judges a new workload of %s', async (version, image, findings) => {
    expect(findingsIn(await planFrom({ git: [set(image)], others: [recorded('data-db-0', version)] }))).toEqual(
      findings,
    );
  });

  test('judges a scale-up onto a claim that has sat out two upgrades', async () => {
    const others = [recorded('data-db-1', 'MongoDB 6.0')];
    const plan = await planFrom({ applied: [set('mongo:8.0')], git: [set('mongo:8.0', 2)], others });
    expect(textOf(plan)).toMatch(/takes over data-db-1 from version 6.0.*Go to 7.0 first/s);
  });

  test.each([
    ['is not written by a plan that changes nothing', set('mongo:7.0'), [], []],
    ['nor for a patch release', set('mongo:7.0.9'), [], ['pull gateplan-pull-statefulset-db', 'apply db']],
    ['is corrected', set('mongo:7.0'), [recorded('data-db-0', 'MongoDB 6.0')], ['version data-db-0']],
    ['is left on a claim that comes to rest', set('mongo:7.0', 0), [], ['apply db', 'version data-db-0']],
    [
      'is the old one while old pods stay, and the new one only counts as started',
      set('mongo:8.0', 1, { updateStrategy: { type: 'OnDelete' } }),
      [],
      ['mark data-db-0', 'apply db'],
    ],
  ])('%s', async (_name, next, others, steps) => {
    expect(stepsIn(await planFrom({ applied: [set('mongo:7.0')], git: [next], others }))).toEqual(steps);
  });
});
