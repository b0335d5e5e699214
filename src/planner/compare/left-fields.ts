// Fields that a reconciler's apply leaves as they are, although its rendered manifest lacks them or differs.
import { type ArgoApplication, ArgoCd, hasSyncOption, TRACKING_ID } from '../../kube/argocd.js';
import { ownerLabelsOf } from '../../kube/flux.js';
import { isKind, itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, valueAt } from '../../kube/path.js';
import type { Desired } from '../desired/desired.js';
import { ignoredPaths } from '../facts/ignore-rules.js';

const FINALIZERS: Path = ['metadata', 'finalizers'];

export function pathsLeftByReconciler({ application, manifest }: Desired, live: KubeObject): Path[] {
  if (!application) return [];
  const { ref, object } = application;
  const label = (name: string): Path => ['metadata', 'labels', name];
  // Flux's controllers put their finalizers on under the names by which they apply.
  const ofController = /\.fluxcd\.io\//.test(manifest.apiVersion) && !manifest.metadata.finalizers ? [FINALIZERS] : [];
  if (!isKind(ref, ArgoCd.Application))
    return [...ofController, ...(object ? [] : Object.keys(ownerLabelsOf(ref)).map(label))];

  // How Argo CD marks an object depends on its own settings, so the marks that it has made count.
  const tracking: Path = ['metadata', 'annotations', TRACKING_ID];
  const marks =
    valueAt(live, tracking) === undefined
      ? ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance'].map(label)
      : [tracking];
  return [...marks.filter((path) => valueAt(live, path) !== undefined), ...(object ? ignoredBy(object, live) : [])];
}

/** Without `RespectIgnoreDifferences`, a sync overwrites ignored fields all the same. */
function ignoredBy(application: ArgoApplication, live: KubeObject): Path[] {
  const rules = itemsOf(application.spec?.ignoreDifferences).map(
    ({ kind, name, namespace, jsonPointers, managedFieldsManagers }) => ({
      kind: kind === '*' ? undefined : kind,
      name,
      namespace,
      paths: jsonPointers,
      managers: managedFieldsManagers,
    }),
  );
  return hasSyncOption('RespectIgnoreDifferences=true', application) ? ignoredPaths(rules, live) : [];
}
