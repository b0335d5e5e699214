import { isCustom, type Workload } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { startsPods } from '../../kube/pods.js';
import type { Facts } from '../facts/facts.js';
import { isApplication } from '../facts/reconciled.js';
import { block, combineAll, type Remarks, type Subject, warn } from '../procedure/object-plan.js';
import { howToFinishRestore } from '../record/restore-points.js';

export function warnOfHolds(facts: Facts): Remarks {
  const { desired, state, reader, reconciled, command } = facts;
  const next = command
    ? undefined
    : (howToFinishRestore(facts) ?? 'Plan and apply again. Do not start or delete its pods by hand.');
  const warnings = [...state.holds].map(([key, { since, object }]) => {
    const [ref, inGit] = [refOf(object), desired.get(key)];
    if (!isApplication(ref)) return inGit && warnOfHeldWorkload(inGit, reader.live(ref), since, next);
    if (reconciled || !reader.live(ref)) return warnOfPause(inGit ?? { ref }, since);
    const message = 'An apply that did not finish has paused it, and nothing would be left to hand it back.';
    return block('held-removed', { ref }, message, "First finish that apply, with the target's sources as they were.");
  });
  return combineAll(warnings);
}

function warnOfHeldWorkload(workload: Subject, live: Workload | undefined, since: string, next?: string): Remarks {
  const isRolling = live?.spec?.updateStrategy?.type === 'OnDelete' && startsPods(live);
  const how = isRolling
    ? "The workload's pods may be a mix of old and new, and stay so"
    : `The workload ${stateOf(live)}, and stays so`;
  const message = `An apply did not finish its work on this object, begun at ${since}. ${how} until an apply finishes.`;
  return warn('held', workload, message, next);
}

function stateOf(live: Workload | undefined): string {
  if (!live || isCustom(live)) return 'may be stopped or hibernated';
  return startsPods(live) ? 'is only partly changed' : 'is stopped';
}

export function warnOfPause(application: Subject, since: string): Remarks {
  const message = `An apply that did not finish has kept the application paused since ${since}. It deploys nothing until an apply finishes.`;
  const next = 'Apply again. Do not resume it by hand: it may put an old version on new data.';
  return warn('held', application, message, next);
}
