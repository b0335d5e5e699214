import { type Application, ancestorsOf, byKey, reconcilerOf, type Unrendered } from '../base/application.js';
import type { Target } from '../base/config.generated.js';
import { distinct } from '../base/grouping.js';
import { type Release, releaseKeyOf } from '../base/manifest.js';
import { GateplanError, type Problem } from '../base/problem.js';
import { type Json, jsonEqual } from '../kube/json.js';
import { isCustom } from '../kube/kinds.js';
import { ownerId } from '../kube/marks.js';
import { keyOf, refOf } from '../kube/object.js';
import { digestOf } from '../plan/digest.js';
import { PLAN_VERSION, type TargetPlan } from '../plan/model.js';
import { assumedDiscovery, compareCommits } from '../planner/compare-commits.js';
import { unmatchedEntries } from '../planner/desired/annotate.js';
import { Catalog } from '../planner/desired/catalog.js';
import { type Desired, type Resolved, resolveManifests } from '../planner/desired/desired.js';
import { assumeApplied } from '../planner/facts/assumed-cluster.js';
import type { Base } from '../planner/facts/reconciled.js';
import { isRiskToData } from '../planner/facts/spent.js';
import { differIn } from '../source/changed-files.js';
import { pinsOf } from '../source/downloads.js';
import type { RenderContext } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import { describedCluster } from './described-cluster.js';
import { findingOf, rulesFor } from './gather-facts.js';
import { standInsOf, withStandIns } from './generated-names.js';
import { withLiveSecretsMasked } from './live-secrets.js';
import type { TargetSelection } from './targets.js';
import { targetAt } from './targets.js';
import type { Workspace } from './workspace.js';

interface AtCommit extends Resolved {
  applications: Application[];
  unrendered: Unrendered[];
  emptySources: string[];
  warnings: Problem[];
  pins: Map<string, string>;
}

/** Compares a target with its earlier self, and reaches no cluster. */
export async function planAgainstCommit(
  workspace: Workspace,
  { tree, config }: TargetSelection,
  target: Target,
  ref: string,
  allowed: string[] = [],
): Promise<TargetPlan> {
  const baseTree = await workspace.openTree({ ref });
  // The commit that adds a config does not add the manifests that it lists.
  const earlier =
    config && (await baseTree.find(config.path)) ? await targetAt(baseTree, config.path, target.name) : target;
  const [base, head] = await resolveBoth(workspace, [baseTree, earlier], [tree, target]);
  const faultsOfBase = await setUnansweredAside(base, head, [baseTree, earlier], [tree, target]);
  const objects = [base, head].flatMap((one) => [...(one?.desired.values() ?? [])]).map(({ manifest }) => manifest);
  const faults = head.errors.length > 0 ? head.errors : unmatchedEntries(target.annotate, objects.map(refOf));
  if (faults.length > 0) throw new GateplanError(faults);

  const { name, namespace = 'default', after = [], ignore = [], annotate, copyImage, deployBranch } = target;
  // The base is taken to be applied, which has spent its consent.
  const isSpent = (entry: string): boolean =>
    earlier !== target && isRiskToData(entry) && !!earlier?.allow?.includes(entry);
  const allow = distinct([...(target.allow ?? []).filter((entry) => !isSpent(entry)), ...allowed]);
  const reconciler = reconcilerOf(target.sources);
  const [before, afterwards] = renderedInBoth(base, head);
  const compared = await compareCommits(before, afterwards, {
    reconciled: reconciler && {
      reconciler,
      applications: byKey(head.applications),
      unrendered: head.unrendered,
      base: baseOf(base, [baseTree, tree]),
      deployBranch,
      commit: tree.commit,
    },
    target: { name, namespace, owner: ownerId({ name, namespace }) },
    catalog: new Catalog(assumedDiscovery(objects), objects),
    ...(await rulesFor(config?.contents, objects.some(isCustom))),
    redact: workspace.redactor.text,
    former: base && { ...base, desired: before, faults: faultsOfBase },
    skippedHooks: head.skippedHooks,
    emptySources: head.emptySources,
    allowedInConfig: target.allow ?? [],
    ...{ annotate, copyImage, ignore, allow },
  });
  const body = {
    ...{ name, namespace, reconciler, after, allow },
    sources: target.sources as Json[],
    pins: pinsOf(head.pins),
    clusters: {},
    basis: 'commit' as const,
    version: PLAN_VERSION,
    baseCommit: baseTree.commit,
    digest: '',
    ...compared,
    findings: [...compared.findings, ...[...head.warnings, ...head.notes].map(findingOf)],
  };
  const known = { ...assumeApplied(before), desired: afterwards, unselected: new Map() };
  const shown = withStandIns(await withLiveSecretsMasked(known, body), standInsOf(known, body));
  return { ...shown, digest: digestOf(shown) };
}

