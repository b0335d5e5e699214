// What every growth has in common, whether the claim is git's own, a StatefulSet's or an operator's.

import { listOf } from '../../base/wording.js';
import { hasFailedToGrow } from '../../gates/claims.js';
import { requestOf, SIZE } from '../../kube/claims.js';
import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { atLeast } from '../../kube/quantity.js';
import type { Gate, WantedClaim } from '../../plan/model.js';
import type { Expansion } from '../checks/expansion.js';
import { identityOf } from '../compare/changed-fields.js';
import type { Facts } from '../facts/facts.js';
import {
  combine,
  combineAll,
  consequence,
  fate,
  type ObjectPlan,
  operation,
  type Remarks,
  type Subject,
} from '../procedure/object-plan.js';
import type { Prerequisite } from '../procedure/placement.js';
import { sideBySide, step } from '../procedure/procedure.js';

/** A size may come down only to what its claims already ask for, as after a growth that reached none of them, or to what they can still be asked for. */
export function wouldShrink(from: string, to: string, claims: Claim[]): boolean {
  const canAsk = (claim: Claim): boolean => atLeast(to, requestOf(claim)) || isStuckAbove(claim, to);
  return !atLeast(to, from) && !(claims.length > 0 && claims.every(canAsk));
}

/** The driver has refused the claim's request, which is above this size, and the volume has no more than this size. */
export function isStuckAbove(claim: Claim, size: string): boolean {
  return hasFailedToGrow(claim) && !atLeast(size, requestOf(claim)) && atLeast(size, claim.status?.capacity?.storage);
}

/** Asks claims that git does not describe to grow. The caller adds the gate on their capacity. */
export function planGrowth(facts: Facts, owner: Subject, expansions: Expansion[], note?: string): ObjectPlan {
  if (expansions.length === 0) return {};
  const shown = expansions.map(({ claim, size, cluster }): ObjectPlan => {
    const [object, from] = [refOf(claim), requestOf(claim)];
    const view = withValueAt({ ...Kinds.Claim, metadata: { name: object.name } }, SIZE, from);
    const fields = [{ path: SIZE, before: from, after: size }];
    const live = { ...identityOf(claim), view };
    return combine(announceGrowth({ claim, size, cluster }), {
      changes: [{ action: 'update', object, cluster, origin: owner.origin, checked: 'server', note, fields, live }],
    });
  });
  const steps = expansions.map(({ claim, size, cluster }) =>
    step('grow', refOf(claim), {
      title: `Ask ${describeRef(refOf(claim))}${cluster ? ` in ${cluster}` : ''} to grow to ${size}`,
      cluster,
      action: { type: 'patch', uid: claim.metadata.uid, patch: withValueAt({}, SIZE, size) },
      after: cluster ? undefined : enablersOf(facts, claim, 'it must allow the growth'),
    }),
  );
  return operation(titleOfGrowth(owner), 'gateplan', combineAll(shown), { procedure: sideBySide(steps) });
}

export const titleOfGrowth = ({ ref }: Subject): string => `Grow the volumes of ${describeRef(ref)}`;

/** The claim's class, and the quotas of its namespace. */
export function enablersOf({ desired }: Facts, { metadata, spec }: Claim, reason: string): Prerequisite[] {
  const quotas = [...desired.values()].filter(
    ({ ref }) => isKind(ref, Kinds.Quota) && ref.namespace === metadata.namespace,
  );
  const keys = [keyOf({ ...Kinds.StorageClass, name: spec?.storageClassName ?? '' }), ...quotas.map(({ key }) => key)];
  return keys.map((key) => ({ key, until: 'open', reason }));
}

export function announceGrowth({ claim, size, cluster }: Expansion): Remarks {
  const from = isStuckAbove(claim, size) ? claim.status?.capacity?.storage : requestOf(claim);
  const message = `grows from ${from} to ${size}, and can never shrink back`;
  const row = fate('grows', claim, `to ${size}`, cluster);
  return combine(consequence('irreversible', refOf(claim), message, cluster), row);
}

export function claimsGate(
  namespace: string | undefined,
  wanted: Omit<WantedClaim, 'query'>[],
  timeoutSeconds?: number,
): Gate {
  const sizes = listOf([...new Set(wanted.map(({ size }) => size))]);
  const pending = wanted.some(({ pendingOk }) => pendingOk) ? ', or waiting only for a mount' : '';
  return {
    wants: `${wanted.length === 1 ? 'the PVC' : `all ${wanted.length} PVCs`} at a real capacity of ${sizes}${pending}`,
    queries: { claims: { ...Kinds.Claim, namespace, names: wanted.map(({ name }) => name) } },
    check: { type: 'claims', claims: wanted.map((claim) => ({ ...claim, query: 'claims' })) },
    essential: true,
    timeoutSeconds,
  };
}
