// How one StatefulSet or Deployment stands against git. read.ts reads this once, and all that follows decides from it.

import { isInUse, usesClaim } from '../../kube/claims.js';
import type { Claim, Pod, Workload } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Path } from '../../kube/path.js';
import { belongsTo, startsPods } from '../../kube/pods.js';
import { ordinalOf, type TemplateClaim } from '../../kube/statefulsets.js';
import type { Hold } from '../../plan/target-state.js';
import type { Comparison } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { Move } from '../facts/move.js';
import type { Operation } from '../procedure/procedure.js';
import type { Restart } from './restart.js';
import type { StoppedJob } from './stop/stopped-jobs.js';
import type { Recreation } from './storage/immutable-fields.js';

export const WHEN_SCALED: Path = ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled'];

export interface WorkloadFacts extends Facts {
  workload: Desired;
  name: string;
  hold: Hold | undefined;
  live: Workload | undefined;
  /** The workload as it is, or as it will be once it is recreated from its hold. Absent for a new one. */
  current: Workload | undefined;
  /** Git's workload, with the count and the retention policy as they will be, also where git leaves them to others. */
  afterwards: Workload;
  /** The ordinals that have a pod, or are to have one, before the workload gets git's count. */
  members: number[];
  comparison: Comparison | undefined;
  changesTemplate: boolean;
  /** Git changes immutable fields, and only such as a recreation around the pods can bring. */
  recreation: Recreation | undefined;
  /** An earlier apply has stopped the workload. */
  isStopped: boolean;
  /** Why the workload is created once and then left alone. */
  createOnly: string | undefined;
  /** A changed config asks for new pods, and nothing in the template does. */
  restart: Restart | undefined;
  move: Move | undefined;
  /** The while-stopped Jobs in git that name the workload, and those of them that have to run. */
  jobs: StoppedJob[];
  dueJobs: StoppedJob[];
  /** The claims that the workload uses, now or afterwards. */
  claims: Claim[] | Unreadable;
  /** The claims that the members give up, to catch up from their peers. */
  rebuilt: TemplateClaim[];
  /** A StatefulSet's pods. None are read while the set is at rest. */
  pods: Pod[] | Unreadable;
  /** The pods of a workload that has claims. None are read unless it is about to change. */
  podsOnClaims: Pod[];
  /** The namespace's snapshots, if the workload asks for any. */
  snapshots: KubeObject[] | Unreadable;
}

export function claimsUsedBy(workload: Workload, claims: Claim[]): Claim[] {
  return claims.filter(({ metadata }) => usesClaim(workload, metadata.name));
}

/** The claims on which the workload's pods run. */
export function activeClaimsOf(workload: Workload, claims: Claim[] | Unreadable): Claim[] {
  return claims instanceof Unreadable || !startsPods(workload) ? [] : claims.filter((one) => isInUse(workload, one));
}

/** The set's pods that are not terminating, from the highest ordinal down. */
export function membersAmong(pods: Pod[], set: ObjectRef): Pod[] {
  return pods
    .filter((pod) => belongsTo(pod, set) && !pod.metadata.deletionTimestamp)
    .sort((left, right) => ordinalOf(right) - ordinalOf(left));
}

/** Who can do an operation that must precede any new pod. Under `OnDelete`, a reconciler that is first replaces none. */
export function aheadOfNewPods({ workload, live }: WorkloadFacts): Operation['needs'] {
  const { updateStrategy, replicas = Number.POSITIVE_INFINITY } = (workload.manifest as Workload).spec ?? {};
  return updateStrategy?.type === 'OnDelete' && replicas >= (live?.spec?.replicas ?? 1) ? 'gateplan' : 'gateplan-first';
}

export function getsNewTemplate({ changesTemplate, restart }: WorkloadFacts): boolean {
  return changesTemplate || restart !== undefined;
}
