// A probe's step makes it, watches it and removes it, unjournaled: until a later step has begun, the step is done again.

import { pause } from '../cluster/abort.js';
import type { Step, WriteAction } from '../plan/model.js';
import { isFinished } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';
import { startStopwatch } from '../state/stopwatch.js';
import type { Watched } from './await-gate.js';
import type { Probe } from './probe.js';
import type { Attempt, Ending, StepContext } from './step-context.js';
import { REPEAT_MS, type StepGates } from './step-gates.js';

export async function runProbe(
  attempt: Attempt,
  probe: Probe,
  context: StepContext,
  gates: StepGates,
): Promise<Ending> {
  const { step, label } = attempt;
  const { redactor, halt, writing } = context;
  const { repeats, staysOnFailure, once } = step.action as WriteAction;
  if (once && writing && isRecorded(step, writing.recorder.state)) {
    await probe.remove();
    return { outcome: 'skipped', detail: 'done by an earlier run' };
  }
  const [guard, gate] = [gates.watched(step, step.guard), gates.watched(step, step.gate) as Watched];
  attempt.begin();
  const { ending: unguarded } = await gates.pass(step, label, guard);
  if (unguarded) return unguarded;

  for (const waited = startStopwatch(); ; await pause(REPEAT_MS)) {
    const refusal = once && (await probe.isLeft()) ? undefined : await probe.create();
    if (refusal) return refused(step, probe, refusal, context);
    const stopFollowing = probe.follow(gate.view, (line) => gates.tellWaiting(label, gate.gate, line));
    const result = await gates.watch(step, label, gate, guard).finally(stopFollowing);
    const hasTime = waited() < gates.timeoutOf(gate) * 1000 && !halt.stops(step);
    if (repeats && result.outcome === 'failed' && hasTime) {
      gates.tellWaiting(label, gate.gate, `${result.verdict.sees}; it is run again`);
      continue;
    }
    const ending = await gates.endingOf(step, result, gate, guard);
    if (!ending && guard) gates.copies.after(step, guard);
    if (!ending && once) await writing?.recorder.enterAndSave(step.after ?? []);
    // An interrupt must not end a Job halfway that the next run can wait for.
    const stays = ending?.outcome === 'failed' ? staysOnFailure : ending && once;
    if (!stays) await probe.remove();
    if (!ending) writing?.recorder.enter(step.after ?? []);
    return ending ?? { outcome: 'done', detail: redactor.line(result.verdict.sees) };
  }
}

function isRecorded({ after = [] }: Step, { receipts }: TargetState): boolean {
  return after.some((entry) => entry.type === 'receipt' && isFinished(receipts.get(entry.key)));
}

function refused({ wayOut }: Step, { isRequired }: Probe, reason: string, { halt, redactor }: StepContext): Ending {
  const detail = `the server refused it: ${redactor.text(reason)}`;
  if (!isRequired) return { outcome: 'skipped', detail };
  halt.because('failed');
  return { outcome: 'failed', detail, wayOut };
}
