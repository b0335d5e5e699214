// The words besides Ready in which controllers say that an object does not work.
import { type Condition, conditionOf, itemsOf } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { asGeneration, because, describeCondition, explain } from './observation.js';

const MUST_BE_TRUE = ['Synced', 'Accepted', 'Programmed', 'ResolvedRefs', 'Reconciled', 'ReconcileSuccess', 'Healthy'];
const MUST_NOT_BE_TRUE = ['Failed', 'NotReady', 'Degraded', 'Error', 'ReconcileError'];
const FAILED_PHASE = /^(fail(ed|ure)|error(ed)?|degraded|invalid)$/i;

interface ReportedStatus {
  phase?: unknown;
  state?: unknown;
  message?: unknown;
  conditions?: Condition[];
  /** A route has conditions for each Gateway, and a policy for each ancestor. */
  parents?: { conditions?: Condition[] }[];
  ancestors?: { conditions?: Condition[] }[];
}

export function conditionsOf(object: KubeObject): Condition[] {
  const { conditions, parents, ancestors } = object.status as ReportedStatus;
  return [{ conditions }, ...itemsOf(parents), ...itemsOf(ancestors)].flatMap((part) => itemsOf(part.conditions));
}

export function complaintOf(object: KubeObject): string | undefined {
  const status = object.status as ReportedStatus;
  const ready = conditionOf(object, 'Ready');
  // Some controllers only ever add conditions, and leave an old failure standing.
  const isOverruled = ({ lastTransitionTime = '~', observedGeneration }: Condition): boolean =>
    ready?.status === 'True' &&
    (lastTransitionTime < (ready.lastTransitionTime ?? '') ||
      (asGeneration(observedGeneration) ?? Number.NaN) < (asGeneration(ready.observedGeneration) ?? Number.NaN));
  const condition = conditionsOf(object).find((one) =>
    one.status === 'True'
      ? MUST_NOT_BE_TRUE.includes(one.type) && !isOverruled(one)
      : one.status === 'False' && MUST_BE_TRUE.includes(one.type),
  );
  if (condition) return describeCondition(condition);
  const field = (['phase', 'state'] as const).find((name) => FAILED_PHASE.test(String(status[name])));
  const message = typeof status.message === 'string' ? status.message : undefined;
  return field && because(`its ${field} is ${status[field]}`, explain({ message }));
}
