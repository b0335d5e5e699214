import { listOf } from '../base/wording.js';
import { isRetained } from '../kube/volumes.js';
import type { IntactCheck } from '../plan/model.js';
import { found, type Observation } from './observation.js';
import { failed, open, type Verdict } from './verdict.js';

/** A claim that was deleted lasts only as long as its pod, and a StatefulSet then makes an empty one of that name. */
export function judgeIntact({ uids, query = 'intact' }: IntactCheck, observation: Observation): Verdict {
  const claims = new Map(found(observation, query).map(({ metadata }) => [metadata.name, metadata]));
  const losses = (observation.queries[query]?.names ?? []).flatMap((name) => {
    const claim = claims.get(name);
    if (!claim) return `${name} has been deleted`;
    if (claim.deletionTimestamp) return `${name} is being deleted`;
    return (uids[name] ?? claim.uid) === claim.uid ? [] : `${name} has been deleted and created again`;
  });
  return losses.length > 0 ? failed(`the PVC ${listOf(losses)}`) : open('its PVCs are there');
}

export function judgeRetained(observation: Observation): Verdict {
  const retained = found(observation, 'retained')
    .filter(isRetained)
    .map(({ metadata }) => metadata.name);
  const others = (observation.queries.retained?.names ?? []).filter((name) => !retained.includes(name));
  return others.length > 0
    ? failed(`the volume ${listOf(others)} is no longer at Retain`)
    : open('its volumes are at Retain');
}
