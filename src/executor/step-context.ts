import type { LimitFunction } from 'p-limit';
import type { ApplyEvent, StepLabel, StepResult } from '../plan/events.js';
import type { Step, TargetPlan } from '../plan/model.js';
import type { Redactor } from '../report/redaction.js';
import type { Halt } from './halt.js';
import type { Clusters, Observer } from './observer.js';
import type { PlannedObject, Revealed } from './planned-objects.js';
import type { Recorder } from './recorder.js';
import type { Writer } from './writer.js';

export interface StepContext {
  target: TargetPlan;
  objects: Map<string, PlannedObject>;
  /** Secret values, by the key that git has for each object. */
  secrets?: Map<string, Revealed>;
  superseded: Set<string>;
  /** How many steps come before these, for their numbers. */
  numberedAfter?: number;
  clusters: Clusters;
  observer: Observer;
  /** Absent when only gates are run. */
  writing?: { writer: Writer; recorder: Recorder; limit: LimitFunction };
  commit?: string;
  /** Moves the target's `deployBranch` to the commit, and says what it did. */
  push?(): Promise<string>;
  halt: Halt;
  redactor: Redactor;
  wait: boolean;
  timeoutSeconds: number;
  admit(step: Step): Promise<boolean>;
  tell(event: ApplyEvent): void;
}

export type Ending = Omit<StepResult, keyof StepLabel>;

/** One step as it is carried out, with its late values filled in. */
export interface Attempt {
  step: Step;
  object: PlannedObject | undefined;
  label: StepLabel;
  /** Tells that the step has started. Only the first call counts. */
  begin(): void;
  /** Lets the steps go that need only its write. */
  written(): void;
}
