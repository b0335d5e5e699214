import { ExitCode } from '../base/problem.js';
import { pause } from '../cluster/abort.js';
import type { Status } from '../plan/results.js';
import type { SourceOptions } from '../workspace/options.js';
import { selectForReading } from '../workspace/stored-targets.js';
import { statusOf } from '../workspace/target-status.js';
import { inWorkspace } from '../workspace/workspace.js';

export interface StatusOptions extends SourceOptions {
  /** Go on looking until all is healthy, for at most this long. */
  waitSeconds?: number;
}

const PAUSE_MS = 2000;

/** Is what git describes healthy now, and if not, why? It writes nothing. */
export function status(options: StatusOptions): Promise<Status> {
  return inWorkspace(options, async (workspace) => {
    const selection = await selectForReading(workspace, options);
    const deadline = Date.now() + (options.waitSeconds ?? 0) * 1000;
    for (let told = ''; ; await pause(PAUSE_MS)) {
      const isLast = Date.now() >= deadline;
      const targets = await Promise.all(
        selection.targets.map((target) => statusOf(workspace, selection, target, isLast)),
      );
      const [first] = targets.flatMap(({ problems }) => problems);
      if (!first || isLast)
        return { exitCode: first ? ExitCode.failed : ExitCode.ok, commit: selection.tree.commit, targets };
      if (first.message !== told) options.host?.warn?.(first);
      told = first.message;
    }
  });
}
