// One database, with all that works on its data: migrations, upgrade Jobs, a password Job, and a chart's hooks.
import { stringify } from 'yaml';
import * as m from '../../lab/manifests.js';
import type { Files } from '../../lab/repository.js';

/** What a story never changes. */
export interface Setting {
  source: 'folder' | 'chart' | 'chart with a generated password';
  /** Only a chart has hooks. A hook's tool applies what is missing, as it runs at every upgrade. */
  migrations: 'a Job for each' | 'Jobs of one name' | 'a hook';
  /** `plain` has no VolumeSnapshots. */
  storageClass: 'immediate' | 'plain';
  takesSnapshots: boolean;
}

export const FIRST_COMMIT = {
  name: 'db',
  major: 16,
  minor: 0,
  password: 'first-password',
  hasPasswordJob: true,
  migration: 1,
  gibibytes: 1,
  accessMode: 'ReadWriteOnce',
  upgradeJob: undefined as { name: string; to: number; fails: boolean } | undefined,
  movedFrom: undefined as string | undefined,
  copiesData: false,
  restoreFrom: undefined as string | undefined,
};

export type Application = typeof FIRST_COMMIT;

const upgrade =
  (fails: boolean) =>
  ({ major }: Application, serial: number) => ({
    major: major + 1,
    upgradeJob: { name: `upgrade-${serial}`, to: major + 1, fails },
  });

/** `serial` is another for each commit. */
export const EDITS = {
  'a migration': (_: Application, serial: number) => ({ migration: serial }),
  'a new password': (_: Application, serial: number) => ({ password: `password-${serial}`, hasPasswordJob: true }),
  'a minor version': ({ minor }: Application) => ({ minor: minor + 1 }),
  'a major version with no Job': ({ major }: Application) => ({ major: major + 1, upgradeJob: undefined }),
  'an upgrade': upgrade(false),
  'an upgrade that fails': upgrade(true),
  'no upgrade Job': () => ({ upgradeJob: undefined }),
  'a rename': ({ name }: Application) => ({ name: name === 'db' ? 'pg' : 'db', movedFrom: name }),
  'a growth': ({ gibibytes }: Application) => ({ gibibytes: gibibytes + 1 }),
  'a copy': ({ accessMode }: Application) => ({
    accessMode: accessMode === 'ReadWriteOnce' ? 'ReadWriteOncePod' : 'ReadWriteOnce',
    copiesData: true,
  }),
  'no annotations of moves': () => ({ movedFrom: undefined, copiesData: false, restoreFrom: undefined }),
};

export type EditName = keyof typeof EDITS;

const LOGIN = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
const QUICK = { 'start-ms': 20, 'stop-ms': 20, 'run-ms': 20 };
const GENERATED = `{apiVersion: v1, kind: Secret, type: Opaque,
  metadata: {name: login, annotations: {helm.sh/resource-policy: keep}},
  data: {password: {{ randAlphaNum 24 | b64enc }} } }`;

export function filesOf(app: Application, setting: Setting, namespace: string): Files {
  const isGenerated = setting.source === 'chart with a generated password';
  const objects = [
    database(app, setting),
    !isGenerated && m.secret('login', { password: app.password }),
    !isGenerated &&
      app.hasPasswordJob &&
      client('set-password', 'set-password', { 'gateplan/on-change': 'Secret/login' }),
    migration(app, setting),
    upgradeJob(app),
    setting.source !== 'folder' && client('create-tables', 'create-tables', { 'helm.sh/hook': 'post-install' }),
  ];
  const text = [...objects.filter(Boolean).map((one) => stringify(one)), ...(isGenerated ? [GENERATED] : [])];
  const source = setting.source === 'folder' ? { path: 'app/templates' } : { helm: { chart: 'app', release: 'app' } };
  return {
    'gateplan.yaml': { targets: [{ name: 'app', namespace, sources: [source] }] },
    'app/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' },
    'app/templates/all.yaml': text.join('---\n'),
  };
}

function database(app: Application, { storageClass, takesSnapshots }: Setting) {
  const annotations = {
    'gateplan/moved-from': app.movedFrom && `StatefulSet/${app.movedFrom}`,
    'gateplan/move-data': app.copiesData ? 'copy' : undefined,
    'gateplan/snapshot': takesSnapshots && storageClass !== 'plain' ? 'true' : undefined,
    'gateplan/restore-from': app.restoreFrom,
  };
  const claim = m.claim(
    'data',
    { size: `${app.gibibytes}Gi`, storageClass },
    { spec: { accessModes: [app.accessMode] } },
  );
  const lab = { database: 'server', 'start-ms': 20, 'stop-ms': 50 };
  const options = { image: `postgres:${app.major}.${app.minor}`, lab, annotations, container: { env: LOGIN } };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim.spec }];
  return m.statefulSet(app.name, { ...options, storage: { data: '1Gi' } }, { spec: { volumeClaimTemplates } });
}

function client(name: string, program: string, annotations: Record<string, string>, args?: string[]) {
  return m.job(name, { lab: { ...QUICK, database: program }, annotations, container: { env: LOGIN, args } });
}

function migration({ migration: number, name }: Application, { migrations, source }: Setting) {
  if (migrations === 'a hook' && source !== 'folder')
    return client('migrate', 'migrate-if-missing', { 'helm.sh/hook': 'post-install,post-upgrade' }, [`${number}`]);
  const job = migrations === 'Jobs of one name' ? 'migrate' : `migrate-${number}`;
  return client(job, 'migrate', { 'gateplan/after': `StatefulSet/${name}` }, [`${number}`]);
}

function upgradeJob({ upgradeJob: job, name }: Application) {
  if (!job) return undefined;
  const claim = `data-${name}-0`;
  return m.job(job.name, {
    claims: [claim],
    lab: { ...QUICK, database: 'upgrade', ...(job.fails && { 'exit-code': 1 }) },
    annotations: { 'gateplan/while-stopped': `StatefulSet/${name}` },
    container: { args: [`${job.to}`], volumeMounts: [{ name: claim, mountPath: '/data' }] },
  });
}
