// What the policies find, and what they must let pass.
import { describe, expect, test } from 'vitest';
import { database, retention, upgradeJob } from '../../helpers/databases.js';
import { boundClaim, comesAfter, findingsIn, keyFor, planFrom, type Situation } from '../../helpers/planning.js';
import { claim, configMap, cronJob, deployment, job, pod, secret, service } from '../../lab/manifests.js';

type Case = [string, Situation, string[]];

const single = (version = 16, spec = {}) => database({ replicas: 1, version }, spec);
const PER_REPLICA = { 'gateplan/per-replica': 'true' };
const perReplica = upgradeJob({ claims: ['data'], annotations: PER_REPLICA });

/** An upgrade of one member from 16 to 17, with more in git or in the cluster. */
const upgrade = ({ git = [upgradeJob()], applied = [], ...more }: Partial<Situation> = {}): Situation => ({
  git: [single(17), ...git],
  applied: [single(), ...applied],
  ...more,
});

function finds(cases: Case[]) {
  test.each(cases)('%s', async (_name, situation, findings) => {
    expect(findingsIn(await planFrom(situation))).toEqual(findings);
  });
}

describe('a major version', () => {
  const RISK = ['risk major-upgrade db'];
  finds([
    ['with its Job', upgrade(), []],
    ['with no Job', upgrade({ git: [] }), RISK],
    ['with a Job that mounts nothing', upgrade({ git: [upgradeJob({ claims: [] })] }), RISK],
    ['with a Job that mounts another claim', upgrade({ git: [upgradeJob({ claims: ['dump'] }), claim('dump')] }), RISK],
    [
      'with a Job for one member of two',
      { git: [database({ replicas: 2, version: 17 }), upgradeJob()], applied: [database({ replicas: 2 })] },
      RISK,
    ],
    ['a minor version needs none', { git: [single(16.4)], applied: [single()] }, []],
  ]);
  const passedBy = boundClaim('data-db-1', '10Gi', {
    metadata: { annotations: { 'skipped.gateplan/upgrade': 'v1 skipped' } },
  });
  const later = { applied: [single(17)], others: [passedBy] };
  finds([
    [
      'a later scale-up onto a claim that was passed by',
      { ...later, git: [database({ replicas: 2, version: 17 })] },
      RISK,
    ],
    ['that claim, while no member uses it', { ...later, git: [single(17)] }, []],
  ]);
});

describe('the Jobs of a stop', () => {
  const second = (annotations = {}) =>
    job('second', {
      claims: ['data-db-0'],
      annotations: { 'gateplan/while-stopped': 'StatefulSet/db', ...annotations },
    });
  finds([
    ['two in no order', upgrade({ git: [upgradeJob(), second()] }), ['blocker jobs-unordered upgrade']],
    ['two in order', upgrade({ git: [upgradeJob(), second({ 'gateplan/after': 'Job/upgrade' })] }), []],
    ['completions: 0', upgrade({ git: [upgradeJob({}, { spec: { completions: 0 } })] }), ['blocker no-runs upgrade']],
    [
      'per replica, on a set that has no claim yet',
      { git: [database({ replicas: 0 }), perReplica], applied: [database({ replicas: 0 })] },
      ['blocker no-runs upgrade'],
    ],
  ]);
});

describe('a held workload', () => {
  const stopped = { [keyFor('StatefulSet', 'db')]: ['postgres:16'] };
  const held = (outcome: string | undefined, ...git): Situation => ({
    git,
    applied: [single()],
    holds: { db: ['upgrade'] },
    receipts: outcome ? { upgrade: { outcome, stopped } } : {},
  });
  const HELD = 'warning held db';
  finds([
    ...['failed', 'started'].flatMap((outcome) =>
      [16, 16.5, 17].map(
        (version): Case => [
          `whose ${outcome} Job left git, on ${version}`,
          held(outcome, single(version)),
          ['risk data-loss db', HELD],
        ],
      ),
    ),
    ['whose Job left git before it started', held(undefined, single()), [HELD]],
    ['whose Job left git after it succeeded', held('succeeded', single(17)), [HELD]],
    ['going back after its Job succeeded', held('succeeded', single()), ['risk data-loss db', HELD]],
    ['whose failed Job is fixed', held('failed', single(17), upgradeJob()), [HELD]],
    [
      'whose failed Job is declared done',
      held('failed', single(17), upgradeJob({ annotations: { 'gateplan/done': 'true' } })),
      [HELD, 'note job-declared upgrade'],
    ],
  ]);
});

