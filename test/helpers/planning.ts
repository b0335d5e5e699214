// Plans from facts that a test writes down. The planner is a function of them, so no cluster is needed, and none is played:
// there is no dry run, as with read-only credentials. What a server would say is tested on the lab.
import { expect } from 'vitest';
import { byKey } from '../../src/base/application.js';
import { ownerId } from '../../src/kube/marks.js';
import { keyOf, keyOfObject, refOf } from '../../src/kube/object.js';
import { brokenInvariants } from '../../src/plan/invariants.js';
import { isBlocked, PLAN_VERSION, type TargetPlan } from '../../src/plan/model.js';
import { emptyState } from '../../src/plan/target-state.js';
import { assumedDiscovery } from '../../src/planner/compare-commits.js';
import { Catalog } from '../../src/planner/desired/catalog.js';
import { resolveManifests } from '../../src/planner/desired/desired.js';
import { type ClusterReader, Unreadable } from '../../src/planner/facts/cluster-reader.js';
import { asReconciler } from '../../src/planner/facts/reconciler-view.js';
import { planTarget } from '../../src/planner/plan-target.js';
import { BUILT_IN_IMAGE_RULES } from '../../src/planner/versions/image-rules.js';
import { claim, merge } from '../lab/manifests.js';

export const TARGET = { name: 'app', namespace: 'shop', owner: ownerId({ name: 'app', namespace: 'shop' }) };

export interface Situation {
  git: any[];
  /** What the last apply left, all ready. A StatefulSet has its claims. */
  applied?: any[];
  /** What else the cluster has. One with the name of a StatefulSet's claim takes its place. */
  others?: any[];
  /** By the name of an applied workload: the names of the Jobs for which it is stopped. */
  holds?: Record<string, string[]>;
  /** Names of applied objects that the cluster no longer has. */
  gone?: string[];
  /** Names of held workloads that an apply has deleted, to recreate them around their pods. */
  orphaned?: string[];
  /** By the name of a Job. */
  receipts?: Record<string, object>;
  /** Earlier plans, whose bookkeeping has been done. */
  after?: TargetPlan[];
  /** Names of Secrets whose password change is unfinished. */
  rotating?: string[];
  /** By the name of an applied object. */
  statuses?: Record<string, object>;
  /** By the name of an applied Secret: the keys that its chart made up. */
  generatedKeys?: Record<string, string[]>;
  /** Kinds that the credentials may not read. */
  forbidden?: string[];
  allow?: string[];
  allowedInConfig?: string[];
  /** What an earlier plan's bookkeeping has spent. Without it, the state is that of an earlier release. */
  spent?: Record<string, string>;
  profiles?: any[];
  scope?: 'removal';
  /** Flux applies the target, from `deployBranch` if there is one. */
  flux?: { deployBranch?: string };
  /** Beside Flux: SOPS has no key for the Secrets, and their file has changed or not. */
  sealed?: { isEdited: boolean };
}

