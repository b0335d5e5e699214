// Whether to worry about a plan, in one line.
import { count, listOf } from '../../base/wording.js';
import { blocks, hasWork, isBlocked, type TargetPlan } from '../../plan/model.js';
import { dangersOf, whyBlocked } from '../summary.js';

export function headline(targets: TargetPlan[], subject: string): string {
  const reasons = targets.flatMap(({ findings }) => findings.filter(blocks));
  if (reasons.length > 0) return `⛔ ${subject}: blocked by ${whyBlocked(reasons)}`;
  const dangers = dangersOf(targets);
  if (dangers.length > 0) return `⚠️ ${subject}: this plan ${listOf(dangers)}`;
  if (targets.some(({ basis }) => basis === 'commit')) return `❔ ${subject}: not checked against a cluster`;
  if (!targets.some(hasWork)) return `✅ ${subject}: nothing to apply`;
  const changes = targets.flatMap((target) => target.changes);
  const removals = (['delete', 'replace'] as const).flatMap((action) => {
    const amount = changes.filter((change) => change.action === action).length;
    return amount > 0 ? `${action}s ${count(amount, 'object')}` : [];
  });
  if (removals.length > 0) return `🟠 ${subject}: this plan ${listOf(removals)}`;
  return takesRisk(targets) ? `🟠 ${subject}: this plan takes an allowed risk` : `✅ ${subject}: ready to apply`;
}

function takesRisk(targets: TargetPlan[]): boolean {
  return targets.some(({ findings }) => findings.some(({ severity }) => severity === 'risk'));
}

export function gravityOf(target: TargetPlan): number {
  return isBlocked(target) ? 2 : Math.min(1, dangersOf([target]).length);
}

/** Said outright, because "cannot be undone" alone would make a larger volume sound like a lost one. */
export function reassurance(targets: TargetPlan[]): string {
  const isCalm = (target: TargetPlan): boolean =>
    target.basis === 'cluster' &&
    !isBlocked(target) &&
    !target.data?.some(({ fate }) => fate === 'left-behind') &&
    !target.changes.some(({ action }) => action === 'delete' || action === 'replace') &&
    !target.consequences.some(({ type }) => type === 'destroy' || type === 'downtime');
  const isSaid = targets.every(isCalm) && targets.some(hasWork) && !takesRisk(targets);
  return isSaid ? ' It plans no downtime and no loss of data.' : '';
}
