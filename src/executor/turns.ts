// A step with a `turn` is about a member that is chosen only when the step is due.

import type { OldPod, Turn } from '../gates/verdict.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import type { Gate, Query, ReceiptEntry, Step, TurnCheck } from '../plan/model.js';
import { oldPodsOf, receiptOf } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';
import { filledIn, ofMember } from './late-values.js';
import { plannedObjectId } from './planned-objects.js';
import type { Attempt } from './step-context.js';

function setOf({ queries: { self } }: Gate): ObjectRef {
  const { apiVersion, kind, namespace, names = [] } = self as Query;
  return { apiVersion, kind, namespace, name: String(names[0]) };
}

/** No pod shows that it has replaced another and is yet to be checked. The receipts do. */
export function withOldPods(turn: Gate, state: TargetState): Gate {
  return { ...turn, check: { ...(turn.check as TurnCheck), oldPods: oldPodsOf(setOf(turn), state) } };
}

/** With these receipts, a member is checked whoever replaces it. */
export function receiptsFor(turn: Gate, { old }: Turn, { receipts }: TargetState): ReceiptEntry[] {
  return old
    .map(({ ordinal, uid }) => receiptOf({ is: 'turn', key: keyOf(setOf(turn)), ordinal, oldUid: uid }, 'due'))
    .filter(({ key }) => !receipts.has(key));
}

/** The plan lists no object for a member, since it names none. */
export function forMember(planned: Step, member: OldPod): Pick<Attempt, 'step' | 'object'> {
  const step = filledIn(planned, ofMember(member));
  const { object: ref, cluster } = step;
  return { step, object: ref && { id: plannedObjectId(ref), ref, cluster, writes: [step] } };
}
