// One database of three members, and every way in which a commit can combine the features of its planner.
import { configMap, merge, statefulSet } from '../lab/manifests.js';
import { retention, upgradeJob } from './databases.js';
import { CHECK, LEAVE, ONE_BY_ONE, PRIMARY, SWITCHOVER } from './members.js';
import { boundClaim, type Situation } from './planning.js';

export const FEATURES = {
  image: [false, true],
  size: [false, true],
  move: [undefined, 'copy', 'rebuild'],
  roll: [undefined, 'one-by-one', 'primary'],
  offline: [false, true],
  job: [false, true],
  snapshot: [false, true],
  scale: [undefined, 'down', 'decommission', 'up'],
  whenScaled: ['Retain', 'Delete'],
  restart: [false, true],
  createOnly: [false, true],
  held: [false, true],
  flux: [undefined, { deployBranch: 'deploy' }, {}],
  unreadable: [undefined, 'Pod', 'PersistentVolumeClaim', 'PersistentVolume', 'VolumeSnapshot'],
};

export type Combination = { [Name in keyof typeof FEATURES]?: (typeof FEATURES)[Name][number] };

/** Without those in which a feature has nothing to act on. */
export function allCombinations(): Combination[] {
  const all = Object.entries(FEATURES).reduce<Combination[]>(
    (earlier, [name, values]) => values.flatMap((value) => earlier.map((one) => ({ ...one, [name]: value }))),
    [{}],
  );
  return all.filter(
    (one) =>
      !(one.offline && !one.size) &&
      !(one.restart && one.flux) &&
      !(one.createOnly && (one.job || one.move || one.held)) &&
      !(one.unreadable === 'VolumeSnapshot' && !one.snapshot) &&
      !(one.unreadable === 'PersistentVolume' && !one.move),
  );
}

export function situationOf(combination: Combination): Situation {
  const { image, size, move, roll, offline, job, snapshot, scale, restart, createOnly, held, flux } = combination;
  const lasting = {
    ...(roll === 'primary' ? PRIMARY : roll && ONE_BY_ONE),
    ...(offline && { 'gateplan/resize': 'offline' }),
    ...(snapshot && { 'gateplan/snapshot': 'true' }),
    ...(restart && { 'gateplan/restart-on-change': 'true' }),
    ...(createOnly && { 'kapp.k14s.io/update-strategy': 'skip' }),
  };
  const set = ({ version = 1, size = '10Gi', storageClass = 'immediate', ...options }) =>
    statefulSet(
      'db',
      {
        image: `postgres:16.${version}`,
        storage: { data: { size, storageClass } },
        container: { envFrom: [{ configMapRef: { name: 'db' } }] },
        ...options,
      },
      { spec: retention('Retain', combination.whenScaled ?? 'Retain') },
    );
  const wanted = set({
    version: image ? 2 : 1,
    size: size ? '20Gi' : '10Gi',
    storageClass: move ? 'other' : 'immediate',
    replicas: scale === 'up' ? 4 : scale ? 2 : 3,
    annotations: { ...lasting, ...(move && { 'gateplan/move-data': move }) },
  });
  const jobs = [
    job && upgradeJob({ claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } }),
    move === 'rebuild' && CHECK,
    roll === 'primary' && SWITCHOVER,
    scale === 'decommission' && LEAVE,
  ];
  const hidden = { metadata: { annotations: flux && { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' } } };
  const applied = set({ replicas: 3, annotations: lasting });
  return {
    applied: [applied, configMap('db')],
    git: [
      wanted,
      configMap('db', { key: restart ? 'new' : 'value' }),
      ...jobs.flatMap((one) => (one ? merge(one, hidden) : [])),
    ],
    others: [...STORAGE, ...(held ? [] : ORDINALS.map((ordinal) => memberOf(applied, ordinal)))],
    statuses: { db: STATUS },
    holds: held ? { db: [] } : {},
    flux,
    forbidden: [combination.unreadable],
    spent: {},
    allow: ['data-loss', 'unexamined'],
  };
}

const ORDINALS = [0, 1, 2];

const STATUS = {
  observedGeneration: 1,
  ...{ replicas: 3, readyReplicas: 3, updatedReplicas: 3, availableReplicas: 3 },
  ...{ currentRevision: 'db-1', updateRevision: 'db-1' },
};

const STORAGE = [
  ...['immediate', 'other'].map((name) => ({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    allowVolumeExpansion: true,
  })),
  ...ORDINALS.flatMap((ordinal) => [
    boundClaim(`data-db-${ordinal}`, '10Gi', { spec: { volumeName: `disk-${ordinal}` } }),
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: `disk-${ordinal}` } },
  ]),
  // With one of them, the cluster counts as serving snapshots.
  { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot', metadata: { name: 'earlier' } },
];

function memberOf({ spec }, ordinal: number) {
  const labels = { app: 'db', 'controller-revision-hash': 'db-1', role: ordinal === 0 ? 'primary' : 'replica' };
  const owner = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db', uid: 'uid-db', controller: true };
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: `data-db-${ordinal}` } }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `db-${ordinal}`, labels, ownerReferences: [owner] },
    spec: { ...spec.template.spec, volumes, nodeName: 'node', hostname: `db-${ordinal}`, subdomain: 'db' },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
  };
}
