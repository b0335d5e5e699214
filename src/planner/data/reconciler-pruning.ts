// Whether a reconciler deletes what has left git.

import { type ArgoApplication, ArgoCd, syncsByItself } from '../../kube/argocd.js';
import { Flux, type Kustomization } from '../../kube/flux.js';
import { isKind } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../kube/object.js';
import { type Facts, keepMarkIn } from '../facts/facts.js';
import type { Reconciled } from '../facts/reconciled.js';
import { prunes } from './reconcilers.js';

/** Why an object of the inventory would stay if git no longer had it. Undefined if it would be deleted. */
export function whyLeftInCluster(
  facts: Facts,
  reconciled: Reconciled,
  key: string,
  below: string[] = [],
): string | undefined {
  const [deployer, item] = [reconciled.deployedBy.get(key), facts.state.inventory.get(key)];
  const live = item && facts.reader.live(item.object);
  if (!deployer?.object || !live) return undefined;
  const name = describeRef(deployer.ref);
  const mark = keepMarkIn(facts, live);
  if (mark) return `it is marked ${mark}`;
  if (isKind(deployer.ref, Flux.HelmRelease) && !isInRelease(live))
    return 'Helm deletes no CRD, hook or namespace of its own';

  const inGit = reconciled.applications.get(keyOf(deployer.ref));
  // An application that deploys itself is still there to apply the commit that drops it.
  if (inGit || [key, ...below].includes(keyOf(deployer.ref)))
    return prunesLeavers(inGit?.object ?? deployer.object) ? undefined : `${name} does not prune`;
  if (whyLeftInCluster(facts, reconciled, keyOf(deployer.ref), [key, ...below])) return `so does ${name}`;
  return prunes(deployer.object) ? undefined : `${name} goes without deleting it`;
}

export function isInRelease({ metadata }: KubeObject): boolean {
  return metadata.annotations?.['meta.helm.sh/release-name'] !== undefined;
}

/** Whoever syncs an Application by hand is taken to prune. */
function prunesLeavers(application: KubeObject): boolean {
  if (isKind(application, Flux.Kustomization)) return (application as Kustomization).spec?.prune === true;
  const isAutomated = isKind(application, ArgoCd.Application) && syncsByItself(application);
  return !isAutomated || (application as ArgoApplication).spec?.syncPolicy?.automated?.prune === true;
}
