// The one case in which a StatefulSet's pod is deleted, and not evicted: it serves nobody. That is never forced.

import { isKind, itemsOf, Kinds, type Pod, type Workload } from '../../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef, refOf } from '../../../kube/object.js';
import { ordinalOf, revisionOf } from '../../../kube/statefulsets.js';
import { settingsOf } from '../../../kube/variables.js';
import type { Gate } from '../../../plan/model.js';
import type { Facts } from '../../facts/facts.js';
import { templatesFor } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { deleteOf } from '../../procedure/deletion.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { combine, consequence, type ObjectPlan } from '../../procedure/object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import { isBrokenByTemplate } from '../checks/degraded.js';
import { membersAmong, type WorkloadFacts } from '../workload-facts.js';

/** The controller waits for a broken pod to become ready before it replaces it, so a fix alone never rolls out. */
export function stuckPodsOf(facts: WorkloadFacts): Pod[] {
  const { live, workload, changesTemplate, pods } = facts;
  const strategy = (workload.manifest as Workload).spec?.updateStrategy;
  if (!live || !isKind(live, Kinds.StatefulSet) || strategy?.type === 'OnDelete') return [];
  const { replicas = 0, readyReplicas = 0, updateRevision } = live.status ?? {};
  if (readyReplicas >= replicas) return [];
  return membersAmong(orNone(pods), workload.ref).filter((pod) => {
    const isSuperseded =
      (changesTemplate || revisionOf(pod) !== updateRevision) &&
      ordinalOf(pod) >= (strategy?.rollingUpdate?.partition ?? 0);
    return (isSuperseded && isBrokenByTemplate(pod, live)) || isLockedOut(facts, pod);
  });
}

/** A probe that logs in fails from the moment that a Job changes the password, until its container gets the new one. */
function isLockedOut(facts: Facts, pod: Pod): boolean {
  return itemsOf(pod.spec?.containers).some((container) => {
    const { ready, state } = itemsOf(pod.status?.containerStatuses).find(({ name }) => name === container.name) ?? {};
    const [since, probe] = [state?.running?.startedAt, JSON.stringify(container.readinessProbe ?? '')];
    if (ready || !since) return false;
    const { variables } = settingsOf(pod, container, facts.reader.live);
    return [...variables].some(
      ([name, { source }]) => source && probe.includes(name) && isRotatedSince(facts, source.ref, since),
    );
  });
}

function isRotatedSince(facts: Facts, secret: ObjectRef, since: string): boolean {
  if (templatesFor(facts, keyOf(secret), 'onChange').length === 0) return false;
  const writes = facts.reader.live(secret)?.metadata.managedFields ?? [];
  return facts.outcomes.get(keyOf(secret))?.finishesRotation || writes.some(({ time = '' }) => time > since);
}

export function deleteStuckPods(pods: Pod[], gate: Gate): ObjectPlan {
  const message = 'is stuck on a superseded revision or password, and is deleted so that the fix can roll out';
  const why = 'its replacement must get the new template';
  const steps = pods.map((pod) => {
    const ref = refOf(pod);
    const title = `Delete the stuck ${describeRef(ref)}`;
    const doneIf = gateOn(ref, { type: 'pod' }, 'it has become ready, so its controller replaces it');
    return step('unstick', ref, { title, why, doneIf, action: deleteOf(pod), gate });
  });
  return combine(...pods.map((pod) => consequence('restart', refOf(pod), message)), { procedure: sideBySide(steps) });
}
