import { describeRef, refOf } from '../kube/object.js';
import { listOf } from '../kube/wording.js';
import type { OnlyCheck } from '../plan/model.js';
import { type Evidence, found } from './evidence.js';
import { failed, open, type Verdict } from './verdict.js';

export function judgeOnly({ uids }: OnlyCheck, evidence: Evidence): Verdict {
  const known = new Set(uids);
  const strangers = found(evidence, 'self').filter(({ metadata }) => !known.has(metadata.uid ?? ''));
  if (strangers.length === 0) return open('nothing but what the plan knew');
  return failed(`the plan did not know of ${listOf(strangers.map((object) => describeRef(refOf(object))))}`);
}
