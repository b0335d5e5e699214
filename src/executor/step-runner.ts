// Runs each step by what it does, and tells of its start and its end.

import { GateplanError, type Problem } from '../base/problem.js';
import { pause } from '../cluster/abort.js';
import { type ApiError, hasStatus, isBudgetRefusal } from '../cluster/api-error.js';
import { type Turn, waiting } from '../gates/verdict.js';
import { Kinds } from '../kube/kinds.js';
import type { StepResult } from '../plan/events.js';
import type { Gate, Step, TurnCheck } from '../plan/model.js';
import { startStopwatch } from '../state/stopwatch.js';
import { filledIn, lateValuesOf } from './late-values.js';
import { plannedObjectId, withProbeRevealed } from './planned-objects.js';
import { runProbe } from './run-probe.js';
import { runWrite } from './run-write.js';
import type { Attempt, Ending, StepContext } from './step-context.js';
import { REPEAT_MS, StepGates } from './step-gates.js';
import { forMember, receiptsFor, withOldPods } from './turns.js';

type Reporting = Omit<Attempt, 'step' | 'object'>;
type Writing = NonNullable<StepContext['writing']>;

export class StepRunner {
  readonly results: Map<string, StepResult>;
  /** What stopped the apply from outside any gate. */
  readonly problems: Problem[] = [];
  private readonly gates: StepGates;
  private readonly started = performance.now();

  constructor(private readonly context: StepContext) {
    this.gates = new StepGates(context);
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
    const { superseded, halt, admit, tell, target } = this.context;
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
      : await this.dispatch(step, { label, begin, written }).catch((error) => this.endingFor(step, error));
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

  private async dispatch(planned: Step, progress: Reporting): Promise<Ending> {
    const { objects, secrets, writing, push } = this.context;
    const step = filledIn(withProbeRevealed(planned, secrets), await lateValuesOf(planned, this.context));
    if (step.turn && writing) return this.takeTurn(step, step.turn, progress, writing);
    if (step.handOver === 'push' && writing) {
      progress.begin();
      return { outcome: 'done', detail: await push?.() };
    }
    const known = planned.object && objects.get(plannedObjectId(planned.object, planned.cluster));
    const object =
      known && step.volumeOf && step.object ? { ...known, ref: step.object, id: plannedObjectId(step.object) } : known;
    return this.carryOut({ ...progress, step, object });
  }

  /** After each refusal of an eviction, the member is chosen again: roles change, and other members fail. */
  private async takeTurn(step: Step, rule: Gate, progress: Reporting, { recorder, writer }: Writing): Promise<Ending> {
    const { observer, halt, redactor } = this.context;
    const { label } = progress;
    for (const waited = startStopwatch(); ; await pause(REPEAT_MS)) {
      const gate = withOldPods(rule, recorder.state);
      const watched = { gate, view: observer.view(gate, step.cluster) };
      const result = await this.gates.watch(step, label, watched);
      if (result.outcome !== 'open') return this.gates.closed(step, watched, result);
      const { turn = { old: [] }, sees } = result.verdict;
      recorder.enter(receiptsFor(gate, turn, recorder.state));
      if (!turn.chosen) {
        await writer.probeOf(step)?.remove();
        return { outcome: step.action ? 'skipped' : 'done', detail: redactor.line(sees) };
      }
      label.title = `${step.title}: ${turn.chosen.name}`;
      try {
        if ((rule.check as TurnCheck).for === 'claims') await this.tryEviction(step, turn.chosen);
        return await this.carryOut({ ...progress, ...forMember(step, turn.chosen) });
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

  /** A deleted PVC cannot be called back, so its member must be free to go first. */
  private async tryEviction({ cluster, object }: Step, { name, uid }: NonNullable<Turn['chosen']>): Promise<void> {
    const pod = { ...Kinds.Pod, namespace: object?.namespace, name };
    await this.context
      .clusters(cluster)
      .evict(pod, { uid, dryRun: true })
      .catch((error) => (hasStatus(error, 404, 409) ? undefined : Promise.reject(error)));
  }

  private async carryOut(attempt: Attempt): Promise<Ending> {
    const { context, gates } = this;
    const { step, object, label } = attempt;
    const { recorder, writer } = context.writing ?? {};
    if (step.ifHeld && !recorder?.state.holds.has(object?.id ?? ''))
      return { outcome: 'skipped', detail: 'it was not touched' };
    if (recorder?.hasFailed(step)) {
      context.halt.because('failed');
      return { outcome: 'failed', detail: 'it failed in an earlier run of this plan', wayOut: step.wayOut };
    }
    const probe = writer?.probeOf(step);
    if (await gates.isDone(step)) {
      await probe?.remove();
      return probe ? { outcome: 'skipped', detail: 'not needed' } : runWrite(attempt, true, context, gates);
    }
    const unmet = (await gates.checkPostponement(step)) ?? (await gates.checkPrecondition(step, label));
    return unmet ?? (probe ? runProbe(attempt, probe, context, gates) : runWrite(attempt, false, context, gates));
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
