import { ExitCode, type Problem } from '../base/problem.js';
import type { Staleness } from '../executor/staleness/check.js';
import { jsonEqual } from '../kube/json.js';
import { keyOf, keyOfObject } from '../kube/object.js';
import { maskedLike } from '../plan/masked-like.js';
import { hasWork, MAIN_CLUSTER, type Plan, type TargetPlan } from '../plan/model.js';
import type { StepProgress, TargetVerification, Verification } from '../plan/results.js';
import { masked } from '../plan/secrets.js';
import type { Desired } from '../planner/desired/desired.js';
import { readState } from '../state/store.js';
import { answeredLookups, checkStaleness, obstaclesTo, openTarget, refuseUnsound } from '../workspace/open-plan.js';
import type { CommonOptions } from '../workspace/options.js';
import { inWorkspace, type Workspace } from '../workspace/workspace.js';

/** Is this plan sound, true to its commit, and still applicable, or done? It writes nothing. */
export function verify(plan: Plan, options: CommonOptions = {}): Promise<Verification> {
  return inWorkspace(options, async (workspace) => {
    refuseUnsound(plan);
    const targets: TargetVerification[] = [];
    for (const target of plan.targets) targets.push(workspace.withoutHashes(await verifyOne(workspace, plan, target)));
    const has = (state: TargetVerification['state']): boolean => targets.some((target) => target.state === state);
    return { exitCode: has('stale') ? ExitCode.stale : has('blocked') ? ExitCode.blocked : ExitCode.ok, targets };
  });
}

async function verifyOne(workspace: Workspace, plan: Plan, target: TargetPlan): Promise<TargetVerification> {
  const { name, digest } = target;
  const obstacles = obstaclesTo(target);
  if (target.basis === 'commit') return { target: name, digest, state: 'blocked', steps: [], problems: obstacles };

  const opened = await openTarget(workspace, plan, target);
  const { staleness } = await checkStaleness(workspace, opened, await readState(opened.clusters(MAIN_CLUSTER), target));
  const answered = await answeredLookups(workspace, opened);
  const departures = answered.length > 0 ? answered : departuresFromGit(opened.target, (await opened.load()).desired);
  const problems = [...departures, ...staleness.problems];
  const steps = progressOfSteps(target, staleness);
  const done = steps.filter(({ state }) => state === 'done').length;
  const progress =
    hasWork(target) && done === steps.length && staleness.mode !== 'resume'
      ? 'done'
      : done > 0
        ? 'partly-done'
        : 'applicable';
  const state = problems.length > 0 ? 'stale' : obstacles.length > 0 ? 'blocked' : progress;
  return { target: name, digest, state, steps, problems: [...problems, ...obstacles] };
}

/** Whoever edits a plan can work out its hashes anew, but cannot make its commit agree. */
function departuresFromGit({ steps, changes }: TargetPlan, desired: Map<string, Desired>): Problem[] {
  const deleted = new Set(changes.filter(({ action }) => action === 'delete').map(({ object }) => keyOf(object)));
  return steps.flatMap(({ action, object, title }) => {
    const asks = object && desired.get(keyOf(object))?.release?.inputs !== undefined;
    const depart = (what: string): Problem => ({
      code: 'plan-altered',
      message: `The step "${title}" ${what}.${asks ? ' Its chart asks the cluster, which may have changed since the plan.' : ''}`,
      next: 'Plan again, and review the new plan.',
      object,
    });
    if (action?.type === 'delete')
      return object && deleted.has(keyOf(object)) && desired.has(keyOf(object))
        ? depart('deletes an object that its commit has')
        : [];
    if (!action || !('manifest' in action) || !action.manifest || action.generated) return [];
    const inGit = desired.get(keyOfObject(action.manifest));
    const shown = inGit && masked(inGit.manifest, inGit.secretPaths);
    // The apply takes such a manifest from the commit, so a further mask in it can hide no edit.
    return shown && jsonEqual(action.secret ? maskedLike(shown, action.manifest) : shown, action.manifest)
      ? []
      : depart('writes something else than its commit has');
  });
}

function progressOfSteps({ steps }: TargetPlan, { states, superseded }: Staleness): StepProgress[] {
  const known = new Map<string, StepProgress['state']>();
  return steps.map(({ id, title, needs }, index) => {
    // A step that only waits is over once a run has passed it.
    const isPassed =
      superseded.has(id) ||
      (needs.length > 0 && !steps[index]?.gate && needs.every((need) => known.get(need.step) === 'done'));
    const state = states.get(id) ?? (isPassed ? 'done' : 'pending');
    known.set(id, state);
    return { id, title, number: index + 1, state };
  });
}
