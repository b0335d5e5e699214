// What the cluster and the node say, read with the lab's own client.
import type { KubeObject } from '../lab/api.js';
import { eventually } from '../lab/eventually.js';
import type { Lab } from '../lab/lab.js';
import type { Mounting } from '../lab/simulation/volume-history.js';
import type { Names } from './application.js';

const KINDS = {
  pods: 'Pod',
  sets: 'StatefulSet',
  deployments: 'Deployment',
  claims: 'PersistentVolumeClaim',
  secrets: 'Secret',
  configMaps: 'ConfigMap',
  accounts: 'ServiceAccount',
  autoscalers: 'HorizontalPodAutoscaler',
};

export type Reality = Record<keyof typeof KINDS | 'volumes', KubeObject[]> & {
  mountings: Mounting[];
  /** Those of the CRD's one object that its schema still has. */
  customFields: string[];
};

export const idOf = ({ kind, metadata }: KubeObject): string => `${metadata.namespace}/${kind}/${metadata.name}`;

/** Without the objects of these uids, and what was on the volumes among them. */
export function without(reality: Reality, uids: string[]): Reality {
  const stays = ({ metadata }: KubeObject) => !uids.includes(metadata.uid);
  const gone = reality.volumes.filter((one) => !stays(one)).map(({ metadata }) => metadata.name);
  return {
    ...reality,
    pods: reality.pods.filter(stays),
    claims: reality.claims.filter(({ spec }) => !gone.includes(spec.volumeName)),
    volumes: reality.volumes.filter(stays),
    mountings: reality.mountings.filter(({ volume }) => !gone.includes(volume)),
  };
}

export class Watcher {
  readonly namespaces: string[];
  private readonly volumeNames: Set<string>;

  constructor(
    private readonly lab: Lab,
    private readonly names: Names,
  ) {
    this.namespaces = [names.namespace];
    this.volumeNames = new Set([names.volume]);
  }

  /** Once no controller has anything left to do. */
  async settled(): Promise<Reality> {
    const isSettled = async () => {
      const reality = await this.read();
      const busy = busyWith(reality);
      if (busy) throw new Error(`The cluster does not come to rest: ${idOf(busy)}`);
      return reality;
    };
    return eventually(isSettled, { intervalMs: 200 });
  }

  private async read(): Promise<Reality> {
    const { api } = this.lab;
    const lists = Object.entries(KINDS).map(async ([field, kind]) => {
      const found = await Promise.all(this.namespaces.map((namespace) => api.list(kind, namespace)));
      return [field, found.flat().map((object) => ({ kind, ...object }))];
    });
    const objects = Object.fromEntries(await Promise.all(lists));
    for (const { spec } of objects.claims) if (spec.volumeName) this.volumeNames.add(spec.volumeName);
    const volumes = await Promise.all([...this.volumeNames].map((name) => api.get('PersistentVolume', name)));
    return {
      ...objects,
      volumes: volumes.filter(Boolean),
      customFields: await this.customFields(),
      mountings: await this.lab.volumeHistory(this.namespaces),
    };
  }

  private async customFields(): Promise<string[]> {
    const { api } = this.lab;
    const { group, namespace } = this.names;
    const crd = await api.get('CustomResourceDefinition', `backups.${group}`);
    const backup = crd && (await api.get(`Backup.${group}`, 'nightly', namespace));
    const known = crd?.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
    return Object.keys(backup?.spec ?? {}).filter((field) => field in known);
  }
}

function busyWith({
  pods,
  sets,
  deployments,
  claims,
  volumes,
  configMaps,
  mountings,
}: Reality): KubeObject | undefined {
  const uids = new Set([...pods, ...sets, ...configMaps, ...claims].map(({ metadata }) => metadata.uid));
  const isOrphan = ({ metadata }: KubeObject) => metadata.ownerReferences?.every(({ uid }) => !uids.has(uid));
  const isMounted = ({ metadata }: KubeObject) =>
    pods.some(({ spec }) => spec.volumes?.some((one) => one.persistentVolumeClaim?.claimName === metadata.name));
  const isStarting = ({ metadata, status }: KubeObject) =>
    status.phase === 'Pending' &&
    !status.containerStatuses?.[0].state.waiting?.message &&
    !status.conditions?.some(({ reason, message }) => reason === 'Unschedulable' && !/unbound/.test(message)) &&
    !mountings.some(({ pod }) => pod.uid === metadata.uid);
  // A set or a Deployment whose pod cannot start goes no further.
  const lags = ({ metadata, spec, status }: KubeObject) => {
    const own = pods.filter(
      (pod) => pod.metadata.labels.app === metadata.name && pod.metadata.namespace === metadata.namespace,
    );
    const isStuck = own.some((pod) => pod.status.phase === 'Pending');
    const toUpdate =
      spec.updateStrategy?.type === 'OnDelete'
        ? 0
        : spec.replicas - (spec.updateStrategy?.rollingUpdate?.partition ?? 0);
    const isThere =
      own.length === spec.replicas &&
      (status.readyReplicas ?? 0) === spec.replicas &&
      (status.updatedReplicas ?? 0) >= toUpdate;
    return metadata.deletionTimestamp || status.observedGeneration !== metadata.generation || !(isThere || isStuck);
  };
  const isReclaimed = ({ spec, status }: KubeObject) =>
    status.phase === 'Released'
      ? spec.persistentVolumeReclaimPolicy === 'Delete'
      : status.phase === 'Bound' && !uids.has(spec.claimRef.uid);
  return (
    pods.find((pod) => pod.metadata.deletionTimestamp || isStarting(pod)) ??
    [...sets, ...deployments].find(lags) ??
    claims.find((claim) => (claim.metadata.deletionTimestamp ? !isMounted(claim) : isOrphan(claim))) ??
    configMaps.find(isOrphan) ??
    volumes.find(isReclaimed)
  );
}
