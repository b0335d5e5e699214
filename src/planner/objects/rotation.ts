// `on-change`: a database learns its new password before the Secret says that it has it.
//
//   copy the new values to a temporary Secret -> run the Jobs -> write the Secret -> delete the copy
//
// The copy is the record of a password that the database may have already, so it goes only once the Secret agrees.

import { distinct } from '../../base/grouping.js';
import { covers } from '../../kube/field-diff.js';
import { type Json, type JsonObject, jsonEqual } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { mountedClaims, podTemplateOf, startsPods } from '../../kube/pods.js';
import type { Entry } from '../../plan/model.js';
import { completionOf, forgetting, readReceipt, receiptOf, type Task } from '../../plan/receipts.js';
import type { Verb } from '../../plan/verbs.js';
import { claimIn } from '../data/data-map.js';
import type { Desired } from '../desired/desired.js';
import { newValuesRefOf, valueVolumes } from '../desired/template-job.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { templatesFor } from '../facts/jobs.js';
import { gateOn } from '../procedure/gate-parts.js';
import {
  block,
  combine,
  consequence,
  type ObjectPlan,
  operation,
  type Remarks,
  risk,
  withPlacement,
} from '../procedure/object-plan.js';
import { type SingleStep, step } from '../procedure/procedure.js';
import { databasesOf, isBeingRenamed, servicesNamedBy } from '../record/migrations.js';
import { howToFinishRestore } from '../record/restore-points.js';
import { checkRuns, runStep } from './template-runs.js';
import { writeOf } from './write.js';

const dataOf = (secret: KubeObject | undefined): JsonObject => (secret?.data ?? {}) as JsonObject;

/** `plan`: that of the Secret by itself. */
export async function withRotation(facts: Facts, secret: Desired, plan: ObjectPlan): Promise<ObjectPlan> {
  const { key, ref } = secret;
  const jobs = templatesFor(facts, key, 'onChange');
  const live = facts.reader.live(ref);
  const changesData = plan.changes?.some(({ fields }) => fields.some(({ path }) => path[0] === 'data')) === true;
  const rotates = jobs.length > 0 && live !== undefined && changesData;
  if (!rotates && !readReceipt(facts.state, 'rotation', key)) return plan;

  const copyRef = newValuesRefOf(ref);
  const left = await facts.reader.get(copyRef);
  if (left instanceof Unreadable) {
    const message = `${describeRef(copyRef)} cannot be read: ${left.reason}`;
    return combine(plan, block('unreadable', secret, message, 'Plan with credentials that can get it.'));
  }
  const isOnlyWritten = changesData && jobs.length === 0;
  // A restore takes the database's password back too, whatever it has been changed to.
  const earlier =
    left && facts.command
      ? 'settled'
      : earlierChange(left, live, secret.manifest, rotates ? 'rotated' : isOnlyWritten && 'written');
  const over = { entries: [completionOf({ is: 'rotation', key }), ...forgetRuns(jobs)] };
  if (earlier === 'to-undo' && (jobs.length === 0 || !live))
    return combine(plan, over, warnOfUnknownPassword(secret, copyRef));
  if (earlier === 'none' && !rotates) return combine(plan, over);
  return rotate(facts, secret, plan, {
    earlier,
    uid: left?.metadata.uid,
    forward: rotates ? jobs : [],
    back: earlier === 'to-undo' ? jobs : [],
  });
}

/** What a change that was cut short has left: no copy, one with git's values, one that the Secret agrees with, or another. */
type EarlierChange = 'none' | 'to-finish' | 'settled' | 'to-undo';

/** `how`: the way in which this plan gives the Secret git's values, if it does. */
function earlierChange(
  copy: KubeObject | undefined,
  live: KubeObject | undefined,
  wanted: KubeObject,
  how: 'rotated' | 'written' | false,
): EarlierChange {
  if (!copy) return 'none';
  if (how === 'rotated' && jsonEqual(dataOf(copy), dataOf(wanted))) return 'to-finish';
  const agrees = [live, how === 'written' && wanted].some((one) => one && covers(dataOf(one), dataOf(copy)));
  return agrees ? 'settled' : 'to-undo';
}

/** `uid`: that of the earlier change's copy. `back`, `forward`: the Jobs that undo that change, and that make this one. */
async function rotate(
  facts: Facts,
  secret: Desired,
  write: ObjectPlan,
  { earlier, uid, back, forward }: { earlier: EarlierChange; uid?: string; back: Desired[]; forward: Desired[] },
): Promise<ObjectPlan> {
  const { key, ref } = secret;
  const [copyRef, jobs, rotates] = [newValuesRefOf(ref), distinct([...back, ...forward]), forward.length > 0];
  const task: Task = { is: 'rotation', key };
  const isCopyObsolete = earlier === 'settled' || earlier === 'to-undo';
  const whole = operation(
    `Change the password in ${describeRef(ref)}`,
    jobs.length > 0 ? 'gateplan-first' : 'gateplan',
    await checkRuns(facts, jobs, [keyOf(copyRef)]),
    ...jobs.map((job) => combine(refuseNewNames(facts, job), refuseStoppedDatabase(facts, job))),
    ...back.map((job) => ({ procedure: runBack(job, secret) })),
    isCopyObsolete && { procedure: discard('discard-earlier', copyRef, { uid, completes: rotates ? [] : [task] }) },
    rotates && {
      entries: [receiptOf(task, 'due')],
      procedure: earlier === 'to-finish' ? undefined : copy(secret, copyRef),
    },
    earlier !== 'to-finish' && { entries: forgetRuns(templatesFor(facts, key, 'onChange')) },
    ...forward.map((job) => runForward(job, secret)),
    withPlacement(write, { why: 'the database must have the new values' }),
    rotates && { procedure: discard('discard', copyRef, { completes: [task], forgets: forward.map(runOf) }) },
    earlier === 'to-finish' && { outcomes: write.outcomes?.map((one) => ({ ...one, finishesRotation: true })) },
  );
  return withPlacement(whole, { writes: key, sequence: key });
}

