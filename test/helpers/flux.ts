// A repository that Flux applies: a root Kustomization, and below it a database, by a Kustomization or by a HelmRelease.
import { stringify } from 'yaml';
import type { KubeObject } from '../lab/api.js';
import { serveGit } from '../lab/git-server.js';
import { REQUESTED_AT } from '../lab/operators/applier.js';
import { GIT_REPOSITORY, HELM_RELEASE, KUSTOMIZATION } from '../lab/operators/flux.js';
import { hasCondition } from '../lab/operators/reconcile.js';
import { chart, useSources } from '../lab/renderers.js';
import type { Files } from '../lab/repository.js';
import type { Scenario } from '../lab/scenario.js';
import { database, retention, upgradeJob } from './databases.js';

export const WAYS = ['Kustomization', 'HelmRelease'] as const;
export type Way = (typeof WAYS)[number];

const TOKEN = 'workflow-token';
export const DEPLOYED = 'deployed';
export const typeOf = (way: Way): string => (way === 'Kustomization' ? KUSTOMIZATION : HELM_RELEASE);

export interface Shop {
  size?: string;
  version?: number | string;
  /** Adds the Job that upgrades the data, with this exit code. */
  upgrade?: number;
  /** More of the database's application. */
  spec?: object;
  name?: string;
}

const SOURCE = { kind: 'GitRepository', name: 'shop' };
const IGNORED = { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' };
const PATIENCE = { timeoutMs: 120_000, intervalMs: 50 };

function fluxObject({ namespace }: Scenario, apiVersion: string, kind: string, name: string, spec: object): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace }, spec: { interval: '1h', ...spec } };
}

export function kustomization(s: Scenario, name: string, path: string, more: object = {}): KubeObject {
  const spec = { sourceRef: SOURCE, path, prune: true, targetNamespace: s.namespace, ...more };
  return fluxObject(s, 'kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, spec);
}

export function helmRelease(s: Scenario, name: string, values: object, more: object = {}): KubeObject {
  const spec = { chart: { spec: { chart: './charts/db', sourceRef: SOURCE } }, values, ...more };
  return fluxObject(s, 'helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, spec);
}

/** The image is set from the application's own spec, which is where a resume before the parent does its harm. */
export function shop(
  s: Scenario,
  way: Way,
  { size = '10Gi', version = 16, upgrade, spec, name = 'db' }: Shop = {},
): Files {
  const set = (options: object) => database({ replicas: 2, ...options }, retention('Delete', 'Retain'));
  const job = upgradeJob({
    claims: ['data'],
    annotations: { 'gateplan/per-replica': 'true', ...IGNORED },
    lab: { 'exit-code': upgrade },
  });
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'jobs' } };
  const jobs = { 'jobs/all.yaml': upgrade === undefined ? [settings] : [settings, job] };
  if (way === 'Kustomization') {
    const images = [{ name: 'postgres', newTag: String(version) }];
    return {
      ...jobs,
      'cluster/db.yaml': kustomization(s, name, './db', { images, ...spec }),
      'db/db.yaml': set({ size, version: 0 }),
    };
  }
  const template = stringify(set({ size: 'SIZE', version: 'VERSION' }), { compat: 'yaml-1.1' })
    .replace('SIZE', '{{ .Values.size }}')
    .replace('VERSION', '{{ .Values.version }}');
  return {
    ...jobs,
    ...chart('charts/db', { 'db.yaml': template }),
    'cluster/db.yaml': helmRelease(s, name, { size, version }, spec),
  };
}

export type Start = (s: Scenario) => unknown;

export interface Bootstrap {
  /** Whether Flux follows a branch that gateplan moves. Otherwise every commit is a merge that it sees first. */
  deployBranch?: boolean;
}

