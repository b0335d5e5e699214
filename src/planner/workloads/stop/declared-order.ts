// What the order that users declare puts inside a stop.

import { isKind, Kinds } from '../../../kube/kinds.js';
import { keyOf } from '../../../kube/object.js';
import { isFinished } from '../../../plan/receipts.js';
import type { Desired } from '../../desired/desired.js';
import { candidatesFor } from '../../desired/references.js';
import type { Facts } from '../../facts/facts.js';
import { isReceiptOf } from '../../objects/spec-hash.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** All that an object is declared to come after, however indirectly. */
export function keysBefore(facts: Facts, start: Desired): Set<string> {
  const namedBy = ({ ref, annotations }: Desired): string[] =>
    annotations.after.flatMap((name) => candidatesFor(facts, name, ref).map(keyOf));
  const keys = new Set(namedBy(start));
  for (const key of keys) {
    const other = facts.desired.get(key);
    for (const next of other ? namedBy(other) : []) keys.add(next);
  }
  return keys;
}

/** The ordinary Jobs that are to run after a while-stopped Job, and before the workload starts again. */
export function jobsBeforeStart(facts: WorkloadFacts): Desired[] {
  const { workload, dueJobs, desired, state } = facts;
  if (dueJobs.length === 0) return [];
  const follows = (one: Desired, other: Desired): boolean =>
    one.annotations.wave > other.annotations.wave || keysBefore(facts, one).has(other.key);
  return [...desired.values()].filter((one) => {
    const { whileStopped, template, hook, done } = one.annotations;
    if (!isKind(one.ref, Kinds.Job) || whileStopped.length > 0 || template || hook || done) return false;
    const receipt = state.receipts.get(one.key);
    const hasRun = isFinished(receipt) && isReceiptOf(receipt, one);
    return !hasRun && follows(workload, one) && dueJobs.some(({ job }) => follows(one, job));
  });
}
