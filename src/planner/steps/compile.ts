// Turns procedures into steps. Only this folder gives a step its id, its hold or its receipts.

import { distinct, groupBy } from '../../base/grouping.js';
import { jsonEqual } from '../../kube/json.js';
import { SEQUENCE_MANAGER } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { MAIN_CLUSTER, type Step } from '../../plan/model.js';
import { completionOf, forgetting, receiptOf } from '../../plan/receipts.js';
import { deleteOf, goneGate, orphanedGate } from '../procedure/deletion.js';
import { whilePresent } from '../procedure/gate-parts.js';
import type { Prerequisite } from '../procedure/placement.js';
import { stillStoppedGuard } from '../procedure/pods-gone.js';
import {
  type Holding,
  type MaybeGate,
  type Once,
  type Procedure,
  partsOf,
  type Replace,
  type SingleStep,
  step,
  type WhilePaused,
} from '../procedure/procedure.js';
import { type Draft, draft, holdEntry, releaseEntry } from './draft.js';
import { stepsForEachMember } from './each-member.js';
import { type Anchors, type Edge, edgesBetween, type Graph, joinGroups, stepId, type UnorderedStep } from './graph.js';
import { findSharedPauses, type SharedPauses } from './pauses.js';
import { type Safeguards, withIntactClaims, withSafeguard } from './safeguards.js';
import { stepsOnVolume } from './volumes.js';

type AnyProcedure = Procedure<MaybeGate>;

/** The steps of one procedure, as its neighbours see them. */
interface Extent extends Omit<Anchors, 'disruption'> {
  /** Why the first steps wait for what comes before. */
  why?: string;
}

/** What encloses the procedure that is being compiled. */
interface Scope {
  /** The key of the object that the procedure was planned for. */
  key: string;
  operation?: string;
  hold?: PendingHold;
}

/** The hold that steps may take, or are under. */
interface PendingHold extends Pick<Holding, 'jobs' | 'claims'> {
  sequence: string;
  isTaken: boolean;
  takenBy?: string;
  /** The steps are in the sequence even if they take no hold, as when others are paused for the same move. */
  isShared?: boolean;
}

const NO_SAFEGUARDS: Safeguards = { losses: new Map(), intact: new Map() };

/** `procedures`: by the key of the object that each is for. */
export function compile(
  procedures: ReadonlyMap<string, AnyProcedure | undefined>,
  safeguards = NO_SAFEGUARDS,
): Graph & { fallbacks: { on: string[]; graph: Graph }[] } {
  const compiler = new Compiler(findSharedPauses([...procedures.values()]), safeguards);
  const graph = compiler.compileAll(procedures);
  // A fallback starts a workload on the claims that it had, and not on those that the plan was to give it.
  const intact = new Map([...safeguards.intact].map(([key, one]) => [key, { ...one, guard: undefined }]));
  const fallbacks = [...groupBy(compiler.attempts, ({ sequence }) => sequence).values()].map((attempts) => ({
    on: distinct(attempts.flatMap(({ steps }) => steps)).sort(),
    graph: compile(new Map(attempts.map(({ onFailure }, at) => [String(at), onFailure])), { ...NO_SAFEGUARDS, intact }),
  }));
  return { ...graph, fallbacks: fallbacks.sort((left, right) => (String(left.on) < String(right.on) ? -1 : 1)) };
}

/** Compiles a step that ordering adds, which only waits. */
export function compileWait(wait: SingleStep): UnorderedStep {
  return { id: stepId(wait), object: wait.object, title: wait.title, gate: wait.gate, cluster: MAIN_CLUSTER };
}

class Compiler {
  /** The steps by id, so that a step which several procedures contain is made once, and waits for all of them. */
  private readonly steps = new Map<string, UnorderedStep>();
  private readonly edges: Edge[][] = [];
  private readonly anchors = new Map<string, Anchors>();
  private readonly prerequisites: (Prerequisite & { of: string[] })[] = [];
  private readonly disruptions = new Map<string, string | undefined>();
  private readonly followers: (Omit<Prerequisite, 'until'> & { of: string[] })[] = [];
  private readonly firstRuns = new Map<string, Extent>();
  /** The keys of the objects that a step writes. */
  private readonly written = new Set<string>();
  /** Every id, as often as it was met. */
  private readonly emitted: string[] = [];
  /** The ids of the steps that keep a workload down, which their failure would start again. */
  private readonly down = new Set<string>();
  readonly attempts: { sequence: string; steps: string[]; onFailure: Procedure }[] = [];

  constructor(
    private readonly pauses: SharedPauses,
    private readonly safeguards: Safeguards,
  ) {}

