import type { Roll } from '../../plan/model.js';
import { afterLeaving } from './members/after-leaving.js';
import { rollOf } from './members/roll.js';
import type { StopReason } from './stop/stop.js';
import { snapshotsBeforeChange } from './storage/snapshots.js';
import type { WorkloadFacts } from './workload-facts.js';

export type Strategy =
  | { is: 'left-alone' | 'created' | 'replaced' | 'by-controller' }
  | { is: 'rolled'; roll: Roll }
  | { is: 'stopped'; reasons: StopReason[] };

/** The first case that holds decides. */
export function chooseStrategy(facts: WorkloadFacts): Strategy {
  const { createOnly, comparison } = facts;
  if (createOnly) return { is: 'left-alone' };
  const reasons = reasonsToStop(facts);
  if (reasons.length > 0) return { is: 'stopped', reasons };
  if (!comparison) return { is: 'created' };
  if (comparison.replaces) return { is: 'replaced' };
  const roll = rollOf(afterLeaving(facts));
  return roll ? { is: 'rolled', roll } : { is: 'by-controller' };
}

function reasonsToStop(facts: WorkloadFacts): StopReason[] {
  const cases: [StopReason, boolean | undefined][] = [
    ['earlier-apply', facts.isStopped],
    ['snapshots', snapshotsBeforeChange(facts).when === 'stopped'],
    ['move', facts.move?.stops],
    ['jobs', facts.dueJobs.length > 0],
  ];
  return cases.flatMap(([reason, holds]) => (holds ? reason : []));
}
