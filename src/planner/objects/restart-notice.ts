import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { startsWith } from '../../kube/path.js';
import { rollsByItself } from '../../kube/pods.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import { type Comparison, changesPodTemplate } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { consequence, note, type Remarks } from '../procedure/object-plan.js';

/** Tells the reviewer what an update does to a workload's running pods. */
export function announceRestart(desired: Desired, comparison: Comparison): Remarks {
  const { live, fields, replaces } = comparison;
  if (replaces || (live as Workload).spec?.replicas === 0 || !isKind(desired.ref, ...WORKLOAD_KINDS)) return {};
  if (fields.some(({ path, after }) => startsWith(path, REPLICAS) && after === 0))
    return consequence('downtime', desired.ref, 'is scaled to 0');
  return changesPodTemplate(comparison) || resumesRollout(live, comparison.after) ? announceRollout(desired, live) : {};
}

/** The workload has pods of an earlier template, and what held them back gives way: a pause, OnDelete or a partition. */
export function resumesRollout(live: Workload, after: Workload): boolean {
  const { replicas, updatedReplicas = 0, desiredNumberScheduled, updatedNumberScheduled = 0 } = live.status ?? {};
  const hasOldPods = (replicas ?? 0) > updatedReplicas || (desiredNumberScheduled ?? 0) > updatedNumberScheduled;
  const heldBack = (workload: Workload): number =>
    rollsByItself(workload) ? (workload.spec?.updateStrategy?.rollingUpdate?.partition ?? 0) : Number.POSITIVE_INFINITY;
  return hasOldPods && heldBack(after) < heldBack(live);
}

/** Tells the reviewer what any change of the pod template does to the running pods. */
export function announceRollout({ ref, manifest }: Desired, live: Workload): Remarks {
  const { updateStrategy, paused } = (manifest as Workload).spec ?? {};
  const partition = updateStrategy?.rollingUpdate?.partition;
  if (paused || updateStrategy?.type === 'OnDelete' || isKind(ref, Kinds.ReplicaSet)) {
    const until = paused ? 'it is resumed' : 'someone deletes them';
    return note('pods-not-restarted', { ref }, `The workload's pods keep the old template until ${until}.`);
  }
  const fromPartition = `restarts its pods from ordinal ${partition} up; the others keep the old template`;
  if (partition) return consequence('restart', ref, fromPartition);
  if (!losesEveryPod(manifest, live)) {
    const atOnce = isKind(ref, Kinds.StatefulSet) ? unavailableIn(manifest, live) : undefined;
    if (atOnce === undefined) return consequence('restart', ref, 'rolls out new pods');
    return consequence('restart', ref, `restarts its pods, ${atOnce > 1 ? `up to ${atOnce}` : 'one'} at a time`);
  }
  const isSingle = isKind(ref, Kinds.StatefulSet) && live.spec?.replicas === 1;
  return consequence(
    'downtime',
    ref,
    isSingle ? 'restarts its only pod' : 'stops all its pods before it starts new ones',
  );
}

/** Whether the controller ends all the old pods before a new one is ready. */
export function losesEveryPod(wanted: Workload, live: Workload): boolean {
  const { strategy, updateStrategy } = wanted.spec ?? {};
  if (!rollsByItself(wanted) || updateStrategy?.rollingUpdate?.partition) return false;
  if ((strategy ?? updateStrategy)?.type === 'Recreate') return true;
  const surges =
    isKind(wanted, Kinds.Deployment) && Number.parseInt(String(strategy?.rollingUpdate?.maxSurge), 10) !== 0;
  const isCounted = isKind(wanted, Kinds.StatefulSet, Kinds.Deployment);
  return isCounted && !surges && unavailableIn(wanted, live) >= (live.spec?.replicas ?? 1);
}

/** A percentage is rounded down, and one pod can always go. */
function unavailableIn({ spec }: Workload, live: Workload): number {
  const { maxUnavailable = 1 } = (spec?.strategy ?? spec?.updateStrategy)?.rollingUpdate ?? {};
  const share = String(maxUnavailable).endsWith('%') ? (live.spec?.replicas ?? 1) / 100 : 1;
  return Math.max(1, Math.floor(Number.parseInt(String(maxUnavailable), 10) * share));
}
