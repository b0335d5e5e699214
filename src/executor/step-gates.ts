import { formatDuration } from '../base/duration.js';
import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import { pause } from '../cluster/abort.js';
import { judge } from '../gates/judge.js';
import { STUCK, type Verdict, waiting } from '../gates/verdict.js';
import type { StepLabel } from '../plan/events.js';
import { type Gate, MAIN_CLUSTER, type Step } from '../plan/model.js';
import { startStopwatch } from '../state/stopwatch.js';
import { awaitGate, type GateResult, type Watched } from './await-gate.js';
import { CopyWatch } from './copies.js';
import { gatherEvidence } from './evidence.js';
import { Blind } from './feed.js';
import { readFresh } from './observer.js';
import { dependentsWhenDue } from './staleness/dependents.js';
import { preconditionFailed } from './staleness/preconditions.js';
import type { Ending, StepContext } from './step-context.js';

/** Between two tries of a probe, or of an eviction. */
export const REPEAT_MS = 1000;
const STILL_RUNNING = 'The Job may still be running. Apply again to go on waiting for it.';
const NO_POD = 'No pod of the Job has run. Remove what keeps it from being made or scheduled, and apply again.';

export class StepGates {
  readonly copies: CopyWatch;
  private readonly unshownAt: (step: Step) => Promise<Problem[]>;

  constructor(private readonly context: StepContext) {
    this.copies = new CopyWatch(context.target.steps);
    this.unshownAt = dependentsWhenDue(context.target, context.clusters(MAIN_CLUSTER));
  }

  /** A step must not go ahead because what would have spared it could not be read. */
  async isDone({ doneIf, cluster }: Step): Promise<boolean> {
    if (!doneIf) return false;
    for (const waited = startStopwatch(); ; await pause(REPEAT_MS)) {
      const observed = await readFresh(this.context.clusters, doneIf, cluster);
      if (!(observed instanceof Blind)) return judge(doneIf, observed, 0).state === 'open';
      if (waited() > this.context.timeoutSeconds * 1000 || this.context.halt.cause)
        throw new Error(`nothing shows whether ${doneIf.wants}: ${observed.reason}`);
    }
  }

  private async lookOnce(gate: Gate, { cluster }: Step): Promise<Verdict> {
    const observed = await readFresh(this.context.clusters, gate, cluster);
    return observed instanceof Blind ? waiting(observed.reason) : judge(gate, observed, 0);
  }

  async checkPostponement(step: Step): Promise<Ending | undefined> {
    const verdict = step.postponedUnless && (await this.lookOnce(step.postponedUnless, step));
    if (!verdict || verdict.state === 'open') return undefined;
    return { outcome: 'skipped', detail: `left to a later apply: ${this.context.redactor.line(verdict.sees)}` };
  }

  /** Undefined if the step may go ahead. */
  async checkPrecondition(step: Step, label: StepLabel): Promise<Ending | undefined> {
    const { precondition: gate, cluster } = step;
    const unshown = this.context.writing ? await this.unshownAt(step) : [];
    if (unshown.length > 0)
      throw new GateplanError(
        unshown.map((one) => this.context.redactor.problem(one)),
        ExitCode.stale,
      );
    if (!gate) return undefined;
    const watched = { gate, view: this.context.observer.view(gate, cluster) };
    const result = await this.watch(step, label, watched);
    if (result.outcome === 'failed')
      throw new GateplanError(
        preconditionFailed(step, this.context.redactor.line(result.verdict.sees)),
        ExitCode.stale,
      );
    return this.endingOf(step, result, watched);
  }

  /** Undefined unless the step would swap in a copy that may be out of date. */
  checkCopy(step: Step): Ending | undefined {
    const breach = this.copies.breachBefore(step);
    if (!breach) return undefined;
    this.context.halt.because('failed');
    const detail = `its copy may be out of date: ${this.context.redactor.line(breach)}`;
    return { outcome: 'failed', detail, wayOut: 'The PVC is as it was. Apply again, which makes a new copy.' };
  }

  /** Starts to watch what the gate looks at. */
  watched({ cluster }: Step, gate: Gate | undefined): Watched | undefined {
    return gate && { gate, view: this.context.observer.view(gate, cluster) };
  }

  /** Waits for the gate, if there is one. There is an ending only if it does not open. */
  async pass(
    step: Step,
    label: StepLabel,
    watched?: Watched,
    guard?: Watched,
  ): Promise<{ ending?: Ending; sees?: string }> {
    if (!watched) return {};
    const result = await this.watch(step, label, watched, guard);
    return { ending: await this.endingOf(step, result, watched, guard), sees: result.verdict.sees };
  }

  async endingOf(step: Step, result: GateResult, watched: Watched, guard?: Watched): Promise<Ending | undefined> {
    if (result.outcome === 'open') return undefined;
    return this.closed(step, result.outcome === 'guard-broken' && guard ? guard : watched, result);
  }

  watch(step: Step, label: StepLabel, watched: Watched, guard?: Watched): Promise<GateResult> {
    const { halt } = this.context;
    let told: string | undefined;
    return awaitGate(watched, {
      guard,
      timeoutSeconds: this.timeoutOf(watched),
      isCancelled: () => halt.stops(step),
      onCancel: (wake) => halt.subscribe(wake),
      onWaiting: (sees) => {
        if (sees !== told) this.tellWaiting(label, watched.gate, sees);
        told = sees;
      },
    });
  }

  tellWaiting(step: StepLabel, { wants }: Gate, sees: string): void {
    const { tell, target, redactor } = this.context;
    tell({ type: 'step-waiting', target: target.name, step, wants, sees: redactor.line(sees) });
  }

  timeoutOf({ gate }: Watched): number {
    return (gate.timeoutSeconds ?? this.context.timeoutSeconds) + (gate.graceSeconds ?? 0);
  }

  async closed(step: Step, watched: Watched, { outcome, verdict }: GateResult): Promise<Ending> {
    const { halt, writing, clusters, redactor } = this.context;
    const [{ wants }, sees] = [watched.gate, redactor.line(verdict.sees)];
    if (outcome === 'cancelled') return { outcome: 'unfinished', wants, detail: sees };
    halt.because('failed');
    const hasActed = watched.gate !== step.guard || outcome === 'guard-broken';
    // A Job that has found no node has not failed, and may find one yet.
    const isUnstarted = step.onFailure && watched.gate === step.gate && verdict.code === STUCK;
    if (outcome !== 'timed-out' && hasActed && !isUnstarted) writing?.recorder.enter(step.onFailure ?? []);
    const cause =
      {
        'timed-out': `timed out after ${formatDuration(this.timeoutOf(watched))}: `,
        'guard-broken': 'no longer true while the step ran: ',
      }[outcome as string] ?? '';
    const evidence = await gatherEvidence(
      verdict.suspects ?? [],
      ({ cluster }) => clusters(cluster ?? step.cluster),
      redactor,
    );
    const isRunning = outcome === 'timed-out' && hasActed && step.onFailure;
    const ofJob = isUnstarted ? NO_POD : isRunning && STILL_RUNNING;
    return {
      outcome: 'failed',
      wants,
      detail: cause + sees,
      evidence,
      wayOut: ofJob || (watched.gate.wayOut ?? step.wayOut),
    };
  }
}
