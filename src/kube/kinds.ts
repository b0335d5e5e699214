// Typed views of the built-in kinds that we look into, with only the fields that we read.
import { groupKindOf, groupOf, type KindRef, type KubeObject, type Metadata } from './object.js';

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** How a pod names a ConfigMap or Secret. */
export interface ConfigSource {
  name?: string;
  optional?: boolean;
  key?: string;
  items?: { key?: string; path?: string }[];
}

export interface Container {
  name: string;
  image?: string;
  command?: string[];
  args?: string[];
  env?: {
    name?: string;
    value?: string;
    valueFrom?: { configMapKeyRef?: ConfigSource; secretKeyRef?: ConfigSource };
  }[];
  envFrom?: { prefix?: string; configMapRef?: ConfigSource; secretRef?: ConfigSource }[];
  volumeMounts?: { name: string; mountPath?: string; subPath?: string; subPathExpr?: string; readOnly?: boolean }[];
  ports?: { containerPort?: number; hostPort?: number; protocol?: string }[];
  resources?: { requests?: Record<string, unknown>; limits?: Record<string, unknown> };
  readinessProbe?: object;
  startupProbe?: object;
  /** `Always` makes an init container a sidecar. */
  restartPolicy?: string;
  volumeDevices?: { name: string; devicePath?: string }[];
}

export interface PodVolume {
  name: string;
  configMap?: ConfigSource;
  secret?: ConfigSource & { secretName?: string };
  projected?: { sources?: { configMap?: ConfigSource; secret?: ConfigSource }[] };
  persistentVolumeClaim?: { claimName: string; readOnly?: boolean };
}

export interface PodSpec {
  containers?: Container[];
  initContainers?: Container[];
  volumes?: PodVolume[];
  imagePullSecrets?: ConfigSource[];
  serviceAccountName?: string;
  hostname?: string;
  subdomain?: string;
  hostNetwork?: boolean;
  nodeName?: string;
  nodeSelector?: Record<string, string>;
  priorityClassName?: string;
  runtimeClassName?: string;
  terminationGracePeriodSeconds?: number;
}

export interface PodTemplate {
  metadata?: Partial<Metadata>;
  spec?: PodSpec;
}

