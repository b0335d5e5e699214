// What gateplan cannot look into needs consent where the change touches it, and only there.
import { describe, expect, test } from 'vitest';
import { database } from '../../helpers/databases.js';
import { boundClaim, findingsIn, keyFor, planFrom, type Situation } from '../../helpers/planning.js';
import * as m from '../../lab/manifests.js';

/** What was applied, what git has, the findings, and what else there is. */
type Case = [string, object[], object[], string[], Partial<Situation>?];

const other = m.configMap('other');

function finds(cases: Case[]) {
  test.each(cases)('%s', async (_name, applied, git, findings, more = undefined) => {
    const plan = await planFrom({ applied: [other, ...applied], git: [other, ...git], ...more });
    expect(findingsIn(plan)).toEqual(findings);
  });
}

const custom = (kind: string, spec: object, metadata = {}, apiVersion = 'vendor.example/v1') => ({
  apiVersion,
  kind,
  metadata: { name: 'it', ...metadata },
  spec,
});

describe('a custom resource with no profile that is deleted', () => {
  const held = { finalizers: ['vendor.example/cleanup'] };
  const UNEXAMINED = ['risk unexamined it'];
  finds([
    ['has a finalizer', [custom('Topic', {}, held)], [], UNEXAMINED],
    ['has a claim template', [custom('Server', { sets: [{ dataVolumeClaimSpec: { size: '1Gi' } }] })], [], UNEXAMINED],
    ['has storage', [custom('Server', { storage: { size: '1Gi' } })], [], UNEXAMINED],
    ['has neither', [custom('Route', { host: 'shop.example' })], [], []],
    ['has its persistence switched off', [custom('Server', { persistence: { enabled: false, size: '1Gi' } })], [], []],
    ['keeps its storage in an emptyDir', [custom('Server', { storage: { emptyDir: {} } })], [], []],
    ["is one of Flux's sources", [custom('HelmRepository', {}, held, 'source.toolkit.fluxcd.io/v1')], [], []],
  ]);
});

describe('a volume whose object is deleted', () => {
  const volume = (persistentVolumeReclaimPolicy: string, spec = {}) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'share' },
    spec: { persistentVolumeReclaimPolicy, nfs: { server: 'files', path: '/share' }, ...spec },
  });
  const bound = volume('Retain', { claimRef: { namespace: 'shop', name: 'books' } });
  finds([
    ['is retained', [volume('Retain')], [], []],
    ['is reclaimed', [volume('Delete')], [], ['risk data-loss share']],
    [
      'still has its PVC',
      [bound],
      [],
      ['risk in-use share'],
      { others: [boundClaim('books')], statuses: { share: { phase: 'Bound' } } },
    ],
  ]);
});

const PGDATA = '/var/lib/postgresql/data';

function server(
  volume: object,
  { image = 'postgres:16', password = 'first', name = 'db', mount = {}, pod = {}, spec = {} } = {},
) {
  const container = {
    env: [{ name: 'POSTGRES_PASSWORD', value: password }],
    volumeMounts: [{ name: 'data', mountPath: PGDATA, ...mount }],
  };
  const template = { spec: { volumes: [{ name: 'data', ...volume }], ...pod } };
  return m.deployment(name, { image, container }, { spec: { strategy: { type: 'Recreate' }, template, ...spec } });
}

