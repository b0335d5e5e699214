import type { Api, KubeObject } from '../api.js';

/** Stands in for the attach controller: a volume that is not for many nodes is on one at a time. */
export class Attachments {
  /** By `namespace/name`. */
  private readonly claims = new Map<string, KubeObject>();
  /** By the uid of each pod that has its volumes. */
  private readonly attached = new Map<string, { node: string; volumes: string[] }>();

  static async of(api: Api): Promise<Attachments> {
    const attachments = new Attachments();
    await api.watch('PersistentVolumeClaim', undefined, (type, claim) => {
      const key = `${claim.metadata.namespace}/${claim.metadata.name}`;
      if (type === 'DELETED') attachments.claims.delete(key);
      else attachments.claims.set(key, claim);
    });
    return attachments;
  }

  /** Attaches the volumes that the pod mounts, or names the one that another node has. */
  attach({ metadata, spec }: KubeObject): string | undefined {
    const mounted = [...(spec.initContainers ?? []), ...spec.containers].flatMap(
      ({ volumeMounts = [] }) => volumeMounts,
    );
    const volumes = (spec.volumes ?? [])
      .filter(({ name }) => mounted.some((mount) => mount.name === name))
      .map(({ persistentVolumeClaim }) => this.claims.get(`${metadata.namespace}/${persistentVolumeClaim?.claimName}`))
      .filter((claim) => claim && !claim.spec.accessModes.some((mode) => mode.endsWith('Many')))
      .flatMap((claim) => claim.spec.volumeName ?? []);
    const elsewhere = [...this.attached.values()].filter(({ node }) => node !== spec.nodeName);
    const taken = volumes.find((volume) => elsewhere.some((other) => other.volumes.includes(volume)));
    if (!taken && volumes.length > 0) this.attached.set(metadata.uid, { node: spec.nodeName, volumes });
    return taken;
  }

  detach(pod: string): void {
    this.attached.delete(pod);
  }
}
