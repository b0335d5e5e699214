// A member that leaves for good is first taken out of the database, while it is still up. `preStop` cannot do that: it
// does not know a removal from a restart.

import { groupBy } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation, DECOMMISSIONED } from '../../../kube/marks.js';
import { describeRef, type KubeObject, type ObjectRef, refOf } from '../../../kube/object.js';
import { withValueAt } from '../../../kube/path.js';
import { gracePeriodOf } from '../../../kube/pods.js';
import {
  deletesClaims,
  ordinalOf,
  ordinalsOf,
  templateClaimsAmong,
  templateNamesOf,
} from '../../../kube/statefulsets.js';
import type { Gate, Label } from '../../../plan/model.js';
import type { Verb } from '../../../plan/verbs.js';
import { isAutoscaled } from '../../compare/compare.js';
import { REPLICAS } from '../../compare/kept-fields.js';
import { commandsToDelete } from '../../data/rescue.js';
import type { Desired } from '../../desired/desired.js';
import { templatesFor } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { checkRuns, runStep } from '../../objects/template-runs.js';
import { gateOn, selectedBy } from '../../procedure/gate-parts.js';
import {
  block,
  combine,
  consequence,
  type ObjectPlan,
  operation,
  type Remarks,
  risk,
  warn,
} from '../../procedure/object-plan.js';
import {
  inOrder,
  type Procedure,
  type SingleStep,
  type StepOptions,
  sideBySide,
  step,
  unsettling,
} from '../../procedure/procedure.js';
import { retainClaims } from '../stop/stop.js';
import { membersAmong, type WorkloadFacts } from '../workload-facts.js';

const [STARTED, SUCCEEDED] = ['v1 started', 'v1 succeeded'];

interface Leaver {
  ordinal: number;
  pod: ObjectRef;
  /** What carries its mark: its claims, which outlive it, or else its pod. */
  bearers: KubeObject[];
}

const markOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[DECOMMISSIONED];

/** The ordinals that go for good. Scaling to 0 is a stop, from which every member comes back. */
function leaversOf({ isStopped, hold, current, afterwards }: WorkloadFacts): number[] {
  const [before, staying] = [isStopped ? hold?.original : current, ordinalsOf(afterwards)];
  return before && staying.length > 0 ? ordinalsOf(before).filter((one) => !staying.includes(one)) : [];
}

/** Why the members cannot leave one at a time. */
function obstacleToLeaving(facts: WorkloadFacts): string | undefined {
  const { isStopped, current, live, afterwards } = facts;
  if (isStopped || !current || current !== live) return 'an earlier apply has left the StatefulSet stopped, or deleted';
  return ordinalsOf(current)[0] === ordinalsOf(afterwards)[0]
    ? undefined
    : 'only the highest ordinals can leave one at a time';
}

function jobsOfLeaving(facts: WorkloadFacts): Record<'jobs' | 'switchovers', Desired[]> {
  const { key } = facts.workload;
  return { jobs: templatesFor(facts, key, 'beforeScaleDown'), switchovers: templatesFor(facts, key, 'switchover') };
}

export function leavesOneByOne(facts: WorkloadFacts): boolean {
  const { jobs, switchovers } = jobsOfLeaving(facts);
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
    leavesOneByOne(facts) ? await leaveOneByOne(facts, leaving, stops) : checkLeavingAtOnce(facts, leaving),
  );
}

function checkLeavingAtOnce(facts: WorkloadFacts, leaving: Leaver[]): Remarks {
  const { workload, comparison } = facts;
  const [job] = jobsOfLeaving(facts).jobs;
  if (!job) return {};
  if (comparison && isAutoscaled(comparison)) {
    const message = `An autoscaler sets its count, and takes members away without Job/${job.ref.name}.`;
    return warn('autoscaled-members', workload, message, 'Set the count in git, and remove the autoscaler.');
  }
  const pods = leaving.flatMap((member) => (isDecommissioned(member) ? [] : member.pod.name));
  if (pods.length === 0) return {};
  const message = `${listOf(pods)} would leave without Job/${job.ref.name}: ${obstacleToLeaving(facts)}.`;
  return block(
    'cannot-decommission',
    workload,
    message,
    'Keep those members in this commit, and scale down in the next.',
  );
}

async function leaveOneByOne(facts: WorkloadFacts, leaving: Leaver[], stops: boolean): Promise<ObjectPlan> {
  const { workload, name, current, afterwards } = facts;
  const { jobs, switchovers } = jobsOfLeaving(facts);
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
    ...leaving.map((member) => ({
      procedure: leave(facts, member, { jobs: undone.includes(member) ? jobs : [], switchovers }),
    })),
  );
}

export function announceScaleDown({ workload, hold, live, comparison, afterwards }: WorkloadFacts): Remarks {
  const before = hold?.original ?? live;
  const remaining = ordinalsOf(afterwards);
  const leaving = before && !comparison?.replaces ? ordinalsOf(before).filter((one) => !remaining.includes(one)) : [];
  // Scaling to 0 is downtime.
  if (!before || leaving.length === 0 || remaining.length === 0) return {};
  const message = isKind(before, Kinds.StatefulSet)
    ? `loses ${listOf(leaving.map((ordinal) => `${workload.ref.name}-${ordinal}`))}`
    : `goes from ${ordinalsOf(before).length} pods to ${remaining.length}`;
  return consequence('scale-down', workload.ref, message);
}

function isDecommissioned({ bearers }: Leaver): boolean {
  return bearers.some((bearer) => markOf(bearer) === SUCCEEDED);
}

