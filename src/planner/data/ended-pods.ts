// Kubernetes keeps a deleted claim for as long as any pod on a node names it, even the pod of a Job that ended long ago.

import { isCustom, isKind, Kinds, type Pod } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { Subject } from '../procedure/object-plan.js';
import type { DataMaps } from './data-maps.js';

/** A pod that has ended, on a claim that the plan destroys. */
export interface EndedPod {
  pod: Pod;
  claim: KubeObject;
  /** The object whose change destroys the claim. */
  cause: Subject;
  /** The object whose change takes the pod away. Without such a change, the claim would never go. */
  goesWith?: ObjectRef;
}

export function endedPodsOnDestroyedClaims(facts: Facts, { losses, gone, pods }: DataMaps): EndedPod[] {
  const actionOn = (ref: ObjectRef): string | undefined => facts.changes.get(keyOf(ref))?.action;
  return losses.flatMap((loss) => {
    const { cause, destroyed } = loss;
    const claims = destroyed.filter((one) => isKind(one, Kinds.Claim) && gone.get(keyOfObject(one)) === loss);
    // Only a delete, which comes last, is sure to be able to wait for a replacement.
    const goesInTime = (maker: ObjectRef): boolean =>
      actionOn(maker) === 'delete' || (actionOn(maker) === 'replace' && actionOn(cause.ref) === 'delete');
    return claims.flatMap((claim) => {
      const found = pods.get(claim.metadata.namespace);
      return (!found || found instanceof Unreadable ? [] : found.ended)
        .filter(({ pod }) => pod.spec?.nodeName && mountedClaims(pod).includes(claim.metadata.name))
        .filter(({ maker }) => maker || !isCustom(cause.ref)) // An operator clears away its own pods.
        .map(({ pod, maker }) => ({ pod, claim, cause, goesWith: maker && goesInTime(maker) ? maker : undefined }));
    });
  });
}
