import { expect, test } from 'vitest';
import { brokenInvariants } from '../../../src/plan/invariants.js';
import { readAnnotations } from '../../../src/planner/desired/annotations.js';
import { COPY, movedFrom, store } from '../../helpers/moves.js';
import { boundClaim, comesAfter, findingsIn, planFrom, stepsIn } from '../../helpers/planning.js';
import { claim, configMap, deployment, statefulSet } from '../../lab/manifests.js';

const one = (name = 'db', options = {}, overrides = {}) => store(name, { replicas: 1, ...options }, overrides);
const others = [
  boundClaim('data-db-0', '10Gi', { spec: { volumeName: 'disk' } }),
  { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' } },
];
const planOf = (...git) => planFrom({ git, applied: [one()], others });
const copied = one('db', { size: '1Gi', annotations: COPY });

test('all that can fail comes before the stop, or is undone', async () => {
  const plan = await planOf(copied);
  expect(comesAfter(plan, 'stop db', 'check gateplan-new-data-db-0')).toBe(true);
  expect(comesAfter(plan, 'unclaim data-db-0', 'copy gateplan-new-data-db-0')).toBe(true);
  expect(comesAfter(plan, 'start db', 'claim data-db-0')).toBe(true);
  const firstDelete = stepsIn(plan).indexOf('unclaim data-db-0');
  expect(plan.fallbacks[0].on.toSorted()).toEqual(
    plan.steps
      .slice(stepsIn(plan).indexOf('pull gateplan-pull-statefulset-db') + 1, firstDelete)
      .map(({ id }) => id)
      .toSorted(),
  );
});

test('an annotation whose work is done plans nothing', async () => {
  const annotated = one('db', {
    annotations: { ...COPY, ...movedFrom('StatefulSet/older'), 'gateplan/claims-from': 'data=older' },
  });
  expect(stepsIn(await planFrom({ git: [annotated], applied: [annotated], others }))).toEqual([]);
});

test('a moved-from whose work is done leaves a later claims-from alone', async () => {
  const renamed = (more) =>
    statefulSet('db', {
      image: 'postgres:16',
      storage: { pgdata: { size: '10Gi', storageClass: 'immediate' } },
      container: { volumeMounts: [{ ...one().spec.template.spec.containers[0].volumeMounts[0], name: 'pgdata' }] },
      annotations: { 'gateplan/claims-from': 'pgdata=data', ...more },
    });
  const [plain, withOld] = await Promise.all([planOf(renamed({})), planOf(renamed(movedFrom('StatefulSet/older')))]);
  expect(stepsIn(plain)).toContain('claim pgdata-db-0');
  expect([stepsIn(withOld), findingsIn(withOld)]).toEqual([stepsIn(plain), findingsIn(plain)]);
});

test.each([
  ['the folder of that time', '/16', '16', []],
  ['the folder of today', '/16', '17', ['risk stranded-data db']],
  ['a folder that has not changed', '/17', '17', []],
  ['another folder than it ever had', '/17', '16', ['risk stranded-data db']],
  ['another folder, if the snapshot does not say', undefined, '16', ['risk stranded-data db']],
])('a restore that looks in %s', async (_name, recorded, folder, findings) => {
  const lookingIn = (name: string, annotations?: object) =>
    one('db', {
      annotations,
      container: {
        env: [{ name: 'PGDATA', value: `/data/${name}` }],
        volumeMounts: [{ name: 'data', mountPath: '/data' }],
      },
    });
  const snapshot = {
    apiVersion: 'snapshot.storage.k8s.io/v1',
    kind: 'VolumeSnapshot',
    metadata: { name: 'data-db-0-old', annotations: recorded && { 'snapshots.gateplan/folders': recorded } },
    status: { readyToUse: true },
  };
  const git = [lookingIn(folder, { 'gateplan/restore-from': 'old' })];
  const plan = await planFrom({ git, applied: [lookingIn('17')], others: [...others, snapshot] });
  expect(findingsIn(plan).sort()).toEqual(['risk data-loss db', ...findings]);
});

test.each([
  [
    'another mount path',
    { container: { volumeMounts: [{ name: 'data', mountPath: '/srv' }] } },
    'risk stranded-data pg',
  ],
  ['another major version', { image: 'postgres:17' }, 'risk major-upgrade pg'],
])('a rename with %s is judged like any other change', async (_name, options, finding) => {
  expect(findingsIn(await planOf(one('pg', { ...options, annotations: movedFrom('StatefulSet/db') })))).toEqual([
    finding,
  ]);
});

test('a workload that mounts the old name blocks a rename', async () => {
  const plan = await planOf(
    one('pg', { annotations: movedFrom('StatefulSet/db') }),
    deployment('viewer', { claims: ['data-db-0'] }),
  );
  expect(findingsIn(plan)).toContain('blocker missing-need viewer');
});

test.each<[string, (step: (verb: string) => any, plan: any) => unknown, string]>([
  [
    'a volume that is not retained',
    (step) => Object.assign(step('retain disk').action.patch.spec, { persistentVolumeReclaimPolicy: 'Delete' }),
    'not held, at Retain',
  ],
  [
    'a cleared claimRef',
    (step) => Object.assign(step('reserve').action.patch.spec, { claimRef: null }),
    'for any PVC to take',
  ],
  [
    'a new PVC that names no volume',
    (step) => Object.assign(step('claim').action.manifest.spec, { volumeName: '' }),
    'no later step binds',
  ],
  [
    'a copy that nothing waits for',
    (step) => Object.assign(step('copy'), { gate: undefined }),
    'which no Job has filled',
  ],
  [
    'a delete with no hold',
    (step) => Object.assign(step('unclaim data'), { before: [] }),
    'without a data-loss finding',
  ],
  [
    'a fallback past the swap',
    (step, plan) => plan.fallbacks[0].on.push(step('unclaim data').id),
    'would start a server all the same',
  ],
  [
    'a fallback that does more',
    (step, plan) => plan.fallbacks[0].steps.push(step('unclaim data')),
    'does more than put back',
  ],
])('the invariants reject %s', async (_name, damage, complaint) => {
  const plan = structuredClone(await planOf(copied));
  damage((start) => plan.steps[stepsIn(plan).findIndex((name) => name.startsWith(start))], plan);
  expect(brokenInvariants(plan).map(({ message }) => message)).toContainEqual(expect.stringContaining(complaint));
});

test.each([
  [one(), 'gateplan/moved-from', 'db', 'does not name one'],
  [one(), 'gateplan/moved-from', 'Service/db', 'does not name one'],
  [one(), 'gateplan/claims-from', 'old=data', 'not a list of renamed'],
  [one(), 'gateplan/claims-from', 'data', 'not a list of renamed'],
  [one(), 'gateplan/move-data', 'true', 'means nothing here'],
  [one(), 'gateplan/restore-from', '', 'not the end of a snapshot'],
  [claim('books'), 'gateplan/restore-from', 'before-x', 'belongs on a StatefulSet or Deployment'],
  [configMap('notes'), 'gateplan/move-data', 'copy', 'belongs on a StatefulSet or PersistentVolumeClaim'],
])('%#: an annotation that cannot be followed is an error', (object, name, value, complaint) => {
  const complaints: string[] = [];
  readAnnotations({ ...object, metadata: { name: 'db', annotations: { [name]: value } } }, (message) =>
    complaints.push(message),
  );
  expect(complaints).toEqual([expect.stringContaining(complaint)]);
});

test.each([
  ['claim template', (set) => set.spec.volumeClaimTemplates[0]],
  ['pod template', (set) => set.spec.template],
])('a move that is asked for on the %s is an error', (_name, templateOf) => {
  const set = one();
  templateOf(set).metadata.annotations = COPY;
  const complaints: string[] = [];
  readAnnotations(set, (message) => complaints.push(message));
  expect(complaints).toEqual(['gateplan/move-data has no effect where it is.']);
});

test('a rename leaves alone the claims of a set whose name ends alike', async () => {
  const git = [one('pg', { annotations: movedFrom('StatefulSet/db') }), one('auth-db')];
  const plan = await planFrom({ applied: [one(), one('auth-db')], git, others });
  expect(findingsIn(plan)).toEqual([]);
  expect(stepsIn(plan).filter((step) => step.startsWith('unclaim'))).toEqual(['unclaim data-db-0']);
});
