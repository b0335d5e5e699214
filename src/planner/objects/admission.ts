// The server takes a workload, and only later refuses its pods. By then the old ones may be gone.
import { groupBy } from '../../base/grouping.js';
import { isKind, Kinds, POD_KINDS, type Workload } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { rollsByItself, startsPods } from '../../kube/pods.js';
import type { Change } from '../../plan/model.js';
import { checkNewPods, refusedPods } from '../checks/new-pods.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import {
  combine,
  consequence,
  type ObjectPlan,
  type Outcome,
  type Plans,
  withPlacement,
} from '../procedure/object-plan.js';
import { Rank } from '../procedure/placement.js';
import type { MaybeGate } from '../procedure/procedure.js';
import { type Contention, contentionsIn, describeContentions } from './room.js';

/** Returns the plans that it extends: with what must go first to make room, and with why their pods would not start. */
export async function planAdmissions(facts: Facts, plans: Plans): Promise<Plans> {
  const contentions = await contentionsIn(facts);
  const asTaker = groupBy(contentions, ({ taker }) => keyOf(taker));
  const asHolder = groupBy(contentions, ({ holder }) => (holder ? keyOf(holder) : []));
  const extended = [...facts.changes].map(async ([key, change]): Promise<[string, ObjectPlan<MaybeGate>][]> => {
    const plan = plans.get(key);
    if (!plan) return [];
    const [needs, holds] = [asTaker.get(key) ?? [], asHolder.get(key) ?? []];
    const goesEarly = change.action === 'delete' && holds.length > 0;
    const remarks = combine(
      await checkPods(facts, change, plan, needs),
      goesEarly && consequence('downtime', change.object, describeContentions(holds)),
    );
    const after = needs.flatMap(({ holder, what }) =>
      holder ? { key: keyOf(holder), until: 'open' as const, reason: `it holds ${what}`, rank: Rank.reference } : [],
    );
    if (after.length === 0 && !remarks.findings?.length && !remarks.consequences?.length) return [];
    const waiting = withPlacement(plan, { after: [...(plan.procedure?.after ?? []), ...after] });
    return [[key, combine(waiting, remarks)]];
  });
  return new Map((await Promise.all(extended)).flat());
}

async function checkPods(
  facts: Facts,
  change: Change,
  plan: ObjectPlan<MaybeGate>,
  needs: Contention[],
): Promise<ObjectPlan> {
  const key = keyOf(change.object);
  const [desired, outcome] = [facts.desired.get(key), facts.outcomes.get(key)];
  const isBlocked = plan.findings?.some(({ severity }) => severity === 'blocker');
  if (!desired || !outcome || isBlocked || !isKind(desired.ref, ...POD_KINDS) || !startsPods(outcome.object)) return {};

  const running: Workload | undefined = facts.reader.live(desired.ref);
  const hasNewTemplate =
    !running || outcome.replaces || change.fields.some(({ path }) => /^(template|jobTemplate)$/.test(String(path[1])));
  const move = facts.moves.byUser.get(key);
  const oldGoesFirst =
    // The share of a user that this target does not manage is not reckoned with.
    (move?.stops === true && move.users.every((user) => facts.changes.has(user.key))) ||
    needs.some(({ holder }) => holder && facts.changes.get(keyOf(holder))?.action === 'delete') ||
    (hasNewTemplate && losesReadyPodsFirst(running, outcome));
  const overQuota = needs.find(({ holder }) => !holder);
  if (overQuota) return refusedPods(desired, oldGoesFirst, `they would exceed the ${overQuota.what}`);
  if (!hasNewTemplate || isChecked(facts, desired, outcome)) return {};
  return checkNewPods(facts, desired, { running, oldGoesFirst });
}

/** A stop for a Job or a move has had these checks, and the server has seen a bare pod. */
function isChecked({ moves }: Facts, { key, ref, annotations }: Desired, { isWorkedOn }: Outcome): boolean {
  return isWorkedOn || moves.byUser.get(key)?.stops || annotations.whileStopped.length > 0 || isKind(ref, Kinds.Pod);
}

function losesReadyPodsFirst(running: Workload | undefined, outcome: Outcome): boolean {
  if (!(running?.status?.readyReplicas ?? running?.status?.numberAvailable)) return false;
  return outcome.replaces || outcome.isStopped || outcome.isRolled || !surges(outcome.object);
}

/** Whether a new pod must be ready before the last old one goes, or none goes at all. */
function surges(workload: Workload): boolean {
  if (!rollsByItself(workload)) return true;
  const { strategy, updateStrategy } = workload.spec ?? {};
  const isZero = (surge: unknown): boolean => Number.parseInt(String(surge), 10) === 0;
  if (isKind(workload, Kinds.Deployment))
    return strategy?.type !== 'Recreate' && !isZero(strategy?.rollingUpdate?.maxSurge);
  return !isZero(updateStrategy?.rollingUpdate?.maxSurge ?? 0);
}
