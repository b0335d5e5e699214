// Order that follows from what objects refer to needs only existence, except for CRDs, and yields to declared order.
import { groupBy } from '../../base/grouping.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { claimPrefixesOf } from '../../kube/statefulsets.js';
import type { Desired } from '../desired/desired.js';
import { accountsBoundBy, referencesOf } from '../desired/references.js';
import { changesSelector, type Facts } from '../facts/facts.js';
import { block } from '../procedure/object-plan.js';
import { Rank } from '../procedure/placement.js';
import type { Edge, Graph } from '../steps/graph.js';
import { merged, type Ordering, objectAfter } from './ordering.js';

export function orderByReferences(facts: Facts, graph: Graph): Ordering {
  const { desired, changes, catalog } = facts;
  const changing = [...desired.values()].filter(({ key }) => changes.has(key));
  const limits = changing.filter(({ ref }) => isKind(ref, Kinds.Quota, Kinds.LimitRange));
  const bindings = changing.filter(({ ref }) => isKind(ref, Kinds.RoleBinding, Kinds.ClusterRoleBinding));
  const limitsIn = groupBy(limits, ({ ref }) => ref.namespace);
  const bindingsOf = groupBy(bindings, ({ manifest }) => accountsBoundBy(manifest).map(keyOf));

  const edgesOf = ({ key, ref, manifest }: Desired): Edge[] => {
    const references = referencesOf(manifest).map((reference) => ({ ...reference, key: keyOf(reference.ref) }));
    const rights = references.flatMap((reference) => bindingsOf.get(reference.key) ?? []);
    const isLimited = podTemplateOf(manifest) !== undefined || isKind(ref, Kinds.Claim);
    const ownLimits = (isLimited && limitsIn.get(ref.namespace)) || [];
    const needed = [
      // `selectors.ts` says when a Service is pointed at other pods.
      ...references.filter(
        (one) => !(isKind(ref, Kinds.StatefulSet) && isKind(one.ref, Kinds.Service) && changesSelector(facts, one.key)),
      ),
      ...rights.map((binding) => ({ key: binding.key, reason: "its service account's rights" })),
      ...ownLimits.map((limit) => ({ key: limit.key, reason: 'the limits of its namespace' })),
    ];
    const crd = keyOf({ ...Kinds.Crd, name: catalog.crdOf(ref) ?? '' });
    return [
      ...needed
        // What leaves git is a change too, and must still come last.
        .filter((other) => desired.has(other.key) && changes.has(other.key))
        .flatMap(({ key: other, reason }) =>
          objectAfter(graph, key, other, { until: 'written', reason, rank: Rank.reference }),
        ),
      ...(desired.has(crd) ? objectAfter(graph, key, crd, { until: 'open', reason: 'its kind must be served' }) : []),
    ];
  };
  return { edges: [...desired.values()].filter(({ key }) => graph.anchors.has(key)).flatMap(edgesOf) };
}

/** A StatefulSet that finds no claim of a member's name makes an empty one, so this order never gives way. */
export function orderClaimsFirst({ desired, unselected, reader }: Facts, graph: Graph): Ordering {
  const absent = [...desired.values(), ...unselected.values()].filter(
    ({ ref }) => isKind(ref, Kinds.Claim) && !reader.live(ref),
  );
  const byPrefix = groupBy(absent, ({ ref }) => `${ref.namespace}/${ref.name.replace(/\d+$/, '')}`);
  const sets = [...desired.values()].filter(({ key, ref }) => isKind(ref, Kinds.StatefulSet) && graph.anchors.has(key));
  const orderings = sets.flatMap((set) =>
    claimPrefixesOf(set.manifest)
      .flatMap((prefix) => byPrefix.get(`${set.ref.namespace}/${prefix}`) ?? [])
      .map(({ key, ref }): Ordering => {
        const message = `A member mounts ${ref.name}, which git has and --only leaves out. It would get an empty PVC of that name.`;
        return desired.has(key)
          ? { edges: objectAfter(graph, set.key, key, { until: 'written', reason: 'a member mounts this PVC' }) }
          : block('missing-need', set, message, `Add --only ${ref.kind}/${ref.name}.`);
      }),
  );
  return merged(orderings);
}
