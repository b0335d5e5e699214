// What the data map shows of each kind of edit, and what it must let pass. test/oracle shows the harm on the lab.
import { describe, expect, test } from 'vitest';
import { database, retention, upgradeJob } from '../../helpers/databases.js';
import { boundClaim, findingsIn, planFrom, type Situation, TARGET } from '../../helpers/planning.js';
import * as m from '../../lab/manifests.js';

/** Its findings, and then its Data rows. */
type Case = [string, Situation, string[]];

function shows(cases: Case[]) {
  test.each(cases)('%s', async (_name, situation, expected) => {
    const plan = await planFrom(situation);
    expect([...findingsIn(plan), ...(plan.data ?? []).map(({ fate, object }) => `${fate} ${object.name}`)]).toEqual(
      expected,
    );
  });
}

const other = m.configMap('other');
/** One commit, from the objects that were applied to those in git. */
const edit = (applied: object | object[], git: object | object[], more: Partial<Situation> = {}): Situation => ({
  applied: [other, ...[applied].flat()],
  git: [other, ...[git].flat()],
  ...more,
});

const db = (container = {}, spec = {}, options = {}) =>
  database({ replicas: 1, container, ...options } as object, spec);
const renamed = (object, name: string, namespace?: string) => m.merge(object, { metadata: { name, namespace } });
const mounted = (mount: object, PGDATA?: string) =>
  db({
    volumeMounts: [{ name: 'data', mountPath: '/data', ...mount }],
    env: PGDATA && [{ name: 'PGDATA', value: PGDATA }],
  });
const server = (options: m.PodOptions & { replicas?: number } = {}, type = 'Recreate', name = 'server') =>
  m.deployment(name, { claims: ['books'], ...options }, { spec: { strategy: { type } } });
const books = boundClaim('books');
const ownedBy = (owner, uid = `uid-${owner.metadata.name}`) => ({
  metadata: { ownerReferences: [{ apiVersion: owner.apiVersion, kind: owner.kind, name: owner.metadata.name, uid }] },
});

describe('stranded data', () => {
  const STRANDED = ['risk stranded-data db', 'left-behind data-db-0'];
  const withTemplates = (...names: string[]) =>
    m.statefulSet('db', {
      storage: Object.fromEntries(names.map((name) => [name, { size: '10Gi', storageClass: 'immediate' }])),
    });
  const readOnly = { volumeMounts: [{ name: 'books', mountPath: '/b', readOnly: true }] };
  const reader = server({ container: readOnly }, 'Recreate', 'reader');
  const mysql = (...args: string[]) => db({ args }, {}, { image: 'mysql:8' });
  shows([
    ['a renamed set', edit(db(), renamed(db(), 'postgres')), STRANDED],
    ['a set in another namespace', edit(db(), [m.namespace('annex'), renamed(db(), 'db', 'annex')]), STRANDED],
    ['a set that becomes a Deployment', edit(db(), m.deployment('db')), STRANDED],
    ['a set that leaves git', edit(db(), []), STRANDED],
    ['other ordinals', edit(db(), db({}, { ordinals: { start: 1 } })), STRANDED],
    ['a renamed template', edit(withTemplates('data'), withTemplates('pgdata')), STRANDED],
    ['another mount path', edit(mounted({}), mounted({ mountPath: '/srv' })), STRANDED],
    ['a subPath', edit(mounted({}), mounted({ subPath: 'pg' })), STRANDED],
    ['another PGDATA', edit(mounted({}, '/data/a'), mounted({}, '/data/b')), STRANDED],
    ['a PGDATA outside the volume', edit(mounted({}, '/data/a'), mounted({}, '/tmp/a')), STRANDED],
    ['another --datadir', edit(mysql('--datadir=/data/a'), mysql('--datadir', '/data/b')), STRANDED],
    [
      'another claim',
      edit([server(), books], [server({ claims: ['fresh'] }), books, m.claim('fresh')]),
      ['risk stranded-data server', 'left-behind books'],
    ],
    ['a mount that moves with its PGDATA', edit(mounted({}, '/data/a'), mounted({ mountPath: '/srv' }, '/srv/a')), []],
    ['a subPath that PGDATA makes up for', edit(mounted({}, '/data/a'), mounted({ subPath: 'a' }, '/data')), []],
    ['a slash at the end', edit(mounted({}), mounted({ mountPath: '/data/' })), []],
    ['a renamed container', edit(db(), db({ name: 'postgres' })), []],
    [
      'a new folder, with a Job that has the data to itself',
      edit(mounted({}, '/data/16'), [mounted({}, '/data/17'), upgradeJob()]),
      ['upgraded data-db-0'],
    ],
    [
      'a folder outside the volume, which no Job makes up for',
      edit(mounted({}, '/data/16'), [mounted({ mountPath: '/srv' }, '/data/17'), upgradeJob()]),
      ['risk stranded-data db', 'left-behind data-db-0'],
    ],
    [
      'a renamed Deployment on the same claim',
      edit([server(), books], [server({}, 'Recreate', 'next'), books]),
      ['moves books'],
    ],
    ['a scale-down', edit(database({ replicas: 2 }), db()), ['left-behind data-db-1']],
    [
      'a writer that leaves a reader behind',
      edit([server(), reader, books], [reader, books]),
      ['risk stranded-data server', 'left-behind books'],
    ],
    ['a removal of the target', edit(db(), [], { scope: 'removal' }), ['left-behind data-db-0']],
    [
      'a set whose claim was never bound',
      edit(db(), [], { others: [boundClaim('data-db-0', '10Gi', { status: { phase: 'Pending' } })] }),
      [],
    ],
    [
      'claims that may not be read',
      edit(db(), renamed(db(), 'postgres'), { forbidden: ['PersistentVolumeClaim'] }),
      ['risk unexamined db', 'warning unreadable postgres'],
    ],
  ]);

  test('a scale-down is a consequence', async () => {
    const { consequences } = await planFrom(edit(database(), db()));
    expect(consequences).toMatchObject([{ type: 'scale-down', message: 'loses db-1 and db-2' }]);
  });
});

