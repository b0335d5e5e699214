// The runs of a Job that is only a template. Each exists only while its step does, so it may be run again after a kill.

import { mergePatched } from '../../kube/field-diff.js';
import type { JsonObject } from '../../kube/json.js';
import { Annotation, OWNER_LABEL, shortened } from '../../kube/marks.js';
import { describeRef, keyOf, type ObjectRef } from '../../kube/object.js';
import type { Verb } from '../../plan/verbs.js';
import { checkNewPods } from '../checks/new-pods.js';
import { validateNew } from '../compare/validation.js';
import type { Desired } from '../desired/desired.js';
import type { TemplateUse } from '../desired/template-job.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { deleteOf, goneGate } from '../procedure/deletion.js';
import { block, combine, combineAll, type ObjectPlan, type Remarks } from '../procedure/object-plan.js';
import { type SingleStep, type StepOptions, step } from '../procedure/procedure.js';
import { refuseZeroRuns } from './job.js';
import { jobGate } from './readiness.js';
import { writeOf } from './write.js';

/** For a run that a killed apply left, and whose template has left git since. */
const TTL_SECONDS = 3600;
/** Until the next apply, only the run itself shows that it has succeeded. */
const TTL_OF_ONLY_RUN = 30 * 24 * 3600;

/** A template's runs come in turn and share one name, so that a later plan finds one that a kill has left. */
function runRefOf({ ref }: Desired): ObjectRef {
  return { ...ref, name: `${shortened(ref.name, 59)}-run` };
}

function overlayFor(job: Desired, spec: JsonObject = {}): JsonObject {
  return {
    metadata: { name: runRefOf(job).name, labels: { [OWNER_LABEL]: null } },
    spec: { suspend: null, ttlSecondsAfterFinished: TTL_SECONDS, ...spec },
  };
}

interface RunOptions extends StepOptions {
  /** Merged over the Job's spec. */
  spec?: JsonObject;
  repeats?: true;
  /** The run must not succeed twice, so the step's `completes` is recorded before the run goes. */
  once?: true;
  /** For a member that the plan knows. */
  ordinal?: number;
  /** For a Job that has none of its own. */
  timeoutSeconds?: number;
}

export function runStep(verb: Verb, job: Desired, options: RunOptions): SingleStep {
  const { spec, repeats, once, ordinal, timeoutSeconds, ...more } = options;
  const [ref, overlay] = [
    runRefOf(job),
    overlayFor(job, { ...spec, ...(once && { ttlSecondsAfterFinished: TTL_OF_ONLY_RUN }) }),
  ];
  const action = writeOf('create', job, { overlay, probe: true, required: true, repeats, once, ordinal });
  const gate = {
    ...jobGate(ref, job.manifest),
    ...(repeats && { wants: 'the Job has succeeded; after a failure it is run again' }),
    essential: true,
    timeoutSeconds: job.annotations.timeoutSeconds ?? timeoutSeconds,
  };
  return step(verb, ref, { action, gate, uses: job.key, ...more });
}

/** A member must not go, nor a password change, for a Job whose pod cannot start. */
export async function checkRuns(facts: Facts, jobs: Desired[], provided: string[] = []): Promise<Remarks> {
  const checks = jobs.map(async (job) => {
    const ref = runRefOf(job);
    const run = { ...job, key: keyOf(ref), ref, manifest: mergePatched(job.manifest, overlayFor(job)) };
    const isLeft = (await facts.reader.get(run.ref)) !== undefined;
    const { findings = [] } = isLeft ? {} : await validateNew(facts, run);
    return combine(
      refuseZeroRuns(job),
      { findings: findings.map((finding) => ({ ...finding, object: job.ref })) },
      await checkNewPods(facts, job, { oldGoesFirst: true, stops: true, provided }),
    );
  });
  return combineAll(await Promise.all(checks));
}

/** The template by itself: it must name something, and a run that a killed apply left goes. */
export async function planTemplate(facts: Facts, job: Desired, { purpose, subject }: TemplateUse): Promise<ObjectPlan> {
  const named = facts.desired.get(keyOf(subject));
  const refuse = (fault: string, next: string): Remarks =>
    block('invalid-annotation', job, `${Annotation[purpose]} names ${describeRef(subject)}, ${fault}.`, next);
  if (!named) return refuse('which is not in this target', 'Check its name and namespace.');
  if (purpose === 'switchover' && !named.annotations.primary) {
    const next = `Give that the annotation ${Annotation.primary}: KEY=VALUE.`;
    return refuse('which does not say how to know its primary', next);
  }
  const ref = runRefOf(job);
  if (facts.desired.has(keyOf(ref))) {
    const message = `The Job's runs are named ${ref.name}, as another Job in git is.`;
    return block('duplicate-object', job, message, 'Rename one of them.');
  }

  const left = await facts.reader.get(ref);
  if (!left || left instanceof Unreadable || facts.outcomes.get(named.key)?.finishesRotation) return {};
  const title = `Delete ${describeRef(ref)}, which an earlier apply left`;
  const precedes = [{ key: named.key, reason: 'its Job must have ended' }];
  return { procedure: step('discard', ref, { title, action: deleteOf(left), gate: goneGate(ref, left), precedes }) };
}
