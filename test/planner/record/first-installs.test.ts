import { expect, test } from 'vitest';
import { passwordMarkOf } from '../../../src/plan/password-marks.js';
import { database, upgradeJob } from '../../helpers/databases.js';
import { boundClaim, findingsIn, planFrom, type Situation, stepsIn } from '../../helpers/planning.js';
import { job, merge } from '../../lab/manifests.js';

const db = database({ replicas: 1, image: 'store:1' });
const withTemplate = (spec: object) =>
  merge(db, { spec: { volumeClaimTemplates: [merge(db.spec.volumeClaimTemplates[0], { spec })] } });
const restored = withTemplate({ dataSource: { kind: 'VolumeSnapshot', name: 'nightly' } });
const volume = (claimRef: object) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: 'disk' },
  spec: { claimRef: { namespace: 'shop', name: 'data-db-0', ...claimRef } },
});
const recorded = boundClaim('data-db-0', '10Gi', { metadata: { annotations: { 'jobs.gateplan/ran': 'v1' } } });
const hook = (name: string, when: string) =>
  job(name, { claims: ['data-db-0'], annotations: { 'helm.sh/hook': when } });

test.each<[string, Situation, string]>([
  ['new volumes', { git: [db] }, 'note job-skipped'],
  ['a reserved volume', { git: [db], others: [volume({})] }, 'risk major-upgrade'],
  ['a volume by its name', { git: [withTemplate({ volumeName: 'disk' })] }, 'risk major-upgrade'],
  ['a copy of a snapshot', { git: [restored] }, 'risk major-upgrade'],
  [
    'new volumes, beside the released one of an earlier PVC',
    { git: [db], others: [volume({ uid: 'gone' })] },
    'note job-skipped',
  ],
])('an upgrade Job, on a first install on %s', async (_name, { git, others }, finding) => {
  expect(findingsIn(await planFrom({ git: [...git, upgradeJob()], others }))).toEqual([`${finding} upgrade`]);
});

test.each<[string, Situation, string[], string[]]>([
  ['new volumes', { git: [db] }, ['run seed'], []],
  ['a PVC with a record', { git: [db], others: [recorded] }, ['run migrate'], ['warning job-skipped seed']],
  ['a copy of a snapshot', { git: [restored] }, ['run migrate'], ['warning job-skipped seed']],
  ['a PVC with none', { git: [db], others: [boundClaim('data-db-0')] }, ['run seed'], ['risk rerun seed']],
  ['a reserved volume', { git: [db], others: [volume({})] }, ['run seed'], ['risk rerun seed']],
])('hooks, on a first install on %s', async (_name, { git, others }, runs, findings) => {
  const plan = await planFrom({ git: [...git, hook('seed', 'post-install'), hook('migrate', 'pre-upgrade')], others });
  expect([stepsIn(plan).filter((one) => one.startsWith('run')), findingsIn(plan)]).toEqual([runs, findings]);
});

test.each([
  [16, 'first', []],
  [17, 'first', ['risk major-upgrade db']],
  [16, 'second', ['risk credentials db']],
])(
  'PostgreSQL %s with the %s password is held against the record of the snapshot that it starts on',
  async (version, value, risks) => {
    const annotations = {
      'versions.gateplan/last-ran': 'v1 PostgreSQL 16',
      'passwords.gateplan/POSTGRES_PASSWORD': await passwordMarkOf('first', 'salt'),
    };
    const snapshot = {
      apiVersion: 'snapshot.storage.k8s.io/v1',
      kind: 'VolumeSnapshot',
      metadata: { name: 'nightly', annotations },
    };
    const { template } = database({ version, container: { env: [{ name: 'POSTGRES_PASSWORD', value }] } }).spec;
    const plan = await planFrom({ git: [merge(restored, { spec: { template } })], others: [snapshot] });
    expect(findingsIn(plan).filter((one) => one.startsWith('risk'))).toEqual(risks);
  },
);
