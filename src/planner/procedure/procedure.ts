// The words in which planners say what is to be done. Only the compiler, in steps/, turns them into steps.
import type { Workload } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Action, Gate, Roll, Step, WriteAction } from '../../plan/model.js';
import type { JobTask, Task } from '../../plan/receipts.js';
import type { Verb } from '../../plan/verbs.js';
import type { Placement } from './placement.js';
import type { VolumeProcedure } from './volumes.js';

/** A Job that nobody waits for has no gate. Wherever `Done` is `Gate`, as in a pause, such a Job does not compile. */
export type MaybeGate = Gate | undefined;

export type Procedure<Done extends MaybeGate = Gate> =
  | Operation<Done>
  | ProcedureGroup<Done>
  | SingleStep
  | Replace
  | Once<Done>
  | EachMember
  | WhilePaused
  | Holding
  | HeldStep
  | VolumeProcedure;

/** One thing that a runbook would have as a heading. Where operations nest, the outer one gives the title. */
export interface Operation<Done extends MaybeGate = Gate> extends Placement {
  do: 'operation';
  title: string;
  /** `anyone`: a reconciler does the same by applying git. `gateplan-first`: it must not apply git before gateplan has. */
  needs: 'anyone' | 'gateplan' | 'gateplan-first';
  procedure: Procedure<Done>;
}

interface ProcedureGroup<Done extends MaybeGate> extends Placement {
  do: 'in-order' | 'side-by-side';
  parts: Procedure<Done>[];
}

/** At most one action and one gate. */
export interface SingleStep
  extends Placement,
    Described,
    Pick<Step, StepCondition | 'action' | 'gate' | 'handOver' | 'bookkeeping'> {
  do: 'step';
  cluster?: string;
  /** Tells apart the steps that have one verb and one object. */
  number?: number;
  /** Once the step is over, so are these tasks. */
  completes?: Task[];
  /** Once the step is over, these tasks need no receipt any more. */
  forgets?: Task[];
  /** The step writes a part of what git asks for, and so has the safeguards of the apply. */
  appliesPart?: boolean;
  /** The step runs the template of this key, and so waits for whatever that waits for. */
  uses?: string;
}

type StepCondition = 'ifHeld' | 'precondition' | 'postponedUnless' | 'doneIf' | 'guard';

export type StepOptions = Omit<SingleStep, 'do' | 'verb' | 'object'>;

interface Described {
  verb: Verb;
  object: ObjectRef;
  title: string;
  /** What to do if the step fails. */
  wayOut?: string;
}

/** Delete, wait until the object is gone, create. */
export interface Replace extends Placement {
  do: 'replace';
  live: KubeObject;
  /** The pods run on, and the new object adopts them. */
  keepPods?: boolean;
  /** What is done while neither object exists. */
  between?: Procedure;
  remove: Pick<SingleStep, 'title' | 'guard' | 'gate' | 'wayOut'>;
  create: Pick<SingleStep, 'title' | 'gate' | 'why' | 'wayOut' | 'bookkeeping'> & { action: WriteAction };
}

/** Something that must happen exactly once: a Job, an OpsRequest or a Backup. */
export interface Once<Done extends MaybeGate> extends Placement, Described {
  do: 'once';
  /** Absent where an earlier step or an earlier apply has set it going. */
  start?: Action;
  done: Done;
  /** Absent where the object is its own record, as a Backup is. */
  task?: JobTask;
}

/** One member's steps, for each member in turn. The member is chosen when its turn is due, and is called `CHOSEN`. */
export interface EachMember extends Placement {
  do: 'each-member';
  set: ObjectRef;
  roll: Roll;
  /** What the choice of a member looks at, and for how long. */
  watch: Omit<Gate, 'check' | 'wants'>;
  /** An earlier apply may have left a member unchecked. That one goes first, even if it has become the primary since. */
  mayResume: boolean;
  switchovers: SingleStep[];
  unclaims: SingleStep[];
  eviction: SingleStep;
  checks: SingleStep[];
}

