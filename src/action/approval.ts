// Whether a fresh plan may be applied. It is pure, so that every case can be read here.
import { hasWork, isBlocked, PLAN_VERSION, type Plan, type TargetPlan } from '../plan/model.js';
import type { NotApproved } from '../report/comment/refusal.js';
import type { FoundComment } from './comments.js';
import { differenceFrom, type Review } from './review.js';

export type Approval =
  | { by: 'review'; review: Review }
  | { by: 'dispatch'; digests: string[] }
  /** The workflow applies pushes that nobody reviewed. */
  | { by: 'workflow' }
  | { by: 'nobody'; reason: string };

/** `resumed`: the targets that finish the plan in their journal, in place of the fresh one. */
export type Decision = { type: 'apply'; resumed: Map<string, Plan> } | ({ type: 'refuse' } & NotApproved);

const UNAPPROVING: Record<Exclude<Review['state'], 'approvable'>, string> = {
  blocked: 'The plan on the pull request was blocked, so merging approved nothing.',
  'no-cluster': 'The plan on the pull request compared two commits and saw no cluster, so merging approved nothing.',
  failed: 'The pull request could not be planned, so merging approved nothing.',
  // Otherwise, rerunning an old merge after its revert would bring it back.
  applied: 'This merge has already been applied, and the cluster has changed since.',
};

export function approvalIn(found: FoundComment, mergedHead: string): Approval {
  const nobody = (reason: string): Approval => ({ by: 'nobody', reason });
  if (found.status === 'edited')
    return nobody('Someone else edited the plan on the pull request, so it approves nothing.');
  const review = found.body?.review;
  if (!review) return nobody('The pull request has no plan from gateplan for these sources.');
  if (review.head !== mergedHead) return nobody('The plan on the pull request is not of the commit that was merged.');
  return review.state === 'approvable'
    ? { by: 'review', review }
    : nobody(UNAPPROVING[review.state] ?? UNAPPROVING.failed);
}

/** All targets or none. `unfinished` holds the plans in the targets' journals. */
export function decide(fresh: Plan, unfinished: Map<string, Plan>, approval: Approval): Decision {
  const resumed = new Map<string, Plan>();
  const refused: TargetPlan[] = [];
  for (const target of fresh.targets) {
    if (!isBlocked(target) && (!hasWork(target) || onlyWaits(target) || approves(approval, target))) continue;
    const begun = unfinished.get(target.name);
    // A workflow that applies any push wants this push, and not the rest of an earlier one.
    const isOurs = approval.by !== 'workflow' || begun?.source.commit === fresh.source.commit;
    if (begun && isOurs && begun.targets.every((part) => approves(approval, part))) resumed.set(target.name, begun);
    else refused.push(target);
  }
  if (refused.length === 0) return { type: 'apply', resumed };
  const differences =
    approval.by === 'review' && !isOfEarlierVersion(approval.review)
      ? refused.flatMap((target) => differenceFrom(approval.review, target) ?? [])
      : [];
  return { type: 'refuse', reason: reasonFor(approval, refused), differences };
}

/** Its reconciler applies the merge, whoever approves. */
function onlyWaits({ reconciler, steps }: TargetPlan): boolean {
  return reconciler !== undefined && steps.every(({ handOver }) => handOver === 'confirm');
}

function approves(approval: Approval, { name, digest }: TargetPlan): boolean {
  switch (approval.by) {
    case 'review':
      return approval.review.targets.some((reviewed) => reviewed.name === name && reviewed.digest === digest);
    case 'dispatch':
      return approval.digests.includes(digest);
    default:
      return approval.by === 'workflow';
  }
}

function reasonFor(approval: Approval, refused: TargetPlan[]): string {
  if (refused.some(isBlocked)) return 'The plan is blocked.';
  if (approval.by === 'nobody') return approval.reason;
  if (approval.by === 'review' && isOfEarlierVersion(approval.review)) {
    return 'An earlier release of gateplan reviewed this pull request, and its digests cannot be compared with this one. The cluster and the branch need not have changed.';
  }
  const approved = approval.by === 'review' ? 'was reviewed' : 'the given digest names';
  return `The plan is no longer the one that ${approved}: the cluster or the branch has changed since.`;
}

function isOfEarlierVersion({ version = 1 }: Review): boolean {
  return version < PLAN_VERSION;
}
