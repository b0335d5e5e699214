// One step: its guard, its action, its gate, and what is told and recorded of them. It knows no kind.

import { GateplanError, type Problem } from '../base/problem.js';
import { pause } from '../cluster/abort.js';
import { type ApiError, isBudgetRefusal } from '../cluster/api-error.js';
import { waiting } from '../gates/verdict.js';
import type { StepLabel, StepResult } from '../plan/events.js';
import { isProbe, type Step } from '../plan/model.js';
import { startStopwatch } from '../state/stopwatch.js';
import { CopyWatch } from './copies.js';
import { withVolumeNamed } from './new-volumes.js';
import { isJournaled, type PlannedObject, plannedObjectId, withProbeRevealed } from './planned-objects.js';
import type { Probe } from './probe.js';
import { forThisRun } from './run-values.js';
import type { Ending, StepContext } from './step-context.js';
import { StepGates } from './step-gates.js';
import { forKnownMember, forMember, receiptsFor, withOldPods } from './turns.js';

const REPEAT_MS = 1000;

export class StepRunner {
  readonly results: Map<string, StepResult>;
  /** What stopped the apply from outside any gate. */
  readonly problems: Problem[] = [];
  private readonly gates: StepGates;
  private readonly copies: CopyWatch;
  private readonly started = performance.now();

  constructor(private readonly context: StepContext) {
    this.gates = new StepGates(context);
    this.copies = new CopyWatch(context.target.steps);
    const {
      target: { steps },
      numberedAfter = 0,
    } = context;
    this.results = new Map(
      steps.map(({ id, title }, index) => [
        id,
        { id, title, number: numberedAfter + index + 1, outcome: 'not-started' },
      ]),
    );
  }

  readonly run = async (step: Step, written: () => void): Promise<boolean> => {
    const { superseded, secrets, commit, halt, admit, tell, target } = this.context;
    const { id, number, title } = this.results.get(step.id) as StepResult;
    const label = { id, number, title };
    if (!superseded.has(id) && (halt.stops(step) || !(await admit(step)))) return false;

    let startedMs: number | undefined;
    const begin = (): void => {
      if (startedMs === undefined) tell({ type: 'step-started', target: target.name, step: label });
      startedMs ??= this.elapsedMs();
    };
    const ending: Ending = superseded.has(id)
      ? { outcome: 'skipped', detail: 'done by an earlier run' }
      : await this.takeTurn(forThisRun(withProbeRevealed(step, secrets), commit), label, begin, written).catch(
          (error) => this.endingFor(step, error),
        );
    if (ending.outcome === 'not-started') return false;

    const needsNewPlan = this.context.writing?.recorder.hasFailed(step) || undefined;
    const result = { ...label, ...ending, needsNewPlan, startedMs, endedMs: this.elapsedMs() };
    this.results.set(id, result);
    tell({ type: 'step-finished', target: target.name, step: result });
    return result.outcome === 'done' || result.outcome === 'skipped';
  };

  elapsedMs(): number {
    return Math.round(performance.now() - this.started);
  }

