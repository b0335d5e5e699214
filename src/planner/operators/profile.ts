// What a profile says of one object.

import { evaluateCel } from '../../gates/cel.js';
import { withOwned } from '../../gates/profile.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KindRef, type KubeObject, refOf } from '../../kube/object.js';
import { sameQuantity } from '../../kube/quantity.js';
import type { ClaimGroup, FieldChange, Gate } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import type { Context } from '../draft.js';
import { gateOn } from '../gate-parts.js';

/** Jobs are read before pods, so that a pod which went before its Job came is never seen beside it. */
const OWNED_KINDS = { jobs: Kinds.Job, pods: Kinds.Pod, claims: Kinds.Claim };

export function profileOf({ profiles }: Context, kind: KindRef): Profile | undefined {
  return profiles.find((profile) => isKind(kind, profile));
}

/** An expression's value as plain JSON, or undefined if it has none for this object. */
export function evaluated(expression: string | undefined, object: KubeObject): unknown {
  const plain = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(plain);
    if (typeof value === 'bigint') return Number(value);
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(
      [...(value instanceof Map ? value : Object.entries(value))].map(([key, child]) => [key, plain(child)]),
    );
  };
  return expression === undefined
    ? undefined
    : plain(
        evaluateCel(
          expression,
          withOwned(object, () => []),
        ),
      );
}

export function ownedQueries({ owns = {} }: Profile, object: KubeObject): Gate['queries'] {
  const queries = Object.entries(OWNED_KINDS).flatMap(([name, kind]) => {
    const matchLabels = evaluated(owns[name as keyof typeof owns], object);
    return matchLabels ? [[name, { ...kind, namespace: object.metadata.namespace, selector: { matchLabels } }]] : [];
  });
  return Object.fromEntries(queries);
}

export function profileGate(profile: Profile, object: KubeObject): Gate {
  const { ready, progress, rules = [], wants = 'ready, by its profile' } = profile;
  return gateOn(refOf(object), { type: 'profile', ready, progress, rules }, wants, {
    queries: ownedQueries(profile, object),
  });
}

/** Where nothing shows that the operator has seen a change, its health must hold for a while: weaker evidence. */
export function withDoubt(gate: Gate, { doubt }: Profile, fields: FieldChange[]): Gate {
  const isUnseen = fields.some(({ path: [root, field] }) => root === 'spec' && !doubt?.unless?.includes(String(field)));
  if (!doubt || !isUnseen) return gate;
  return {
    ...gate,
    steadySeconds: doubt.seconds,
    wants: `${gate.wants}, for ${doubt.seconds}s on end, as its status cannot be dated`,
  };
}

export function claimGroupsOf({ storage }: Profile, object: KubeObject): ClaimGroup[] | undefined {
  const value = storage?.claims === undefined ? [] : evaluated(storage.claims, object);
  // CEL cannot flatten the lists that a nested map makes.
  const groups = Array.isArray(value) ? value.flat() : undefined;
  const isGroup = ({ names, count, size }: ClaimGroup): boolean =>
    isPattern(names) && Number.isInteger(count) && count >= 0 && sameQuantity(size, size);
  if (!groups?.every((group) => group && isGroup(group))) return undefined;
  return groups.map(({ names, count, size }) => ({ names, count, size: String(size) }));
}

function isPattern(text: unknown): boolean {
  try {
    return typeof text === 'string' && Boolean(new RegExp(text));
  } catch {
    return false;
  }
}
