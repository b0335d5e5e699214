// Says which application each part of a plan belongs to.
import { groupBy } from '../../base/grouping.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import type { ApplicationSummary, TargetPlan } from '../../plan/model.js';
import type { DataMap } from '../data/data-map.js';
import type { Facts } from '../facts/facts.js';
import type { Reconciled } from '../facts/reconciled.js';
import { applicationOf } from '../facts/reconciler-view.js';

type ShownParts = Pick<TargetPlan, 'changes' | 'consequences' | 'data' | 'findings' | 'applications'>;
type ReconciledFacts = Pick<Facts, 'desired'> & { reconciled: Reconciled };

/** A claim that git does not have belongs where its user does. */
export function byApplication<T extends ShownParts>(facts: ReconciledFacts, plan: T, map?: DataMap): T {
  const deployers = new Set(
    [...facts.reconciled.deployedBy.values()].flatMap(({ ref, object }) => (object ? keyOf(ref) : [])),
  );
  const applicationFor = (object: ObjectRef): ObjectRef | undefined => {
    const key = keyOf(object);
    if (facts.reconciled.applications.has(key) || deployers.has(key)) return object;
    // A member's Job is named after the one in git.
    const ofReplica = isKind(object, Kinds.Job) ? [key.replace(/-\d+$/, '')] : [];
    const found = [key, ...ofReplica, ...(map?.usesOf(key) ?? []).map(({ userKey }) => userKey)]
      .map((one) => applicationOf(facts, one))
      .find(Boolean);
    return found?.object && found.ref;
  };
  const placed = <Part extends { object?: ObjectRef; application?: ObjectRef }>(part: Part): Part => ({
    ...part,
    application: part.application ?? (part.object && applicationFor(part.object)),
  });
  return {
    ...plan,
    applications: summariesOf(facts),
    changes: plan.changes.map(placed),
    consequences: plan.consequences.map(placed),
    data: plan.data?.map(placed),
    findings: plan.findings.map(placed),
  };
}

function summariesOf({ desired, reconciled }: ReconciledFacts): ApplicationSummary[] {
  const made = groupBy(desired.values(), ({ application }) => (application ? keyOf(application.ref) : []));
  return [...reconciled.applications]
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([key, { ref, isUnrendered }]) => ({
      object: ref,
      objects: isUnrendered ? undefined : (made.get(key)?.length ?? 0),
    }));
}
