import { expect } from 'vitest';
import { deploy, upgradeJob } from '../helpers/databases.js';
import { COPY, movedFrom, store, volumeStates, volumesOf, wipedVolumes } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import { claim, configMap, deployment, merge, service } from '../lab/manifests.js';
import { type Scenario, test } from '../lab/scenario.js';
import { FOLDER_PER_CLAIM, PROVISIONER } from '../lab/simulation/storage.js';
import { killSweep, SWEEPS_ALL, type Sweep } from '../lab/sweep.js';

const LAB = { history: true, 'start-ms': 20 };
const SNAPSHOT = { 'gateplan/snapshot': 'true' };
const set = (s: Scenario, name = 'db', options = {}, overrides = {}) =>
  store(name, { storageClass: s.unique('old'), lab: LAB, ...options }, overrides);
const upgrade = (code: number) =>
  upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' }, lab: { 'exit-code': code } });

/** Two classes whose policy is Delete and whose folders are named after the claim, and on each a stranger's claim that takes any volume that is left free. */
async function addClasses(s: Scenario): Promise<void> {
  for (const name of ['old', 'new']) {
    const storageClass = s.unique(name);
    await s.api.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: storageClass },
      provisioner: PROVISIONER,
      parameters: FOLDER_PER_CLAIM,
    });
    s.defer(() => s.api.delete('StorageClass', storageClass));
    await s.api.create(claim(`stranger-${name}`, { storageClass, lab: { provision: 'never' } }));
  }
}

/** Each server starts on what its last one wrote: on the same volume, on a copy made since, or on its snapshot. */
async function expectNoServerOnOtherData(s: Scenario): Promise<void> {
  const mountings = await s.lab.volumeHistory([s.namespace]);
  const [contents, latest] = [new Map<string, string>(), new Map<string, string>()];
  for (const { pod, volume, mountPath, exitCode } of mountings) {
    const source = mountings.find((one) => one.pod.uid === pod.uid && one.mountPath === '/from');
    if (source && mountPath === '/to' && exitCode === 0) contents.set(volume, contents.get(source.volume));
    if (pod.isJob || mountPath !== '/data') continue;
    const member = pod.name.match(/-(\d)$/)?.[1] ?? '';
    const isRestored =
      !contents.has(volume) && (await s.get('PersistentVolume', volume)).metadata.annotations['lab/from-snapshot'];
    if (!isRestored) expect(contents.get(volume), `the data that ${pod.name} started on`).toBe(latest.get(member));
    contents.set(volume, pod.uid);
    latest.set(member, pod.uid);
  }
}

type Commit = (s: Scenario) => object[];

/** `commits`: each with the exit code of its apply. */
function sweepOf(commits: [number, Commit][], change: Commit, more: Partial<Sweep> = {}): Sweep {
  return {
    async before(s) {
      await Promise.all([addClasses(s), s.lab.enableSnapshots()]);
      for (const [code, objects] of commits) {
        await deploy(s, ...objects(s));
        exited(code, await s.apply());
      }
    },
    change: (s) => deploy(s, ...change(s)),
    async watch(s) {
      const originals = Object.values(await volumesOf(s)).filter(Boolean);
      return async ({ blocked }) => {
        for (const name of originals)
          expect(await s.get('PersistentVolume', name), 'a volume that had data').toBeDefined();
        expect(await volumesOf(s)).toMatchObject({ 'stranger-old': undefined, 'stranger-new': undefined });
        await expectNoServerOnOtherData(s);
        expect(await wipedVolumes(s)).toEqual([]);
        if (blocked) return;
        const leaked = async () =>
          (await volumeStates(s)).filter(
            (state) => !/^(Bound Delete (?!gateplan-)\S+|Released Retain (?!gateplan-)\S+ kept)$/.test(state),
          );
        await s
          .eventually(async () => (await leaked()).length === 0)
          .catch(async () => expect(await leaked()).toEqual([]));
        expect(await wipedVolumes(s)).toEqual([]);
      };
    },
    endState: async (s) => (await volumeStates(s)).filter((state) => !state.includes('gateplan-')),
    ...more,
  };
}

const first: [number, Commit] = [0, (s) => [set(s)]];
const restore: Commit = (s) => [set(s, 'db', { annotations: { 'gateplan/restore-from': 'before-upgrade' } })];
const upgraded = (code: number): [number, Commit][] => [
  [0, (s) => [set(s, 'db', { annotations: SNAPSHOT })]],
  [code && 5, (s) => [set(s, 'db', { image: 'postgres:17', annotations: SNAPSHOT }), upgrade(code)]],
];
const CONSENT = { args: ['--allow', 'data-loss'] };

