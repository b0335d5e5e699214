// The application that every story starts from: a replicated database, and a second server on a claim of its own.
import type { KubeObject } from '../lab/api.js';
import * as m from '../lab/manifests.js';

/** All that git says. An edit changes some of these. */
export const FIRST_COMMIT = {
  name: 'db',
  kind: 'StatefulSet' as 'StatefulSet' | 'Deployment' | 'none',
  isElsewhere: false,
  replicas: 2,
  firstOrdinal: 0,
  major: 16,
  minor: 0,
  template: 'data',
  hasSecondTemplate: false,
  gibibytes: 1,
  storageClass: 'immediate',
  accessMode: 'ReadWriteOnce',
  mountPath: '/data',
  subPath: undefined as string | undefined,
  dataFolder: '/data/pg',
  whenDeleted: 'Retain',
  whenScaled: 'Retain',
  podManagementPolicy: 'Parallel',
  updateStrategy: { type: 'RollingUpdate' } as KubeObject,
  upgradeJob: undefined as { to: number; exitCode: number } | undefined,
  serviceName: 'db',
  /** In the selector, and on the claim templates. */
  tier: undefined as string | undefined,
  chart: undefined as string | undefined,
  movedFrom: undefined as { name: string; isElsewhere: boolean } | undefined,
  formerTemplate: undefined as string | undefined,
  movesData: undefined as 'copy' | 'rebuild' | undefined,
  isRolled: false,
  decommissions: false,
  takesSnapshots: false,
  restoreFrom: undefined as string | undefined,
  autoscaler: undefined as { minReplicas: number; maxReplicas: number } | undefined,

  password: 'first-password',
  passwordKey: 'password',
  readsKey: 'password',
  login: 'login',
  readsLogin: 'login',
  /** Git has this Secret with no data, and something in the cluster fills it in. */
  hasToken: true,
  settings: 'settings',
  readsSettings: 'settings',
  hasAccount: true,

  server: 'ledger' as string | undefined,
  serverMajor: 16,
  serverMinor: 0,
  serverReplicas: 1,
  serverStrategy: 'Recreate',
  serverMounts: 'books',
  hasBooks: true,
  books: 'books',
  formerBooks: undefined as string | undefined,
  copiesBooks: false,
  frontTier: undefined as string | undefined,
  booksGibibytes: 1,
  booksClass: 'immediate',
  reader: undefined as { readOnly: boolean } | undefined,

  hasArchiveClaim: true,
  hasArchiveVolume: true,
  reclaimPolicy: 'Retain',

  /** A ConfigMap, which hand edits make the owner of claims. */
  hasOwner: true,
  namesStaleOwner: false,
  /** Those of a CRD, while git has one. */
  crdFields: undefined as string[] | undefined,
};

export type Application = typeof FIRST_COMMIT;

/** What a story calls the things that are not in its own namespace. */
export interface Names {
  namespace: string;
  elsewhere: string;
  volume: string;
  group: string;
  /** A label of the nodes, which the database's pods then ask for. */
  pool?: string;
}

const RECORDED = { history: true, 'start-ms': 20, 'stop-ms': 250 };

export function manifestsOf(app: Application, names: Names): KubeObject[] {
  const inDatabaseNamespace = [
    database(app, names),
    upgradeJob(app),
    ...templateJobs(app),
    autoscaler(app),
    ...needsOfDatabase(app),
  ];
  const namespace = app.isElsewhere ? names.elsewhere : undefined;
  const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'exported', uid: '0badc0de-0000-4000-8000-000000000000' };
  return [
    namespace && m.namespace(namespace),
    ...inDatabaseNamespace.map((object) => object && m.merge(object, { metadata: { namespace } })),
    app.hasToken && m.secret('token', {}, { stringData: null }),
    app.hasOwner && m.configMap('owner'),
    m.configMap('notes', undefined, { metadata: { ownerReferences: app.namesStaleOwner ? [owner] : undefined } }),
    ...servers(app),
    app.hasBooks && books(app),
    m.deployment('front', { lab: { 'start-ms': 20 } }, withTier(app.frontTier)),
    ...archive(app, names),
    app.crdFields && crdOf(app.crdFields, names),
  ].filter((object): object is KubeObject => Boolean(object));
}

function withTier(tier: string | undefined): KubeObject {
  return { spec: { selector: { matchLabels: { tier } }, template: { metadata: { labels: { tier } } } } };
}

function books({ books: name, formerBooks, copiesBooks, booksGibibytes, booksClass }: Application): KubeObject {
  const annotations = {
    'gateplan/moved-from': formerBooks && `PersistentVolumeClaim/${formerBooks}`,
    'gateplan/move-data': copiesBooks ? 'copy' : undefined,
  };
  return m.claim(name, { size: `${booksGibibytes}Gi`, storageClass: booksClass }, { metadata: { annotations } });
}

function annotationsOf({ movedFrom, formerTemplate, template, ...app }: Application, names: Names): KubeObject {
  return {
    'gateplan/moved-from':
      movedFrom && `${movedFrom.isElsewhere ? names.elsewhere : names.namespace}/StatefulSet/${movedFrom.name}`,
    'gateplan/claims-from': formerTemplate && formerTemplate !== template ? `${template}=${formerTemplate}` : undefined,
    'gateplan/move-data': app.movesData,
    'gateplan/roll': app.isRolled ? 'one-by-one' : undefined,
    'gateplan/snapshot': app.takesSnapshots ? 'true' : undefined,
    'gateplan/restore-from': app.restoreFrom,
  };
}

