// What a profile says of one object.

import { isPattern } from '../../base/pattern.js';
import { evaluateToJson } from '../../gates/cel.js';
import { withOwned } from '../../gates/profile.js';
import type { Observed } from '../../gates/verdict.js';
import type { Json } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KindRef, type KubeObject, refOf } from '../../kube/object.js';
import { isQuantity } from '../../kube/quantity.js';
import type { Check, ClaimGroup, FieldChange, Gate, Query } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import { allOf, gateOn } from '../procedure/gate-parts.js';
import { Unreadable } from './cluster-reader.js';
import type { Facts } from './facts.js';
import { observeNow } from './observe.js';

/** Jobs are read before pods, so that a pod which went before its Job came is never seen beside it. */
const OWNED_KINDS = { jobs: Kinds.Job, pods: Kinds.Pod, claims: Kinds.Claim, statefulSets: Kinds.StatefulSet };

type Retention = 'Delete' | 'Retain';

/** A group of claims, and what its operator does with them. */
export interface ClaimSet extends ClaimGroup {
  /** With the claim of a member that goes. */
  whenScaled?: Retention;
  /** With those of a part or a shard that leaves the spec. */
  whenRemoved?: Retention;
  /** With all, when the object is deleted. */
  whenDeleted?: Retention;
  /** The number of shards that `count` is divided among. */
  shards?: number;
  /** The name of the claim that a scale-down takes last. */
  primary?: string;
  /** The names of claims that no member uses. */
  offline?: string[];
}

export function profileOf({ profiles }: Pick<Facts, 'profiles'>, kind: KindRef): Profile | undefined {
  return profiles.find((profile) => isKind(kind, profile));
}

/** An expression's value as plain JSON, or undefined if it has none for this object. */
export function evaluated(expression: string | undefined, object: KubeObject, owned?: Observed): Json | undefined {
  return expression === undefined ? undefined : evaluateToJson(expression, withOwned(object, owned));
}

/** A user's profile that is silent on something leaves the shipped one's word standing. */
export function fromProfiles<Field extends keyof Profile>(
  facts: Pick<Facts, 'profiles'>,
  kind: KindRef,
  field: Field,
): Profile[Field] | undefined {
  return profileOf(facts, kind)?.[field] ?? shippedProfileOf(facts, kind)?.[field];
}

export function refusalToDelete(facts: Facts, live: KubeObject): string | undefined {
  const reason = evaluated(fromProfiles(facts, live, 'refusesDelete'), live);
  return reason && typeof reason === 'string' ? reason : undefined;
}

export function ownedQueries({ owns = {} }: Profile, object: KubeObject): Gate['queries'] {
  const queries = Object.entries(OWNED_KINDS).flatMap(([name, kind]) => {
    const matchLabels = evaluated(owns[name as keyof typeof owns], object);
    return matchLabels ? [[name, { ...kind, namespace: object.metadata.namespace, selector: { matchLabels } }]] : [];
  });
  return Object.fromEntries(queries);
}

/** A related kind that the cluster does not serve is left out, and one that cannot be read is named. */
export async function relatedQueries(
  { catalog, reader }: Facts,
  { related = {} }: Profile,
  object: KubeObject,
): Promise<{ queries: Gate['queries']; unread: Unreadable[] }> {
  const { namespace } = object.metadata;
  const found = Object.entries(related).map(async ([name, { labels, ...named }]) => {
    const resource = catalog.named(named.kind).find((one) => isKind(one, named));
    const matchLabels = evaluated(labels, object) as Record<string, string> | undefined;
    if (!resource || !matchLabels) return [];
    const query: Query = { apiVersion: resource.apiVersion, kind: named.kind, namespace, selector: { matchLabels } };
    return [{ name, query, listed: await reader.list(query, namespace) }];
  });
  const all = (await Promise.all(found)).flat();
  return {
    queries: Object.fromEntries(
      all.flatMap(({ name, query, listed }) => (listed instanceof Unreadable ? [] : [[name, query]])),
    ),
    unread: all.flatMap(({ listed }) => (listed instanceof Unreadable ? listed : [])),
  };
}

/** Gives a profile's rules the value that an expression has now, as `before`. */
export async function withValueBefore(
  { reader }: Facts,
  gate: Gate,
  expression: string | undefined,
  live: KubeObject,
): Promise<Gate> {
  const observed = expression === undefined ? undefined : await observeNow(reader, gate);
  if (!observed || observed instanceof Unreadable) return gate;
  const { self: _self, ...owned } = observed;
  const before = evaluated(expression, live, owned);
  const add = (check: Check): Check => {
    if (check.type === 'all') return { ...check, checks: check.checks.map(add) };
    return check.type === 'profile' ? { ...check, before } : check;
  };
  return { ...gate, check: add(gate.check) };
}

export function profileGate(profile: Profile, object: KubeObject, related: Gate['queries'] = {}): Gate {
  const { ready, progress, rules = [], wants = 'ready, by its profile' } = profile;
  return gateOn(refOf(object), { type: 'profile', ready, progress, rules }, wants, {
    queries: { ...ownedQueries(profile, object), ...related },
  });
}

/** Where nothing shows that the operator has seen a change, its health must hold for a while: weaker evidence. */
export function withStablePeriod(gate: Gate, { doubt }: Profile, fields: FieldChange[]): Gate {
  const isUnseen = fields.some(({ path: [root, field] }) => root === 'spec' && !doubt?.unless?.includes(String(field)));
  if (!doubt || !isUnseen) return gate;
  return {
    ...gate,
    steadySeconds: doubt.seconds,
    wants: `${gate.wants}, for ${doubt.seconds}s on end, as its status cannot be dated`,
  };
}

export function claimGroupsOf({ storage }: Profile, object: KubeObject): ClaimSet[] | undefined {
  const value = storage?.claims === undefined ? [] : evaluated(storage.claims, object);
  // CEL cannot flatten the lists that a nested map makes.
  const groups = Array.isArray(value) ? ((value as unknown[]).flat() as ClaimSet[]) : undefined;
  const isGroup = ({ names, count, size }: ClaimGroup): boolean =>
    isPattern(names) && Number.isInteger(count) && count >= 0 && isQuantity(size);
  if (!groups?.every((group) => group && isGroup(group))) return undefined;
  const labels = evaluated(storage?.labels, object) as ClaimGroup['labels'];
  return groups.map((group) => ({ labels, ...group, size: String(group.size) }));
}

/** The profile that gateplan ships for a kind, whatever the user has put in its place. A procedure's safety rests on this one. */
export function shippedProfileOf({ profiles }: Pick<Facts, 'profiles'>, kind: KindRef): Profile | undefined {
  return profiles.findLast((profile) => isKind(kind, profile));
}

/** For a step on which data depends: the shipped profile's gate, with the user's own health check added to it. */
export function safetyGate(facts: Facts, object: KubeObject, refine = (gate: Gate): Gate => gate): Gate | undefined {
  const [shipped, own] = [shippedProfileOf(facts, object), profileOf(facts, object)];
  const added = own && own !== shipped ? profileGate(own, object) : undefined;
  return shipped && { ...allOf([refine(profileGate(shipped, object)), added]), essential: true };
}
