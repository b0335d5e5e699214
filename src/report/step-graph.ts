import type { Step } from '../plan/model.js';

export type Edge = [from: number, to: number];

/** Each need as the indexes of its two steps. */
export function edgesOf(steps: Step[]): Edge[] {
  const indexes = new Map(steps.map(({ id }, index) => [id, index]));
  return steps.flatMap(({ needs }, to) => needs.map(({ step }): Edge => [indexes.get(step) ?? to, to]));
}

/** Each edge once, and none that a longer path implies. An edge must lead from a lower index to a higher one. */
export function directEdges(edges: Edge[]): Edge[] {
  const parents: Set<number>[] = [];
  for (const [from, to] of edges) if (from !== to) parents[to] = (parents[to] ?? new Set()).add(from);
  const ancestors: Set<number>[] = [];
  return parents.flatMap((own, to) => {
    const implied = new Set([...own].flatMap((parent) => [...(ancestors[parent] ?? [])]));
    ancestors[to] = new Set([...own, ...implied]);
    return [...own].filter((from) => !implied.has(from)).map((from): Edge => [from, to]);
  });
}
