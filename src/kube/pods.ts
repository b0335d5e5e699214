import {
  type Container,
  type ContainerStatus,
  isKind,
  isTrue,
  itemsOf,
  type Job,
  Kinds,
  type Pod,
  type PodSpec,
  type PodTemplate,
  WORKLOAD_KINDS,
  type Workload,
} from './kinds.js';
import { controllerOf, type KindRef, type KubeObject, type ObjectRef } from './object.js';
import { valueAt } from './path.js';

export function podTemplateOf(object: KubeObject): PodTemplate | undefined {
  if (isKind(object, Kinds.Pod)) return object as Pod;
  if (isKind(object, Kinds.Job, ...WORKLOAD_KINDS)) return (object as Workload).spec?.template ?? undefined;
  if (isKind(object, Kinds.CronJob)) return (object.spec as { jobTemplate?: Job })?.jobTemplate?.spec?.template;
  return undefined;
}

export function containersOf(spec: PodSpec | undefined): Container[] {
  return [...itemsOf(spec?.initContainers), ...itemsOf(spec?.containers)];
}

/** The claims that a pod, or the pods of a workload, mount by name. */
export function mountedClaims(object: KubeObject): string[] {
  const volumes = itemsOf(podTemplateOf(object)?.spec?.volumes);
  return volumes.map((volume) => volume.persistentVolumeClaim?.claimName).filter(isName);
}

/** Manifests are read before the server has validated them, so a name may be anything. */
function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

/** The ConfigMaps and Secrets that a pod, or the pods of a workload, read. */
export function configurationOf(object: KubeObject, withPullSecrets = true): ObjectRef[] {
  const spec = podTemplateOf(object)?.spec;
  if (!spec) return [];
  const volumes = itemsOf(spec.volumes);
  const projected = volumes.flatMap((volume) => itemsOf(volume.projected?.sources));
  const env = containersOf(spec).flatMap((container) => itemsOf(container.env));
  const envFrom = containersOf(spec).flatMap((container) => itemsOf(container.envFrom));
  const refs = (kind: KindRef, names: (string | undefined)[]): ObjectRef[] =>
    [...new Set(names)].filter(isName).map((name) => ({ ...kind, namespace: object.metadata.namespace, name }));
  return [
    ...refs(Kinds.ConfigMap, [
      ...[...volumes, ...projected].map((source) => source.configMap?.name),
      ...env.map((variable) => variable.valueFrom?.configMapKeyRef?.name),
      ...envFrom.map((source) => source.configMapRef?.name),
    ]),
    ...refs(Kinds.Secret, [
      ...volumes.map((volume) => volume.secret?.secretName),
      ...projected.map((source) => source.secret?.name),
      ...env.map((variable) => variable.valueFrom?.secretKeyRef?.name),
      ...envFrom.map((source) => source.secretRef?.name),
      ...itemsOf(withPullSecrets ? spec.imagePullSecrets : []).map((secret) => secret.name),
    ]),
  ];
}

/** Whether this workload or Job made the pod. Selectors alone cannot tell, since two of them may overlap. */
export function belongsTo(pod: KubeObject, { kind, name }: { kind: string; name: string }): boolean {
  const owner = controllerOf(pod);
  if (kind !== 'Deployment') return owner?.kind === kind && owner.name === name;
  const suffix = `-${pod.metadata.labels?.['pod-template-hash']}`;
  // The controller cuts a long name to make room for the hash.
  return owner?.kind === 'ReplicaSet' && owner.name === name.slice(0, 253 - suffix.length) + suffix;
}

/** False only once every container has ended for good. A terminating pod may still be writing, whatever its phase. */
export function mayBeRunning(pod: Pod): boolean {
  return pod.metadata.deletionTimestamp !== undefined || !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');
}

export function gracePeriodOf(object: KubeObject): number {
  const seconds = podTemplateOf(object)?.spec?.terminationGracePeriodSeconds;
  return typeof seconds === 'number' && Number.isInteger(seconds) && seconds >= 0 ? seconds : 30;
}

export function imagesOf(object: KubeObject): string[] {
  return [...new Set(containersOf(podTemplateOf(object)?.spec).map(({ image }) => String(image)))].sort();
}

export function startsPods(object: KubeObject): boolean {
  return valueAt(object, ['spec', 'replicas']) !== 0 && valueAt(object, ['spec', 'suspend']) !== true;
}

/** Whether its controller replaces its pods when their template changes. */
export function rollsByItself(workload: Workload): boolean {
  const { paused, updateStrategy } = workload.spec ?? {};
  const hasRollouts = isKind(workload, Kinds.Deployment, Kinds.StatefulSet, Kinds.DaemonSet);
  return hasRollouts && !paused && updateStrategy?.type !== 'OnDelete';
}

/** A pod that is neither over nor on its way out. */
export function isActive(pod: Pod): boolean {
  return mayBeRunning(pod) && !pod.metadata.deletionTimestamp;
}

/** CRI-O fails the inspection of a short name that more than one registry could have. */
const PULL_FAILURES = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ErrImageNeverPull',
  'ImageInspectError',
];

/** A container of the pod that waits because its image cannot be pulled. */
export function failedPullOf({ status }: Pod): ContainerStatus | undefined {
  return itemsOf(status?.containerStatuses).find(({ state }) => PULL_FAILURES.includes(state?.waiting?.reason ?? ''));
}

export function isRolledOut({ metadata, spec, status = {} }: Workload): boolean {
  const counts = [status.replicas, status.updatedReplicas, status.readyReplicas];
  const isObserved = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0) && !metadata.deletionTimestamp;
  return isObserved && counts.every((count = 0) => count === (spec?.replicas ?? 1));
}

export function serves(pod: Pod | undefined): boolean {
  return pod !== undefined && isTrue(pod, 'Ready') && !pod.metadata.deletionTimestamp;
}

/** No container of the pod has ever run, and none is about to. */
export function hasNeverStarted(pod: Pod): boolean {
  const containers = itemsOf(pod.status?.containerStatuses);
  const isStuck =
    failedPullOf(pod) !== undefined ||
    containers.some(({ state }) => state?.waiting?.reason === 'CreateContainerConfigError') ||
    itemsOf(pod.status?.conditions).some(({ reason }) => reason === 'Unschedulable');
  return isStuck && containers.every(({ state, restartCount }) => state?.waiting && !restartCount);
}
