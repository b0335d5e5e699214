import type { Cluster } from '../cluster/cluster.js';
import { identify } from '../cluster/identity.js';
import type { Json } from '../kube/json.js';
import { GateplanError } from '../kube/problem.js';
import { count, listOf } from '../kube/wording.js';
import { checksumOf, digestOf } from '../plan/digest.js';
import { brokenInvariants } from '../plan/invariants.js';
import {
  type ClusterIdentity,
  type Finding,
  isBlocked,
  MAIN_CLUSTER,
  PLAN_FORMAT,
  PLAN_VERSION,
  type Plan,
  type TargetPlan,
} from '../plan/model.js';
import { faultsInAllowances } from '../planner/guards/allow.js';
import { faultsInImageRules } from '../planner/guards/image-rules.js';
import { planTarget } from '../planner/plan-target.js';
import type { Target } from '../source/config.js';
import { uncommittedChanges } from '../source/open.js';
import { gather } from './gather.js';
import type { PlanOptions } from './options.js';
import { sealSecrets } from './secret-values.js';
import { inSession, type Session } from './session.js';
import { type Selection, selectTargets } from './targets.js';

const NOTES = ['not-a-manifest', 'hook-not-applied'];

/** Compares git with the clusters. It writes nothing, and returns a blocked plan like any other. */
export function plan(options: PlanOptions): Promise<Plan> {
  return inSession(options, async (session) => {
    const selection = await selectTargets(session, options);
    try {
      return await planSelection(session, selection, options);
    } finally {
      if (!options.worktree && (options.ref ?? 'HEAD') === 'HEAD') await warnOfUncommitted(session, selection);
    }
  });
}

export async function planSelection(session: Session, selection: Selection, options: PlanOptions): Promise<Plan> {
  const { contents, path = '' } = selection.config ?? {};
  const faults = [...faultsInAllowances(options.allow ?? []), ...faultsInImageRules(contents?.imageRules ?? [], path)];
  if (faults.length > 0) throw new GateplanError(faults);

  const { base } = options;
  const offline = base === undefined ? undefined : await import('./plan-against-commit.js');
  const results = await Promise.allSettled(
    selection.targets.map((target) =>
      base && offline
        ? offline.planAgainstCommit(session, selection, target, base)
        : planOne(session, selection, target, options),
    ),
  );
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length > 0) throw combined(errors);
  const targets = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  return sealed({ commit: selection.tree.commit, config: selection.config?.path }, targets);
}

export function sealed(source: Plan['source'], targets: TargetPlan[], createdAt = new Date().toISOString()): Plan {
  const whole = { format: PLAN_FORMAT, version: PLAN_VERSION, createdAt, checksum: '', source, targets } as const;
  return { ...whole, checksum: checksumOf(whole) };
}

async function planOne(
  session: Session,
  selection: Selection,
  target: Target,
  options: Pick<PlanOptions, 'allow' | 'refresh'>,
): Promise<TargetPlan> {
  const { cluster, warnings, input, member } = await gather(session, selection, target, options);
  const {
    desired,
    allow,
    target: { name, namespace },
  } = input;
  const [planned, main] = await Promise.all([planTarget(input), identityOf(cluster, namespace, target.context)]);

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
  const fromSources = warnings.map(
    (warning): Finding => ({ ...warning, severity: NOTES.includes(warning.code) ? 'note' : 'warning' }),
  );
  const body = {
    name,
    namespace,
    sources: target.sources as Json[],
    after: target.after ?? [],
    clusters,
    basis: 'cluster' as const,
    digest: '',
    allow,
    ...planned,
  };
  const secret = { ...body, findings: [...planned.findings, ...fromSources], secrets: sealSecrets(body, desired) };
  return checked({ ...secret, digest: digestOf(secret) });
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

async function warnOfUncommitted(session: Session, { tree, config }: Selection): Promise<void> {
  const edited = await uncommittedChanges(tree, [...(config ? [config.path] : []), ...session.paths]);
  if (edited.length === 0) return;
  session.options.host?.warn?.({
    code: 'uncommitted',
    message: `This plan is of commit ${tree.commit?.slice(0, 8)}, and LEAVES OUT your uncommitted edits to ${count(edited.length, 'file')}: ${listOf(edited)}.`,
    next: 'Commit them, or plan the files on disk with --worktree.',
  });
}

/** Targets often share sources, and so their faults. */
function combined(errors: unknown[]): unknown {
  const unexpected = errors.find((error) => !(error instanceof GateplanError));
  if (unexpected) return unexpected;
  const problems = (errors as GateplanError[]).flatMap((error) => error.problems);
  return new GateplanError([...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()]);
}
