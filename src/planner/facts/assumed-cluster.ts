// For a plan with no cluster: the cluster as it would be if the base commit were applied, and all had gone well.
import { groupBy } from '../../base/grouping.js';
import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';
import { ordinalsOf } from '../../kube/statefulsets.js';
import { emptyState, type TargetState } from '../../plan/target-state.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf, madeFromOf } from '../desired/generated-values.js';
import type { ClusterReader } from './cluster-reader.js';

export function assumeApplied(base: ReadonlyMap<string, Desired>): { reader: ClusterReader; state: TargetState } {
  const manifests = [...base.values()].map(({ manifest }) => manifest);
  const objects = new Map(
    [...manifests.flatMap(claimsOfMembers), ...manifests].map((object) => [keyOfObject(object), asStored(object)]),
  );
  const lists = groupBy(objects.values(), (object) => groupKindOf(object));
  const state = emptyState();
  for (const one of base.values())
    state.inventory.set(one.key, {
      object: one.ref,
      uid: one.key,
      generatedKeys: generatedKeysOf(one),
      madeFrom: madeFromOf(one),
    });

  const reader: ClusterReader = {
    live: (ref) => objects.get(keyOf(ref)),
    lacksNamespace: () => false,
    get: async (ref) => objects.get(keyOf(ref)),
    list: async (kind, namespace) =>
      (lists.get(groupKindOf(kind)) ?? []).filter(
        ({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace,
      ),
    // With no other writer, an apply leaves just what it sends.
    dryRun: async (request) =>
      request.type === 'apply' ? { accepted: asStored(request.object), warnings: [] } : undefined,
    redact: (text) => text,
  };
  return { reader, state };
}

function claimsOfMembers(set: Workload): Claim[] {
  const { name, namespace } = set.metadata;
  return itemsOf(isKind(set, Kinds.StatefulSet) ? set.spec?.volumeClaimTemplates : []).flatMap(({ metadata, spec }) =>
    ordinalsOf(set).map((ordinal) => ({
      ...Kinds.Claim,
      metadata: { namespace, name: `${metadata?.name}-${name}-${ordinal}` },
      spec,
    })),
  );
}

function asStored(object: KubeObject): KubeObject {
  const stored = { ...object, metadata: { ...object.metadata, uid: keyOfObject(object) } };
  if (isKind(object, Kinds.Job)) return { ...stored, status: { conditions: [{ type: 'Complete', status: 'True' }] } };
  if (!isKind(object, Kinds.Claim)) return stored;
  const { spec } = object as Claim;
  return {
    ...stored,
    spec: { ...spec, storageClassName: spec?.storageClassName ?? '(default)' },
    status: { phase: 'Bound', capacity: spec?.resources?.requests },
  };
}
