import { isKind, Kinds, WORKLOAD_KINDS } from '../../kube/kinds.js';
import { ownerOf } from '../../kube/marks.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { gracePeriodOf } from '../../kube/pods.js';
import type { DeleteAction, Gate } from '../../plan/model.js';
import { gateOn, queryOf, selectedBy } from './gate-parts.js';

export function deleteOf(live: KubeObject, keepPods = false): DeleteAction {
  // In the foreground an object stays until its pods have gone, which is what "deleted" must mean. But the
  // garbage collector would then go around an operator's finalizer, and take the claims that it is there to keep.
  const hasPods = isKind(live, Kinds.Job, Kinds.CronJob, ...WORKLOAD_KINDS);
  const propagation = hasPods ? 'Foreground' : 'Background';
  return { type: 'delete', uid: live.metadata.uid ?? '', propagation: keepPods ? 'Orphan' : propagation };
}

export function goneGate(ref: ObjectRef, live: KubeObject): Gate {
  const check = { type: 'gone' as const, uid: live.metadata.uid };
  if (!isKind(ref, Kinds.Job, ...WORKLOAD_KINDS)) {
    const self = { ...queryOf(ref), owned: (isKind(ref, Kinds.Crd) && ownerOf(live) !== undefined) || undefined };
    return gateOn(ref, check, 'the object is gone', { essential: true, queries: { self } });
  }
  const more = { essential: true, queries: { pods: selectedBy(live) }, graceSeconds: gracePeriodOf(live) };
  return gateOn(ref, check, 'the object is gone, and its pods too', more);
}

export function orphanedGate(ref: ObjectRef): Gate {
  return gateOn(ref, { type: 'gone' }, 'the StatefulSet is gone, and no longer owns its pods or PVCs', {
    essential: true,
  });
}
