// A step that writes an object, waits for a gate, or both.

import { isJournaled } from './planned-objects.js';
import type { Attempt, Ending, StepContext } from './step-context.js';
import type { StepGates } from './step-gates.js';

/** `isDone`: the write is not needed, and only the gate is left. */
export async function runWrite(
  attempt: Attempt,
  isDone: boolean,
  context: StepContext,
  gates: StepGates,
): Promise<Ending> {
  const { step, object, label } = attempt;
  const { writing, wait, redactor } = context;
  const skipsGate = step.gate !== undefined && !wait && !step.gate.essential;
  // The watches start now, so that they are ready by the time that the write is done.
  const [guard, gate] = [gates.watched(step, step.guard), gates.watched(step, skipsGate ? undefined : step.gate)];
  if (guard || !step.action || isDone) attempt.begin();
  const refusal = (await gates.pass(step, label, guard)).ending ?? gates.checkCopy(step);
  if (refusal) return refusal;

  const written = await write(attempt, isDone, context);
  if (typeof written !== 'string') return written;
  attempt.written();

  const { ending, sees } = await gates.pass(step, label, gate, guard);
  if (ending) return ending;
  if (isJournaled(step, object)) writing?.recorder.finish(step, skipsGate ? [] : step.after);
  if (written === 'not-needed' && !gate) return { outcome: 'skipped', detail: 'already done' };
  return { outcome: 'done', detail: skipsGate ? 'not waited for' : sees && redactor.line(sees) };
}

/** Returns an ending if the step is over without its gate. */
async function write(
  { step, object, begin }: Attempt,
  isDone: boolean,
  { writing, halt, observer }: StepContext,
): Promise<Ending | 'done' | 'not-needed'> {
  if (!writing || !step.action || !object || isDone) {
    if (step.before) await writing?.writer.recordIntent(step, object);
    return step.action ? 'not-needed' : 'done';
  }
  const result = await writing.limit(async () => {
    if (halt.stops(step)) return undefined;
    begin();
    halt.commitTo(step);
    return writing.writer.write(step, object);
  });
  switch (result?.state) {
    case undefined:
      return { outcome: 'not-started' };
    case 'disowned':
      return { outcome: 'skipped', detail: `left in place, and forgotten: ${result.reason}` };
    case 'forbidden':
      return { outcome: 'skipped', detail: 'these credentials may not write it' };
    case 'done':
      return 'not-needed';
    case 'written':
      if (result.object) observer.wrote(step.cluster, result.object);
      return 'done';
  }
}
