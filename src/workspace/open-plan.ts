// What apply and verify check before anything is written.

import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import { hasStatus } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { kubeconfigContexts } from '../cluster/connect.js';
import { hasIdentity } from '../cluster/identity.js';
import { readObjects } from '../cluster/read-objects.js';
import type { Clusters } from '../executor/observer.js';
import { type PlannedObject, plannedObjectsOf, type Revealed } from '../executor/planned-objects.js';
import { type Staleness, stalenessOf } from '../executor/staleness/check.js';
import { unshownDependents } from '../executor/staleness/dependents.js';
import { failedPreconditions } from '../executor/staleness/preconditions.js';
import { jsonEqual } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { OWNER_LABEL, ownerId } from '../kube/marks.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { valueAt } from '../kube/path.js';
import { brokenInvariants, unallowedRisks } from '../plan/invariants.js';
import { livePasswordsOf } from '../plan/live-secrets.js';
import { ABSENT, blocks, isBlocked, MAIN_CLUSTER, type Plan, savesSettings, type TargetPlan } from '../plan/model.js';
import { checkIntegrity } from '../plan/plan-file.js';
import { secretValuesOf } from '../plan/secrets.js';
import type { TargetState } from '../plan/target-state.js';
import { readState } from '../state/read.js';
import type { Loaded } from './load-target.js';
import { reloadTarget, revealNames, revealSecrets } from './secret-values.js';
import type { Workspace } from './workspace.js';

/** A target's plan, with its clusters reached and recognised, and its secrets at hand. */
export interface OpenedPlan {
  target: TargetPlan;
  clusters: Clusters;
  objects: Map<string, PlannedObject>;
  secrets: Map<string, Revealed>;
  load(): Promise<Loaded>;
}

export interface CheckedCluster {
  live: Map<string, KubeObject | undefined>;
  staleness: Staleness;
}

/** Whether the plan is whole and sound in itself. It needs no cluster. */
export function refuseUnsound(plan: Plan): void {
  const faults = [
    ...checkIntegrity(plan),
    ...plan.targets.filter((target) => !isBlocked(target)).flatMap(brokenInvariants),
  ];
  if (faults.length > 0) throw new GateplanError(faults, ExitCode.stale);
}

export function obstaclesTo(target: TargetPlan): Problem[] {
  const blockers = target.findings
    .filter(blocks)
    .map(({ code, message, next, object, origin }) => ({ code, message, next, object, origin }));
  if (target.basis === 'commit') {
    blockers.push({
      code: 'not-applicable',
      message: 'This plan compares two commits, and has not seen a cluster.',
      next: 'Plan again, against the cluster.',
      object: undefined,
      origin: undefined,
    });
  }
  return blockers.length > 0 ? blockers : unallowedRisks(target);
}

export async function openTarget(workspace: Workspace, plan: Plan, target: TargetPlan): Promise<OpenedPlan> {
  const reached = new Map<string, Cluster>();
  const contexts = new Map<string, string | undefined>();
  for (const [alias, identity] of Object.entries(target.clusters)) {
    const context = await contextFor(workspace, alias, identity);
    const cluster = await workspace.connect(context);
    if (!(await hasIdentity(cluster, target.namespace, identity))) {
      const message = `The plan for ${target.name} is for another cluster: it was made for context ${identity.context} (${identity.server}), and this is context ${cluster.context} (${cluster.server}).`;
      throw new GateplanError(
        {
          code: 'wrong-cluster',
          message,
          next: 'Choose that cluster with --context or --kubeconfig, or plan again for this one.',
        },
        ExitCode.stale,
      );
    }
    reached.set(alias, cluster);
    contexts.set(alias, context);
  }
  let loading: Promise<Loaded> | undefined;
  const load = (): Promise<Loaded> => {
    loading ??= reloadTarget(workspace, plan, target, contexts.get(MAIN_CLUSTER));
    return loading;
  };
  const named = await revealNames(workspace, target, reached.get(MAIN_CLUSTER) as Cluster, load);
  const secrets = await revealSecrets(workspace, named, load);
  return {
    target: named,
    objects: plannedObjectsOf(named, secrets),
    secrets,
    load,
    clusters: (alias) => reached.get(alias) as Cluster,
  };
}

