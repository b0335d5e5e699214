// How a manifest reads when Flux or Argo CD applies it.
import type { Manifest } from '../../base/manifest.js';
import type { Problem } from '../../base/problem.js';
import { Flux } from '../../kube/flux.js';
import { hookOf, isSkippedHook } from '../../kube/hooks.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, type Job, Kinds } from '../../kube/kinds.js';
import { ignoreMarkOf } from '../../kube/marks.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import type { Annotations } from './annotations.js';

type Made = Pick<Manifest, 'application' | 'isOnlyCreated'> & { manifest: KubeObject };

const DISABLED = 'kustomize.toolkit.fluxcd.io/reconcile';

/** A Kustomization applies a hook like any other object. */
export function runsHooks({ application }: Pick<Manifest, 'application'>): boolean {
  return !application || !isKind(application.ref, Flux.Kustomization);
}

export function isPassedOver({ object, application }: Pick<Manifest, 'object' | 'application'>): boolean {
  if (runsHooks({ application })) return isSkippedHook(object);
  const { labels, annotations } = object.metadata;
  return (
    /^(kustomize\.toolkit|config\.kubernetes)/.test(ignoreMarkOf(object) ?? '') ||
    { ...labels, ...annotations }[DISABLED] === 'disabled'
  );
}

/** Only gateplan may run a Job that needs a stop, or that is a template. */
export function isGateplansJob({ whileStopped, template }: Annotations): boolean {
  return whileStopped.length > 0 || template !== undefined;
}

export function isRunByReconciler({ manifest, application }: Made): boolean {
  return !isPassedOver({ object: manifest, application }) && !(manifest as Job).spec?.suspend;
}

/** Flux knows no waves. A restart for changed configuration would depend on who sees the commit first. */
export function underReconciler(annotations: Annotations, { application }: Manifest): Annotations {
  const isFlux = application !== undefined && isKind(application.ref, Flux.Kustomization, Flux.HelmRelease);
  const isHook = runsHooks({ application }) && !isGateplansJob(annotations);
  return {
    ...annotations,
    hook: isHook ? annotations.hook : undefined,
    wave: isFlux ? 0 : annotations.wave,
    restartOnChange: false,
  };
}

/** Of two applications that make one object, the first counts, unless it only stands in for the other. */
export function settleTwins(
  first: Made,
  { object, application, isOnlyCreated }: Manifest,
): 'first' | 'second' | Problem {
  if (first.isOnlyCreated || !first.application?.object) return isOnlyCreated ? 'first' : 'second';
  const isShared = isOnlyCreated || !application?.object || isKind(object, Kinds.Namespace) || hookOf(object);
  if (isShared || (isKind(object, Kinds.Crd) && jsonEqual(first.manifest.spec, object.spec))) return 'first';
  const message = `${describeRef(first.application.ref)} makes it too, so the two take it from each other. That one's is shown.`;
  return { code: 'duplicate-object', message, next: 'Remove it from one of them.' };
}
