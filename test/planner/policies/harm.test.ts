// What gateplan itself must never do to data, as far as a plan shows it.
import { describe, expect, test } from 'vitest';
import { volumesSharing } from '../../../src/kube/volumes.js';
import { brokenInvariants } from '../../../src/plan/invariants.js';
import { retention, upgradeJob } from '../../helpers/databases.js';
import { CHECK, LEAVE, ONE_BY_ONE, ROTATE } from '../../helpers/members.js';
import { COPY, movedFrom, store } from '../../helpers/moves.js';
import { boundClaim, comesAfter, findingsIn, planFrom, stepsIn } from '../../helpers/planning.js';
import { claim, configMap, deployment, job, merge, secret } from '../../lab/manifests.js';

const volume = (name: string, spec = {}) => ({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec });
const member = (ordinal: number, size = '10Gi', metadata = {}) => [
  boundClaim(`data-db-${ordinal}`, size, { metadata, spec: { volumeName: `disk-${ordinal}` } }),
  volume(`disk-${ordinal}`, { persistentVolumeReclaimPolicy: 'Delete', csi: { volumeHandle: ordinal } }),
];
const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z' };

const onNode = (name: string) => ({ nodeAffinity: { required: { nodeSelectorTerms: [name] } } });
const nfsDriver = (volumeHandle: string, subDir: string) => ({
  csi: { driver: 'nfs.csi.k8s.io', volumeHandle, volumeAttributes: { server: 'nas', share: '/k8s', subDir } },
});

test.each([
  ['one folder', { hostPath: { path: '/a/b' } }, { local: { path: '/a/b/' } }, true],
  ['a folder inside it', { hostPath: { path: '/a' } }, { hostPath: { path: '/a/b' } }, true],
  ['the folder around it', { nfs: { server: 'nas', path: '/a/b' } }, { nfs: { server: 'nas', path: '/a' } }, false],
  ['a longer name', { hostPath: { path: '/db-1' } }, { hostPath: { path: '/db-10' } }, false],
  [
    'one path on two nodes',
    { local: { path: '/a' }, ...onNode('x') },
    { local: { path: '/a' }, ...onNode('y') },
    false,
  ],
  ['one path on two servers', { nfs: { server: 'x', path: '/a' } }, { nfs: { server: 'y', path: '/a' } }, false],
  ['one subDir under two handles', nfsDriver('1', 'shop/db'), nfsDriver('2', 'shop/db'), true],
  ['two subDirs', nfsDriver('1', 'shop/db'), nfsDriver('2', 'shop/pg'), false],
  ['one handle', { csi: { driver: 'ebs', volumeHandle: '1' } }, { csi: { driver: 'ebs', volumeHandle: '1' } }, true],
  ['two handles', { csi: { driver: 'ebs', volumeHandle: '1' } }, { csi: { driver: 'ebs', volumeHandle: '2' } }, false],
  ['two disks of an older driver', { rbd: { image: '1' } }, { rbd: { image: '2' } }, false],
])('a volume and another with %s', (_name, own, other, shares) => {
  const all = [volume('own', own), volume('other', other)];
  expect(volumesSharing(all[0], all)).toEqual(shares ? [all[1]] : []);
});

describe('a PVC that is being deleted', () => {
  const retaining = (options = {}, spec = {}) =>
    store('db', options, { spec: { ...retention('Retain', 'Retain'), ...spec } });
  const restarting = {
    annotations: { 'gateplan/restart-on-change': 'true' },
    container: { envFrom: [{ configMapRef: { name: 'conf' } }] },
  };
  const partition = { updateStrategy: { rollingUpdate: { partition: 1 } } };
  const rebuild = { annotations: { 'gateplan/move-data': 'rebuild' } };
  test.each([
    ['a new image', 0, [retaining()], [retaining({ image: 'postgres:16.1' })], 'risk data-loss'],
    [
      'a changed ConfigMap',
      0,
      [retaining(restarting), configMap('conf')],
      [retaining(restarting), configMap('conf', { a: 'b' })],
      'risk data-loss',
    ],
    ['a stop', 0, [retaining()], [retaining(), upgradeJob()], 'risk data-loss'],
    ['a scale-down of its member', 1, [retaining()], [retaining({ replicas: 1 })], 'risk data-loss'],
    ['a delete of its workload', 0, [retaining(), configMap('conf')], [configMap('conf')], 'risk data-loss'],
    ['a scale-down of another member', 0, [retaining()], [retaining({ replicas: 1 })], 'warning terminating'],
    ['a rollout above it', 0, [retaining()], [retaining({ image: 'postgres:16.1' }, partition)], 'warning terminating'],
    [
      'a rebuild that was left in git',
      0,
      [retaining(rebuild), CHECK],
      [retaining(rebuild), CHECK],
      'warning terminating',
    ],
  ])('and %s', async (_name, ordinal, applied, git, finding) => {
    const plan = await planFrom({ git, applied, others: member(ordinal, '10Gi', DELETED) });
    expect(findingsIn(plan).filter((one) => /data-loss|terminating/.test(one))).toEqual([`${finding} db`]);
    const fate = plan.data.find(({ object }) => object.name === `data-db-${ordinal}`)?.fate;
    expect(fate).toBe(finding.startsWith('risk') ? 'destroyed' : undefined);
  });

  test('strands its data, if its volume is retained', async () => {
    const others = [member(0, '10Gi', DELETED)[0], volume('disk-0', { persistentVolumeReclaimPolicy: 'Retain' })];
    const plan = await planFrom({ git: [retaining({ image: 'postgres:16.1' })], applied: [retaining()], others });
    expect(findingsIn(plan)).toEqual(['risk stranded-data db']);
  });
});