  /** After each refusal of an eviction, the member is chosen again: roles change, and other members fail. */
  private async takeTurn(step: Step, label: StepLabel, begin: () => void, written: () => void): Promise<Ending> {
    const { observer, writing, halt, redactor } = this.context;
    if (!step.turn || !writing) return this.carryOut(forKnownMember(step), label, begin, written);
    for (const waited = startStopwatch(); ; await pause(REPEAT_MS)) {
      const gate = withOldPods(step.turn, writing.recorder.state);
      const watched = { gate, view: observer.view(gate, step.cluster) };
      const result = await this.gates.watch(step, label, watched);
      if (result.outcome !== 'open') return this.gates.closed(step, watched, result);
      const { turn = { old: [] }, sees } = result.verdict;
      writing.recorder.enter(receiptsFor(gate, turn, writing.recorder.state));
      if (!turn.chosen) {
        await writing.writer.probeOf(step)?.remove();
        return { outcome: step.action ? 'skipped' : 'done', detail: redactor.line(sees) };
      }
      label.title = `${step.title}: ${turn.chosen.name}`;
      try {
        return await this.carryOut(forMember(step, turn.chosen), label, begin, written);
      } catch (error) {
        if (!isBudgetRefusal(error)) throw error;
        const refusal = waiting((error as ApiError).causes.map(({ message }) => message).join(' '));
        const outcome = halt.stops(step) ? 'cancelled' : waited() > this.gates.timeoutOf(watched) * 1000 && 'timed-out';
        const budget = { ...gate, wants: 'a disruption budget that lets it go' };
        if (outcome) return this.gates.closed(step, { ...watched, gate: budget }, { outcome, verdict: refusal });
        this.gates.tellWaiting(label, budget, refusal.sees);
      }
    }
  }

  private async carryOut(planned: Step, label: StepLabel, begin: () => void, written: () => void): Promise<Ending> {
    const { observer, writing, halt, wait } = this.context;
    const { step, object } = await this.resolve(planned);
    if (step.handOver === 'push' && writing) {
      begin();
      return { outcome: 'done', detail: await this.context.push?.() };
    }
    if (step.ifHeld && !writing?.recorder.state.holds.has(object?.id ?? ''))
      return { outcome: 'skipped', detail: 'it was not touched' };
    if (writing?.recorder.hasFailed(step)) {
      halt.because('failed');
      return { outcome: 'failed', detail: 'it failed in an earlier run of this plan', wayOut: step.wayOut };
    }
    const isDone = step.doneIf !== undefined && (await this.gates.lookOnce(step.doneIf, step)).state === 'open';
    const unmet = isDone
      ? undefined
      : ((await this.gates.checkPostponement(step)) ?? (await this.gates.checkPrecondition(step, label)));
    if (unmet) return unmet;
    const probe = writing?.writer.probeOf(step);
    if (probe && !isDone) return this.runProbe(step, label, probe, begin);
    if (probe) return probe.remove().then(() => ({ outcome: 'skipped', detail: 'not needed' }));

    const skipsGate = step.gate !== undefined && !wait && !step.gate.essential;
    // The watches start now, so that they are ready by the time that the write is done.
    const [guard, gate] = [step.guard, skipsGate ? undefined : step.gate].map(
      (one) => one && { gate: one, view: observer.view(one, step.cluster) },
    );

    if (guard || !step.action || isDone) begin();
    const guardResult = guard && (await this.gates.watch(step, label, guard));
    if (guard && guardResult && guardResult.outcome !== 'open') return this.gates.closed(step, guard, guardResult);

    const breach = this.copies.breachBefore(step);
    if (breach) {
      halt.because('failed');
      const detail = `its copy may be out of date: ${this.context.redactor.line(breach)}`;
      return { outcome: 'failed', detail, wayOut: 'The PVC is as it was. Apply again, which makes a new copy.' };
    }

    let wasNeeded = !step.action;
    if (writing && step.action && object && !isDone) {
      const result = await writing.limit(async () => {
        if (halt.stops(step)) return undefined;
        begin();
        halt.commitTo(step);
        return writing.writer.write(step, object);
      });
      if (!result) return { outcome: 'not-started' };
      if (result.state === 'disowned')
        return { outcome: 'skipped', detail: `left in place, and forgotten: ${result.reason}` };
      if (result.state === 'forbidden') return { outcome: 'skipped', detail: 'these credentials may not write it' };
      if (result.state === 'written' && result.object) observer.wrote(step.cluster, result.object);
      wasNeeded = result.state === 'written';
    } else if (writing && step.before) {
      await writing.writer.recordIntent(step, object);
    }
    written();

    const result = gate && (await this.gates.watch(step, label, gate, guard));
    if (gate && result && result.outcome !== 'open')
      return this.gates.closed(step, result.outcome === 'guard-broken' && guard ? guard : gate, result);
    if (isJournaled(step, object)) writing?.recorder.finish(step, skipsGate ? [] : step.after);
    const detail = skipsGate ? 'not waited for' : result && this.context.redactor.line(result.verdict.sees);
    return wasNeeded || gate ? { outcome: 'done', detail } : { outcome: 'skipped', detail: 'already done' };
  }

