import { GateplanError } from '../kube/problem.js';
import type { Run } from '../plan/ledger.js';
import type { Finding, Plan } from '../plan/model.js';
import { readLedger } from '../state/store.js';
import type { PlanOptions } from './options.js';
import { planSelection, sealed } from './plan.js';
import { targetAt } from './plan-against-commit.js';
import { inSession } from './session.js';
import { onlyTarget, reachState, selectTargets } from './targets.js';

export interface RollbackOptions extends Omit<PlanOptions, 'base'> {
  /** Default: the last commit that applied successfully before the current one. */
  to?: string;
}

/** An ordinary plan of an earlier commit, with all its guards. It writes nothing: pass it to `apply`. */
export function planRollback(options: RollbackOptions): Promise<Plan> {
  return inSession(options, async (session) => {
    const current = await selectTargets(session, options);
    const target = onlyTarget(current, 'rolled back');
    const { cluster, ref } = await reachState(session, target);
    const commit = options.to ?? commitBefore((await readLedger(cluster, ref)).history);
    if (!commit) {
      const message = `The history of ${target.name} has no earlier commit that applied successfully.`;
      throw new GateplanError({
        code: 'no-rollback',
        message,
        next: 'See "gateplan history", or name a commit with --to.',
      });
    }

    const tree = await session.openTree({ ref: commit });
    const earlier = current.config ? await targetAt(tree, current.config.path, target.name) : target;
    if (!earlier) {
      const message = `Commit ${commit} has no target named ${target.name}.`;
      throw new GateplanError({ code: 'no-rollback', message, next: 'Name another with --to.' });
    }
    // Only the sources go back. What was allowed then was allowed for another change, and no other target need go first.
    const targets = [{ ...target, sources: earlier.sources, after: [] }];
    const plan = await planSelection(session, { ...current, tree, targets }, options);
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
  });
}

/** Later applies that changed nothing do not count: going back to one of those would change nothing either. */
function commitBefore(history: Run[]): string | undefined {
  const lastChange = Math.max(
    0,
    history.findIndex(({ changes }) => changes > 0),
  );
  const current = history.slice(0, lastChange + 1).map(({ commit }) => commit);
  return history.find(({ outcome, commit }) => outcome === 'succeeded' && commit && !current.includes(commit))?.commit;
}
