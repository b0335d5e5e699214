// A target that moves to another namespace takes no data along, unless git says so.

import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { mountedClaims } from '../../kube/pods.js';
import { claimsOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, type Remarks, risk, unchecked } from '../procedure/object-plan.js';

export async function checkFormerHome(facts: Facts): Promise<Remarks> {
  const { formerHome, desired, moves, reader, target } = facts;
  const left = (formerHome?.objects ?? []).filter(
    (ref) => isKind(ref, Kinds.StatefulSet, Kinds.Deployment) && ref.namespace === formerHome?.namespace,
  );
  const checks = left.map(async (ref): Promise<Remarks> => {
    const successor = desired.get(keyOf({ ...ref, namespace: target.namespace }));
    if (!successor || reader.live(successor.ref) || moves.byUser.has(successor.key)) return {};
    const claims = await claimsOf(facts, withValueAt(successor.manifest, ['metadata', 'namespace'], ref.namespace));
    if (claims instanceof Unreadable) return unchecked(successor, 'that it leaves no data behind', claims.reason);
    const [first] = claims;
    if (!first) return {};
    const isOwnClaim = mountedClaims(successor.manifest).includes(first.metadata.name);
    const line = `${Annotation.movedFrom}: ${describeRef(isOwnClaim ? refOf(first) : ref)}`;
    const message = `The target was in the namespace ${ref.namespace}, where this workload has its data, on ${listOf(claims.map(({ metadata }) => metadata.name))}. Here it would start on new, empty storage.`;
    const next = `To take the data along, annotate the ${isOwnClaim ? 'PVC' : 'workload'} with ${line}\nAfterwards, delete what is left: gateplan remove --name ${target.name} -n ${ref.namespace}`;
    return risk('stranded-data', successor, message, next);
  });
  return combineAll(await Promise.all(checks));
}
