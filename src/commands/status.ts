import { pause } from '../cluster/abort.js';
import { hasStatus } from '../cluster/api-error.js';
import { gatherEvidence } from '../executor/evidence.js';
import { ExitCode, type Problem } from '../kube/problem.js';
import type { Ledger } from '../plan/ledger.js';
import type { Status, TargetStatus } from '../plan/results.js';
import { examine } from '../planner/health.js';
import type { Target } from '../source/config.js';
import { readLock } from '../state/lease.js';
import { gather } from './gather.js';
import type { SourceOptions } from './options.js';
import { inSession, type Session } from './session.js';
import { type Selection, selectTargets } from './targets.js';

export interface StatusOptions extends SourceOptions {
  /** Go on looking until all is healthy, for at most this long. */
  waitSeconds?: number;
}

const PAUSE_MS = 2000;
const MOST_EXPLAINED = 10;

/** Is what git describes healthy now, and if not, why? It writes nothing. */
export function status(options: StatusOptions): Promise<Status> {
  return inSession(options, async (session) => {
    const selection = await selectTargets(session, options);
    const deadline = Date.now() + (options.waitSeconds ?? 0) * 1000;
    for (let told = ''; ; await pause(PAUSE_MS)) {
      const isLast = Date.now() >= deadline;
      const targets = await Promise.all(
        selection.targets.map((target) => statusOf(session, selection, target, isLast)),
      );
      const [first] = targets.flatMap(({ problems }) => problems);
      if (!first || isLast)
        return { exitCode: first ? ExitCode.failed : ExitCode.ok, commit: selection.tree.commit, targets };
      if (first.message !== told) options.host?.warn?.(first);
      told = first.message;
    }
  });
}

export async function statusOf(
  session: Session,
  selection: Selection,
  target: Target,
  explains: boolean,
): Promise<TargetStatus> {
  const { cluster, input, member } = await gather(session, selection, target, {});
  const lockRead = readLock(cluster, input.target).catch((error) =>
    hasStatus(error, 403) ? undefined : Promise.reject(error),
  );
  const [{ ailments, remarks }, lock] = await Promise.all([examine(input), lockRead]);
  const problems = ailments.map(async ({ suspects = [], ...problem }, index) => {
    if (!explains || index >= MOST_EXPLAINED) return problem;
    const homes = await Promise.all(suspects.map((suspect) => (suspect.cluster ? member(suspect.cluster) : cluster)));
    const evidence = await gatherEvidence(
      suspects,
      (suspect) => homes[suspects.indexOf(suspect)] ?? cluster,
      session.redactor,
    );
    return evidence.length > 0 ? { ...problem, evidence } : problem;
  });
  return {
    target: target.name,
    healthy: ailments.length === 0,
    objects: input.desired.size,
    problems: await Promise.all(problems),
    remarks: ailments.length > 0 && !lock ? [...remarks, ...unfinishedApply(input.ledger)] : remarks,
    lock,
  };
}

function unfinishedApply({ history: [last] }: Ledger): Problem[] {
  if (!last || last.outcome === 'succeeded') return [];
  const message = `The last apply, started by ${last.by} at ${last.startedAt}, did not finish.`;
  const next = 'Continue it with "gateplan apply --resume". If the fix is in git, commit it and apply the new plan.';
  return [{ code: 'unfinished-apply', message, next }];
}
