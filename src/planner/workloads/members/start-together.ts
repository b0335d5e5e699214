// Under OrderedReady, the controller makes no pod while a lower one is unready. A member that is ready only beside a
// majority would so wait for ever, once all have been down. gateplan then makes the other pods itself.

import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { ordinalsOf, templateNamesOf } from '../../../kube/statefulsets.js';
import type { Gate } from '../../../plan/model.js';
import type { Facts } from '../../facts/facts.js';
import { orNone } from '../../facts/or-none.js';
import { claimsOfEachPod } from '../../facts/placement.js';
import { readinessGate } from '../../objects/readiness.js';
import { observedGate } from '../../procedure/gate-parts.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import { engineNamed } from '../../versions/engines.js';
import { engineOf } from '../../versions/image-rules.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** How a workload comes up: the gate of the write that starts it, and what follows that write. */
export interface Start {
  gate: Gate | undefined;
  procedure?: Procedure;
}

const IN_ORDER =
  'If its first member waits for the others, set podManagementPolicy: Parallel in git, and apply again. Otherwise fix the cause, and apply again.';

/** For git's workload, of which no pod is left. */
export async function startOfNewPods(facts: WorkloadFacts): Promise<Start> {
  return startOf(facts, facts.afterwards, orNone(facts.claims), await readinessGate(facts, facts.workload, true));
}

/** `ready`: the workload's readiness gate. `ifHeld`: as for the write. */
export function startOf(
  { imageRules }: Facts,
  set: Workload,
  claims: Claim[],
  ready: Gate | undefined,
  ifHeld?: boolean,
): Start {
  const [ref, ordinals, templates] = [refOf(set), ordinalsOf(set), templateNamesOf(set)];
  const probed = itemsOf(set.spec?.template?.spec?.containers).filter((one) => one.readinessProbe ?? one.startupProbe);
  // A member that has no data yet has no peers to wait for, and is left to the controller.
  const returning = claimsOfEachPod(set, claims).flatMap((own, at) =>
    at > 0 && own.length >= templates.length ? (ordinals[at] as number) : [],
  );
  const isOrdered = isKind(set, Kinds.StatefulSet) && set.spec?.podManagementPolicy !== 'Parallel';
  if (!isOrdered || templates.length === 0 || probed.length === 0 || returning.length === 0) return { gate: ready };
  // Others may rely on the order, as where a member that finds no peer makes itself the primary.
  const needsPeers = probed.some((container) => engineNamed(engineOf(container, imageRules))?.needsQuorum);
  if (!needsPeers || set.spec?.updateStrategy?.rollingUpdate?.partition)
    return { gate: ready && { ...ready, wayOut: IN_ORDER } };

  const joins = returning.map((ordinal) => {
    const pod = { ...Kinds.Pod, namespace: ref.namespace, name: `${ref.name}-${ordinal}` };
    return step('join', pod, {
      title: `Start ${pod.name} without waiting for the lower members`,
      why: 'none is ready without its peers',
      action: { type: 'create', generated: true, memberOf: ref },
    });
  });
  const title = `Wait until ${describeRef(ref)} is ready`;
  return {
    gate: observedGate(ref, 'that it is to start'),
    procedure: inOrder([sideBySide(joins), ready && step('started', ref, { title, ifHeld, gate: ready })]),
  };
}
