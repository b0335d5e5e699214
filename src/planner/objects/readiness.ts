// Which gate an object gets. All that we know of a kind's readiness is spent here and in gates/, never in the executor.

import { isQueued } from '../../kube/jobs.js';
import {
  type Claim,
  isCustom,
  isKind,
  type Job,
  Kinds,
  type Service,
  WORKLOAD_KINDS,
  type Workload,
} from '../../kube/kinds.js';
import { groupOf, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { gracePeriodOf } from '../../kube/pods.js';
import type { Check, Gate } from '../../plan/model.js';
import type { Annotations } from '../desired/annotations.js';
import type { Desired } from '../desired/desired.js';
import { storageClassOf } from '../facts/claims.js';
import type { Facts } from '../facts/facts.js';
import { profileGate, profileOf, relatedQueries } from '../facts/profiles.js';
import { allOfAny, gateOn, queryOf, selectedBy } from '../procedure/gate-parts.js';

/** Long enough for a slow controller to say something, short enough for kinds that never get a status. */
const SETTLE_SECONDS = 15;

/** The gate that says an object is ready. `written`: this plan has just changed it, so its status may be an old one. */
export async function readinessGate(
  facts: Facts,
  { ref, manifest, annotations }: Pick<Desired, 'ref' | 'manifest' | 'annotations'>,
  written: boolean,
): Promise<Gate | undefined> {
  const { wait, readyWhen: ready, failedWhen: failed, timeoutSeconds } = annotations;
  // Later writes need a CRD to be served, whatever its annotations say.
  const isNeeded = isKind(ref, Kinds.Crd);
  if (!wait && !isNeeded) return undefined;
  // A suspended application reports nothing new, and has a warning of its own.
  if (facts.reconciled?.applications.has(keyOf(ref)) && valueAt(facts.reader.live(ref), ['spec', 'suspend']))
    return undefined;
  const builtIn = ready && !isNeeded ? undefined : await builtInGate(facts, ref, manifest, written);
  if (builtIn) return withUsersChecks(builtIn, annotations);
  if (!ready && !failed) return undefined;
  return gateOn(ref, { type: 'cel', ready, failed }, ready ?? `not ${failed}`, { timeoutSeconds });
}

/** Adds what an object's annotations ask of its gate. They take nothing away. */
export function withUsersChecks(gate: Gate, annotations: Annotations): Gate {
  const { readyWhen: ready, failedWhen: failed, timeoutSeconds } = annotations;
  const both: Check = { type: 'all', checks: [{ type: 'cel', ready, failed }, gate.check] };
  return { ...gate, check: ready || failed ? both : gate.check, timeoutSeconds };
}

async function builtInGate(
  facts: Facts,
  ref: ObjectRef,
  object: KubeObject,
  written: boolean,
): Promise<Gate | undefined> {
  if (isKind(ref, ...WORKLOAD_KINDS)) return rolloutGate(ref, object);
  if (isKind(ref, Kinds.Job))
    return (object as Job).spec?.suspend && !isQueued(object) ? undefined : jobGate(ref, object);
  if (isKind(ref, Kinds.Pod)) return gateOn(ref, { type: 'pod' }, 'ready, or run to its end');
  if (isKind(ref, Kinds.ApiService)) return gateOn(ref, { type: 'available' }, 'the APIService is available');
  if (isKind(ref, Kinds.Crd)) {
    // A cluster's CRDs can be tens of megabytes, so only those with our label are watched.
    const self = { ...queryOf(ref), owned: (written && !facts.reconciled) || undefined };
    return gateOn(ref, { type: 'established' }, 'the CRD is established', { essential: true, queries: { self } });
  }
  if (isKind(ref, Kinds.Service) && (object as Service).spec?.type === 'LoadBalancer') {
    return gateOn(ref, { type: 'address' }, 'a load balancer address');
  }
  if (isKind(ref, Kinds.Claim)) return claimGate(facts, ref, object);
  if (isSnapshot(ref)) return snapshotGate(ref);
  return isCustom(ref) ? customGate(facts, ref, object, written) : undefined;
}

async function claimGate(facts: Facts, ref: ObjectRef, claim: Claim): Promise<Gate | undefined> {
  const bound = (await bindsByItself(facts, claim)) ? gateOn(ref, { type: 'bound' }, 'the PVC is bound') : undefined;
  return allOfAny([bound, attributesGate(ref, claim)]);
}

async function customGate(facts: Facts, ref: ObjectRef, object: KubeObject, written: boolean): Promise<Gate> {
  const profile = profileOf(facts, ref);
  if (profile) return profileGate(profile, object, (await relatedQueries(facts, profile, object)).queries);
  const expectsStatus = facts.catalog.find(ref)?.hasStatus ?? false;
  const check: Check = { type: 'conditions', expectsStatus, settleSeconds: written ? SETTLE_SECONDS : 0 };
  return gateOn(ref, check, 'its status conditions say that it is ready');
}

export function rolloutGate(ref: ObjectRef, workload: Workload): Gate {
  const queries: Gate['queries'] = { pods: selectedBy(workload) };
  if (isKind(ref, Kinds.Deployment)) queries.replicaSets = selectedBy(workload, Kinds.ReplicaSet);
  const wants =
    workload.spec?.replicas === 0 ? 'no pod left' : 'every pod is updated and ready, and the old ones are gone';
  return gateOn(ref, { type: 'rollout' }, wants, { queries, graceSeconds: graceFor(workload) });
}

/** A rollout waits for pods to go too, but only a grace period longer than the usual one needs more time. */
function graceFor(workload: Workload): number | undefined {
  const grace = gracePeriodOf(workload);
  return workload.spec?.replicas === 0 || grace > 30 ? grace : undefined;
}

export function jobGate(ref: ObjectRef, job: KubeObject): Gate {
  const pods = selectedBy({ ...job, metadata: { namespace: ref.namespace, name: ref.name } });
  return gateOn(ref, { type: 'job' }, 'the Job has succeeded', { queries: { pods } });
}

/** Snapshots of one volume and of a group, and their contents. */
function isSnapshot({ apiVersion, kind }: ObjectRef): boolean {
  return /^(group)?snapshot\.storage\.k8s\.io$/.test(groupOf(apiVersion)) && !kind.endsWith('Class');
}

export function snapshotGate(ref: ObjectRef, timeoutSeconds?: number): Gate {
  return gateOn(ref, { type: 'snapshot' }, 'ready to use', { essential: true, timeoutSeconds });
}

/** The server takes any class's name, and the driver modifies the volume later, if at all. */
export function attributesGate(ref: ObjectRef, { spec }: Claim): Gate | undefined {
  const check: Check = {
    type: 'cel',
    ready:
      "status.phase != 'Bound' || spec.?volumeAttributesClassName.orValue('') in ['', status.?currentVolumeAttributesClassName.orValue('')]",
    failed:
      "status.modifyVolumeStatus.status == 'Infeasible' && status.modifyVolumeStatus.targetVolumeAttributesClassName == spec.volumeAttributesClassName",
  };
  const name = spec?.volumeAttributesClassName;
  return name ? gateOn(ref, check, `its volume has the attributes of the class ${name}`) : undefined;
}

/** A claim that waits for its first pod gets no gate, since the pod's covers it. Nor does one whose class we cannot read. */
async function bindsByItself(facts: Facts, claim: Claim): Promise<boolean> {
  if (claim.spec?.volumeName) return true;
  const storageClass = await storageClassOf(facts, claim);
  return storageClass !== undefined && storageClass.volumeBindingMode !== 'WaitForFirstConsumer';
}
