// Whether the pods of a Job have pulled their images. Pulling ahead only spares downtime, so nothing but a failed pull
// keeps this gate shut for good.

import { count } from '../base/wording.js';
import { type ContainerStatus, conditionOf, itemsOf, type Job, type Pod } from '../kube/kinds.js';
import { controllerOf } from '../kube/object.js';
import { containersOf, failedPullOf } from '../kube/pods.js';
import { explain, found, type Observation, suspect } from './observation.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** These come after the pull. */
const START_FAILURES = /^(CreateContainer|RunContainer|CrashLoop)/;
/** A quota or a policy may keep the pods from ever being created. */
export const CREATION_SECONDS = 15;
export const PULL_SECONDS = 300;

export function podsOfProbe(observation: Observation): Pod[] {
  const [job] = found(observation, 'self');
  return found(observation, 'pods').filter((pod) => job && controllerOf(pod)?.uid === job.metadata.uid);
}

export function judgePulled(observation: Observation): Verdict {
  const [[job], pods] = [found(observation, 'self') as Job[], podsOfProbe(observation)];
  for (const pod of pods) {
    const failure = failedPullOf(pod);
    const image = containersOf(pod.spec).find(({ name }) => name === failure?.name)?.image;
    if (failure) return failed(`${image} cannot be pulled: ${explain(failure.state?.waiting)}`, suspect(pod));
  }

  const wanted = job?.spec?.completions ?? 1;
  const pulled = pods.filter(hasPulled).length;
  const counts = `pulled for ${Math.min(pulled, wanted)} of ${count(wanted, 'pod')}`;
  const patience = pods.some((pod) => !hasPulled(pod) && canRun(pod))
    ? PULL_SECONDS
    : pods.length < wanted
      ? CREATION_SECONDS
      : 0;
  if (observation.elapsedSeconds < patience) return { ...waiting(counts), recheckAtSeconds: patience };
  return open(pulled >= wanted ? counts : `${counts}; the rest pull when they start`);
}

function statusesOf({ status }: Pod): ContainerStatus[] {
  return itemsOf(status?.containerStatuses);
}

function hasPulled(pod: Pod): boolean {
  const hasImage = ({ state, lastState }: ContainerStatus): boolean =>
    Boolean(state?.running ?? state?.terminated ?? lastState?.terminated) ||
    START_FAILURES.test(state?.waiting?.reason ?? '');
  return statusesOf(pod).length > 0 && statusesOf(pod).every(hasImage);
}

function canRun(pod: Pod): boolean {
  return pod.status?.phase !== 'Failed' && conditionOf(pod, 'PodScheduled')?.status !== 'False';
}