const OF_FLUX = [
  { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', spec: { prune: true } },
  { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: 'GitRepository', spec: { ref: { branch: 'deploy' } } },
].map((object) => ({ ...object, metadata: { namespace: 'flux-system', name: 'shop' } }));

const APPLICATION = {
  ref: refOf(OF_FLUX[0]),
  object: OF_FLUX[0],
  repository: refOf(OF_FLUX[1]),
  readsCommit: true,
  inputs: [],
};

export const keyFor = (kind: string, name: string) =>
  keyOf({ apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1', kind, namespace: TARGET.namespace, name });

/** Unless it is blocked, the plan must keep every invariant. */
export async function planFrom(situation: Situation): Promise<TargetPlan> {
  const { git, applied = [], others = [], holds = {}, receipts = {}, allow = [], profiles = [] } = situation;
  const application = situation.flux && APPLICATION;
  const catalog = new Catalog(assumedDiscovery([...git, ...applied, ...others]), []);
  const resolve = (objects) => {
    const manifests = objects.map((object) => ({
      object,
      application,
      origin: { file: 'all.yaml' },
      isSealed: situation.sealed && object.kind === 'Secret',
    }));
    const { desired, skippedHooks, errors } = resolveManifests(manifests, catalog, TARGET);
    expect(errors).toEqual([]);
    return { desired, skippedHooks };
  };

  const ours = [...resolve(applied).desired.values()].map(({ manifest }) => {
    const status = situation.statuses?.[manifest.metadata.name];
    const manager = application ? 'kustomize-controller' : 'gateplan';
    const managedFields = [{ manager, operation: 'Apply', fieldsV1: fieldSetOf(manifest) }];
    return asStored(merge(manifest, { metadata: { managedFields }, status }));
  });
  const unowned = [...ours.flatMap(claimsOf), ...others, ...(application ? OF_FLUX : [])].map((object) =>
    asStored(
      merge({ metadata: { namespace: catalog.find(object)?.namespaced === false ? undefined : 'shop' } }, object),
    ),
  );
  const live = new Map([...ours, ...unowned].map((object) => [keyOfObject(object), object]));
  const state = { ...emptyState(), spent: situation.spent };
  for (const object of ours) {
    const key = keyOfObject(object);
    const generatedKeys =
      object.kind === 'Secret' ? (situation.generatedKeys?.[object.metadata.name] ?? []) : undefined;
    state.inventory.set(key, { object: refOf(object), uid: object.metadata.uid, generatedKeys });
    const jobs =
      !['Job', 'ConfigMap'].includes(object.kind) && holds[object.metadata.name]?.map((name) => keyFor('Job', name));
    if (!jobs) continue;
    state.holds.set(key, { original: object, object, jobs, since: '2026-01-01T00:00:00Z' });
    live.set(key, { ...merge(object, { spec: { replicas: 0 } }), status: { observedGeneration: 1 } });
    if (situation.orphaned?.includes(object.metadata.name)) live.delete(key);
  }
  for (const object of ours) if (situation.gone?.includes(object.metadata.name)) live.delete(keyOfObject(object));
  for (const [name, receipt] of Object.entries(receipts))
    state.receipts.set(keyFor('Job', name), { spec: 'earlier', ...receipt } as any);
  for (const { bookkeeping } of situation.after ?? []) {
    for (const key of bookkeeping.dropReceipts) state.receipts.delete(key);
    for (const entry of bookkeeping.entries) if (entry.type === 'receipt') state.receipts.set(entry.key, entry.receipt);
  }
  for (const name of situation.rotating ?? [])
    state.receipts.set(`${keyOf({ apiVersion: 'v1', kind: 'Secret', namespace: 'shop', name })} rotation`, {
      spec: '',
      outcome: 'due',
    });

  const seen = { ...resolve(git), state, reader: readerOf(live, situation.forbidden) };
  const reconciled = application && {
    ...situation.flux,
    reconciler: 'flux' as const,
    applications: byKey([application]),
    base: situation.sealed && {
      unrendered: [],
      renders: async () => true,
      differsIn: async () => situation.sealed.isEdited,
    },
    deployedBy: new Map(ours.map((object) => [keyOfObject(object), application])),
  };
  const planned = await planTarget({
    target: TARGET,
    ...seen,
    ...(reconciled && asReconciler(seen, reconciled)),
    reconciled,
    catalog,
    unselected: new Map(),
    scope: situation.scope ?? 'whole',
    allow,
    allowedInConfig: situation.allowedInConfig ?? [],
    profiles,
    imageRules: BUILT_IN_IMAGE_RULES,
    ignore: [],
    emptySources: [],
    refresh: false,
  });
  const clusters = { main: { context: 'main', server: 'nowhere', id: 'uid:1' } };
  const about = { ...TARGET, version: PLAN_VERSION, sources: [], after: [], basis: 'cluster' as const, digest: '' };
  const plan = { ...about, clusters, allow, reconciler: reconciled?.reconciler, ...situation.flux, ...planned };
  if (!isBlocked(plan)) expect(brokenInvariants(plan)).toEqual([]);
  return plan;
}

/** Such as `stop db`. */
export function stepsIn({ steps }: TargetPlan): string[] {
  return steps.map(
    ({ id, object }) => `${id.split(' ')[0]} ${object?.name.replace(/(gateplan-new-.*)-[0-9a-f]{8}$/, '$1')}`,
  );
}

/** Such as `risk data-loss db`. */
export function findingsIn({ findings }: TargetPlan): string[] {
  return findings.map(({ severity, code, object }) => [severity, code, object?.name].filter(Boolean).join(' '));
}

/** Whether the one step cannot start before the other, both as `stepsIn` names them. */
export function comesAfter(plan: TargetPlan, later: string, earlier: string): boolean {
  const named = (name: string) => plan.steps[stepsIn(plan).indexOf(name)];
  expect(stepsIn(plan)).toEqual(expect.arrayContaining([later, earlier]));
  const reached = new Set([named(later)]);
  for (const { needs } of reached) for (const { step } of needs) reached.add(plan.steps.find(({ id }) => id === step));
  return reached.has(named(earlier));
}

export function boundClaim(name: string, size = '10Gi', overrides = {}) {
  return claim(name, { size, storageClass: 'immediate' }, overrides);
}

function claimsOf({ metadata, spec }) {
  return (spec?.volumeClaimTemplates ?? []).flatMap((template) =>
    Array.from({ length: spec.replicas ?? 1 }, (_, index) => {
      const name = `${template.metadata.name}-${metadata.name}-${(spec.ordinals?.start ?? 0) + index}`;
      return boundClaim(name, template.spec.resources.requests.storage, { spec: template.spec });
    }),
  );
}

/** Each list counts as one field. */
function fieldSetOf(value) {
  const fields = value?.constructor === Object ? Object.entries(value) : [];
  return Object.fromEntries(fields.map(([name, child]) => [`f:${name}`, fieldSetOf(child)]));
}

function asStored(object) {
  const replicas = object.spec?.replicas ?? 1;
  const ready = { replicas, readyReplicas: replicas, updatedReplicas: replicas, availableReplicas: replicas };
  const metadata = { uid: `uid-${object.metadata.name}`, resourceVersion: '1', generation: 1, ...object.metadata };
  const bound = { phase: 'Bound', capacity: object.spec?.resources?.requests };
  const status =
    object.kind === 'PersistentVolumeClaim' ? bound : object.spec?.selector && { observedGeneration: 1, ...ready };
  return { status, ...object, metadata };
}

function readerOf(live: Map<string, any>, forbidden: string[] = []): ClusterReader {
  const unless = (kind: string, found) => (forbidden.includes(kind) ? new Unreadable('forbidden') : found);
  return {
    live: (ref) => live.get(keyOf(ref)),
    lacksNamespace: () => false,
    get: async (ref) => unless(ref.kind, live.get(keyOf(ref))),
    list: async ({ kind }, namespace) =>
      unless(
        kind,
        [...live.values()].filter((one) => one.kind === kind && (!namespace || one.metadata.namespace === namespace)),
      ),
    dryRun: async () => undefined,
    redact: (text) => text,
  };
}
