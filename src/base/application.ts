import { type KubeObject, keyOf, type ObjectRef } from '../kube/object.js';
import type { Origin } from './problem.js';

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

export type Reconciler = 'flux' | 'argocd';

export function ancestorsOf({ parent }: Application): Application[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** Without the stand-in for what applies a source's own files. */
export function byKey(applications: Application[]): Map<string, Application> {
  return new Map(applications.flatMap((one) => (one.object ? [[keyOf(one.ref), one] as const] : [])));
}

export function reconcilerOf(sources: { flux?: string; argocd?: string }[]): Reconciler | undefined {
  return sources[0]?.flux ? 'flux' : sources[0]?.argocd ? 'argocd' : undefined;
}
