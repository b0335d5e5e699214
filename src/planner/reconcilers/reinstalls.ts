// What a reconciler deletes although git still has it.

import type { Application } from '../../base/application.js';
import { ArgoCd, hasSyncOption } from '../../kube/argocd.js';
import { type HelmRelease, releaseOf } from '../../kube/flux.js';
import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../kube/object.js';
import { identityOf } from '../compare/changed-fields.js';
import { isInRelease, whyLeftInCluster } from '../data/reconciler-pruning.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { profileOf } from '../facts/profiles.js';
import { keepMarkFor } from '../facts/reconciled.js';
import { changesApplication } from '../facts/reconciler-view.js';
import { announceGap } from '../objects/write.js';
import { combine, type ObjectPlan, type Plans, risk } from '../procedure/object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';

/** Git still has these objects, and they are deleted all the same: with their old application, by an uninstall, or by a sync. */
export async function planReinstalls(facts: Facts, plans: Plans): Promise<Plans> {
  const { reconciled, desired, reader } = facts;
  const replanned = new Map<string, ObjectPlan<MaybeGate>>();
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
      replanned.set(key, recreated(facts, one, live, `with all that ${describeRef(deployer.ref)} deployed`));
    else if (isKind(live, Kinds.Claim, Kinds.Volume) || profileOf(facts, live)) {
      const cause = whyRemade(facts, one, live);
      if (cause) replanned.set(key, recreated(facts, one, live, cause));
    }
  }
  for (const [key, application] of reconciled?.applications ?? []) {
    const live = reader.live(application.ref);
    const cause = live && whyReinstalled(application, live);
    if (!cause || !application.object) continue;
    const message = `The HelmRelease's ${cause} changes, so Flux uninstalls the release, and installs it anew.`;
    const next =
      'Undo that change. To keep the release through a new targetNamespace or chart, see releaseName and upgrade.chartNameChangeStrategy.';
    const outcomes = [{ object: application.object, replaces: true }];
    replanned.set(key, combine(plans.get(key), risk('replace', application, message, next), { outcomes }));
  }
  return replanned;
}

/** Argo CD takes `Force=true` from the object alone, and then spares no object for being as it should be. */
function whyRemade(
  facts: Facts,
  { key, manifest, annotations, application }: Desired,
  live: KubeObject,
): string | undefined {
  if (annotations.hook?.upgrade && !hookOf(live)) return 'since it becomes a hook';
  const object = application?.object;
  if (!object || !isKind(object, ArgoCd.Application)) return undefined;
  const isForced = hasSyncOption('Force=true', undefined, manifest) && hasSyncOption('Replace=true', object, manifest);
  const isSynced = (): boolean =>
    hasSyncOption('ApplyOutOfSyncOnly=true', object) ? facts.changes.has(key) : changesApplication(facts, application);
  return isForced && isSynced() ? 'in the sync, under Force=true and Replace=true' : undefined;
}

function whyReinstalled({ object, release }: Application, live: HelmRelease): string | undefined {
  if (!object || !release) return undefined;
  const [wanted, last] = [releaseOf(object), live.status?.history?.[0]];
  // A suspended release may have its new spec already.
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
  cause: string,
): ObjectPlan<MaybeGate> {
  const note = `The object is deleted ${cause}, and then created again.`;
  const { fields = [], live: baseline = identityOf(live) } = changes.get(key) ?? {};
  return combine(announceGap(ref), {
    changes: [{ action: 'replace', object: ref, origin, checked: 'local', note, fields, live: baseline }],
    outcomes: [{ object: manifest, replaces: true }],
  });
}