/** Another machine may know the same cluster by another name, so a name that it lacks falls back to its current context. */
async function contextFor(
  { options }: Workspace,
  alias: string,
  { context, pinned }: TargetPlan['clusters'][string],
): Promise<string | undefined> {
  if (alias !== MAIN_CLUSTER) return context;
  if (options.context || !pinned) return options.context;
  return (await kubeconfigContexts(options)).includes(context) ? context : undefined;
}

/** Reads every object that the plan writes, and judges each step against it. */
export async function checkStaleness(
  workspace: Workspace,
  { target, clusters, objects }: OpenedPlan,
  state: TargetState,
): Promise<CheckedCluster> {
  const live = new Map<string, KubeObject | undefined>();
  for (const alias of Object.keys(target.clusters)) {
    const here = [...objects.values()].filter(
      ({ cluster, writes }) => cluster === alias && !savesSettings(writes[0]?.action),
    );
    const found = await readObjects(
      clusters(alias),
      here.map(({ ref }) => ref),
      { labelSelector: `${OWNER_LABEL}=${ownerId(target)}` },
    );
    for (const { id, ref } of here) live.set(id, found.get(keyOf(ref)));
    workspace.redactor.learn(() => [...found.values()].flatMap((object) => secretValuesOf(object)));
    workspace.redactor.learn(() =>
      here.flatMap(({ ref, manifest }) => livePasswordsOf(found.get(keyOf(ref)), manifest)),
    );
  }
  await learnUnchangedSecrets(workspace, target, clusters(MAIN_CLUSTER), state);
  const staleness = stalenessOf(target, objects, live, state);
  const toCome = target.steps.filter(({ id }) => !staleness.superseded.has(id));
  const failed = await failedPreconditions(toCome, clusters);
  const more = failed.length > 0 ? failed : await unshownDependents(target, toCome, clusters(MAIN_CLUSTER));
  return {
    live,
    staleness: {
      ...staleness,
      problems: [...staleness.problems, ...more.map((problem) => workspace.redactor.problem(problem))],
    },
  };
}

/** A chart may render otherwise once its `lookup` finds something. After a plan's first write, that may be its own doing. */
export async function answeredLookups(workspace: Workspace, opened: OpenedPlan): Promise<Problem[]> {
  const [{ target }, cluster] = [opened, opened.clusters(MAIN_CLUSTER)];
  const asked = Object.entries(target.pins ?? {}).map(async ([path, pinned]) => {
    if (pinned !== ABSENT) return [];
    const answer = await cluster
      .read(path)
      .catch((error) => (hasStatus(error, 403, 404) ? null : Promise.reject(error)));
    return answer && !jsonEqual(valueAt(answer, ['items']), []) ? path : [];
  });
  const paths = (await Promise.all(asked)).flat();
  if (paths.length === 0) return [];
  const { staleness } = await checkStaleness(workspace, opened, await readState(cluster, target));
  if (staleness.mode !== 'fresh') return [];
  return paths.map((path) => ({
    code: 'stale',
    message: `A chart looks up ${path}, which had nothing when the plan was made, and now has.`,
    next: 'Plan again, and review the new plan.',
  }));
}

/** A status or a log may quote a Secret that the plan does not write. A plan made in this process has met them all. */
async function learnUnchangedSecrets(
  { secrets, redactor }: Workspace,
  target: TargetPlan,
  cluster: Cluster,
  { inventory }: TargetState,
): Promise<void> {
  if (secrets.planned.has(target.digest)) return;
  const refs = [...inventory.values()].map(({ object }) => object).filter((ref) => isKind(ref, Kinds.Secret));
  const found = await readObjects(cluster, refs, { labelSelector: `${OWNER_LABEL}=${ownerId(target)}` }).catch(
    (error) => (hasStatus(error, 403) ? new Map<string, KubeObject>() : Promise.reject(error)),
  );
  redactor.learn(() => [...found.values()].flatMap((secret) => secretValuesOf(secret)));
}
