// Gathers all that the planner reads for one target.

import { byKey, reconcilerOf } from '../base/application.js';
import { columnsOf } from '../base/codes.js';
import type { Config } from '../base/config.generated.js';
import { distinct } from '../base/grouping.js';
import { GateplanError, type Problem } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { isCustom, isKind, Kinds } from '../kube/kinds.js';
import { type KubeObject, keyOf, refOf } from '../kube/object.js';
import { livePasswordsOf } from '../plan/live-secrets.js';
import type { Finding } from '../plan/model.js';
import { suffixOf } from '../plan/secret-hashes.js';
import { detachedEntries, unmatchedEntries } from '../planner/desired/annotate.js';
import { originsIn } from '../planner/desired/generated-origins.js';
import { adoptGeneratedValues } from '../planner/desired/generated-values.js';
import { selectOnly } from '../planner/desired/selection.js';
import { asReconciler } from '../planner/facts/reconciler-view.js';
import { isSpentAllowance } from '../planner/facts/spent.js';
import { inheritGeneratedValues } from '../planner/moves/passwords.js';
import type { PlannerInput } from '../planner/plan-target.js';
import { BUILT_IN_IMAGE_RULES } from '../planner/versions/image-rules.js';
import { problemsOf } from '../source/list-files.js';
import type { SourceTree } from '../source/tree.js';
import { openClusterReader, readInventoried } from './cluster-reader.js';
import { formerHomeOf } from './former-home.js';
import { hideFormerSecrets } from './former-secrets.js';
import { type Loaded, type LoadOptions, loadTarget } from './load-target.js';
import type { PlanOptions } from './options.js';
import { flagsFor, type SelectedTarget, type TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

export interface GatheredFacts extends Pick<Loaded, 'cluster' | 'warnings' | 'pins' | 'rendersToKeep'> {
  input: PlannerInput;
  /** A member cluster, by the operator's name for it. */
  member(alias: string): Promise<Cluster>;
}

export async function gatherFacts(
  workspace: Workspace,
  selected: TargetSelection,
  target: SelectedTarget,
  options: Pick<PlanOptions, 'allow' | 'refresh' | 'only'> & Pick<LoadOptions, 'recalls'>,
): Promise<GatheredFacts> {
  const { tree, config } = selected;
  let inventoried: Promise<Map<string, KubeObject> | undefined> | undefined;
  const loaded = await loadTarget(workspace, tree, target, {
    recalls: options.recalls,
    meanwhile({ cluster, identity, state }) {
      inventoried = state().then(
        (stored) => readInventoried(cluster, identity.owner, stored),
        () => undefined,
      );
    },
  });
  const { cluster, identity, catalog, desired, skippedHooks, emptySources } = loaded;
  const reconciler = reconcilerOf(target.sources);
  const [stored, former, deployed] = await Promise.all([
    loaded.state(),
    loadFormerSources(workspace, tree, target),
    reconciler && (await import('./deployed.js')).readDeployed(loaded),
  ]);
  // Beside a reconciler, only the Jobs that it passes over are gateplan's own.
  const ownJobs = [...stored.inventory].filter(([, { object }]) => isKind(object, Kinds.Job));
  for (const [key] of ownJobs) deployed?.delete(key);
  const inventory = deployed
    ? new Map([...[...deployed].map(([key, { ref }]) => [key, { object: ref }] as const), ...ownJobs])
    : stored.inventory;
  const { deleteHooks = new Map(), pins = loaded.pins } = former;
  const inGit = [...desired.values()];
  const remembered = [...inventory].filter(([key]) => !desired.has(key)).map(([, item]) => item.object);
  const held = [...stored.holds.values()].map((hold) => refOf(hold.object));
  const ofApplications = loaded.applications.flatMap(({ ref, object, repository }) =>
    [object && ref, repository].flatMap((one) => (one && catalog.asServed(one)) ?? []),
  );
  const refs = [...inGit.map(({ ref }) => ref), ...remembered, ...held, ...ofApplications];

  const unmatched = target.sources.length > 0 ? unmatchedEntries(target.annotate, refs) : [];
  if (unmatched.length > 0) throw new GateplanError(unmatched);
  const detached =
    target.sources.length > 0
      ? detachedEntries(
          target.annotate,
          inGit.map(({ ref }) => ref),
        )
      : [];
  const warnings = [...loaded.warnings, ...former.warnings, ...detached];
  const member = (alias: string): Promise<Cluster> => workspace.connect(target.members?.[alias] ?? alias);
  const mayMeetOperators = refs.some(isCustom) || inGit.some(({ annotations }) => annotations.after.length > 0);
  const [opened, rules] = await Promise.all([
    openClusterReader(
      { main: cluster, member, redactor: workspace.redactor },
      identity.owner,
      refs,
      identity.namespace,
      await inventoried,
    ),
    rulesFor(config?.contents, mayMeetOperators),
  ]);
  const reconciled = reconciler && {
    reconciler,
    applications: byKey(loaded.applications),
    deployedBy: new Map([...(deployed ?? [])].map(([key, { by }]) => [key, by])),
    deployBranch: target.deployBranch,
    commit: tree.commit,
  };
  const { reader, state } = reconciled
    ? asReconciler({ reader: opened, state: { ...stored, inventory }, desired }, reconciled)
    : { reader: opened, state: stored };
  if (reconciled) hideFormerSecrets(desired, reader);
  workspace.redactor.learn(() => inGit.flatMap(({ ref, manifest }) => livePasswordsOf(reader.live(ref), manifest)));
  workspace.hideNames(remembered.flatMap((ref) => (isKind(ref, Kinds.Secret) && suffixOf(ref.name)) || []));
  const predecessors = await inheritGeneratedValues({ desired, reader, state });
  adoptGeneratedValues(
    desired,
    (ref) => reader.live(ref) ?? predecessors.get(keyOf(ref)),
    originsIn(state, (ref) => reader.live(ref)),
  );
  const unspent = (target.allow ?? []).filter((entry) => !isSpentAllowance(state, entry));
  const allow = distinct([...unspent, ...(options.allow ?? [])]);
  const selection = options.only?.length ? selectOnly(desired, options.only, catalog) : undefined;
  if (selection?.errors.length) throw new GateplanError(selection.errors);
  const input: PlannerInput = {
    target: identity,
    desired: selection?.desired ?? desired,
    unselected: selection?.unselected ?? new Map(),
    scope: selection ? 'part' : target.sources.length === 0 ? 'removal' : 'whole',
    isRollback: target.isRollback,
    targetFlags: target.flags ?? flagsFor(selected, target),
    formerHome: await formerHomeOf(workspace, loaded, config, stored),
    skippedHooks,
    deleteHooks,
    reconciled,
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
  return { cluster, warnings, pins, input, member, rendersToKeep: loaded.rendersToKeep };
}

/** Sources that no longer render must not keep a target from being removed. */
async function loadFormerSources(
  workspace: Workspace,
  tree: SourceTree,
  { formerSources: sources = [], ...target }: SelectedTarget,
): Promise<Pick<Loaded, 'warnings'> & Partial<Loaded>> {
  if (sources.length === 0 || reconcilerOf(sources)) return { warnings: [] };
  try {
    return { ...(await loadTarget(workspace, tree, { ...target, sources })), warnings: [] };
  } catch (error) {
    const [{ message, origin }] = problemsOf(error) as [Problem];
    return {
      warnings: [
        {
          code: 'hooks-unread',
          message: `The target's sources cannot be read, so no pre-delete hook runs. ${message}`,
          origin,
        },
      ],
    };
  }
}

/** What reading the sources had to say. */
export function findingOf(warning: Problem): Finding {
  return { ...warning, severity: columnsOf(warning.code).isNote ? 'note' : 'warning' };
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
