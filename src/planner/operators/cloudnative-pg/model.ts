import { imageMajor } from '../../../kube/images.js';
import { type Claim, itemsOf, type Job, Kinds, type Pod } from '../../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../../kube/object.js';
import { type Path, valueAt } from '../../../kube/path.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';

export interface PostgresCluster extends KubeObject {
  spec?: {
    instances?: number;
    imageName?: string;
    imagePullSecrets?: { name: string }[];
    imageCatalogRef?: { kind?: string; name: string; major: number };
    stopDelay?: number;
    smartShutdownTimeout?: number;
    postgresql?: { parameters?: Record<string, string> };
    backup?: { barmanObjectStore?: { serverName?: string }; volumeSnapshot?: object };
    plugins?: { name: string; enabled?: boolean; isWALArchiver?: boolean; parameters?: { serverName?: string } }[];
  };
  status?: {
    phase?: string;
    image?: string;
    currentPrimary?: string;
    currentPrimaryTimestamp?: string;
    targetPrimary?: string;
    systemID?: string;
    pgDataImageInfo?: { image?: string; majorVersion?: number };
  };
}

export const HIBERNATION: Path = ['metadata', 'annotations', 'cnpg.io/hibernation'];
export const HEALTHY = 'Cluster in healthy state';

export const isHibernated = (cluster: PostgresCluster): boolean => valueAt(cluster, HIBERNATION) === 'on';

/** A Cluster that exists, and the image that git asks it to run. */
export interface Situation {
  live: PostgresCluster;
  owned: Owned;
  image: string | undefined;
}

export interface Owned {
  pods: Pod[];
  jobs: Job[];
  claims: Claim[];
}

export async function ownedBy(
  { reader }: Facts,
  { metadata: { name, namespace } }: KubeObject,
): Promise<Owned | Unreadable> {
  const lists = await Promise.all([Kinds.Pod, Kinds.Job, Kinds.Claim].map((kind) => reader.list(kind, namespace)));
  const unreadable = lists.find((list) => list instanceof Unreadable);
  if (unreadable) return unreadable;
  const [pods = [], jobs = [], claims = []] = (lists as KubeObject[][]).map((list) =>
    list.filter(({ metadata }) => metadata.labels?.['cnpg.io/cluster'] === name),
  );
  return { pods, jobs, claims };
}

export function requestedMajor({ spec }: PostgresCluster): number | undefined {
  return spec?.imageCatalogRef?.major ?? imageMajor(spec?.imageName);
}

/** The version comes from the status, since the live spec may be of an upgrade that never happened. */
export function majorOnDisk({ status }: PostgresCluster): number | undefined {
  return status?.pgDataImageInfo?.majorVersion ?? imageMajor(status?.image);
}

/** The image that the operator will resolve, by the catalog as this plan leaves it. */
export async function requestedImage(
  { desired, reader }: Facts,
  cluster: PostgresCluster,
): Promise<string | undefined> {
  const ref = catalogRefOf(cluster);
  if (!ref) return cluster.spec?.imageName;
  const major = requestedMajor(cluster);
  const catalog = desired.get(keyOf(ref))?.manifest ?? (await reader.get(ref));
  if (catalog instanceof Unreadable) return undefined;
  const images = valueAt(catalog, ['spec', 'images']) as { major: number; image: string }[] | undefined;
  return itemsOf(images).find((entry) => entry.major === major)?.image;
}

/** The upgrade Job's pods have its label too. */
export function isUpgradeJob({ metadata }: Job | Pod): boolean {
  return metadata.labels?.['cnpg.io/jobRole'] === 'major-upgrade';
}

export function catalogRefOf({ apiVersion, metadata, spec }: PostgresCluster): ObjectRef | undefined {
  const { kind = 'ImageCatalog', name } = spec?.imageCatalogRef ?? {};
  const namespace = kind === 'ImageCatalog' ? metadata.namespace : undefined;
  return name ? { apiVersion, kind, name, namespace } : undefined;
}

/** For so many seconds, a server that shuts down refuses new clients and waits for its old ones to leave. */
export function smartShutdownOf({ spec }: PostgresCluster): number {
  return spec?.smartShutdownTimeout ?? 180;
}

/** The status that the operator gives a Cluster which runs as its spec asks. */
export function assumeHealthy(cluster: PostgresCluster): PostgresCluster {
  const [image, primary] = [cluster.spec?.imageName, `${cluster.metadata.name}-1`];
  const pgDataImageInfo = { image, majorVersion: requestedMajor(cluster) };
  return {
    ...cluster,
    status: { phase: HEALTHY, image, currentPrimary: primary, targetPrimary: primary, pgDataImageInfo },
  };
}
