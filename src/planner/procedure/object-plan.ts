// What a planner or a policy returns. Small plans combine into larger ones, and nothing is ever edited in place.

import type { Code } from '../../base/codes.js';
import type { Origin } from '../../base/problem.js';
import type { Phase } from '../../kube/hooks.js';
import { type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import { sizeOf } from '../../kube/volumes.js';
import type { Change, Consequence, DataRow, Entry, Finding, Gate, InventoryItem, Risk } from '../../plan/model.js';
import type { Placement } from './placement.js';
import { inOrder, type MaybeGate, type Operation, type Procedure } from './procedure.js';

/** What the reviewer is told, beside the changes and the steps. */
export interface Remarks {
  findings?: Finding[];
  consequences?: Consequence[];
  data?: DataRow[];
}

/** An object as the plan leaves it, for the data map. */
export interface Outcome {
  object: KubeObject;
  /** The old one is deleted first. */
  replaces?: boolean;
  /** A workload has no pod for a while. */
  isStopped?: boolean;
  /** A StatefulSet's scale-down destroys no claim, although git says `whenScaled: Delete`. */
  keepsClaims?: boolean;
  /** For a StatefulSet: gateplan replaces its pods, whatever its update strategy. */
  isRolled?: boolean;
  /** For a StatefulSet: its running pods get the labels of a new selector, and their Services follow them. */
  relabelsPods?: boolean;
  /** For a StatefulSet: the keys of the claims that its members give up, to be rebuilt. */
  givesUp?: string[];
  /** For a workload: a Job works on its data before it starts again. */
  isWorkedOn?: boolean;
  /** For a Secret: its `on-change` Jobs go on where a killed apply left them. */
  finishesRotation?: boolean;
}

export interface ObjectPlan<Done extends MaybeGate = Gate> extends Remarks {
  changes?: Change[];
  /** Of two for one object, the later counts. */
  outcomes?: Outcome[];
  procedure?: Procedure<Done>;
  /** Corrections to the target's state that need no step. */
  remember?: InventoryItem[];
  forget?: string[];
  entries?: Entry[];
  /** For a hook Job: when it runs this time. */
  hookPhase?: Phase;
}

/** By the key of each object. */
export type Plans = ReadonlyMap<string, ObjectPlan<MaybeGate>>;

/** The object that a finding is about, and where git has it. */
export interface Subject {
  ref: ObjectRef;
  origin?: Origin;
}

/** A part that may not apply, as in `isNew && warn(...)`. */
type Optional<T> = T | undefined | false;

/** A plan with all that the parts say. Their procedures run in the order given. */
export function combine<Done extends MaybeGate = Gate>(...parts: Optional<ObjectPlan<Done>>[]): ObjectPlan<Done> {
  return combineAll(parts);
}

export function combineAll<Done extends MaybeGate = Gate>(parts: Optional<ObjectPlan<Done>>[]): ObjectPlan<Done> {
  // Nearly all are empty, for an object that does not change.
  const plans = parts.filter((part) => !!part).filter((part) => Object.values(part).some(Boolean));
  if (plans.length <= 1) return plans[0] ?? {};
  return {
    changes: plans.flatMap(({ changes }) => changes ?? []),
    findings: plans.flatMap(({ findings }) => findings ?? []),
    consequences: plans.flatMap(({ consequences }) => consequences ?? []),
    data: plans.flatMap(({ data }) => data ?? []),
    outcomes: plans.flatMap(({ outcomes }) => outcomes ?? []),
    procedure: inOrder(plans.map(({ procedure }) => procedure)),
    remember: plans.flatMap(({ remember }) => remember ?? []),
    forget: plans.flatMap(({ forget }) => forget ?? []),
    entries: plans.flatMap(({ entries }) => entries ?? []),
    hookPhase: plans.find(({ hookPhase }) => hookPhase)?.hookPhase,
  };
}

/** Places the plan's procedure as a whole, such as by saying why it waits for what comes before. */
export function withPlacement<Done extends MaybeGate>(plan: ObjectPlan<Done>, placement: Placement): ObjectPlan<Done> {
  return { ...plan, procedure: plan.procedure && { ...plan.procedure, ...placement } };
}

/** One operation of these parts, in order. Where they have no step, only their remarks are left. */
export function operation<Done extends MaybeGate = Gate>(
  title: string,
  needs: Operation['needs'],
  ...parts: Optional<ObjectPlan<Done>>[]
): ObjectPlan<Done> {
  const plan = combineAll(parts);
  return plan.procedure ? { ...plan, procedure: { do: 'operation', title, needs, procedure: plan.procedure } } : plan;
}

export function consequence(type: Consequence['type'], object: ObjectRef, message: string, cluster?: string): Remarks {
  return { consequences: [{ type, object, message, cluster }] };
}

/** A row of the plan's Data section. */
export function fate(what: DataRow['fate'], claim: KubeObject, message: string, cluster?: string): Remarks {
  return { data: [{ fate: what, object: refOf(claim), cluster, size: sizeOf(claim), message }] };
}

export function block(code: Code, about: Subject | undefined, message: string, next?: string): Remarks {
  return finding({ severity: 'blocker', code, message, next }, about);
}

export function risk(name: Risk, about: Subject | undefined, message: string, next?: string): Remarks {
  return finding({ severity: 'risk', code: name, risk: name, message, next }, about);
}

export function warn(code: Code, about: Subject | undefined, message: string, next?: string): Remarks {
  return finding({ severity: 'warning', code, message, next }, about);
}

export function note(code: Code, about: Subject | undefined, message: string, next?: string): Remarks {
  return finding({ severity: 'note', code, message, next }, about);
}

export function hasFindings({ findings = [] }: Remarks): boolean {
  return findings.length > 0;
}

function finding(content: Finding, about: Subject | undefined): Remarks {
  return { findings: [{ ...content, object: about?.ref, origin: about?.origin }] };
}

/** For a check of data or availability that the plan rests on, and that could not be run. */
export function unchecked(
  about: Subject | undefined,
  what: string,
  reason: string,
  next = 'To have that checked, grant the planner that permission. "gateplan rbac" prints the roles that it needs.',
): Remarks {
  return risk('unexamined', about, `gateplan could not check ${what}: ${reason}`, next);
}

/** For several objects without which there is no plan. `what` starts a sentence. */
export function unreadable(about: Subject, what: string, reason: string): Remarks {
  return block('unreadable', about, `${what} cannot be read: ${reason}`, 'Plan with credentials that can list them.');
}