/**
 * A chart that needs its lookup answered renders in neither commit, and matters only if the commit changes it. Returns the
 * base's faults that keep something from being compared. A source that is new is simply absent there.
 */
async function setUnansweredAside(
  base: AtCommit | undefined,
  head: AtCommit,
  [baseTree, earlier]: Side<Target | undefined>,
  [tree, target]: Side,
): Promise<Problem[]> {
  const faults: Problem[] = [];
  for (const fault of base?.errors.filter(({ code }) => code !== 'source-missing') ?? []) {
    const isAlike = ({ code, origin }: Problem): boolean =>
      code === 'unrendered' && code === fault.code && origin?.file === fault.origin?.file;
    const [was, is = []] = [earlier, target].map((one) =>
      one?.sources.flatMap(({ helm }) => (helm?.chart === fault.origin?.file && helm) || []),
    );
    const paths = is.flatMap(({ chart, values = [] }) => [chart, ...values]);
    const isUntouched = head.errors.some(isAlike) && jsonEqual(was, is) && !(await differIn([baseTree, tree], paths));
    (isUntouched ? head.warnings : faults).push(fault);
    head.errors = head.errors.filter((one) => !isAlike(one));
  }
  return faults;
}

type Side<T = Target> = [SourceTree, T];

function baseOf(base: AtCommit | undefined, trees: [SourceTree, SourceTree]): Base {
  return {
    unrendered: base?.unrendered ?? [],
    differsIn: (_application, paths) => differIn(trees, paths),
    renders: async ({ ref }) =>
      base?.applications.some((one) => keyOf(one.ref) === keyOf(ref) && !one.isUnrendered) ?? false,
  };
}

/**
 * A release that the base has is taken to have been upgraded before, and gets a new revision if the commit changes it.
 * A chart's lookup finds what a first install of the base would have made.
 */
function resolveBoth(
  workspace: Workspace,
  [baseTree, earlier]: Side<Target | undefined>,
  [tree, target]: Side,
): Promise<[AtCommit | undefined, AtCommit]> {
  const releasesOf = (one?: AtCommit): Release[] =>
    [...(one?.desired.values() ?? [])].flatMap((its) => its.release ?? []);
  const resolveBase = async (described?: RenderContext['described']): Promise<AtCommit | undefined> =>
    earlier && resolveAt(workspace, baseTree, earlier, { described, revisionOf: async () => 2 });
  const installed = resolveBase();
  const described = describedCluster(async () => [...((await installed)?.desired.values() ?? [])]);
  const base = installed.then((one) =>
    releasesOf(one).some(({ looksUp }) => looksUp) || one?.errors.some(({ code }) => code === 'unrendered')
      ? resolveBase(described)
      : one,
  );
  const revisionOf = async (release: Release): Promise<number> => {
    const was = releasesOf(await base).find((one) => releaseKeyOf(one) === releaseKeyOf(release));
    return was ? (was.revision ?? 1) + Number(was.inputs !== release.inputs) : 1;
  };
  return Promise.all([base, resolveAt(workspace, tree, target, { described, revisionOf })]);
}

/** Where one commit cannot show what an application makes, the other's objects must not read as new, or as deleted. */
function renderedInBoth(base: AtCommit | undefined, head: AtCommit): [Map<string, Desired>, Map<string, Desired>] {
  const unrendered = new Set(
    [...(base?.applications ?? []), ...head.applications].flatMap(({ ref, isUnrendered }) =>
      isUnrendered ? keyOf(ref) : [],
    ),
  );
  const isKnown = ([, { application }]: [string, Desired]): boolean =>
    !application || ![application, ...ancestorsOf(application)].some(({ ref }) => unrendered.has(keyOf(ref)));
  return [new Map([...(base?.desired ?? [])].filter(isKnown)), new Map([...head.desired].filter(isKnown))];
}

async function resolveAt(
  workspace: Workspace,
  tree: SourceTree,
  { name, namespace = 'default', sources, annotate, deployBranch }: Target,
  past: Pick<RenderContext, 'revisionOf' | 'described'>,
): Promise<AtCommit> {
  const pins = new Map<string, string>();
  const renderContext = async (): Promise<RenderContext> => ({ namespace, apiVersions: [], ...past });
  const {
    manifests,
    errors,
    warnings,
    emptySources,
    applications = [],
    unrendered = [],
  } = await workspace.read(tree, sources, { renderContext, pins, deployBranch, mayLackKeys: true });
  const objects = manifests.map(({ object }) => object);
  const resolved = resolveManifests(
    manifests,
    new Catalog(assumedDiscovery(objects), objects),
    {
      namespace,
      owner: ownerId({ name, namespace }),
    },
    annotate,
  );
  return {
    ...resolved,
    applications,
    unrendered,
    emptySources,
    warnings,
    pins,
    errors: [...errors, ...resolved.errors],
  };
}
