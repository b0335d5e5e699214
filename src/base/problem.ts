import type { ObjectRef } from '../kube/object.js';
import type { Code } from './codes.js';

/** A place in the repository. `file` is relative to its root, with forward slashes. */
export interface Origin {
  file: string;
  line?: number;
}

/** A mistake or a caution, as a value, so that all of them can be reported in one run. */
export interface Problem {
  code: Code;
  /** The cause, in plain words. Never with a value that may be secret. */
  message: string;
  /** What to do about it. */
  next?: string;
  object?: ObjectRef;
  origin?: Origin;
}

/** A notice says what is about to happen, and finds no fault. */
export function isNotice({ code }: Problem): boolean {
  return code === 'fetching';
}

export const ExitCode = { ok: 0, error: 1, changes: 2, blocked: 3, stale: 4, failed: 5, locked: 6 } as const;
export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];

/** An expected failure. Users see its problems, never a stack trace. */
export class GateplanError extends Error {
  readonly problems: Problem[];
  readonly exitCode: ExitCode;

  constructor(problems: Problem | Problem[], exitCode: ExitCode = ExitCode.error) {
    const all = [problems].flat();
    super(all.map((problem) => problem.message).join('\n'));
    this.name = 'GateplanError';
    this.problems = all;
    this.exitCode = exitCode;
  }
}
