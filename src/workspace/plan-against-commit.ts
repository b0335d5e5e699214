import { type Application, ancestorsOf, byKey, reconcilerOf } from '../base/application.js';
import type { Target } from '../base/config.generated.js';
import { distinct } from '../base/grouping.js';
import { GateplanError, type Problem } from '../base/problem.js';
import type { Json } from '../kube/json.js';
import { isCustom } from '../kube/kinds.js';
import { ownerId } from '../kube/marks.js';
import { keyOf } from '../kube/object.js';
import { digestOf } from '../plan/digest.js';
import { PLAN_VERSION, type TargetPlan } from '../plan/model.js';
import { assumedDiscovery, compareCommits } from '../planner/compare-commits.js';
import { unmatchedEntries } from '../planner/desired/annotate.js';
import { Catalog } from '../planner/desired/catalog.js';
import { type Desired, type Resolved, resolveManifests } from '../planner/desired/desired.js';
import { assumeApplied } from '../planner/facts/assumed-cluster.js';
import { isRiskToData } from '../planner/facts/spent.js';
import { pinsOf } from '../source/downloads.js';
import type { RenderContext } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import { findingOf, rulesFor } from './gather-facts.js';
import { standInsOf, withStandIns } from './generated-names.js';
import { withLiveSecretsMasked } from './live-secrets.js';
import type { TargetSelection } from './targets.js';
import { targetAt } from './targets.js';
import type { Workspace } from './workspace.js';

interface AtCommit extends Resolved {
  applications: Application[];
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
  const [head, base] = await Promise.all([
    resolveAt(workspace, tree, target),
    earlier && resolveAt(workspace, baseTree, earlier),
  ]);
  const refs = [base, head].flatMap((one) => [...(one?.desired.values() ?? [])]).map((one) => one.ref);
  const faults = head.errors.length > 0 ? head.errors : unmatchedEntries(target.annotate, refs);
  if (faults.length > 0) throw new GateplanError(faults);

  const { name, namespace = 'default', after = [], ignore = [] } = target;
  // The base is taken to be applied, which has spent its consent.
  const isSpent = (entry: string): boolean =>
    earlier !== target && isRiskToData(entry) && !!earlier?.allow?.includes(entry);
  const allow = distinct([...(target.allow ?? []).filter((entry) => !isSpent(entry)), ...allowed]);
  const objects = [base, head].flatMap((one) => [...(one?.desired.values() ?? [])]).map(({ manifest }) => manifest);
  const reconciler = reconcilerOf(target.sources);
  const [before, afterwards] = renderedInBoth(base, head);
  const compared = await compareCommits(before, afterwards, {
    reconciled: reconciler && {
      reconciler,
      applications: byKey(head.applications),
      deployBranch: target.deployBranch,
      commit: tree.commit,
    },
    target: { name, namespace, owner: ownerId({ name, namespace }) },
    catalog: new Catalog(assumedDiscovery(objects), objects),
    ...(await rulesFor(config?.contents, objects.some(isCustom))),
    redact: workspace.redactor.text,
    annotate: target.annotate,
    ignore,
    allow,
  });
  // A source that is new is simply absent there. Any other fault may be the very thing that this commit fixes.
  for (const { message, origin } of base?.errors.filter(({ code }) => code !== 'source-missing') ?? []) {
    const where = origin ? `${origin.file}: ` : '';
    compared.findings.push({
      severity: 'warning',
      code: 'base-unreadable',
      message: `The base commit has a fault, so some objects may wrongly show as new. ${where}${message}`,
    });
  }
  if (reconciler) compared.findings.push(...[...head.warnings, ...head.notes].map(findingOf));
  const sources = target.sources as Json[];
  const body = {
    name,
    namespace,
    sources,
    reconciler,
    pins: pinsOf(head.pins),
    after,
    clusters: {},
    basis: 'commit' as const,
    version: PLAN_VERSION,
    baseCommit: baseTree.commit,
    digest: '',
    allow,
    ...compared,
  };
  const known = { ...assumeApplied(before), desired: afterwards, unselected: new Map() };
  const shown = withStandIns(await withLiveSecretsMasked(known, body), standInsOf(known, body));
  return { ...shown, digest: digestOf(shown) };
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
  for (const { ref, origin, isUnrendered } of head.applications) {
    const message =
      'The application cannot be rendered at the base commit, so what it makes is left out of the comparison.';
    if (!isUnrendered && unrendered.has(keyOf(ref)))
      head.warnings.push({ code: 'unrendered', message, object: ref, origin });
  }
  return [new Map([...(base?.desired ?? [])].filter(isKnown)), new Map([...head.desired].filter(isKnown))];
}

async function resolveAt(
  workspace: Workspace,
  tree: SourceTree,
  { name, namespace = 'default', sources, annotate, deployBranch }: Target,
): Promise<AtCommit> {
  const pins = new Map<string, string>();
  const renderContext = async (): Promise<RenderContext> => ({ namespace, apiVersions: [] });
  const {
    manifests,
    errors,
    warnings,
    applications = [],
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
  return { ...resolved, applications, warnings, pins, errors: [...errors, ...resolved.errors] };
}
