// Grows every claim of a StatefulSet, all at once: storage spends no availability budget.

import { listOf } from '../../../base/wording.js';
import { awaitsMount, hasCapacity, requestOf, templateSizesOf } from '../../../kube/claims.js';
import type { Pod } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { keyOfObject } from '../../../kube/object.js';
import { atLeast, isQuantity } from '../../../kube/quantity.js';
import { ordinalOf, type TemplateClaim, templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import { checkExpansions } from '../../checks/expansion.js';
import { inConfigIfFromChart } from '../../desired/annotate.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { orNone } from '../../facts/or-none.js';
import { claimsGate, isStuckAbove, planGrowth, wouldShrink } from '../../objects/growth.js';
import { block, combine, type ObjectPlan, type Remarks, warn } from '../../procedure/object-plan.js';
import { step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

export interface SizedClaim extends TemplateClaim {
  size: string;
}

interface Growth {
  all: SizedClaim[];
  /** The claims whose driver has refused a larger size than git now asks for. */
  stuck: SizedClaim[];
  tooSmall: SizedClaim[];
  /** Every claim of the templates that have a claim to grow, or to wait for. */
  awaited: SizedClaim[];
}

/** Growth is read from the claims themselves, since one may lag behind an unchanged template. */
export function growthOf({ workload, members, recreation, claims, rebuilt, desired }: WorkloadFacts): Growth {
  const sizes = templateSizesOf(workload.manifest);
  const all = templateClaimsAmong(orNone(claims), workload.manifest)
    .map((found) => ({ ...found, size: sizes.get(found.template) ?? '' }))
    .filter(({ claim, size }) => isQuantity(size) && !desired.has(keyOfObject(claim)))
    .filter(({ claim }) => !claim.metadata.deletionTimestamp && !rebuilt.some((one) => one.claim === claim));
  const mounted = new Set(members);
  const stuck = all.filter(({ claim, size }) => isStuckAbove(claim, size));
  // A request may come down, but only to above what the volume has.
  const tooSmall = all.filter(
    (one) => !atLeast(requestOf(one.claim), one.size) || (stuck.includes(one) && !hasCapacity(one.claim, one.size)),
  );
  const growing = all.filter(
    ({ claim, size, ordinal }) =>
      claim.status?.phase === 'Bound' &&
      !hasCapacity(claim, size) &&
      (mounted.has(ordinal) || !awaitsMount(claim, size)),
  );
  const templates = new Set([
    ...(recreation?.resized ?? []).map(({ name }) => name),
    ...[...tooSmall, ...growing].map(({ template }) => template),
  ]);
  return { all, stuck, tooSmall, awaited: all.filter(({ template }) => templates.has(template)) };
}

export async function growClaims(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { workload, name, claims, recreation } = facts;
  if (templateNamesOf(workload.manifest).length === 0) return {};
  const isResized = Boolean(recreation?.resized.length);
  if (claims instanceof Unreadable) {
    const message = `The size of its PVCs cannot be checked: ${claims.reason}`;
    return (isResized ? block : warn)('unreadable', workload, message, 'Plan with credentials that can list PVCs.');
  }
  const { all, stuck, tooSmall } = growthOf(facts);
  const cannotComeDown = stuck.filter((one) => !tooSmall.includes(one));
  const note = isResized || stuck.length > 0 ? undefined : `The PVC is smaller than its template in ${name}.`;
  return combine(
    workload.annotations.moveData !== 'rebuild' && refuseShrinking(facts, all),
    refuseDuringRollout(facts, [...all, ...facts.rebuilt]),
    warnOfStuckRequests(facts, cannotComeDown),
    await checkExpansions(facts, workload, tooSmall),
    planGrowth(facts, workload, tooSmall, note),
  );
}

function warnOfStuckRequests({ workload }: WorkloadFacts, stuck: SizedClaim[]): Remarks {
  const [first] = stuck;
  if (!first) return {};
  const message = `${listOf(stuck.map(({ claim }) => claim.metadata.name))} cannot grow to ${requestOf(first.claim)}, and Kubernetes lets a request come down only to above the ${first.size} that a volume has.`;
  return warn('resize-stuck', workload, message, `To end the attempt, ask for a little more than ${first.size}.`);
}

function refuseShrinking({ workload, recreation }: WorkloadFacts, claims: SizedClaim[]): Remarks {
  const refusals = (recreation?.resized ?? []).map(({ name, from, to }) => {
    const own = claims.filter(({ template }) => template === name).map(({ claim }) => claim);
    if (own.length === 0 && workload.annotations.moveData) return {};
    const message = `The StatefulSet's volumeClaimTemplate ${name} would shrink from ${from} to ${to}, and a volume cannot shrink.`;
    const copy = `${Annotation.moveData}: copy`;
    const next = `Set the size back to ${from}. Or, to copy the data to smaller volumes, annotate the StatefulSet ${copy}${inConfigIfFromChart(workload, [copy])}`;
    return wouldShrink(from, to, own) && block('shrink', workload, message, next);
  });
  return combine(...refusals);
}

/** A new set forgets which revision a partition holds pods at, and a claim that is made late would miss a growth. */
function refuseDuringRollout(facts: WorkloadFacts, claims: TemplateClaim[]): Remarks {
  const { workload, current: live, members, recreation, hold, move } = facts;
  if (!live || !recreation || hold || move?.stops) return {};
  const { resized } = recreation;
  if (resized.length === 0 && !live.spec?.updateStrategy?.rollingUpdate?.partition) return {};
  const { observedGeneration = 0, replicas: counted = 0, updatedReplicas = 0 } = live.status ?? {};
  // The status counts a pod that a scale-down is ending, but never as updated.
  const replicas = counted - orNone(facts.pods).filter((pod) => isLeaving(pod, members)).length;
  const existing = new Set(claims.map(({ claim }) => claim.metadata.name));
  const missing = resized
    .flatMap(({ name }) => members.map((ordinal) => `${name}-${workload.ref.name}-${ordinal}`))
    .filter((name) => !existing.has(name));
  if (observedGeneration >= (live.metadata.generation ?? 0) && updatedReplicas >= replicas && missing.length === 0)
    return {};
  const progress =
    missing.length > 0 ? `${listOf(missing)} not created yet` : `${updatedReplicas} of ${replicas} pods updated`;
  const message = `A rollout is under way (${progress}), and the StatefulSet cannot be recreated in the middle of one.`;
  const next = 'Let the rollout finish, or fix it, in a commit that leaves its immutable fields alone.';
  return block('rollout-under-way', workload, message, next);
}

function isLeaving(pod: Pod, members: number[]): boolean {
  return pod.metadata.deletionTimestamp !== undefined && !members.includes(ordinalOf(pod));
}

/** `sized` comes before the pods are touched, and `grown` at the end. Only a `mounted` ordinal's file system can grow. */
export function awaitClaims(facts: WorkloadFacts, verb: 'sized' | 'grown', mounted: number[]): ObjectPlan {
  const { ref, annotations } = facts.workload;
  const claims = growthOf(facts).awaited;
  if (claims.length === 0) return {};
  const wanted = claims.map(({ claim, size, ordinal }) => ({
    name: claim.metadata.name,
    size,
    pendingOk: !mounted.includes(ordinal) || undefined,
  }));
  return {
    procedure: step(verb, ref, {
      title: `${verb === 'sized' ? 'Wait for' : 'Check'} every PVC of ${facts.name}`,
      why: verb === 'sized' ? 'each is asked to grow' : 'a file system grows only under its pod',
      gate: claimsGate(ref.namespace, wanted, annotations.timeoutSeconds),
      wayOut: [
        "See the PVC's events for what its driver says, fix that, and apply again. PVCs that have grown stay grown.",
        'If the driver cannot meet the size, lower it in git, to anything above what the volumes have.',
        'If a PVC stays at FileSystemResizePending, its driver resizes only offline: annotate the StatefulSet with gateplan/resize: offline.',
      ].join('\n'),
    }),
  };
}
