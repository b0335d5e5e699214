import { GateplanError } from '../base/problem.js';
import type { Plan } from '../plan/model.js';
import { readState } from '../state/read.js';
import { planSelection } from '../workspace/make-plan.js';
import type { PlanOptions } from '../workspace/options.js';
import { onlyTarget, reachState, selectStored } from '../workspace/targets.js';
import { planForLater, type Workspace } from '../workspace/workspace.js';

/** The plan of a target with no sources, with all its checks. Applying it also removes the target's state. */
export function planRemoval(options: Omit<PlanOptions, 'base' | 'only'>): Promise<Plan> {
  return planForLater(options, planRemovalIn);
}

export async function planRemovalIn(workspace: Workspace, options: Omit<PlanOptions, 'base' | 'only'>): Promise<Plan> {
  const selection = await selectStored(workspace, options);
  const target = onlyTarget(selection, 'removed');
  const { cluster, ref } = await reachState(workspace, target);
  if ((await readState(cluster, ref)).history.length === 0) {
    const message = `Namespace ${ref.namespace} has no state of a target named ${ref.name}.`;
    throw new GateplanError({ code: 'nothing-to-remove', message, next: 'Check its name, namespace and context.' });
  }
  // The config's consent was given to other changes than this.
  return planSelection(
    workspace,
    {
      ...selection,
      targets: [
        { ...target, sources: [], formerSources: target.sources, after: [], allow: [], deployBranch: undefined },
      ],
    },
    options,
  );
}
