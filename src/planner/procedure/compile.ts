// Turns procedures into steps. Nothing else gives a step its id, its hold or its receipts, so each of those rules is here once.

import { distinct, groupBy } from '../../base/grouping.js';
import { SEQUENCE_MANAGER } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { checksOf, type Entry, MAIN_CLUSTER } from '../../plan/model.js';
import { SIZE } from '../data/claims.js';
import { deleteOf, goneGate, orphanedGate } from './deletion.js';
import { allOf, allOfAny } from './gate-parts.js';
import {
  type Anchors,
  type Edge,
  edgesBetween,
  type Graph,
  joinGroups,
  stepId,
  type UnorderedFallback,
  type UnorderedStep,
} from './graph.js';
import { findSharedPauses, type SharedPauses } from './pauses.js';
import { stillStoppedGuard } from './pods-gone.js';
import {
  type ClaimRecord,
  type Expansion,
  type Holding,
  type Intact,
  type MaybeGate,
  type Once,
  type Prerequisite,
  type Procedure,
  type Replace,
  type Safeguard,
  type SingleStep,
  step,
  type WhilePaused,
} from './procedure.js';
import { receiptOf, receiptsPatch } from './receipts.js';

type AnyProcedure = Procedure<MaybeGate>;

/** The steps of one procedure, as its neighbours see them. */
interface Span extends Omit<Anchors, 'disruption'> {
  /** Why its first steps wait for what comes before. */
  why?: string;
}

/** The hold that the steps being compiled may take, or are under. */
interface Hold {
  sequence: string;
  jobs: string[];
  claims?: string[];
  isTaken: boolean;
  takenBy?: string;
  /** Others are paused for the same move, so its steps are in their sequence even if it takes no hold itself. */
  isShared?: boolean;
}

/** Each is by the key of the object that it is for. */
export function compile(
  procedures: ReadonlyMap<string, AnyProcedure>,
  safeguards: ReadonlyMap<string, Safeguard>,
  intact: ReadonlyMap<string, Intact> = new Map(),
): Graph & { fallbacks: UnorderedFallback[] } {
  const compiler = new Compiler(findSharedPauses([...procedures.values()]), safeguards, intact);
  const graph = compiler.compileAll(procedures);
  // A fallback starts a workload on the claims that it had, and not on those that the plan was to give it.
  const asBefore = new Map([...intact].map(([key, one]) => [key, { ...one, guard: undefined }]));
  const fallbacks = [...groupBy(compiler.attempts, ({ sequence }) => sequence).values()].map((attempts) => ({
    on: distinct(attempts.flatMap(({ steps }) => steps)).sort(),
    graph: compile(new Map(attempts.map(({ onFailure }, index) => [String(index), onFailure])), new Map(), asBefore),
  }));
  return { ...graph, fallbacks };
}

/** For a step that ordering adds, which only waits. */
export function compileWait({ verb, object, title, gate }: SingleStep): UnorderedStep {
  return { id: stepId(verb, object), object, title, gate, cluster: MAIN_CLUSTER };
}

class Compiler {
  /** By id, so that a step which several procedures contain is made once, and waits for all of them. */
  private readonly steps = new Map<string, UnorderedStep>();
  private readonly edges: Edge[][] = [];
  private readonly anchors = new Map<string, Anchors>();
  private readonly prerequisites: (Prerequisite & { of: string[] })[] = [];
  private readonly disruptions = new Map<string, string | undefined>();
  private readonly followers: { key: string; reason: string; of: string[] }[] = [];
  private readonly firstRuns = new Map<string, Span>();
  /** The keys of the objects that a step writes. */
  private readonly written = new Set<string>();
  /** Every id, as often as it was met. */
  private readonly emitted: string[] = [];
  /** The key of the procedure that is being compiled. */
  private current?: string;
  readonly attempts: { sequence: string; steps: string[]; onFailure: Procedure }[] = [];

