import type { Phase } from '../kube/hooks.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import type { Origin } from '../kube/problem.js';
import type { Ledger } from '../plan/ledger.js';
import {
  type Bookkeeping,
  type Change,
  type Consequence,
  type Finding,
  MAIN_CLUSTER,
  type Need,
  type Risk,
  type Step,
} from '../plan/model.js';
import type { Profile } from '../plan/profile.generated.js';
import type { Catalog } from './catalog.js';
import type { IgnoreRule } from './compare/ignore-rules.js';
import type { Desired, Resolved } from './desired.js';
import type { ImageRule } from './guards/image-rules.js';
import type { World } from './world.js';

/** What every part of the planner reads. */
export interface Context {
  target: { name: string; namespace: string; owner: string };
  desired: Map<string, Desired>;
  dormant: Resolved['dormant'];
  ledger: Ledger;
  catalog: Catalog;
  world: World;
  imageRules: ImageRule[];
  profiles: Profile[];
  ignore: IgnoreRule[];
  /** Sources that exist and hold no object. */
  emptySources: string[];
  refresh: boolean;
  draft: Draft;
}

/** All the steps for one object, as the ordering sees them. */
export interface Unit {
  /** These wait for whatever the object waits for. */
  first: Step[];
  /** Once its action is done, the object exists as git describes it. */
  written: Step;
  /** Once its gate is open, the object is ready, or gone. */
  last: Step;
  /** A sequence's first disruptive step. It waits for all that the rest will need, so that no downtime is spent waiting. */
  disruption?: Step;
  /** For a hook Job: when it runs this time. */
  phase?: Phase;
}

export interface Subject {
  ref: ObjectRef;
  origin?: Origin;
}

export function unitOf(first: Step, last = first): Unit {
  return { first: [first], written: first, last };
}

/** The plan for a target, while it is being drawn up. */
export class Draft {
  readonly steps: Step[] = [];
  readonly units = new Map<string, Unit>();
  readonly changes = new Map<string, Change>();
  readonly findings: Finding[] = [];
  readonly consequences: Consequence[] = [];
  readonly bookkeeping: Bookkeeping = { remember: [], forget: [], dropReceipts: [], entries: [] };
  /** Needs that give way where they would close a cycle. Higher ranks give way first. */
  readonly yielding = new Map<Need, number>();

  /** Adds a step that starts once each of `after` is open. */
  step(
    verb: string,
    object: ObjectRef,
    fields: Omit<Step, 'id' | 'cluster' | 'needs'> & { cluster?: string },
    ...after: Link[]
  ): Step {
    const cluster = fields.cluster ?? MAIN_CLUSTER;
    const id = `${verb} ${keyOf(object)}${cluster === MAIN_CLUSTER ? '' : ` in ${cluster}`}`;
    const step: Step = { id, object, ...fields, cluster, needs: [] };
    this.steps.push(step);
    for (const [earlier, reason] of after) if (earlier) this.need(step, earlier, reason);
    return step;
  }

  need(step: Step, earlier: Step, reason: string, until: Need['until'] = 'open', rank?: number): void {
    const need = { step: earlier.id, until, reason };
    step.needs.push(need);
    if (rank !== undefined) this.yielding.set(need, rank);
  }

  change(change: Change): void {
    this.changes.set(change.cluster ? `${keyOf(change.object)} in ${change.cluster}` : keyOf(change.object), change);
  }

  consequence(type: Consequence['type'], object: ObjectRef, message: string, cluster?: string): void {
    this.consequences.push({ type, object, message, cluster });
  }

  block(code: string, about: Subject | undefined, message: string, next?: string): void {
    this.find({ severity: 'blocker', code, message, next }, about);
  }

  risk(risk: Risk, about: Subject | undefined, message: string, next?: string): void {
    this.find({ severity: 'risk', code: risk, risk, message, next }, about);
  }

  warn(code: string, about: Subject | undefined, message: string, next?: string): void {
    this.find({ severity: 'warning', code, message, next }, about);
  }

  note(code: string, about: Subject | undefined, message: string, next?: string): void {
    this.find({ severity: 'note', code, message, next }, about);
  }

  private find(finding: Finding, about: Subject | undefined): void {
    this.findings.push({ ...finding, object: about?.ref, origin: about?.origin });
  }
}

/** An earlier step, if there is one, and why it comes first. */
export type Link = [step: Step | undefined, reason: string];
