// `gateplan snapshot take`: a restore point of a workload as it runs, whatever git says of it.

import { jsonEqual } from '../../kube/json.js';
import type { Claim, Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { withValuesFrom } from '../../kube/path.js';
import { configurationOf, startsPods } from '../../kube/pods.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import { maskedLike } from '../../plan/masked-like.js';
import { readReceipt } from '../../plan/receipts.js';
import { hiddenPathsOf, masked } from '../../plan/secrets.js';
import { isMovingClaims } from '../../plan/target-state.js';
import { annotated } from '../desired/annotate.js';
import { readAnnotations } from '../desired/annotations.js';
import { claimsOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { claimsOfEachPod } from '../facts/placement.js';
import { clearLeftovers } from '../moves/leftovers.js';
import { intactGate, templateSeenGate } from '../procedure/gate-parts.js';
import {
  block,
  combine,
  consequence,
  hasFindings,
  note,
  type ObjectPlan,
  operation,
  type Remarks,
  unreadable,
} from '../procedure/object-plan.js';
import { podsGoneGate } from '../procedure/pods-gone.js';
import { inOrder, type Procedure, step } from '../procedure/procedure.js';
import { commandFor } from '../record/restore-points.js';
import { tryPods } from '../workloads/stop/pull.js';
import { startAsItWas, stopSteps } from '../workloads/stop/stop.js';
import { type NewPoint, saveSettings } from '../workloads/storage/restore-point.js';
import { WHEN_SCALED } from '../workloads/workload-facts.js';
import { deletePoint } from './discard.js';
import { type Making, makingOf } from './making.js';
import { readTargetPoints } from './of-target.js';

export async function planTake(facts: Facts, live: Workload, name: string): Promise<ObjectPlan> {
  const subject = { ref: refOf(live) };
  const [found, points] = await Promise.all([claimsOf(facts, live), readTargetPoints(facts)]);
  if (found instanceof Unreadable) return unreadable(subject, 'Its PVCs', found.reason);
  if (points instanceof Unreadable) return unreadable(subject, "The target's restore points", points.reason);
  const claims = found.filter(({ status }) => status?.phase === 'Bound');
  const refusal = refuseUnsettled(facts, live, claims);
  if (hasFindings(refusal)) return refusal;

  const leftovers = await clearLeftovers(facts, []);
  const namesakes = points.filter((one) => one.name === name);
  const unfinished = namesakes.filter((one) => !one.isWhole && one.workload === `${live.kind}/${live.metadata.name}`);
  if (namesakes.length > unfinished.length) return keepExisting(facts, live, { name, claims }, leftovers);

  const { snapshot, timeoutSeconds } = readAnnotations(annotated(live, facts.annotate), () => {});
  const point = { ...snapshot, name, workload: subject.ref, user: live, claims, timeoutSeconds };
  const { remarks, ...making } = await makingOf(facts, point);
  return operation(
    `Take the restore point ${name} of ${describeRef(subject.ref)}`,
    'gateplan',
    leftovers,
    ...(await Promise.all(unfinished.map((one) => deletePoint(facts, { ...one, savedIn: undefined })))),
    { procedure: { ...saveSettings(facts, point), precondition: intactGate(claims) } },
    remarks,
    making.needsStop ? await whileStopped(facts, point, making) : { procedure: making.take },
  );
}

/** No restore point is taken of data whose place or password is in doubt. */
function refuseUnsettled({ state }: Facts, live: Workload, claims: Claim[]): Remarks {
  const subject = { ref: refOf(live) };
  const moving = isMovingClaims(state);
  const rotating = configurationOf(live, false).some((ref) => readReceipt(state, 'rotation', keyOf(ref)));
  if (moving || rotating) {
    const message = `An apply was cut short while it ${moving ? 'moved PVCs' : 'changed a password that the workload reads'}.`;
    return block('held', subject, message, 'Finish that apply first.');
  }
  const deleted = claims.find(({ metadata }) => metadata.deletionTimestamp);
  if (deleted) {
    const message = `Its PVC ${deleted.metadata.name} is being deleted, and can be neither snapshotted nor copied.`;
    return block('terminating', subject, message, '"gateplan status" has the commands that save it.');
  }
  const message = 'The workload has no PVC that is bound to a volume.';
  return claims.length === 0 ? block('no-snapshot', subject, message, 'Name the workload that mounts the data.') : {};
}

/** A take that was killed may have finished its restore point, and still have the workload stopped. */
function keepExisting(
  facts: Facts,
  live: Workload,
  { name, claims }: Pick<NewPoint, 'name' | 'claims'>,
  leftovers: ObjectPlan,
): ObjectPlan {
  const [subject, message] = [{ ref: refOf(live) }, `The target has a restore point named ${name} already.`];
  const next = `Choose another name. Or discard that one:\n${commandFor(facts, 'discard', name)}`;
  const [last] = facts.state.history;
  const isItsOwn = last?.outcome !== 'succeeded' && last?.command?.verb === 'take' && last.command.name === name;
  if (!isItsOwn) return block('snapshot-exists', subject, message, next);
  const body = isOnlyStopped(facts, live) ? startAgain(facts, live, claims) : undefined;
  return operation(
    `Finish taking the restore point ${name}`,
    'gateplan',
    note('snapshot-exists', subject, `${message} The command that took it was cut short, and is finished now.`),
    { procedure: body && { do: 'holding', object: subject.ref, isHeld: true, staysHeld: true, body } },
    leftovers,
  );
}

/** The workload is held, and nothing but its stop sets it apart from what it was. */
function isOnlyStopped({ state }: Facts, live: Workload): boolean {
  const { original, jobs = [] } = state.holds.get(keyOf(refOf(live))) ?? {};
  if (!original || jobs.length > 0 || original.metadata.uid !== live.metadata.uid) return false;
  const unstopped = withValuesFrom(live, original, [REPLICAS, WHEN_SCALED]);
  return jsonEqual(maskedLike(unstopped, original).spec, original.spec);
}

function startAgain(facts: Facts, live: Workload, claims: Claim[]): Procedure | undefined {
  const ref = refOf(live);
  const original = facts.state.holds.get(keyOf(ref))?.original ?? live;
  const title = `Wait until the controller of ${describeRef(ref)} has caught up`;
  return inOrder([
    step('wait', ref, { title, bookkeeping: true, gate: templateSeenGate(ref) }),
    startAsItWas(facts, original, { verbs: ['start', 'release'], guard: intactGate(claims), claims }),
  ]);
}

/** A workload that its user or another apply has stopped stays so. */
async function whileStopped(facts: Facts, point: NewPoint, making: Making): Promise<ObjectPlan> {
  const { prepare, take, undo, finish, how } = making;
  const { workload: ref, user: live, claims, timeoutSeconds } = point;
  const hold = facts.state.holds.get(keyOf(ref));
  const [stops, resumes] = [startsPods(live), hold ? isOnlyStopped(facts, live) : startsPods(live)];
  if (stops && (!resumes || facts.reconciled)) return refuseStop(facts, live, how);
  const gone = { ...podsGoneGate(live, { claims: false }), timeoutSeconds };
  const quiet = step('quiet', ref, { title: `Wait until ${describeRef(ref)} has no pod`, gate: gone });
  const paused: Procedure = {
    do: 'while-paused',
    prepare,
    pause: stops ? stopSteps(live, gone, [], undefined, intactGate(claims)) : [quiet],
    trial: take,
    onFailure: inOrder([
      resumes &&
        startAsItWas(facts, hold?.original ?? live, {
          verbs: ['undo-stop', 'undo-hold'],
          guard: intactGate(claims),
          claims,
        }),
      undo,
    ]),
    body: [],
    resume: [],
  };
  const tried = stops && (await tryPods(facts, masked(live, hiddenPathsOf(live)), claimsOfEachPod(live, claims), live));
  const body = inOrder([tried, paused, resumes && startAgain(facts, live, claims), finish]);
  const names = claims.map(({ metadata }) => metadata.name).sort();
  return combine(stops && consequence('downtime', ref, `is stopped for as long as ${how}`), {
    procedure: { do: 'holding', object: ref, isHeld: hold !== undefined, staysHeld: true, claims: names, body },
  });
}

function refuseStop({ reconciled }: Facts, live: Workload, how: string): Remarks {
  const [cause, next] = reconciled
    ? ['its reconciler would start it again', 'Pause its application and scale it to 0. Then run this again.']
    : ['an apply has not finished its work on it', 'Finish that apply first.'];
  return block('held', { ref: refOf(live) }, `The workload must be stopped while ${how}, but ${cause}.`, next);
}
