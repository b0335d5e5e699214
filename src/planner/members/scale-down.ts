// A member that leaves for good is first taken out of the database, while it is still up. `preStop` cannot do that: it
// does not know a removal from a restart.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { Annotation, DECOMMISSIONED } from '../../kube/marks.js';
import { describeRef, type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { gracePeriodOf } from '../../kube/pods.js';
import { deletesClaims, ordinalOf, ordinalsOf, templateClaimsAmong, templateNamesOf } from '../../kube/statefulsets.js';
import type { Gate, Label } from '../../plan/model.js';
import { orNone } from '../cluster-reader.js';
import { isAutoscaled } from '../compare/compare.js';
import { REPLICAS } from '../compare/kept-fields.js';
import { commandsToDelete } from '../data/rescue.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts.js';
import { block, combine, consequence, type ObjectPlan, risk, warn } from '../object-plan.js';
import { checkRuns, runStep, templatesFor } from '../objects/template-runs.js';
import { retainClaims } from '../objects/workload/stop.js';
import { type WorkloadChange, workloadAfterwards } from '../objects/workload/workload-change.js';
import { gateOn, selectedBy } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, type SingleStep, sideBySide, step } from '../procedure/procedure.js';
import { podsOfSet } from './degraded.js';

const [STARTED, SUCCEEDED] = ['v1 started', 'v1 succeeded'];

interface Member {
  ordinal: number;
  pod: ObjectRef;
  /** What carries its mark: its claims, which outlive it, or else its pod. */
  bearers: KubeObject[];
}

const markOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[DECOMMISSIONED];

/** `stops`: the plan also stops the set, which keeps every claim, whatever the policy. */
export async function planScaleDown(facts: Facts, change: WorkloadChange, stops: boolean): Promise<ObjectPlan> {
  const { workload, current, hold, comparison } = change;
  if (!isKind(workload.ref, Kinds.StatefulSet)) return {};
  const jobs = templatesFor(facts, workload.key, 'beforeScaleDown');
  const switchovers = templatesFor(facts, workload.key, 'switchover');
  const staying = ordinalsOf(workloadAfterwards(change));
  const before = change.isStopped ? hold?.original : current;
  // Scaling to 0 is a stop, from which every member comes back.
  const ordinals = before && staying.length > 0 ? ordinalsOf(before).filter((one) => !staying.includes(one)) : [];
  const memberOf = await membersOf(facts, change);
  const returning = await planReturn(facts, change, staying.map(memberOf));
  if (jobs.length > 0 && comparison && isAutoscaled(comparison)) {
    const message = `An autoscaler sets its count, and takes members away without Job/${jobs[0]?.ref.name}.`;
    return combine(
      returning,
      warn('autoscaled-members', workload, message, 'Set the count in git, and remove the autoscaler.'),
    );
  }
  const leaving = ordinals.map(memberOf).toReversed();
  if (jobs.length + switchovers.length === 0 || leaving.length === 0) return returning;

  const undone = jobs.length > 0 ? leaving.filter((member) => !isDecommissioned(member)) : [];
  const isUp = !change.isStopped && current === change.live;
  const isFromTop =
    ordinals.every((ordinal) => ordinal > Math.max(...staying)) && ordinalsOf(before as Workload)[0] === staying[0];
  if (!isUp || !isFromTop) {
    const why = isUp
      ? 'only the highest ordinals can leave one at a time'
      : 'an earlier apply has left the StatefulSet stopped, or deleted';
    const message = `${listOf(undone.map(({ pod }) => pod.name))} would leave without Job/${jobs[0]?.ref.name}: ${why}.`;
    const next = 'Keep those members in this commit, and scale down in the next.';
    return combine(returning, undone.length > 0 && block('cannot-decommission', workload, message, next));
  }
  const announcements = jobs.map(
    ({ ref }) =>
      undone.length > 0 &&
      consequence('run', ref, `runs for ${listOf(undone.map(({ pod }) => pod.name))}, in turn, before each leaves`),
  );
  // Members leave before git's manifest is applied, and so under the policy that the cluster has.
  const keepsClaims = stops || !deletesClaims(workloadAfterwards(change), 'whenScaled');
  const retain =
    current &&
    keepsClaims &&
    deletesClaims(current, 'whenScaled') &&
    retainClaims('retain-leaving', workload.ref, 'as members leave');
  const departures = leaving.map((member) =>
    leave(change, member, staying, { jobs: undone.includes(member) ? jobs : [], switchovers }),
  );
  return combine(returning, ...announcements, await checkRuns(facts, [...jobs, ...switchovers]), {
    procedure: inOrder([retain && { ...retain, takesWorkloadHold: true }, ...departures]),
  });
}

