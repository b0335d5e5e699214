// Which pods outlast the plan, and so go on needing what they were started with.

import { groupBy } from '../../base/grouping.js';
import { isKind, Kinds, POD_KINDS, type Pod, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { controllerOf, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { belongsTo, isActive, mayBeRunning, rollsByItself, startsPods } from '../../kube/pods.js';
import { ordinalAfter, ordinalOf, ordinalsOf } from '../../kube/statefulsets.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, getsNewPods, managedRefsOf, objectAfterwards } from '../facts/facts.js';

export const NEEDED_KINDS = [Kinds.ConfigMap, Kinds.Secret, Kinds.ServiceAccount, Kinds.Claim];

export interface RunningPods {
  all: Pod[];
  /** The pods that this plan neither deletes nor brings to their workload's template. */
  lasting: Pod[];
  /** The pods that are over, and that nothing is about to delete. `maker` is the target's object that made one. */
  ended: { pod: Pod; maker?: ObjectRef }[];
}

/** `gone`: the objects that go with those that the plan deletes. */
export async function runningPodsIn(
  facts: Facts,
  namespace: string | undefined,
  gone: KubeObject[] = [],
): Promise<RunningPods | Unreadable> {
  const pods = await facts.reader.list(Kinds.Pod, namespace);
  if (pods instanceof Unreadable) return pods;
  const ours = managedRefsOf(facts).filter((ref) => ref.namespace === namespace && isKind(ref, ...POD_KINDS));
  const byKind = groupBy(ours, ({ kind }) => kind);
  const makerOf = (pod: Pod): ObjectRef | undefined => {
    const { kind = '', name = '' } = controllerOf(pod) ?? {};
    // A recreation that was cut short has left the set's pods with no owner.
    const isOrphanOf = (set: ObjectRef): boolean =>
      facts.state.holds.has(keyOf(set)) && ordinalAfter(`${set.name}-`, pod.metadata.name) !== undefined;
    const candidates = [kind, kind === 'ReplicaSet' ? 'Deployment' : ''].flatMap((one) => byKind.get(one) ?? []);
    return (
      candidates.find((ref) => belongsTo(pod, ref)) ??
      byKind.get('StatefulSet')?.find((set) => !kind && isOrphanOf(set)) ??
      byKind.get('Pod')?.find((ref) => ref.name === pod.metadata.name) ??
      byKind.get('CronJob')?.find((ref) => kind === 'Job' && ordinalAfter(`${ref.name}-`, name) !== undefined)
    );
  };
  const all = pods.filter(isActive);
  if (gone.some((object) => isKind(object, Kinds.Namespace) && object.metadata.name === namespace))
    return { all, lasting: [], ended: [] };
  const owners = gone.filter((object) => object.metadata.namespace === namespace && !isKind(object, ...NEEDED_KINDS));
  const goes = (pod: Pod): boolean =>
    owners.some((one) => keyOfObject(one) === keyOfObject(pod) || belongsTo(pod, refOf(one)));
  // A StatefulSet deletes its pods when they end.
  const ended = pods.filter((pod) => !mayBeRunning(pod) && controllerOf(pod)?.kind !== 'StatefulSet');
  return {
    all,
    lasting: all.filter((pod) => outlastsPlan(facts, pod, makerOf(pod)) && !goes(pod)),
    ended: ended.map((pod) => ({ pod, maker: makerOf(pod) })).filter(({ pod, maker }) => maker || !goes(pod)),
  };
}

function outlastsPlan(facts: Facts, pod: Pod, maker: ObjectRef | undefined): boolean {
  if (!maker) return true;
  const key = keyOf(maker);
  const action = facts.changes.get(key)?.action;
  if (action === 'delete' || action === 'replace' || facts.outcomes.get(key)?.isStopped) return false;
  const workload: Workload | undefined = objectAfterwards(facts, maker);
  if (!workload || !isKind(workload, ...WORKLOAD_KINDS)) return true;
  if (!isKind(workload, Kinds.StatefulSet)) return startsPods(workload) && !rollsByItself(workload);
  const place = ordinalsOf(workload).indexOf(ordinalOf(pod));
  const partition = workload.spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  return place >= 0 && (!getsNewPods(facts, workload) || place < partition);
}
