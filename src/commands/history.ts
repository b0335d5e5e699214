import type { TargetHistory } from '../plan/results.js';
import { readLock } from '../state/lease.js';
import { readState } from '../state/store.js';
import type { SourceOptions } from '../workspace/options.js';
import { selectForReading } from '../workspace/stored-targets.js';
import { reachState } from '../workspace/targets.js';
import { inWorkspace } from '../workspace/workspace.js';

/** The applies that each target's state remembers, latest first. It writes nothing. */
export function history(options: SourceOptions): Promise<TargetHistory[]> {
  return inWorkspace(options, async (workspace) => {
    const { targets } = await selectForReading(workspace, options);
    const histories = targets.map(async (target) => {
      const { cluster, ref } = await reachState(workspace, target);
      const [state, lock] = await Promise.all([readState(cluster, ref), readLock(cluster, ref)]);
      // A run that was killed had no chance to say so.
      const runs = state.history.map((run, index) =>
        run.outcome === 'running' && (index > 0 || !lock) ? { ...run, outcome: 'killed' as const } : run,
      );
      return { target: ref.name, namespace: ref.namespace, runs };
    });
    return Promise.all(histories);
  });
}
