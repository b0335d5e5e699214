// PVCs, and how workloads name them.

import { type Claim, type ClaimSpec, isKind, itemsOf, Kinds, type Workload } from './kinds.js';
import type { KubeObject, Metadata } from './object.js';
import type { Path } from './path.js';
import { mountedClaims, podTemplateOf } from './pods.js';
import { atLeast } from './quantity.js';
import { claimPrefixesOf, ordinalAfter, ordinalsOf, templateClaimsAmong, templateNamesOf } from './statefulsets.js';

export const SIZE: Path = ['spec', 'resources', 'requests', 'storage'];

export const requestOf = (claim: Pick<Claim, 'spec'>): string => String(claim.spec?.resources?.requests?.storage);

export const hasCapacity = (claim: Claim, size: string): boolean => atLeast(claim.status?.capacity?.storage, size);

export function awaitsMount(claim: Claim, size: string): boolean {
  const isPending = itemsOf(claim.status?.conditions).some(
    ({ type, status }) => type === 'FileSystemResizePending' && status === 'True',
  );
  return isPending && atLeast(requestOf(claim), size);
}

export function volumeRefOf({ spec }: Claim): { apiVersion: string; kind: string; name: string } {
  return { ...Kinds.Volume, name: spec?.volumeName ?? '' };
}

/** Whether the pods of `object` would mount a claim of this name. */
export function usesClaim(object: KubeObject, name: string): boolean {
  const prefixes = isKind(object, Kinds.StatefulSet) ? claimPrefixesOf(object) : [];
  return mountedClaims(object).includes(name) || prefixes.some((prefix) => ordinalAfter(prefix, name) !== undefined);
}

export function hasStorage(workload: Workload): boolean {
  return mountedClaims(workload).length + templateNamesOf(workload).length > 0;
}

/** The names of its volumes that are claims. */
export function claimVolumesOf(workload: Workload): string[] {
  const volumes = itemsOf(podTemplateOf(workload)?.spec?.volumes).filter(
    ({ persistentVolumeClaim }) => persistentVolumeClaim,
  );
  return [...templateNamesOf(workload), ...volumes.map(({ name }) => name)];
}

export function templateSizesOf(set: Workload): Map<string, string> {
  return new Map(
    itemsOf(set.spec?.volumeClaimTemplates).map((template) => [String(template.metadata?.name), requestOf(template)]),
  );
}

/** What git says of a claim, by itself or in a template. */
export interface ClaimInGit {
  metadata?: Partial<Metadata>;
  spec?: ClaimSpec;
}

/** The claim templates, each as the controller would make a claim of it. */
export function templatesOf(set: Workload): { name: string; wanted: ClaimInGit }[] {
  const { selector, volumeClaimTemplates } = set.spec ?? {};
  return itemsOf(volumeClaimTemplates).map(({ metadata, spec }) => ({
    name: String(metadata?.name),
    wanted: { metadata: { ...metadata, labels: { ...metadata?.labels, ...selector?.matchLabels } }, spec },
  }));
}

/** Whether the workload has the claim in its pod template, or has the member whose claim it is. */
export function isInUse(workload: Workload, claim: Claim): boolean {
  const [member] = templateClaimsAmong([claim], workload);
  return member ? ordinalsOf(workload).includes(member.ordinal) : mountedClaims(workload).includes(claim.metadata.name);
}
