import { breachOf, judge } from '../gates/judge.js';
import { type Observed, type Verdict, waiting } from '../gates/verdict.js';
import type { Gate } from '../plan/model.js';
import { Blind } from './feed.js';
import { lasting } from './lasting.js';
import type { View } from './observer.js';

export interface Watched {
  gate: Gate;
  view: View;
}

export interface Wait {
  timeoutSeconds: number;
  /** Must stay open meanwhile. */
  guard?: Watched;
  /** Ends the wait early. Waits are woken through `onCancel`, since thousands may share one cause. */
  isCancelled(): boolean;
  onCancel(wake: () => void): () => void;
  onWaiting(sees: string): void;
}

export interface GateResult {
  outcome: 'open' | 'failed' | 'guard-broken' | 'timed-out' | 'cancelled';
  verdict: Verdict;
}

/** When a fresh read disagrees with the watch, or fails, no event may follow to wake us. */
const RETRY_SECONDS = 1;
/** However short its timeout, a gate gets this long to see anything at all. */
const FIRST_LOOK_SECONDS = 10;
const STARTING = 'watch-starting';
const LONGEST_TIMER_SECONDS = 86_400;

export async function awaitGate({ gate, view }: Watched, wait: Wait): Promise<GateResult> {
  const started = performance.now();
  const elapsed = (): number => (performance.now() - started) / 1000;
  const verdictOn = (subject: Gate, observed: Observed | Blind): Verdict =>
    observed instanceof Blind
      ? { ...waiting(observed.reason), code: observed.isStarting ? STARTING : undefined }
      : judge(subject, observed, elapsed());
  const overTime = lasting(gate, wait.timeoutSeconds);
  const verdictOver = (observed: Observed | Blind): Verdict =>
    overTime(verdictOn(gate, observed), observed instanceof Blind ? undefined : observed, elapsed());
  const alarm = new Alarm();
  const endings = [view.subscribe(alarm.ring), wait.guard?.view.subscribe(alarm.ring), wait.onCancel(alarm.ring)];

  try {
    for (;;) {
      const breach = wait.guard && breachSeenIn(wait.guard);
      if (breach) return { outcome: 'guard-broken', verdict: breach };

      let verdict = verdictOver(view.watched());
      let recheckAt = verdict.recheckAtSeconds ?? Number.POSITIVE_INFINITY;
      if (verdict.state === 'failed' || (verdict.state === 'open' && gate.essential)) {
        verdict = verdictOver(await view.fresh());
        recheckAt = elapsed() + RETRY_SECONDS;
      }
      if (verdict.state !== 'waiting') return { outcome: verdict.state, verdict };
      if (wait.isCancelled()) return { outcome: 'cancelled', verdict };
      const hasLooked = verdict.code !== STARTING;
      const deadline = hasLooked ? wait.timeoutSeconds : Math.max(wait.timeoutSeconds, FIRST_LOOK_SECONDS);
      if (elapsed() >= deadline) return { outcome: 'timed-out', verdict };
      if (hasLooked) wait.onWaiting(verdict.sees);
      await alarm.sleep(Math.min(Math.min(recheckAt, deadline) - elapsed(), LONGEST_TIMER_SECONDS));
    }
  } finally {
    for (const end of endings) end?.();
  }
}

/** One sighting is enough: a pod that came and went has still run beside the Job. */
export function breachSeenIn({ gate, view }: Watched): Verdict | undefined {
  const observed = view.watched();
  return observed instanceof Blind ? undefined : breachOf(gate, observed);
}

/** A sleep that ends at once if the alarm has rung since the last one, so that no change is missed. */
class Alarm {
  private hasRung = false;
  private wake?: () => void;

  readonly ring = (): void => {
    this.hasRung = true;
    this.wake?.();
  };

  async sleep(seconds: number): Promise<void> {
    if (!this.hasRung) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        timer = setTimeout(resolve, Math.max(1, seconds * 1000));
      });
      clearTimeout(timer);
    }
    this.hasRung = false;
  }
}
