// A member that leaves for good is first taken out of the database, while it is still up. `preStop` cannot do that: it
// does not know a removal from a restart.

import { listOf } from '../../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation, DECOMMISSIONED, Decommission } from '../../../kube/marks.js';
import { describeRef, type KubeObject, type ObjectRef, refOf } from '../../../kube/object.js';
import { withValueAt } from '../../../kube/path.js';
import { gracePeriodOf } from '../../../kube/pods.js';
import { deletesClaims, ordinalsOf, REPLICAS } from '../../../kube/statefulsets.js';
import type { Gate, Label } from '../../../plan/model.js';
import type { Verb } from '../../../plan/verbs.js';
import { isAutoscaled } from '../../compare/compare.js';
import { commandsToDelete } from '../../data/rescue.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import { jobsOfLeaving } from '../../facts/jobs.js';
import { checkRuns, runStep } from '../../objects/template-runs.js';
import { gateOn, selectedBy } from '../../procedure/gate-parts.js';
import { combine, consequence, type ObjectPlan, operation, type Remarks, risk } from '../../procedure/object-plan.js';
import { inOrder, type Procedure, type StepOptions, sideBySide, step, unsettling } from '../../procedure/procedure.js';
import { retainClaims } from '../stop/stop.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { disownClaims } from './disown-claims.js';
import {
  isDecommissioned,
  type Leaver,
  leaversOf,
  markOf,
  membersOf,
  obstacleToLeaving,
  renamedSetOf,
} from './leavers.js';
import { checkLeavingAtOnce, checkReturnFromZero } from './skipped-jobs.js';

const RUN_ON = 'The members that have not left run on. Fix the cause, in git if it is there, and apply again.';

export function leavesOneByOne(facts: WorkloadFacts): boolean {
  const { jobs, switchovers } = jobsOfLeaving(facts, facts.workload.key);
  const isSetByGit = !(jobs.length > 0 && facts.comparison && isAutoscaled(facts.comparison));
  return jobs.length + switchovers.length > 0 && isSetByGit && leaversOf(facts).length > 0 && !obstacleToLeaving(facts);
}

/** `stops`: the plan also stops the set, which keeps every claim, whatever the policy. */
export async function changeMembers(facts: WorkloadFacts, { stops = false } = {}): Promise<ObjectPlan> {
  if (!isKind(facts.workload.ref, Kinds.StatefulSet)) return {};
  const memberOf = membersOf(facts);
  const leaving = leaversOf(facts).map(memberOf).toReversed();
  return combine(
    await planReturn(facts, ordinalsOf(facts.afterwards).map(memberOf)),
    checkReturnFromZero(facts),
    (stops || leavesOneByOne(facts)) && disownClaims(facts),
    leavesOneByOne(facts) ? await leaveOneByOne(facts, leaving, stops) : checkLeavingAtOnce(facts, leaving),
  );
}

async function leaveOneByOne(facts: WorkloadFacts, leaving: Leaver[], stops: boolean): Promise<ObjectPlan> {
  const { workload, name, current, afterwards } = facts;
  const { jobs, switchovers } = jobsOfLeaving(facts, facts.workload.key);
  const undone = leaving.filter((member) => !isDecommissioned(member));
  const due = undone.length > 0 ? jobs : [];
  // Members leave before git's manifest is applied, and so under the policy that the cluster has.
  const mustRetain =
    (stops || !deletesClaims(afterwards, 'whenScaled')) && deletesClaims(current as Workload, 'whenScaled');
  return operation(
    `Scale ${name} down, one member at a time`,
    due.length + switchovers.length > 0 ? 'gateplan-first' : 'gateplan',
    ...due.map(({ ref }) =>
      consequence('run', ref, `runs for ${listOf(undone.map(({ pod }) => pod.name))}, in turn, before each leaves`),
    ),
    await checkRuns(facts, [...jobs, ...switchovers]),
    mustRetain && { procedure: unsettling(retainClaims('retain-leaving', workload.ref, 'as members leave')) },
    ...leaving.map((member) => ({ procedure: leave(facts, member) })),
  );
}

export function announceScaleDown(facts: WorkloadFacts): Remarks {
  const { workload, comparison, afterwards } = facts;
  const before = originalOf(facts, workload) ?? renamedSetOf(facts);
  const remaining = ordinalsOf(afterwards);
  const leaving = before && !comparison?.replaces ? ordinalsOf(before).filter((one) => !remaining.includes(one)) : [];
  // Scaling to 0 is downtime.
  if (!before || leaving.length === 0 || remaining.length === 0) return {};
  const message = isKind(before, Kinds.StatefulSet)
    ? `loses ${listOf(leaving.map((ordinal) => `${workload.ref.name}-${ordinal}`))}`
    : `goes from ${ordinalsOf(before).length} pods to ${remaining.length}`;
  return consequence('scale-down', workload.ref, message);
}

function mark(verb: Verb, bearer: KubeObject, value: string | null, more: StepOptions): Procedure {
  const patch = { metadata: { annotations: { [DECOMMISSIONED]: value } } };
  // A pod may be replaced meanwhile. Another claim of that name would be another member's data.
  const uid = isKind(bearer, Kinds.Claim) ? bearer.metadata.uid : undefined;
  const action = { type: 'patch' as const, patch, uid, ifPresent: true };
  return step(verb, refOf(bearer), { bookkeeping: true, action, ...more });
}

