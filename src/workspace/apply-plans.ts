// Checks plans against their clusters, takes each target's lock, and hands it to the executor.

import { hostname, userInfo } from 'node:os';
import { ExitCode, GateplanError } from '../base/problem.js';
import { hasStatus } from '../cluster/api-error.js';
import { onlyIfAbsent } from '../cluster/create-only.js';
import { getIfAllowed } from '../cluster/identity.js';
import { type ExecutionSettings, execute, passGates } from '../executor/execute.js';
import { Kinds } from '../kube/kinds.js';
import { keyOf } from '../kube/object.js';
import { sealed } from '../plan/digest.js';
import type { TargetResult } from '../plan/events.js';
import { MAIN_CLUSTER, type Plan, type TargetPlan } from '../plan/model.js';
import type { ApplyResult } from '../plan/results.js';
import { acquireLease } from '../state/lease.js';
import { openStore, readState } from '../state/store.js';
import { refuseWithoutAccess } from './access.js';
import { preparePush } from './deploy-branch.js';
import {
  answeredLookups,
  type CheckedCluster,
  checkStaleness,
  type OpenedPlan,
  obstaclesTo,
  openTarget,
  refuseUnsound,
} from './open-plan.js';
import type { ApplyOptions } from './options.js';
import { obstaclesToPromotion } from './promotion.js';
import { refuseUndeletable } from './refused-deletes.js';
import type { Workspace } from './workspace.js';

const EXIT_CODES: Record<TargetResult['outcome'], ExitCode> = {
  succeeded: ExitCode.ok,
  failed: ExitCode.failed,
  interrupted: ExitCode.failed,
  declined: ExitCode.error,
  stale: ExitCode.stale,
  'lock-lost': ExitCode.locked,
  'not-started': ExitCode.failed,
};

export async function applyAll(workspace: Workspace, plans: Plan[], options: ApplyOptions): Promise<ApplyResult> {
  for (const plan of plans) refuseUnsound(plan);
  const obstacles = plans.flatMap(({ targets }) => targets.flatMap(obstaclesTo));
  if (obstacles.length > 0) throw new GateplanError(obstacles, ExitCode.blocked);

  const work = [];
  for (const plan of plans)
    for (const target of plan.targets) work.push({ plan, opened: await openTarget(workspace, plan, target) });
  for (const [index, { opened }] of work.entries()) {
    await refuseWithoutAccess(opened, options.wait ?? true);
    const answered = await answeredLookups(workspace, opened);
    if (answered.length > 0) throw new GateplanError(answered, ExitCode.stale);
    // The first is checked under its lock. The others must not turn out stale only after it has been written.
    if (index > 0)
      refuseStale(
        await checkStaleness(workspace, opened, await readState(opened.clusters(MAIN_CLUSTER), opened.target)),
      );
  }

  const results: TargetResult[] = [];
  for (const { plan, opened } of work) {
    const { target } = opened;
    const isHeldUp =
      options.signal?.aborted ||
      results.some(
        (earlier) =>
          earlier.outcome !== 'succeeded' && (target.after.includes(earlier.target) || earlier.outcome === 'declined'),
      );
    const result = isHeldUp
      ? unstarted(target, 'not-started')
      : await applyOne(workspace, plan, opened, options).catch((error) => {
          if (options.signal?.aborted && error === options.signal.reason) return unstarted(target, 'interrupted');
          // Once another target has been written, its result must still be reported.
          if (results.length === 0 || !(error instanceof GateplanError)) throw error;
          const outcome =
            error.exitCode === ExitCode.stale ? 'stale' : error.exitCode === ExitCode.locked ? 'lock-lost' : 'failed';
          return { ...unstarted(target, outcome), problems: error.problems };
        });
    results.push(workspace.withoutHashes(result));
    options.host?.tell?.({ type: 'target-finished', target: target.name, result: workspace.withoutHashes(result) });
  }
  return { exitCode: results.map(({ outcome }) => EXIT_CODES[outcome]).find(Boolean) ?? ExitCode.ok, targets: results };
}