  constructor(
    private readonly pauses: SharedPauses,
    private readonly safeguards: ReadonlyMap<string, Safeguard>,
    private readonly intact: ReadonlyMap<string, Intact>,
  ) {}

  compileAll(procedures: ReadonlyMap<string, AnyProcedure>): Graph {
    for (const [key, procedure] of procedures) {
      this.current = key;
      const whole = this.compile(procedure);
      if (!whole) continue;
      const { first, written } = this.anchors.get(key) ?? { first: whole.first, written: whole.last };
      this.anchors.set(key, { first, written, last: whole.last, disruption: this.disruptions.get(key) });
    }
    const outside = this.prerequisites.flatMap(({ of, key, ...need }) => {
      const other = this.anchors.get(key);
      return edgesBetween(of, (need.until === 'open' ? other?.last : other?.written) ?? [], need);
    });
    const following = this.followers.flatMap(({ key, reason, of }) =>
      edgesBetween(this.anchors.get(key)?.first ?? [], of, { until: 'open', reason }),
    );
    return {
      steps: [...this.steps.values()],
      edges: [...this.edges.flat(), ...outside, ...following],
      anchors: new Map([...this.anchors, ...this.firstRuns]),
    };
  }

  private compile(procedure: AnyProcedure | undefined, hold?: Hold): Span | undefined {
    const own = procedure?.sequence && { sequence: procedure.sequence, jobs: [], isTaken: false, isShared: true };
    const span = procedure && this.expand(procedure, own || hold);
    if (!procedure || !span) return undefined;
    const { why = span.why, writes, after = [], precedes = [] } = procedure;
    for (const follower of precedes) this.followers.push({ ...follower, of: span.last });
    if (writes) this.anchors.set(writes, { first: span.first, written: span.written, last: span.last });
    for (const prerequisite of after) this.prerequisites.push({ ...prerequisite, of: span.first });
    return { ...span, why };
  }

  private expand(procedure: AnyProcedure, hold: Hold | undefined): Span | undefined {
    switch (procedure.do) {
      case 'step':
        return procedure.takesWorkloadHold ? this.emitHolding(procedure, required(hold)) : this.emit(procedure, hold);
      case 'in-order':
        return this.inOrder(procedure.parts.map((part) => this.compile(part, hold)));
      case 'side-by-side':
        return sideBySide(procedure.parts.map((part) => this.compile(part, hold)));
      case 'replace':
        return this.replace(procedure, hold);
      case 'once':
        return this.once(procedure, hold);
      case 'grow':
        return sideBySide(procedure.claims.map((expansion) => this.compile(growStep(expansion), hold)));
      case 'leave-receipts':
        return sideBySide(procedure.claims.map((one) => this.compile(receiptStep(one), hold)));
      case 'while-paused':
        return this.whilePaused(procedure, required(hold));
      case 'holding':
        return this.holding(procedure);
    }
  }

  private emit(single: SingleStep, hold: Hold | undefined, more: Partial<UnorderedStep> = {}): Span {
    const { verb, object, title, cluster = MAIN_CLUSTER, postponedUnless, doneIf, action, wayOut } = single;
    const { volumeOf, ifHeld, turn, uses, handOver, bookkeeping } = single;
    const { precondition, guard, gate } = this.withIntactClaims({ ...single, ...this.withSafeguard(single) });
    const id = stepId(verb, object, cluster);
    const sequence = hold?.isTaken || hold?.isShared ? hold.sequence : undefined;
    const records = recordsOf(single);
    this.emitted.push(id);
    if (!this.steps.has(id))
      this.steps.set(id, {
        id,
        object,
        title,
        cluster,
        volumeOf,
        ifHeld,
        handOver,
        procedure: this.current,
        bookkeeping,
        turn,
        precondition,
        postponedUnless,
        doneIf,
        guard,
        action,
        gate,
        sequence,
        wayOut,
        ...records,
        ...more,
      });
    const span = { first: [id], written: [id], last: [id] };
    if (uses) this.firstRuns.set(uses, this.firstRuns.get(uses) ?? span);
    return { ...span, why: single.why };
  }

