import type { TargetHistory } from '../plan/results.js';
import { readLock } from '../state/lease.js';
import { readLedger } from '../state/store.js';
import type { SourceOptions } from './options.js';
import { inSession } from './session.js';
import { reachState, selectStored } from './targets.js';

/** The applies that each target's state remembers, latest first. It writes nothing. */
export function history(options: SourceOptions): Promise<TargetHistory[]> {
  return inSession(options, async (session) => {
    const { targets } = await selectStored(session, options);
    const histories = targets.map(async (target) => {
      const { cluster, ref } = await reachState(session, target);
      const [ledger, lock] = await Promise.all([readLedger(cluster, ref), readLock(cluster, ref)]);
      // A run that was killed had no chance to say so.
      const runs = ledger.history.map((run, index) =>
        run.outcome === 'running' && (index > 0 || !lock) ? { ...run, outcome: 'killed' as const } : run,
      );
      return { target: ref.name, namespace: ref.namespace, runs };
    });
    return Promise.all(histories);
  });
}
