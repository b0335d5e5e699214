// With no cluster, as in a fork's pull request, all that can be shown is how two commits differ. That has no steps:
// they depend on what is running.
import type { Discovery } from '../kube/api-resources.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { keepMarkOf } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { changedFields } from './compare/changed-fields.js';
import type { Desired } from './desired.js';
import { Draft } from './draft.js';
import type { Planned } from './plan-target.js';

const CLUSTER_SCOPED =
  /^(Cluster\w+|Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|CSIDriver|FlowSchema|PriorityLevelConfiguration|(Storage|Priority|Runtime|Ingress|Gateway|VolumeSnapshot|VolumeAttributes)Class|(Validating|Mutating)(WebhookConfiguration|AdmissionPolicy(Binding)?))$/;

/** Takes every kind on trust, and guesses its scope where no CRD in git gives it. */
export function assumedDiscovery(objects: KubeObject[]): Discovery {
  const kinds = new Map(objects.map(({ apiVersion, kind }) => [`${apiVersion} ${kind}`, { apiVersion, kind }]));
  const resources = [...kinds.values()].map((kind) => ({
    ...kind,
    plural: '',
    namespaced: !CLUSTER_SCOPED.test(kind.kind),
    verbs: [],
    hasStatus: false,
    preferred: true,
  }));
  return { resources, unavailable: [] };
}

export function compareCommits(base: Map<string, Desired>, head: Map<string, Desired>): Planned {
  const draft = new Draft();
  draft.warn(
    'no-cluster',
    undefined,
    'No live comparison was made: this shows only how two commits differ. A plan against the cluster may have other changes, and risks.',
  );
  for (const key of [...new Set([...base.keys(), ...head.keys()])].sort()) {
    const [before, after] = [base.get(key), head.get(key)];
    if (after) {
      const { ref, origin, manifest, secretPaths } = after;
      const blank = {
        apiVersion: ref.apiVersion,
        kind: ref.kind,
        metadata: { name: ref.name, namespace: ref.namespace },
      };
      const fields = changedFields(before?.manifest ?? blank, manifest, [
        ...secretPaths,
        ...(before?.secretPaths ?? []),
      ]);
      if (fields.length > 0)
        draft.change({ action: before ? 'update' : 'create', object: ref, origin, checked: 'local', fields });
    } else if (before) {
      const isKept = keepMarkOf(before.manifest) !== undefined;
      draft.change({ action: isKept ? 'forget' : 'delete', object: before.ref, checked: 'local', fields: [] });
      if (!isKept && isKind(before.ref, Kinds.Claim, Kinds.Volume, Kinds.Namespace, Kinds.Crd)) {
        draft.consequence('destroy', before.ref, 'leaves git, and would be deleted with all that it holds');
      }
    }
  }
  const { consequences, findings, bookkeeping } = draft;
  const unchanged = [...head.keys()].filter((key) => !draft.changes.has(key)).length;
  return {
    consequences,
    findings,
    changes: [...draft.changes.values()],
    unchanged,
    steps: [],
    assumes: { holds: [], receipts: {} },
    bookkeeping,
  };
}