describe('data that is taken over', () => {
  const postgres = (version: number, name?: string) => server({ image: `postgres:${version}` }, 'Recreate', name);
  shows([
    [
      'by another major version',
      edit([postgres(16), books], [postgres(17, 'next'), books]),
      ['risk major-upgrade next', 'moves books'],
    ],
    ['by the same', edit([postgres(16), books], [postgres(16, 'next'), books]), ['moves books']],
    ['from nobody', edit([], db(), { others: [boundClaim('data-db-0')] }), ['risk unexamined db']],
  ]);
});

describe('what destroys data', () => {
  const release = m.configMap('release');
  const holder = m.configMap('holder', undefined, ownedBy(release));
  const scaler = (minReplicas: number) => ({
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'db' },
    spec: { minReplicas, maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db' } },
  });
  const pair = (whenScaled: string) => database({ replicas: 2 }, retention('Retain', whenScaled));
  const volume = (persistentVolumeReclaimPolicy: string) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'disk' },
    spec: { persistentVolumeReclaimPolicy, claimRef: { namespace: 'shop', name: 'old' } },
  });
  const onDisk = boundClaim('old', '10Gi', { spec: { volumeName: 'disk' } });
  const reclaiming = (phase: string) => edit(volume('Retain'), volume('Delete'), { statuses: { disk: { phase } } });
  const doomed = db({}, retention('Delete', 'Retain'));
  const terminating = { deletionTimestamp: '2026-01-01T00:00:00Z', labels: { 'gateplan/owner': TARGET.owner } };
  const LOST = ['risk data-loss release', 'destroyed cellar'];
  const cellar = (owners: object) => boundClaim('cellar', '10Gi', owners);
  const twoOwners = {
    metadata: { ownerReferences: [release, other].flatMap((one) => ownedBy(one).metadata.ownerReferences) },
  };
  shows([
    ['the owner of a claim', edit(release, [], { others: [cellar(ownedBy(release))] }), LOST],
    ['its grandparent', edit(release, [], { others: [holder, cellar(ownedBy(holder))] }), LOST],
    ['one of two owners', edit(release, [], { others: [cellar(twoOwners)] }), []],
    ['a namesake of its owner', edit(release, [], { others: [cellar(ownedBy(release, 'another'))] }), []],
    ['the owner of what git still has', edit([release, holder], m.configMap('holder')), ['blocker data-loss holder']],
    ['an owner that git names and the cluster lacks', edit([], holder), ['blocker data-loss holder']],
    [
      'an autoscaler under whenScaled: Delete',
      edit(pair('Delete'), [pair('Delete'), scaler(1)]),
      ['risk data-loss db', 'destroyed data-db-1'],
    ],
    [
      'whenScaled: Delete under an autoscaler',
      edit([pair('Retain'), scaler(1)], [pair('Delete'), scaler(1)]),
      ['risk data-loss db', 'destroyed data-db-1'],
    ],
    ['an autoscaler that keeps every member', edit(pair('Delete'), [pair('Delete'), scaler(2)]), []],
    [
      'a set that is already going, under whenDeleted: Delete',
      edit([], doomed, {
        others: [m.merge(doomed, { metadata: terminating }), boundClaim('data-db-0', '10Gi', ownedBy(doomed))],
      }),
      ['risk data-loss db', 'warning terminating db', 'destroyed data-db-0'],
    ],
    ['a reclaim policy on a released volume', reclaiming('Released'), ['risk data-loss disk', 'destroyed disk']],
    ['a reclaim policy on a bound volume', reclaiming('Bound'), []],
    [
      'a claim whose volume stays in git, and is reclaimed',
      edit([volume('Delete'), onDisk], volume('Delete')),
      ['risk data-loss old', 'warning volume-reclaimed disk', 'destroyed old'],
    ],
    [
      'a claim whose volume stays in git, and is retained',
      edit([volume('Retain'), onDisk], volume('Retain')),
      ['risk data-loss old', 'left-behind old'],
    ],
  ]);

  const object = (apiVersion: string, kind: string, body: object) =>
    m.merge({ apiVersion, kind, metadata: { name: 'apps' } }, body);
  const flux = (spec: object) =>
    object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', {
      spec,
    });
  const argo = (finalizers: string[]) =>
    object('argoproj.io/v1alpha1', 'Application', {
      metadata: { finalizers },
    });
  const inventory = { entries: [{ id: 'shop_cellar__PersistentVolumeClaim' }] };
  const resources = [{ kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'cellar' }];
  const deployed = (annotations = {}) => ({
    others: [cellar({ metadata: { annotations } })],
    statuses: { apps: { inventory, resources } },
  });
  const PRUNED = ['risk data-loss apps', 'destroyed cellar'];
  shows([
    ['a Flux Kustomization that prunes', edit(flux({ prune: true }), [], deployed()), PRUNED],
    ['one that does not', edit(flux({ prune: false }), [], deployed()), []],
    ['one that orphans', edit(flux({ prune: true, deletionPolicy: 'Orphan' }), [], deployed()), []],
    [
      'a claim that Flux keeps',
      edit(flux({ prune: true }), [], deployed({ 'kustomize.toolkit.fluxcd.io/prune': 'disabled' })),
      [],
    ],
    [
      'an Argo CD Application with its finalizer',
      edit(argo(['resources-finalizer.argocd.argoproj.io']), [], deployed()),
      PRUNED,
    ],
    ['one without', edit(argo([]), [], deployed()), []],
  ]);

  const crdWith = (...fields: string[]) => {
    const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
    return m.crd('vault.example', 'Backup', {
      schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
    });
  };
  const full = crdWith('schedule', 'bucket');
  const atVersions = (...names: string[]) =>
    m.merge(full, { spec: { versions: names.map((name) => ({ ...full.spec.versions[0], name })) } });
  const backup = (spec: object, apiVersion = 'vault.example/v1') => ({
    others: [
      m.instanceOf(full, 'nightly', spec, { metadata: { managedFields: [{ manager: 'scheduler', apiVersion }] } }),
    ],
  });
  const STRIPPED = ['risk data-loss backups.vault.example'];
  shows([
    ['a CRD that loses a field in use', edit(full, crdWith('schedule', 'region'), backup({ bucket: 'a' })), STRIPPED],
    [
      'one that loses a field that nobody sets',
      edit(full, crdWith('schedule', 'region'), backup({ schedule: 'a' })),
      [],
    ],
    [
      'one that loses a version in use',
      edit(atVersions('v1', 'v2'), atVersions('v1'), backup({}, 'vault.example/v2')),
      STRIPPED,
    ],
    ['one that loses a version that nobody writes', edit(atVersions('v1', 'v2'), atVersions('v1'), backup({})), []],
  ]);
});

