// What a plan says that an operator will do.
import { describe, expect, test } from 'vitest';
import { shippedProfiles } from '../../../src/source/profiles.js';
import { boundClaim, comesAfter, findingsIn, planFrom, type Situation } from '../../helpers/planning.js';
import * as m from '../../lab/manifests.js';

const profiles = await shippedProfiles();
const other = m.configMap('other');
const edit = (applied: object | object[], git: object | object[], more: Partial<Situation> = {}) =>
  planFrom({ applied: [other, ...[applied].flat()], git: [other, ...[git].flat()], profiles, ...more });

const object =
  (apiVersion: string, kind: string, usual: object) =>
  (spec = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'db', labels: { 'strimzi.io/cluster': 'bus' } },
    spec: m.merge(usual, spec),
  });
const sized = (storage: string) => ({ resources: { requests: { storage } } });
const postgres = object('postgresql.cnpg.io/v1', 'Cluster', {
  instances: 2,
  imageName: 'postgresql:17.4',
  storage: { size: '10Gi' },
});
const component = (more = {}) => ({
  name: 'sql',
  replicas: 2,
  volumeClaimTemplates: [{ name: 'data', spec: sized('10Gi') }],
  ...more,
});
const kubeBlocks = object('apps.kubeblocks.io/v1', 'Cluster', { componentSpecs: [component()] });
const withComponent = (more: object) => kubeBlocks({ componentSpecs: [component(more)] });
const sharded = (shards: number, size = '10Gi') =>
  kubeBlocks({
    componentSpecs: null,
    shardings: [
      {
        name: 'kv',
        shards,
        template: component({ replicas: 1, volumeClaimTemplates: [{ name: 'data', spec: sized(size) }] }),
      },
    ],
  });
const pool = object('kafka.strimzi.io/v1', 'KafkaNodePool', {
  replicas: 2,
  storage: { type: 'persistent-claim', size: '10Gi' },
});
const zalando = object('acid.zalan.do/v1', 'postgresql', { numberOfInstances: 2, volume: { size: '10Gi' } });
const rabbit = object('rabbitmq.com/v1beta1', 'RabbitmqCluster', { replicas: 3 });
const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', { replicas: 1 });
const elastic = (more = {}, spec = {}) =>
  object('elasticsearch.k8s.elastic.co/v1', 'Elasticsearch', {
    nodeSets: [
      { name: 'hot', count: 2, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: sized('10Gi') }], ...more },
    ],
  })(spec);
const claims = (...names: string[]) => ({ others: names.map((name) => boundClaim(name)) });

describe('restarts', () => {
  const parameters = (values: object) => postgres({ postgresql: { parameters: values } });
  test.each([
    ['a minor image of PostgreSQL', postgres(), postgres({ imageName: 'postgresql:17.5' }), ['downtime']],
    ['a parameter that is read at the start', postgres(), parameters({ max_connections: '200' }), ['downtime']],
    ['a parameter that is reloaded', postgres(), parameters({ work_mem: '8MB' }), []],
    ['a version under KubeBlocks', kubeBlocks(), withComponent({ serviceVersion: '9' }), ['downtime']],
    ['an image under Zalando', zalando(), zalando({ dockerImage: 'spilo:2' }), ['downtime']],
    ['the resources of a node pool', pool(), pool({ resources: { requests: { memory: '2Gi' } } }), ['restart']],
    ['the version of Elasticsearch', elastic(), elastic({}, { version: '9' }), ['restart']],
    ['the image of RabbitMQ', rabbit(), rabbit({ image: 'rabbitmq:4' }), ['restart']],
    ['the only replica of Prometheus', prometheus(), prometheus({ retention: '9d' }), ['downtime']],
    ['what Prometheus reloads', prometheus(), prometheus({ scrapeInterval: '9s' }), []],
  ])('%s', async (_name, before, after, types) => {
    expect((await edit(before, after)).consequences.map(({ type }) => type)).toEqual(types);
  });

  test('a new operator restarts what it runs, in other targets too, and this target’s is waited for', async () => {
    const operator = (version: string) =>
      m.deployment('operator', { image: `ghcr.io/cloudnative-pg/cloudnative-pg:${version}` });
    const theirs = m.merge(postgres(), { metadata: { name: 'theirs', namespace: 'annex' } });
    const plan = await edit([operator('1.29.1'), postgres()], [operator('1.30.0'), postgres()], { others: [theirs] });
    const down = plan.consequences.filter(({ type }) => type === 'downtime');
    expect(down.map(({ object }) => object.name).sort()).toEqual(['db', 'theirs']);
    expect(comesAfter(plan, 'settle db', 'apply operator')).toBe(true);
  });
});

