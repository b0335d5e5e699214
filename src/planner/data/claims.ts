// Which claims belong to what.
import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf } from '../../kube/object.js';
import type { Path } from '../../kube/path.js';
import { mountedClaims, podTemplateOf } from '../../kube/pods.js';
import { atLeast } from '../../kube/quantity.js';
import { claimPrefixesOf, ordinalAfter, templateNamesOf } from '../../kube/statefulsets.js';
import { orNone, Unreadable } from '../cluster-reader.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts.js';

export const SIZE: Path = ['spec', 'resources', 'requests', 'storage'];

export const requestOf = (claim: Pick<Claim, 'spec'>): string => String(claim.spec?.resources?.requests?.storage);

/** Whether the pods of `object` would mount a claim of this name. */
export function usesClaim(object: KubeObject, name: string): boolean {
  const prefixes = isKind(object, Kinds.StatefulSet) ? claimPrefixesOf(object) : [];
  return mountedClaims(object).includes(name) || prefixes.some((prefix) => ordinalAfter(prefix, name) !== undefined);
}

export function hasStorage(workload: Workload): boolean {
  return mountedClaims(workload).length + templateNamesOf(workload).length > 0;
}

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

export const hasCapacity = (claim: Claim, size: string): boolean => atLeast(claim.status?.capacity?.storage, size);

export function awaitsMount(claim: Claim, size: string): boolean {
  const isPending = itemsOf(claim.status?.conditions).some(
    ({ type, status }) => type === 'FileSystemResizePending' && status === 'True',
  );
  return isPending && atLeast(requestOf(claim), size);
}

export function templateSizesOf(set: Workload): Map<string, string> {
  return new Map(
    itemsOf(set.spec?.volumeClaimTemplates).map((template) => [String(template.metadata?.name), requestOf(template)]),
  );
}

/** The workload before any apply paused it. */
export function originalOf({ state, reader }: Facts, { key, ref }: Pick<Desired, 'key' | 'ref'>): Workload | undefined {
  return state.holds.get(key)?.original ?? reader.live(ref);
}

/** The names of its volumes that are claims. */
export function claimVolumesOf(workload: Workload): string[] {
  const volumes = itemsOf(podTemplateOf(workload)?.spec?.volumes).filter(
    ({ persistentVolumeClaim }) => persistentVolumeClaim,
  );
  return [...templateNamesOf(workload), ...volumes.map(({ name }) => name)];
}

export function volumeRefOf({ spec }: Claim): { apiVersion: string; kind: string; name: string } {
  return { ...Kinds.Volume, name: spec?.volumeName ?? '' };
}
