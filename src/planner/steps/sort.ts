// Turns the edges into an acyclic graph in a stable order, or finds the cycle that forbids one.
import { groupBy } from '../../base/grouping.js';
import type { Step } from '../../plan/model.js';
import type { Edge, Graph, UnorderedStep } from './graph.js';

/** A path of steps, each with the edge that leads to the next, and from the last to the first. */
export type Cycle = { step: UnorderedStep; edge: Edge }[];

/** The edges of each step, by its id. */
type Needs = Map<string, Edge[]>;

const rankOf = ({ rank }: Edge): number => rank ?? 0;

/** The result depends only on the graph, never on the order in which it was built: the digest rests on that. */
export function sortSteps({ steps, edges }: Pick<Graph, 'steps' | 'edges'>): { steps: Step[]; cycles: Cycle[] } {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const stepOf = (id: string): UnorderedStep => byId.get(id) as UnorderedStep;
  const edgesFrom = groupBy(edges, ({ from }) => from);
  const all: Needs = new Map([...byId.keys()].sort().map((id) => [id, distinctEdges(edgesFrom.get(id) ?? [])]));

  const placed = new Set(inStages(all));
  const tangled = [...all.keys()].filter((id) => !placed.has(id));
  const { needs, cycles } = tangled.length > 0 ? untangle(all, tangled) : { needs: all, cycles: [] };
  return {
    steps: (tangled.length > 0 ? inStages(needs) : [...placed]).map((id) => ({
      ...stepOf(id),
      needs: (needs.get(id) ?? []).map(({ step, until, reason }) => ({ step, until, reason })),
    })),
    cycles: cycles.map((cycle) => cycle.map((edge) => ({ step: stepOf(edge.from), edge }))),
  };
}

/** One edge for each earlier step: the strongest, which yields only if all of them do. */
function distinctEdges(edges: Edge[]): Edge[] {
  const order = (left: Edge, right: Edge): number =>
    compare(left.step, right.step) ||
    compare(left.until, right.until) ||
    rankOf(left) - rankOf(right) ||
    compare(left.reason, right.reason);
  const kept = new Map<string, Edge>();
  for (const edge of edges.toSorted(order)) {
    const stronger = kept.get(edge.step);
    if (!stronger) kept.set(edge.step, edge);
    else if (edge.rank === undefined) kept.set(edge.step, { ...stronger, rank: undefined });
  }
  return [...kept.values()];
}

function compare(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

/** Kahn's algorithm, a stage at a time, which leaves out every step in, or behind, a cycle. */
function inStages(needs: Needs): string[] {
  const unmet = new Map([...needs].map(([id, edges]) => [id, edges.length]));
  const dependants = groupBy([...needs.values()].flat(), ({ step }) => step);
  const stages: string[][] = [];
  for (let stage = [...needs.keys()].filter((id) => unmet.get(id) === 0); stage.length > 0; ) {
    stages.push(stage.sort());
    const next: string[] = [];
    for (const { from } of stage.flatMap((id) => dependants.get(id) ?? [])) {
      unmet.set(from, (unmet.get(from) ?? 0) - 1);
      if (unmet.get(from) === 0) next.push(from);
    }
    stage = next;
  }
  return stages.flat();
}

/** Puts the edges among the tangled steps back one at a time, the firmest first, leaving out each that closes a cycle. */
function untangle(all: Needs, tangled: string[]): { needs: Needs; cycles: Edge[][] } {
  const edgesOf = (id: string): Edge[] => all.get(id) ?? [];
  const kept: Needs = new Map(tangled.map((id) => [id, []]));
  const among = tangled.flatMap(edgesOf).filter(({ step }) => kept.has(step));
  const cycles: Edge[][] = [];
  for (const edge of among.sort((left, right) => rankOf(left) - rankOf(right))) {
    const back = pathBetween(edge.step, edge.from, kept);
    if (!back) kept.get(edge.from)?.push(edge);
    else if (edge.rank === undefined) cycles.push([edge, ...back]);
  }
  const survivors = new Set([...kept.values()].flat());
  const survives = (edge: Edge): boolean => !kept.has(edge.step) || survivors.has(edge);
  return { needs: new Map([...all].map(([id, edges]) => [id, edges.filter(survives)])), cycles };
}

function pathBetween(from: string, to: string, needs: Needs): Edge[] | undefined {
  const cameBy = new Map<string, Edge | undefined>([[from, undefined]]);
  for (const id of cameBy.keys()) {
    if (id === to) {
      const path = [];
      for (let edge = cameBy.get(to); edge; edge = cameBy.get(edge.from)) path.unshift(edge);
      return path;
    }
    for (const edge of needs.get(id) ?? []) if (!cameBy.has(edge.step)) cameBy.set(edge.step, edge);
  }
  return undefined;
}