/** Has Flux deploy these files, under a root Kustomization in the folder `cluster`. */
export async function bootstrap(s: Scenario, files: Files, start: Start, { deployBranch }: Bootstrap = {}) {
  await useSources(s, [{ flux: 'cluster' }], { target: deployBranch ? { deployBranch: DEPLOYED } : {} });
  await startFluxOn(s, start, (url) => {
    const own = [fluxSource(s, url, deployBranch ? DEPLOYED : 'main'), kustomization(s, 'root', './cluster')];
    const all = { ...files, 'cluster/flux.yaml': own, 'cluster/jobs.yaml': kustomization(s, 'jobs', './jobs') };
    return { own, files: all, replicas: 2 };
  });
}

export function fluxSource(s: Scenario, url: string, branch: string): KubeObject {
  return fluxObject(s, 'source.toolkit.fluxcd.io/v1', 'GitRepository', 'shop', { url, ref: { branch } });
}

/** Serves the repository on loopback, and returns once Flux has deployed it. `own`: Flux's source, and its root. */
export async function startFluxOn(
  s: Scenario,
  start: Start,
  layoutFor: (url: string) => { own: KubeObject[]; files: Files; replicas: number },
) {
  const server = await serveGit(s.dir, { write: TOKEN });
  s.defer(server.close);
  await s.git(['remote', 'add', 'origin', server.url]);
  s.env.GATEPLAN_GIT_TOKEN = TOKEN;
  await start(s);

  const { own, files, replicas } = layoutFor(server.url);
  await s.commit(files);
  if (own[0].spec.ref.branch === DEPLOYED) await s.git(['branch', DEPLOYED]);
  for (const object of own) await s.api.apply(object, { manager: 'kustomize-controller' });
  await untilApplied(s);
  await s.eventually(async () => (await s.get('StatefulSet', 'db'))?.status?.readyReplicas === replicas, PATIENCE);
  await untilIdle(s);
}

export function ask(s: Scenario, type: string, name: string, patch: object = {}): Promise<KubeObject> {
  const metadata = { annotations: { [REQUESTED_AT]: `${performance.now()}` } };
  return s.api.patch(type, name, { metadata, ...patch }, undefined, { manager: 'flux' });
}

/** As `flux suspend` and `flux resume` do it. */
export async function suspend(s: Scenario, type: string, name: string, isSuspended = true): Promise<void> {
  const { metadata } = await ask(s, type, name, { spec: { suspend: isSuspended || null } });
  const asked = metadata.annotations[REQUESTED_AT];
  await s.eventually(async () => (await s.get(type, name)).status.lastHandledReconcileAt === asked, PATIENCE);
}

/** Flux fetches the commit, and has done what it can with it before this returns. */
export async function mergeIn(s: Scenario, files: Files): Promise<void> {
  await s.commit(files);
  await ask(s, GIT_REPOSITORY, 'shop');
  await untilApplied(s);
  await untilIdle(s);
}

async function untilApplied(s: Scenario): Promise<void> {
  const commit = await s.git(['rev-parse', (await s.get(GIT_REPOSITORY, 'shop')).spec.ref.branch]);
  const hasTried = ({ spec, status }: KubeObject) => spec.suspend || status?.lastAttemptedRevision?.includes(commit);
  await s.eventually(
    async () => (await s.get(KUSTOMIZATION, 'root')).status?.lastAppliedRevision?.includes(commit),
    PATIENCE,
  );
  await s.eventually(async () => (await s.api.list(KUSTOMIZATION)).every(hasTried), PATIENCE);
}

export function outcomeOf({ metadata, spec, status }: KubeObject): string {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (spec.suspend) return 'suspended';
  if (ready?.observedGeneration !== metadata.generation || ready.status === 'Unknown') return 'at work';
  return hasCondition({ status }, 'Stalled') ? 'stalled' : ready.status === 'True' ? 'ready' : 'failed';
}

export async function untilIdle(s: Scenario): Promise<void> {
  const applications = async () =>
    (await Promise.all([KUSTOMIZATION, HELM_RELEASE].map((type) => s.api.list(type)))).flat();
  await s.eventually(async () => (await applications()).every((one) => outcomeOf(one) !== 'at work'), PATIENCE);
}
