import { GateplanError } from '../base/problem.js';
import type { Plan } from '../plan/model.js';
import { checkPlan } from '../plan/plan-file.js';
import type { ApplyResult } from '../plan/results.js';
import { readJournalPlan, readState } from '../state/store.js';
import { applyAll } from '../workspace/apply-plans.js';
import type { ApplyOptions, SourceOptions } from '../workspace/options.js';
import { reachState, selectTargets } from '../workspace/targets.js';
import { inWorkspace, type Workspace } from '../workspace/workspace.js';

/** Finishes the plans that the targets' journals hold, from any machine that has their commits. */
export function resume(options: SourceOptions & ApplyOptions): Promise<ApplyResult> {
  return inWorkspace(options, (workspace) => resumeIn(workspace, options));
}

export async function resumeIn(workspace: Workspace, options: SourceOptions & ApplyOptions): Promise<ApplyResult> {
  const plans: Plan[] = [];
  for (const target of (await selectTargets(workspace, options)).targets) {
    const { cluster, ref } = await reachState(workspace, target);
    const stored = await readJournalPlan(cluster, ref);
    if (stored) {
      plans.push(await checkPlan(stored, `the journal of ${ref.name}`));
      continue;
    }
    const {
      history: [last],
      holds,
    } = await readState(cluster, ref);
    const next = 'To apply what git has now, leave out --resume.';
    if (holds.size > 0) {
      const message = `${ref.name} has unfinished work, and a later command has taken the place of its plan.`;
      throw new GateplanError({ code: 'nothing-to-resume', message, next });
    }
    if (!last && plans.length === 0)
      throw new GateplanError({
        code: 'nothing-to-resume',
        message: `No apply of ${ref.name} has begun in namespace ${ref.namespace}.`,
        next,
      });
    options.host?.warn?.({ code: 'nothing-to-resume', message: `${ref.name} has no unfinished apply.`, next });
  }
  return applyAll(workspace, plans, options);
}
