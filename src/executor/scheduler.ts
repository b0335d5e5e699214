import { groupBy } from '../base/grouping.js';
import type { Step } from '../plan/model.js';

/** Carries out a step, calls `written` once the action is done, and resolves to whether the gate has opened. */
export type RunStep = (step: Step, written: () => void) => Promise<boolean>;

/** Runs every step as soon as its needs are met, side by side. Resolves when nothing runs and nothing more can start. */
export function schedule(steps: Step[], run: RunStep): Promise<void> {
  const unmet = new Map(steps.map((step) => [step, step.needs.length]));
  const dependants = groupBy(steps, ({ needs }) => needs.map((need) => `${need.until} ${need.step}`));

  return new Promise((resolve, reject) => {
    let running = 0;
    const announce = (event: string): void => {
      const waiting = dependants.get(event) ?? [];
      dependants.delete(event);
      for (const step of waiting) {
        unmet.set(step, (unmet.get(step) ?? 0) - 1);
        if (unmet.get(step) === 0) start(step);
      }
    };
    const start = (step: Step): void => {
      running++;
      const finish = (isOpen: boolean): void => {
        if (isOpen) for (const until of ['written', 'open']) announce(`${until} ${step.id}`);
        if (--running === 0) resolve();
      };
      // The run is deferred, so that a long chain of steps with nothing to do cannot overflow the stack.
      Promise.resolve()
        .then(() => run(step, () => announce(`written ${step.id}`)))
        .then(finish)
        .catch(reject);
    };
    for (const step of steps) if (step.needs.length === 0) start(step);
    if (running === 0) resolve();
  });
}