describe('claims that an operator deletes', () => {
  const retaining = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' } };
  const two = claims('data-db-sql-0', 'data-db-sql-1');
  const brokers = claims('data-bus-db-0', 'data-bus-db-1');
  const deleting = (replicas: number) => pool({ replicas, storage: { deleteClaim: true } });
  const primary = (currentPrimary: string) => ({ ...claims('db-1', 'db-2'), statuses: { db: { currentPrimary } } });
  test.each([
    ['fewer instances', postgres(), postgres({ instances: 1 }), primary('db-1'), ['db-2']],
    ['fewer instances, after a failover', postgres(), postgres({ instances: 1 }), primary('db-2'), ['db-1']],
    ['fewer replicas', kubeBlocks(), withComponent({ replicas: 1 }), two, ['data-db-sql-1']],
    ['fewer replicas, under Retain', withComponent(retaining), withComponent({ ...retaining, replicas: 1 }), two, []],
    ['a renamed component', kubeBlocks(), withComponent({ name: 'pg' }), two, ['data-db-sql-0', 'data-db-sql-1']],
    ['fewer shards', sharded(2), sharded(1), claims('data-db-kv-aaa-0', 'data-db-kv-bbb-0'), ['data-db-kv-bbb-0']],
    ['a deleted Cluster', kubeBlocks(), [], two, ['data-db-sql-0', 'data-db-sql-1']],
    ['a deleted Cluster, under Retain', withComponent(retaining), [], two, []],
    ['fewer brokers', pool(), pool({ replicas: 1 }), brokers, []],
    ['fewer brokers, under deleteClaim', deleting(2), deleting(1), brokers, ['data-bus-db-1']],
    [
      'fewer nodes of Elasticsearch',
      elastic(),
      elastic({ count: 1 }),
      claims('data-db-es-hot-0', 'data-db-es-hot-1'),
      ['data-db-es-hot-1'],
    ],
    [
      'fewer instances under Zalando',
      zalando(),
      zalando({ numberOfInstances: 1 }),
      claims('pgdata-db-0', 'pgdata-db-1'),
      [],
    ],
  ])('%s', async (_name, before, after, more, destroyed) => {
    const plan = await edit(before, after, more);
    expect((plan.data ?? []).filter(({ fate }) => fate === 'destroyed').map(({ object }) => object.name)).toEqual(
      destroyed,
    );
    expect(findingsIn(plan).includes('risk data-loss db')).toBe(destroyed.length > 0);
  });

  describe('and the pods that mount them', () => {
    const ownerReferences = (kind: string, name: string) => [
      { apiVersion: 'apps/v1', kind, name, uid: name, controller: true },
    ];
    const mounting = (claim: string, metadata: object) => m.pod(claim, { claims: [claim] }, { metadata });
    const inUse = async (before, after, ...pods) => {
      const others = [...two.others, ...pods];
      return findingsIn(await edit(before, after, { others })).includes('risk in-use db');
    };
    const labels = { 'app.kubernetes.io/managed-by': 'kubeblocks', 'app.kubernetes.io/instance': 'db' };
    const member = mounting('data-db-sql-1', { labels, ownerReferences: ownerReferences('InstanceSet', 'db-sql') });
    const stranger = mounting('data-db-sql-1', { ownerReferences: ownerReferences('ReplicaSet', 'backup') });

    test.each([
      ['fewer replicas', withComponent({ replicas: 1 })],
      ['a renamed component', withComponent({ name: 'pg' })],
      ['a deleted Cluster', []],
    ])('%s: its own pod is not in the way, and another is', async (_name, after) => {
      expect([await inUse(kubeBlocks(), after, member), await inUse(kubeBlocks(), after, stranger)]).toEqual([
        false,
        true,
      ]);
    });
  });

  test('a delete that its operator would refuse blocks the plan', async () => {
    const plan = await edit(kubeBlocks({ terminationPolicy: 'DoNotTerminate' }), [], { ...two, allow: ['data-loss'] });
    expect(findingsIn(plan)).toContain('blocker delete-refused db');
  });

  test('a claim that is labelled for a neighbour never grows', async () => {
    const labels = { 'app.kubernetes.io/instance': 'db-kv' };
    const others = [boundClaim('data-db-kv-aaa-0'), boundClaim('data-db-kv-web-0', '10Gi', { metadata: { labels } })];
    const { data } = await edit(sharded(1), sharded(1, '11Gi'), { others });
    expect(data).toMatchObject([{ fate: 'grows', object: { name: 'data-db-kv-aaa-0' } }]);
  });
});
