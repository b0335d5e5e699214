import type { Reconciler } from '../../base/application.js';
import { MANAGER, ownerOf } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';

interface OtherOwner {
  name: string;
  /** Field managers whose fields become ours, so that what leaves git really goes. */
  managers: string[];
  switchOff: string;
  reconciler?: Reconciler;
}

interface Tool extends Omit<OtherOwner, 'name'> {
  mark: string;
  name(value: string): string;
}

const TOOLS: Tool[] = [
  {
    mark: 'argocd.argoproj.io/tracking-id',
    name: (id) => `the Argo CD application ${id.split(':')[0]}`,
    reconciler: 'argocd',
    managers: ['argocd-controller', 'argocd-application-controller'],
    switchOff: 'First remove the application without its resources: argocd app delete NAME --cascade=false',
  },
  {
    mark: 'kustomize.toolkit.fluxcd.io/name',
    name: (name) => `the Flux Kustomization ${name}`,
    reconciler: 'flux',
    managers: ['kustomize-controller'],
    switchOff:
      'First suspend it (flux suspend kustomization NAME), and set its spec.prune to false before you delete it.',
  },
  {
    mark: 'helm.toolkit.fluxcd.io/name',
    name: (name) => `the Flux HelmRelease ${name}`,
    reconciler: 'flux',
    managers: ['helm-controller'],
    switchOff: 'First suspend it (flux suspend helmrelease NAME), and delete it only while it is suspended.',
  },
  {
    mark: 'meta.helm.sh/release-name',
    name: (name) => `the Helm release ${name}`,
    managers: ['helm'],
    switchOff:
      "Never run helm uninstall, which would delete it. Afterwards, drop Helm's record instead: kubectl delete secret -l owner=helm,name=RELEASE",
  },
  {
    mark: 'kapp.k14s.io/app',
    name: () => 'a kapp app',
    managers: ['kapp'],
    switchOff: "Never run kapp delete, which would delete it. Afterwards, delete the app's own ConfigMap instead.",
  },
  ...Object.entries({
    'kluctl.io/discriminator': 'kluctl',
    'config.k8s.io/owning-inventory': 'kpt or Config Sync',
    'applyset.kubernetes.io/part-of': 'a kubectl ApplySet',
  }).map(([mark, name]) => ({
    mark,
    name: (): string => name,
    managers: ['kluctl'],
    switchOff: 'Stop that tool from applying and pruning it first.',
  })),
];

const KUBECTL_CREATORS = /^kubectl(-client-side-apply|-last-applied|-create|-replace|-run|-expose)?$/;

/** The tool or target that manages a live object which is not ours. */
export function otherOwnerOf(live: KubeObject): OtherOwner | undefined {
  const target = ownerOf(live);
  if (target) {
    const switchOff = 'That target will forget the object, without deleting it, once it leaves its sources.';
    return { name: `the gateplan target ${target}`, managers: [], switchOff };
  }
  const { annotations, labels, ownerReferences } = live.metadata;
  for (const { mark, name, ...tool } of TOOLS) {
    const value = annotations?.[mark] ?? labels?.[mark];
    if (value !== undefined) return { ...tool, name: name(value) };
  }
  // Before version 3, Argo CD marks its objects only with a label that every chart has.
  const [argo] = TOOLS;
  if (argo && live.metadata.managedFields?.some(({ manager }) => argo.managers.includes(manager))) {
    return { ...argo, name: argo.name(labels?.['app.kubernetes.io/instance'] ?? 'that applied it') };
  }
  const controller = ownerReferences?.find((owner) => owner.controller);
  const switchOff = 'The controller may undo the change. It is usually better to change the owner instead.';
  return controller && { name: `${controller.kind}/${controller.name}`, managers: [], switchOff };
}

/** The managers that an adopted object's fields are taken from. Those of controllers keep theirs. */
export function managersToInherit(live: KubeObject): string[] {
  const ofTool = otherOwnerOf(live)?.managers ?? [];
  const entries = (live.metadata.managedFields ?? []).filter(({ manager, subresource, fieldsV1 }) => {
    if (subresource || manager === MANAGER) return false;
    const isClientSide = JSON.stringify(fieldsV1 ?? {}).includes('/last-applied-configuration');
    return KUBECTL_CREATORS.test(manager) || ofTool.includes(manager) || isClientSide;
  });
  return [...new Set(entries.map((entry) => entry.manager))].sort();
}