describe('before a stop', () => {
  const needing = (container) => upgradeJob({ container });
  const password = { env: [{ name: 'P', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }] };
  const MISSING = ['blocker missing-need upgrade'];
  const SHARED = ['blocker claim-shared db'];
  const onTheClaim = { claims: ['data-db-0'] };
  const exporter = deployment('exporter', onTheClaim);
  const paused = deployment('api', {}, { spec: { paused: true } });
  const migrate = job('migrate', { annotations: { 'gateplan/while-stopped': 'Deployment/api' } });
  finds([
    ['a Secret that is nowhere', upgrade({ git: [needing(password)] }), MISSING],
    ['a Secret without the key', upgrade({ git: [needing(password), secret('login')] }), MISSING],
    ['a Secret in git', upgrade({ git: [needing(password), secret('login', { password: 'x' })] }), []],
    [
      'a Secret that may not be read',
      upgrade({ git: [needing(password)], forbidden: ['Secret'] }),
      ['risk unexamined upgrade'],
    ],
    [
      'an optional ConfigMap',
      upgrade({ git: [needing({ envFrom: [{ configMapRef: { name: 'x', optional: true } }] })] }),
      [],
    ],
    [
      "someone else's ConfigMap",
      upgrade({ git: [needing({ envFrom: [{ configMapRef: { name: 'x' } }] })], others: [configMap('x')] }),
      [],
    ],
    ['a claim that is nowhere', upgrade({ git: [upgradeJob({ claims: ['data-db-0', 'dump'] })] }), MISSING],
    ['another workload on its claim', upgrade({ git: [upgradeJob(), exporter], applied: [exporter] }), SHARED],
    ["someone else's pod on its claim", upgrade({ others: [pod('debug', onTheClaim)] }), SHARED],
    ['a finished pod', upgrade({ others: [pod('debug', onTheClaim, { status: { phase: 'Succeeded' } })] }), []],
    ['a CronJob on its claim', upgrade({ others: [cronJob('backup', onTheClaim)] }), SHARED],
    ['a suspended one', upgrade({ others: [cronJob('backup', onTheClaim, { spec: { suspend: true } })] }), []],
    ['CronJobs that may not be read', upgrade({ forbidden: ['CronJob'] }), ['risk unexamined db']],
    ['a paused Deployment', { git: [paused, migrate], applied: [paused] }, ['blocker paused api']],
  ]);

  test('another user that this commit scales to 0 lets go first', async () => {
    const scaledDown = deployment('exporter', { ...onTheClaim, replicas: 0 });
    const plan = await planFrom(upgrade({ git: [upgradeJob(), scaledDown], applied: [exporter] }));
    expect(findingsIn(plan)).toEqual([]);
    expect(comesAfter(plan, 'stop db', 'apply exporter')).toBe(true);
  });
});

describe('storage', () => {
  const deleting = retention('Delete', 'Delete');
  const other = configMap('other');
  finds([
    ['a claim leaves git', { git: [other], applied: [other, boundClaim('data')] }, ['risk data-loss data']],
    [
      'a set leaves git with its claims',
      { git: [other], applied: [other, single(16, deleting)] },
      ['risk data-loss db'],
    ],
    [
      'a scale-down destroys claims',
      { git: [single(16, deleting)], applied: [database({ replicas: 2 }, deleting)] },
      ['risk data-loss db'],
    ],
    ['a template shrinks', { git: [database({ size: '9Gi' })], applied: [database()] }, ['blocker shrink db']],
    ['nothing is left in git', { git: [], applied: [other] }, ['risk empty']],
  ]);
});

describe('a Secret that is only ever created', () => {
  const once = { metadata: { annotations: { 'kapp.k14s.io/update-strategy': 'skip' } } };
  const env = [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'login', key: 'token' } } }];
  const api = (container = {}) => deployment('api', { container }, { spec: { strategy: { type: 'Recreate' } } });
  const beginsToRead = (liveKey: string, keyInGit: string): Situation => ({
    applied: [api(), secret('login', { [liveKey]: 'x' }, once)],
    git: [api({ env }), secret('login', { [keyInGit]: 'x' }, once)],
  });
  finds([
    ['has the keys that the cluster has', beginsToRead('token', 'placeholder'), ['note create-only login']],
    [
      'does not gain one from git',
      beginsToRead('placeholder', 'token'),
      ['blocker missing-need api', 'note create-only login'],
    ],
  ]);
});

test.each([
  ['0', []],
  ['2', ['risk selects-nothing front']],
])('a Service that switches to pods of wave %s keeps its old ones until those are ready', async (wave, findings) => {
  const front = (app: string) => service('front', { spec: { selector: { app } } });
  const plan = await planFrom({
    applied: [front('blue'), deployment('blue')],
    git: [front('green'), deployment('green', { annotations: { 'argocd.argoproj.io/sync-wave': wave } })],
  });
  expect(findingsIn(plan)).toEqual(findings);
  expect(comesAfter(plan, 'delete blue', 'create green')).toBe(true);
});

describe('the advice fits what git has', () => {
  const adviceOf = async (situation: Situation, code: string) => {
    const { message, next } = (await planFrom(situation)).findings.find((finding) => finding.code === code);
    return `${message} ${next}`;
  };
  const stopped = { [keyFor('StatefulSet', 'db')]: ['postgres:16'] };
  const failed = {
    applied: [single(16, { replicas: 0 })],
    holds: { db: ['upgrade'] },
    receipts: { upgrade: { outcome: 'failed', stopped } },
  };

  test.each<[string, Situation, string, string | RegExp]>([
    ['no Job', upgrade({ git: [] }), 'major-upgrade', 'Add a Job'],
    [
      'a Job on another claim',
      upgrade({ git: [upgradeJob({ claims: ['dump'] }), claim('dump')] }),
      'major-upgrade',
      /Job\/upgrade mounts none.* data-db-0/,
    ],
    [
      'a Job that has run before',
      upgrade({ receipts: { upgrade: { outcome: 'succeeded', stopped } } }),
      'major-upgrade',
      'Give the Job a new name',
    ],
    [
      'a Job for one member of two',
      { git: [database({ replicas: 2, version: 17 }), upgradeJob()], applied: [database({ replicas: 2 })] },
      'major-upgrade',
      'gateplan/per-replica',
    ],
    ['half a revert', { ...failed, git: [single(17)] }, 'data-loss', /no revert: .* postgres:17.*before-upgrade$/m],
    ['a whole revert', { ...failed, git: [single(16)] }, 'data-loss', /read it\. Keep/],
  ])('%s', async (_name, situation, code, advice) => {
    expect(await adviceOf(situation, code)).toMatch(advice);
  });
});