  private async resolve(planned: Step): Promise<{ step: Step; object: PlannedObject | undefined }> {
    const { objects, clusters, writing } = this.context;
    if (planned.turn && planned.object) {
      const { object: ref, cluster } = planned;
      return { step: planned, object: { id: plannedObjectId(ref), ref, cluster, writes: [planned] } };
    }
    const object = planned.object && objects.get(plannedObjectId(planned.object, planned.cluster));
    if (!planned.volumeOf || !writing) return { step: planned, object };
    const step = await withVolumeNamed(planned, clusters(planned.cluster), writing.recorder.state);
    return { step, object: object && step.object && { ...object, ref: step.object, id: plannedObjectId(step.object) } };
  }

  /** It is never journaled: until a later step has begun, it is simply done again. */
  private async runProbe(step: Step, label: StepLabel, probe: Probe, begin: () => void): Promise<Ending> {
    const { observer, redactor, halt, writing } = this.context;
    const [guard, gate] = [step.guard, step.gate].map(
      (one) => one && { gate: one, view: observer.view(one, step.cluster) },
    );
    begin();
    const guardResult = guard && (await this.gates.watch(step, label, guard));
    if (guard && guardResult && guardResult.outcome !== 'open') return this.gates.closed(step, guard, guardResult);

    const repeats = isProbe(step.action) && step.action.repeats;
    for (const waited = startStopwatch(); ; await pause(REPEAT_MS)) {
      const refusal = await probe.create();
      if (refusal) {
        if (probe.isRequired) halt.because('failed');
        const detail = `the server refused it: ${redactor.text(refusal)}`;
        return probe.isRequired ? { outcome: 'failed', detail, wayOut: step.wayOut } : { outcome: 'skipped', detail };
      }
      const stopFollowing = gate && probe.follow(gate.view, (line) => this.gates.tellWaiting(label, gate.gate, line));
      const result = gate && (await this.gates.watch(step, label, gate, guard).finally(stopFollowing));
      if (
        repeats &&
        gate &&
        result?.outcome === 'failed' &&
        waited() < this.gates.timeoutOf(gate) * 1000 &&
        !halt.stops(step)
      ) {
        this.gates.tellWaiting(label, gate.gate, `${result.verdict.sees}; it is run again`);
        continue;
      }
      const isShut = gate && result && result.outcome !== 'open';
      const ending = isShut
        ? await this.gates.closed(step, result.outcome === 'guard-broken' && guard ? guard : gate, result)
        : undefined;
      if (guard && !ending) this.copies.after(step, guard);
      if (!(ending?.outcome === 'failed' && isProbe(step.action) && step.action.staysOnFailure)) await probe.remove();
      if (!ending) writing?.recorder.enter(step.after ?? []);
      return ending ?? { outcome: 'done', detail: result && redactor.line(result.verdict.sees) };
    }
  }

  private endingFor(step: Step, error: unknown): Ending {
    const { halt, redactor } = this.context;
    const detail = redactor.text(error instanceof Error ? error.message : String(error));
    if (!(error instanceof GateplanError)) {
      halt.because('failed');
      return { outcome: 'failed', detail, wayOut: step.onFailure ? undefined : step.wayOut };
    }
    halt.becauseOf(error);
    this.problems.push(
      ...error.problems.filter(
        ({ message }) => !this.problems.some((known) => known.message === message && !known.object),
      ),
    );
    return { outcome: 'failed', detail };
  }
}
