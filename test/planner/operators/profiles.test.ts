import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import schema from '../../../schemas/profile.schema.json';
import { namedLike } from '../../../src/gates/claim-groups.js';
import { judge } from '../../../src/gates/judge.js';
import { claimGroupsIn } from '../../../src/planner/facts/kubeblocks-claims.js';
import { claimGroupsOf, evaluated, profileGate } from '../../../src/planner/facts/profiles.js';
import { expressionFaults } from '../../../src/source/profile-faults.js';
import { shippedProfiles } from '../../../src/source/profiles.js';

const profiles = await shippedProfiles();
const is = (type, status = 'True', more = {}) => ({ type, status, ...more });
const at = (observedGeneration) => ({ observedGeneration });
const sized = (storage) => ({ resources: { requests: { storage } } });
const postgres = (major) => ({
  phase: 'Cluster in healthy state',
  instances: 2,
  readyInstances: 2,
  currentPrimary: 'db-1',
  targetPrimary: 'db-1',
  image: `postgresql:${major}.4`,
  pgDataImageInfo: { majorVersion: major },
});
const podThat = (isReady: boolean) => ({
  metadata: { name: 'db-1', labels: { 'cnpg.io/podRole': 'instance' } },
  spec: {
    containers: [
      { name: 'proxy', image: 'mesh:1' },
      { name: 'postgres', image: 'postgresql:17.4' },
    ],
  },
  status: { conditions: [is('Ready', isReady ? 'True' : 'False')] },
});
const kubeBlocks = (phase, more = {}) => ({ ...at(2), phase, components: { pg: { phase, ...more } } });
const rabbit = (reconciled) => [reconciled, is('AllReplicasReady'), is('ClusterAvailable')];
const prometheus = {
  conditions: [is('Available', 'True', at(2)), is('Reconciled', 'True', at(2))],
  updatedReplicas: 4,
  availableReplicas: 4,
};
const ignoredStorage = is('Warning', 'True', { reason: 'KafkaStorage', message: 'cannot shrink' });

/**
 * Each object is named `db`, at generation 2. `claims` lists a name, the count and the size of each group.
 * A `stale` of null means that its status cannot be dated, and an `empty` that no status is needed.
 * `pods` is how many it owns. `broken` is its status while the last of them never gets ready: by default, `ready`.
 * `mending` is its status just after the commit that mends a failed one: by default `failed`, of generation 1.
 */
