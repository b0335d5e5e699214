// Plans the selected targets, and seals the result.

import { reconcilerOf } from '../base/application.js';
import { distinct } from '../base/grouping.js';
import { releaseKeyOf } from '../base/manifest.js';
import { GateplanError } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { identify } from '../cluster/identity.js';
import type { Json } from '../kube/json.js';
import { describeRef, keyOf } from '../kube/object.js';
import { sealed } from '../plan/digest.js';
import { brokenInvariants } from '../plan/invariants.js';
import {
  type ClusterIdentity,
  type Finding,
  isBlocked,
  MAIN_CLUSTER,
  PLAN_VERSION,
  type Plan,
  type TargetPlan,
} from '../plan/model.js';
import { isGateplansJob } from '../planner/desired/beside-reconciler.js';
import type { Planned } from '../planner/finish-plan.js';
import { lastApplyOf } from '../planner/last-apply.js';
import { factsOf, type PlannerInput, planTarget } from '../planner/plan-target.js';
import { faultsInAllowances } from '../planner/policies/allow.js';
import { type PlannedTarget, withSharedObjectsBlocked } from '../planner/policies/shared-objects.js';
import { hooksBeforeDelete } from '../planner/pruning/delete-hooks.js';
import { withQuietFindings } from '../planner/quiet-findings.js';
import { releasesOnOldData } from '../planner/record/inherited-data.js';
import { faultsInImageRules } from '../planner/versions/image-rules.js';
import { pinsOf } from '../source/downloads.js';
import { findingOf, type GatheredFacts, gatherFacts } from './gather-facts.js';
import type { PlanOptions } from './options.js';
import { sealSecrets } from './secret-values.js';
import type { SelectedTarget, TargetSelection } from './targets.js';
import type { Workspace } from './workspace.js';

export async function planSelection(
  workspace: Workspace,
  selection: TargetSelection,
  options: PlanOptions,
): Promise<Plan> {
  const { contents, path = '' } = selection.config ?? {};
  const faults = [...faultsInAllowances(options.allow ?? []), ...faultsInImageRules(contents?.imageRules ?? [], path)];
  if (options.only?.length && (options.base !== undefined || selection.targets.length > 1)) {
    const message = '--only is for one target, in a plan against its cluster.';
    faults.push({ code: 'invalid-only', message, next: 'Leave out --base, and choose the target with --target NAME.' });
  }
  if (options.only?.length && selection.targets.some(({ sources }) => reconcilerOf(sources))) {
    const message = 'Flux and Argo CD apply a whole commit, so --only is not for their targets.';
    faults.push({ code: 'invalid-only', message, next: 'Leave it out.' });
  }
  if (faults.length > 0) throw new GateplanError(faults);

  const { base } = options;
  const offline = base === undefined ? undefined : await import('../workspace/plan-against-commit.js');
  const results = await Promise.allSettled(
    selection.targets.map((target) =>
      base && offline
        ? offline.planAgainstCommit(workspace, selection, target, base, options.allow).then((plan) => ({ plan }))
        : planOne(workspace, selection, target, options),
    ),
  );
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length > 0) throw combined(errors);
  const targets = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  return sealed(
    { commit: selection.tree.commit, config: selection.config?.path },
    workspace.withoutHashes(withSharedObjectsBlocked(targets)),
  );
}

async function planOne(
  workspace: Workspace,
  selection: TargetSelection,
  target: SelectedTarget,
  options: Pick<PlanOptions, 'allow' | 'refresh' | 'only'>,
  distrusted: string[] = [],
): Promise<PlannedTarget> {
  const hasCharts = target.sources.some(({ helm }) => helm);
  const recalls = hasCharts ? (release: string) => !options.refresh && !distrusted.includes(release) : undefined;
  const gathered = await gatherAsUpgrades((pinned) =>
    gatherFacts(workspace, selection, target, { ...options, recalls, pinned }),
  );
  const { cluster, warnings, pins, member, rendersToKeep } = gathered;
  const { input, only, plan } = await partOf(gathered.input, target, options);
  const {
    desired,
    allow,
    target: { name, namespace },
  } = input;
  const [planned, main, renders] = await Promise.all([
    plan(),
    identityOf(cluster, namespace, target.context),
    hasCharts ? rendersToKeep() : undefined,
  ]);
  const touched = recalledAndTouched(input, planned);
  if (touched.length > 0) return planOne(workspace, selection, target, options, [...distrusted, ...touched]);

  const clusters: TargetPlan['clusters'] = { [MAIN_CLUSTER]: main };
  const aliases = planned.steps.flatMap((step) => [
    step.cluster,
    ...Object.values(step.gate?.queries ?? {}).map((query) => query.cluster),
  ]);
  for (const alias of new Set(aliases)) {
    if (!alias || alias === MAIN_CLUSTER) continue;
    try {
      clusters[alias] = await identityOf(await member(alias), namespace, alias);
    } catch (error) {
      // A member that is out of reach has blocked the plan, which is still shown whole.
      if (!(error instanceof GateplanError) || !planned.findings.some(({ code }) => code === 'unreadable')) throw error;
    }
  }
  // A kept render has no generated value, so it would hide an edit of one that a failed apply has not written.
  const edited = [...input.desired.values(), ...input.unselected.values()].flatMap(({ release, replacedValues }) =>
    release && replacedValues ? releaseKeyOf(release) : [],
  );
  const fromSources = warnings.map(findingOf);
  const body = {
    name,
    namespace,
    sources: target.sources as Json[],
    annotate: target.annotate?.map(({ object, annotations }) => ({ object, annotations })),
    ...(hooksBeforeDelete(factsOf(input)).size > 0 && gathered.formerSources),
    reconciler: target.command ? undefined : input.reconciled?.reconciler,
    deployBranch: target.deployBranch,
    pins: pinsOf(pins),
    after: target.after ?? [],
    clusters,
    basis: 'cluster' as const,
    version: PLAN_VERSION,
    digest: '',
    allow,
    only,
    command: input.command,
    lastApply: planned.changes.length + planned.steps.length > 0 ? lastApplyOf(input) : undefined,
    ...planned,
    bookkeeping: { ...planned.bookkeeping, renders: renders?.filter(({ release }) => !edited.includes(release)) },
  };
  const whole = withQuietFindings(input, { ...body, findings: [...planned.findings, ...fromSources] });
  return { plan: checked(await sealSecrets(workspace, whole, input)), desired };
}

