import { GateplanError } from '../kube/problem.js';
import type { Plan } from '../plan/model.js';
import { checkPlan } from '../plan/plan-file.js';
import type { ApplyResult } from '../plan/results.js';
import { readJournalPlan, readLedger } from '../state/store.js';
import { applyAll } from './apply.js';
import type { ApplyOptions, SourceOptions } from './options.js';
import { inSession } from './session.js';
import { reachState, selectTargets } from './targets.js';

/** Finishes the plans that the targets' journals hold, from any machine that has their commits. */
export function resume(options: SourceOptions & ApplyOptions): Promise<ApplyResult> {
  return inSession(options, async (session) => {
    const plans: Plan[] = [];
    for (const target of (await selectTargets(session, options)).targets) {
      const { cluster, ref } = await reachState(session, target);
      const stored = await readJournalPlan(cluster, ref);
      if (stored) {
        plans.push(await checkPlan(stored, `the journal of ${ref.name}`));
        continue;
      }
      const [last] = (await readLedger(cluster, ref)).history;
      const next = 'To apply what git has now, leave out --resume.';
      if (!last && plans.length === 0)
        throw new GateplanError({
          code: 'nothing-to-resume',
          message: `No apply of ${ref.name} has begun in namespace ${ref.namespace}.`,
          next,
        });
      options.host?.warn?.({ code: 'nothing-to-resume', message: `${ref.name} has no unfinished apply.`, next });
    }
    return applyAll(session, plans, options);
  });
}
