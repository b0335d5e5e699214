// What a reconciler deletes: of what has left git, and when a release is renamed.
import type { Application } from '../../base/application.js';
import { type ArgoApplication, ArgoCd, syncsByItself } from '../../kube/argocd.js';
import { Flux, type HelmRelease, type Kustomization, releaseOf } from '../../kube/flux.js';
import { isKind, WORKLOAD_KINDS } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../kube/object.js';
import { identityOf } from '../compare/changed-fields.js';
import { prunes } from '../data/reconcilers.js';
import type { Desired } from '../desired/desired.js';
import { type Facts, keepMarkIn } from '../facts.js';
import { combine, consequence, type ObjectPlan, risk } from '../object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';
import { keepMarkFor, type Reconciled } from './reconciled.js';

type Plan = ObjectPlan<MaybeGate>;

/** For an object of the inventory, if git no longer had it. Undefined if it would be deleted. */
export function whyLeftInCluster(facts: Facts, reconciled: Reconciled, key: string): string | undefined {
  const [deployer, item] = [reconciled.deployedBy.get(key), facts.state.inventory.get(key)];
  const live = item && facts.reader.live(item.object);
  if (!deployer?.object || !live) return undefined;
  const name = describeRef(deployer.ref);
  const mark = keepMarkIn(facts, live);
  if (mark) return `it is marked ${mark}`;
  if (isKind(deployer.ref, Flux.HelmRelease) && !isInRelease(live))
    return 'Helm deletes no CRD, hook or namespace of its own';

  const inGit = reconciled.applications.get(keyOf(deployer.ref));
  if (inGit) return prunesLeavers(inGit.object ?? deployer.object) ? undefined : `${name} does not prune`;
  if (whyLeftInCluster(facts, reconciled, keyOf(deployer.ref))) return `so does ${name}`;
  return prunes(deployer.object) ? undefined : `${name} goes without deleting it`;
}

function isInRelease({ metadata }: KubeObject): boolean {
  return metadata.annotations?.['meta.helm.sh/release-name'] !== undefined;
}

/** Whoever syncs an Application by hand is taken to prune. */
function prunesLeavers(application: KubeObject): boolean {
  if (isKind(application, Flux.Kustomization)) return (application as Kustomization).spec?.prune === true;
  const isAutomated = isKind(application, ArgoCd.Application) && syncsByItself(application);
  return !isAutomated || (application as ArgoApplication).spec?.syncPolicy?.automated?.prune === true;
}

/** Git still has these objects, and they are deleted all the same: with their old application, or by an uninstall. */
export async function planReinstalls(facts: Facts, plans: ReadonlyMap<string, Plan>): Promise<Map<string, Plan>> {
  const { reconciled, desired, reader } = facts;
  const replanned = new Map<string, Plan>();
  for (const [key, deployer] of reconciled?.deployedBy ?? []) {
    const [one, inGit] = [desired.get(key), reconciled?.applications.get(keyOf(deployer.ref))];
    const live = one && reader.live(one.ref);
    if (!reconciled || !one || !live || !deployer.object) continue;
    const isUninstalled =
      inGit &&
      whyReinstalled(inGit, deployer.object) &&
      isInRelease(live) &&
      !keepMarkFor(deployer.ref, live, 'Delete');
    if (isUninstalled || (!inGit && !whyLeftInCluster(facts, reconciled, key)))
      replanned.set(key, recreated(facts, one, live, deployer));
  }
  for (const [key, application] of reconciled?.applications ?? []) {
    const live = reader.live(application.ref);
    const cause = live && whyReinstalled(application, live);
    if (!cause || !application.object) continue;
    const message = `The HelmRelease's ${cause} changes, so Flux uninstalls the release, and installs it anew.`;
    const next =
      'Undo that change. To keep the release through a new targetNamespace or chart, see releaseName and upgrade.chartNameChangeStrategy.';
    replanned.set(
      key,
      combine(plans.get(key), risk('replace', application, message, next), {
        outcomes: [{ object: application.object, replaces: true }],
      }),
    );
  }
  return replanned;
}

function whyReinstalled({ object, release }: Application, live: HelmRelease): string | undefined {
  if (!object || !release) return undefined;
  const [wanted, last] = [releaseOf(object), live.status?.history?.[0]];
  // Its spec may have changed already, while it is suspended.
  const has = last
    ? { ...last, storageNamespace: live.status?.storageNamespace ?? releaseOf(live).storageNamespace }
    : releaseOf(live);
  const keepsRelease = (object as HelmRelease).spec?.upgrade?.chartNameChangeStrategy === 'InPlaceUpdate';
  if (has.name !== wanted.name) return 'release name';
  if (has.namespace !== wanted.namespace) return 'target namespace';
  if (has.storageNamespace !== wanted.storageNamespace) return 'storage namespace';
  return !keepsRelease && (last?.chartName ?? release.chart) !== release.chart ? "chart's name" : undefined;
}

function recreated(
  { changes }: Facts,
  { key, ref, origin, manifest }: Desired,
  live: KubeObject,
  deployer: Application,
): Plan {
  const note = `The object is deleted with all that ${describeRef(deployer.ref)} deployed, and then created again.`;
  const { fields = [], live: baseline = identityOf(live) } = changes.get(key) ?? {};
  return combine(
    isKind(ref, ...WORKLOAD_KINDS) &&
      consequence('downtime', ref, 'has no pods between its deletion and its new rollout'),
    {
      changes: [{ action: 'replace', object: ref, origin, checked: 'local', note, fields, live: baseline }],
      outcomes: [{ object: manifest, replaces: true }],
    },
  );
}