function isDecommissioned({ bearers }: Member): boolean {
  return bearers.some((bearer) => markOf(bearer) === SUCCEEDED);
}

async function membersOf(
  facts: Facts,
  { workload, current, hold }: WorkloadChange,
): Promise<(ordinal: number) => Member> {
  const { namespace, name } = workload.ref;
  const set = current ?? workload.manifest;
  const hasClaims = templateNamesOf(set).length > 0;
  const claims = hasClaims ? templateClaimsAmong(orNone(await facts.reader.list(Kinds.Claim, namespace)), set) : [];
  const byOrdinal = groupBy(claims, ({ ordinal }) => ordinal);
  const hasJobs = hold !== undefined || templatesFor(facts, workload.key, 'beforeScaleDown').length > 0;
  const pods = !hasClaims && hasJobs ? await podsOfSet(facts, workload) : [];
  return (ordinal) => ({
    ordinal,
    pod: { ...Kinds.Pod, namespace, name: `${name}-${ordinal}` },
    bearers: byOrdinal.get(ordinal)?.map(({ claim }) => claim) ?? pods.filter((pod) => ordinalOf(pod) === ordinal),
  });
}

function mark(
  verb: string,
  bearer: KubeObject,
  value: string | null,
  more: Omit<SingleStep, 'do' | 'verb' | 'object'>,
): SingleStep {
  const patch = { metadata: { annotations: { [DECOMMISSIONED]: value } } };
  // A pod may be replaced meanwhile. Another claim of that name would be another member's data.
  const uid = isKind(bearer, Kinds.Claim) ? bearer.metadata.uid : undefined;
  return step(verb, refOf(bearer), { action: { type: 'patch', patch, uid, ifPresent: true }, ...more });
}

/** Its data says that it belongs to a database which has since thrown it out. */
async function planReturn(facts: Facts, { workload }: WorkloadChange, members: Member[]): Promise<ObjectPlan> {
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
  { workload, name, current }: WorkloadChange,
  { ordinal, pod, bearers }: Member,
  staying: number[],
  { jobs, switchovers }: { jobs: Desired[]; switchovers: Desired[] },
): Procedure | undefined {
  const { ref, manifest, annotations } = workload;
  const { primary, timeoutSeconds } = annotations;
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
  const run = (verb: string, job: Desired, more: Omit<SingleStep, 'do' | 'verb' | 'object'>): SingleStep =>
    runStep(`${verb}-${ordinal}`, job, { why: 'one member at a time', ordinal, timeoutSeconds, wayOut, ...more });
  const marks = (verb: string, value: string, what: string, more: Partial<SingleStep>): Procedure | undefined =>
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
    step(`spare-${ordinal}`, ref, {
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
    step(`scale-${ordinal}`, ref, {
      title: `Scale ${name} down by one, so that ${pod.name} goes`,
      why: 'it has left the database',
      precondition: spared(undefined),
      action: { type: 'patch', patch: withValueAt({}, REPLICAS, ordinal - (staying[0] ?? 0)) },
      gate: gateOn(pod, { type: 'gone' }, `${pod.name} is gone`, {
        essential: true,
        timeoutSeconds,
        graceSeconds: gracePeriodOf(manifest),
      }),
      takesWorkloadHold: true,
      appliesPart: true,
      wayOut,
    }),
  ]);
}
