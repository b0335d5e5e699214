// A label has one value at a time. While a set's pods get a new one, their Services go by the pods' revision instead.

import { mergePatchBetween } from '../../../kube/field-diff.js';
import type { JsonObject } from '../../../kube/json.js';
import { isKind, Kinds, type Pod, type Service } from '../../../kube/kinds.js';
import { describeRef } from '../../../kube/object.js';
import { serves } from '../../../kube/pods.js';
import { type Labels, selectsPodsOf, serviceSelects } from '../../../kube/services.js';
import { REVISION_LABEL, revisionOf } from '../../../kube/statefulsets.js';
import type { Verb } from '../../../plan/verbs.js';
import type { Desired } from '../../desired/desired.js';
import { orNone } from '../../facts/or-none.js';
import { combineAll, consequence, type ObjectPlan } from '../../procedure/object-plan.js';
import { Rank } from '../../procedure/placement.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** Puts `relabel`, which gives the pods the labels of `patch`, between two edits of each Service that would lose them. */
export function withServicesBridged(facts: WorkloadFacts, patch: JsonObject, relabel?: Procedure): ObjectPlan {
  const { desired, reader, workload } = facts;
  const pods = orNone(facts.pods).filter(serves);
  const labelsAfter = ({ metadata }: Pod): Labels => ({ ...metadata.labels, ...(patch as Labels) });
  const bridges = [...desired.values()].flatMap((service) => {
    const isNear = isKind(service.ref, Kinds.Service) && service.ref.namespace === workload.ref.namespace;
    const live: Service | undefined = isNear ? reader.live(service.ref) : undefined;
    const pod = pods.find(({ metadata }) => serviceSelects(live, metadata.labels));
    const isBridged = live?.spec?.selector?.[REVISION_LABEL] !== undefined && facts.hold !== undefined;
    if (!live || !pod || (serviceSelects(live, labelsAfter(pod)) && !isBridged)) return [];
    return { service, live, pod, reconnects: serviceSelects(service.manifest, labelsAfter(pod)) };
  });
  const edits = bridges
    .filter(({ reconnects }) => reconnects)
    .map(({ service, live, pod }) => {
      const [old = {}, wanted = {}] = [live, service.manifest as Service].map(({ spec }) => spec?.selector);
      const lasting = Object.entries(old).filter(([name]) => !(name in patch));
      const bridge = { ...Object.fromEntries(lasting), [REVISION_LABEL]: String(revisionOf(pod)) };
      // Several sets may be behind one Service.
      const sets = [...desired.values()].filter((one) => selectsPodsOf(service.manifest, one.manifest));
      const number = sets.filter(({ key }) => key < workload.key).length || undefined;
      return {
        before: select(['bridge', number], service, 'by their revision, while their labels change', old, bridge),
        after: select(['reconnect', number], service, 'by their new labels', { ...old, ...bridge }, wanted),
      };
    });
  const gaps = bridges.filter(({ reconnects }) => !reconnects);
  return combineAll([
    ...gaps.map(({ service }) =>
      consequence('downtime', service.ref, 'has no endpoint until a new pod has all the labels that it asks for'),
    ),
    {
      procedure: inOrder([
        sideBySide(edits.map(({ before }) => before)),
        relabel,
        sideBySide(edits.map(({ after }) => after)),
      ]),
    },
  ]);
}

function select(
  [verb, number]: [Verb, number | undefined],
  { ref, key }: Desired,
  how: string,
  from: Labels,
  to: Labels,
): Procedure {
  const selector = { ...(mergePatchBetween(from, to) as JsonObject), ...to };
  return step(verb, ref, {
    title: `Have ${describeRef(ref)} select its pods ${how}`,
    number,
    why: 'it must keep its endpoints',
    action: { type: 'patch', patch: { spec: { selector } } },
    precedes: [{ key, reason: 'its pods must have their new labels', rank: Rank.reference }],
  });
}
