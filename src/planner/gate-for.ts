// Which gate an object gets. All that we know of a kind's readiness is spent here and in gates/, never in the executor.

import {
  type Claim,
  isCustom,
  isKind,
  type Job,
  Kinds,
  type Service,
  WORKLOAD_KINDS,
  type Workload,
} from '../kube/kinds.js';
import type { KindRef, KubeObject, ObjectRef } from '../kube/object.js';
import { gracePeriodOf } from '../kube/pods.js';
import type { Check, Gate, Query, Selector } from '../plan/model.js';
import type { Desired } from './desired.js';
import type { Context } from './draft.js';
import { gateOn, queryOf } from './gate-parts.js';
import { profileGate, profileOf } from './operators/profile.js';
import { storageClassOf } from './storage.js';

/** Long enough for a slow controller to say something, short enough for kinds that never get a status. */
const SETTLE_SECONDS = 15;

export function selectorOf(object: KubeObject): Selector {
  if (isKind(object, Kinds.Job)) return { matchLabels: { 'batch.kubernetes.io/job-name': object.metadata.name } };
  const { matchLabels, matchExpressions } = (object as Workload).spec?.selector ?? {};
  return { matchLabels: matchLabels ?? undefined, matchExpressions: matchExpressions ?? undefined };
}

export function selectedBy(object: KubeObject, kind: KindRef = Kinds.Pod): Query {
  return { ...kind, namespace: object.metadata.namespace, selector: selectorOf(object) };
}

/** The gate that says an object is ready. `written`: this plan has just changed it, so its status may be an old one. */
export async function readinessGate(
  context: Context,
  { ref, manifest, directives }: Pick<Desired, 'ref' | 'manifest' | 'directives'>,
  written: boolean,
): Promise<Gate | undefined> {
  const { wait, readyWhen: ready, failedWhen: failed, timeoutSeconds } = directives;
  // Later writes need a CRD to be served, whatever its annotations say.
  const isNeeded = isKind(ref, Kinds.Crd);
  if (!wait && !isNeeded) return undefined;
  const builtIn = ready && !isNeeded ? undefined : await builtInGate(context, ref, manifest, written);
  if (!ready && !failed) return builtIn && { ...builtIn, timeoutSeconds };
  const cel: Check = { type: 'cel', ready, failed };
  if (builtIn) return { ...builtIn, check: { type: 'all', checks: [cel, builtIn.check] }, timeoutSeconds };
  return gateOn(ref, cel, ready ?? `not ${failed}`, { timeoutSeconds });
}

async function builtInGate(
  context: Context,
  ref: ObjectRef,
  object: KubeObject,
  written: boolean,
): Promise<Gate | undefined> {
  if (isKind(ref, ...WORKLOAD_KINDS)) return rolloutGate(ref, object);
  if (isKind(ref, Kinds.Job)) return (object as Job).spec?.suspend ? undefined : jobGate(ref, object);
  if (isKind(ref, Kinds.Pod)) return gateOn(ref, { type: 'pod' }, 'ready, or run to its end');
  if (isKind(ref, Kinds.ApiService)) return gateOn(ref, { type: 'available' }, 'available');
  if (isKind(ref, Kinds.Crd)) {
    // A cluster's CRDs can be tens of megabytes, so only ours are watched.
    const self = { ...queryOf(ref), owned: written || undefined };
    return gateOn(ref, { type: 'established' }, 'established', { essential: true, queries: { self } });
  }
  if (isKind(ref, Kinds.Service) && (object as Service).spec?.type === 'LoadBalancer') {
    return gateOn(ref, { type: 'address' }, 'a load balancer address');
  }
  if (isKind(ref, Kinds.Claim)) {
    return (await bindsByItself(context, object)) ? gateOn(ref, { type: 'bound' }, 'bound') : undefined;
  }
  if (!isCustom(ref)) return undefined;
  const profile = profileOf(context, ref);
  if (profile) return profileGate(profile, object);
  const expectsStatus = context.catalog.find(ref)?.hasStatus ?? false;
  const check: Check = { type: 'conditions', expectsStatus, settleSeconds: written ? SETTLE_SECONDS : 0 };
  return gateOn(ref, check, 'ready, by its conditions');
}

export function rolloutGate(ref: ObjectRef, workload: Workload): Gate {
  const queries: Gate['queries'] = { pods: selectedBy(workload) };
  if (isKind(ref, Kinds.Deployment)) queries.replicaSets = selectedBy(workload, Kinds.ReplicaSet);
  const wants = workload.spec?.replicas === 0 ? 'no pod left' : 'every pod updated and ready, and the old ones gone';
  return gateOn(ref, { type: 'rollout' }, wants, { queries, graceSeconds: graceFor(workload) });
}

/** A rollout waits for pods to go too, but only a grace period longer than the usual one needs more time. */
function graceFor(workload: Workload): number | undefined {
  const grace = gracePeriodOf(workload);
  return workload.spec?.replicas === 0 || grace > 30 ? grace : undefined;
}

function jobGate(ref: ObjectRef, job: KubeObject): Gate {
  const pods = selectedBy({ ...job, metadata: { namespace: ref.namespace, name: ref.name } });
  return gateOn(ref, { type: 'job' }, 'complete', { queries: { pods } });
}

export function goneGate(ref: ObjectRef, live: KubeObject): Gate {
  if (!isKind(ref, Kinds.Job, ...WORKLOAD_KINDS)) {
    const self = { ...queryOf(ref), owned: isKind(ref, Kinds.Crd) || undefined };
    return gateOn(ref, { type: 'gone' }, 'gone', { essential: true, queries: { self } });
  }
  const more = { essential: true, queries: { pods: selectedBy(live) }, graceSeconds: gracePeriodOf(live) };
  return gateOn(ref, { type: 'gone' }, 'gone, and its pods too', more);
}

/** A claim that waits for its first pod has no gate: the pod's own gate covers it. So has one whose class we cannot read. */
async function bindsByItself(context: Context, claim: Claim): Promise<boolean> {
  if (claim.spec?.volumeName) return true;
  const storageClass = await storageClassOf(context, claim);
  return storageClass !== undefined && storageClass.volumeBindingMode !== 'WaitForFirstConsumer';
}
