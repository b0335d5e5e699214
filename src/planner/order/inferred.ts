// Order that follows from what objects refer to. It needs only existence, except for CRDs, and yields to declared order.
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import type { Context } from '../draft.js';
import { linkUnits, Rank } from './link.js';
import { accountsBoundBy, referencesOf } from './references.js';

export function inferOrder(context: Context): void {
  const { desired, draft, catalog } = context;
  const changing = [...desired.values()].filter(({ key }) => draft.changes.has(key));
  const beforePods = new Map<string, { key: string; reason: string }[]>();
  const add = (scope: string, key: string, reason: string): void =>
    void beforePods.set(scope, [...(beforePods.get(scope) ?? []), { key, reason }]);
  for (const { key, ref, manifest } of changing) {
    if (isKind(ref, Kinds.Quota, Kinds.LimitRange)) add(ref.namespace ?? '', key, 'the limits of its namespace');
    if (!isKind(ref, Kinds.RoleBinding, Kinds.ClusterRoleBinding)) continue;
    for (const account of accountsBoundBy(manifest)) add(keyOf(account), key, "its service account's rights");
  }

  for (const { key, ref, manifest } of desired.values()) {
    if (!draft.units.has(key)) continue;
    const after = (other: string, reason: string): void => {
      // What leaves git is a change too, and must still come last.
      if (desired.has(other) && draft.changes.has(other))
        linkUnits(context, key, other, reason, 'written', Rank.reference);
    };
    for (const reference of referencesOf(manifest)) {
      after(keyOf(reference.ref), reference.reason);
      if (!isKind(reference.ref, Kinds.ServiceAccount)) continue;
      for (const binding of beforePods.get(keyOf(reference.ref)) ?? []) after(binding.key, binding.reason);
    }
    if (podTemplateOf(manifest) || isKind(ref, Kinds.Claim)) {
      for (const limit of beforePods.get(ref.namespace ?? '') ?? []) after(limit.key, limit.reason);
    }
    const crd = catalog.crdOf(ref);
    if (crd && desired.has(keyOf({ ...Kinds.Crd, name: crd })))
      linkUnits(context, key, keyOf({ ...Kinds.Crd, name: crd }), 'its kind must be served', 'open');
  }
}