  compileAll(procedures: ReadonlyMap<string, AnyProcedure | undefined>): Graph {
    for (const [key, procedure] of procedures) {
      const whole = this.compile(procedure, { key });
      if (!whole) continue;
      const { first, written } = this.anchors.get(key) ?? { first: whole.first, written: whole.last };
      this.anchors.set(key, { first, written, last: whole.last, disruption: this.disruptions.get(key) });
    }
    const outside = this.prerequisites.flatMap(({ of, key, ...need }) => {
      const other = this.anchors.get(key);
      return edgesBetween(of, (need.until === 'open' ? other?.last : other?.written) ?? [], need);
    });
    const following = this.followers.flatMap(({ key, of, ...need }) =>
      edgesBetween(this.anchors.get(key)?.first ?? [], of, { ...need, until: 'open' }),
    );
    return {
      steps: [...this.steps.values()].map((one) =>
        one.gate && this.down.has(one.id) ? { ...one, gate: { ...one.gate, whileDown: true } } : one,
      ),
      edges: [...this.edges.flat(), ...outside, ...following],
      anchors: new Map([...this.anchors, ...this.firstRuns]),
    };
  }

  private compile(procedure: AnyProcedure | undefined, scope: Scope): Extent | undefined {
    if (!procedure) return undefined;
    const { sequence, writes, after = [], precedes = [] } = procedure;
    const hold = sequence ? { sequence, isTaken: false, isShared: true } : scope.hold;
    const extent = this.expand(procedure, { ...scope, hold });
    if (!extent) return undefined;
    const { first, written, last } = extent;
    for (const follower of precedes) this.followers.push({ ...follower, of: last });
    for (const prerequisite of after) this.prerequisites.push({ ...prerequisite, of: first });
    if (writes) this.anchors.set(writes, { first, written, last });
    return { ...extent, why: procedure.why ?? extent.why };
  }

  private expand(procedure: AnyProcedure, scope: Scope): Extent | undefined {
    switch (procedure.do) {
      case 'operation':
        return this.compile(procedure.procedure, { ...scope, operation: scope.operation ?? procedure.title });
      case 'in-order':
        return this.inOrder(procedure.parts.map((part) => this.compile(part, scope)));
      case 'side-by-side':
        return sideBySide(procedure.parts.map((part) => this.compile(part, scope)));
      case 'step':
        return this.emit(procedure, scope);
      case 'replace':
        return this.replace(procedure, scope);
      case 'once':
        return this.once(procedure, scope);
      case 'each-member':
        return this.compile(stepsForEachMember(procedure), scope);
      case 'while-paused':
        return this.whilePaused(procedure, scope);
      case 'holding':
        return this.holding(procedure, scope);
      case 'unsettling':
        return this.unsettling(procedure.step, scope);
      case 'releasing':
        return this.releasing(procedure.step, scope);
      default:
        return this.compile(stepsOnVolume(procedure), scope);
    }
  }

  private emit(single: Draft, { key, operation, hold }: Scope): Extent {
    const { object, title, cluster = MAIN_CLUSTER, ifHeld, postponedUnless, doneIf, action, wayOut } = single;
    const { handOver, bookkeeping, completes = [], forgets = [], uses, compiled } = single;
    const after = [...completes.map(completionOf), ...forgets.map(forgetting)];
    const id = this.idFor(single);
    const first = this.steps.get(id) ?? {
      ...{ id, object, title, cluster, procedure: key, bookkeeping, handOver, ifHeld, postponedUnless, doneIf },
      ...{ ...this.gatesOf(single), action, wayOut },
      sequence: hold?.isTaken || hold?.isShared ? hold.sequence : undefined,
      // Only once a step's gate is open does it complete a task.
      after: after.length > 0 ? after : undefined,
      ...compiled,
    };
    // A move comes before its users, whose titles say what else is done in their stop.
    this.steps.set(id, { ...first, operation });
    this.emitted.push(id);
    const extent = { first: [id], written: [id], last: [id] };
    if (uses && !this.firstRuns.has(uses)) this.firstRuns.set(uses, extent);
    return { ...extent, why: single.why };
  }

  /** Procedures share a step only if it writes the same. Two users of one claim may each have their own mark for it. */
  private idFor(single: SingleStep): string {
    for (let other = 1; ; other++) {
      const id = stepId(single) + (other > 1 ? ` #${other}` : '');
      if (!this.steps.has(id) || jsonEqual(this.steps.get(id)?.action, single.action)) return id;
    }
  }

  private gatesOf(single: SingleStep): Pick<Step, 'precondition' | 'guard' | 'gate'> {
    const key = keyOf(single.object);
    const intact = single.action && !single.bookkeeping ? this.safeguards.intact.get(key) : undefined;
    const safe = withSafeguard(single, this.safeguards.losses.get(key));
    const isExpected = intact && !(intact.isOperated && this.written.has(key));
    if (intact) this.written.add(key);
    const { precondition, guard, gate } = isExpected ? withIntactClaims(safe, intact) : safe;
    return { precondition, guard, gate };
  }

  /** A hold is recorded before anything is stopped or orphaned. */
  private unsettling(single: SingleStep, scope: Scope): Extent | undefined {
    const hold = holdIn(scope);
    hold.isTaken = true;
    hold.takenBy ??= stepId(single);
    return this.compile(draft(single, { before: [holdEntry({ jobs: hold.jobs ?? [], claims: hold.claims })] }), scope);
  }

