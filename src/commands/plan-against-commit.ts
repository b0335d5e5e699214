import type { Json } from '../kube/json.js';
import { ownerId } from '../kube/marks.js';
import { GateplanError } from '../kube/problem.js';
import { digestOf } from '../plan/digest.js';
import type { TargetPlan } from '../plan/model.js';
import { Catalog } from '../planner/catalog.js';
import { assumedDiscovery, compareCommits } from '../planner/compare-commits.js';
import { type Resolved, resolveManifests } from '../planner/desired.js';
import { readConfig, type Target } from '../source/config.js';
import type { Surroundings } from '../source/reading.js';
import type { SourceTree } from '../source/tree.js';
import type { Session } from './session.js';
import type { Selection } from './targets.js';

/** Compares a target with its earlier self, and reaches no cluster. */
export async function planAgainstCommit(
  session: Session,
  { tree, config }: Selection,
  target: Target,
  ref: string,
): Promise<TargetPlan> {
  const baseTree = await session.openTree({ ref });
  const earlier = config ? await targetAt(baseTree, config.path, target.name) : target;
  const [head, base] = await Promise.all([
    resolveAt(session, tree, target),
    earlier && resolveAt(session, baseTree, earlier),
  ]);
  if (head.errors.length > 0) throw new GateplanError(head.errors);

  const compared = compareCommits(base?.desired ?? new Map(), head.desired);
  // A source that is new is simply absent there. Any other fault may be the very thing that this commit fixes.
  for (const { message, origin } of base?.errors.filter(({ code }) => code !== 'source-missing') ?? []) {
    const where = origin ? `${origin.file}: ` : '';
    compared.findings.push({
      severity: 'warning',
      code: 'base-unreadable',
      message: `The base commit has a fault, so some objects may wrongly show as new. ${where}${message}`,
    });
  }
  const { name, namespace = 'default', after = [], allow = [] } = target;
  const sources = target.sources as Json[];
  const body = {
    name,
    namespace,
    sources,
    after,
    clusters: {},
    basis: 'commit' as const,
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
  session: Session,
  tree: SourceTree,
  { name, namespace = 'default', sources }: Target,
): Promise<Resolved> {
  const surroundings = async (): Promise<Surroundings> => ({ namespace, apiVersions: [] });
  const { manifests, errors } = await session.read(tree, sources, { surroundings, mayLackKeys: true });
  const objects = manifests.map(({ object }) => object);
  const resolved = resolveManifests(manifests, new Catalog(assumedDiscovery(objects), objects), {
    namespace,
    owner: ownerId({ name, namespace }),
  });
  return { ...resolved, errors: [...errors, ...resolved.errors] };
}