describe.each(['copy', 'rebuild'])('move-data: %s, on PVCs that were grown by hand', (mode) => {
  const asking = (size: string, more = {}) => [
    store('db', { size, annotations: { 'gateplan/move-data': mode }, ...more }),
    CHECK,
  ];
  const expandable = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'immediate' },
    allowVolumeExpansion: true,
  };
  const grown = [...member(0, '50Gi'), ...member(1, '50Gi'), expandable];
  const moves = async (git, applied, isRecorded: boolean) => {
    const spent = isRecorded ? (await planFrom({ git: applied })).bookkeeping.spent : undefined;
    return (await planFrom({ git, applied, spent, others: grown })).data.some(({ fate }) => fate === 'moves');
  };

  test.each([
    ['starts nothing if it was left in git', asking('10Gi'), asking('10Gi'), false],
    ['does not take a larger size for a smaller one', asking('20Gi'), asking('10Gi'), false],
    ['moves them when it is added', asking('10Gi'), [store(), CHECK], true],
    ['moves them for a smaller size in git', asking('5Gi'), asking('10Gi'), true],
  ])('%s', async (_name, git, applied, expected) => {
    expect([await moves(git, applied, true), await moves(git, applied, false)]).toEqual([expected, expected]);
  });
});

test('a moved-from that is spent takes nothing from a later workload of the old name', async () => {
  const git = [store('pg', { replicas: 1, annotations: movedFrom('StatefulSet/db') })];
  const situation = { git, applied: git, others: member(1) };
  const { spent } = (await planFrom({ git })).bookkeeping;
  expect(stepsIn(await planFrom({ ...situation, spent }))).toEqual([]);
  expect(stepsIn(await planFrom(situation)), 'the control').toContain('unclaim data-db-1');
});

test('an apply spends consent to a risk to data, and no other', async () => {
  const allowedInConfig = ['data-loss', 'rerun:Job/a', 'replace', 'takeover:Service/db'];
  const { spent } = (await planFrom({ git: [configMap('a')], allowedInConfig })).bookkeeping;
  expect(Object.keys(spent)).toEqual(['allow data-loss', 'allow rerun:Job/a']);
});

describe.each(['completions', 'parallelism'])('a Job with %s: 0 is blocked', (field) => {
  const idle = (one) => merge(one, { spec: { [field]: 0 } });
  const password = (value: string) => secret('db', { password: value });
  test.each([
    ['with a gate of its own', [idle(job('a', { annotations: { 'gateplan/ready-when': 'true' } }))]],
    ['as a hook', [idle(job('a', { annotations: { 'helm.sh/hook': 'pre-upgrade' } })), store('db', { replicas: 3 })]],
    ['while stopped', [store(), idle(upgradeJob())]],
    ['as a check', [store('db', { image: 'postgres:16.1' }), idle(CHECK)]],
    ['before a scale-down', [store('db', { replicas: 1 }), idle(LEAVE)]],
    ['for a password', [store(), password('second'), idle(ROTATE)]],
  ])('%s', async (_name, git) => {
    const plan = await planFrom({ git, applied: [store(), password('first')] });
    expect(findingsIn(plan)).toContainEqual(expect.stringMatching(/^blocker no-runs/));
  });
});

