// The words in which planners say what is to be done. Only compile.ts turns them into steps.
import type { Claim, Workload } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Action, Gate, HoldEntry, Need, Receipt, Step, WriteAction } from '../../plan/model.js';

/** A Job that nobody waits for has no gate. Wherever `Done` is `Gate`, as in a pause, such a Job does not compile. */
export type MaybeGate = Gate | undefined;

export type Procedure<Done extends MaybeGate = Gate> =
  SingleStep | Group<Done> | Replace | Once<Done> | Grow | LeaveReceipts | WhilePaused | Holding;

/** What any procedure may say of itself. */
export interface Part {
  /** Why it waits for the part before it. */
  why?: string;
  /** This part brings the object of this key to what git says. So it waits for whatever that object waits for. */
  writes?: string;
  /** Other objects that it waits for, if they have steps. */
  after?: Prerequisite[];
  /** Other objects that wait for it, if they have steps. */
  precedes?: { key: string; reason: string }[];
  /** Once it has begun, another step's failure does not cut it short. */
  sequence?: string;
}

export interface Prerequisite extends Omit<Need, 'step'> {
  key: string;
  /** With one, it gives way where it would close a cycle. */
  rank?: number;
}

/** What the data map adds to whichever step deletes, or applies, an object. */
export interface Safeguard {
  on: 'delete' | 'apply';
  /** That it destroys no more than the plan showed. */
  precondition?: Gate;
  /** That what the object owned has gone too. */
  gate?: Gate;
}

/** What the data map adds to each step on a workload: that nobody has deleted its claims. */
export interface Intact {
  /** For its first write, or for every one. */
  precondition?: Gate;
  /** An operator may replace claims as a part of its work, so only the first write can expect them. */
  isOperated: boolean;
  /** For as long as its pods are starting. */
  guard?: Gate;
}

interface Described {
  /** With the object, it makes the step's id. */
  verb: string;
  object: ObjectRef;
  title: string;
  /** What to do if it fails. */
  wayOut?: string;
}

/** At most one action and one gate. */
export interface SingleStep extends Part, Described {
  do: 'step';
  cluster?: string;
  /** Chooses the member that it is about. */
  turn?: Gate;
  precondition?: Gate;
  postponedUnless?: Gate;
  doneIf?: Gate;
  guard?: Gate;
  action?: Action;
  gate?: Gate;
  /** Once the step is over, this run has succeeded. */
  completes?: Run;
  /** Once the step is over, the object is no longer held. For one that leaves git while it is. */
  endsHold?: boolean;
  /** For a claim, a volume or a reconciler's object: it is held from this step on. */
  takesHold?: Pick<HoldEntry, 'movesTo' | 'only'>;
  /** Before its action, the objects of these keys are no longer held, and the Jobs of these have never run. */
  settles?: { holds: string[]; jobs?: string[] };
  /** It is about the volume that this claim is yet to get. With the volume's hold, the claim's ends. */
  volumeOf?: ObjectRef;
  ifHeld?: boolean;
  bookkeeping?: boolean;
  handOver?: Step['handOver'];
  /** The object of the enclosing `Holding` is held from this step on. */
  takesWorkloadHold?: boolean;
  /** It writes a part of what git asks for, and so has the safeguards of the apply. */
  appliesPart?: boolean;
  /** Once the step is over, the receipts of these keys go. */
  forgets?: string[];
  /** It runs the template of this key, and so waits for whatever that waits for. */
  uses?: string;
}

export interface Group<Done extends MaybeGate> extends Part {
  do: 'in-order' | 'side-by-side';
  parts: Procedure<Done>[];
}

/** Delete, wait until it is gone, create. */
export interface Replace extends Part {
  do: 'replace';
  live: KubeObject;
  /** Its pods run on, and the new object adopts them. */
  keepPods?: boolean;
  /** What is done while neither exists. */
  between?: Procedure;
  remove: { title: string; guard?: Gate; gate?: Gate; wayOut?: string };
  create: { title: string; action: WriteAction; gate?: Gate; why?: string; wayOut?: string; bookkeeping?: boolean };
}