function membersOf({ workload, current, claims, pods }: WorkloadFacts): (ordinal: number) => Leaver {
  const { namespace, name } = workload.ref;
  const set = current ?? workload.manifest;
  const byOrdinal = groupBy(templateClaimsAmong(orNone(claims), set), ({ ordinal }) => ordinal);
  const bare = templateNamesOf(set).length > 0 ? [] : membersAmong(orNone(pods), workload.ref);
  return (ordinal) => ({
    ordinal,
    pod: { ...Kinds.Pod, namespace, name: `${name}-${ordinal}` },
    bearers: byOrdinal.get(ordinal)?.map(({ claim }) => claim) ?? bare.filter((pod) => ordinalOf(pod) === ordinal),
  });
}

function mark(verb: Verb, bearer: KubeObject, value: string | null, more: StepOptions): SingleStep {
  const patch = { metadata: { annotations: { [DECOMMISSIONED]: value } } };
  // A pod may be replaced meanwhile. Another claim of that name would be another member's data.
  const uid = isKind(bearer, Kinds.Claim) ? bearer.metadata.uid : undefined;
  return step(verb, refOf(bearer), { action: { type: 'patch', patch, uid, ifPresent: true }, ...more });
}

/** Its data says that it belongs to a database which has since thrown it out. */
async function planReturn(facts: WorkloadFacts, members: Leaver[]): Promise<ObjectPlan> {
  const { workload } = facts;
  const marked = members.flatMap(({ bearers }) => bearers.filter(markOf));
  if (marked.length === 0) return {};
  const pods = members.filter(({ bearers }) => bearers.some(markOf)).map(({ pod }) => pod.name);
  const own = marked.filter((one) => isKind(one, Kinds.Claim));
  const claims = own.map(({ metadata }) => metadata.name);
  const discard = `To add a new member, first let the scale-down finish, and discard its data:\n${await commandsToDelete(facts, own)}`;
  return combine(
    risk(
      'stranded-data',
      workload,
      `${listOf(pods)} would run on${claims.length > 0 ? ` ${listOf(claims)}` : ''}, although a ${Annotation.beforeScaleDown} Job has begun to take that member out of the database. It may not be able to join again.`,
      claims.length > 0 ? discard : 'To add a new member, first let the scale-down finish.',
    ),
    {
      procedure: sideBySide(
        marked.map((one) =>
          mark('recommission', one, null, {
            bookkeeping: true,
            title: `Take the mark of a scale-down off ${describeRef(refOf(one))}`,
          }),
        ),
      ),
    },
  );
}

function leave(
  { workload, name, current, afterwards }: WorkloadFacts,
  { ordinal, pod, bearers }: Leaver,
  { jobs, switchovers }: { jobs: Desired[]; switchovers: Desired[] },
): Procedure | undefined {
  const { ref, manifest, annotations } = workload;
  const { primary, timeoutSeconds } = annotations;
  const staying = ordinalsOf(afterwards);
  const peers = staying.map((one) => `${ref.name}-${one}`);
  const spared = (label: Label | undefined): Gate => ({
    wants: `every member that stays ready${label ? `, and one primary, which is not ${pod.name}` : ''}`,
    queries: { pods: selectedBy(current ?? manifest) },
    check: { type: 'peers-ready', pod: pod.name, peers, primary: label },
    essential: true,
    timeoutSeconds,
  });
  const canGo = spared(switchovers.length > 0 ? primary : undefined);
  const matchLabels = {
    'statefulset.kubernetes.io/pod-name': pod.name,
    ...(primary && { [primary.key]: primary.value }),
  };
  const isNoPrimary: Gate = {
    wants: 'it is not the primary',
    queries: { self: { ...Kinds.Pod, namespace: ref.namespace, selector: { matchLabels } } },
    check: { type: 'only', uids: [] },
  };
  const wayOut = 'The members that have not left run on. Fix the cause, in git if it is there, and apply again.';
  const run = (verb: Verb, job: Desired, more: StepOptions): SingleStep =>
    runStep(verb, job, { number: ordinal, why: 'one member at a time', ordinal, timeoutSeconds, wayOut, ...more });
  const marks = (verb: Verb, value: string, what: string, more: Partial<SingleStep>): Procedure | undefined =>
    sideBySide(
      (jobs.length > 0 ? bearers : []).map((one) =>
        mark(verb, one, value, { bookkeeping: true, title: `Mark ${describeRef(refOf(one))} as ${what}`, ...more }),
      ),
    );
  return inOrder([
    ...switchovers.map((job) =>
      run('step-down', job, {
        title: `Move the primary away from ${pod.name}, with Job/${job.ref.name}`,
        doneIf: isNoPrimary,
        precondition: spared(undefined),
      }),
    ),
    step('spare', ref, {
      number: ordinal,
      title: `Wait until ${name} can spare ${pod.name}`,
      why: 'one member at a time',
      gate: canGo,
      wayOut,
    }),
    marks('decommissioning', STARTED, 'leaving', { why: 'a revert must know of it' }),
    ...jobs.map((job) =>
      run('decommission', job, {
        title: `Run Job/${job.ref.name} for ${pod.name}`,
        why: 'it is still up',
        precondition: canGo,
      }),
    ),
    marks('decommissioned', SUCCEEDED, 'decommissioned', { why: 'its Job must have succeeded' }),
    unsettling(
      step('scale', ref, {
        number: ordinal,
        title: `Scale ${name} down by one, so that ${pod.name} goes`,
        why: 'it has left the database',
        precondition: spared(undefined),
        action: { type: 'patch', patch: withValueAt({}, REPLICAS, ordinal - (staying[0] ?? 0)) },
        gate: gateOn(pod, { type: 'gone' }, `${pod.name} is gone`, {
          essential: true,
          timeoutSeconds,
          graceSeconds: gracePeriodOf(manifest),
        }),
        appliesPart: true,
        wayOut,
      }),
    ),
  ]);
}
