// The sources that leave a target, which have its pre-delete hooks.

import { reconcilerOf } from '../base/application.js';
import { distinct } from '../base/grouping.js';
import { releaseKeyOf } from '../base/manifest.js';
import type { Problem } from '../base/problem.js';
import type { Json } from '../kube/json.js';
import type { TargetPlan } from '../plan/model.js';
import { taskOf } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';
import type { Former } from '../planner/facts/facts.js';
import type { Source } from '../source/config.js';
import { problemsOf } from '../source/list-files.js';
import type { SourceTree } from '../source/tree.js';
import { type Loaded, loadTarget } from './load-target.js';
import { type SelectedTarget, type TargetSelection, targetAt } from './targets.js';
import type { Workspace } from './workspace.js';

export interface FormerSources {
  former: Former;
  pins?: Map<string, string>;
  /** What lets the apply of a saved plan read them again. */
  inPlan?: Pick<TargetPlan, 'formerSources' | 'formerCommit'>;
}

/** A removal reads the target's sources as git has them. A release that has left is read from the commit that applied it. */
export async function loadFormerSources(
  workspace: Workspace,
  { tree, config }: TargetSelection,
  target: SelectedTarget,
  { desired, identity }: Loaded,
  state: TargetState,
): Promise<FormerSources | undefined> {
  const { formerSources = [], sources } = target;
  if (reconcilerOf([...formerSources, ...sources])) return undefined;
  const releaseOf = ({ helm }: Source): string | undefined =>
    helm && releaseKeyOf({ name: helm.release, namespace: helm.namespace ?? identity.namespace });
  const staying = [...sources, ...formerSources].map(releaseOf);
  if (target.formerSources) {
    const loaded =
      formerSources.length > 0
        ? await load(workspace, tree, { ...target, sources: formerSources })
        : { former: NOTHING };
    const unread = unreadReleases(
      state,
      staying,
      'is not among these sources',
      'Apply the commit that takes it out, or remove the target by a config that has it.',
    );
    return { ...loaded, former: { ...loaded.former, faults: [...loaded.former.faults, ...unread] } };
  }
  if (!config || sources.length === 0 || [...state.inventory.keys()].every((key) => desired.has(key))) return undefined;
  for (const ref of commitsSinceSuccess(state)) {
    const earlierTree = await workspace.openTree({ ref }).catch(() => undefined);
    const earlier = earlierTree && (await targetAt(earlierTree, config.path, target.name).catch(() => undefined));
    const left = earlier?.sources.filter((source) => source.helm && !staying.includes(releaseOf(source))) ?? [];
    if (earlierTree && left.length > 0)
      return load(workspace, earlierTree, { ...target, annotate: earlier?.annotate, sources: left }, ref);
  }
  const faults = unreadReleases(
    state,
    staying,
    'was last applied from a commit that this clone lacks',
    'Fetch more history, as with "git fetch --unshallow".',
  );
  return { former: { ...NOTHING, faults } };
}

const NOTHING: Former = { desired: new Map(), deleteHooks: new Map(), faults: [] };

/** The state says which releases have a pre-delete hook. */
function unreadReleases(
  { receipts }: TargetState,
  read: (string | undefined)[],
  cause: string,
  next: string,
): Problem[] {
  return [...receipts]
    .map(([key, receipt]) => taskOf(key, receipt))
    .filter(({ is, key }) => is === 'uninstall' && !read.includes(key))
    .map(({ key }) => ({
      code: 'unexamined',
      message: `The release ${key} has a pre-delete hook, and ${cause}.`,
      next,
    }));
}

/** Latest first, down to the last that was applied whole. */
function commitsSinceSuccess({ history }: TargetState): string[] {
  const last = history.findIndex(({ outcome, only, command }) => outcome === 'succeeded' && !only && !command);
  return distinct(history.slice(0, last < 0 ? undefined : last + 1).flatMap(({ commit }) => commit ?? []));
}

/** Sources that no longer render must not keep their objects from being deleted. */
async function load(
  workspace: Workspace,
  tree: SourceTree,
  target: SelectedTarget,
  formerCommit?: string,
): Promise<FormerSources> {
  try {
    const { desired, deleteHooks, pins } = await loadTarget(workspace, tree, target);
    const inPlan = { formerSources: target.sources as Json[], formerCommit };
    return { former: { desired, deleteHooks, faults: [] }, pins, inPlan };
  } catch (error) {
    return { former: { ...NOTHING, faults: problemsOf(error).slice(0, 1) } };
  }
}
