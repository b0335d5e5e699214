import { groupBy } from '../../base/grouping.js';
import type { Facts } from '../facts/facts.js';
import { Rank } from '../procedure/placement.js';
import type { Graph } from '../steps/graph.js';
import type { Ordering } from './ordering.js';

/** Whatever a sequence will need from outside comes before it stops anything. */
export function prepareBeforeDisruption(_facts: Facts, { steps, edges, anchors }: Graph): Ordering {
  const disruptions = [...anchors.values()].flatMap(({ disruption }) => disruption ?? []);
  if (disruptions.length === 0) return {};
  const sequenceOf = new Map(steps.map(({ id, sequence }) => [id, sequence]));
  const fromOutside = edges.filter(
    ({ from, step }) => sequenceOf.get(from) && sequenceOf.get(from) !== sequenceOf.get(step),
  );
  const bySequence = groupBy(fromOutside, ({ from }) => sequenceOf.get(from));
  return {
    edges: disruptions.flatMap((disruption) =>
      (bySequence.get(sequenceOf.get(disruption)) ?? [])
        .filter(({ from }) => from !== disruption)
        .map((edge) => ({
          ...edge,
          from: disruption,
          reason: `needed while it is held: ${edge.reason}`,
          rank: Rank.early,
        })),
    ),
  };
}
