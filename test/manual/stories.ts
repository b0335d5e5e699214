// The paths that a reader can take through each how-to guide, and what must be true at the end.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { storyOf } from '../helpers/beside-flux.js';
import { capacitiesOf, uidsOf } from '../helpers/databases.js';
import { ask, DEPLOYED, fluxSource, kustomization, outcomeOf, startFluxOn, untilIdle } from '../helpers/flux.js';
import { startStandIn } from '../helpers/members.js';
import { volumesOf } from '../helpers/moves.js';
import { applyUntil, exited } from '../helpers/recovery.js';
import { condaPrefix } from '../lab/conda.js';
import { eventually } from '../lab/eventually.js';
import { CLUSTER, startCloudNativePg } from '../lab/operators/cloudnative-pg.js';
import { GIT_REPOSITORY, KUSTOMIZATION, startFlux } from '../lab/operators/flux.js';
import type { Scenario } from '../lab/scenario.js';
import { DOCS } from './guides.js';
import type { Reader } from './how-to.js';

/** `seen` carries what one part of a story has noted to the next. */
type Act = (context: { s: Scenario; reader: Reader; seen: any }) => unknown;
/** A heading of the story's own guide, `PAGE#Heading` of another, or something that happens in between. */
type Part = string | Act;

const FILES = 'README#The example';
const EXAMPLE = [FILES, 'README#Install the example'];
const UPGRADE = 'upgrade-postgresql#The edit';
const USUAL = ['The edit', 'The plan', 'Apply'];

const commit: Act = ({ s }) => s.commit();
const note: Act = async ({ s, seen }) =>
  Object.assign(seen, { pods: await uidsOf(s, 'Pod'), volumes: await volumesOf(s), recorder: await s.recordPods() });
const samePods: Act = async ({ s, seen }) => expect(await uidsOf(s, 'Pod')).toEqual(seen.pods);
const sameVolumes: Act = async ({ s, seen }) => expect(await volumesOf(s)).toEqual(seen.volumes);
const sameVolumeAs =
  (claim: string): Act =>
  async ({ s, seen }) =>
    expect(await volumesOf(s)).toEqual({ [claim]: Object.values(seen.volumes)[0] });
const sized =
  (size: string): Act =>
  async ({ s }) =>
    expect(Object.values(await capacitiesOf(s))).toEqual([size]);
const runs =
  (image: string, pod = 'db-0'): Act =>
  async ({ s }) =>
    expect((await s.get('Pod', pod)).spec.containers[0].image).toBe(image);
const onFast =
  (claim: string): Act =>
  async ({ s }) =>
    expect((await s.get('PersistentVolumeClaim', claim)).spec.storageClassName).toBe('fast');
const blockedWith =
  (advice: RegExp): Act =>
  async ({ s }) =>
    expect(exited(3, await s.plan())).toMatch(advice);
const withChart: Act = ({ s }) =>
  cpSync(join(DOCS, 'recipes/postgres-chart'), join(s.dir, 'charts/postgres'), { recursive: true });
const tellClaim =
  (knobs: object): Act =>
  ({ s }) =>
    s.api.patch('PersistentVolumeClaim', 'data-db-0', { metadata: { annotations: knobs } });

const [SUCCEEDS, FAILS] = ['  template:\n', '  template:\n    metadata: {annotations: {lab/exit-code: "1"}}\n'];
const FAILED_UPGRADE: Part[] = [
  ...EXAMPLE,
  'The edit',
  ({ reader }) => reader.edit('deploy/upgrade.yaml', SUCCEEDS, FAILS),
  commit,
  'If the Job fails',
];

/** Deletes the upgrade Job's pod as soon as it exists, which fails the Job. */
const loseTheJobsPod: Act = async ({ s, reader }) => {
  reader.edit('deploy/upgrade.yaml', SUCCEEDS, '  template:\n    metadata: {annotations: {lab/run-ms: "2000"}}\n');
  await s.commit();
  let isLost = false;
  const watch = await s.api.watch('Pod', s.namespace, (_, { metadata: { name, labels } }) => {
    if (isLost || labels['job-name'] !== 'upgrade-17') return;
    isLost = true;
    void s.api.patch('Pod', name, { metadata: { annotations: { 'lab/exit-code': '1' } } });
  });
  s.defer(watch.stop);
};

const MEMBERS: Part[] = [
  FILES,
  async ({ s, seen }) => Object.assign(seen, { db: await startStandIn(s) }),
  'Describe the members',
  ({ s }) => eventually(async () => (await s.get('Pod', 'db-2')).metadata.labels.role),
];

