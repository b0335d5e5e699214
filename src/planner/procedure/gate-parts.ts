import { distinct, groupBy } from '../../base/grouping.js';
import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import type { KindRef, KubeObject, ObjectRef } from '../../kube/object.js';
import type { Check, Gate, MembersCheck, Query, Selector } from '../../plan/model.js';

export function queryOf({ apiVersion, kind, namespace, name }: ObjectRef): Query {
  return { apiVersion, kind, namespace, names: [name] };
}

export function gateOn(ref: ObjectRef, check: Check, wants: string, more: Partial<Gate> = {}): Gate {
  return { wants, check, ...more, queries: { self: queryOf(ref), ...more.queries } };
}

export function selectorOf(object: KubeObject): Selector {
  if (isKind(object, Kinds.Job)) return { matchLabels: { 'batch.kubernetes.io/job-name': object.metadata.name } };
  const { matchLabels, matchExpressions } = (object as Workload).spec?.selector ?? {};
  return { matchLabels: matchLabels ?? undefined, matchExpressions: matchExpressions ?? undefined };
}

export function selectedBy(object: KubeObject, kind: KindRef = Kinds.Pod): Query {
  return { ...kind, namespace: object.metadata.namespace, selector: selectorOf(object) };
}

export function observedGate(ref: ObjectRef, what: string): Gate {
  return gateOn(ref, { type: 'observed' }, `the controller has seen ${what}`, { essential: true });
}

export function templateSeenGate(ref: ObjectRef): Gate {
  return gateOn(ref, { type: 'template-observed' }, 'the controller has seen the new pod template', {
    essential: true,
  });
}

/** One gate that is open when all of these are. Where two have a query of one name, the first counts. */
export function allOf([first, ...rest]: [Gate, ...(Gate | undefined)[]]): Gate {
  const others = rest.filter((gate) => gate !== undefined);
  if (others.length === 0) return first;
  const gates = [first, ...others];
  return {
    ...first,
    wants: distinct(gates.map(({ wants }) => wants)).join('; and '),
    queries: Object.assign({ ...first.queries }, ...others.map(({ queries }) => queries), first.queries),
    check: { type: 'all', checks: gates.map(({ check }) => check) },
  };
}

/** `allOf`, for gates that may all be absent. */
export function allOfAny(given: (Gate | undefined)[]): Gate | undefined {
  const [first, ...rest] = given.filter((gate) => gate !== undefined);
  return first && allOf([first, ...rest]);
}

/** The claims are there. One with no uid is yet to be made, and goes by its name. `name` keeps joined gates apart. */
export function intactGate(claims: KubeObject[], name = 'intact'): Gate | undefined {
  const gates = [...groupBy(claims, ({ metadata }) => metadata.namespace)].map(([namespace, own], at): Gate => {
    const [query, names] = [at > 0 ? name + at : name, distinct(own.map(({ metadata }) => metadata.name))];
    const uids = Object.fromEntries(own.flatMap(({ metadata: { name, uid } }) => (uid ? [[name, uid]] : [])));
    return {
      wants: 'none of its PVCs deleted',
      queries: { [query]: { ...Kinds.Claim, namespace, names } },
      check: { type: 'intact', uids, query: query === 'intact' ? undefined : query },
      wayOut: 'Plan again at once. The plan says what can be saved of a deleted PVC, and how.',
    };
  });
  return allOfAny(gates);
}

/** The StatefulSet has no claim but those that are `known`, and no member on those that are `unused`. */
export function membersGate(
  set: ObjectRef,
  { known, unused, prefixes }: Omit<MembersCheck, 'type'>,
  wants: string,
): Gate {
  const queries = { claims: { ...Kinds.Claim, namespace: set.namespace } };
  const check: Check = { type: 'members', known: known.toSorted(), unused: unused.toSorted(), prefixes };
  return gateOn(set, check, wants, { queries, essential: true });
}

/** The gate fails as soon as its object is deleted, where it would otherwise wait for another of that name. */
export function whilePresent(gate: Gate): Gate {
  return { ...gate, check: { type: 'all', checks: [{ type: 'present' }, gate.check] } };
}
