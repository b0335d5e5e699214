// How a StatefulSet names its members and their claims.

import { type Claim, isKind, itemsOf, Kinds, type Pod, type Workload } from './kinds.js';
import type { KubeObject } from './object.js';
import type { Path } from './path.js';
import { mountedClaims } from './pods.js';

export interface TemplateClaim {
  claim: Claim;
  template: string;
  ordinal: number;
}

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

/** The number that follows the prefix, if the name is just those two. */
export function ordinalAfter(prefix: string, name: string): number | undefined {
  const rest = name.slice(prefix.length);
  return name.startsWith(prefix) && /^\d+$/.test(rest) ? Number(rest) : undefined;
}

/** Found by name, as the controller finds them: labels may be missing, and a scale-down leaves claims behind. */
export function templateClaimsAmong(claims: Claim[], set: Workload): TemplateClaim[] {
  return templateNamesOf(set).flatMap((template) => {
    const found = claims.flatMap((claim) => {
      const ordinal = ordinalAfter(`${template}-${set.metadata.name}-`, claim.metadata.name);
      return ordinal === undefined ? [] : { claim, template, ordinal };
    });
    return found.sort((left, right) => left.ordinal - right.ordinal);
  });
}

export function deletesClaims(set: Workload, when: 'whenDeleted' | 'whenScaled'): boolean {
  return isKind(set, Kinds.StatefulSet) && set.spec?.persistentVolumeClaimRetentionPolicy?.[when] === 'Delete';
}

export const REVISION_LABEL = 'controller-revision-hash';

export function revisionOf({ metadata }: Pod): string | undefined {
  return metadata.labels?.[REVISION_LABEL];
}

export function ordinalOf({ metadata }: KubeObject): number {
  return Number(/\d+$/.exec(metadata.name)?.[0]);
}

/** What a pod lacks that its set would give it now. No revision shows these, so no rollout brings them. */
export function misfitOf(pod: Pod, set: Workload): string | undefined {
  if ((pod.spec?.subdomain ?? '') !== (set.spec?.serviceName ?? '')) return 'has the subdomain of another Service';
  const missing = missingClaimOf(pod, set);
  return missing && `lacks the PVC ${missing}`;
}

export function missingClaimOf(pod: Pod, set: Workload): string | undefined {
  const claims = claimPrefixesOf(set).map((prefix) => prefix + ordinalOf(pod));
  return claims.find((claim) => !mountedClaims(pod).includes(claim));
}

export const REPLICAS: Path = ['spec', 'replicas'];