/** A release that inherits data is an upgrade. Many a chart refuses that without its old Secret, and then stays an install. */
async function gatherAsUpgrades(
  gather: (pinned?: Record<string, string>) => Promise<GatheredFacts>,
): Promise<GatheredFacts> {
  const gathered = await gather();
  const releases = await releasesOnOldData(factsOf(gathered.input));
  if (releases.length === 0) return gathered;
  return gather(Object.fromEntries(releases.map((release) => [releaseKeyOf(release), '2']))).catch((error) =>
    error instanceof GateplanError ? gathered : Promise.reject(error),
  );
}

/** What is planned, and by which planner. `only`: the objects of a plan that is for a part. */
async function partOf(
  whole: PlannerInput,
  { command }: SelectedTarget,
  options: Pick<PlanOptions, 'only'>,
): Promise<{ input: PlannerInput; only?: string[]; plan(): Promise<Planned> }> {
  if (!command)
    return { input: whole, only: whole.scope === 'part' ? options.only : undefined, plan: () => planTarget(whole) };
  const { only, ...request } = command;
  if (request.verb === 'restore') {
    const { selectRestore } = await import('../planner/restore-points/select-restore.js');
    const input = { ...whole, ...(await selectRestore(factsOf(whole), request.name, only)), scope: 'part' as const };
    const restored = input.command.restored?.map(({ workload }) => describeRef(workload));
    return { input, only: restored, plan: () => planTarget(input) };
  }
  const { planUpkeep } = await import('../planner/plan-upkeep.js');
  const input = { ...whole, desired: new Map(), unselected: whole.desired, scope: 'part' as const, command: request };
  return { input, only, plan: () => planUpkeep(input, request, only) };
}

/** A kept render only ever shows that nothing changes. What is written always comes from Helm, and so from git. */
function recalledAndTouched({ desired }: PlannerInput, { changes, steps }: Planned): string[] {
  const objects = [...changes, ...steps.filter(({ action }) => action)].flatMap(({ object }) => object ?? []);
  // These Jobs run under other names than git's.
  const jobs = objects.length > 0 ? [...desired.values()].filter(({ annotations }) => isGateplansJob(annotations)) : [];
  const releases = [...objects.map((object) => desired.get(keyOf(object))), ...jobs].flatMap(
    (one) => one?.release ?? [],
  );
  return distinct(releases.filter(({ recalled }) => recalled).map(releaseKeyOf));
}

async function identityOf(cluster: Cluster, namespace: string, named: string | undefined): Promise<ClusterIdentity> {
  return {
    context: cluster.context,
    pinned: named !== undefined || undefined,
    server: cluster.server,
    id: await identify(cluster, namespace),
  };
}

/** A plan that breaks an invariant is our own fault, and is blocked like any other that cannot work. */
function checked(target: TargetPlan): TargetPlan {
  const breaches = isBlocked(target) ? [] : brokenInvariants(target);
  return {
    ...target,
    findings: [...breaches.map((breach): Finding => ({ ...breach, severity: 'blocker' })), ...target.findings],
  };
}

/** Targets often share sources, and so their faults. */
function combined(errors: unknown[]): unknown {
  const unexpected = errors.find((error) => !(error instanceof GateplanError));
  if (unexpected) return unexpected;
  const problems = (errors as GateplanError[]).flatMap((error) => error.problems);
  return new GateplanError([...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()]);
}
