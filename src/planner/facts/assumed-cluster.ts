// For a plan with no cluster: the cluster as it would be if the base commit were applied, and all had gone well.

import { groupBy } from '../../base/grouping.js';
import { volumeRefOf } from '../../kube/claims.js';
import { immutableEditsOf } from '../../kube/immutable.js';
import { type Claim, isKind, itemsOf, Kinds, type Pod, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { podOfMember } from '../../kube/members.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import { mountedClaims, podTemplateOf } from '../../kube/pods.js';
import { labelsOfPods } from '../../kube/services.js';
import { ordinalsOf } from '../../kube/statefulsets.js';
import { emptyState, type TargetState } from '../../plan/target-state.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf, madeFromOf } from '../desired/generated-values.js';
import type { ClusterReader, DryRunResult } from './cluster-reader.js';

const REVISION = 'base';

/** `operated`: an object as its operator would have it, and what that would make for it. */
export function assumeApplied(
  base: ReadonlyMap<string, Desired>,
  operated: (object: KubeObject) => KubeObject[] = (object) => [object],
): { reader: ClusterReader; state: TargetState } {
  // A template is only ever run under other names.
  const applied = [...base.values()].filter(({ annotations }) => !annotations.template);
  const manifests = applied.flatMap(({ manifest }) => operated(manifest));
  const all = [...manifests.flatMap(claimsOf), ...manifests.flatMap(podsOf), ...manifests];
  const objects = new Map(all.map((object) => [keyOfObject(object), asStored(object)]));
  for (const object of objects.values()) bindVolumeOf(object, objects);
  const lists = groupBy(objects.values(), (object) => groupKindOf(object));
  const state = emptyState();
  for (const one of applied)
    state.inventory.set(one.key, {
      object: one.ref,
      uid: one.key,
      generatedKeys: generatedKeysOf(one),
      madeFrom: madeFromOf(one),
    });

  const reader: ClusterReader = {
    isAssumed: true,
    live: (ref) => objects.get(keyOf(ref)),
    lacksNamespace: () => false,
    get: async (ref) => objects.get(keyOf(ref)),
    list: async (kind, namespace) =>
      (lists.get(groupKindOf(kind)) ?? []).filter(
        ({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace,
      ),
    dryRun: async (request) =>
      request.type === 'apply' ? dryRunOn(objects.get(keyOfObject(request.object)), request.object) : undefined,
    redact: (text) => text,
  };
  return { reader, state };
}

/** With no other writer, an apply leaves just what it sends. */
function dryRunOn(live: KubeObject | undefined, object: KubeObject): DryRunResult {
  const causes = (live ? immutableEditsOf(live, object) : []).map((field) => ({
    field,
    message: 'field is immutable',
  }));
  if (causes.length > 0) return { refused: { status: 422, message: 'field is immutable', causes } };
  const status = live?.status;
  return { accepted: { ...asStored(object), ...(status ? { status } : {}) }, warnings: [] };
}

/** A claim that a running workload mounts must exist, whether or not git has it. */
function claimsOf(workload: Workload): Claim[] {
  const { name, namespace } = workload.metadata;
  const templates = itemsOf(isKind(workload, Kinds.StatefulSet) ? workload.spec?.volumeClaimTemplates : []);
  return [
    ...(isKind(workload, Kinds.Job) ? [] : mountedClaims(workload)).map((one) => ({
      ...Kinds.Claim,
      metadata: { namespace, name: one },
    })),
    ...templates.flatMap(({ metadata, spec }) =>
      ordinalsOf(workload).map((ordinal) => ({
        ...Kinds.Claim,
        metadata: { namespace, name: `${metadata?.name}-${name}-${ordinal}` },
        spec,
      })),
    ),
  ];
}

function podsOf(workload: Workload): Pod[] {
  if (!isKind(workload, ...WORKLOAD_KINDS)) return [];
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  const ordinals = ordinalsOf(workload);
  if (isKind(workload, Kinds.StatefulSet))
    return ordinals.map((ordinal) => ({ ...podOfMember(asStored(workload), ordinal), status }));
  const { apiVersion, kind, metadata } = workload;
  const owner = isKind(workload, Kinds.Deployment)
    ? { ...Kinds.ReplicaSet, name: `${metadata.name}-${REVISION}` }
    : { apiVersion, kind, name: metadata.name };
  return ordinals.slice(0, 1).map((ordinal) => ({
    ...Kinds.Pod,
    metadata: {
      name: `${owner.name}-${ordinal}`,
      namespace: metadata.namespace,
      labels: { ...labelsOfPods(workload), 'pod-template-hash': REVISION },
      ownerReferences: [{ ...owner, uid: keyOfObject(workload), controller: true }],
    },
    spec: podTemplateOf(workload)?.spec,
    status,
  }));
}

function bindVolumeOf(claim: Claim, objects: Map<string, KubeObject>): void {
  const volume = isKind(claim, Kinds.Claim) && objects.get(keyOf(volumeRefOf(claim)));
  if (!volume) return;
  const { namespace, name, uid } = claim.metadata;
  volume.status = { phase: 'Bound' };
  volume.spec = { claimRef: { namespace, name, uid }, ...(volume.spec as object) };
}

function asStored(object: KubeObject): KubeObject {
  const stored = { ...object, metadata: { ...object.metadata, uid: keyOfObject(object) } };
  if (isKind(object, Kinds.Job)) return { ...stored, status: { conditions: [{ type: 'Complete', status: 'True' }] } };
  if (isKind(object, ...WORKLOAD_KINDS)) {
    const replicas = ordinalsOf(object).length;
    const counts = { replicas, readyReplicas: replicas, updatedReplicas: replicas, availableReplicas: replicas };
    return { ...stored, status: { ...counts, currentRevision: REVISION, updateRevision: REVISION } };
  }
  if (!isKind(object, Kinds.Claim)) return stored;
  const { spec } = object as Claim;
  return { ...stored, status: { phase: 'Bound', capacity: spec?.resources?.requests } };
}
