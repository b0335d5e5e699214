// One Job may need several workloads stopped. It is then in the body of each one's pause, and ties them together.
// So does a move.
import { distinct, groupBy } from '../../base/grouping.js';
import type { Workload } from '../../kube/kinds.js';
import { keyOf, keyOfObject } from '../../kube/object.js';
import { type MaybeGate, type Procedure, partsOf } from '../procedure/procedure.js';

export interface SharedPauses {
  /** By a Job's key: the workloads that must stay stopped while it runs. */
  workloadsOf: Map<string, Workload[]>;
  /** By a workload's key: the sequence that it shares with others, which is named after the first of them. */
  sequenceOf: Map<string, string>;
  /** By sequence: the names of its Jobs. */
  jobsOf: Map<string | undefined, string[]>;
}

export function findSharedPauses(procedures: (Procedure<MaybeGate> | undefined)[]): SharedPauses {
  const parts = procedures.flatMap(partsOf);
  const runs = parts.flatMap((pause) => {
    if (pause.do !== 'while-paused' || !pause.workload) return [];
    const { workload } = pause;
    return partsOf(pause).flatMap((part) => (part.do === 'once' && part.task ? { job: part.object, workload } : []));
  });
  const byJob = [...groupBy(runs, ({ job }) => keyOf(job))];
  const workloadsOf = new Map(byJob.map(([job, own]) => [job, own.map(({ workload }) => workload)]));

  const sequenceOf = new Map<string, string>();
  const ofJobs = [...workloadsOf.values()].map((workloads) => workloads.map(keyOfObject));
  for (const keys of [...ofJobs, ...keysByMove(parts)]) {
    const merging = keys.map((key) => sequenceOf.get(key) ?? key).sort();
    const companions = [...sequenceOf].filter(([, id]) => merging.includes(id)).map(([key]) => key);
    for (const key of [...keys, ...companions]) sequenceOf.set(key, merging[0] ?? key);
  }
  const bySequence = [...groupBy(runs, ({ workload }) => sequenceOf.get(keyOfObject(workload)))];
  const jobsOf = new Map(bySequence.map(([id, own]) => [id, distinct(own.map(({ job }) => job.name)).sort()]));
  return { workloadsOf, sequenceOf, jobsOf };
}

function keysByMove(parts: Procedure<MaybeGate>[]): string[][] {
  const movers = parts.flatMap((holding) => {
    if (holding.do !== 'holding') return [];
    const moves = partsOf(holding).flatMap((part) => (part.do === 'while-paused' && part.move ? part.move : []));
    return moves.map((move) => ({ move, key: keyOf(holding.object) }));
  });
  return [...groupBy(movers, ({ move }) => move).values()].map((own) => own.map(({ key }) => key));
}
