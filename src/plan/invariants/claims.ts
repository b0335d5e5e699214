import type { Problem } from '../../base/problem.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { valueAt } from '../../kube/path.js';
import { atLeast } from '../../kube/quantity.js';
import { checksOf, type Step } from '../model.js';
import { breachAt } from './breach.js';
import { inCluster, type StepGraph } from './graph.js';

const REQUEST = ['spec', 'resources', 'requests', 'storage'];

interface Awaited {
  /** A cluster and a namespace. */
  place: string;
  covers(name: string): boolean;
  size: string;
}

/** Every claim that is asked to grow is also seen to have grown. */
export function ungatedGrowth(graph: StepGraph): Problem[] {
  const awaited = new Map(graph.steps.map((step) => [step, awaitedBy(step)]));
  const gates = graph.indexBy((step) => [...new Set(awaited.get(step)?.map(({ place }) => place))]);
  return graph.steps.flatMap((step) => {
    const { action, object } = step;
    if (action?.type !== 'patch' || !object || !isKind(object, Kinds.Claim)) return [];
    const size = valueAt(action.patch, REQUEST);
    if (size === undefined) return [];
    const place = inCluster(step.cluster, object.namespace ?? '');
    const isEnough = (one: Awaited): boolean =>
      one.place === place && one.covers(object.name) && atLeast(one.size, size);
    const awaits = (other: Step): boolean =>
      Boolean(awaited.get(other)?.some(isEnough)) && (other === step || graph.follows(other, step));
    return gates.get(place)?.some(awaits) ? [] : breachAt(step, `grows a PVC to ${size}, and no gate waits for that`);
  });
}

function awaitedBy({ gate, cluster }: Step): Awaited[] {
  if (!gate?.essential) return [];
  const at = (query: string, size: string, covers: Awaited['covers']): Awaited[] => {
    const source = gate.queries[query];
    return source?.kind && isKind(source, Kinds.Claim)
      ? [{ place: inCluster(source.cluster ?? cluster, source.namespace ?? ''), size, covers }]
      : [];
  };
  return checksOf(gate).flatMap((check) => {
    if (check.type === 'claims')
      return check.claims.flatMap(({ query, name, size }) => at(query, size, (other) => other === name));
    if (check.type !== 'claim-groups') return [];
    return check.sources.flatMap((query) =>
      check.groups.flatMap(({ names, size }) => at(query, size, (name) => new RegExp(`^(?:${names})$`).test(name))),
    );
  });
}