const onNode = (path = '/srv/db') => ({ hostPath: { path } });
const onShare = (path = '/srv/db') => ({ nfs: { server: 'files', path } });
const SNAPSHOT = { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot', metadata: { name: 'any' } };
const onClaim = { persistentVolumeClaim: { claimName: 'books' } };

describe.each([
  ['a hostPath', onNode],
  ['an NFS share', onShare],
])('a database on %s', (_name, on) => {
  const was = [server(on())];
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' }, spec: on() };
  finds([
    ['takes a minor version', was, [server(on(), { image: 'postgres:16.4' })], []],
    ['takes a major version', was, [server(on(), { image: 'postgres:17' })], ['risk major-upgrade db']],
    [
      'takes one under a new name',
      was,
      [server(on(), { image: 'postgres:17', name: 'pg' })],
      ['risk major-upgrade pg'],
    ],
    ['gets a new name', was, [server(on(), { name: 'pg' })], []],
    ['gets a new password', was, [server(on(), { password: 'second' })], ['risk credentials db']],
    ['gets another folder', was, [server(on('/srv/other'))], ['risk stranded-data db']],
    ['names its folder by a subPath', was, [server(on('/srv'), { mount: { subPath: 'db' } })], []],
    [
      'mounts a folder further up',
      [server(on('/srv/db/data'))],
      [server(on(), { mount: { mountPath: '/var/lib/postgresql' } })],
      [],
    ],
    ['goes to a new PVC', was, [server(onClaim), m.claim('books')], ['risk stranded-data db']],
    [
      'goes to a PVC of that folder',
      was,
      [server(onClaim), m.claim('books', {}, { spec: { volumeName: 'disk' } }), volume],
      [],
    ],
    ['leaves git', was, [], ['risk stranded-data db']],
    [
      'would have two pods in a rollout',
      was,
      [server(on(), { image: 'postgres:16.4', spec: { strategy: { type: 'RollingUpdate' } } })],
      ['risk data-loss db'],
    ],
  ]);
});

describe('the folder of a database on a share', () => {
  const was = server(onShare());
  const upgraded = (annotations = {}) => [
    server(onShare(), { image: 'postgres:17' }),
    m.job(
      'upgrade',
      {
        annotations: { 'gateplan/while-stopped': 'Deployment/db', ...annotations },
        container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
      },
      { spec: { template: { spec: { volumes: [{ name: 'data', ...onShare() }] } } } },
    ),
  ];
  const reader = (path: string) =>
    server(onShare(path), { name: 'backup', image: 'tool:1', mount: { mountPath: '/in', readOnly: true } });
  const exported = (name: string, path = '/srv/db', persistentVolumeReclaimPolicy = 'Retain') => [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { ...onShare(path), persistentVolumeReclaimPolicy },
    },
    m.claim(name, {}, { spec: { volumeName: name } }),
  ];
  const through = (name: string, path?: string) => [
    ...exported(name, path),
    server({ persistentVolumeClaim: { claimName: name } }, { name }),
  ];
  const blockersIn = async (situation: Situation) =>
    findingsIn(await planFrom(situation)).filter((finding) => finding.startsWith('blocker'));
  const receipts = { upgrade: { outcome: 'succeeded', stopped: { [keyFor('Deployment', 'db')]: ['postgres:16'] } } };
  finds([
    ['is upgraded by a Job', [was], upgraded(), []],
    [
      'cannot be snapshotted',
      [was],
      upgraded({ 'gateplan/snapshot': 'true' }),
      ['blocker no-snapshots upgrade'],
      { others: [SNAPSHOT] },
    ],
    [
      'is mounted by another',
      [was, reader('/srv/db')],
      [...upgraded(), reader('/srv/db')],
      ['blocker claim-shared db'],
    ],
    ['has a neighbour', [was, reader('/srv/db2')], [...upgraded(), reader('/srv/db2')], []],
    ['is named by two volumes', through('a'), [...through('a'), ...through('b')], ['risk data-loss b']],
    ['is not, if their paths differ', through('a'), [...through('a'), ...through('b', '/srv/b')], []],
    ['gets its first server', [], [was], []],
    ['gets back a server that was upgraded', [], [was], ['risk unexamined db'], { receipts }],
  ]);

  test.each([
    ['/srv/db', ['risk unexamined db']],
    ['/srv/new', []],
  ])('is left, and later a server starts on %s', async (path, findings) => {
    const after = [await planFrom({ applied: [other, was], git: [other], allow: ['stranded-data'] })];
    after.push(await planFrom({ applied: [other], git: [other], after }));
    const git = [other, server(onShare(path), { name: 'db', image: 'postgres:17' })];
    expect(findingsIn(await planFrom({ applied: [other], git, after }))).toEqual(findings);
  });

  test('is looked for again before a volume goes', async () => {
    const applied = [was, ...exported('old', '/srv/other', 'Delete')];
    const { steps } = await planFrom({ applied, git: [was], allow: ['data-loss'] });
    expect(JSON.stringify(steps.map(({ precondition }) => precondition))).toContain('"path":"/srv/db"');
  });

  test.each([
    ['/srv/db', 'Delete', true],
    ['/srv', 'Delete', true],
    ['/srv/other', 'Delete', false],
    ['/srv/db', 'Retain', false],
  ])('a volume on %s goes under %s', async (path, policy, isBlocked) => {
    const blockers = await blockersIn({ applied: [was, ...exported('old', path, policy)], git: [was] });
    expect(blockers.includes('blocker data-loss old')).toBe(isBlocked);
  });
});

