// Which claims belong to what.
import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../kube/kinds.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { mountedClaims } from '../kube/pods.js';
import type { Context } from './draft.js';
import { orNone, Unreadable } from './world.js';

export interface TemplateClaim {
  claim: Claim;
  template: string;
  ordinal: number;
}

export const requestOf = (claim: Pick<Claim, 'spec'>): string => String(claim.spec?.resources?.requests?.storage);

export function templateNamesOf(set: Workload): string[] {
  return itemsOf(set.spec?.volumeClaimTemplates).map((template) => String(template.metadata?.name));
}

/** What a StatefulSet's claim names start with. The ordinal follows. */
export function claimPrefixesOf(set: Workload): string[] {
  return templateNamesOf(set).map((template) => `${template}-${set.metadata.name}-`);
}

export function ordinalsOf(set: Workload, replicas = set.spec?.replicas ?? 1): number[] {
  const start = set.spec?.ordinals?.start ?? 0;
  return Array.from({ length: Math.min(Number(replicas) || 0, 10_000) }, (_, index) => start + index);
}

/** Found by name, as the controller finds them: labels may be missing, and a scale-down leaves claims behind. */
export function templateClaimsAmong(claims: Claim[], set: Workload): TemplateClaim[] {
  return templateNamesOf(set).flatMap((template) => {
    const prefix = `${template}-${set.metadata.name}-`;
    const named = claims.filter(
      ({ metadata: { name } }) => name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length)),
    );
    const found = named.map((claim) => ({
      claim,
      template,
      ordinal: Number(claim.metadata.name.slice(prefix.length)),
    }));
    return found.sort((left, right) => left.ordinal - right.ordinal);
  });
}

/** Whether the pods of `object` would mount a claim of this name. */
export function usesClaim(object: KubeObject, name: string): boolean {
  const fromTemplate = (prefix: string): boolean => name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length));
  return (
    mountedClaims(object).includes(name) ||
    (isKind(object, Kinds.StatefulSet) && claimPrefixesOf(object).some(fromTemplate))
  );
}

export function hasStorage(workload: Workload): boolean {
  return mountedClaims(workload).length + templateNamesOf(workload).length > 0;
}

/** Every claim that exists and that the workload uses, or would. */
export async function claimsOf({ world }: Context, workload: Workload): Promise<Claim[] | Unreadable> {
  if (!hasStorage(workload)) return [];
  const claims = await world.list(Kinds.Claim, workload.metadata.namespace);
  return claims instanceof Unreadable ? claims : claims.filter((claim) => usesClaim(workload, claim.metadata.name));
}

/** A claim's class as it will be once this plan has run, or undefined if there is none that we can read. */
export async function storageClassOf(
  { desired, world }: Context,
  claim: Claim,
  cluster?: string,
): Promise<KubeObject | undefined> {
  const name = claim.spec?.storageClassName;
  const inGit = name && !cluster ? desired.get(keyOf({ ...Kinds.StorageClass, name })) : undefined;
  if (inGit) return inGit.manifest;
  const classes = orNone(await world.list(Kinds.StorageClass, undefined, cluster));
  if (typeof name === 'string') return classes.find((other) => other.metadata.name === name);
  const defaults = classes.filter(
    (other) => other.metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true',
  );
  const createdAt = (object: KubeObject): string => object.metadata.creationTimestamp ?? '';
  return defaults.sort((left, right) => createdAt(right).localeCompare(createdAt(left)))[0];
}
