// The two cases in which a StatefulSet's pod is deleted as a planned step. Neither is ever forced.
import { isKind, isTrue, itemsOf, Kinds, type Pod, type Workload } from '../../kube/kinds.js';
import { describeRef, refOf } from '../../kube/object.js';
import { belongsTo, gracePeriodOf } from '../../kube/pods.js';
import type { Gate } from '../../plan/model.js';
import { queryOf } from '../gate-parts.js';
import { orNone } from '../world.js';
import { claimsGate, hasCapacity, type SizedClaim } from './growth.js';
import type { Sequence } from './sequence.js';

async function podsOf({ context, workload: { ref } }: Sequence): Promise<Pod[]> {
  const pods = orNone(await context.world.list(Kinds.Pod, ref.namespace));
  return pods
    .filter((pod) => belongsTo(pod, ref) && !pod.metadata.deletionTimestamp)
    .sort((left, right) => ordinalOf(right) - ordinalOf(left));
}

const ordinalOf = (pod: Pod): number => Number(/\d+$/.exec(pod.metadata.name)?.[0]);

/** The controller waits for a broken pod to become ready before it replaces it, so a fix alone never rolls out. */
export async function stuckPodsOf(sequence: Sequence, templateChanges: boolean): Promise<Pod[]> {
  const { live, workload } = sequence;
  const strategy = (workload.manifest as Workload).spec?.updateStrategy;
  if (!live || !isKind(live, Kinds.StatefulSet) || strategy?.type === 'OnDelete') return [];
  const { replicas = 0, readyReplicas = 0, currentRevision, updateRevision } = live.status ?? {};
  if (readyReplicas >= replicas) return [];
  return (await podsOf(sequence)).filter((pod) => {
    const revision = pod.metadata.labels?.['controller-revision-hash'];
    const isSuperseded =
      (templateChanges || revision !== updateRevision) && ordinalOf(pod) >= (strategy?.rollingUpdate?.partition ?? 0);
    // A pod of the established revision that is merely not ready may be replaying its log, and is left to finish.
    return isSuperseded && !isTrue(pod, 'Ready') && (revision !== currentRevision || cannotStart(pod));
  });
}

function cannotStart({ status }: Pod): boolean {
  const containers = [...itemsOf(status?.initContainerStatuses), ...itemsOf(status?.containerStatuses)];
  const isUnschedulable = itemsOf(status?.conditions).some(({ reason }) => reason === 'Unschedulable');
  return isUnschedulable || containers.some(({ state }) => /BackOff|Err|Invalid/.test(state?.waiting?.reason ?? ''));
}

export function deleteStuckPods(sequence: Sequence, pods: Pod[], gate: Gate): void {
  const { draft } = sequence.context;
  const steps = pods.map((pod) => {
    draft.consequence(
      'restart',
      refOf(pod),
      'is stuck on a superseded revision, and is deleted so that the fix can roll out',
    );
    const action = { type: 'delete' as const, uid: pod.metadata.uid ?? '', propagation: 'Background' as const };
    return draft.step('unstick', refOf(pod), { title: `Delete the stuck ${describeRef(refOf(pod))}`, action, gate });
  });
  sequence.append(steps, 'its replacement must get the new template');
}

/** For drivers that grow a file system only when it is mounted anew. */
export async function restartForResize(sequence: Sequence, claims: SizedClaim[]): Promise<void> {
  for (const pod of await podsOf(sequence)) {
    const own = claims.filter(({ claim, size, ordinal }) => ordinal === ordinalOf(pod) && !hasCapacity(claim, size));
    if (own.length === 0) continue;
    const ref = refOf(pod);
    const sized = claimsGate(
      ref.namespace,
      own.map(({ claim, size }) => ({ name: claim.metadata.name, size })),
      sequence.workload.directives.timeoutSeconds,
    );
    const gate: Gate = {
      ...sized,
      wants: `a new pod ready, and ${sized.wants}`,
      queries: { ...sized.queries, self: queryOf(ref) },
      check: { type: 'all', checks: [sized.check, { type: 'pod' }] },
      graceSeconds: gracePeriodOf(pod),
    };
    sequence.context.draft.consequence('restart', ref, 'restarts, so that its file system grows');
    const action = { type: 'delete' as const, uid: pod.metadata.uid ?? '', propagation: 'Background' as const };
    sequence.add('remount', { title: `Restart ${describeRef(ref)}`, action, gate }, 'one pod at a time', ref);
  }
}