const runOf = ({ key }: Desired): Task => ({ is: 'rotated', key });

function forgetRuns(jobs: Desired[]): Entry[] {
  return jobs.map(runOf).map(forgetting);
}

/** The password changes while the database still runs under its old name. */
function refuseNewNames(facts: Facts, job: Desired): Remarks {
  const renamed = databasesOf(facts, job).filter((one) => isBeingRenamed(facts, one));
  const [missing] = renamed.flatMap((database) => [
    ...mountedClaims(job.manifest)
      .map((name) => claimIn(job.manifest, name))
      .filter((ref) => facts.moves.byDestination.has(keyOf(ref))),
    ...servicesNamedBy(facts, job, database).filter((ref) => !facts.reader.live(ref)),
  ]);
  if (!missing) return {};
  const message = `The Job runs before its database is renamed, and needs ${describeRef(missing)}, which exists only afterwards.`;
  return block('cannot-move', job, message, 'Rename in one commit, and change the password in the next.');
}

/** The password changes before its database is started, so a Job that logs in would only fail. */
function refuseStoppedDatabase(facts: Facts, job: Desired): Remarks {
  const isStopped = ({ key, ref }: Desired): boolean => {
    const live = facts.reader.live(ref);
    return facts.state.holds.has(key) && live !== undefined && !startsPods(live);
  };
  const logsIn = mountedClaims(job.manifest).length === 0 && job.annotations.after.length === 0;
  const stopped = logsIn ? databasesOf(facts, job).find(isStopped) : undefined;
  if (!stopped) return {};
  const message = `The Job cannot reach ${describeRef(stopped.ref)}, which an apply that did not finish has left stopped.`;
  const otherwise =
    'Finish that apply first, with the password as it is. To go back to a restore point with its password, take the Job out of git.';
  return block('held', job, message, howToFinishRestore(facts) ?? otherwise);
}

function warnOfUnknownPassword(secret: Desired, { name, namespace }: ObjectRef): Remarks {
  const message = `An apply was cut short while it changed this Secret's values in the database, which may have the old ones, or those in Secret/${name}.`;
  const next = `Put its ${Annotation.onChange} Job back in git, and that sets the values that git has. Or set them by hand, and run: kubectl delete secret ${name} -n ${namespace}`;
  return risk('credentials', secret, message, next);
}

function copy(secret: Desired, ref: ObjectRef): SingleStep {
  const overlay = { metadata: { name: ref.name, annotations: null, finalizers: null }, type: 'Opaque' };
  const action = writeOf('create', secret, { overlay, generated: true });
  return step('copy', ref, { title: `Put the new values of ${describeRef(secret.ref)} in a temporary Secret`, action });
}

function wayOutOf({ ref }: Desired): string {
  return `Secret/${ref.name} has its old values, and the database may have either. Fix the Job and apply again. After a revert, the Job is run the other way.\nIf the database has the new values, and its pod has turned unready so that no Job can reach it: take the Job out of git, and apply with --allow credentials.`;
}

function runForward(job: Desired, secret: Desired): ObjectPlan {
  const title = `Run Job/${job.ref.name}, from the old values to the new`;
  return {
    ...consequence('run', job.ref, `runs before ${describeRef(secret.ref)} changes`),
    // A probe that logs in turns the pod unready, so a second run may not even reach it.
    procedure: runStep('rotate', job, {
      title,
      why: 'it mounts them',
      wayOut: wayOutOf(secret),
      once: true,
      completes: [runOf(job)],
    }),
  };
}

function runBack(job: Desired, secret: Desired): SingleStep {
  const swapped = valueVolumes(newValuesRefOf(secret.ref), secret.ref);
  const own = itemsOf(podTemplateOf(job.manifest)?.spec?.volumes).slice(swapped.length) as unknown as Json[];
  return runStep('rotate-back', job, {
    title: `Run Job/${job.ref.name}, from the values of an unfinished change back to those of ${describeRef(secret.ref)}`,
    spec: { template: { spec: { volumes: [...swapped, ...own] } } },
    wayOut: wayOutOf(secret),
  });
}

function discard(
  verb: Verb,
  ref: ObjectRef,
  { uid, ...tasks }: { uid?: string } & Pick<SingleStep, 'completes' | 'forgets'>,
): SingleStep {
  return step(verb, ref, {
    title: `Delete the temporary ${describeRef(ref)}`,
    why: 'the database and the Secret agree',
    action: { type: 'delete', uid, propagation: 'Background' },
    gate: gateOn(ref, { type: 'gone' }, 'the Secret is gone', { essential: true }),
    ...tasks,
  });
}
