// Which claims belong to what.

import { hasStorage, usesClaim } from '../../kube/claims.js';
import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf } from '../../kube/object.js';
import { withValuesFrom } from '../../kube/path.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from './cluster-reader.js';
import type { Facts } from './facts.js';
import { orNone } from './or-none.js';

/** Every claim that exists and that the workload uses, or would. */
export async function claimsOf({ reader }: Facts, workload: Workload): Promise<Claim[] | Unreadable> {
  if (!hasStorage(workload)) return [];
  const claims = await reader.list(Kinds.Claim, workload.metadata.namespace);
  return claims instanceof Unreadable ? claims : claims.filter((claim) => usesClaim(workload, claim.metadata.name));
}

/** A claim's class as it will be once this plan has run, or undefined if there is none that we can read. */
export async function storageClassOf(
  { desired, reader }: Facts,
  claim: Claim,
  cluster?: string,
): Promise<KubeObject | undefined> {
  const name = claim.spec?.storageClassName;
  const inGit = name && !cluster ? desired.get(keyOf({ ...Kinds.StorageClass, name })) : undefined;
  if (inGit) return inGit.manifest;
  const classes = orNone(await reader.list(Kinds.StorageClass, undefined, cluster));
  if (typeof name === 'string') return classes.find((other) => other.metadata.name === name);
  const defaults = classes.filter(
    (other) => other.metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true',
  );
  const createdAt = (object: KubeObject): string => object.metadata.creationTimestamp ?? '';
  return defaults.sort((left, right) => createdAt(right).localeCompare(createdAt(left)))[0];
}

/** The workload before any apply paused it. Members that have joined it since count too: they have data to lose. */
export function originalOf({ state, reader }: Facts, { key, ref }: Pick<Desired, 'key' | 'ref'>): Workload | undefined {
  const [original, live]: (Workload | undefined)[] = [state.holds.get(key)?.original, reader.live(ref)];
  const hasGrown = (live?.spec?.replicas ?? 0) > (original?.spec?.replicas ?? 0);
  return original && hasGrown ? withValuesFrom(original, live, [REPLICAS]) : (original ?? live);
}