describe('passwords', () => {
  const reading = (name: string, variable = 'POSTGRES_PASSWORD') =>
    db({ env: [{ name: variable, valueFrom: { secretKeyRef: { name, key: 'password' } } }] });
  const login = (password: string, name = 'login') => m.secret(name, { password });
  const inline = (value: string) => db({ env: [{ name: 'POSTGRES_PASSWORD', value }] });
  const stateless = m.deployment('api', { container: { envFrom: [{ secretRef: { name: 'login' } }] } });
  const generated = { generatedKeys: { login: ['password'] } };
  shows([
    [
      'a new password',
      edit([reading('login'), login('one')], [reading('login'), login('two')]),
      ['risk credentials db', 'warning config-unnoticed login'],
    ],
    ['a new one in the manifest', edit(inline('one'), inline('two')), ['risk credentials db']],
    [
      'the same one from another Secret',
      edit([reading('login'), login('one')], [reading('next'), login('one', 'next')]),
      [],
    ],
    [
      'one that is read at every start',
      edit([reading('login', 'API_KEY'), login('one')], [reading('login', 'API_KEY'), login('two')]),
      ['warning config-unnoticed login'],
    ],
    [
      'the only copy of a generated one',
      edit([reading('login', 'KEY'), login('one')], reading('existing', 'KEY'), {
        ...generated,
        others: [{ ...m.secret('existing', {}), data: { password: btoa('two') } }],
      }),
      ['risk credentials login'],
    ],
    [
      'a generated one that goes with its data',
      edit([m.merge(reading('login'), { spec: retention('Delete', 'Retain') }), login('one')], [], generated),
      ['risk data-loss login', 'risk data-loss db', 'destroyed data-db-0'],
    ],
    [
      'a generated one that goes with an application whose data is elsewhere',
      edit([stateless, login('one')], [], generated),
      ['risk credentials login'],
    ],
    [
      'a generated one that has a copy',
      edit([reading('login'), login('one')], [reading('next'), login('one', 'next')], generated),
      [],
    ],
  ]);
});