killSweep(
  'a copy',
  sweepOf([first], (s) => [set(s, 'db', { storageClass: s.unique('new'), size: '5Gi', annotations: COPY })]),
);
killSweep(
  'a rename',
  sweepOf([first], (s) => [set(s, 'pg', { annotations: movedFrom('StatefulSet/db') })]),
);
killSweep(
  'a restore',
  sweepOf([...upgraded(0), [0, (s) => [set(s, 'db', { image: 'postgres:17' })]]], restore, CONSENT),
);
if (SWEEPS_ALL) {
  const one: [number, Commit] = [0, (s) => [set(s, 'db', { replicas: 1 })]];
  const ledger = (s: Scenario, name: string, storageClass: string, annotations?: object) => [
    claim(name, { storageClass: s.unique(storageClass) }, { metadata: { annotations } }),
    deployment(
      'ledger',
      { claims: [name], lab: LAB, container: { volumeMounts: [{ name, mountPath: '/data' }] } },
      { spec: { strategy: { type: 'Recreate' } } },
    ),
  ];
  const selecting = (workload, app: string) =>
    merge(workload, { spec: { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } } } } });
  const withWal = (s: Scenario) => {
    const volumeMounts = ['data', 'wal'].map((name) => ({ name, mountPath: `/${name}` }));
    const storage = { data: { size: '10Gi', storageClass: s.unique('old') }, wal: { storageClass: s.unique('old') } };
    return set(s, 'db', { storage, container: { volumeMounts } }, { spec: { serviceName: 'peers' } });
  };
  killSweep(
    'a restore after a failed upgrade',
    sweepOf(upgraded(1), restore, { ...CONSENT, recoveries: ['resume', 'fresh'] }),
  );
  killSweep(
    'a rename with a copy',
    sweepOf([one], (s) => [
      set(s, 'pg', {
        replicas: 1,
        storageClass: s.unique('new'),
        annotations: { ...COPY, ...movedFrom('StatefulSet/db') },
      }),
    ]),
  );
  killSweep(
    'a renamed claim template',
    sweepOf([one], (s) => [
      set(s, 'db', { replicas: 1, template: 'pgdata', annotations: { 'gateplan/claims-from': 'pgdata=data' } }),
    ]),
  );
  killSweep(
    'a copy of a claim of git’s own',
    sweepOf([[0, (s) => ledger(s, 'books', 'old')]], (s) => ledger(s, 'books', 'new', COPY)),
  );
  killSweep(
    'a rename of a claim of git’s own',
    sweepOf([[0, (s) => ledger(s, 'books', 'old')]], (s) =>
      ledger(s, 'accounts', 'old', movedFrom('PersistentVolumeClaim/books')),
    ),
  );
  killSweep(
    'an added claim template, and a new Service',
    sweepOf([first], (s) => [withWal(s)]),
  );
  killSweep(
    'a StatefulSet’s selector, and its Service’s',
    sweepOf([[0, (s) => [set(s), service('db')]]], (s) => [
      selecting(set(s), 'postgres'),
      service('db', { spec: { selector: { app: 'postgres' } } }),
    ]),
  );
  const broker = (s: Scenario, name: string, annotations = {}) => {
    const container = {
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
      readinessProbe: { tcpSocket: { port: 1 } },
    };
    const options = { image: 'rabbitmq:4.2.1', lab: { ...LAB, quorum: 2 }, container, annotations };
    return set(s, name, options, { spec: { podManagementPolicy: 'OrderedReady' } });
  };
  killSweep(
    'a rename of members that start together',
    sweepOf([[0, (s) => [broker(s, 'db')]]], (s) => [broker(s, 'mq', movedFrom('StatefulSet/db'))], {
      reviewed: (s) => s.api.create(configMap('joined')),
    }),
  );
  killSweep(
    'a Deployment’s selector',
    sweepOf(
      [[0, () => [deployment('web'), service('web')]]],
      () => [selecting(deployment('web'), 'site'), service('web', { spec: { selector: { app: 'site' } } })],
      {
        async watch(s) {
          return async ({ blocked }) => blocked || expect(await s.api.list('ReplicaSet')).toHaveLength(1);
        },
      },
    ),
  );
}

test('control: a claim that is deleted takes its volume along, and a volume that is set free goes to a stranger', async ({
  s,
  expect,
}) => {
  await addClasses(s);
  for (const name of ['plain', 'retained']) await s.api.create(claim(name, { storageClass: s.unique('old') }));
  const volumes = await s.eventually(async () => {
    const found = await volumesOf(s);
    return found.plain && found.retained && found;
  });
  await s.api.patch('PersistentVolume', volumes.retained, { spec: { persistentVolumeReclaimPolicy: 'Retain' } });
  await s.kubectl(['delete', 'pvc', 'plain', 'retained']);
  await s.api.patch('PersistentVolume', volumes.retained, { spec: { claimRef: null } });
  expect(await s.eventually(async () => (await volumesOf(s))['stranger-old'])).toBe(volumes.retained);
  await s.eventually(async () => !(await s.get('PersistentVolume', volumes.plain)));
});