describe('a hostPath is its own on each node', () => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['b'] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const on = (nodeName?: string, spec = {}) => server(onNode(), { pod: { nodeName }, spec });
  finds([
    ['so another node strands it', [on('a')], [on('b')], ['risk stranded-data db']],
    ['as by an affinity', [on('a')], [server(onNode(), { pod: { affinity } })], ['risk stranded-data db']],
    ['or by no pin at all', [on('a')], [on()], ['risk stranded-data db']],
    ['and a first pin does not', [on()], [on('a')], []],
    ['and more replicas may each have one', [on()], [on(undefined, { replicas: 2 })], []],
  ]);
});

describe('a database on an emptyDir', () => {
  const passing = (options = {}) => server({ emptyDir: {} }, options);
  const cache = (image: string, volume: object = { emptyDir: {} }) =>
    server(volume, { image, mount: { mountPath: '/data' } });
  const LOST = ['risk data-loss db'];
  finds([
    ['gets a PVC', [passing()], [server(onClaim), m.claim('books')], LOST],
    ['gets a new pod', [passing()], [passing({ image: 'postgres:16.4' })], LOST],
    [
      'gets two',
      [passing({ spec: { replicas: 2 } })],
      [passing({ image: 'postgres:16.4', spec: { replicas: 2 } })],
      LOST,
    ],
    [
      'has never started',
      [passing({ image: 'postgres:16.x' })],
      [passing()],
      [],
      { statuses: { db: { readyReplicas: 0 } } },
    ],
    ['is stopped', [passing()], [passing({ spec: { replicas: 0 } })], LOST],
    ['leaves git', [passing()], [], LOST],
    ['keeps its pod', [passing()], [passing({ spec: { minReadySeconds: 5 } })], []],
    ['is a cache that restarts', [cache('redis:7')], [cache('redis:8')], []],
    ['is a cache that gets a PVC', [cache('redis:7')], [cache('redis:7', onClaim), m.claim('books')], LOST],
    ['has only its socket there', [passing({ mount: { mountPath: '/var/run' } })], [], []],
  ]);
});

