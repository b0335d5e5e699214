// Whether one target is healthy now, and if not, why.

import type { Problem } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { hasStatus } from '../cluster/api-error.js';
import { gatherEvidence } from '../executor/evidence.js';
import type { TargetStatus } from '../plan/results.js';
import { lastDeployOf, type TargetState, unfinishedRunOf } from '../plan/target-state.js';
import { examine, examineDeployed } from '../planner/health.js';
import type { PlannerInput } from '../planner/plan-target.js';
import { describeCause } from '../planner/policies/unrendered.js';
import type { Target } from '../source/config.js';
import { readLock } from '../state/lease.js';
import { gatherFacts } from './gather-facts.js';
import { asDeployed } from './stored-targets.js';
import type { TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

const MOST_EXPLAINED = 10;
export async function statusOf(
  workspace: Workspace,
  selection: TargetSelection,
  target: Target,
  explains: boolean,
): Promise<TargetStatus> {
  const { cluster, input: gathered, member } = await gatherFacts(workspace, selection, target, {});
  const withoutGit = target.sources.length === 0 || undefined;
  const input = withoutGit ? asDeployed(gathered) : gathered;
  const lockRead = readLock(cluster, input.target).catch((error) =>
    hasStatus(error, 403) ? undefined : Promise.reject(error),
  );
  const [{ problems: found, remarks: examined }, lock] = await Promise.all([
    withoutGit ? examineDeployed(input) : examine(input),
    lockRead,
  ]);
  const remarks = [...examined, ...unrenderedIn(input)];
  const problems = found.map(async ({ suspects = [], ...problem }, index) => {
    if (!explains || index >= MOST_EXPLAINED) return problem;
    const homes = await Promise.all(suspects.map((suspect) => (suspect.cluster ? member(suspect.cluster) : cluster)));
    const evidence = await gatherEvidence(
      suspects,
      (suspect) => homes[suspects.indexOf(suspect)] ?? cluster,
      workspace.redactor,
    );
    return evidence.length > 0 ? { ...problem, evidence } : problem;
  });
  return workspace.withoutHashes({
    target: target.name,
    healthy: found.length === 0,
    objects: withoutGit ? input.state.inventory.size : input.desired.size,
    withoutGit,
    problems: await Promise.all(problems),
    remarks: [
      ...remarks,
      ...(found.length > 0 && !lock ? unfinishedApply(input.state) : []),
      ...restoreAheadOfGit(input.state),
    ],
    lock,
  });
}

function unrenderedIn({ reconciled }: PlannerInput): Problem[] {
  return (reconciled?.unrendered ?? [])
    .filter(({ generated }) => !generated)
    .map(({ ref, origin, cause }) => {
      const message = `The ${ref.kind} is not rendered, so what it makes is not checked.\n${describeCause(cause)}`;
      return { code: 'unrendered', message, next: cause.next, object: ref, origin };
    });
}

function unfinishedApply(state: TargetState): Problem[] {
  const last = unfinishedRunOf(state);
  if (!last) return [];
  const message = `The last apply, started by ${last.by} at ${last.startedAt}, did not finish.`;
  const next =
    last === state.history[0]
      ? 'Continue it with "gateplan apply --resume". If a Job has failed, or the fix is in git, plan and apply again instead.'
      : 'Plan and apply again.';
  return [{ code: 'unfinished-apply', message, next }];
}

function restoreAheadOfGit(state: TargetState): Problem[] {
  const { command, outcome, by, startedAt, only = [] } = lastDeployOf(state) ?? {};
  if (!command || outcome !== 'succeeded') return [];
  const message = `${by} took ${listOf(only)} back to the restore point ${command.name} at ${startedAt}, and git has not been applied since.`;
  const next = 'Take out of git what must not come back. The next apply does all that git still asks for.';
  return [{ code: 'restored', message, next }];
}
