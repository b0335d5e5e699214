// `on-change`: a database learns its new password before the Secret says that it has it.
//
//   copy the new values to a temporary Secret -> run the Jobs -> write the Secret -> delete the copy
//
// The copy is the record of a password that the database may have already, so it goes only once the Secret agrees.

import { covers } from '../../kube/field-diff.js';
import { type Json, type JsonObject, jsonEqual } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { Unreadable } from '../cluster-reader.js';
import type { Desired } from '../desired/desired.js';
import { newValuesRefOf, valueVolumes } from '../desired/template-job.js';
import type { Facts } from '../facts.js';
import { block, combine, consequence, type ObjectPlan, type Remarks, risk, withPart } from '../object-plan.js';
import { gateOn } from '../procedure/gate-parts.js';
import { inOrder, type SingleStep, step } from '../procedure/procedure.js';
import { receiptOf } from '../procedure/receipts.js';
import { checkRuns, runStep, templatesFor } from './template-runs.js';
import { writeOf } from './write.js';

const ROTATION_SUFFIX = ' rotation';

const dataOf = (secret: KubeObject | undefined): JsonObject => (secret?.data ?? {}) as JsonObject;

/** `plan`: that of the Secret by itself. */
export async function withRotation(facts: Facts, secret: Desired, plan: ObjectPlan): Promise<ObjectPlan> {
  const { key, ref, manifest } = secret;
  const jobs = templatesFor(facts, key, 'onChange');
  const live = facts.reader.live(ref);
  const changes = plan.changes?.some(({ fields }) => fields.some(({ path }) => path[0] === 'data'));
  const rotates = jobs.length > 0 && live !== undefined && changes === true;
  const receipt = key + ROTATION_SUFFIX;
  if (!rotates && !facts.state.receipts.has(receipt)) return plan;

  const copyRef = newValuesRefOf(ref);
  const left = await facts.reader.get(copyRef);
  if (left instanceof Unreadable)
    return combine(
      plan,
      block(
        'unreadable',
        secret,
        `${describeRef(copyRef)} cannot be read: ${left.reason}`,
        'Plan with credentials that can get it.',
      ),
    );
  const isReused = rotates && left !== undefined && jsonEqual(dataOf(left), dataOf(manifest));
  const isSettled =
    !left ||
    [live, changes && jobs.length === 0 ? manifest : undefined].some((one) => one && covers(dataOf(one), dataOf(left)));
  const mustUndo = !isSettled && !isReused;
  const forget = { entries: [{ type: 'forget' as const, key: receipt }] };
  if (mustUndo && (jobs.length === 0 || !live)) return combine(plan, forget, warnOfUnknownPassword(secret, copyRef));
  if (!left && !rotates) return combine(plan, forget);

  const earlier =
    left &&
    !isReused &&
    inOrder([
      ...(mustUndo ? jobs : []).map((job) => runBack(job, secret)),
      discard('discard-earlier', copyRef, { uid: left.metadata.uid, forgets: rotates ? undefined : [receipt] }),
    ]);
  const whole = combine(
    await checkRuns(facts, rotates || mustUndo ? jobs : [], [keyOf(copyRef)]),
    { procedure: earlier || undefined },
    rotates && { entries: [receiptOf({ key: receipt, spec: '' }, 'due')] },
    rotates && !isReused && { procedure: copy(secret, copyRef) },
    ...(rotates ? jobs : []).map((job) => runForward(job, secret)),
    withPart(plan, { why: 'the database must have the new values' }),
    rotates && { procedure: discard('discard', copyRef, { forgets: [receipt] }) },
  );
  return withPart(whole, { writes: key, sequence: key });
}

function warnOfUnknownPassword(secret: Desired, { name, namespace }: ObjectRef): Remarks {
  return risk(
    'credentials',
    secret,
    `An apply was cut short while it changed this Secret's values in the database, which may have the old ones, or those in Secret/${name}.`,
    `Put its ${Annotation.onChange} Job back in git, and that sets the values that git has. Or set them by hand, and run: kubectl delete secret ${name} -n ${namespace}`,
  );
}

function copy(secret: Desired, ref: ObjectRef): SingleStep {
  const overlay = { metadata: { name: ref.name, annotations: null, finalizers: null }, type: 'Opaque' };
  const action = writeOf('create', secret, { overlay, generated: true });
  return step('copy', ref, { title: `Put the new values of ${describeRef(secret.ref)} in a temporary Secret`, action });
}

function wayOutOf({ ref }: Desired): string {
  return `Secret/${ref.name} has its old values, and the database may have either. Fix the Job and apply again. After a revert, the Job is run the other way.`;
}

function runForward(job: Desired, secret: Desired): ObjectPlan {
  const title = `Run Job/${job.ref.name}, from the old values to the new`;
  return {
    ...consequence('run', job.ref, `runs before ${describeRef(secret.ref)} changes`),
    procedure: runStep('rotate', job, { title, why: 'it mounts them', wayOut: wayOutOf(secret) }),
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

function discard(verb: string, ref: ObjectRef, { uid, forgets }: { uid?: string; forgets?: string[] }): SingleStep {
  return step(verb, ref, {
    title: `Delete the temporary ${describeRef(ref)}`,
    why: 'the database and the Secret agree',
    action: { type: 'delete', uid, propagation: 'Background' },
    gate: gateOn(ref, { type: 'gone' }, 'the Secret is gone', { essential: true }),
    forgets,
  });
}