describe('a password that something else fills in', () => {
  const reading = (container: object) => database({ replicas: 1, container } as object);
  const byKey = (name: string) =>
    reading({ env: [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name, key: 'password' } } }] });
  const fetched = (spec = {}, name = 'login') =>
    custom(
      'ExternalSecret',
      { refreshInterval: '1h', data: [{ secretKey: 'password', remoteRef: { key: 'db' } }], ...spec },
      { name },
    );
  const inStore = fetched({ secretStoreRef: { name: 'it' } });
  const store = (path: string) => custom('SecretStore', { provider: { vault: { path } } });
  const sealed = (encryptedData: object) => custom('SealedSecret', { encryptedData }, { name: 'login' });
  const others = [m.secret('login', undefined, { stringData: null, data: { password: btoa('first') } })];
  const edit = (name: string, was: object, is: object, findings: string[], db = byKey('login')): Case => [
    name,
    [db, was],
    [db, is],
    findings,
    { others },
  ];
  const UNEXAMINED = ['risk unexamined db'];
  const whole = (key: string) =>
    fetched({ target: { name: 'env', template: { data: { POSTGRES_PASSWORD: `{{ .${key} }}` } } } });
  finds([
    edit(
      'comes from another remote key',
      fetched(),
      fetched({ data: [{ secretKey: 'password', remoteRef: { key: 'new' } }] }),
      UNEXAMINED,
    ),
    edit('comes from another store', fetched(), fetched({ secretStoreRef: { name: 'new' } }), UNEXAMINED),
    [
      'comes from a store that changes',
      [byKey('login'), inStore, store('prod')],
      [byKey('login'), inStore, store('staging')],
      UNEXAMINED,
      { others },
    ],
    edit('is sealed anew', sealed({ password: 'a' }), sealed({ password: 'b' }), UNEXAMINED),
    edit(
      'is among all the keys that the pod takes',
      whole('a'),
      whole('b'),
      UNEXAMINED,
      reading({ envFrom: [{ secretRef: { name: 'env' } }] }),
    ),
    edit('is fetched less often', fetched(), fetched({ refreshInterval: '2h' }), []),
    edit(
      'gets a neighbour',
      fetched(),
      fetched({ data: [...(fetched().spec as any).data, { secretKey: 'token', remoteRef: { key: 't' } }] }),
      [],
    ),
    edit(
      'has a neighbour that is sealed anew',
      sealed({ password: 'a', token: 'a' }),
      sealed({ password: 'a', token: 'b' }),
      [],
    ),
    ['is for a first install', [], [byKey('login'), fetched()], []],
    [
      'moves to a Secret that is yet to come',
      [byKey('login')],
      [byKey('next'), fetched({}, 'next')],
      ['risk unexamined db', 'warning missing-need db'],
      { others },
    ],
  ]);

  test.each([true, false])('is in a SOPS file with no key, which has changed: %s', async (isEdited) => {
    const git = [byKey('login'), ...others];
    const plan = await planFrom({ applied: git, git, flux: {}, sealed: { isEdited } });
    expect(findingsIn(plan).includes('risk unexamined db')).toBe(isEdited);
  });
});

describe('a Service', () => {
  const selecting = (selector: object) => m.service('front', { spec: { selector: { app: null, ...selector } } });
  const pods = [0, 1].map((ordinal) => {
    const labels = { app: 'db', 'statefulset.kubernetes.io/pod-name': `db-${ordinal}` };
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db', uid: 'uid-db', controller: true },
    ];
    return m.pod(`db-${ordinal}`, {}, { metadata: { labels, ownerReferences } });
  });
  const byName = (name: string) => selecting({ 'statefulset.kubernetes.io/pod-name': name });
  const set = (replicas: number) => m.statefulSet('db', { replicas });
  const withPort = (name: string) =>
    m.statefulSet('db', { replicas: 2, container: { ports: [{ name, containerPort: 80 }] } });
  const toPort = m.merge(selecting({ app: 'db' }), { spec: { ports: [{ port: 80, targetPort: 'http' }] } });
  const route = (host: string) => custom('Route', { host });
  const [EMPTIED, more] = [['risk selects-nothing front'], { others: pods }];
  finds([
    ['loses the port that it names', [withPort('http'), toPort], [withPort('web'), toPort], EMPTIED, more],
    ['selects a member by name', [set(2), selecting({ app: 'db' })], [set(3), byName('db-2')], [], more],
    ['selects a member that there is not', [set(2), selecting({ app: 'db' })], [set(2), byName('db-2')], EMPTIED, more],
    ['loses its member in a scale-down', [set(2), byName('db-1')], [set(1), byName('db-1')], EMPTIED, more],
    ['has a workload that is stopped on purpose', [set(2), byName('db-1')], [set(0), byName('db-1')], [], more],
    [
      'has a typo, beside a route that changes',
      [set(2), selecting({ app: 'db' }), route('a')],
      [set(2), selecting({ app: 'bd' }), route('b')],
      EMPTIED,
      more,
    ],
  ]);
});

describe('an application among plain manifests', () => {
  const release = (spec: object) =>
    custom('HelmRelease', { interval: '1h', values: { tag: 16 }, ...spec }, {}, 'helm.toolkit.fluxcd.io/v2');
  finds([
    ['gets other values', [release({})], [release({ values: { tag: 17 } })], ['risk unexamined it']],
    ['gets another interval', [release({})], [release({ interval: '2h' })], []],
    ['is new', [], [release({})], []],
  ]);
});
