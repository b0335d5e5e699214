import { reconcilerOf } from '../base/application.js';
import { GateplanError } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { hasStorage } from '../kube/claims.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { Annotation } from '../kube/marks.js';
import { type ObjectRef, refOf } from '../kube/object.js';
import type { Plan, SnapshotCommand } from '../plan/model.js';
import type { TargetSnapshots } from '../plan/results.js';
import { lastDeployOf, type Run, type TargetState } from '../plan/target-state.js';
import { POINT_NAME } from '../planner/desired/annotations.js';
import { Unreadable } from '../planner/facts/cluster-reader.js';
import { orNone } from '../planner/facts/or-none.js';
import { factsOf } from '../planner/plan-target.js';
import { newestFirst } from '../planner/record/restore-points.js';
import { describePoint, describeVolume } from '../planner/restore-points/listing.js';
import { keptVolumesAmong, readTargetPoints } from '../planner/restore-points/of-target.js';
import { isAmong, readable } from '../planner/restore-points/select-restore.js';
import { readState } from '../state/read.js';
import { gatherFacts } from '../workspace/gather-facts.js';
import { planSelection } from '../workspace/make-plan.js';
import type { PlanOptions, SourceOptions } from '../workspace/options.js';
import { selectForReading } from '../workspace/stored-targets.js';
import {
  flagsFor,
  onlyTarget,
  reachState,
  type SelectedTarget,
  selectTargets,
  type TargetSelection,
  targetAt,
} from '../workspace/targets.js';
import { inWorkspace, planForLater, type Workspace } from '../workspace/workspace.js';

export interface SnapshotOptions extends Omit<PlanOptions, 'base'> {
  verb: SnapshotCommand['verb'];
  /** The restore point. For `discard`, it may be a kept volume. */
  point: string;
  /** For `take`, the one workload. Otherwise those that are meant, where several have a point of that name. */
  only?: string[];
}

const LONGEST_NAME = 63;

/** The plan that takes, restores or discards a restore point. It writes nothing: pass it to `apply`. */
export function planSnapshot(options: SnapshotOptions): Promise<Plan> {
  return planForLater(options, planSnapshotIn);
}

export async function planSnapshotIn(workspace: Workspace, options: SnapshotOptions): Promise<Plan> {
  const { verb, point: name, only = [] } = options;
  if (verb === 'take' && !(POINT_NAME.test(name) && name.length <= LONGEST_NAME && !/[-.]\.|\.-/.test(name))) {
    const next = `Use at most ${LONGEST_NAME} lower-case letters, digits, dashes and dots.`;
    throw new GateplanError({ code: 'usage', message: `"${name}" cannot name a restore point.`, next });
  }
  const selection = await (verb === 'restore' ? lastDeployed(workspace, options) : withoutGit(workspace, options));
  const target = onlyTarget(selection, 'worked on');
  // The config's consent was given to other changes than this, and no other target need go first.
  const request = { allow: [], after: [], deployBranch: undefined, command: { verb, name, only } };
  return planSelection(
    workspace,
    { ...selection, targets: [{ ...target, ...request }] },
    { allow: options.allow, refresh: true },
  );
}

/** The state says what a target has, so a commit that does not even render is no obstacle. A reconciler's has no such list. */
async function withoutGit(workspace: Workspace, options: SourceOptions): Promise<TargetSelection> {
  const selection = await selectForReading(workspace, options);
  const targets = selection.targets.map((target): SelectedTarget => {
    const sources = reconcilerOf(target.sources) ? target.sources : [];
    return { ...target, sources, flags: flagsFor(selection, target) };
  });
  return { ...selection, targets };
}

/** A restore brings in nothing that git has gained since the last apply, unless it is told which commit to read. */
async function lastDeployed(workspace: Workspace, options: SnapshotOptions): Promise<TargetSelection> {
  const current = await selectTargets(workspace, options);
  const target = onlyTarget(current, 'restored');
  if (reconcilerOf(target.sources)) {
    const message = `${target.name} is applied from git by its reconciler, which would put git's image on the restored data.`;
    const next = `Put the old image back in git, with ${Annotation.restoreFrom}: ${options.point}`;
    throw new GateplanError({ code: 'no-rollback', message, next });
  }
  const { cluster, ref } = await reachState(workspace, target);
  const last = await lastDeployOfData(cluster, await readState(cluster, ref));
  if (!last || options.ref || options.worktree) return current;
  const { commit } = last;
  if (!commit) {
    const message = `The last apply of ${target.name} was of the working tree, so no commit says what runs now.`;
    throw new GateplanError({ code: 'usage', message, next: 'Add --worktree, or name a commit with --ref.' });
  }
  const tree = await workspace.openTree({ ref: commit }).catch((error) => {
    if (!(error instanceof GateplanError)) throw error;
    const next = 'That commit was the last to be applied. Fetch it, or name one like it with --ref.';
    throw new GateplanError(error.problems.map((problem) => ({ ...problem, next })));
  });
  const { sources, annotate } = (current.config && (await targetAt(tree, current.config.path, target.name))) || target;
  return { ...current, tree, targets: [{ ...target, sources, annotate }] };
}

/** An apply of other objects alone has left the workloads with data at an earlier commit. */
async function lastDeployOfData(cluster: Cluster, { history, inventory }: TargetState): Promise<Run | undefined> {
  const names = history.flatMap(({ only = [] }) => only);
  const named = [...inventory.values()]
    .map(({ object }) => object)
    .filter((ref) => names.length > 0 && isKind(ref, Kinds.StatefulSet, Kinds.Deployment) && isAmong(names, ref));
  const lives = await Promise.all(named.map((ref) => cluster.get(ref)));
  const withData = lives.flatMap((live): ObjectRef[] => (live && hasStorage(live) ? [refOf(live)] : []));
  const covers = ({ only, command }: Run): boolean => !!command || !only || withData.some((ref) => isAmong(only, ref));
  return lastDeployOf({ history: history.filter(covers) });
}

/** Each target's restore points and kept volumes, newest first. It writes nothing. */
export function listSnapshots(options: SourceOptions): Promise<TargetSnapshots[]> {
  return inWorkspace(options, async (workspace) => {
    const selection = await withoutGit(workspace, options);
    const lists = selection.targets.map(async (target): Promise<TargetSnapshots> => {
      const facts = factsOf((await gatherFacts(workspace, selection, target, {})).input);
      const [points, volumes] = await Promise.all([
        readTargetPoints(facts),
        facts.reader.list(Kinds.Volume, undefined),
      ]);
      const kept = [
        ...readable(points).map((point) => describePoint(facts, point)),
        ...keptVolumesAmong(facts, orNone(volumes)).map(describeVolume),
      ].sort(newestFirst);
      const unreadVolumes = volumes instanceof Unreadable ? volumes.reason : undefined;
      return { target: target.name, namespace: facts.target.namespace, kept, unreadVolumes };
    });
    return Promise.all(lists);
  });
}