interface ContainerState {
  running?: { startedAt?: string };
  waiting?: { reason?: string; message?: string };
  terminated?: { reason?: string; exitCode?: number; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  restartCount?: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface Pod extends KubeObject {
  spec?: PodSpec & { restartPolicy?: string; nodeName?: string; subdomain?: string };
  status?: {
    phase?: string;
    reason?: string;
    /** Why the pod was evicted or rejected. */
    message?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface ClaimSpec {
  storageClassName?: string;
  accessModes?: string[];
  volumeMode?: string;
  volumeName?: string;
  volumeAttributesClassName?: string;
  dataSource?: { kind: string; name: string };
  dataSourceRef?: { kind: string; name: string };
  resources?: { requests?: { storage?: string } };
}

export interface Claim extends KubeObject {
  spec?: ClaimSpec;
  status?: {
    phase?: string;
    capacity?: { storage?: string };
    allocatedResources?: { storage?: string };
    conditions?: Condition[];
    allocatedResourceStatuses?: { storage?: string };
  };
}

export interface PersistentVolume extends KubeObject {
  spec?: {
    capacity?: { storage?: string };
    persistentVolumeReclaimPolicy?: string;
    claimRef?: { namespace?: string; name?: string; uid?: string };
    storageClassName?: string;
    accessModes?: string[];
    volumeMode?: string;
    nodeAffinity?: object;
    hostPath?: { path?: string };
    local?: { path?: string };
    nfs?: { server?: string; path?: string };
    csi?: { driver?: string; volumeHandle?: string; volumeAttributes?: Record<string, string> };
  };
  status?: { phase?: string };
}

/** A Deployment, StatefulSet, DaemonSet or ReplicaSet. */
export interface Workload extends KubeObject {
  spec?: {
    replicas?: number;
    paused?: boolean;
    progressDeadlineSeconds?: number;
    selector?: LabelSelector;
    template?: PodTemplate;
    serviceName?: string;
    podManagementPolicy?: string;
    minReadySeconds?: number;
    ordinals?: { start?: number };
    strategy?: { type?: string; rollingUpdate?: { maxUnavailable?: number | string; maxSurge?: number | string } };
    updateStrategy?: {
      type?: string;
      rollingUpdate?: { partition?: number; maxSurge?: number | string; maxUnavailable?: number | string };
    };
    volumeClaimTemplates?: { metadata?: Partial<Metadata>; spec?: ClaimSpec }[];
    persistentVolumeClaimRetentionPolicy?: { whenDeleted?: string; whenScaled?: string };
  };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    terminatingReplicas?: number;
    currentRevision?: string;
    updateRevision?: string;
    desiredNumberScheduled?: number;
    currentNumberScheduled?: number;
    numberMisscheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
}

export interface Job extends KubeObject {
  spec?: {
    suspend?: boolean;
    completions?: number;
    podFailurePolicy?: object;
    ttlSecondsAfterFinished?: number;
    template?: PodTemplate;
  };
  status?: {
    conditions?: Condition[];
    succeeded?: number;
    failed?: number;
    uncountedTerminatedPods?: object;
    startTime?: string;
  };
}

export interface Service extends KubeObject {
  spec?: { type?: string; clusterIP?: string; selector?: Record<string, string>; ports?: { nodePort?: number }[] };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

export interface EndpointSlice extends KubeObject {
  endpoints?: { conditions?: { ready?: boolean; terminating?: boolean } }[];
}

export interface Crd extends KubeObject {
  spec?: {
    group?: string;
    scope?: string;
    names?: { kind?: string; plural?: string };
    versions?: {
      name: string;
      served?: boolean;
      subresources?: { status?: object };
      schema?: { openAPIV3Schema?: object };
    }[];
  };
}

export interface Binding extends KubeObject {
  roleRef?: { kind: string; name: string };
  subjects?: { kind: string; name: string; namespace?: string }[];
}

export interface Webhook {
  name: string;
  clientConfig?: { caBundle?: string; service?: { namespace: string; name: string } };
  rules?: { apiGroups?: string[]; resources?: string[]; operations?: string[]; scope?: string }[];
  failurePolicy?: string;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: Webhook[];
}

export const Kinds = {
  Namespace: { apiVersion: 'v1', kind: 'Namespace' },
  ConfigMap: { apiVersion: 'v1', kind: 'ConfigMap' },
  Secret: { apiVersion: 'v1', kind: 'Secret' },
  ServiceAccount: { apiVersion: 'v1', kind: 'ServiceAccount' },
  Service: { apiVersion: 'v1', kind: 'Service' },
  Pod: { apiVersion: 'v1', kind: 'Pod' },
  Event: { apiVersion: 'v1', kind: 'Event' },
  Claim: { apiVersion: 'v1', kind: 'PersistentVolumeClaim' },
  Volume: { apiVersion: 'v1', kind: 'PersistentVolume' },
  Quota: { apiVersion: 'v1', kind: 'ResourceQuota' },
  LimitRange: { apiVersion: 'v1', kind: 'LimitRange' },
  Deployment: { apiVersion: 'apps/v1', kind: 'Deployment' },
  StatefulSet: { apiVersion: 'apps/v1', kind: 'StatefulSet' },
  DaemonSet: { apiVersion: 'apps/v1', kind: 'DaemonSet' },
  ReplicaSet: { apiVersion: 'apps/v1', kind: 'ReplicaSet' },
  Revision: { apiVersion: 'apps/v1', kind: 'ControllerRevision' },
  Job: { apiVersion: 'batch/v1', kind: 'Job' },
  CronJob: { apiVersion: 'batch/v1', kind: 'CronJob' },
  Autoscaler: { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' },
  Lease: { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' },
  EndpointSlice: { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice' },
  StorageClass: { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' },
  PriorityClass: { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' },
  RuntimeClass: { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' },
  Ingress: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
  IngressClass: { apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass' },
  NetworkPolicy: { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' },
  ClusterRole: { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
  RoleBinding: { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding' },
  ClusterRoleBinding: { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding' },
  Crd: { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
  ApiService: { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' },
  ValidatingWebhooks: { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' },
  MutatingWebhooks: { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' },
  Snapshot: { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot' },
  Budget: { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' },
  SnapshotClass: { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshotClass' },
} as const satisfies Record<string, KindRef>;

export const WORKLOAD_KINDS = [Kinds.Deployment, Kinds.StatefulSet, Kinds.DaemonSet, Kinds.ReplicaSet];
export const POD_KINDS = [Kinds.Pod, Kinds.Job, Kinds.CronJob, ...WORKLOAD_KINDS];
export const WEBHOOK_KINDS = [Kinds.ValidatingWebhooks, Kinds.MutatingWebhooks];

/** Compares group and kind: an operator may have a `Service` or a `StatefulSet` of its own. */
export function isKind(subject: KindRef, ...kinds: KindRef[]): boolean {
  return kinds.some(
    (kind) =>
      kind.kind === subject.kind &&
      (kind.apiVersion === subject.apiVersion || groupKindOf(kind) === groupKindOf(subject)),
  );
}

const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|networking|node|resource|scheduling|storage|rbac\.authorization|(flowcontrol|internal)\.apiserver)\.k8s\.io)$/;

export function isCustom({ apiVersion }: KindRef): boolean {
  return !BUILT_IN_GROUP.test(groupOf(apiVersion));
}

/** Manifests are read before the server has validated them, so any list in one may be malformed. */
export function itemsOf<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter((item) => item !== null && item !== undefined) : [];
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  const status = object.status as { conditions?: Condition[] } | undefined;
  return itemsOf(status?.conditions).find((condition) => condition.type === type);
}

export function isTrue(object: KubeObject, conditionType: string): boolean {
  return conditionOf(object, conditionType)?.status === 'True';
}