  private withSafeguard(single: SingleStep): Pick<SingleStep, 'precondition' | 'gate'> {
    const { object, action, precondition, gate } = single;
    const added = this.safeguards.get(keyOf(object));
    const orphans = action?.type === 'delete' && action.propagation === 'Orphan';
    if (added?.precondition && single.appliesPart)
      return { gate, precondition: allOf([added.precondition, precondition]) };
    if (!added || added.on !== action?.type || orphans) return single;
    return {
      precondition: added.precondition ? allOf([added.precondition, precondition]) : precondition,
      gate: gate && allOf([gate, added.gate]),
    };
  }

  private withIntactClaims(single: SingleStep): SingleStep {
    const key = keyOf(single.object);
    const intact = single.action && !single.bookkeeping ? this.intact.get(key) : undefined;
    if (!intact || (intact.isOperated && this.written.has(key))) return single;
    this.written.add(key);
    const startsPods = checksOf(single.gate).some(({ type }) => type === 'rollout');
    return {
      ...single,
      precondition: allOfAny([single.precondition, intact.precondition]),
      guard: allOfAny([single.guard, startsPods ? intact.guard : undefined]),
    };
  }

  /** A hold is recorded before anything is stopped or orphaned. */
  private emitHolding(single: SingleStep, hold: Hold, more: Partial<UnorderedStep> = {}): Span {
    hold.isTaken = true;
    hold.takenBy ??= stepId(single.verb, single.object);
    const span = this.emit(single, hold, { before: [{ type: 'hold', jobs: hold.jobs, claims: hold.claims }], ...more });
    for (const prerequisite of single.after ?? []) this.prerequisites.push({ ...prerequisite, of: span.first });
    return span;
  }

  private inOrder(given: (Span | undefined)[]): Span | undefined {
    const [head, ...rest] = given.filter((span) => span !== undefined);
    let whole = head;
    for (const next of rest) {
      if (!whole) break;
      const reason = next.why ?? 'it comes next';
      const { steps, edges } = joinGroups(next.first, whole.last, { name: `after ${whole.last[0]}`, reason });
      const { sequence } = this.steps.get(next.first[0] ?? '') ?? {};
      for (const barrier of steps) this.steps.set(barrier.id, { ...barrier, sequence });
      this.edges.push(edges);
      whole = { ...whole, written: next.written, last: next.last };
    }
    return whole;
  }

  private replace({ live, keepPods, remove, between, create }: Replace, hold: Hold | undefined): Span | undefined {
    const ref = refOf(live);
    const creation = step(keepPods ? 'recreate' : 'create', ref, { why: 'the old one must be gone', ...create });
    const removal = step(keepPods ? 'orphan' : 'delete', ref, {
      gate: keepPods ? orphanedGate(ref) : goneGate(ref, live),
      ...remove,
      action: { ...deleteOf(live, keepPods), replacedBy: stepId(creation.verb, ref) },
    });
    // Once the old one has gone, another step's failure must not keep the new one from coming.
    const sequence = keepPods || hold?.isTaken ? {} : { sequence: keyOf(ref) };
    return this.inOrder([
      keepPods ? this.emitHolding(removal, required(hold)) : this.emit(removal, hold, sequence),
      this.compile(between, hold),
      this.emit(creation, hold, sequence),
    ]);
  }

  /** That it has started is recorded before it starts. In a pause, it is guarded, and nothing skips its gate. */
  private once({ verb, object, title, wayOut, start, done, run }: Once<MaybeGate>, hold: Hold | undefined): Span {
    const stopped = this.pauses.workloadsOf.get(keyOf(object));
    const single = step(verb, object, {
      title,
      wayOut,
      guard: stopped && stillStoppedGuard(stopped, this.pauses.jobsOf.get(required(hold).sequence) ?? []),
      action: start,
      gate: done && (stopped ? { ...done, essential: true } : done),
      completes: done && run,
    });
    const receipts = run && {
      before: [receiptOf(run, done ? 'started' : 'launched')],
      onFailure: [receiptOf(run, 'failed')],
    };
    return this.emit(single, hold, receipts);
  }

