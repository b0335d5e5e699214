// The one case in which a StatefulSet's pod is deleted, and not evicted: it serves nobody. That is never forced.

import { isKind, Kinds, type Pod, type Workload } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { ordinalOf, revisionOf } from '../../../kube/statefulsets.js';
import type { Gate } from '../../../plan/model.js';
import { orNone } from '../../facts/or-none.js';
import { deleteOf } from '../../procedure/deletion.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { combine, consequence, type ObjectPlan } from '../../procedure/object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import { isBrokenByTemplate } from '../checks/degraded.js';
import { membersAmong, type WorkloadFacts } from '../workload-facts.js';

/** The controller waits for a broken pod to become ready before it replaces it, so a fix alone never rolls out. */
export function stuckPodsOf({ live, workload, changesTemplate, pods }: WorkloadFacts): Pod[] {
  const strategy = (workload.manifest as Workload).spec?.updateStrategy;
  if (!live || !isKind(live, Kinds.StatefulSet) || strategy?.type === 'OnDelete') return [];
  const { replicas = 0, readyReplicas = 0, updateRevision } = live.status ?? {};
  if (readyReplicas >= replicas) return [];
  return membersAmong(orNone(pods), workload.ref).filter((pod) => {
    const isSuperseded =
      (changesTemplate || revisionOf(pod) !== updateRevision) &&
      ordinalOf(pod) >= (strategy?.rollingUpdate?.partition ?? 0);
    return isSuperseded && isBrokenByTemplate(pod, live);
  });
}

export function deleteStuckPods(pods: Pod[], gate: Gate): ObjectPlan {
  const message = 'is stuck on a superseded revision, and is deleted so that the fix can roll out';
  const why = 'its replacement must get the new template';
  const steps = pods.map((pod) => {
    const ref = refOf(pod);
    const title = `Delete the stuck ${describeRef(ref)}`;
    const doneIf = gateOn(ref, { type: 'pod' }, 'it has become ready, so its controller replaces it');
    return step('unstick', ref, { title, why, doneIf, action: deleteOf(pod), gate });
  });
  return combine(...pods.map((pod) => consequence('restart', refOf(pod), message)), { procedure: sideBySide(steps) });
}
