// What Helm itself has recorded of a release, in its Secrets.
import { gunzipSync } from 'node:zlib';
import type { Release } from '../../base/manifest.js';
import { hasStatus } from '../../cluster/api-error.js';
import { type JsonObject, parseJson } from '../../kube/json.js';
import { Kinds } from '../../kube/kinds.js';
import { valueAt } from '../../kube/path.js';
import type { ReadOnlyCluster } from '../reading.js';

export interface StoredRelease {
  version: number;
  info?: { status?: string };
  chart?: { metadata?: { name?: string; version?: string } };
  /** The values that it was given. */
  config?: JsonObject;
  manifest?: string;
}

/** Latest first, and without those that a later one has replaced. None where the credentials may not list Secrets. */
export async function storedReleasesOf(
  cluster: Pick<ReadOnlyCluster, 'list'>,
  { name, namespace }: Release,
): Promise<StoredRelease[]> {
  const labelSelector = `owner=helm,name=${name},status notin (superseded,uninstalled)`;
  const secrets = await cluster
    .list({ ...Kinds.Secret, namespace, labelSelector })
    .catch((error) => (hasStatus(error, 403) ? [] : Promise.reject(error)));
  return secrets
    .flatMap((secret) => decoded(String(valueAt(secret, ['data', 'release']))))
    .sort((a, b) => b.version - a.version);
}

function decoded(data: string): StoredRelease | [] {
  try {
    return parseJson(String(gunzipSync(Buffer.from(atob(data), 'base64')))) as unknown as StoredRelease;
  } catch {
    // Helm passes over a damaged record too.
    return [];
  }
}
