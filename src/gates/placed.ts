import { conditionOf, type Job, type Pod } from '../kube/kinds.js';
import { podUsage } from '../kube/quotas.js';
import { judgeBound } from './claims.js';
import { explain, found, type Observation, suspect } from './observation.js';
import { CREATION_SECONDS, podsOfProbe } from './pulled.js';
import { failed, IDLE, open, type Verdict, waiting } from './verdict.js';

/** The scheduler says so only of a node that fits in every other way. */
const LACKS_ROOM = /Insufficient |Too many pods/;

/** Whether the scheduler has found a node for each pod of a Job. It may have to wait for the cluster to add one. */
export function judgePlaced(observation: Observation): Verdict {
  const [pods, [job]] = [podsOfProbe(observation), found(observation, 'self') as Job[]];
  const reasonOf = (pod: Pod): string => explain(conditionOf(pod, 'PodScheduled'));
  // A pod that asks for nothing stands for one that takes the room of its predecessor.
  const needsRoom = ['cpu', 'memory'].some((resource) => podUsage(job?.spec?.template?.spec, resource) > 0n);
  const homeless = pods.find((pod) => !pod.spec?.nodeName && (needsRoom || !LACKS_ROOM.test(reasonOf(pod))));
  if (homeless)
    return {
      ...waiting(`no node for a pod: ${reasonOf(homeless) || 'not scheduled yet'}`, suspect(homeless)),
      code: IDLE,
    };
  if (pods.length >= (job?.spec?.completions ?? 1)) return open('there is a node for each pod');
  return observation.elapsedSeconds < CREATION_SECONDS
    ? { ...waiting('waiting for its pods'), recheckAtSeconds: CREATION_SECONDS }
    : open('its pods were not created, so nothing shows where they would go');
}

/** For a Job whose pod has the `claims`. A large volume takes its time, so the wait for one is not idle. */
export function judgeProvisioned(observation: Observation): Verdict {
  const claims = found(observation, 'claims');
  if (claims.length < (observation.queries.claims?.names?.length ?? 0)) return failed('a new PVC has been deleted');
  const [placed, unbound] = [judgePlaced(observation), claims.find((claim) => judgeBound(claim).state !== 'open')];
  if (!unbound) return placed;
  const sees = `${unbound.metadata.name}: ${judgeBound(unbound).sees}`;
  return waiting(placed.state === 'open' ? sees : `${sees}; ${placed.sees}`, suspect(unbound));
}