/** A decommissioned member's data says that it belongs to a database which has since thrown it out. */
async function planReturn(facts: WorkloadFacts, members: Leaver[]): Promise<ObjectPlan> {
  const { workload } = facts;
  const marked = members.flatMap(({ bearers }) => bearers.filter(markOf));
  if (marked.length === 0) return {};
  const pods = members.filter(({ bearers }) => bearers.some(markOf)).map(({ pod }) => pod.name);
  const own = marked.filter((one) => isKind(one, Kinds.Claim));
  const claims = own.map(({ metadata }) => metadata.name);
  const discard = `To add a new member, first let the scale-down finish, and discard its data:\n${await commandsToDelete(facts, own)}`;
  const message = `${listOf(pods)} would run on${claims.length > 0 ? ` ${listOf(claims)}` : ''}, although a ${Annotation.beforeScaleDown} Job has begun to take that member out of the database. It may not be able to join again.`;
  const next = claims.length > 0 ? discard : 'To add a new member, first let the scale-down finish.';
  const steps = marked.map((one) =>
    mark('recommission', one, null, { title: `Take the mark of a scale-down off ${describeRef(refOf(one))}` }),
  );
  return { ...risk('stranded-data', workload, message, next), procedure: sideBySide(steps) };
}

function leave(facts: WorkloadFacts, member: Leaver): Procedure | undefined {
  const { workload, name } = facts;
  const { jobs: all, switchovers } = jobsOfLeaving(facts, workload.key);
  const jobs = isDecommissioned(member) ? [] : all;
  const { ordinal: number, pod, bearers } = member;
  const { primary, timeoutSeconds } = workload.annotations;
  const common = { number, why: 'one member at a time', wayOut: RUN_ON };
  const run = (verb: Verb, job: Desired, more: StepOptions): Procedure =>
    runStep(verb, job, { ...common, ordinal: number, timeoutSeconds, ...more });
  const marks = (verb: Verb, value: string, what: string, why: string): Procedure | undefined =>
    sideBySide(
      bearers.map((one) => mark(verb, one, value, { title: `Mark ${describeRef(refOf(one))} as ${what}`, why })),
    );
  const canGo = peersReadyGate(facts, pod, switchovers.length > 0 ? primary : undefined);
  const stepDown = (verb: Verb, bookkeeping?: true): Procedure[] =>
    switchovers.map((job) =>
      run(verb, job, {
        bookkeeping,
        title: `Move the primary away from ${pod.name}, with Job/${job.ref.name}`,
        doneIf: noPrimaryGate(pod, primary),
        precondition: peersReadyGate(facts, pod),
      }),
    );
  return inOrder([
    ...stepDown('step-down'),
    step('spare', workload.ref, { ...common, title: `Wait until ${name} can spare ${pod.name}`, gate: canGo }),
    jobs.length > 0 && marks('decommissioning', Decommission.started, 'leaving', 'a revert must know of it'),
    ...jobs.map((job) =>
      run('decommission', job, {
        title: `Run Job/${job.ref.name} for ${pod.name}`,
        why: 'it is still up',
        precondition: canGo,
      }),
    ),
    jobs.length > 0 && marks('decommissioned', Decommission.succeeded, 'decommissioned', 'its Job must have succeeded'),
    // A failover may have come while the Job ran.
    ...(jobs.length > 0 ? stepDown('step-down-again', true) : []),
    scaleBelow(facts, member, canGo),
  ]);
}

function scaleBelow(facts: WorkloadFacts, { ordinal, pod }: Leaver, canGo: Gate): Procedure {
  const { ref, manifest, annotations } = facts.workload;
  const patience = { timeoutSeconds: annotations.timeoutSeconds, graceSeconds: gracePeriodOf(manifest) };
  const scale = step('scale', ref, {
    number: ordinal,
    title: `Scale ${facts.name} down by one, so that ${pod.name} goes`,
    why: 'it has left the database',
    precondition: canGo,
    action: { type: 'patch', patch: withValueAt({}, REPLICAS, ordinal - (ordinalsOf(facts.afterwards)[0] ?? 0)) },
    gate: gateOn(pod, { type: 'gone' }, `${pod.name} is gone`, { essential: true, ...patience }),
    appliesPart: true,
    wayOut: RUN_ON,
  });
  return unsettling(scale);
}

function peersReadyGate({ workload, current, afterwards }: WorkloadFacts, pod: ObjectRef, primary?: Label): Gate {
  const peers = ordinalsOf(afterwards).map((ordinal) => `${workload.ref.name}-${ordinal}`);
  return {
    wants: `every member that stays ready${primary ? `, and one primary, which is not ${pod.name}` : ''}`,
    queries: { pods: selectedBy(current ?? workload.manifest) },
    check: { type: 'peers-ready', pod: pod.name, peers, primary },
    essential: true,
    timeoutSeconds: workload.annotations.timeoutSeconds,
  };
}

function noPrimaryGate({ namespace, name }: ObjectRef, primary: Label | undefined): Gate {
  const matchLabels = { 'statefulset.kubernetes.io/pod-name': name, ...(primary && { [primary.key]: primary.value }) };
  const self = { ...Kinds.Pod, namespace, selector: { matchLabels } };
  return { wants: 'it is not the primary', queries: { self }, check: { type: 'only', uids: [] } };
}
