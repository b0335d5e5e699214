// What an operator will do about a change is a consequence like any other.

import { type KubeObject, refOf } from '../../kube/object.js';
import { describePath } from '../../kube/path.js';
import type { Comparison } from '../compare/compare.js';
import { dependentsOf } from '../data/dependents.js';
import { claimSetsOf } from '../data/operated-claims.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { evaluated, fromProfiles } from '../facts/profiles.js';
import { combine, consequence, type Remarks } from '../procedure/object-plan.js';

const USUAL_CAUSES = /image|version|resources|\benv\b|\bargs\b|template/i;

export function announceOperatorsWork(facts: Facts, { ref }: Desired, comparison: Comparison): Remarks {
  const { live, after, fields, replaces } = comparison;
  if (replaces) return {};
  const causes = (fromProfiles(facts, ref, 'restarts')?.fields ?? []).map(
    (field) => new RegExp(`^spec\\.(${field})($|[.[])`),
  );
  const restarts = fields.some(({ path }) => causes.some((cause) => cause.test(describePath(path))));
  const remaining = claimSetsOf(facts, after) ?? [];
  const fewer = (claimSetsOf(facts, live) ?? []).flatMap(({ names, count }) => {
    const next = remaining.find((set) => set.names === names)?.count ?? count;
    return next < count ? `goes from ${count} members to ${next}` : [];
  });
  return combine(
    restarts && announceRestartOf(facts, after),
    fewer[0] !== undefined && consequence('scale-down', ref, fewer[0]),
  );
}

export function announceRestartOf(facts: Facts, object: KubeObject, cause = ''): Remarks {
  const { downtime, how } = fromProfiles(facts, object, 'restarts') ?? {};
  const text = evaluated(how, object);
  if (text === '') return {};
  const type = evaluated(downtime, object) === true ? 'downtime' : 'restart';
  return consequence(type, refOf(object), cause + (typeof text === 'string' ? text : 'may have its pods restarted'));
}

/** Of an object with no profile, all that is known is that it has pods. */
export async function announceUnknownOperatorsWork(facts: Facts, comparison: Comparison): Promise<Remarks> {
  const { live, fields, replaces } = comparison;
  const mayRestart =
    !replaces && fields.some(({ path }) => path[0] === 'spec' && USUAL_CAUSES.test(describePath(path)));
  const pods = mayRestart && live.metadata.namespace ? ((await dependentsOf(facts, live))?.pods ?? []) : [];
  return pods.length > 0 ? consequence('restart', refOf(live), 'may have its pods restarted by its operator') : {};
}