const CASES = {
  'postgresql.cnpg.io Cluster': {
    spec: {
      instances: 2,
      imageName: 'postgresql:17.4',
      storage: { size: '1Gi' },
      walStorage: { pvcTemplate: sized('2Gi') },
      tablespaces: [{ name: '_Big_$One', storage: { size: '3Gi' } }],
    },
    ready: postgres(17),
    pods: 2,
    broken: { ...postgres(17), readyInstances: 1 },
    stale: postgres(16),
    failed: { phase: 'Invalid cluster definition' },
    claims: [
      ['db-3', 2, '1Gi'],
      ['db-3-wal', 2, '2Gi'],
      ['db-3-tbs-1big--one', 2, '3Gi'],
    ],
  },
  'postgresql.cnpg.io Backup': {
    ready: { phase: 'completed' },
    runsOnce: true,
    stale: { phase: 'running' },
    failed: { phase: 'failed' },
  },
  'apps.kubeblocks.io Cluster': {
    ready: kubeBlocks('Running', { upToDate: true }),
    broken: kubeBlocks('Running'),
    mending: kubeBlocks('Failed'),
    stale: { ...at(1), phase: 'Running' },
    failed: { ...at(2), phase: 'Abnormal' },
  },
  'operations.kubeblocks.io OpsRequest': {
    ready: { phase: 'Succeed' },
    runsOnce: true,
    stale: { phase: 'Running', progress: '0/3' },
    failed: { phase: 'Aborted' },
  },
  'acid.zalan.do postgresql': {
    spec: { numberOfInstances: 2, volume: { size: '1Gi' } },
    pods: 2,
    countsPods: true,
    ready: { PostgresClusterStatus: 'Running' },
    stale: null,
    failed: { PostgresClusterStatus: 'UpdateFailed' },
    claims: [['pgdata-db-1', 2, '1Gi']],
  },
  'kafka.strimzi.io Kafka': {
    spec: { kafka: { replicas: 3, storage: { type: 'persistent-claim', size: '1Gi' } } },
    ready: {
      ...at(2),
      conditions: [
        is('Warning', 'True', { reason: 'KafkaStorage', message: 'one node, on ephemeral storage' }),
        is('Ready'),
      ],
    },
    broken: { ...at(2), conditions: [is('NotReady', 'True', { reason: 'Creating' })] },
    stale: { ...at(1), conditions: [is('Ready')] },
    failed: { ...at(2), conditions: [is('NotReady', 'True', { reason: 'TimeoutException' })] },
    claims: [['data-db-kafka-2', 3, '1Gi']],
  },
  'kafka.strimzi.io KafkaNodePool': {
    spec: {
      replicas: 3,
      storage: {
        type: 'jbod',
        volumes: [
          { id: 0, type: 'persistent-claim', size: '1Gi' },
          { id: 1, type: 'ephemeral' },
        ],
      },
    },
    pods: 3,
    countsPods: true,
    ready: at(2),
    stale: at(1),
    failed: { ...at(2), conditions: [ignoredStorage] },
    empty: 'open',
    claims: [['data-0-events-db-7', 3, '1Gi']],
  },
  'elasticsearch.k8s.elastic.co Elasticsearch': {
    spec: {
      nodeSets: [
        {
          name: 'hot',
          count: 3,
          volumeClaimTemplates: [{ metadata: { name: 'elasticsearch-data' }, spec: sized('1Gi') }],
        },
        { name: 'ml', count: 1 },
      ],
    },
    ready: { ...at(2), phase: 'Ready', health: 'yellow' },
    broken: { ...at(2), phase: 'ApplyingChanges', health: 'yellow' },
    stale: { ...at(1), phase: 'Ready', health: 'green' },
    failed: { ...at(2), phase: 'Invalid' },
    claims: [['elasticsearch-data-db-es-hot-0', 3, '1Gi']],
  },
  'monitoring.coreos.com Prometheus': {
    spec: { replicas: 2, shards: 2, storage: { volumeClaimTemplate: { spec: sized('1Gi') } } },
    pods: 4,
    ready: prometheus,
    mending: { conditions: [is('Reconciled', 'False', at(1))] },
    stale: { ...prometheus, conditions: [is('Available', 'True', at(1)), is('Reconciled', 'True', at(1))] },
    failed: { conditions: [is('Reconciled', 'False', at(2))] },
    claims: [['prometheus-db-db-prometheus-db-shard-1-0', 4, '1Gi']],
  },
  'rabbitmq.com RabbitmqCluster': {
    spec: { replicas: 3 },
    pods: 3,
    ready: { ...at(2), conditions: rabbit(is('ReconcileSuccess')) },
    stale: { ...at(1), conditions: rabbit(is('ReconcileSuccess')) },
    mending: { ...at(1), conditions: rabbit(is('ReconcileSuccess', 'False', { message: 'cannot shrink' })) },
    failed: { ...at(1), conditions: [is('ReconcileSuccess', 'False')] },
    claims: [['persistence-db-server-2', 3, '10Gi']],
  },
  'cert-manager.io Certificate': {
    ready: { conditions: [is('Ready', 'True', at(2))] },
    stale: { conditions: [is('Ready', 'True', at(1))] },
    broken: { conditions: [is('Ready', 'False', at(2)), is('Issuing', 'True', at(2))] },
    mending: { conditions: [is('Ready', 'False', at(1)), is('Issuing', 'False', { reason: 'Failed', ...at(1) })] },
    failed: { conditions: [is('Ready', 'False', at(2)), is('Issuing', 'False', { reason: 'Failed', ...at(2) })] },
  },
};

