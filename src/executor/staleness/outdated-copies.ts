// Nobody has watched a copy's source between two runs of a plan.

import type { Problem } from '../../base/problem.js';
import { managersOf } from '../../kube/field-ownership.js';
import { Kinds } from '../../kube/kinds.js';
import { SEQUENCE_MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOf } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import { isProbe, type Ref, type Step } from '../../plan/model.js';
import { type Copy, copiesIn } from '../copies.js';
import type { Live } from '../planned-objects.js';

/** The copies that an earlier run made and did not swap in. Each is made again, or else makes the plan stale. */
export function outdatedCopies(
  steps: Step[],
  superseded: Set<string>,
  live: Live,
): { redone: Set<string>; problems: Problem[] } {
  const present = (ref: Ref | undefined): KubeObject | undefined =>
    [ref && live.get(keyOf(ref))].find((one) => !one?.metadata.deletionTimestamp);
  const unswapped = copiesIn(steps).filter(
    ({ fill, swap }) => superseded.has(fill.id) && !superseded.has(swap.id) && present(swap.object),
  );
  const canBeRedone = ({ fill: { action, object } }: Copy): boolean =>
    mountedClaims((isProbe(action) && action.manifest) as KubeObject).every((name) =>
      present({ ...Kinds.Claim, namespace: object?.namespace, name }),
    );
  // Release 0.2 deletes the temporary claim beside the source. Whoever has started the workload since owns its count.
  const stayedStopped = ({ fill: { guard } }: Copy): boolean =>
    Object.values(guard?.queries ?? {})
      .flatMap(({ names: [name] = [], ...query }) => (name && present({ ...query, name })) || [])
      .every((one) => managersOf(one, ['spec', 'replicas']).every((manager) => manager === SEQUENCE_MANAGER));
  return {
    redone: new Set(unswapped.filter(canBeRedone).map(({ fill }) => fill.id)),
    problems: unswapped
      .filter((copy) => !canBeRedone(copy) && !stayedStopped(copy))
      .map(({ swap }) => ({
        code: 'stale',
        message: 'The PVC may have been written since it was copied, and this plan cannot copy it again.',
        next: 'Plan and apply again, which makes a new copy.',
        object: swap.object,
      })),
  };
}
