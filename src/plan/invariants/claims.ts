import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Problem } from '../../kube/problem.js';
import { atLeast } from '../../kube/quantity.js';
import type { Step } from '../model.js';
import { breachAt } from './breach.js';
import { checksOf, inCluster, type StepGraph } from './graph.js';

const REQUEST = ['spec', 'resources', 'requests', 'storage'];

/** Every claim that is asked to grow is also seen to have grown. */
export function ungatedGrowth(graph: StepGraph): Problem[] {
  const sizes = new Map(graph.steps.map((step) => [step, awaitedSizes(step)]));
  const gates = graph.indexBy((step) => [...(sizes.get(step)?.keys() ?? [])]);
  return graph.steps.flatMap((step) => {
    const { action, object } = step;
    if (action?.type !== 'patch' || !object || !isKind(object, Kinds.Claim)) return [];
    const size = valueAt(action.patch, REQUEST);
    if (size === undefined) return [];
    const key = inCluster(step.cluster, keyOf(object));
    const awaits = (other: Step): boolean =>
      atLeast(sizes.get(other)?.get(key), size) && (other === step || graph.follows(other, step));
    return gates.get(key)?.some(awaits) ? [] : breachAt(step, `grows a claim to ${size}, and no gate waits for that`);
  });
}

function awaitedSizes({ gate, cluster }: Step): Map<string, string> {
  const sizes = new Map<string, string>();
  if (!gate?.essential) return sizes;
  for (const { query, name, size } of checksOf(gate).flatMap((check) =>
    check.type === 'claims' ? check.claims : [],
  )) {
    const source = gate.queries[query];
    if (source?.kind) sizes.set(inCluster(source.cluster ?? cluster, keyOf({ ...source, name })), size);
  }
  return sizes;
}
