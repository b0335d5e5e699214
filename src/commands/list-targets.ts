import { jsonEqual } from '../kube/json.js';
import type { SourceOptions } from '../workspace/options.js';
import { planAgainstCommit } from '../workspace/plan-against-commit.js';
import { selectTargets, targetAt } from '../workspace/targets.js';
import { inWorkspace } from '../workspace/workspace.js';

export interface ListedTarget {
  name: string;
  context?: string;
  namespace?: string;
  after: string[];
}

/** The config's targets, in the order in which they are applied. It reaches no cluster. */
export function listTargets(options: SourceOptions & { changedSince?: string }): Promise<ListedTarget[]> {
  return inWorkspace(options, async (workspace) => {
    const { changedSince } = options;
    const selection = await selectTargets(workspace, options);
    const base = changedSince === undefined ? undefined : await workspace.openTree({ ref: changedSince });
    const listed: ListedTarget[] = [];
    for (const target of selection.targets) {
      const { name, context, namespace, after = [] } = target;
      const earlier = base && selection.config ? await targetAt(base, selection.config.path, name) : target;
      // By what its sources render to, so that a change to a shared base counts, and one to a comment does not.
      const differs = async (ref: string): Promise<boolean> =>
        (await planAgainstCommit(workspace, selection, target, ref)).changes.length > 0;
      if (changedSince === undefined || !jsonEqual(earlier, target) || (await differs(changedSince)))
        listed.push({ name, context, namespace, after });
    }
    return listed;
  });
}
