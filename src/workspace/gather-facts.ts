// Gathers all that the planner reads for one target.

import { byKey, reconcilerOf } from '../base/application.js';
import { columnsOf } from '../base/codes.js';
import type { Config } from '../base/config.generated.js';
import { distinct } from '../base/grouping.js';
import { releaseKeyOf } from '../base/manifest.js';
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
import { openClusterReader, readInventoried } from './cluster-reader.js';
import { formerHomeOf } from './former-home.js';
import { hideFormerSecrets } from './former-secrets.js';
import { type FormerSources, loadFormerSources } from './former-sources.js';
import { type Loaded, type LoadOptions, loadTarget } from './load-target.js';
import type { PlanOptions } from './options.js';
import { flagsFor, type SelectedTarget, type TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

export interface GatheredFacts extends Pick<Loaded, 'cluster' | 'warnings' | 'pins' | 'rendersToKeep'> {
  input: PlannerInput;
  formerSources?: FormerSources['inPlan'];
  /** A member cluster, by the operator's name for it. */
  member(alias: string): Promise<Cluster>;
}

export async function gatherFacts(
  workspace: Workspace,
  selected: TargetSelection,
  target: SelectedTarget,
  options: Pick<PlanOptions, 'allow' | 'refresh' | 'only'> & Pick<LoadOptions, 'recalls' | 'pinned'>,
): Promise<GatheredFacts> {
  const { tree, config } = selected;
  let inventoried: Promise<Map<string, KubeObject> | undefined> | undefined;
  const loaded = await loadTarget(workspace, tree, target, {
    recalls: options.recalls,
    pinned: options.pinned,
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
    loaded.state().then((state) => loadFormerSources(workspace, selected, target, loaded, state)),
    reconciler && (await import('./deployed.js')).readDeployed(loaded),
  ]);
  // Beside a reconciler, only the Jobs that it passes over are gateplan's own.
  const ownJobs = [...stored.inventory].filter(([, { object }]) => isKind(object, Kinds.Job));
  for (const [key] of ownJobs) deployed?.delete(key);
  const inventory = deployed
    ? new Map([...[...deployed].map(([key, { ref }]) => [key, { object: ref }] as const), ...ownJobs])
    : stored.inventory;
  const pins = new Map([...(former?.pins ?? []), ...loaded.pins]);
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
  const warnings = [...loaded.warnings, ...detached];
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
    unrendered: loaded.unrendered,
    base: (await import('./applied-commits.js')).appliedCommitsOf(workspace, tree, target, opened),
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
    former: former?.former,
    releasesWithDeleteHooks: distinct(
      [...loaded.deleteHooks.values()].flatMap(({ release }) => (release ? releaseKeyOf(release) : [])),
    ),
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
  return { cluster, warnings, pins, input, member, rendersToKeep: loaded.rendersToKeep, formerSources: former?.inPlan };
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
