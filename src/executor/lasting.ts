// A gate judges one moment. Some of its verdicts count only once they have lasted.
import { restartsIn, STEADY_AFTER_RESTART_SECONDS } from '../gates/restarts.js';
import { RUNS_UNREADY } from '../gates/rollout.js';
import { IDLE, type Observed, STUCK, type Verdict } from '../gates/verdict.js';
import type { Gate } from '../plan/model.js';

/** What a verdict becomes once `streak` has been the same for so long, and what is said until then. */
interface Patience {
  streak: string;
  seconds: number;
  becomes: Verdict;
  meanwhile: string;
}

/** Long enough for a controller's next try. Anything slower is better waited for with the workload running. */
const STUCK_SECONDS = 20;

export function lasting(
  gate: Gate,
  timeoutSeconds: number,
): (verdict: Verdict, observed: Observed | undefined, now: number) => Verdict {
  let streak = { of: '', since: 0 };
  let earlierRestarts: Set<string> | undefined;

  function patienceFor(verdict: Verdict, observed: Observed | undefined): Patience | undefined {
    const { state, sees, code, failsAfterSeconds } = verdict;
    const all = observed && restartsIn(gate, observed);
    earlierRestarts ??= all && new Set(all.map(({ id }) => id));
    if (state === 'open')
      return patienceWhileOpen(gate, verdict, all?.filter(({ id }) => !earlierRestarts?.has(id)) ?? []);
    if (gate.orUnreadySeconds !== undefined && code === RUNS_UNREADY && state === 'waiting') {
      const seconds = Math.min(gate.orUnreadySeconds, timeoutSeconds / 3);
      return { streak: code, seconds, becomes: { state: 'open', sees: `still not ready: ${sees}` }, meanwhile: sees };
    }
    const becomes: Verdict = { ...verdict, state: 'failed' };
    if (code === STUCK && gate.whileDown)
      return { streak: code, seconds: Math.min(STUCK_SECONDS, timeoutSeconds / 3), becomes, meanwhile: sees };
    if (state === 'waiting' && (code === IDLE || code === STUCK) && gate.graceSeconds)
      return { streak: IDLE, seconds: timeoutSeconds - gate.graceSeconds, becomes, meanwhile: sees };
    if (failsAfterSeconds === undefined) return undefined;
    return { streak: sees, seconds: failsAfterSeconds, becomes, meanwhile: verdict.meanwhile ?? sees };
  }

  return (verdict, observed, now) => {
    const patience = patienceFor(verdict, observed);
    if ((patience?.streak ?? '') !== streak.of) streak = { of: patience?.streak ?? '', since: now };
    if (!patience) return verdict;
    const recheckAtSeconds = streak.since + patience.seconds;
    if (now >= recheckAtSeconds) return patience.becomes;
    return { ...verdict, state: 'waiting', sees: patience.meanwhile, recheckAtSeconds };
  };
}

/** `restarts`: those since the wait began. Each new one starts the streak again. */
function patienceWhileOpen(
  { steadySeconds }: Gate,
  verdict: Verdict,
  restarts: ReturnType<typeof restartsIn>,
): Patience | undefined {
  const [restart] = restarts;
  const seconds = restart ? Math.max(steadySeconds ?? 0, STEADY_AFTER_RESTART_SECONDS) : steadySeconds;
  if (seconds === undefined) return undefined;
  const sees = restart ? `${verdict.sees}; ${restart.description}` : verdict.sees;
  const meanwhile = `${sees}, and it must stay ${restart ? 'ready' : 'so'} for ${seconds}s`;
  const ids = restarts.map(({ id }) => id).sort();
  return { streak: `open ${ids}`, seconds, becomes: { ...verdict, sees }, meanwhile };
}
