import { isJsonObject } from '../kube/json.js';
import { type Condition, conditionOf } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import type { ConditionsCheck } from '../plan/model.js';
import { complaintOf, conditionsOf, notYetOf } from './complaints.js';
import { asGeneration, behind, describeCondition, observedGenerationOf, suspect } from './observation.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

export function judgeConditions(object: KubeObject, check: ConditionsCheck, elapsedSeconds: number): Verdict {
  const onceSettled = (verdict: Verdict, untilThen: string): Verdict =>
    elapsedSeconds >= check.settleSeconds
      ? verdict
      : { ...waiting(untilThen, suspect(object)), recheckAtSeconds: check.settleSeconds };

  if (!isJsonObject(object.status) || Object.keys(object.status).length === 0) {
    if (!check.expectsStatus) return open('exists');
    return onceSettled(open('exists, but no controller reported on it'), 'no controller has reported on it yet');
  }
  const deciding = decidingCondition(object);
  const seen = generationSeen(object, deciding);
  const lag = behind(object, observedGenerationOf(object)) ?? behind(object, seen);
  if (lag) return lag;

  const complaint =
    deciding?.type === 'Stalled' ? undefined : (complaintOf(object) ?? notYetOf(object, deciding !== undefined));
  if (complaint) return waiting(complaint, suspect(object));
  if (!deciding) {
    const silent = open('exists, and reports no Ready condition');
    const mayFollow = seen === undefined && (check.expectsStatus || (object.metadata.generation ?? 1) > 1);
    return mayFollow ? onceSettled(silent, 'no Ready condition yet') : silent;
  }
  const verdict = verdictOf(deciding, object);
  if (verdict.state === 'waiting' || seen !== undefined || (object.metadata.generation ?? 1) <= 1) return verdict;
  return onceSettled(verdict, `${deciding.type} is ${deciding.status}, but that may describe the previous spec`);
}

function decidingCondition(object: KubeObject): Condition | undefined {
  const [stalled, reconciling, ready, available] = ['Stalled', 'Reconciling', 'Ready', 'Available'].map((type) =>
    conditionOf(object, type),
  );
  return [stalled, reconciling].find((condition) => condition?.status === 'True') ?? ready ?? available;
}

/** The generation that the deciding condition describes, by its own word or else by the rest of the status. */
function generationSeen(object: KubeObject, deciding: Condition | undefined): number | undefined {
  const dates = conditionsOf(object).flatMap((condition) => asGeneration(condition.observedGeneration) ?? []);
  const latest = dates.length > 0 ? Math.max(...dates) : undefined;
  return asGeneration(deciding?.observedGeneration) ?? observedGenerationOf(object) ?? latest;
}

function verdictOf(condition: Condition, object: KubeObject): Verdict {
  if (condition.type === 'Stalled') return failed(describeCondition(condition), suspect(object));
  if (condition.type !== 'Reconciling' && condition.status === 'True') return open(`${condition.type} is True`);
  return waiting(describeCondition(condition), suspect(object));
}
