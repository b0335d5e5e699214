// A claim that git itself describes. A larger size is done only once its real capacity has followed.

import { awaitsMount, hasCapacity, requestOf, SIZE } from '../../kube/claims.js';
import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { mayBeRunning, mountedClaims } from '../../kube/pods.js';
import { isQuantity, sameQuantity } from '../../kube/quantity.js';
import { checkExpansions } from '../checks/expansion.js';
import { compare, differs, withField } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { allOf } from '../procedure/gate-parts.js';
import { block, combine, hasFindings, type ObjectPlan, type Remarks, warn } from '../procedure/object-plan.js';
import { announceGrowth, claimsGate, isStuckAbove, wouldShrink } from './growth.js';
import { attributesGate } from './readiness.js';
import { waitStep } from './unchanged.js';
import { planObject, planUpdate } from './write.js';

export async function planClaim(facts: Facts, desired: Desired): Promise<ObjectPlan> {
  const { ref, manifest, annotations } = desired;
  const live: Claim | undefined = facts.reader.live(ref);
  const size = requestOf(manifest as Claim);
  if (!live || !isQuantity(size)) return planObject(facts, desired);
  const isResized = !sameQuantity(requestOf(live), size);
  if (!isResized && (live.status?.phase !== 'Bound' || hasCapacity(live, size))) return planObject(facts, desired);

  const pendingOk = annotations.offlineResize || !(await staysMounted(facts, live));
  if (!isResized && pendingOk && awaitsMount(live, size)) return planObject(facts, desired);
  const wanted = { name: ref.name, size, pendingOk: pendingOk || undefined };
  const gate = allOf([claimsGate(ref.namespace, [wanted], annotations.timeoutSeconds), attributesGate(ref, manifest)]);
  const rest = await compare(facts, desired, live, { except: [SIZE] });
  if (!isResized && !differs(rest)) return { findings: rest.findings, procedure: waitStep(desired, gate) };
  if (!isResized) return planUpdate(facts, desired, rest, { gate });

  const comparison = withField(rest, SIZE, manifest);
  if (rest.replaces) return planUpdate(facts, desired, comparison, {});
  return combine(await checkResize(facts, desired, live, size), planUpdate(facts, desired, comparison, { gate }));
}

async function checkResize(facts: Facts, desired: Desired, claim: Claim, size: string): Promise<Remarks> {
  const from = requestOf(claim);
  // A request that the driver could not meet may be lowered again, but only to above what the volume already has.
  if (wouldShrink(from, size, [claim]) && claim.status?.phase === 'Bound' && hasCapacity(claim, size)) {
    const message = `The PVC would shrink from ${from} to ${size}, and a volume cannot shrink.`;
    const next = `Set it back to ${from}. Or, to copy its data to a smaller volume, add ${Annotation.moveData}: copy`;
    return block('shrink', desired, message, next);
  }
  if (isStuckAbove(claim, size) && hasCapacity(claim, size)) {
    const message = `The PVC cannot grow to ${from}, and Kubernetes lets a request come down only to above the ${size} that its volume has.`;
    return block('shrink', desired, message, `To end the attempt, ask for a little more than ${size}.`);
  }
  const obstacles = await checkExpansions(facts, desired, [{ claim, size }]);
  if (hasFindings(obstacles)) return obstacles;
  const message = `With ${Annotation.resize}: offline, its file system grows only when its pod next starts.`;
  return combine(
    announceGrowth({ claim, size }),
    desired.annotations.offlineResize && warn('restart-needed', desired, message),
  );
}

/** A file system grows only under a running pod. With none, the storage behind it is all that can be waited for. */
async function staysMounted({ reader, desired }: Facts, { metadata: { name, namespace } }: Claim): Promise<boolean> {
  const pods = await reader.list(Kinds.Pod, namespace);
  if (pods instanceof Unreadable) return true;
  const users = [...desired.values()].filter(
    ({ ref, manifest }) => ref.namespace === namespace && mountedClaims(manifest).includes(name),
  );
  const allStop = users.length > 0 && users.every(({ manifest }) => (manifest as Workload).spec?.replicas === 0);
  return !allStop && pods.some((pod) => mayBeRunning(pod) && mountedClaims(pod).includes(name));
}
