import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, and throws if the task has been superseded, which is how a task ends early. */
export type Pause = (ms: number) => Promise<void>;

/** Runs one task for each object. A new situation ends the object's task, and then starts the next. */
export class Lives {
  private readonly tasks = new Map<string, { situation: string; stopper: AbortController; done: Promise<void> }>();

  enter(uid: string, situation: string, task: (pause: Pause) => Promise<void>): void {
    const previous = this.tasks.get(uid);
    if (previous?.situation === situation) return;
    previous?.stopper.abort();
    const stopper = new AbortController();
    const { signal } = stopper;
    const done = (previous?.done ?? Promise.resolve())
      .then(() => (signal.aborted ? undefined : task((ms) => sleep(ms, undefined, { signal }))))
      .catch((error: Error) => {
        if (!signal.aborted) process.stderr.write(`lab: the simulation failed: ${error.stack}\n`);
      });
    this.tasks.set(uid, { situation, stopper, done });
  }

  end(uid: string): void {
    this.tasks.get(uid)?.stopper.abort();
    this.tasks.delete(uid);
  }
}
