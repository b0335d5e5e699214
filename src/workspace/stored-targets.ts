// Targets as the cluster remembers them, for the commands that read with no checkout.

import { GateplanError } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { viewOf } from '../kube/object-view.js';
import { resolveManifests } from '../planner/desired/desired.js';
import type { PlannerInput } from '../planner/plan-target.js';
import type { Target } from '../source/config.js';
import { readHead } from '../state/head.js';
import { namespacesWithState } from './former-home.js';
import type { SourceOptions } from './options.js';
import { reachState, selectStored, type TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

const NO_CHECKOUT = ['not-a-repository', 'no-commits', 'config-missing'];

/** With no checkout, `--target` names a target as `--name` does, and its state shows its namespace. */
export async function selectForReading(workspace: Workspace, options: SourceOptions): Promise<TargetSelection> {
  const selection = await selectStored(workspace, options).catch((error) => {
    const [name, other] = options.targets ?? [];
    const isAlone = error instanceof GateplanError && NO_CHECKOUT.includes(error.problems[0]?.code ?? '');
    if (!isAlone || options.config || !name || other) throw error;
    return selectStored(workspace, { ...options, name });
  });
  const located = selection.targets.map((target) =>
    target.sources.length > 0 || target.namespace ? target : locate(workspace, target),
  );
  return { ...selection, targets: await Promise.all(located) };
}

async function locate(workspace: Workspace, target: Target): Promise<Target> {
  const { cluster, ref } = await reachState(workspace, target);
  if (await readHead(cluster, ref)) return target;
  const namespaces = await namespacesWithState(cluster, ref);
  if (namespaces.length <= 1) return { ...target, namespace: namespaces[0] };
  const message = `There is a target named ${ref.name} in each of the namespaces ${listOf(namespaces, 20)}.`;
  throw new GateplanError({ code: 'usage', message, next: 'Choose one with -n.' });
}

/** What the inventory lists stands in for git, each object as the cluster has it. Nothing is dry-run, since nothing can differ. */
export function asDeployed(input: PlannerInput): PlannerInput {
  const { state, reader, catalog, target } = input;
  if (state.history.length === 0) {
    const message = `Namespace ${target.namespace} has no state of a target named ${target.name}.`;
    throw new GateplanError({ code: 'unknown-target', message, next: 'Check its name, namespace and context.' });
  }
  const manifests = [...state.inventory].flatMap(([key, { object: ref }]) => {
    const object = state.holds.get(key)?.original ?? reader.live(ref);
    // Whether a Job is still due is for git to say.
    return object && !isKind(ref, Kinds.Job) ? { object: viewOf(object), origin: { file: '' } } : [];
  });
  const { desired } = resolveManifests(manifests, catalog, target);
  return { ...input, desired, scope: 'part', reader: { ...reader, dryRun: async () => undefined } };
}
