import { describeRef, refOf } from '../kube/object.js';
import type { Unlocked } from '../plan/results.js';
import { breakLock } from '../state/lease.js';
import { readLedger } from '../state/store.js';
import type { SourceOptions } from './options.js';
import { inSession } from './session.js';
import { reachState, selectStored } from './targets.js';

/** Frees the targets' locks. Holds and the journal stay, so that the next apply can finish. */
export function unlock(options: SourceOptions): Promise<Unlocked[]> {
  return inSession(options, async (session) => {
    const results: Unlocked[] = [];
    for (const target of (await selectStored(session, options)).targets) {
      const { cluster, ref } = await reachState(session, target);
      const holder = await breakLock(cluster, ref);
      const { holds } = await readLedger(cluster, ref);
      results.push({
        target: ref.name,
        holder,
        holds: [...holds.values()].map((hold) => describeRef(refOf(hold.object))),
      });
    }
    return results;
  });
}
