// What the planner knows of a target that Flux or Argo CD applies.
import type { Application, Reconciler, Unrendered } from '../../base/application.js';
import { ArgoCd, hasSyncOption } from '../../kube/argocd.js';
import { Flux } from '../../kube/flux.js';
import { isKind } from '../../kube/kinds.js';
import { keepMarksOf } from '../../kube/marks.js';
import { type KindRef, type KubeObject, keyOf, keyOfObject } from '../../kube/object.js';

export interface Reconciled {
  reconciler: Reconciler;
  /** The applications that git has, by key. */
  applications: ReadonlyMap<string, Application>;
  /** By the key of each object of the inventory. Here, an application's `object` is as the cluster has it. */
  deployedBy: ReadonlyMap<string, Application>;
  unrendered?: Unrendered[];
  base?: Base;
  deployBranch?: string;
  /** Absent for the working tree. */
  commit?: string;
}

/** The commit that runs now. With a cluster, each application says which it has applied. */
export interface Base {
  /** Whether the plan's commit differs from it in these files. */
  differsIn(application: Deployer | undefined, paths: string[]): Promise<boolean>;
  renders(application: Deployer): Promise<boolean>;
  /** With no cluster, nothing else shows what these have made. */
  unrendered: Unrendered[];
}

type Deployer = Pick<Application, 'ref' | 'parent'>;

/** How one kind of application treats its objects. */
interface Manners extends KindRef {
  name: string;
  manager: string;
  /** The annotation that keeps an object from being deleted. */
  keepMark: string;
  /** How to keep the application from running a Job. */
  hideJob: string;
}

const MANNERS: Manners[] = [
  {
    ...Flux.Kustomization,
    name: 'Flux',
    manager: 'kustomize-controller',
    keepMark: 'kustomize.toolkit.fluxcd.io/prune: disabled',
    hideJob: 'Annotate it kustomize.toolkit.fluxcd.io/ssa: Ignore.',
  },
  {
    ...Flux.HelmRelease,
    name: 'Flux',
    manager: 'helm-controller',
    keepMark: 'helm.sh/resource-policy: keep',
    hideJob: 'Move it out of the chart into a Kustomization, and annotate it kustomize.toolkit.fluxcd.io/ssa: Ignore.',
  },
  {
    ...ArgoCd.Application,
    name: 'Argo CD',
    manager: 'argocd-controller',
    keepMark: 'argocd.argoproj.io/sync-options: Prune=false,Delete=false',
    hideJob: 'Annotate it argocd.argoproj.io/hook: Skip.',
  },
];

export function isApplication(kind: KindRef): boolean {
  return isKind(kind, ...MANNERS);
}

export function manners({ ref }: Pick<Application, 'ref'>): Manners {
  return MANNERS.find((one) => isKind(ref, one)) as Manners;
}

/** A reconciler heeds only its own marks. Argo CD has one for an object that leaves git, and one for when its Application does. */
export function keepMarkFor(
  application: KindRef,
  object: KubeObject,
  occasion: 'Prune' | 'Delete',
): string | undefined {
  const prefix = isKind(application, Flux.Kustomization) ? 'kustomize.toolkit.fluxcd.io/' : 'helm.sh/';
  const mark = keepMarksOf(object).find((one) => one.startsWith(prefix));
  if (!isKind(application, ArgoCd.Application)) return mark;
  const option = `${occasion}=false`;
  if (hasSyncOption(option, undefined, object)) return option;
  return occasion === 'Delete' ? mark : undefined;
}

export function keepMarkUnder({ deployedBy, applications }: Reconciled, live: KubeObject): string | undefined {
  const application = deployedBy.get(keyOfObject(live));
  return (
    application && keepMarkFor(application.ref, live, applications.has(keyOf(application.ref)) ? 'Prune' : 'Delete')
  );
}