async function applyOne(
  workspace: Workspace,
  plan: Plan,
  opened: OpenedPlan,
  options: ApplyOptions,
): Promise<TargetResult> {
  const { target, clusters, objects } = opened;
  const { host, signal, env = process.env } = options;
  const cluster = clusters(MAIN_CLUSTER);
  const settings: ExecutionSettings = {
    clusters,
    commit: plan.source.commit,
    push: await preparePush(workspace, plan, opened, options),
    signal,
    redactor: workspace.redactor,
    wait: options.wait ?? true,
    timeoutSeconds: options.timeoutSeconds ?? 600,
    concurrency: options.concurrency ?? 16,
    tell: (event) => host?.tell?.(workspace.withoutHashes(event)),
    confirmStage: host?.confirmStage?.bind(host),
  };

  const obstacles = await obstaclesToPromotion(workspace, plan, target);
  if (obstacles.length > 0) throw new GateplanError(obstacles, ExitCode.blocked);
  await ensureHome(workspace, opened);
  const by = whoAmI(env);
  const lease = await acquireLease(cluster, target, {
    holder: by,
    signal,
    timeoutSeconds: options.lockTimeoutSeconds,
    durationSeconds: Math.min(30, Math.round(Number(env.GATEPLAN_LEASE_SECONDS))) || undefined,
    onWaiting: (holder) => settings.tell({ type: 'lock-waiting', target: target.name, holder }),
  });
  try {
    const store = await openStore(cluster, target, lease);
    const checked = refuseStale(await checkStaleness(workspace, opened, store.state));
    if (checked.staleness.mode === 'finished') return await passGates(target, settings);
    // What is down already is better finished as far as it can be.
    if (checked.staleness.mode === 'fresh' && store.state.holds.size === 0) await refuseUndeletable(opened);
    const asPlanned = plan.targets.filter(({ digest }) => digest === target.digest);
    const own = plan.targets.length === 1 ? plan : sealed(plan.source, asPlanned, plan.createdAt);
    const result = await execute(
      { plan: own, target, objects, secrets: opened.secrets, ...checked, lease, store, by },
      settings,
    );
    const isRemoval = target.sources.length === 0 && !target.command;
    if (result.outcome !== 'succeeded' || !isRemoval || store.state.inventory.size > 0) return result;
    await store.remove();
    return { ...result, removed: true };
  } finally {
    await lease.release();
  }
}

function refuseStale(checked: CheckedCluster): CheckedCluster {
  const { problems } = checked.staleness;
  if (problems.length > 0) throw new GateplanError(problems, ExitCode.stale);
  return checked;
}

/** The lock lives in the target's namespace, so that comes first: as git describes it, if git does. */
async function ensureHome(workspace: Workspace, opened: OpenedPlan): Promise<void> {
  const { target, clusters, objects } = opened;
  const cluster = clusters(MAIN_CLUSTER);
  const ref = { ...Kinds.Namespace, name: target.namespace };
  if (await getIfAllowed(cluster, ref)) return;
  refuseStale(await checkStaleness(workspace, opened, await readState(cluster, target)));
  const inGit = objects.get(keyOf(ref));
  const manifest = inGit?.revealed?.manifest ?? inGit?.manifest ?? { ...Kinds.Namespace, metadata: { name: ref.name } };
  for (let tries = 1; !(await cluster.get(ref)); tries++) {
    await cluster
      .apply(onlyIfAbsent(manifest))
      .catch((error) => (hasStatus(error, 409) && tries < 20 ? undefined : Promise.reject(error)));
  }
}

function unstarted({ name, digest, steps }: TargetPlan, outcome: TargetResult['outcome']): TargetResult {
  const results = steps.map(({ id, title }, index) => ({
    id,
    title,
    number: index + 1,
    outcome: 'not-started' as const,
  }));
  return { target: name, digest, outcome, elapsedMs: 0, steps: results, held: [], problems: [] };
}

function whoAmI(env: NodeJS.ProcessEnv): string {
  if (env.GITHUB_RUN_ID) return `${env.GITHUB_ACTOR} in ${env.GITHUB_REPOSITORY} run ${env.GITHUB_RUN_ID}`;
  try {
    return `${env.USER ?? userInfo().username}@${hostname()}`;
  } catch {
    // A container's user may have no name.
    return hostname();
  }
}
