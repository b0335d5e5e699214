import { type KubeObject, keyOf, type ObjectRef } from '../kube/object.js';
import type { Origin, Problem } from './problem.js';

/** A Kustomization or a HelmRelease of Flux's, or an Application of Argo CD's. */
export interface Application {
  ref: ObjectRef;
  /** As git has it, or else as the cluster does. Absent for a source's own files, where nothing shows what applies them. */
  object?: KubeObject;
  origin?: Origin;
  /** What applies its object. */
  parent?: Application;
  /** For its objects that name none. */
  namespace?: string;
  /** The ConfigMaps, Secrets and sources that it was rendered from. */
  inputs: ObjectRef[];
  /** Whether it is rendered straight from the commit. */
  readsCommit?: boolean;
  /** The revisions that it names, in whose place the commit was read on the guess that its merge reaches them. */
  standsInFor?: string[];
  /** The GitRepository that brings Flux the commit, if it needs that. */
  repository?: ObjectRef;
  isUnrendered?: boolean;
  /** For a HelmRelease. */
  release?: {
    chart: string;
    /** Helm has this version of the chart with these values, so Flux has nothing to upgrade. */
    isCurrent: boolean;
  };
}

/** An application that could not be rendered, or a generator of applications that is not run. */
export interface Unrendered {
  ref: ObjectRef;
  origin?: Origin;
  cause: Problem;
  /** The reconciler would fail on it too. Otherwise only gateplan lacks something, such as a plugin or a login. */
  isBroken: boolean;
  /** For a generator: its applications in the cluster, if it has any. They are known until it changes. */
  generated?: ObjectRef[];
  /** The objects that it is made from. */
  inputs: ObjectRef[];
  /** What it reads in this repository, as globs. One that ends in a slash stands for the folders' names alone. */
  paths: string[];
  /** What applies its object. */
  parent?: Application;
}

export type Reconciler = 'flux' | 'argocd';

export function ancestorsOf({ parent }: Pick<Application, 'parent'>): Application[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** Without the stand-in for what applies a source's own files. */
export function byKey(applications: Application[]): Map<string, Application> {
  return new Map(applications.flatMap((one) => (one.object ? [[keyOf(one.ref), one] as const] : [])));
}

export function reconcilerOf(sources: { flux?: string; argocd?: string }[]): Reconciler | undefined {
  return sources[0]?.flux ? 'flux' : sources[0]?.argocd ? 'argocd' : undefined;
}
