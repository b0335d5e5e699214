// What a rule of order returns, and the pieces that it is made of.
import type { Phase } from '../../kube/hooks.js';
import { keyOf } from '../../kube/object.js';
import type { Finding, Gate } from '../../plan/model.js';
import type { EndedPod } from '../data/ended-pods.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { readinessGate } from '../objects/readiness.js';
import { waitStep } from '../objects/unchanged.js';
import type { Subject } from '../procedure/object-plan.js';
import { compileWait } from '../steps/compile.js';
import { type Edge, edgesBetween, type Graph } from '../steps/graph.js';

export interface OrderFacts extends Facts {
  /** For each hook Job that runs: when. */
  readonly hookPhases: ReadonlyMap<string, Phase>;
  readonly endedPods: EndedPod[];
}

export interface Ordering extends Partial<Graph> {
  findings?: Finding[];
}

export function merged(orderings: Ordering[]): Required<Ordering> {
  return {
    steps: orderings.flatMap(({ steps }) => steps ?? []),
    edges: orderings.flatMap(({ edges }) => edges ?? []),
    anchors: new Map(orderings.flatMap(({ anchors }) => [...(anchors ?? [])])),
    findings: orderings.flatMap(({ findings }) => findings ?? []),
  };
}

/** Makes one object's steps wait for another object, if both have steps. */
export function objectAfter(
  { anchors }: Pick<Graph, 'anchors'>,
  key: string,
  earlierKey: string,
  need: Omit<Edge, 'from' | 'step'>,
): Edge[] {
  const [later, earlier] = [anchors.get(key), anchors.get(earlierKey)];
  if (!later || !earlier || (key === earlierKey && need.rank !== undefined)) return [];
  return edgesBetween(later.first, need.until === 'open' ? earlier.last : earlier.written, need);
}

/** Gives an object that has no steps one that only waits, so that others can come after it. */
export function waitFor(subject: Subject, gate: Gate | undefined): Ordering {
  const step = compileWait(waitStep(subject, gate));
  const ids = [step.id];
  return { steps: [step], anchors: new Map([[keyOf(subject.ref), { first: ids, written: ids, last: ids }]]) };
}

/** A wait for an unchanged object of git. A Job that has run, and may be gone, needs none. */
export async function waitForUnchanged(facts: Facts, desired: Desired): Promise<Ordering | undefined> {
  const outcome = facts.state.receipts.get(desired.key)?.outcome;
  if (!facts.reader.live(desired.ref) || (outcome && outcome !== 'started')) return undefined;
  const gate = await readinessGate(facts, desired, false);
  return gate || desired.annotations.after.length > 0 ? waitFor(desired, gate) : undefined;
}