  private releasing(single: SingleStep, scope: Scope): Extent | undefined {
    return this.compile(draft(single, { after: [releaseEntry(keyOf(single.object))] }), scope);
  }

  private inOrder(given: (Extent | undefined)[]): Extent | undefined {
    const [head, ...rest] = given.filter((extent) => extent !== undefined);
    return head && rest.reduce((earlier, next) => this.join(earlier, next), head);
  }

  private join(earlier: Extent, next: Extent): Extent {
    const link = { name: `after ${earlier.last[0]}`, reason: next.why ?? 'it comes next' };
    const { steps, edges } = joinGroups(next.first, earlier.last, link);
    const { sequence } = this.steps.get(next.first[0] ?? '') ?? {};
    for (const barrier of steps) this.steps.set(barrier.id, { ...barrier, sequence });
    this.edges.push(edges);
    return { ...earlier, written: next.written, last: next.last };
  }

  private replace({ live, keepPods, remove, between, create }: Replace, scope: Scope): Extent | undefined {
    const ref = refOf(live);
    const creation = step(keepPods ? 'recreate' : 'create', ref, { why: 'the old one must be gone', ...create });
    const removal = step(keepPods ? 'orphan' : 'delete', ref, {
      gate: keepPods ? orphanedGate(ref) : goneGate(ref, live),
      ...remove,
      action: { ...deleteOf(live, keepPods), replacedBy: stepId(creation) },
    });
    // Once the old object has gone, another step's failure must not keep the new one from coming.
    const together = keepPods || scope.hold?.isTaken ? {} : { sequence: keyOf(ref) };
    return this.inOrder([
      keepPods ? this.unsettling(removal, scope) : this.emit(draft(removal, together), scope),
      this.compile(between, scope),
      this.emit(draft(creation, together), scope),
    ]);
  }

  /** The start is recorded before it happens. In a pause, the run is guarded, and nothing skips its gate. */
  private once({ verb, object, title, wayOut, start, done, task }: Once<MaybeGate>, scope: Scope): Extent {
    const stopped = this.pauses.workloadsOf.get(keyOf(object));
    const run = step(verb, object, {
      title,
      wayOut,
      guard: stopped && stillStoppedGuard(stopped, this.pauses.jobsOf.get(holdIn(scope).sequence) ?? []),
      action: start,
      gate: done && (stopped ? { ...whilePresent(done), essential: true } : done),
      completes: done && task && [task],
    });
    const receipts = task && {
      before: [receiptOf(task, done ? 'started' : 'launched')],
      onFailure: [receiptOf(task, 'failed')],
    };
    return this.emit(draft(run, receipts), scope);
  }

  private whilePaused(paused: WhilePaused, scope: Scope): Extent | undefined {
    const { move, prepare, pause, trial, onFailure, body, resume } = paused;
    const [hold, from] = [holdIn(scope), this.emitted.length];
    const prepared = this.compile(prepare, scope);
    hold.isShared ||= move !== undefined;
    const down = this.emitted.length;
    const attempted = [
      ...pause.map((single) => (single.action ? this.unsettling(single, scope) : this.compile(single, scope))),
      this.compile(trial, scope),
    ];
    // The runs of one Job may have to take turns on a node, or under a quota.
    const takeTurns = partsOf(trial).filter((part) => part.do === 'once').length > 1;
    if (partsOf(onFailure).some((part) => part.do === 'step' && part.verb === 'undo-stop'))
      for (const id of this.emitted.slice(down)) if (!takeTurns || !this.steps.get(id)?.onFailure) this.down.add(id);
    if (onFailure) this.attempts.push({ sequence: hold.sequence, steps: this.emitted.slice(from), onFailure });
    return this.inOrder([prepared, ...attempted, ...[...body, ...resume].map((part) => this.compile(part, scope))]);
  }

  private holding(holding: Holding, outer: Scope): Extent | undefined {
    const { object, isHeld, jobs, claims, body, handBack, staysHeld } = holding;
    const key = keyOf(object);
    const hold: PendingHold = { sequence: this.pauses.sequenceOf.get(key) ?? key, jobs, claims, isTaken: isHeld };
    const scope = { ...outer, hold };
    const extent = this.compile(body, scope);
    if (hold.isTaken) this.disruptions.set(key, hold.takenBy);
    if (!hold.isTaken || staysHeld) return extent;
    const action = handBack && { ...handBack, disown: [SEQUENCE_MANAGER] };
    const title = `Record that the work is finished on ${describeRef(object)}`;
    const release = step('release', object, { title, action, why: 'all is done', bookkeeping: true });
    return this.inOrder([extent, this.releasing(release, scope)]);
  }
}

function sideBySide(given: (Extent | undefined)[]): Extent | undefined {
  const extents = given.filter((extent) => extent !== undefined);
  const all = (end: 'first' | 'written' | 'last'): string[] => extents.flatMap((extent) => extent[end]);
  return extents[0] && { first: all('first'), written: all('written'), last: all('last'), why: extents[0].why };
}

function holdIn({ hold }: Scope): PendingHold {
  if (!hold) throw new Error('Only a procedure inside "holding" may pause or orphan its object');
  return hold;
}
