// A rebuild whose new claims never got a volume leaves its member waiting for them, whatever git asks for next.

import { templatesOf } from '../../../kube/claims.js';
import { covers } from '../../../kube/field-diff.js';
import type { Claim } from '../../../kube/kinds.js';
import { describeRef, keyOfObject, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { templateClaimsAmong } from '../../../kube/statefulsets.js';
import { UNBOUND } from '../../../plan/model.js';
import { openTurnsOf } from '../../../plan/receipts.js';
import { orNone } from '../../facts/or-none.js';
import { deleteOf, goneGate } from '../../procedure/deletion.js';
import { gateOn } from '../../procedure/gate-parts.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { inOrder, sideBySide, step } from '../../procedure/procedure.js';
import { claimGoneGate } from '../../procedure/volumes.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** The unbound claims that were made in an unfinished turn, from a template that git has no longer. */
export function abandonedClaimsOf({ workload, hold, claims, state, desired, recreation }: WorkloadFacts): Claim[] {
  const turns = hold ? openTurnsOf(workload.ref, state).map(({ ordinal }) => Number(ordinal)) : [];
  if (turns.length === 0) return [];
  const wanted = new Map(templatesOf(workload.manifest).map(({ name, wanted }) => [name, wanted.spec]));
  return templateClaimsAmong(orNone(claims), workload.manifest).flatMap(({ claim, ordinal, template }) => {
    const isWaiting = turns.includes(ordinal) && !claim.spec?.volumeName && !claim.metadata.deletionTimestamp;
    const isOutdated = recreation !== undefined || !covers(claim.spec, wanted.get(template));
    return isWaiting && isOutdated && !desired.has(keyOfObject(claim)) ? claim : [];
  });
}

/** The controller makes them again, from the template that it has by then. */
export function deleteAbandonedClaims(facts: WorkloadFacts): ObjectPlan {
  const abandoned = abandonedClaimsOf(facts);
  const steps = abandoned.map((claim) => {
    const [ref, { uid }] = [refOf(claim), claim.metadata];
    return step('delete', ref, {
      title: `Delete ${describeRef(ref)}, which never got a volume`,
      why: 'it is made again from the new template',
      postponedUnless: gateOn(ref, { type: 'cel', ready: UNBOUND }, 'it has no volume'),
      action: { type: 'delete', uid, propagation: 'Background' },
      gate: claimGoneGate(ref, uid),
    });
  });
  const names = abandoned.map(({ metadata }) => metadata.name);
  const waiting = orNone(facts.pods).filter((pod) => mountedClaims(pod).some((name) => names.includes(name)));
  const ofPods = waiting.map((pod) =>
    step('unstick', refOf(pod), {
      title: `Delete the waiting ${describeRef(refOf(pod))}`,
      why: 'a PVC is made with its pod',
      postponedUnless: gateOn(refOf(pod), { type: 'cel', ready: "spec.?nodeName.orValue('') == ''" }, 'it has no node'),
      action: deleteOf(pod),
      gate: goneGate(refOf(pod), pod),
    }),
  );
  return { procedure: inOrder([sideBySide(steps), sideBySide(ofPods)]) };
}