/** What a receipt is kept for. */
export interface Run extends Omit<Receipt, 'outcome'> {
  key: string;
}

/** Something that must happen exactly once: a Job, an OpsRequest, a Backup or a snapshot. */
export interface Once<Done extends MaybeGate> extends Part, Described {
  do: 'once';
  /** Absent where an earlier step or an earlier apply has set it going. */
  start?: Action;
  done: Done;
  /** Absent where the object is its own record, as a snapshot is. */
  run?: Run;
}

export interface Expansion extends Pick<Part, 'after'> {
  claim: Claim;
  size: string;
  cluster?: string;
}

/** Asks claims to grow, all at once. A gate on their real capacity must follow. */
export interface Grow extends Part {
  do: 'grow';
  claims: Expansion[];
}

export interface ClaimRecord {
  claim: Claim;
  /** The names of Jobs that have mounted it. */
  ran: string[];
  /** The names of upgrade Jobs that have passed it by. With none, any such earlier mark is removed. */
  skipped: string[];
}

/** Records on each claim which Jobs have run on it. That outlives the target's state. */
export interface LeaveReceipts extends Part {
  do: 'leave-receipts';
  claims: ClaimRecord[];
}

/** The body runs in order, while the object of the enclosing `Holding` has no pod. */
export interface WhilePaused extends Part {
  do: 'while-paused';
  /** Names a move. All that are paused for one move are one sequence. */
  move?: string;
  /** Comes before the pause, and is undone with it. */
  prepare?: Procedure;
  /** The hold is recorded before each of their actions. None, if an earlier apply has paused it. */
  pause: SingleStep[];
  /** What must stay stopped for as long as a Job of the body runs. */
  workload?: Workload;
  /** Comes before the body, and changes no data. */
  trial?: Procedure;
  /** Runs if `prepare`, `pause` or `trial` fails. A failure in the body leaves it paused. */
  onFailure?: Procedure;
  body: (Procedure | undefined)[];
  resume: SingleStep[];
}

/** Within it, an object may be paused or orphaned. If it is, or already was, the last step releases its hold. */
export interface Holding extends Part {
  do: 'holding';
  object: ObjectRef;
  /** An earlier apply has left it held. */
  isHeld: boolean;
  /** Keys of the Jobs that run while it is held. */
  jobs: string[];
  /** For a workload that is stopped: the names of its claims that have data. */
  claims?: string[];
  body: Procedure | undefined;
  /** For one that is paused: git's manifest, which takes back the fields that pausing and resuming have set. */
  handBack?: WriteAction;
  /** It leaves git, and the step that deletes it ends its hold. */
  staysHeld?: boolean;
}

export function step(verb: string, object: ObjectRef, more: Omit<SingleStep, 'do' | 'verb' | 'object'>): SingleStep {
  return { do: 'step', verb, object, ...more };
}

type Parts<Done extends MaybeGate> = (Procedure<Done> | undefined | false)[];

export function inOrder<Done extends MaybeGate = Gate>(parts: Parts<Done>): Procedure<Done> | undefined {
  return grouped('in-order', parts);
}

export function sideBySide<Done extends MaybeGate = Gate>(parts: Parts<Done>): Procedure<Done> | undefined {
  return grouped('side-by-side', parts);
}

function grouped<Done extends MaybeGate>(how: Group<Done>['do'], given: Parts<Done>): Procedure<Done> | undefined {
  const parts = given.filter((part) => !!part);
  return parts.length > 1 ? { do: how, parts } : parts[0];
}

/** The procedure and all that it contains, outermost first. */
export function partsOf(procedure: Procedure<MaybeGate> | undefined): Procedure<MaybeGate>[] {
  return procedure ? [procedure, ...childrenOf(procedure).flatMap(partsOf)] : [];
}

function childrenOf(procedure: Procedure<MaybeGate>): (Procedure<MaybeGate> | undefined)[] {
  switch (procedure.do) {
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
