// With no cluster, as in a fork's pull request, all that can be shown is how two commits differ, and what that would
// do if the base were running. Such a plan has no steps: they depend on what really is.

import { columnsOf } from '../base/codes.js';
import { distinct } from '../base/grouping.js';
import type { Discovery } from '../kube/api-resources.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { blocks, type Change, type Consequence, type Finding } from '../plan/model.js';
import { receiptOf } from '../plan/receipts.js';
import { changedFields, fieldsOfNew } from './compare/changed-fields.js';
import type { Desired } from './desired/desired.js';
import { originsIn } from './desired/generated-origins.js';
import { adoptGeneratedValues } from './desired/generated-values.js';
import { assumeApplied } from './facts/assumed-cluster.js';
import type { ClusterReader } from './facts/cluster-reader.js';
import type { Reconciled } from './facts/reconciled.js';
import { spentAfter } from './facts/spent.js';
import type { Planned } from './finish-plan.js';
import { inheritGeneratedValues } from './moves/passwords.js';
import { runOf } from './objects/job-status.js';
import { assumeOperated } from './operators/assumed.js';
import { factsOf, type PlannerInput, planTarget } from './plan-target.js';
import { byApplication } from './reconcilers/grouping.js';
import { recordLeavingJobs } from './record/leaving-jobs.js';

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

type ComparisonSettings = Pick<
  PlannerInput,
  | ('target' | 'catalog' | 'imageRules' | 'profiles' | 'ignore' | 'annotate' | 'copyImage')
  | ('allow' | 'allowedInConfig' | 'skippedHooks' | 'emptySources' | 'former')
> &
  Pick<ClusterReader, 'redact'> & { reconciled?: Omit<Reconciled, 'deployedBy'> };

export async function compareCommits(
  base: Map<string, Desired>,
  head: Map<string, Desired>,
  settings: ComparisonSettings,
): Promise<Planned> {
  const deployedBy = new Map(
    [...base].flatMap(([key, { application }]) => (application ? [[key, application] as const] : [])),
  );
  const reconciled = settings.reconciled && { ...settings.reconciled, deployedBy };
  const { reader, state } = assumeApplied(base, (object) => assumeOperated(settings, object));
  for (const job of base.values())
    if (job.annotations.whileStopped.length > 0)
      state.receipts.set(job.key, receiptOf(runOf(job, {}), 'succeeded').receipt);
  const predecessors = await inheritGeneratedValues({ desired: head, reader, state });
  adoptGeneratedValues(
    head,
    (ref) => reader.live(ref) ?? predecessors.get(keyOf(ref)),
    originsIn(state, (ref) => reader.live(ref)),
  );
  const differences = changesBetween(base, head);
  const input: PlannerInput = {
    ...settings,
    reconciled,
    reader: { ...reader, redact: settings.redact },
    state,
    desired: head,
    unselected: new Map(),
    scope: 'whole',
    refresh: true,
  };
  const ofBase = factsOf({ ...input, desired: base });
  state.spent = spentAfter(ofBase, []);
  for (const entry of recordLeavingJobs(ofBase).entries ?? [])
    if (entry.type === 'receipt') state.receipts.set(entry.key, entry.receipt);
  const { consequences, data, findings, ...planned } = await planTarget(input);
  const changes = asPlanned(head, differences, planned.changes);
  const compared: Planned = {
    consequences: [...unseenContents(changes), ...consequences],
    data,
    findings: withoutCluster(findings, changes),
    changes: [...changes.values()],
    unchanged: [...head.keys()].filter((key) => !changes.has(key)).length,
    steps: [],
    assumes: { holds: [], receipts: {} },
    bookkeeping: { remember: [], forget: [], dropReceipts: [], entries: [] },
  };
  return reconciled ? byApplication({ desired: head, reconciled }, compared) : compared;
}

function withoutCluster(findings: Finding[], changes: Map<string, Change>): Finding[] {
  const shown = findings.flatMap((finding): Finding | [] => {
    const { needsCluster, saidOnce } = columnsOf(finding.code);
    if (needsCluster) return needsCluster === 'to-block' ? { ...finding, severity: 'warning' } : [];
    // The plan of the base has said it.
    return saidOnce && finding.object && !changes.has(keyOf(finding.object)) && !blocks(finding)
      ? { ...finding, quiet: true }
      : finding;
  });
  const message =
    'No live comparison was made: this shows how two commits differ, and takes the base to be running and healthy. Only a cluster can show drift, other owners, quotas and admission, what git does not describe, and what a chart looks up.';
  return [...shown, { severity: 'warning', code: 'no-cluster', message }];
}

/** What is replaced, deleted or left alone, the planner has worked out. */
function asPlanned(
  head: Map<string, Desired>,
  differences: Map<string, Change>,
  planned: Change[],
): Map<string, Change> {
  const actions = new Map(planned.map((change) => [keyOf(change.object), change]));
  const replaced = [...actions]
    .filter(([key, { action }]) => action === 'replace' && head.has(key))
    .map(([key, change]) => [key, { ...change, checked: 'local', live: undefined }] as const);
  return new Map(
    [...differences, ...replaced]
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .map(([key, change]) => {
        const action = head.has(key) ? change.action : actions.get(key)?.action === 'delete' ? 'delete' : 'forget';
        return [key, { ...change, action }];
      }),
  );
}

function unseenContents(changes: Map<string, Change>): Consequence[] {
  return [...changes.values()]
    .filter(({ action, object }) => action === 'delete' && isKind(object, Kinds.Namespace, Kinds.Crd))
    .map(({ object }) => ({
      type: 'destroy',
      object,
      message: 'leaves git, and would be deleted with all that it holds',
    }));
}

function changesBetween(base: Map<string, Desired>, head: Map<string, Desired>): Map<string, Change> {
  const changes = new Map<string, Change>();
  for (const key of distinct([...base.keys(), ...head.keys()]).sort()) {
    const [before, after] = [base.get(key), head.get(key)];
    if (after) {
      const { ref, origin, manifest, secretPaths } = after;
      const fields = before
        ? changedFields(before.manifest, manifest, [...secretPaths, ...before.secretPaths])
        : fieldsOfNew(after);
      if (fields.length > 0 || !before)
        changes.set(key, { action: before ? 'update' : 'create', object: ref, origin, checked: 'local', fields });
    } else if (before) changes.set(key, { action: 'delete', object: before.ref, checked: 'local', fields: [] });
  }
  return changes;
}