describe('what is in use', () => {
  const needing = (container: object, spec = {}) => m.deployment('api', { container }, { spec });
  const fromMap = (name: string, optional?: boolean) => ({ envFrom: [{ configMapRef: { name, optional } }] });
  const api = needing(fromMap('dials'));
  const dials = m.configMap('dials');
  const byKey = needing({ env: [{ name: 'K', valueFrom: { secretKeyRef: { name: 'keys', key: 'a' } } }] });
  const asAccount = needing({}, { template: { spec: { serviceAccountName: 'robot' } } });
  const robot = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'robot' } };
  const nightly = m.cronJob('nightly', { container: fromMap('dials') });
  const optional = needing(fromMap('dials', true));
  const hashed = 'dials-5f8b2c9d7g';
  shows([
    ['a ConfigMap', edit([api, dials], api), ['risk in-use dials']],
    ['by a CronJob', edit([nightly, dials], nightly), ['risk in-use dials']],
    [
      "by someone else's pod",
      edit(dials, [], { others: [m.pod('debug', { container: fromMap('dials') })] }),
      ['risk in-use dials'],
    ],
    [
      'a key',
      edit([byKey, m.secret('keys', { a: '1', b: '2' })], [byKey, m.secret('keys', { b: '2' })]),
      ['risk in-use keys', 'warning config-unnoticed keys'],
    ],
    ['a service account', edit([asAccount, robot], asAccount), ['risk in-use robot']],
    ['a claim', edit([server(), books], server()), ['risk data-loss books', 'risk in-use books', 'destroyed books']],
    [
      "a member's claim, through its owner",
      edit([db(), dials], db(), { others: [boundClaim('data-db-0', '10Gi', ownedBy(dials))] }),
      ['risk data-loss dials', 'risk in-use dials', 'destroyed data-db-0'],
    ],
    ['an optional one', edit([optional, dials], optional), []],
    ['one that goes with its user', edit([api, dials], []), []],
    [
      'a hashed ConfigMap, while a pod needs it',
      edit(m.configMap(hashed), [], { others: [m.pod('old', { container: fromMap(hashed) })] }),
      [`note still-needed ${hashed}`],
    ],
  ]);
});

