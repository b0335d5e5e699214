import { listOf } from '../base/wording.js';
import type { KubeObject } from '../kube/object.js';
import type { DeletesOnlyCheck } from '../plan/model.js';
import { evaluateCel } from './cel.js';
import { namedLike } from './claim-groups.js';
import { found, type Observation } from './observation.js';
import { failed, open, type Verdict } from './verdict.js';

export function judgeDeletesOnly(
  { shown, owners = [], names = [], destroysIf }: DeletesOnlyCheck,
  observation: Observation,
): Verdict {
  const [self] = found(observation, 'self');
  if (!self || self.metadata.deletionTimestamp) return open('it is going already');
  if (destroysIf !== undefined && evaluateCel(destroysIf, self) === true)
    return failed('it has been set to take its PVCs with it');

  const patterns = names.map(namedLike);
  const goes = ({ metadata: { name, ownerReferences = [] } }: KubeObject): boolean =>
    patterns.some((matches) => matches(name)) ||
    (ownerReferences.length > 0 && ownerReferences.every(({ uid }) => owners.includes(uid)));
  const more = found(observation, 'claims').filter((claim) => goes(claim) && !shown.includes(claim.metadata.uid ?? ''));
  if (more.length === 0) return open('nothing goes but what the plan showed');
  return failed(`it has gained ${listOf(more.map(({ metadata }) => metadata.name))}, which would be destroyed too`);
}
