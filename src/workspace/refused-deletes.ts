// A planner that may not delete cannot dry-run a delete, and a rule may come after the plan. So the apply asks too.

import pLimit from 'p-limit';
import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import { hasStatus } from '../cluster/api-error.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import { MAIN_CLUSTER, type Step } from '../plan/model.js';
import type { OpenedPlan } from './open-plan.js';

/** Of the deletes that fall due while a workload is down or held. */
export async function refuseUndeletable({ target, clusters }: OpenedPlan): Promise<void> {
  const deletes = [...new Map(target.steps.flatMap(heldDeletesOf).map((ref) => [keyOf(ref), ref])).values()];
  const refusals = await pLimit(16).map(deletes, (object) =>
    clusters(MAIN_CLUSTER)
      .delete(object, { propagation: 'Background', dryRun: true })
      .then(
        () => [],
        (error): Problem[] => {
          if (!hasStatus(error, 400, 403, 422)) return [];
          const message = `Nothing was written, because the plan deletes this object midway, and the server would refuse that: ${error.message}`;
          return [{ code: 'cannot-move', object, message, next: 'Exempt it from that rule, and apply again.' }];
        },
      ),
  );
  if (refusals.flat().length > 0) throw new GateplanError(refusals.flat(), ExitCode.blocked);
}

function heldDeletesOf({ action, object, sequence, turn, cluster }: Step): ObjectRef[] {
  if (action?.type !== 'delete' || !object || !sequence || cluster !== MAIN_CLUSTER) return [];
  if (turn?.check.type !== 'turn') return action.uid ? [object] : [];
  return isKind(object, Kinds.Claim) ? (turn.check.roll.rebuilt ?? []).map((name) => ({ ...object, name })) : [];
}
