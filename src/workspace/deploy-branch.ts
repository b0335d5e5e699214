// What an apply beside a reconciler needs of git.

import { ExitCode, GateplanError } from '../base/problem.js';
import { valueAt } from '../kube/path.js';
import { MAIN_CLUSTER, type Plan } from '../plan/model.js';
import type { OpenedPlan } from './open-plan.js';
import type { ApplyOptions } from './options.js';
import type { Workspace } from './workspace.js';

/** Finds out that the branch may be moved, before anything stops. Returns the function that moves the branch, if the plan does. */
export async function preparePush(
  workspace: Workspace,
  { source: { commit } }: Plan,
  { target, clusters }: OpenedPlan,
  { gitToken, env = process.env }: ApplyOptions,
): Promise<(() => Promise<string>) | undefined> {
  const { reconciler, deployBranch: branch, steps } = target;
  if (reconciler && !commit && steps.length > 0) {
    const message = `${target.name} is applied from git by its reconciler, and this plan is of the working tree.`;
    throw new GateplanError(
      { code: 'not-applicable', message, next: 'Commit it, and leave out --worktree.' },
      ExitCode.blocked,
    );
  }
  const repository = steps.find(({ handOver }) => handOver === 'push')?.object;
  if (!branch || !commit || !repository) return undefined;

  const [{ pushBranch }, { root }, live] = await Promise.all([
    import('../source/git/push.js'),
    workspace.openTree({ ref: commit }),
    clusters(MAIN_CLUSTER).get(repository),
  ]);
  const push = {
    root,
    branch,
    commit,
    url: String(valueAt(live, ['spec', 'url'])),
    env: { ...env, GATEPLAN_GIT_TOKEN: env.GATEPLAN_GIT_TOKEN || gitToken },
  };
  await pushBranch(push, true);
  return () => pushBranch(push, false);
}
