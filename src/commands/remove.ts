import { GateplanError } from '../kube/problem.js';
import type { Plan } from '../plan/model.js';
import { readLedger } from '../state/store.js';
import type { PlanOptions } from './options.js';
import { planSelection } from './plan.js';
import { inSession } from './session.js';
import { onlyTarget, reachState, selectStored } from './targets.js';

/** The plan of a target with no sources, with all its guards. Applying it also removes the target's state. */
export function planRemoval(options: Omit<PlanOptions, 'base'>): Promise<Plan> {
  return inSession(options, async (session) => {
    const selection = await selectStored(session, options);
    const target = onlyTarget(selection, 'removed');
    const { cluster, ref } = await reachState(session, target);
    if ((await readLedger(cluster, ref)).history.length === 0) {
      const message = `Namespace ${ref.namespace} has no state of a target named ${ref.name}.`;
      throw new GateplanError({ code: 'nothing-to-remove', message, next: 'Check its name, namespace and context.' });
    }
    // The config's consent was given to other changes than this.
    return planSelection(
      session,
      { ...selection, targets: [{ ...target, sources: [], after: [], allow: [] }] },
      options,
    );
  });
}