const POSTGRES_CLUSTER: Part[] = [
  FILES,
  async ({ s, seen }) => Object.assign(seen, { operator: await startCloudNativePg(s) }),
  'The Cluster',
  'The edit',
];
const clusterRuns =
  (major: number): Act =>
  async ({ s }) =>
    expect((await s.get(CLUSTER, 'db')).status.pgDataImageInfo.majorVersion).toBe(major);

const FLUX_SYNC = 'clusters/prod/flux-system/gotk-sync.yaml';
const BESIDE_FLUX: Part[] = [
  FILES,
  ({ s }) =>
    startFluxOn(s, startFlux, (url) => {
      const own = [fluxSource(s, url, 'main'), kustomization(s, 'root', './clusters/prod')];
      const files = {
        'gateplan.yaml': null,
        [FLUX_SYNC]: own,
        'clusters/prod/db.yaml': kustomization(s, 'db', './deploy'),
      };
      return { own, files, replicas: 1 };
    }),
  'Set up',
];
/** The stand-in has no interval. This has it fetch once, when gateplan has nothing more to do than wait for it. */
async function fetchOnceDeployed(s: Scenario): Promise<void> {
  const deployed = () => s.git(['show', `${DEPLOYED}:${FLUX_SYNC}`]).catch(() => '');
  await eventually(async () => (await deployed()).includes(`branch: ${DEPLOYED}`), { intervalMs: 300 });
  await ask(s, GIT_REPOSITORY, 'shop');
}
const fluxIsReady: Act = async ({ s }) => {
  await untilIdle(s);
  expect(outcomeOf(await s.get(KUSTOMIZATION, 'db'))).toBe('ready');
};
const upgradedInOrder: Act = async ({ seen }) =>
  expect(await storyOf(seen.recorder, 'upgrade-17-')).toEqual(['postgres:16.10', 'gone', 'Job', 'postgres:17.6']);

const withConftest: Act = async ({ s }) => {
  s.env.PATH += delimiter + join(await condaPrefix('conftest', ['conftest']), 'bin');
};

