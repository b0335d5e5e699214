import { reconcilerOf } from '../base/application.js';
import { GateplanError } from '../base/problem.js';
import { sealed } from '../plan/digest.js';
import type { Finding, Plan } from '../plan/model.js';
import type { Run } from '../plan/target-state.js';
import { readState } from '../state/read.js';
import { planSelection } from '../workspace/make-plan.js';
import type { PlanOptions } from '../workspace/options.js';
import { onlyTarget, reachState, selectTargets, targetAt } from '../workspace/targets.js';
import { planForLater, type Workspace } from '../workspace/workspace.js';

export interface RollbackOptions extends Omit<PlanOptions, 'base' | 'only'> {
  /** Default: the last commit that applied successfully before the current one. */
  to?: string;
}

/** An ordinary plan of an earlier commit, with all its checks. It writes nothing: pass it to `apply`. */
export function planRollback(options: RollbackOptions): Promise<Plan> {
  return planForLater(options, planRollbackIn);
}

export async function planRollbackIn(workspace: Workspace, options: RollbackOptions): Promise<Plan> {
  const current = await selectTargets(workspace, options);
  const target = onlyTarget(current, 'rolled back');
  if (reconcilerOf(target.sources)) {
    const message = `${target.name} is applied from git by its reconciler, which would undo a rollback at once.`;
    throw new GateplanError({ code: 'no-rollback', message, next: 'Revert the commit, and apply that.' });
  }
  const { cluster, ref } = await reachState(workspace, target);
  const { history } = await readState(cluster, ref);
  const commit = options.to ?? commitBefore(history);
  if (!commit) {
    const message = `The history of ${target.name} has no earlier commit that applied successfully.`;
    throw new GateplanError({
      code: 'no-rollback',
      message,
      next: 'See "gateplan history", or name a commit with --to.',
    });
  }

  const tree = await workspace.openTree({ ref: commit });
  const earlier = current.config ? await targetAt(tree, current.config.path, target.name) : target;
  if (!earlier) {
    const message = `Commit ${commit} has no target named ${target.name}.`;
    throw new GateplanError({ code: 'no-rollback', message, next: 'Name another with --to.' });
  }
  const isRollback = history.some((run) => run.outcome === 'succeeded' && !run.only && run.commit === tree.commit);
  // Only the sources go back, with their annotations. What was allowed then was allowed for another change, and no other target need go first.
  const targets = [{ ...target, sources: earlier.sources, annotate: earlier.annotate, after: [], isRollback }];
  const plan = await planSelection(workspace, { ...current, tree, targets }, options);
  const reminder: Finding = {
    severity: 'warning',
    code: 'rollback',
    message: `This goes back to commit ${tree.commit?.slice(0, 7)}, but git still says otherwise: the next apply would undo it.`,
    next: 'Revert or fix the change in git as well.',
  };
  return sealed(
    plan.source,
    plan.targets.map((one) => ({ ...one, findings: [...one.findings, reminder] })),
  );
}

/** Later applies that changed nothing do not count: going back to one of those would change nothing either. */
function commitBefore(history: Run[]): string | undefined {
  const lastChange = Math.max(
    0,
    history.findIndex(({ changes }) => changes > 0),
  );
  const current = history.slice(0, lastChange + 1).map(({ commit }) => commit);
  return history.find(
    ({ outcome, commit, only }) => outcome === 'succeeded' && !only && commit && !current.includes(commit),
  )?.commit;
}