describe.for(profiles.map((profile) => ({ profile, name: `${profile.apiVersion.split('/')[0]} ${profile.kind}` })))(
  '$name',
  ({ profile, name }) => {
    const { spec = {}, ready, stale, failed, empty = 'waiting', claims = [] } = CASES[name];
    const { pods = 0, broken = ready, mending = { ...failed, ...at(1) }, runsOnce } = CASES[name];
    const { apiVersion, kind } = profile;
    const metadata = { name: 'db', namespace: 'shop', generation: 2, labels: { 'strimzi.io/cluster': 'events' } };
    const objectWith = (status) => ({ apiVersion, kind, metadata, spec, status });
    const podsOf = (count: number, isLastReady = true) =>
      Array.from({ length: count }, (_, at) => podThat(isLastReady || at < count - 1));
    const verdictOn = (status, owned = podsOf(pods), before?) => {
      const gate = profileGate(profile, objectWith(status));
      const verdict = judge(
        { ...gate, check: { ...gate.check, before } },
        { self: [objectWith(status)], pods: owned, jobs: [], claims: [], statefulSets: [] },
        0,
      );
      expect(verdict.sees).not.toMatch(/`|^not ready$/);
      return verdict;
    };
    const stateWith = (status, owned?) => {
      const { state, failsAfterSeconds } = verdictOn(status, owned);
      return failsAfterSeconds === undefined ? state : 'failed';
    };

    test('fits the schema, and its expressions are valid', () => {
      expect(new Ajv().validate(schema, profile)).toBe(true);
      expect(expressionFaults(profile, [])).toEqual([]);
    });
    test('ready', () => expect(stateWith(ready)).toBe('open'));
    test('stale status', () =>
      stale ? expect(stateWith(stale)).toBe('waiting') : expect(profile.doubt.seconds).toBeGreaterThan(0));
    test('failed', () => expect(stateWith(failed)).toBe('failed'));
    test('no status yet', () => expect(stateWith(undefined)).toBe(empty));
    if (!runsOnce) {
      test('the new pods never become ready', () => expect(stateWith(broken, podsOf(pods, false))).toBe('waiting'));
      test('the commit before had failed', () => {
        const verdict = verdictOn(mending, podsOf(pods), evaluated(profile.before, objectWith(mending)));
        expect(verdict.state).toBe('waiting');
        // A failure that cannot be dated has to last, which gives the operator time to look again.
        if (profile.doubt && verdict.failsAfterSeconds) expect(verdict.failsAfterSeconds).toBeGreaterThanOrEqual(10);
        else expect(verdict.failsAfterSeconds).toBeUndefined();
      });
    }
    if (CASES[name].countsPods)
      test('a pod is missing', () => expect(stateWith(ready, podsOf(pods - 1))).toBe('waiting'));
    test('its claims', () => {
      const groups = claimGroupsOf(profile, objectWith(undefined));
      const matching = (claim) =>
        groups.filter(({ names }) => namedLike(names)(claim)).map(({ count, size }) => [claim, count, size]);
      expect(claims.flatMap(([claim]) => matching(claim))).toEqual(claims);
      expect(groups).toHaveLength(claims.length);
    });
  },
);

test('KubeBlocks has one claim for each replica and template, with sizes by instance template', () => {
  const data = (size) => [{ name: 'data', spec: sized(size) }];
  const spec = {
    componentSpecs: [
      {
        name: 'pg',
        replicas: 3,
        volumeClaimTemplates: data('1Gi'),
        instances: [{ name: 'big', volumeClaimTemplates: data('2Gi') }],
      },
    ],
    shardings: [{ name: 'shard', shards: 3, template: { replicas: 2, volumeClaimTemplates: data('3Gi') } }],
  };
  const retention = { whenDeleted: 'Delete', whenScaled: 'Delete', whenRemoved: 'Delete', offline: [] };
  const of = (part: string, name: string) => ({
    ...retention,
    labels: { 'app.kubernetes.io/instance': 'db', [`apps.kubeblocks.io/${part}-name`]: name },
  });
  expect(claimGroupsIn({ metadata: { name: 'db' }, spec })).toEqual([
    { names: 'data-db-pg-[0-9]+', count: 2, size: '1Gi', ...of('component', 'pg') },
    { names: 'data-db-pg-big-[0-9]+', count: 1, size: '2Gi', ...of('component', 'pg') },
    { names: 'data-db-shard-[a-z0-9]{3}-[0-9]+', count: 6, size: '3Gi', shards: 3, ...of('sharding', 'shard') },
  ]);
});
