// A claim that someone has deleted lives on while any pod names it, even that of a Job which ended long ago.

import { type Claim, isKind, Kinds, type PersistentVolume, type Pod } from '../../kube/kinds.js';
import { keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import { belongsTo, mountedClaims } from '../../kube/pods.js';
import { isRetained } from '../../kube/volumes.js';
import { type Facts, managedRefsOf, subjectFor } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import type { Subject } from '../procedure/object-plan.js';
import type { DataMap, Use } from './data-map.js';
import type { DataMaps } from './data-maps.js';

export interface DeletedClaim {
  claim: Claim;
  /** The uses by which a pod is meant to run on the claim. */
  uses: Use[];
  /** The pods that keep the claim from going. */
  pods: Pod[];
  /** Absent where the claim has none, or volumes cannot be read. */
  volume?: PersistentVolume;
  /** What a finding is about: its workload, or else the claim. */
  subject: Subject;
}

/** The deleted claims of the target's workloads and Jobs. A claim in git is left out, as it blocks the plan by itself. */
export async function deletedClaimsIn(facts: Facts, map: DataMap): Promise<DeletedClaim[]> {
  const claims: Claim[] = map.all.filter(
    (one) => isKind(one, Kinds.Claim) && one.metadata.deletionTimestamp && !facts.desired.has(keyOfObject(one)),
  );
  const deleted = claims.map(async (claim): Promise<DeletedClaim[]> => {
    const [all, pods] = [map.usesOf(keyOfObject(claim)), await podsKeeping(facts, claim)];
    const uses = all.filter(({ isActive }) => isActive);
    const isKeptByOurs = pods.some((pod) => all.length > 0 || managedRefsOf(facts).some((ref) => isPodOf(pod, ref)));
    if (claim.status?.phase === 'Pending' || (uses.length === 0 && !isKeptByOurs)) return [];
    const volumes: PersistentVolume[] = orNone(await facts.reader.list(Kinds.Volume, undefined));
    const volume = volumes.find(({ metadata }) => metadata.name === claim.spec?.volumeName);
    return [{ claim, uses, pods, volume, subject: subjectFor(facts, (uses[0] ?? all[0])?.user ?? claim) }];
  });
  return (await Promise.all(deleted)).flat();
}

/** Whether a volume outlasts both its claim and the plan. */
export function keepsItsData(volume: PersistentVolume | undefined, gone: DataMaps['gone']): volume is PersistentVolume {
  return volume !== undefined && isRetained(volume) && !gone.has(keyOfObject(volume));
}

export async function podsKeeping({ reader }: Facts, { metadata: { name, namespace } }: Claim): Promise<Pod[]> {
  const pods: Pod[] = orNone(await reader.list(Kinds.Pod, namespace));
  return pods.filter((pod) => pod.spec?.nodeName && mountedClaims(pod).includes(name));
}

export function isPodOf(pod: Pod, ref: ObjectRef): boolean {
  return pod.metadata.namespace === ref.namespace && (belongsTo(pod, ref) || keyOfObject(pod) === keyOf(ref));
}

export function describeDeleted({ claim }: DeletedClaim): string {
  return `The PVC ${claim.metadata.name} is being deleted, and lasts only as long as a pod names it.`;
}
