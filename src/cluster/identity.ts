import { createHash } from 'node:crypto';
import { Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import { valueAt } from '../kube/path.js';
import { hasStatus } from './api-error.js';
import type { Cluster } from './cluster.js';

type Reader = (cluster: Cluster, namespace: string) => Promise<string | undefined>;

export async function getIfAllowed(cluster: Cluster, ref: ObjectRef): Promise<KubeObject | undefined | 'forbidden'> {
  return cluster.get(ref).catch((error) => (hasStatus(error, 403) ? ('forbidden' as const) : Promise.reject(error)));
}

/** Best first. A namespace-only identity cannot read kube-system, and a name or an address can be reused. */
const SCHEMES: Record<string, Reader> = {
  uid: async (cluster) =>
    valueAt(await getIfAllowed(cluster, { ...Kinds.Namespace, name: 'kube-system' }), ['metadata', 'uid']) as
      | string
      | undefined,
  ca: async (cluster, namespace) => {
    const ca = valueAt(await getIfAllowed(cluster, { ...Kinds.ConfigMap, namespace, name: 'kube-root-ca.crt' }), [
      'data',
      'ca.crt',
    ]);
    return typeof ca === 'string' ? createHash('sha256').update(ca).digest('hex').slice(0, 32) : undefined;
  },
  server: async (cluster) => cluster.server,
};

export async function identify(cluster: Cluster, namespace: string): Promise<string> {
  for (const [scheme, read] of Object.entries(SCHEMES)) {
    const value = await read(cluster, namespace);
    if (value) return `${scheme}:${value}`;
  }
  throw new Error('Every cluster has an address.');
}

/** Checks it the way that the plan did, or by address where these credentials cannot. */
export async function hasIdentity(
  cluster: Cluster,
  namespace: string,
  { id, server }: { id: string; server: string },
): Promise<boolean> {
  const scheme = id.slice(0, id.indexOf(':'));
  const value = Object.hasOwn(SCHEMES, scheme) ? await SCHEMES[scheme]?.(cluster, namespace) : undefined;
  return value ? `${scheme}:${value}` === id : cluster.server === server;
}