function database(app: Application, names: Names): KubeObject | undefined {
  const { name, kind, replicas, template, mountPath, subPath, whenDeleted, whenScaled } = app;
  const fromSecret = (secretKeyRef: object) => ({ valueFrom: { secretKeyRef } });
  const container = {
    env: [
      { name: 'PGDATA', value: app.dataFolder },
      { name: 'POSTGRES_PASSWORD', ...fromSecret({ name: app.readsLogin, key: app.readsKey }) },
      { name: 'TOKEN', ...fromSecret({ name: 'token', key: 'token', optional: true }) },
    ],
    envFrom: [{ configMapRef: { name: app.readsSettings } }],
  };
  const options = { image: `postgres:${app.major}.${app.minor}`, lab: RECORDED, replicas, container };
  const pods = {
    template: { spec: { serviceAccountName: 'db', nodeSelector: names.pool && { [names.pool]: 'open' } } },
  };
  if (kind !== 'StatefulSet') return kind === 'Deployment' ? m.deployment(name, options, { spec: pods }) : undefined;

  const claim = (named: string) => {
    const { spec } = m.claim(named, { size: `${app.gibibytes}Gi`, storageClass: app.storageClass });
    return {
      metadata: { name: named, labels: app.chart && { chart: app.chart } },
      spec: { ...spec, accessModes: [app.accessMode] },
    };
  };
  const second = app.hasSecondTemplate ? [{ name: 'wal', mountPath: '/wal' }] : [];
  const volumeMounts = [{ name: template, mountPath, subPath }, ...second];
  const spec = {
    ...pods,
    ordinals: app.firstOrdinal > 0 ? { start: app.firstOrdinal } : undefined,
    serviceName: app.serviceName,
    podManagementPolicy: app.podManagementPolicy,
    updateStrategy: app.updateStrategy,
    persistentVolumeClaimRetentionPolicy: { whenDeleted, whenScaled },
    volumeClaimTemplates: volumeMounts.map((mount) => claim(mount.name)),
  };
  const set = m.statefulSet(name, { ...options, container: { ...container, volumeMounts } }, { spec });
  return m.merge(set, { ...withTier(app.tier), metadata: { annotations: annotationsOf(app, names) } });
}

function needsOfDatabase({ login, passwordKey, password, settings, hasAccount }: Application) {
  return [
    m.secret(login, { [passwordKey]: password }),
    m.configMap(settings),
    hasAccount && { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'db' } },
  ];
}

function upgradeJob({ upgradeJob: job, kind, name, template }: Application): KubeObject | undefined {
  if (!job || kind !== 'StatefulSet') return undefined;
  return m.job(`upgrade-to-${job.to}`, {
    image: `upgrade:${job.to}`,
    claims: [template],
    lab: { ...RECORDED, 'exit-code': job.exitCode },
    annotations: { 'gateplan/while-stopped': `StatefulSet/${name}`, 'gateplan/per-replica': 'true' },
  });
}

function templateJobs({ kind, name, movesData, decommissions }: Application) {
  const template = (job: string, annotation: string) =>
    m.job(job, { lab: { 'start-ms': 20, 'run-ms': 20 }, annotations: { [annotation]: `StatefulSet/${name}` } });
  if (kind !== 'StatefulSet') return [];
  return [
    movesData === 'rebuild' && template('check', 'gateplan/member-check'),
    decommissions && template('leave', 'gateplan/before-scale-down'),
  ];
}

function autoscaler({ autoscaler: range, kind, name }: Application): KubeObject | undefined {
  if (!range || kind === 'none') return undefined;
  const spec = { ...range, scaleTargetRef: { apiVersion: 'apps/v1', kind, name } };
  return { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name: 'db' }, spec };
}

function servers(app: Application) {
  const onClaim = (name: string, image: string, replicas: number, type: string, readOnly?: boolean) => {
    const container = {
      env: [{ name: 'PGDATA', value: '/data/pg' }],
      volumeMounts: [{ name: app.serverMounts, mountPath: '/data', readOnly }],
    };
    const options = { image, replicas, lab: RECORDED, claims: [app.serverMounts], container };
    // Spelled out, since the server keeps its default rollingUpdate, and then refuses Recreate.
    const rollingUpdate = type === 'RollingUpdate' ? { maxSurge: 1, maxUnavailable: 0 } : undefined;
    // Their claim is on one node at a time.
    const template = { spec: { nodeSelector: { 'kubernetes.io/hostname': 'node-1' } } };
    return m.deployment(name, options, { spec: { strategy: { type, rollingUpdate }, template } });
  };
  const image = `postgres:${app.serverMajor}.${app.serverMinor}`;
  return [
    app.server && onClaim(app.server, image, app.serverReplicas, app.serverStrategy),
    app.reader && onClaim('reader', 'reader:1', 1, 'Recreate', app.reader.readOnly),
  ];
}

function archive(app: Application, names: Names) {
  const driver = 'lab.gateplan.example';
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: names.volume, annotations: { 'pv.kubernetes.io/provisioned-by': driver } },
    spec: {
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      persistentVolumeReclaimPolicy: app.reclaimPolicy,
      claimRef: { namespace: names.namespace, name: 'archive' },
      csi: { driver, volumeHandle: names.volume },
    },
  };
  const claim = m.claim('archive', { storageClass: '' }, { spec: { volumeName: names.volume } });
  return [app.hasArchiveVolume && volume, app.hasArchiveClaim && claim];
}

function crdOf(fields: string[], { group }: Names): KubeObject {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  const schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  return m.crd(group, 'Backup', { status: false, schema });
}
