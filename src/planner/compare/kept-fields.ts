// Fields that git mentions, or once did, and that something in the cluster now owns by right.

import { atomicListsOf } from '../../kube/atomic-lists.js';
import { scaleTargetOf } from '../../kube/autoscalers.js';
import { managersOf } from '../../kube/field-ownership.js';
import { isQueued, SUSPEND } from '../../kube/jobs.js';
import { jsonEqual } from '../../kube/json.js';
import {
  isKind,
  itemsOf,
  Kinds,
  type PersistentVolume,
  WEBHOOK_KINDS,
  type WebhookConfiguration,
  WORKLOAD_KINDS,
  type Workload,
} from '../../kube/kinds.js';
import { MANAGER, SEQUENCE_MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOfObject } from '../../kube/object.js';
import { type Path, startsWith, valueAt } from '../../kube/path.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, isLeaving } from '../facts/facts.js';
import { ignoredPaths } from '../facts/ignore-rules.js';
import { managersToInherit } from '../facts/other-owners.js';
import { CLAIM_TEMPLATES } from './claim-templates.js';
import { filledInPaths } from './filled-in.js';
import { pathsLeftByReconciler } from './left-fields.js';

const CLASS_NAME: Path = ['spec', 'storageClassName'];
const CLAIM_REF: Path = ['spec', 'claimRef'];

export async function fieldsKeptLive(facts: Facts, desired: Desired, live: KubeObject): Promise<Path[]> {
  const { manifest } = desired;
  const injected = caBundlePaths(manifest).filter(
    (path) => ['', 'Cg=='].includes(valueAt(manifest, path) as string) && valueAt(live, path) !== undefined,
  );
  const aggregated = manifest.kind === 'ClusterRole' && manifest.aggregationRule && manifest.rules ? [['rules']] : [];
  // A generated value that git has edited differs from the live value, and must be written.
  const generated = desired.unstablePaths.filter((path) => jsonEqual(valueAt(live, path), valueAt(manifest, path)));
  const ignored = ignoredPaths(facts.ignore, live).filter((path) => wouldWrite(manifest, live, path));
  const scaled = (await hasAutoscaler(facts, desired, live)) ? [REPLICAS] : [];
  return [
    ...scaled,
    ...injected,
    ...aggregated,
    ...generated,
    ...ignored,
    ...filledInPaths(facts, desired, live),
    ...(isQueued(manifest) ? [SUSPEND] : []),
    ...bindingPaths(manifest, live),
    ...kappLabelPaths(manifest, live),
    ...pathsLeftByReconciler(desired, live),
  ];
}

/** What binding a claim to its volume filled in. Where git leaves it blank, an apply would try to undo the binding. */
function bindingPaths(manifest: KubeObject, live: KubeObject): Path[] {
  const isBlank = (path: Path): boolean =>
    !valueAt(manifest, path) && Boolean(valueAt(live, path)) && wouldWrite(manifest, live, path);
  if (isKind(live, Kinds.Claim)) {
    // An empty class name asks for no class, which is a wish of its own.
    const className = valueAt(manifest, CLASS_NAME) === '' ? [] : [CLASS_NAME];
    return [['spec', 'volumeName'], ...className].filter(isBlank);
  }
  const claimIn = ({ spec }: PersistentVolume): string => `${spec?.claimRef?.namespace}/${spec?.claimRef?.name}`;
  const isBound = isKind(live, Kinds.Volume) && (live as PersistentVolume).spec?.claimRef?.uid !== undefined;
  return isBound && (claimIn(manifest) === claimIn(live) || isBlank(CLAIM_REF)) ? [CLAIM_REF] : [];
}

/** Whether an apply would set or remove the field. Keeping any other would only make us one of its owners. */
function wouldWrite(manifest: KubeObject, live: KubeObject, path: Path): boolean {
  if (valueAt(manifest, path) !== undefined) return true;
  const itemAt = path.slice(0, -1).findLastIndex((segment) => typeof segment !== 'string');
  const ours = [MANAGER, ...managersToInherit(live)];
  const isOurs = managersOf(live, path).some((manager) => ours.includes(manager));
  const isReplaced = atomicListsOf(live, manifest).some((list) => startsWith(path, list));
  return valueAt(manifest, path.slice(0, itemAt + 1)) !== undefined && (isOurs || isReplaced);
}

/** kapp adds its labels where they can never be removed again, or only by restarting every pod. */
export function kappLabelPaths(manifest: KubeObject, live: Workload): Path[] {
  if (!isKind(live, Kinds.Job, ...WORKLOAD_KINDS)) return [];
  const templates = itemsOf((manifest as Workload).spec?.volumeClaimTemplates);
  const places: Path[] = [
    ['spec', 'selector', 'matchLabels'],
    ['spec', 'template', 'metadata', 'labels'],
    ...templates.map(({ metadata }) => [...CLAIM_TEMPLATES, { name: String(metadata?.name) }, 'metadata', 'labels']),
  ];
  return places.flatMap((place) =>
    Object.keys(valueAt(live, place) ?? {}).flatMap((label) =>
      label.startsWith('kapp.k14s.io/') ? [[...place, label]] : [],
    ),
  );
}

function caBundlePaths(manifest: KubeObject): Path[] {
  if (isKind(manifest, Kinds.ApiService)) return [['spec', 'caBundle']];
  if (isKind(manifest, Kinds.Crd)) return [['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle']];
  if (!isKind(manifest, ...WEBHOOK_KINDS)) return [];
  const { webhooks } = manifest as WebhookConfiguration;
  return itemsOf(webhooks).map(({ name }) => ['webhooks', { name }, 'clientConfig', 'caBundle']);
}

/** An apply scaled the workload to 0, and the record of its count is gone with the target's state. */
export function hasLostItsHold(unheld: Workload): boolean {
  return unheld.spec?.replicas === 0 && managersOf(unheld, REPLICAS).join() === SEQUENCE_MANAGER;
}

const autoscaledInGit = new WeakMap<Facts['desired'], Set<string>>();

async function hasAutoscaler(facts: Facts, { ref, manifest, key }: Desired, live: Workload): Promise<boolean> {
  const { desired, state, reader } = facts;
  // An autoscaler leaves 0 alone, so git may both stop a workload and start one that git had stopped.
  if (live.spec?.replicas === undefined || (manifest as Workload).spec?.replicas === 0) return false;
  const stoppedByGit =
    live.spec.replicas === 0 && !state.holds.has(key) && managersOf(live, REPLICAS).join() === MANAGER;
  if (stoppedByGit || hasLostItsHold(state.holds.get(key)?.original ?? live)) return false;

  if (!autoscaledInGit.has(desired)) {
    const autoscalers = [...desired.values()].filter((other) => isKind(other.ref, Kinds.Autoscaler));
    autoscaledInGit.set(desired, new Set(autoscalers.map((other) => scaleTargetOf(other.manifest))));
  }
  if (autoscaledInGit.get(desired)?.has(key)) return true;

  const autoscalers = await reader.list(Kinds.Autoscaler, ref.namespace);
  if (autoscalers instanceof Unreadable) return managersOf(live, REPLICAS).includes('kube-controller-manager');
  // The target's autoscalers are judged by git alone: one that has left it, or now scales something else, no longer counts.
  const isJudgedByGit = (other: string): boolean =>
    state.inventory.has(other) && (desired.has(other) || isLeaving(facts, other));
  return autoscalers.some((other) => scaleTargetOf(other) === key && !isJudgedByGit(keyOfObject(other)));
}
