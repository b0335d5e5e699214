// What the compiler makes, and ordering adds to: steps, and the edges between them.
import { keyOf } from '../../kube/object.js';
import { MAIN_CLUSTER, type Need, type Step } from '../../plan/model.js';
import type { SingleStep } from '../procedure/procedure.js';

export type UnorderedStep = Omit<Step, 'needs'>;

/** The step `from` needs the step `step`. */
export interface Edge extends Need {
  from: string;
  /** An edge with a rank gives way where it would close a cycle, the highest rank first. */
  rank?: number;
  /** The kind of annotation that asks for the edge, for the advice on a cycle. */
  declaredBy?: string;
}

/** Where other objects attach to one object's steps. All are ids. */
export interface Anchors {
  /** The steps that wait for whatever the object waits for. */
  first: string[];
  /** Once these steps' actions are done, the object exists as git describes it. */
  written: string[];
  /** Once these steps' gates are open, the object is ready, or gone. */
  last: string[];
  /** The first step that takes a hold. It waits for all that the rest will need, so that no downtime is spent waiting. */
  disruption?: string;
}

export interface Graph {
  steps: UnorderedStep[];
  edges: Edge[];
  /** The anchors of each object that has steps, by its key. */
  anchors: ReadonlyMap<string, Anchors>;
}

export function stepId({ verb, number, object, cluster = MAIN_CLUSTER }: SingleStep): string {
  return `${verb}${number === undefined ? '' : `-${number}`} ${keyOf(object)}${cluster === MAIN_CLUSTER ? '' : ` in ${cluster}`}`;
}

/** Each of `later` needs each of `earlier`. */
export function edgesBetween(later: string[], earlier: string[], need: Omit<Edge, 'from' | 'step'>): Edge[] {
  return later.flatMap((from) => earlier.map((step) => ({ ...need, from, step })));
}

/** Past this many edges between two groups, one step stands between them instead. */
const MOST_EDGES = 64;

/** As `edgesBetween`, but never quadratic. `name` names the step between the groups, if there is one. */
export function joinGroups(
  later: string[],
  earlier: string[],
  { name, ...more }: { name: string } & Omit<Edge, 'from' | 'step' | 'until'>,
): Pick<Graph, 'steps' | 'edges'> {
  const need = { ...more, until: 'open' as const };
  if (later.length <= 1 || earlier.length <= 1 || later.length * earlier.length <= MOST_EDGES)
    return { steps: [], edges: edgesBetween(later, earlier, need) };
  const id = `barrier ${name}`;
  return {
    steps: [{ id, title: `Wait for earlier steps: ${need.reason}`, cluster: MAIN_CLUSTER, bookkeeping: true }],
    edges: [...edgesBetween([id], earlier, { ...need, rank: undefined }), ...edgesBetween(later, [id], need)],
  };
}
