// Gathers all that the planner reads for one target.

import { GateplanError, type Problem } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { isCustom } from '../kube/kinds.js';
import { keyOf, refOf } from '../kube/object.js';
import { unmatchedEntries } from '../planner/desired/annotate.js';
import { adoptGeneratedValues } from '../planner/desired/generated-values.js';
import { selectOnly } from '../planner/desired/selection.js';
import { inheritGeneratedValues } from '../planner/moves/passwords.js';
import type { PlannerInput } from '../planner/plan-target.js';
import { BUILT_IN_IMAGE_RULES } from '../planner/versions/image-rules.js';
import type { Config } from '../source/config.generated.js';
import { problemsOf } from '../source/list-files.js';
import type { SourceTree } from '../source/tree.js';
import { openClusterReader } from './cluster-reader.js';
import { type Loaded, loadTarget } from './load-target.js';
import type { PlanOptions } from './options.js';
import type { SelectedTarget, TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

export interface GatheredFacts extends Pick<Loaded, 'cluster' | 'warnings' | 'pins'> {
  input: PlannerInput;
  /** A member cluster, by the operator's name for it. */
  member(alias: string): Promise<Cluster>;
}

export async function gatherFacts(
  workspace: Workspace,
  { tree, config }: TargetSelection,
  target: SelectedTarget,
  options: Pick<PlanOptions, 'allow' | 'refresh' | 'only'>,
): Promise<GatheredFacts> {
  const loaded = await loadTarget(workspace, tree, target);
  const { cluster, identity, catalog, desired, skippedHooks, emptySources } = loaded;
  const [state, former] = await Promise.all([loaded.state(), loadFormerSources(workspace, tree, target)]);
  const { deleteHooks = new Map(), pins = loaded.pins } = former;
  const warnings = [...loaded.warnings, ...former.warnings];
  const inGit = [...desired.values()];
  const remembered = [...state.inventory].filter(([key]) => !desired.has(key)).map(([, item]) => item.object);
  const held = [...state.holds.values()].map((hold) => refOf(hold.object));
  const refs = [...inGit.map(({ ref }) => ref), ...remembered, ...held];

  const unmatched = target.sources.length > 0 ? unmatchedEntries(target.annotate, refs) : [];
  if (unmatched.length > 0) throw new GateplanError(unmatched);
  const member = (alias: string): Promise<Cluster> => workspace.connect(target.members?.[alias] ?? alias);
  const mayMeetOperators = refs.some(isCustom) || inGit.some(({ annotations }) => annotations.after.length > 0);
  const [reader, rules] = await Promise.all([
    openClusterReader(
      { main: cluster, member, redactor: workspace.redactor },
      identity.owner,
      refs,
      identity.namespace,
    ),
    rulesFor(config?.contents, mayMeetOperators),
  ]);
  const predecessors = await inheritGeneratedValues({ desired, reader, state });
  adoptGeneratedValues(desired, (ref) => reader.live(ref) ?? predecessors.get(keyOf(ref)));
  const allow = [...new Set([...(target.allow ?? []), ...(options.allow ?? [])])];
  const selection = options.only?.length ? selectOnly(desired, options.only, catalog) : undefined;
  if (selection?.errors.length) throw new GateplanError(selection.errors);
  const input: PlannerInput = {
    target: identity,
    desired: selection?.desired ?? desired,
    unselected: selection?.unselected ?? new Map(),
    scope: selection ? 'part' : target.sources.length === 0 ? 'removal' : 'whole',
    skippedHooks,
    deleteHooks,
    state,
    catalog,
    reader,
    ...rules,
    ignore: target.ignore ?? [],
    annotate: target.annotate,
    copyImage: target.copyImage,
    allow,
    allowedInConfig: target.allow ?? [],
    emptySources,
    refresh: options.refresh ?? false,
  };
  return { cluster, warnings, pins, input, member };
}

/** Sources that no longer render must not keep a target from being removed. */
async function loadFormerSources(
  workspace: Workspace,
  tree: SourceTree,
  { formerSources: sources = [], ...target }: SelectedTarget,
): Promise<Pick<Loaded, 'warnings'> & Partial<Loaded>> {
  if (sources.length === 0) return { warnings: [] };
  try {
    return { ...(await loadTarget(workspace, tree, { ...target, sources })), warnings: [] };
  } catch (error) {
    const [{ message, origin }] = problemsOf(error) as [Problem];
    return {
      warnings: [
        { code: 'hooks-unread', message: `Its sources cannot be read, so no pre-delete hook runs. ${message}`, origin },
      ],
    };
  }
}

/** The user's come before those that gateplan ships. */
export async function rulesFor(
  config: Config | undefined,
  withProfiles: boolean,
): Promise<Pick<PlannerInput, 'imageRules' | 'profiles'>> {
  return {
    imageRules: [...(config?.imageRules ?? []), ...BUILT_IN_IMAGE_RULES],
    profiles: withProfiles ? await (await import('../source/profiles.js')).loadProfiles(config) : [],
  };
}
