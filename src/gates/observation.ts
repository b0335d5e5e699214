import { listOf } from '../base/wording.js';
import type { Condition } from '../kube/kinds.js';
import { type KubeObject, refOf } from '../kube/object.js';
import type { Query } from '../plan/model.js';
import { type Observed, type Suspect, type Verdict, waiting } from './verdict.js';

/** All that a check may look at. */
export interface Observation {
  queries: Record<string, Query>;
  observed: Observed;
  elapsedSeconds: number;
  /** The gate is a guard that has been open. A controller that is behind on a later edit does not close it again. */
  hasOpened?: boolean;
}

export function found({ queries, observed }: Observation, query: string): KubeObject[] {
  const objects = observed[query] ?? [];
  if (!queries[query]?.names) return objects;
  const names = new Set(queries[query].names);
  return objects.filter((object) => names.has(object.metadata.name));
}

/** For checks that open on finding nothing, where no answer must not pass for an empty one. */
export function unanswered({ queries, observed }: Observation): Verdict | undefined {
  const kinds = Object.entries(queries).flatMap(([name, query]) => (observed[name] ? [] : query.kind));
  return kinds.length > 0 ? waiting(`could not read ${listOf(kinds)} objects yet`) : undefined;
}

export function suspect(object: KubeObject): Suspect[] {
  return [{ object: refOf(object), uid: object.metadata.uid }];
}

/** A generation as a number. Some controllers write it as text, and a few write a hash, which dates nothing. */
export function asGeneration(value: unknown): number | undefined {
  return /^-?\d+$/.test(String(value)) ? Number(value) : undefined;
}

export function observedGenerationOf(object: KubeObject): number | undefined {
  return asGeneration((object.status as { observedGeneration?: unknown } | undefined)?.observedGeneration);
}

/** Waits if `seen` is an earlier generation than the object's. */
export function behind(object: KubeObject, seen: number | undefined): Verdict | undefined {
  const { generation = 0 } = object.metadata;
  if (seen === undefined || seen >= generation) return undefined;
  const status = seen > 0 ? `observedGeneration is ${seen} of ${generation}` : 'there is no status yet';
  return waiting(`waiting for the controller to see the change: ${status}`, suspect(object));
}

/** For kinds whose controller always reports a generation, so that none means not yet. */
export function unobserved(object: KubeObject): Verdict | undefined {
  return behind(object, observedGenerationOf(object) ?? 0);
}

/** `Reason: message`, on one line. Whoever shows it cuts it, after redacting it. */
export function explain({ reason, message }: Pick<Condition, 'reason' | 'message'> = {}): string {
  return [reason, message].filter(Boolean).join(': ').replace(/\s+/g, ' ').trim();
}

export function because(what: string, cause: string | undefined): string {
  return cause ? `${what}: ${cause}` : what;
}

/** `Ready is False: Reason: message`. */
export function describeCondition(condition: Condition): string {
  return because(`${condition.type} is ${condition.status}`, explain(condition));
}

export function describeDeletion({ metadata: { finalizers = [] } }: KubeObject): string {
  const holders = `${finalizers.length === 1 ? 'finalizer' : 'finalizers'} ${listOf(finalizers)}`;
  return finalizers.length > 0 ? `is being deleted, held by the ${holders}` : 'is being deleted';
}
