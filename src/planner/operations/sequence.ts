import type { Workload } from '../../kube/kinds.js';
import { describeRef, type ObjectRef } from '../../kube/object.js';
import type { Hold } from '../../plan/ledger.js';
import type { Step } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import type { Context, Draft, Unit } from '../draft.js';

type Fields = Parameters<Draft['step']>[2];

/** The steps for one workload, in a line. Each part adds its own, so that growth, Jobs and a new template compose. */
export class Sequence {
  readonly hold: Hold | undefined;
  readonly live: Workload | undefined;
  /** The workload as it is, or as it will be once it is recreated from its hold. */
  readonly current: Workload | undefined;
  readonly name: string;
  /** The first step that takes the hold. From there on, the sequence outlives another's failure. */
  disruption: Step | undefined;
  isHeld: boolean;
  isStopped: boolean;
  private tail: Step[] = [];

  constructor(
    readonly context: Context,
    readonly workload: Desired,
    /** Workloads that stop for the same Job share one. */
    readonly id: string,
    /** Keys of the Jobs that this plan runs while it is stopped. */
    readonly jobs: string[],
  ) {
    this.hold = context.ledger.holds.get(workload.key);
    this.live = context.world.live(workload.ref);
    this.current = this.hold && (!this.live || this.live.metadata.deletionTimestamp) ? this.hold.object : this.live;
    this.name = describeRef(workload.ref);
    this.isHeld = this.hold !== undefined;
    this.isStopped = this.isHeld && this.current?.spec?.replicas === 0;
  }

  get last(): Step[] {
    return this.tail;
  }

  /** Adds a step on the workload, after all that came before. */
  add(verb: string, fields: Fields, reason: string, object: ObjectRef = this.workload.ref): Step {
    const step = this.context.draft.step(verb, object, fields);
    this.append([step], reason);
    return step;
  }

  /** The same, for a step before whose action the workload is recorded as held. */
  addHolding(verb: string, fields: Fields, reason: string): Step {
    this.isHeld = true;
    const step = this.add(verb, { ...fields, before: [{ type: 'hold', jobs: this.jobs }] }, reason);
    this.disruption ??= step;
    return step;
  }

  /** Adds steps that run side by side. */
  append(steps: Step[], reason: string): void {
    if (steps.length > 0) this.join({ first: steps, steps, last: steps }, reason);
  }

  appendUnit(unit: Unit, reason: string): void {
    this.join({ first: unit.first, steps: [...unit.first, unit.written], last: [unit.last] }, reason);
  }

  /** Skips ahead to steps that others have added after this sequence's last. */
  continueAfter(steps: Step[]): void {
    if (steps.length > 0) this.tail = steps;
  }

  private join({ first, steps, last }: { first: Step[]; steps: Step[]; last: Step[] }, reason: string): void {
    for (const step of first) for (const earlier of this.tail) this.context.draft.need(step, earlier, reason);
    if (this.isHeld) for (const step of steps) step.sequence = this.id;
    this.tail = last;
  }
}