  private whilePaused(paused: WhilePaused, hold: Hold): Span | undefined {
    const { move, prepare, pause, trial, onFailure, body, resume } = paused;
    const from = this.emitted.length;
    const prepared = this.compile(prepare, hold);
    hold.isShared ||= move !== undefined;
    const attempted = [
      ...pause.map((single) => (single.action ? this.emitHolding(single, hold) : this.compile(single, hold))),
      this.compile(trial, hold),
    ];
    if (onFailure) this.attempts.push({ sequence: hold.sequence, steps: this.emitted.slice(from), onFailure });
    return this.inOrder([prepared, ...attempted, ...[...body, ...resume].map((part) => this.compile(part, hold))]);
  }

  private holding({ object, isHeld, jobs, claims, body, handBack, staysHeld }: Holding): Span | undefined {
    const key = keyOf(object);
    const hold: Hold = { sequence: this.pauses.sequenceOf.get(key) ?? key, jobs, claims, isTaken: isHeld };
    const span = this.compile(body, hold);
    if (!hold.isTaken) return span;
    this.disruptions.set(key, hold.takenBy);
    if (staysHeld) return span;
    const action = handBack && { ...handBack, disown: [SEQUENCE_MANAGER] };
    const title = `Record that the work is finished on ${describeRef(object)}`;
    return this.inOrder([
      span,
      this.emit(
        step('release', object, { title, action, why: 'all is done', endsHold: true, bookkeeping: true }),
        hold,
      ),
    ]);
  }
}

/** Only once a step's gate is open does it complete a run, or end a hold. */
function recordsOf(single: SingleStep): Pick<UnorderedStep, 'before' | 'after'> {
  const { object, completes, endsHold, takesHold, settles, volumeOf, forgets = [] } = single;
  const release = (key: string): Entry => ({ type: 'release', key });
  const before: Entry[] = [
    ...(takesHold ? [{ type: 'hold' as const, jobs: [], ...takesHold }] : []),
    ...(settles?.holds.map(release) ?? []),
    ...(settles?.jobs?.map((key): Entry => ({ type: 'forget', key })) ?? []),
  ];
  const after = [
    ...(completes ? [receiptOf(completes, 'succeeded')] : []),
    ...forgets.map((key): Entry => ({ type: 'forget', key })),
    ...(endsHold ? [object, ...(volumeOf ? [volumeOf] : [])].map(keyOf).map(release) : []),
  ];
  return { ...(before.length > 0 && { before }), ...(after.length > 0 && { after }) };
}

function sideBySide(given: (Span | undefined)[]): Span | undefined {
  const spans = given.filter((span) => span !== undefined);
  const all = (end: 'first' | 'written' | 'last'): string[] => spans.flatMap((span) => span[end]);
  return spans[0] && { first: all('first'), written: all('written'), last: all('last'), why: spans[0].why };
}

function growStep({ claim, size, cluster, after }: Expansion): SingleStep {
  const ref = refOf(claim);
  const title = `Ask ${describeRef(ref)}${cluster ? ` in ${cluster}` : ''} to grow to ${size}`;
  const action = { type: 'patch' as const, uid: claim.metadata.uid, patch: withValueAt({}, SIZE, size) };
  return step('grow', ref, { title, cluster, action, after });
}

function receiptStep(record: ClaimRecord): SingleStep {
  const ref = refOf(record.claim);
  const name = describeRef(ref);
  const otherwise =
    record.skipped.length > 0 ? `Mark ${name} as not upgraded` : `Take ${name} as it is, without its upgrade`;
  const title = record.ran.length > 0 ? `Record the Job's success on ${name}` : otherwise;
  return step('mark', ref, { title, action: receiptsPatch(record), bookkeeping: true });
}

function required(hold: Hold | undefined): Hold {
  if (!hold) throw new Error('Only a procedure inside "holding" may pause or orphan its object');
  return hold;
}
