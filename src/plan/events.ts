// What an apply tells its caller, as it happens. `--format json` prints these, one to a line.

import type { Problem } from '../base/problem.js';
import type { ObjectRef } from '../kube/object.js';

/** Why a gate is not open, from the objects that it suspects. */
export interface Evidence {
  object: ObjectRef;
  events: string[];
  log?: { container: string; lines: string[] };
}

export interface StepLabel {
  id: string;
  /** Its number in the plan, from 1. */
  number: number;
  title: string;
}

export interface StepResult extends StepLabel {
  /** `unfinished` was under way when the apply stopped; `skipped` needed nothing done, or was done by an earlier run. */
  outcome: 'done' | 'skipped' | 'failed' | 'unfinished' | 'not-started';
  /** Since the target's apply began. */
  startedMs?: number;
  endedMs?: number;
  wants?: string;
  /** What its gate last saw, or why it failed or was skipped. */
  detail?: string;
  evidence?: Evidence[];
  wayOut?: string;
  /** Its Job has failed, and resuming this plan does not run a Job again. */
  needsNewPlan?: true;
}

export interface TargetResult {
  target: string;
  digest: string;
  /** `not-started`: a target that it comes after did not succeed. `declined`: the answer at a --step prompt was no. */
  outcome: 'succeeded' | 'failed' | 'interrupted' | 'declined' | 'stale' | 'lock-lost' | 'not-started';
  /** An earlier apply finished this plan, so nothing was written and only its gates were checked. */
  alreadyApplied?: true;
  /** The plan was of the target's removal, and its state is gone too. */
  removed?: true;
  elapsedMs: number;
  steps: StepResult[];
  /** The steps that put things back after a failure, numbered on from those of the plan. */
  fallback?: StepResult[];
  /** Workloads that an unfinished sequence leaves stopped, hibernated or without their controller, and its claims and volumes. */
  held: ObjectRef[];
  /** What went wrong outside any gate. */
  problems: Problem[];
}

export type ApplyEvent = { target: string } & (
  | { type: 'target-started'; digest: string; steps: number; resumed: boolean; alreadyApplied?: true }
  | { type: 'lock-waiting'; holder: string }
  | { type: 'step-started'; step: StepLabel }
  /** Sent whenever what the gate sees changes. */
  | { type: 'step-waiting'; step: StepLabel; wants: string; sees: string }
  | { type: 'step-finished'; step: StepResult }
  | { type: 'target-finished'; result: TargetResult }
);
