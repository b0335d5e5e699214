import { distinct } from '../base/grouping.js';
import { GateplanError } from '../base/problem.js';
import type { Json } from '../kube/json.js';
import { isCustom } from '../kube/kinds.js';
import { ownerId } from '../kube/marks.js';
import { digestOf } from '../plan/digest.js';
import { PLAN_VERSION, type TargetPlan } from '../plan/model.js';
import { assumedDiscovery, compareCommits } from '../planner/compare-commits.js';
import { unmatchedEntries } from '../planner/desired/annotate.js';
import { Catalog } from '../planner/desired/catalog.js';
import { type Resolved, resolveManifests } from '../planner/desired/desired.js';
import type { Target } from '../source/config.generated.js';
import { readConfig } from '../source/config.js';
import { pinsOf } from '../source/downloads.js';
import type { RenderContext } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import { rulesFor } from './gather-facts.js';
import type { TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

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
  const allow = distinct([...(target.allow ?? []), ...allowed]);
  const objects = [base, head].flatMap((one) => [...(one?.desired.values() ?? [])]).map(({ manifest }) => manifest);
  const compared = await compareCommits(base?.desired ?? new Map(), head.desired, {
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
  const sources = target.sources as Json[];
  const body = {
    name,
    namespace,
    sources,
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
  return { ...body, digest: digestOf(body) };
}

export async function targetAt(tree: SourceTree, path: string, name: string): Promise<Target | undefined> {
  return (await tree.find(path))
    ? (await readConfig(tree, path)).targets.find((target) => target.name === name)
    : undefined;
}

async function resolveAt(
  workspace: Workspace,
  tree: SourceTree,
  { name, namespace = 'default', sources, annotate }: Target,
): Promise<Resolved & { pins: Map<string, string> }> {
  const pins = new Map<string, string>();
  const renderContext = async (): Promise<RenderContext> => ({ namespace, apiVersions: [] });
  const { manifests, errors } = await workspace.read(tree, sources, { renderContext, pins, mayLackKeys: true });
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
  return { ...resolved, pins, errors: [...errors, ...resolved.errors] };
}
