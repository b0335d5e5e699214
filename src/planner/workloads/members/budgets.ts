import { listOf } from '../../../base/wording.js';
import { Kinds, type LabelSelector } from '../../../kube/kinds.js';
import { keyOfObject } from '../../../kube/object.js';
import { valueAt } from '../../../kube/path.js';
import { selects } from '../../../kube/selector.js';
import { labelsOfPods } from '../../../kube/services.js';
import { isLeaving } from '../../facts/facts.js';
import { orNone } from '../../facts/or-none.js';
import { block, type Remarks } from '../../procedure/object-plan.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** The server evicts no pod that two budgets cover. A refused eviction ends no pod, so unread budgets cost no downtime. */
export async function refuseTwoBudgets(facts: WorkloadFacts): Promise<Remarks> {
  const { workload, current, desired, reader, catalog } = facts;
  const { namespace } = workload.ref;
  const live = catalog.isServed(Kinds.Budget) ? orNone(await reader.list(Kinds.Budget, namespace)) : [];
  const inGit = [...desired.values()].flatMap(({ ref, manifest }) =>
    ref.kind === Kinds.Budget.kind && ref.namespace === namespace ? manifest : [],
  );
  const pods = [...orNone(facts.pods).map(({ metadata }) => metadata.labels), labelsOfPods(current)];
  const budgets = [...new Map([...live, ...inGit].map((one) => [keyOfObject(one), one])).values()];
  const covering = pods
    .map((labels) =>
      budgets.filter((one) => {
        const selector = valueAt(one, ['spec', 'selector']) as LabelSelector | undefined;
        return selector && selects(selector, labels);
      }),
    )
    .find(({ length }) => length > 1);
  if (!covering) return {};
  const message = `The PodDisruptionBudgets ${listOf(covering.map(({ metadata }) => metadata.name))} cover the same pod, and Kubernetes evicts no such pod.`;
  const isPruned = covering.some((one) => isLeaving(facts, keyOfObject(one)));
  const next = isPruned
    ? 'A plan deletes last, so take the old budget out in a commit of its own.'
    : 'Keep one budget for these pods.';
  return block('pod-refused', workload, message, next);
}
