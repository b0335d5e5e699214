import type { Pod } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import type { ProfileCheck } from '../plan/model.js';
import { evaluateCel } from './cel.js';
import { behind, type Evidence, found, observedGenerationOf, suspect } from './evidence.js';
import { MAX_SUSPECTS, troublesOf } from './pod-trouble.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

const STALL_SECONDS = 60;

/** An object as its profile's expressions see it: with a status, and with the objects that it owns. */
export function withOwned(object: KubeObject, owned: (query: string) => KubeObject[]): KubeObject {
  return { ...object, status: object.status ?? {}, pods: owned('pods'), jobs: owned('jobs'), claims: owned('claims') };
}

export function judgeProfile(
  object: KubeObject,
  { ready, progress, rules }: ProfileCheck,
  evidence: Evidence,
): Verdict {
  const subject = withOwned(object, (query) => found(evidence, query));
  const textOf = (expression: string | undefined): string | undefined => {
    const text = expression && evaluateCel(expression, subject);
    return typeof text === 'string' ? text : undefined;
  };
  const troubled = troublesOf(found(evidence, 'pods') as Pod[]).flatMap((trouble) => trouble.suspect);
  const suspects = [...troubled.slice(0, MAX_SUSPECTS - 1), ...suspect(object)];
  const lag = behind(object, observedGenerationOf(object));

  const rule = rules.find(({ when }) => evaluateCel(when, subject) === true);
  const why = rule && (textOf(rule.why) ?? `\`${rule.when}\` is true`);
  // A stall is a failure that has to last, and so can be believed even of a status that lags.
  if (why && rule.state === 'stalled')
    return { ...waiting(why, suspects), failsAfterSeconds: rule.seconds ?? STALL_SECONDS };
  if (why && rule.state === 'waiting') return waiting(why, suspects);
  if (lag) return lag;
  if (why) return failed(why, suspects);
  return evaluateCel(ready, subject) === true ? open('ready') : waiting(textOf(progress) ?? 'not ready', suspects);
}
