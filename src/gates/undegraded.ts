import { jsonEqual } from '../kube/json.js';
import type { Workload } from '../kube/kinds.js';
import { serves } from '../kube/pods.js';
import { ordinalsOf } from '../kube/statefulsets.js';
import type { UndegradedCheck } from '../plan/model.js';
import { judgePeers } from './member.js';
import { found, type Observation, unobserved } from './observation.js';
import { open, type Verdict } from './verdict.js';

/** A StatefulSet's controller may restart a ready member while another is down, so that is ruled out before it begins. */
export function judgeUndegraded({ before }: UndegradedCheck, observation: Observation): Verdict {
  const [set] = found(observation, 'self') as Workload[];
  if (!set) return open('it is being recreated');
  const lag = unobserved(set);
  if (lag) return lag;
  const hasBegun = before.strategy
    ? !jsonEqual(before.strategy, set.spec?.updateStrategy)
    : before.revision !== set.status?.updateRevision;
  if (hasBegun) return open('its rollout has begun');

  const members = ordinalsOf(set).map((ordinal) => `${set.metadata.name}-${ordinal}`);
  if (!found(observation, 'pods').some(serves)) return open('no member is ready, so none can be lost');
  const verdict = judgePeers({ pod: '', peers: members.filter((name) => !before.ignored.includes(name)) }, observation);
  return verdict.state === 'open' ? verdict : { ...verdict, state: 'failed' };
}
