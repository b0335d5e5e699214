// The commits that a reconciler has applied. They are opened only for what gateplan could not render or decrypt.

import { type Application, ancestorsOf } from '../base/application.js';
import { GateplanError } from '../base/problem.js';
import { stringifyJson } from '../kube/json.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { valueAt } from '../kube/path.js';
import { type ClusterReader, Unreadable } from '../planner/facts/cluster-reader.js';
import type { Base } from '../planner/facts/reconciled.js';
import { differIn } from '../source/changed-files.js';
import type { Target } from '../source/config.js';
import type { SourceTree } from '../source/tree.js';
import { loadTarget } from './load-target.js';
import type { Workspace } from './workspace.js';

export function appliedCommitsOf(workspace: Workspace, tree: SourceTree, target: Target, reader: ClusterReader): Base {
  const open = once((ref: string) => workspace.openTree({ ref }).catch(ifUnexpected));
  const load = once((earlier: SourceTree) => loadTarget(workspace, earlier, target).catch(ifUnexpected));
  const treeOf = async (
    application: Pick<Application, 'ref' | 'parent'> | undefined,
  ): Promise<SourceTree | undefined> => {
    const chain = application ? [application, ...ancestorsOf(application)] : [];
    const lives = await Promise.all(chain.map(({ ref }) => reader.get(ref)));
    const applied = lives.flatMap((live) => (live instanceof Unreadable ? [] : appliedCommitsIn(live)));
    // Where none is known, or the clone lacks it, the commit's parent is the best guess.
    for (const ref of [...applied, tree.commit ? `${tree.commit}~1` : 'HEAD']) if (await open(ref)) return open(ref);
    return undefined;
  };
  return {
    unrendered: [],
    async differsIn(application, paths) {
      const earlier = paths.length > 0 ? await treeOf(application) : tree;
      return !earlier || differIn([earlier, tree], paths);
    },
    async renders(application) {
      const earlier = await treeOf(application);
      const { applications = [] } = (earlier && (await load(earlier))) ?? {};
      return applications.some(({ ref, isUnrendered }) => keyOf(ref) === keyOf(application.ref) && !isUnrendered);
    },
  };
}

/** Argo CD's `sync` is what it has compared with, which it has applied only if it found no difference. */
function appliedCommitsIn(live: KubeObject | undefined): string[] {
  const ofArgoCd =
    valueAt(live, ['status', 'sync', 'status']) === 'Synced' ? ['sync'] : ['operationState', 'syncResult'];
  const fields = [['lastAppliedRevision'], [...ofArgoCd, 'revision'], [...ofArgoCd, 'revisions']];
  return (
    stringifyJson(fields.map((path) => valueAt(live, ['status', ...path]) ?? null)).match(/\b[\da-f]{40}\b/g) ?? []
  );
}

function once<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key) as Value;
}

function ifUnexpected(error: unknown): undefined {
  if (error instanceof GateplanError) return undefined;
  throw error;
}
