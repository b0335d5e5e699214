import { listOf } from '../base/wording.js';
import type { Workload } from '../kube/kinds.js';
import { ordinalAfter, ordinalsOf, templateClaimsAmong } from '../kube/statefulsets.js';
import type { MembersCheck } from '../plan/model.js';
import { found, type Observation } from './observation.js';
import { failed, open, type Verdict } from './verdict.js';

/** Whether a StatefulSet still has only the members, and the claims, that a plan for its data accounted for. */
export function judgeMembers({ known, unused, prefixes }: MembersCheck, observation: Observation): Verdict {
  const [set] = found(observation, 'self') as Workload[];
  if (!set) {
    const appeared = found(observation, 'claims')
      .map(({ metadata }) => metadata.name)
      .filter((name) => !known.includes(name) && prefixes?.some((prefix) => ordinalAfter(prefix, name) !== undefined));
    return appeared.length > 0 ? failed(`${listOf(appeared)} has appeared`) : open('it has no members');
  }
  if (prefixes) return open('it has been created');
  const [isKnown, isUnused, ordinals] = [new Set(known), new Set(unused), new Set(ordinalsOf(set))];
  const unplanned = templateClaimsAmong(found(observation, 'claims'), set)
    .map(({ claim, ordinal }) => ({ name: claim.metadata.name, ordinal }))
    .filter(({ name, ordinal }) => !isKnown.has(name) || (isUnused.has(name) && ordinals.has(ordinal)));
  if (unplanned.length === 0) return open('no new member');
  return failed(`it has gained a member, on ${listOf(unplanned.map(({ name }) => name))}`);
}
