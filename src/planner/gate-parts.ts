import type { ObjectRef } from '../kube/object.js';
import type { Check, Gate, Query } from '../plan/model.js';

export function queryOf({ apiVersion, kind, namespace, name }: ObjectRef): Query {
  return { apiVersion, kind, namespace, names: [name] };
}

export function gateOn(ref: ObjectRef, check: Check, wants: string, more: Partial<Gate> = {}): Gate {
  return { wants, check, ...more, queries: { self: queryOf(ref), ...more.queries } };
}