/** The body runs in order, while the object of the enclosing `Holding` has no pod. */
export interface WhilePaused extends Placement {
  do: 'while-paused';
  /** Names a move. All that are paused for one move are one sequence. */
  move?: string;
  /** Comes before the pause, and is undone with it. */
  prepare?: Procedure;
  /** Empty if an earlier apply has paused the object. */
  pause: SingleStep[];
  /** What must stay stopped for as long as a Job of the body runs. */
  workload?: Workload;
  /** Comes before the body, and changes no data until a pod of its Job has a node. */
  trial?: Procedure;
  /** Runs if `prepare`, `pause` or `trial` fails. A failure in the body leaves the object paused. */
  onFailure?: Procedure;
  body: (Procedure | undefined)[];
  resume: (Procedure | undefined)[];
}

/** The body may pause, orphan or unsettle the object. If it does, or the object was held, the last step ends the hold. */
export interface Holding extends Placement {
  do: 'holding';
  object: ObjectRef;
  /** An earlier apply has left the object held. */
  isHeld: boolean;
  /** Keys of the Jobs that run meanwhile. */
  jobs?: string[];
  /** For a workload that is stopped: the names of its claims that have data. */
  claims?: string[];
  body: Procedure | undefined;
  /** Git's manifest, which takes back the fields that the body has set. */
  handBack?: WriteAction;
  /** A later step ends the hold, as it deletes the object. */
  staysHeld?: boolean;
}

/** `unsettling` leaves the object of the enclosing `Holding` unlike git. After `releasing`, its own object is not held. */
interface HeldStep extends Placement {
  do: 'unsettling' | 'releasing';
  step: SingleStep;
}

/** gateplan's steps, with the applications that would undo them paused. The steps are in order already. */
export interface ReconcilerPaused {
  do: 'reconciler-paused';
  before?: Procedure;
  /** For each application: the step that pauses it, and the guard that it stays so. */
  pauses: { step: SingleStep; guard: Gate }[];
  body: Step[];
  after?: Procedure;
}

export function step(verb: Verb, object: ObjectRef, more: StepOptions): SingleStep {
  return { do: 'step', verb, object, ...more };
}

export function unsettling(single: SingleStep): Procedure {
  return { do: 'unsettling', step: single };
}

export function releasing(single: SingleStep): Procedure {
  return { do: 'releasing', step: single };
}

type MaybeProcedures<Done extends MaybeGate> = (Procedure<Done> | undefined | false)[];

export function inOrder<Done extends MaybeGate = Gate>(parts: MaybeProcedures<Done>): Procedure<Done> | undefined {
  return grouped('in-order', parts);
}

export function sideBySide<Done extends MaybeGate = Gate>(parts: MaybeProcedures<Done>): Procedure<Done> | undefined {
  return grouped('side-by-side', parts);
}

function grouped<Done extends MaybeGate>(
  how: ProcedureGroup<Done>['do'],
  given: MaybeProcedures<Done>,
): Procedure<Done> | undefined {
  const parts = given.filter((part) => !!part);
  return parts.length > 1 ? { do: how, parts } : parts[0];
}

/** The procedure and all that it contains, outermost first. */
export function partsOf(procedure: Procedure<MaybeGate> | undefined): Procedure<MaybeGate>[] {
  return procedure ? [procedure, ...childrenOf(procedure).flatMap(partsOf)] : [];
}

function childrenOf(procedure: Procedure<MaybeGate>): (Procedure<MaybeGate> | undefined)[] {
  switch (procedure.do) {
    case 'operation':
      return [procedure.procedure];
    case 'in-order':
    case 'side-by-side':
      return procedure.parts;
    case 'while-paused':
      return [procedure.prepare, ...procedure.pause, procedure.trial, ...procedure.body, ...procedure.resume];
    case 'holding':
      return [procedure.body];
    default:
      return [];
  }
}

/** Only an operation can leave a write to a reconciler, so a planner that says nothing loses no step. */
export function needsGateplan(procedure: Procedure<MaybeGate> | undefined): boolean {
  if (!procedure) return false;
  switch (procedure.do) {
    case 'operation':
      return partsOf(procedure).some((part) => part.do === 'operation' && part.needs !== 'anyone');
    case 'in-order':
    case 'side-by-side':
      return procedure.parts.some(needsGateplan);
    case 'holding':
      return procedure.isHeld || needsGateplan(procedure.body);
    default:
      return procedure.do !== 'step' || procedure.action !== undefined;
  }
}