describe('two writers', () => {
  const rolls = (image: string, claim = books) =>
    edit(
      [server({ image: `${image}.1` }, 'RollingUpdate'), claim],
      [server({ image: `${image}.2` }, 'RollingUpdate'), claim],
    );
  const beside = (mount: object) =>
    server({ container: { volumeMounts: [{ name: 'books', mountPath: '/b', ...mount }] } }, 'Recreate', 'second');
  const shared = boundClaim('books', '10Gi', { spec: { accessModes: ['ReadWriteMany'] } });
  const pair = server({ replicas: 2 });
  shows([
    ['in a rollout', rolls('app:1'), ['warning two-writers server']],
    ['in the rollout of a database', rolls('mysql:8.4'), ['risk data-loss server']],
    ['of a database, on a shared volume', rolls('mysql:8.4', shared), ['risk data-loss server']],
    ['of anything else, on a shared volume', rolls('app:1', shared), []],
    ['under Recreate', edit([server({ image: 'mysql:8.4.1' }), books], [server({ image: 'mysql:8.4.2' }), books]), []],
    ['a second replica', edit([server(), books], [pair, books]), ['warning two-writers server']],
    [
      'a second replica of the old template, in a commit that takes the claim away',
      edit([server({ image: 'mysql:8' }), books], [server({ claims: [], replicas: 2 }), books]),
      ['risk data-loss server', 'risk stranded-data server', 'left-behind books'],
    ],
    ['a second replica that was there', edit([pair, books], [pair, books, m.configMap('new')]), []],
    ['a second workload', edit([server(), books], [server(), books, beside({})]), ['warning two-writers second']],
    ['one that only reads', edit([server(), books], [server(), books, beside({ readOnly: true })]), []],
  ]);
});

describe('claims and their template', () => {
  const fixed = boundClaim('data-db-0', '10Gi', { spec: { storageClassName: 'fixed' } });
  shows([
    ['a new class', edit(db(), db({}, {}, { storageClass: 'fixed' })), ['blocker claims-differ db']],
    ['a claim that has another class already', edit(db(), db(), { others: [fixed] }), ['warning claims-differ db']],
    ['a template that follows its claims', edit(db(), db({}, {}, { storageClass: 'fixed' }), { others: [fixed] }), []],
    ['growth', edit(db(), db({}, {}, { size: '11Gi' })), ['grows data-db-0']],
  ]);
});

describe('an allow in the config', () => {
  const allowing = (...allow: string[]) => ({ allow, allowedInConfig: allow });
  shows([
    ['that is spent', edit([], [], allowing('data-loss')), ['warning unused-allow']],
    ['that is needed', edit(books, [], allowing('data-loss')), ['risk data-loss books', 'destroyed books']],
  ]);
});

describe('a claim that a pod has ended on', () => {
  const ended = (claim: string, more = {}) =>
    m.merge(m.pod('done', { claims: [claim] }, { spec: { nodeName: 'node-1' }, status: { phase: 'Succeeded' } }), more);
  const onClaim = (claim: string, more = {}) => ({ others: [ended(claim, more)] });
  const backup = m.job('backup', { claims: ['books'] });
  const ofBackup = {
    metadata: { ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'backup', controller: true }] },
  };
  const scaled = (replicas: number) => db({}, retention('Delete', 'Delete'), { replicas });
  const lost = ['risk data-loss books', 'destroyed books'];
  shows([
    ['pruned', edit(books, [], onClaim('books')), ['blocker claim-mounted books', ...lost]],
    [
      'by a scale-down',
      edit(scaled(2), scaled(1), onClaim('data-db-1')),
      ['blocker claim-mounted db', 'risk data-loss db', 'destroyed data-db-1'],
    ],
    [
      'with its set',
      edit(scaled(1), [], onClaim('data-db-0')),
      ['blocker claim-mounted db', 'risk data-loss db', 'destroyed data-db-0'],
    ],
    ['one that stays', edit(books, books, onClaim('books')), []],
    ['a pod on another claim', edit(books, [], onClaim('papers')), lost],
    ['a pod that never had a node', edit(books, [], onClaim('books', { spec: { nodeName: '' } })), lost],
    ['a Job that goes too', edit([books, backup], [], onClaim('books', ofBackup)), lost],
  ]);
});