export const STORIES: Record<string, Record<string, Part[]>> = {
  'grow-a-volume': {
    succeeds: [...EXAMPLE, note, ...USUAL, sized('20Gi'), samePods],
    'asks for too much': [
      ...EXAMPLE,
      tellClaim({ 'lab/resize-limit': '16Gi' }),
      'The edit',
      commit,
      'The driver cannot meet the size',
      sized('15Gi'),
    ],
    'has a driver that resizes offline': [
      FILES,
      ({ reader }) => reader.edit('deploy/db.yaml', 'accessModes:', 'storageClassName: offline\n        accessModes:'),
      EXAMPLE[1],
      'The edit',
      commit,
      ({ s }) => applyUntil(s, ['apply', '--yes'], /FileSystemResizePending/),
      'The PVC stays at `FileSystemResizePending`',
      sized('20Gi'),
    ],
  },
  'change-a-storage-class': {
    succeeds: [
      ...EXAMPLE,
      note,
      ...USUAL,
      onFast('data-db-0'),
      'Discard the old volume',
      ({ s, seen }) => eventually(async () => !(await s.get('PersistentVolume', seen.volumes['data-db-0']))),
    ],
    fails: [
      ...EXAMPLE,
      note,
      'The edit',
      ({ reader }) => reader.edit('gateplan.yaml', 'sources:', 'copyImage: fails-copy\n    sources:'),
      commit,
      'If it fails',
      sameVolumes,
      runs('postgres:16.10'),
    ],
  },
  'rename-a-statefulset': {
    succeeds: [
      ...EXAMPLE,
      note,
      ...USUAL,
      sameVolumeAs('data-postgres-0'),
      'Rename a volumeClaimTemplate',
      sameVolumeAs('pgdata-postgres-0'),
    ],
    'is reverted halfway': [
      ...EXAMPLE,
      note,
      'The edit',
      ({ reader }) => reader.edit('deploy/db.yaml', 'postgres:16.10', 'postgres:16.10-crash'),
      commit,
      ({ s }) => applyUntil(s, ['apply', '--yes'], /postgres-0: CrashLoopBackOff/),
      'If it fails',
      sameVolumes,
      runs('postgres:16.10'),
    ],
  },
  'upgrade-postgresql': {
    succeeds: [...EXAMPLE, note, ...USUAL, upgradedInOrder],
    'fixes the Job': [
      ...FAILED_UPGRADE,
      ({ reader }) => reader.edit('deploy/upgrade.yaml', FAILS, SUCCEEDS),
      'Fix the Job',
      runs('postgres:17.6'),
    ],
    'runs the Job again': [
      ...EXAMPLE,
      'The edit',
      loseTheJobsPod,
      'If the Job fails',
      'Run the same Job again',
      runs('postgres:17.6'),
    ],
    'finishes by hand': [...FAILED_UPGRADE, 'Finish the work by hand', runs('postgres:17.6')],
    'goes back': [...FAILED_UPGRADE, 'Go back to the old version', runs('postgres:16.10')],
  },
  'restore-a-snapshot': {
    'by command': [
      ...EXAMPLE,
      note,
      'Take one',
      'Go back with one command',
      'Discard what you no longer need',
      runs('postgres:16.10'),
      async ({ s, seen }) => expect((await volumesOf(s))['data-db-0']).not.toBe(seen.volumes['data-db-0']),
    ],
    succeeds: [
      ...EXAMPLE,
      note,
      UPGRADE,
      'Take one before every change',
      'Go back with a commit',
      runs('postgres:16.10'),
      async ({ s, seen }) => expect((await volumesOf(s))['data-db-0']).not.toBe(seen.volumes['data-db-0']),
    ],
  },
  'change-an-immutable-field': {
    succeeds: [
      ...EXAMPLE,
      note,
      ...USUAL,
      async ({ s, seen }) =>
        expect(await volumesOf(s)).toEqual({ ...seen.volumes, 'backups-db-0': expect.any(String) }),
    ],
  },
  'change-a-password': {
    succeeds: [
      ...EXAMPLE,
      ...USUAL,
      async ({ s }) =>
        expect((await s.api.list('Secret')).map(({ data }) => atob(data.password))).toEqual(['another-example']),
    ],
  },
  'run-schema-migrations': {
    succeeds: [
      ...[...EXAMPLE, note, 'The edit', 'The next migration', 'Go back'],
      async ({ seen }) => {
        const added = (await seen.recorder.history()).filter(({ type }) => type === 'added');
        const jobs = added.flatMap(({ pod }) => pod.metadata.labels['batch.kubernetes.io/job-name'] ?? []);
        expect(jobs).toEqual(['migrate-1', 'migrate-2']);
      },
    ],
  },
  'roll-a-replicated-database': {
    succeeds: [
      ...MEMBERS,
      ...USUAL,
      ({ seen }) => expect(seen.db.events.slice(-3)).toEqual(['switch db-2', 'db-2 goes', 'check db-2']),
    ],
    fails: [
      ...MEMBERS,
      'The edit',
      commit,
      // Only the new version fails its check.
      ({ s, seen }) => {
        seen.db.fails = () => readFileSync(join(s.dir, 'deploy/db.yaml'), 'utf8').includes('4.1.6');
      },
      'If it fails',
      ({ seen }) => expect(seen.db.events).not.toContain('db-2 goes'),
      runs('registry.example/patroni:4.1.5', 'db-1'),
    ],
    'scales down, and rebuilds': [
      ...MEMBERS,
      'Scale down',
      ({ seen }) => expect(seen.db.events).toEqual(['switch db-2', 'leave db-2', 'db-2 goes']),
      'Change the class or size with no stop',
      onFast('data-db-0'),
      onFast('data-db-1'),
    ],
  },
  'upgrade-cloudnative-pg': {
    succeeds: [...POSTGRES_CLUSTER, 'The plan', 'Apply', clusterRuns(17)],
    fails: [
      ...POSTGRES_CLUSTER,
      ({ seen }) => Object.assign(seen.operator, { failingUpgrade: true }),
      commit,
      'If it fails',
      clusterRuns(16),
    ],
  },
  'deploy-a-helm-chart': {
    succeeds: [
      withChart,
      'Install',
      async ({ s, seen }) => Object.assign(seen, { secret: await s.get('Secret', 'db-postgres') }),
      'Change a value',
      sized('20Gi'),
      'Annotate what the chart makes',
      note,
      'Rename the release',
      onFast('data-orders-postgres-0'),
      sameVolumeAs('data-orders-postgres-0'),
      async ({ s, seen }) => expect((await s.get('Secret', 'orders-postgres')).data).toEqual(seen.secret.data),
    ],
    'forgets the annotations': [
      withChart,
      'Install',
      ({ s }) => s.commit({ 'values.yaml': { storage: { className: 'fast' } } }),
      blockedWith(/- object: StatefulSet\/db-postgres\n +annotations: \{gateplan\/move-data: copy}/),
      async ({ s, reader }) => {
        const entry = '    annotate: [{object: StatefulSet/db-postgres, annotations: {gateplan/snapshot: "true"}}]\n';
        reader.edit('gateplan.yaml', 'release: db, values: [values.yaml]}\n', `release: orders}\n${entry}`);
        await s.commit();
      },
      blockedWith(/Warning \[annotate-unmatched] .*\n.*No object gets gateplan\/snapshot/),
      blockedWith(/\[credentials].*\n.*\n.*If this is a rename, add gateplan\/moved-from/),
      blockedWith(
        /- object: StatefulSet\/orders-postgres\n +annotations: \{gateplan\/moved-from: StatefulSet\/db-postgres}/,
      ),
    ],
  },
  'take-over-from-helm': {
    succeeds: [
      withChart,
      'The release',
      ({ s }) => eventually(async () => (await s.get('StatefulSet', 'db-postgres')).status.readyReplicas),
      note,
      ...USUAL,
      samePods,
      async ({ s }) => expect(Object.keys(await uidsOf(s, 'Secret'))).toEqual(['db-postgres']),
    ],
  },
  'set-up-your-repository': {
    succeeds: [
      FILES,
      ({ s }) => s.write({ 'gateplan.yaml': null }),
      'Run init',
      'The plan',
      'helmfile, Tanka and cdk8s',
      ({ s }) => expect(existsSync(join(s.dir, '.github/workflows/gateplan.yml'))).toBe(true),
    ],
  },
  'use-with-flux': {
    'grows, and upgrades through a branch': [
      ...BESIDE_FLUX,
      note,
      'Grow a volume',
      sized('20Gi'),
      samePods,
      ({ s, seen }) => Object.assign(seen, { interval: fetchOnceDeployed(s) }),
      'With a branch that only gateplan moves',
      ({ seen }) => seen.interval,
      UPGRADE,
      'Upgrade the database',
      upgradedInOrder,
      fluxIsReady,
    ],
    'upgrades in a pause': [
      ...BESIDE_FLUX,
      note,
      'With a pause before the merge',
      ({ s }) => ask(s, GIT_REPOSITORY, 'shop'),
      UPGRADE,
      'Upgrade the database',
      'Resume after a pause',
      upgradedInOrder,
      fluxIsReady,
    ],
  },
  'limit-permissions': {
    succeeds: [
      ...EXAMPLE,
      'Install the roles',
      'Make a kubeconfig for each',
      'grow-a-volume#The edit',
      commit,
      async ({ s }) => {
        const as = (who: string) => ({ kubeconfig: join(s.dir, `../${who}.kubeconfig`) });
        const write = [
          'annotate',
          'service',
          'db',
          'by=planner',
          '--overwrite',
          '--kubeconfig',
          as('planner').kubeconfig,
        ];
        await eventually(async () => (await s.kubectl(write)).stderr.includes('may only make dry runs'));
        expect((await s.run(['apply', '--yes'], as('applier'))).code).toBe(0);
      },
      sized('20Gi'),
    ],
  },
  // test/action runs the workflow's steps, and has actionlint check it.
  'review-pull-requests': {
    succeeds: [
      ...EXAMPLE,
      note,
      'Add the workflow',
      'grow-a-volume#The edit',
      commit,
      'Open a pull request',
      sized('10Gi'),
    ],
  },
  'recover-an-apply': {
    'commits a fix': [
      FILES,
      // The timeout of a rollout includes it.
      ({ reader }) => reader.edit('deploy/db.yaml', 'GracePeriodSeconds: 300', 'GracePeriodSeconds: 1'),
      EXAMPLE[1],
      'See what went wrong',
      'Commit a fix',
      runs('postgres:16.10'),
    ],
    resumes: [
      ...EXAMPLE,
      tellClaim({ 'lab/resize': 'never' }),
      'grow-a-volume#The edit',
      commit,
      async ({ s }) => {
        const run = s.start(['apply', '--yes']);
        await run.waitFor(/waiting Wait for every PVC/);
        run.child.kill('SIGKILL');
        await run.finished;
      },
      tellClaim({ 'lab/resize': null }),
      'A lock that is still held',
      'Resume from another machine',
      sized('20Gi'),
    ],
  },
  'check-and-roll-back': {
    succeeds: [
      ...EXAMPLE,
      'Check status, roll back, or remove',
      'Check status',
      'See the history',
      'With no checkout',
      'Roll back',
      runs('postgres:16.10'),
      'Apply one object in a hurry',
      runs('postgres:16.11'),
      'Remove a target',
      async ({ s }) => expect(await s.api.list('StatefulSet')).toEqual([]),
    ],
  },
  'check-a-policy': {
    succeeds: [
      ...EXAMPLE,
      withConftest,
      'The policy',
      'grow-a-volume#The edit',
      commit,
      'Check, and then apply',
      sized('20Gi'),
      UPGRADE,
      'If the policy refuses the plan',
    ],
  },
};

/** test/node/argocd.test.ts tells this one, beside the real Argo CD. */
export const BESIDE_ARGO_CD = [
  'use-with-argo-cd#Set up',
  UPGRADE,
  'use-with-argo-cd#The edit',
  'use-with-argo-cd#Apply',
];

export const sectionOf = (guide: string, part: string): string => (part.includes('#') ? part : `${guide}#${part}`);