test('a StatefulSet waits for the PVC that git has for a member, and that order does not give way', async () => {
  const restored = (after: string) =>
    claim('data-db-0', {}, { metadata: { annotations: { 'gateplan/after': after } } });
  const plan = await planFrom({ git: [store(), job('restore'), restored('Job/restore')] });
  expect(comesAfter(plan, 'create db', 'create data-db-0')).toBe(true);
  expect(findingsIn(await planFrom({ git: [store(), restored('StatefulSet/db')] }))).toContainEqual(
    expect.stringMatching(/^blocker cycle/),
  );
});

test('a create-only set does not get git’s manifest by a roll for its configuration', async () => {
  const annotations = {
    ...ONE_BY_ONE,
    'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent',
    'gateplan/restart-on-change': 'true',
  };
  const objects = (image: string) => [
    store('db', { image, annotations, container: { envFrom: [{ configMapRef: { name: 'conf' } }] } }),
    configMap('conf', { image }),
  ];
  const plan = await planFrom({ git: objects('app:2'), applied: objects('app:1') });
  expect([stepsIn(plan), findingsIn(plan)]).toEqual([
    ['apply conf'],
    ['warning config-unnoticed db', 'note create-only db'],
  ]);
});

describe('the invariants reject', () => {
  const complaints = (plan) =>
    brokenInvariants(plan)
      .map(({ message }) => message)
      .join();
  const update = () =>
    planFrom({ git: [deployment('web', { image: 'app:2', replicas: 2 })], applied: [deployment('web')] });

  test('a write with no change', async () => {
    expect(complaints({ ...(await update()), changes: [] })).toContain('does not show as changed');
  });

  test('a field that the change leaves out', async () => {
    const plan = await update();
    plan.changes[0].fields = plan.changes[0].fields.filter(({ path }) => path.at(-1) !== 'image');
    expect(complaints(plan)).toContain('writes spec.template.spec.containers[main].image');
  });

  test('a scale-down that destroys what is left behind', async () => {
    const plan = await planFrom({
      git: [store('db', { replicas: 1 }), LEAVE, upgradeJob()],
      applied: [store(), LEAVE],
    });
    plan.steps.find(({ id }) => id.startsWith('retain-leaving')).action = undefined;
    expect(complaints(plan)).toContain('destroys data-db-1');
  });
});

test('no two moves of a PVC share a temporary name', async () => {
  const stagedBeside = async (uid: string, ...more: object[]) => {
    const git = [store('db', { replicas: 1, size: '1Gi', annotations: COPY })];
    const plan = await planFrom({
      git,
      applied: [store('db', { replicas: 1 })],
      others: [...member(0, '10Gi', { uid }), ...more],
    });
    return plan.steps.find(({ id }) => id.startsWith('stage')).object.name;
  };
  const name = await stagedBeside('first');
  const others = [await stagedBeside('second'), await stagedBeside('first', volume('left', { claimRef: { name } }))];
  expect(await stagedBeside('first')).toBe(name);
  expect(others).not.toContain(name);
});

test.each([
  ['a hook', { 'helm.sh/hook': 'pre-install' }, {}, ['blocker no-runs backup']],
  ['named by gateplan/after', {}, { 'gateplan/after': 'Job/backup' }, ['blocker no-runs backup']],
  ['not waited for', { 'gateplan/wait': 'false' }, { 'gateplan/after': 'Job/backup' }, []],
  ['needed by nothing', {}, {}, []],
])('a Job that git keeps suspended, and that is %s', async (_name, own, annotations, findings) => {
  const git = [job('backup', { annotations: own }, { spec: { suspend: true } }), deployment('web', { annotations })];
  expect(findingsIn(await planFrom({ git }))).toEqual(findings);
});

test('a rebuild with a scale-down leaves the other PVC behind, and calls it no fault', async () => {
  const asked = { storageClass: 'standard', annotations: { 'gateplan/move-data': 'rebuild' } };
  const others = [0, 1, 2].flatMap((ordinal) => member(ordinal));
  const retaining = { spec: retention('Retain', 'Retain') };
  const plan = await planFrom({
    git: [store('db', asked, retaining), CHECK],
    applied: [store('db', { replicas: 3 }, retaining), CHECK],
    others,
  });
  expect(findingsIn(plan).join()).not.toContain('claims-differ');
  expect(plan.data.map(({ fate }) => fate)).toEqual(['left-behind', 'moves', 'moves']);
});
