// A finding that needs no action is said when it first applies. The next apply remembers that, and the finding is then quiet.

import { columnsOf } from '../base/codes.js';
import { keyOf } from '../kube/object.js';
import { sha256 } from '../plan/digest.js';
import type { Finding, TargetPlan } from '../plan/model.js';
import { NAME_SUFFIX } from '../plan/secret-hashes.js';
import type { Facts } from './facts/facts.js';

type Said = Pick<TargetPlan, 'findings' | 'changes' | 'bookkeeping'>;

export function withQuietFindings<T extends Said>(
  { state, scope, reconciled, desired }: Pick<Facts, 'state' | 'scope' | 'reconciled' | 'desired'>,
  plan: T,
): T {
  const changed = new Set(plan.changes.map(({ object }) => keyOf(object)));
  // Beside a reconciler there may never be an apply, but what it has deployed was new in an earlier plan.
  const isDeployed = ({ object }: Finding): boolean =>
    reconciled !== undefined && object !== undefined && desired.has(keyOf(object)) && !changed.has(keyOf(object));
  const hashes = new Map(plan.findings.filter(needsNoAction).map((finding) => [finding, hashOf(finding)]));
  const said = new Set(state.said);
  const findings = plan.findings.map((finding) => {
    const hash = hashes.get(finding);
    return hash && (said.has(hash) || isDeployed(finding)) ? { ...finding, quiet: true } : finding;
  });
  // A plan of a part does not know what is to be said of the rest.
  const remembers = scope === 'whole' && hashes.size + said.size > 0;
  return {
    ...plan,
    findings,
    bookkeeping: { ...plan.bookkeeping, said: remembers ? [...hashes.values()] : undefined },
  };
}

function needsNoAction({ severity, code }: Finding): boolean {
  return (severity === 'warning' || severity === 'note') && columnsOf(code).saidOnce === true;
}

function hashOf({ object, origin, message }: Finding): string {
  const parts = [object ? keyOf(object) : origin?.file, message].map((text) => text?.replace(NAME_SUFFIX, ''));
  return sha256(parts).slice(0, 12);
}
