// What must hold of any finished plan. Everything is derived from its actions and gates, by code that shares nothing
// with the planner, so that one mistake cannot both make a bad plan and pass it.

import type { Problem } from '../base/problem.js';
import { ungatedGrowth } from './invariants/claims.js';
import { unfinishedDeletes, unreleasedHolds } from './invariants/deletes.js';
import { StepGraph } from './invariants/graph.js';
import { unsafeHandOvers } from './invariants/hand-over.js';
import { unsafeMoves } from './invariants/moves.js';
import { earlyReleases } from './invariants/releases.js';
import { unfoundedAllowances, unreportedDataLoss } from './invariants/risks.js';
import { destroyedLeftovers, unshownWrites } from './invariants/shown.js';
import { unsafeStops } from './invariants/stops.js';
import { malformedSteps } from './invariants/structure.js';
import { unsafeTurns } from './invariants/turns.js';
import { unsafeStoppedJobs } from './invariants/while-stopped.js';
import type { TargetPlan } from './model.js';

export { unallowedRisks } from './invariants/risks.js';

export function brokenInvariants(target: TargetPlan): Problem[] {
  const malformed = malformedSteps(target);
  if (malformed.length > 0) return malformed;
  const graph = new StepGraph(target.steps);
  return [
    ...unsafeStoppedJobs(graph),
    ...ungatedGrowth(graph),
    ...unfinishedDeletes(graph),
    ...unreleasedHolds(graph),
    ...unreportedDataLoss(target),
    ...unfoundedAllowances(target),
    ...unsafeHandOvers(target, graph),
    // A plan is held to the rules of its own version, so that one which an earlier release began can be finished.
    ...(target.version === undefined
      ? []
      : [...unsafeStops(graph), ...earlyReleases(target, graph), ...unsafeMoves(target, graph), ...unsafeTurns(graph)]),
    ...((target.version ?? 1) < 3 ? [] : [...unshownWrites(target), ...destroyedLeftovers(target, graph)]),
  ];
}
