// Fields that git mentions, or once did, and that something in the cluster now owns by right.
import { managersOf } from '../../kube/field-ownership.js';
import {
  isKind,
  itemsOf,
  Kinds,
  WEBHOOK_KINDS,
  type WebhookConfiguration,
  WORKLOAD_KINDS,
  type Workload,
} from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOfObject } from '../../kube/object.js';
import { type Path, valueAt } from '../../kube/path.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { Unreadable } from '../world.js';
import { ignoredPaths } from './ignore-rules.js';
import { managersToInherit } from './other-owners.js';

export const REPLICAS: Path = ['spec', 'replicas'];

export async function fieldsKeptLive(context: Context, desired: Desired, live: KubeObject): Promise<Path[]> {
  const { manifest } = desired;
  const injected = caBundlePaths(manifest).filter(
    (path) => ['', 'Cg=='].includes(valueAt(manifest, path) as string) && valueAt(live, path) !== undefined,
  );
  const aggregated = manifest.kind === 'ClusterRole' && manifest.aggregationRule && manifest.rules ? [['rules']] : [];
  const generated = desired.unstablePaths.filter((path) => valueAt(live, path) !== undefined);
  const ignored = ignoredPaths(context.ignore, live).filter((path) => wouldWrite(manifest, live, path));
  const scaled = (await isAutoscaled(context, desired, live)) ? [REPLICAS] : [];
  return [...scaled, ...injected, ...aggregated, ...generated, ...ignored, ...kappLabelPaths(manifest, live)];
}

/** Whether an apply would set or remove the field. Keeping any other would only make us one of its owners. */
function wouldWrite(manifest: KubeObject, live: KubeObject, path: Path): boolean {
  if (valueAt(manifest, path) !== undefined) return true;
  const item = path.slice(
    0,
    path.findLastIndex((segment, at) => typeof segment !== 'string' && at < path.length - 1) + 1,
  );
  const ours = [MANAGER, ...managersToInherit(live)];
  return valueAt(manifest, item) !== undefined && managersOf(live, path).some((manager) => ours.includes(manager));
}

/** kapp adds its labels where they can never be removed again, or only by restarting every pod. */
function kappLabelPaths(manifest: KubeObject, live: Workload): Path[] {
  if (!isKind(live, Kinds.Job, ...WORKLOAD_KINDS)) return [];
  const templates = itemsOf((manifest as Workload).spec?.volumeClaimTemplates);
  const places: Path[] = [
    ['spec', 'selector', 'matchLabels'],
    ['spec', 'template', 'metadata', 'labels'],
    ...templates.map(({ metadata }) => [
      'spec',
      'volumeClaimTemplates',
      { name: String(metadata?.name) },
      'metadata',
      'labels',
    ]),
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

const autoscaledInGit = new WeakMap<Context['desired'], Set<string>>();

function scaleTargetOf(autoscaler: KubeObject): string {
  const target = valueAt(autoscaler, ['spec', 'scaleTargetRef']) as { kind?: string; name?: string } | undefined;
  return `${autoscaler.metadata.namespace}/${target?.kind}/${target?.name}`;
}

async function isAutoscaled(
  { desired, ledger, world }: Context,
  { ref, manifest, key }: Desired,
  live: Workload,
): Promise<boolean> {
  // An autoscaler leaves 0 alone, so git may both stop a workload and start one that git had stopped.
  if (live.spec?.replicas === undefined || (manifest as Workload).spec?.replicas === 0) return false;
  const stoppedByGit =
    live.spec.replicas === 0 && !ledger.holds.has(key) && managersOf(live, REPLICAS).join() === MANAGER;
  if (stoppedByGit) return false;

  if (!autoscaledInGit.has(desired)) {
    const autoscalers = [...desired.values()].filter((other) => isKind(other.ref, Kinds.Autoscaler));
    autoscaledInGit.set(desired, new Set(autoscalers.map((other) => scaleTargetOf(other.manifest))));
  }
  const self = `${ref.namespace}/${ref.kind}/${ref.name}`;
  if (autoscaledInGit.get(desired)?.has(self)) return true;

  const autoscalers = await world.list(Kinds.Autoscaler, ref.namespace);
  if (autoscalers instanceof Unreadable) return managersOf(live, REPLICAS).includes('kube-controller-manager');
  // Ours are judged by git alone: one that has left it, or now scales something else, no longer counts.
  return autoscalers.some((other) => scaleTargetOf(other) === self && !ledger.inventory.has(keyOfObject(other)));
}
